//! Computes the duality gap in `f64`, from its own `Ka`.
//!
//! For `a` in its box with `Ψᵀa = 0`, the gap is `Σ c_i·F(u_i, t_i)`, where
//! `F(u, t) = U(u) + U*(t) − t·u ≥ 0`. Each `u_i` is known only to within a rounding bound, and `F`
//! is convex in `u`, so the worse end of that interval bounds the row's true share.

use super::{Certificate, Checked, scale};
use crate::bias::add_bias;
use crate::gram::{Gram, Precision};
use crate::model::Machine;
use crate::numeric::{ROUNDING, Sum, gather, max_abs, non_zeros};
use crate::problem::{IMBALANCE, Part};

/// An allowance above this share of the tolerance is worth narrowing.
const WIDE_ALLOWANCE: f64 = 0.25;

pub(crate) struct Checker<'a> {
    part: &'a Part<'a>,
    gram: &'a dyn Gram,
    tol: f64,
    largest_diagonal: f64,
    a: Vec<f64>,
    /// `Ka`, to within `errors`.
    h: Vec<f64>,
    errors: Vec<f64>,
}

/// The rows' shares of the gap.
struct Shares {
    residuals: Vec<f64>,
    gap: f64,
    allowances: Vec<f64>,
}

impl<'a> Checker<'a> {
    /// Starts at `a = 0`.
    pub fn new(part: &'a Part<'a>, gram: &'a dyn Gram, tol: f64) -> Self {
        let zeros = vec![0.0; part.len()];
        let largest_diagonal = max_abs(&gram.diagonal());
        Self { part, gram, tol, largest_diagonal, a: zeros.clone(), h: zeros.clone(), errors: zeros }
    }

    /// Moves to new coefficients, paying only for those that changed.
    pub fn propose(&mut self, a: &[f64]) {
        let (mut columns, mut steps) = non_zeros(a.iter().zip(&self.a).map(|(new, old)| new - old));
        let support = non_zeros(a.iter().copied());
        // Starting afresh costs little more here, and forgets the errors of earlier updates.
        if 4 * support.0.len() <= 5 * columns.len() || !self.h.iter().all(|h| h.is_finite()) {
            (columns, steps) = support;
            self.h.fill(0.0);
            self.errors.fill(0.0);
        }
        self.a.copy_from_slice(a);
        if columns.is_empty() {
            return;
        }
        let rows: Vec<usize> = (0..a.len()).collect();
        let change = self.gram.product(&rows, &columns, &steps, Precision::Bounded);
        for i in rows {
            self.h[i] += change.values[i];
            self.errors[i] += change.errors[i] + ROUNDING * self.h[i].abs();
        }
    }

    /// `y − f` for the current coefficients and the bias `b`.
    pub fn residuals(&self, b: &[f64]) -> Vec<f64> {
        let psi = self.part.span.psi();
        let one_row = |i: usize| {
            let mut excess = add_bias(self.h[i], psi.row(i).iter().copied(), b);
            excess.add(-self.part.y[i]);
            -excess.value()
        };
        (0..self.part.len()).map(one_row).collect()
    }

    /// How far each `Ka` may be from its true value.
    pub fn errors(&self) -> &[f64] {
        &self.errors
    }

    /// What a gap would be measured against, at these residuals.
    pub fn scale(&self, residuals: &[f64]) -> f64 {
        let scale = scale::tempered_loss(self.part, residuals) + self.penalty().max(0.0);
        if self.a.iter().all(|&a| a == 0.0) { scale.max(self.floor()) } else { scale }
    }

    /// The least scale at `a = 0`. Under an objective below this, `a = 0` is worth a try.
    pub fn floor(&self) -> f64 {
        scale::floor(self.part)
    }

