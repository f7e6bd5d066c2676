//! Checks that a minimiser exists.
//!
//! Under a loss that never reaches its infimum there is none if some direction of the bias improves
//! a row and worsens no other. Let row `i` of `A` be the orthonormal basis at row `i`, signed so that
//! positive is better. If `Av ≥ 0` for a unit vector `v`, then `vᵀAᵀλ ≥ ‖Av‖₁ ≥ 1` for all `λ ≥ 1`.
//! If there is no such `v`, Stiemke's lemma gives a `λ ≥ 1` with `Aᵀλ = 0`. So the least `‖Aᵀλ‖` is
//! either 0 or at least 1, and non-negative least squares tells which with room to spare.

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;

use super::{Part, Problem};
use crate::bias::Bias;
use crate::error::{Error, Result};
use crate::memory;
use crate::numeric::{add_scaled, dot, linalg};

pub(super) fn check(problem: &Problem) -> Result<()> {
    let formulation = &problem.formulation;
    // A constant cannot improve both of two classes.
    let is_safe = match formulation.bias.spec() {
        Some(Bias::None) => true,
        Some(Bias::Constant) => formulation.classes.is_some(),
        _ => false,
    };
    if is_safe || formulation.loss.attains_minimum() {
        return Ok(());
    }
    let values = formulation.bias.size(problem.x.n_columns()) * problem.groups.iter().len();
    memory::require(4 * values * size_of::<f64>(), "the bias")?;
    let Some(part) = (0..problem.n_parts()).map(|k| problem.part(k)).find(bias_separates) else {
        return Ok(());
    };
    let what = match (part.classes, &formulation.classes) {
        (Some([one, other]), Some(classes)) => format!("the classes {} and {}", classes.name(one), classes.name(other)),
        _ => "the rows".into(),
    };
    Err(Error::NoMinimiser { what })
}

/// Lawson and Hanson's active-set method, for the least `‖Aᵀ(1 + μ)‖` with `μ ≥ 0`.
fn bias_separates(part: &Part<'_>) -> bool {
    let all: Vec<usize> = (0..part.len()).collect();
    let a = linalg::scaled_rows(part.span.orthonormal.as_ref(), &all, |i| part.sign(i));
    let start = linalg::apply(a.transpose(), &vec![1.0; part.len()]);
    let (mut chosen, mut mu, mut residual) = (Vec::new(), Vec::new(), start.clone());
    for _ in 0..100 + 20 * a.ncols() {
        let length = dot(&residual, &residual).sqrt();
        if length < 0.5 {
            return false;
        }
        let scores = linalg::apply(a.as_ref(), &residual);
        let worst =
            all.iter().copied().filter(|i| !chosen.contains(i)).min_by(|&i, &j| scores[i].total_cmp(&scores[j]));
        match worst {
            Some(row) if scores[row] < -1e-12 * length && chosen.len() < a.ncols() => chosen.push(row),
            _ => return true,
        }
        mu.push(0.0);
        refit(&a, &start, &mut chosen, &mut mu);
        residual.clone_from(&start);
        add_scaled(
            &mut residual,
            1.0,
            &linalg::apply(linalg::scaled_rows(a.as_ref(), &chosen, |_| 1.0).transpose(), &mu),
        );
    }
    true
}

/// Moves `mu` towards the least-squares values for the chosen rows, dropping rows that reach 0.
fn refit(a: &Mat<f64>, start: &[f64], chosen: &mut Vec<usize>, mu: &mut Vec<f64>) {
    while !chosen.is_empty() {
        let negated = linalg::scaled_rows(a.as_ref(), chosen, |_| -1.0);
        let goal = negated.transpose().qr().solve_lstsq(linalg::as_column(start));
        let goal = goal.col_as_slice(0);
        let blocked = (0..mu.len()).filter(|&k| goal[k] < 0.0).map(|k| (mu[k] / (mu[k] - goal[k]), k));
        let Some((step, first)) = blocked.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return mu.copy_from_slice(goal);
        };
        mu.iter_mut().zip(goal).for_each(|(mu, goal)| *mu += step * (goal - *mu));
        chosen.remove(first);
        mu.remove(first);
    }
}
