//! Fixed-point iteration on the system of Theorem 1:
//!
//! ```text
//! a = S(z),    z = (δD − K)·a − Ψb,    Ψᵀa = 0.                    (8)
//! ```
//!
//! System (9) is the same with `z` as the unknown, and iterating it visits the same points.
//! [`iterate`] applies `S` over and over, which is slow when `C` is large. [`solve`] weights the same
//! step by a matrix, and is the one to use.

mod plain;
mod weighted;

use nalgebra::DVector;
pub use plain::{Iteration, Order, iterate, safe_delta};
pub use weighted::solve;

use super::matrices::{largest, positive_diagonal, stacked};
use super::{Instance, Solution};
use crate::loss::Mapped;

/// The most rows that [`solve`] and [`iterate`] take.
pub const MAX_ROWS: usize = 1200;
/// The largest relative gap of an answer, beyond what rounding `f` explains.
pub const TOLERANCE: f64 = 1e-8;

/// `S(z)` at the `z` of a solution: one simultaneous step, with `b` held. `delta` must be positive.
pub fn step(instance: &Instance, solution: &Solution, delta: f64) -> DVector<f64> {
    let (rho, fitted) = (positive_diagonal(&instance.kernel) * delta, instance.fitted(solution));
    instance.per_row(|i| map(instance, i, rho[i] * solution.a[i] - fitted[i], rho[i]).0)
}

/// The largest entry of `a − S(z)` and of `Ψᵀa`. For any `delta > 0`, it is 0 just at the solutions.
pub fn residual(instance: &Instance, solution: &Solution, delta: f64) -> f64 {
    largest(&stacked(&(step(instance, solution, delta) - &solution.a), &instance.psi.tr_mul(&solution.a)))
}

/// `S_i(z)` and its slope `Λ_i`, with `rho` in place of `δ·K_ii`.
pub(super) fn map(instance: &Instance, i: usize, z: f64, rho: f64) -> (f64, f64) {
    let sign = instance.sign(i);
    let Mapped { alpha, slope } = instance.loss.map(sign * (instance.y[i] + z), rho, instance.c[i]);
    (sign * alpha, slope)
}
