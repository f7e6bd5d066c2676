//! The two duals of the hinge loss in Vardeman's slides, with `λ = 1/C` and `H_ij = y_i·y_j·K_ij`.
//!
//! He has equal weights and an intercept `β₀`. Here a row's weight, relative to the largest, scales
//! its upper bound, and each function of the bias has its own equation. His `β` is [`Solution::a`],
//! and `β₀`, the multiplier of the equation, is [`Solution::b`].

use nalgebra::DVector;

use super::acceptance::accept;
use super::conic::Program;
use super::declined::require;
use super::dual_qp::{TOLERANCE, likely_size};
use super::orthonormal::Orthonormal;
use super::{Declined, Instance, Solution};
use crate::Interval;
use crate::loss::LossSpec;

/// The most rows that this solver takes.
pub const MAX_ROWS: usize = super::dual_qp::MAX_ROWS;

/// Which dual to solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// His (2): maximise `1ᵀη − ηᵀHη/(2λ)` for `0 ≤ η ≤ 1` and `ηᵀy = 0`. Then `β = y·η/λ`.
    Dual,
    /// Maximise `1ᵀα − αᵀHα/(2λ²)` for `0 ≤ α ≤ λ` and `αᵀy = 0`. Then `β = y·α/λ²`.
    Rescaled,
}

/// The optimum of one of the duals.
#[derive(Clone, Debug)]
pub struct Optimum {
    /// `η` or `α`.
    pub multipliers: DVector<f64>,
    /// The maximum: `λ` times [`Instance::objective`], or `λ²` times it in the rescaled form.
    pub value: f64,
    /// The `β` and `β₀` that follow.
    pub solution: Solution,
}

/// The solution that [`maximise`] recovers.
///
/// # Errors
///
/// Declines as [`maximise`] does.
pub fn solve(instance: &Instance, form: Form) -> Result<Solution, Declined> {
    Ok(maximise(instance, form)?.solution)
}

/// Solves one of the duals on Clarabel.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], for any loss but the hinge, or if the result misses [`TOLERANCE`].
pub fn maximise(instance: &Instance, form: Form) -> Result<Optimum, Declined> {
    instance.admit(MAX_ROWS)?;
    require(instance.loss.spec() == Some(LossSpec::Hinge), "Vardeman's duals are for the hinge loss")?;
    let (y, lambda, bias) = (&instance.y, 1.0 / instance.c.max(), Orthonormal::new(&instance.psi));
    let (divisor, bound) = match form {
        Form::Dual => (lambda, 1.0),
        Form::Rescaled => (lambda * lambda, lambda),
    };
    let quadratic = instance.kernel.map_with_location(|i, j, entry| y[i] * y[j] * entry / divisor);
    let normals = bias.q.map_with_location(|i, _, entry| y[i] * entry);
    let mut program = Program::new(quadratic.clone(), &instance.per_row(|_| -1.0), &normals);
    for (i, c) in instance.c.iter().enumerate() {
        program.confine(i, Interval::new(0.0, bound * c * lambda));
    }
    program.solve(divisor * likely_size(instance), |multipliers, intercept| {
        let beta = instance.clamped(&(multipliers.component_mul(y) / divisor));
        let solution = accept(instance, bias.solution(beta, &intercept), TOLERANCE)?;
        let value = multipliers.sum() - multipliers.dot(&(&quadratic * &multipliers)) / 2.0;
        Ok(Optimum { multipliers, value, solution })
    })
}
