//! The bias beyond its constant, by the method of multipliers.
//!
//! Pairs of variables keep only their sum. For the other functions `Q` of the bias, the dual gets
//! the penalty `½·weight·‖Qᵀa‖²`, which adds `weight·QQᵀ` to the kernel.

use faer::{Mat, MatMut, MatRef};

use crate::numeric::{add_scaled, dot, linalg};
use crate::solver::Context;

/// The mean diagonal of the penalty, as a share of the kernel's.
const STRENGTH: f64 = 0.5;

pub(super) struct Penalty<'a> {
    basis: MatRef<'a, f64>,
    weight: f64,
    imbalance: Vec<f64>,
    /// How far the bias has moved, along `basis`.
    pub bias_step: Vec<f64>,
}

impl<'a> Penalty<'a> {
    pub fn if_needed(context: Context<'a>, a: &[f64]) -> Option<Self> {
        let span = &context.part.span;
        let basis = span.orthonormal.get(.., usize::from(span.has_constant)..);
        (basis.ncols() > 0).then(|| Self {
            basis,
            weight: STRENGTH * context.diagonal.iter().sum::<f64>() / basis.ncols() as f64,
            imbalance: linalg::apply(basis.transpose(), a),
            bias_step: vec![0.0; basis.ncols()],
        })
    }

    pub fn width(&self) -> usize {
        self.basis.ncols()
    }

    pub fn add_to(&self, rows: &[usize], columns: &[usize], block: MatMut<'_, f32>) {
        let root = self.weight.sqrt();
        let [left, right] = [rows, columns]
            .map(|chosen| Mat::from_fn(chosen.len(), self.width(), |k, j| (root * self.basis[(chosen[k], j)]) as f32));
        linalg::add_product(block, 1.0, left.as_ref(), right.transpose());
    }

    /// Takes in the `steps` of some coefficients, updates the multipliers, and returns how much `f`
    /// rises on every row through both.
    pub fn absorb(&mut self, rows: &[usize], steps: &[f64]) -> Vec<f64> {
        let mut shift = linalg::apply(linalg::scaled_rows(self.basis, rows, |_| 1.0).transpose(), steps);
        add_scaled(&mut self.imbalance, 1.0, &shift);
        add_scaled(&mut shift, 1.0, &self.imbalance);
        shift.iter_mut().for_each(|shift| *shift *= self.weight);
        add_scaled(&mut self.bias_step, 1.0, &shift);
        linalg::apply(self.basis, &shift)
    }

    pub fn value(&self) -> f64 {
        0.5 * self.weight * dot(&self.imbalance, &self.imbalance)
    }
}