    pub fn check(&mut self, b: &[f64]) -> Checked {
        let mut shares = self.shares(b);
        let budget = self.tol * self.scale(&shares.residuals);
        let allowance = |shares: &Shares| Sum::of(shares.allowances.iter().copied());
        // With a gap far above the allowance, rounding is not yet what stands in the way.
        if allowance(&shares) > WIDE_ALLOWANCE * budget && shares.gap <= budget.max(allowance(&shares)) {
            self.recompute_carefully(&shares.allowances, 0.5 * WIDE_ALLOWANCE * budget);
            shares = self.shares(b);
        }

        let objective = scale::total_loss(self.part, &shares.residuals, f64::INFINITY) + self.penalty();
        let (allowance, is_feasible) = (allowance(&shares), self.is_feasible());
        // The dual value at a = 0 bounds the optimum whatever the coefficients are.
        let trivial_gap = || objective + self.part.loss.conjugate(0.0) * Sum::of(self.part.c.iter().copied());
        let gap = if is_feasible { shares.gap + allowance } else { trivial_gap() };
        let gap = if gap >= 0.0 && objective.is_finite() { gap } else { f64::INFINITY };
        let relative_gap = match self.scale(&shares.residuals) {
            _ if gap == 0.0 => 0.0,
            scale if scale > 0.0 && scale.is_finite() => gap / scale,
            _ => f64::INFINITY,
        };
        // Without a feasible dual point only strong convexity is left: ½‖h − h*‖² ≤ gap.
        let error_bound = (self.largest_diagonal * gap * if is_feasible { 1.0 } else { 2.0 }).sqrt();
        let certificate =
            Certificate { objective, gap, allowance, relative_gap, error_bound, is_feasible, tol: self.tol };
        Checked { machine: Machine::new(self.part, &self.a, b), certificate, fitted: self.fitted(&shares.residuals) }
    }

    fn fitted(&self, residuals: &[f64]) -> Option<Vec<f64>> {
        let Part { problem, members, y, .. } = self.part;
        (problem.n_parts() == 1).then(|| {
            let mut fitted = vec![f64::NAN; problem.y().len()];
            for (i, rows) in members.iter().enumerate() {
                rows.iter().for_each(|&row| fitted[row] = y[i] - residuals[i]);
            }
            fitted
        })
    }

    /// `½‖h‖² = ½·aᵀKa`.
    fn penalty(&self) -> f64 {
        0.5 * Sum::of(self.a.iter().zip(&self.h).map(|(a, h)| a * h))
    }

    fn shares(&self, b: &[f64]) -> Shares {
        let (residuals, mut gap) = (self.residuals(b), Sum::default());
        let one_row = |(i, &residual): (usize, &f64)| {
            let doubt = self.errors[i] + 4.0 * ROUNDING * residual.abs();
            let [below, share, above] =
                [-doubt, 0.0, doubt].map(|shift| self.part.gap_of(i, residual + shift, self.a[i]));
            gap.add(share);
            if (below + above).is_nan() { f64::INFINITY } else { below.max(above).max(share) - share }
        };
        let allowances = residuals.iter().enumerate().map(one_row).collect();
        Shares { gap: gap.value(), residuals, allowances }
    }

    /// Recomputes `Ka` with tight bounds, on all rows but those whose allowances fit in `spare`.
    fn recompute_carefully(&mut self, allowances: &[f64], spare: f64) {
        let mut rows: Vec<usize> = (0..allowances.len()).collect();
        rows.sort_by(|&i, &j| allowances[i].total_cmp(&allowances[j]));
        let mut spent = 0.0;
        rows.retain(|&i| {
            spent += allowances[i];
            spent > spare
        });
        let columns = non_zeros(self.a.iter().copied()).0;
        let exact = self.gram.product(&rows, &columns, &gather(&self.a, &columns), Precision::Careful);
        for (k, i) in rows.into_iter().enumerate() {
            (self.h[i], self.errors[i]) = (exact.values[k], exact.errors[k]);
        }
    }

    fn is_feasible(&self) -> bool {
        let (a, span) = (&self.a, &self.part.span);
        let size: f64 = a.iter().map(|a| a.abs()).sum();
        let is_balanced = |j: usize| {
            let largest = span.levelled(j).fold(0.0, |largest: f64, psi| largest.max(psi.abs()));
            Sum::of(span.levelled(j).zip(a).map(|(psi, a)| psi * a)).abs() <= IMBALANCE * largest * size
        };
        (0..a.len()).all(|i| self.part.bounds(i).contains(a[i])) && (0..span.psi().ncols()).all(is_balanced)
    }
}
