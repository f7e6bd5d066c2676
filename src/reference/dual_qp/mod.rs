//! The dual problem, on the interior-point solver Clarabel:
//!
//! ```text
//! minimise ½·aᵀKa − yᵀa + Σ c_i·U*(α_i/c_i)    subject to Ψᵀa = 0,    where a_i = s_i·α_i.
//! ```
//!
//! The multipliers of the equations are the bias. The map `S` plays no part, and each conjugate is
//! stated here from the loss's name and parameters.

mod conjugates;
mod polish;

use super::acceptance::accept;
use super::conic::Program;
use super::matrices::{largest, positive_diagonal};
use super::orthonormal::Orthonormal;
use super::{Declined, Instance, Solution};
use crate::loss::LossSpec;

/// The most rows that this solver takes.
pub const MAX_ROWS: usize = 1200;
/// The largest relative gap of an answer, beyond what rounding `f` explains.
pub const TOLERANCE: f64 = 1e-7;

/// Solves the dual: a quadratic program, with exponential cones if the conjugate has logarithms.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], for the ultraflat loss and losses of your own, or if the result
/// misses [`TOLERANCE`].
pub fn solve(instance: &Instance) -> Result<Solution, Declined> {
    instance.admit(MAX_ROWS)?;
    let unknown = || Declined::NotApplicable("a loss of your own has no known conic form".into());
    let spec = instance.loss.spec().ok_or_else(unknown)?;
    let bias = Orthonormal::new(&instance.psi);
    dual(instance, spec, &bias)?.solve(likely_size(instance), |alpha, beta| {
        let a = instance.per_row(|i| instance.sign(i) * alpha[i]);
        let (a, beta) = polish::polish(instance, spec, &bias.q, a, beta);
        accept(instance, bias.solution(instance.clamped(&a), &beta), TOLERANCE)
    })
}

/// The program in the variables `α`.
fn dual(instance: &Instance, spec: LossSpec, bias: &Orthonormal) -> Result<Program, Declined> {
    let signs = instance.per_row(|i| instance.sign(i));
    let quadratic = instance.kernel.map_with_location(|i, j, entry| signs[i] * signs[j] * entry);
    let normals = bias.q.map_with_location(|i, _, entry| signs[i] * entry);
    let mut program = Program::new(quadratic, &-instance.y.component_mul(&signs), &normals);
    for (i, &c) in instance.c.iter().enumerate() {
        conjugates::add(&mut program, spec, i, c)?;
    }
    Ok(program)
}

/// The coefficients are about `c`, unless much less is enough to fit the targets.
pub(super) fn likely_size(instance: &Instance) -> f64 {
    let interpolating = largest(&instance.y) / positive_diagonal(&instance.kernel).mean();
    let c = instance.c.mean();
    if interpolating > 0.0 { c.min((c * interpolating).sqrt()) } else { c }
}

#[cfg(test)]
mod tests {
    use nalgebra::{dmatrix, dvector};

    use super::*;

    #[test]
    fn the_likely_size_is_c_or_its_geometric_mean_with_what_interpolates() {
        let size = |y: f64, c: f64| {
            let loss = LossSpec::Squared.build().unwrap();
            likely_size(&Instance {
                kernel: dmatrix![2.0],
                psi: dmatrix![1.0],
                y: dvector![y],
                c: dvector![c],
                loss,
                rows: vec![0],
            })
        };
        assert_eq!([size(8.0, 3.0), size(8.0, 100.0), size(0.0, 100.0)], [3.0, 20.0, 100.0]);
    }

    /// Polishing could hide a slightly wrong cone from every other test.
    #[test]
    fn the_exponential_cones_are_right_without_polishing() {
        for spec in [LossSpec::Logistic, LossSpec::Exponential, LossSpec::SymmetricLogistic { epsilon: 1.5 }] {
            let instance = Instance {
                kernel: dmatrix![2.0, 0.5, 0.1; 0.5, 1.0, 0.3; 0.1, 0.3, 1.5],
                psi: dmatrix![1.0; 1.0; 1.0],
                y: dvector![1.0, -1.0, 1.0],
                c: dvector![0.5, 2.0, 3.0],
                loss: spec.build().unwrap(),
                rows: vec![0, 1, 2],
            };
            let bias = Orthonormal::new(&instance.psi);
            let unpolished = dual(&instance, spec, &bias).unwrap().solve(1.0, |alpha, beta| {
                accept(&instance, bias.solution(instance.per_row(|i| instance.sign(i) * alpha[i]), &beta), 1e-8)
            });
            assert!(unpolished.is_ok(), "{spec:?}: {unpolished:?}");
        }
    }
}
