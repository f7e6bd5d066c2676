//! Computes the duality gap in `f64`, from its own `Ka`.
//!
//! For `a` in its box with `Ψᵀa = 0`, the gap is `Σ c_i·F(u_i, t_i)`, where
//! `F(u, t) = U(u) + U*(t) − t·u ≥ 0`. Each `u_i` is known only to within a rounding bound, and `F`
//! is convex in `u`, so the worse end of that interval bounds the row's true share.

use super::{Certificate, Checked, scale};
use crate::bias::add_bias;
use crate::gram::{Gram, Precision};
use crate::numeric::{ROUNDING, Sum, gather, max_abs, non_zeros};
use crate::problem::Part;

/// An allowance above this share of the tolerance is worth narrowing.
const WIDE_ALLOWANCE: f64 = 0.25;
/// Up to this many rows it is cheap to narrow the doubt in the dual objective too.
const FEW_ROWS: usize = 2000;
/// A product with this many entries takes no time worth saving.
const FEW_ENTRIES: usize = 100_000;
/// Below this, underflow could hide a gap.
const LEAST_SCALE: f64 = 1e-280;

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
        let is_cheap = 4 * support.0.len() <= 5 * columns.len() || a.len() * support.0.len() <= FEW_ENTRIES;
        if is_cheap || !self.h.iter().all(|h| h.is_finite()) {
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
        if self.narrow_errors(&shares) {
            shares = self.shares(b);
        }

        let objective = scale::total_loss(self.part, &shares.residuals, f64::INFINITY) + self.penalty();
        let allowance = Sum::of(shares.allowances.iter().copied()) + self.part.span.imbalance_cost(&self.a, b);
        let is_feasible = self.is_feasible();
        // The dual value at a = 0 bounds the optimum whatever the coefficients are.
        let trivial_gap = || objective + self.part.loss.conjugate(0.0) * Sum::of(self.part.c.iter().copied());
        let gap = if is_feasible { shares.gap + allowance } else { trivial_gap() };
        let gap = if gap >= 0.0 && objective.is_finite() { gap } else { f64::INFINITY };
        let scale = self.scale(&shares.residuals);
        let relative_gap = if (LEAST_SCALE..f64::INFINITY).contains(&scale) { gap / scale } else { f64::INFINITY };
        let dual_objective = objective - gap - if is_feasible { self.objective_error(&shares.residuals) } else { 0.0 };
        // Without a feasible dual point only strong convexity is left: ½‖h − h*‖² ≤ gap.
        let error_bound = (self.largest_diagonal * gap * if is_feasible { 1.0 } else { 2.0 }).sqrt();
        let certificate = Certificate {
            objective,
            dual_objective,
            gap,
            allowance,
            relative_gap,
            error_bound,
            is_feasible,
            tol: self.tol,
        };
        let largest_error = max_abs(&self.errors);
        Checked { a: self.a.clone(), b: b.to_vec(), residuals: shares.residuals, largest_error, certificate }
    }

    /// `½‖h‖² = ½·aᵀKa`.
    fn penalty(&self) -> f64 {
        0.5 * Sum::of(self.a.iter().zip(&self.h).map(|(a, h)| a * h))
    }

    /// How far each row's term of the penalty may be off.
    fn penalty_errors(&self) -> impl Iterator<Item = f64> {
        self.a.iter().zip(&self.errors).map(|(a, error)| 0.5 * a.abs() * error)
    }

    /// How far the objective may be off: through the penalty, and through each residual's own rounding.
    fn objective_error(&self, residuals: &[f64]) -> f64 {
        let in_loss = self.a.iter().zip(residuals).map(|(a, residual)| 4.0 * ROUNDING * (a * residual).abs());
        self.penalty_errors().chain(in_loss).sum()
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

    /// Recomputes `Ka` with tight bounds on the rows whose rounding matters. Says whether any did.
    fn narrow_errors(&mut self, shares: &Shares) -> bool {
        let mut costs = shares.allowances.clone();
        if costs.len() <= FEW_ROWS {
            costs.iter_mut().zip(self.penalty_errors()).for_each(|(cost, error)| *cost += error);
        }
        let (total, budget) = (Sum::of(costs.iter().copied()), self.tol * self.scale(&shares.residuals));
        // With a gap far above the allowance, rounding is not yet what stands in the way.
        if !(total > WIDE_ALLOWANCE * budget && shares.gap <= budget.max(total)) {
            return false;
        }
        let mut rows: Vec<usize> = (0..costs.len()).collect();
        rows.sort_by(|&i, &j| costs[i].total_cmp(&costs[j]));
        let mut spent = 0.0;
        rows.retain(|&i| {
            spent += costs[i];
            spent > 0.5 * WIDE_ALLOWANCE * budget
        });
        let columns = non_zeros(self.a.iter().copied()).0;
        let exact = self.gram.product(&rows, &columns, &gather(&self.a, &columns), Precision::Careful);
        for (k, i) in rows.into_iter().enumerate() {
            (self.h[i], self.errors[i]) = (exact.values[k], exact.errors[k]);
        }
        true
    }

    fn is_feasible(&self) -> bool {
        self.a.iter().enumerate().all(|(i, &a)| self.part.bounds(i).contains(a)) && self.part.span.is_balanced(&self.a)
    }
}
