//! `a ← S(z)`, over and over.
//!
//! System (8) has no update for `b`, so the method of multipliers supplies one. Adding `τ·QQᵀ` to `K`,
//! for an orthonormal basis `Q` of the bias, changes nothing where `Ψᵀa = 0`. The part of the fit that
//! it explains is handed to the bias whenever `a` has settled.

use nalgebra::{DMatrix, DVector};

use super::{MAX_ROWS, TOLERANCE, map};
use crate::reference::acceptance::accept;
use crate::reference::declined::require;
use crate::reference::matrices::{largest, positive_diagonal, scaled_spectrum};
use crate::reference::orthonormal::Orthonormal;
use crate::reference::{Declined, Instance, Solution};

/// A sweep that moves `a` by less than this share of its size is the last.
const SETTLED: f64 = 1e-14;

/// When a row sees the new coefficients of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// In the next sweep: a proximal gradient step on the dual, which needs [`safe_delta`].
    Simultaneous,
    /// At once: with `δ = 1`, exact coordinate ascent on the dual.
    RowByRow,
}

/// The settings of [`iterate`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Iteration {
    /// How the rows take turns.
    pub order: Order,
    /// The `δ` of Theorem 1. A larger one takes shorter steps.
    pub delta: f64,
    /// How often to pass over the rows before giving up.
    pub max_sweeps: usize,
}

/// A `δ` at which simultaneous steps converge: the largest eigenvalue of `D^(−½)·K·D^(−½)`, and at
/// least 1. Anything above half of it will do. With a bias, `K` includes the term that enforces `Ψᵀa = 0`.
pub fn safe_delta(instance: &Instance) -> f64 {
    if instance.admit(MAX_ROWS).is_err() {
        // The trace bounds every eigenvalue.
        return instance.n().max(1) as f64;
    }
    let (kernel, _) = augmented_kernel(instance, &Orthonormal::new(&instance.psi));
    scaled_spectrum(&kernel)[1].max(1.0)
}

/// Iterates from `a = 0` and `b = 0`, with no acceleration.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], unless `delta` is positive, or if the sweeps end far from a solution.
pub fn iterate(instance: &Instance, Iteration { order, delta, max_sweeps }: Iteration) -> Result<Solution, Declined> {
    instance.admit(MAX_ROWS)?;
    require(delta > 0.0 && delta.is_finite(), "delta must be positive and finite")?;
    let bias = Orthonormal::new(&instance.psi);
    let (kernel, tau) = augmented_kernel(instance, &bias);
    let rho = positive_diagonal(&kernel) * delta;
    let (mut a, mut beta) = (DVector::zeros(instance.n()), DVector::zeros(bias.rank()));
    for _ in 0..max_sweeps {
        let (before, offset) = (a.clone(), &bias.q * &beta);
        for i in 0..instance.n() {
            let seen = if order == Order::Simultaneous { &before } else { &a };
            let z = rho[i] * seen[i] - kernel.column(i).dot(seen) - offset[i];
            a[i] = map(instance, i, z, rho[i]).0;
        }
        let (movement, imbalance) = (largest(&(&a - before)), bias.q.tr_mul(&a));
        if movement <= largest(&imbalance) {
            beta += &imbalance * tau;
        }
        if !movement.is_finite() || movement.max(largest(&imbalance)) <= SETTLED * largest(&a) {
            break;
        }
    }
    accept(instance, bias.solution(a, &beta), TOLERANCE)
}

/// `K + τ·QQᵀ`, and `τ`.
fn augmented_kernel(instance: &Instance, bias: &Orthonormal) -> (DMatrix<f64>, f64) {
    let tau = positive_diagonal(&instance.kernel).mean() + 1.0 / instance.c.mean();
    (&instance.kernel + &bias.q * bias.q.transpose() * tau, tau)
}
