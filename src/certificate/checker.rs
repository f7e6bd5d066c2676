//! Computes the duality gap in `f64`, from its own `Ka`.
//!
//! For `a` in its box with `Ψᵀa = 0`, the gap is `Σ c_i·F(u_i, t_i)`, where
//! `F(u, t) = U(u) + U*(t) − t·u ≥ 0`. Each `u_i` is known only to within a rounding bound, and `F`
//! is convex in `u`, so the worse end of that interval bounds the row's true share.
//!
//! A model from elsewhere may have another `h` than the dual point's `h_a`, and support vectors that
//! are not rows. Its gap has the further term `½‖h − h_a‖²`.

use rayon::prelude::*;

use super::{Certificate, Checked, scale};
use crate::bias::add_bias;
use crate::gram::{COEFFICIENT_ROUNDINGS, Gram, Precision};
use crate::numeric::{ROUNDING, Sum, gather, max_abs, non_zeros};
use crate::problem::Part;

/// An allowance above this share of the tolerance is worth narrowing.
const WIDE_ALLOWANCE: f64 = 0.25;
/// Up to this many rows it is cheap to narrow the doubt in the dual objective too.
const FEW_ROWS: usize = 2000;
/// A product with this many entries takes no time worth saving.
const FEW_ENTRIES: usize = 100_000;
/// A task adds up at least this many terms of the bias.
const TASK_VALUES: usize = 1 << 14;
/// Below this, underflow could hide a gap.
const LEAST_SCALE: f64 = 1e-280;

pub(crate) struct Checker<'a> {
    part: &'a Part<'a>,
    gram: &'a dyn Gram,
    tol: f64,
    /// `√K_ii`.
    roots: Vec<f64>,
    /// The rows on which the model's coefficient is `a` only to a few roundings.
    inexact: Vec<usize>,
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

/// A value, and a bound on its rounding error.
struct Estimate {
    value: f64,
    error: f64,
}

impl Estimate {
    fn dot(weights: &[f64], values: &[f64], errors: &[f64]) -> Self {
        let error =
            |((weight, value), error): ((&f64, &f64), &f64)| weight.abs() * (error + 2.0 * ROUNDING * value.abs());
        Self {
            value: Sum::of(weights.iter().zip(values).map(|(weight, value)| weight * value)),
            error: weights.iter().zip(values).zip(errors).map(error).sum(),
        }
    }
}

impl<'a> Checker<'a> {
    /// Starts at `a = 0`. After the part's rows, `gram` may have further ones that bear no loss.
    pub fn new(part: &'a Part<'a>, gram: &'a dyn Gram, tol: f64) -> Self {
        let roots: Vec<f64> = gram.diagonal().into_iter().map(f64::sqrt).collect();
        let (zeros, inexact) =
            (vec![0.0; roots.len()], (0..part.len()).filter(|&i| part.members[i].len() > 1).collect());
        Self { part, gram, tol, roots, inexact, a: zeros.clone(), h: zeros.clone(), errors: zeros }
    }

    /// For a model whose coefficients were added up or shared out on other rows than the merged ones.
    pub fn with_inexact(self, inexact: Vec<usize>) -> Self {
        Self { inexact, ..self }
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
        (0..self.part.len()).into_par_iter().with_min_len(TASK_VALUES.div_ceil(b.len() + 1)).map(one_row).collect()
    }

    #[cfg(test)]
    pub fn errors(&self) -> &[f64] {
        &self.errors
    }

    /// How closely each `Ka` can be aimed: its error, and what rounding the coefficients is likely to add.
    pub fn resolutions(&self) -> Vec<f64> {
        let squares = self.a.iter().zip(&self.roots).map(|(a, root)| (a * root).powi(2));
        let noise = ROUNDING * squares.sum::<f64>().sqrt();
        self.errors.iter().zip(&self.roots).map(|(error, root)| error + noise * root).collect()
    }

    /// What a gap would be measured against, at these residuals.
    pub fn scale(&self, residuals: &[f64]) -> f64 {
        let scale = scale::tempered_loss(self.part, residuals) + self.penalty().max(0.0);
        if self.a.iter().all(|&a| a == 0.0) { scale.max(self.floor()) } else { scale }
    }

    /// The least scale at `a = 0`. Under an objective below this, `a = 0` is worth a try.
    pub fn floor(&self) -> f64 {
        scale::floor(self.part, self.tol)
    }

    /// Checks the current coefficients against themselves.
    pub fn check(&mut self, b: &[f64]) -> Checked {
        self.check_against(self.a.clone(), b)
    }

    /// Checks the current function against the bound from a `dual` point, one value for each of the part's rows.
    pub fn check_against(&mut self, dual: Vec<f64>, b: &[f64]) -> Checked {
        let mut shares = self.shares(&dual, b);
        if self.narrow_errors(&shares) {
            shares = self.shares(&dual, b);
        }

        let objective = scale::total_loss(self.part, &shares.residuals, f64::INFINITY) + self.penalty();
        let scale = self.scale(&shares.residuals);
        let apart = self.distance_from(&dual, self.tol * scale);
        let allowance =
            Sum::of(shares.allowances.iter().copied()) + self.part.span.imbalance_cost(&dual, b) + apart.error;
        let is_feasible = self.part.is_feasible(&dual);
        // The dual value at a = 0 bounds the optimum whatever the coefficients are.
        let trivial_gap = || objective + self.part.loss.conjugate(0.0) * Sum::of(self.part.c.iter().copied());
        let gap = if is_feasible { shares.gap + apart.value + allowance } else { trivial_gap() };
        let gap = if gap >= 0.0 && objective.is_finite() { gap } else { f64::INFINITY };
        let relative_gap = if (LEAST_SCALE..f64::INFINITY).contains(&scale) { gap / scale } else { f64::INFINITY };
        let dual_objective = objective - gap - if is_feasible { self.objective_error(&shares.residuals) } else { 0.0 };
        // Strong convexity alone gives ½‖h − h*‖² ≤ gap; a dual point near `h` halves the square.
        let nearness = if is_feasible { (2.0 * (apart.value + apart.error)).sqrt() } else { f64::INFINITY };
        let error_bound = max_abs(&self.roots[..self.part.len()]) * (gap.sqrt() + nearness).min((2.0 * gap).sqrt());
        let certificate = Certificate {
            objective,
            dual_objective,
            gap,
            allowance,
            scale,
            relative_gap,
            error_bound,
            is_feasible,
            tol: self.tol,
        };
        let largest_error = max_abs(&self.errors);
        Checked { a: dual, b: b.to_vec(), residuals: shares.residuals, largest_error, certificate }
    }

    /// `½‖h − h_dual‖²`. An error that matters against the `budget` for the gap is narrowed.
    fn distance_from(&self, dual: &[f64], budget: f64) -> Estimate {
        let padded = || dual.iter().copied().chain(std::iter::repeat(0.0));
        let steps = non_zeros(self.a.iter().zip(padded()).map(|(a, dual)| a - dual));
        if steps.0.is_empty() {
            return Estimate { value: 0.0, error: 0.0 };
        }
        let support = non_zeros(dual.iter().copied());
        let quick = if steps.0.len() <= support.0.len() {
            self.half_square(&steps, Precision::Bounded)
        } else {
            // ½‖h‖² − ⟨h, h_dual⟩ follows from the `Ka` that is known.
            let weights: Vec<f64> = self.a.iter().zip(padded()).map(|(a, dual)| 0.5 * a - dual).collect();
            let (own, rest) =
                (self.half_square(&support, Precision::Bounded), Estimate::dot(&weights, &self.h, &self.errors));
            Estimate { value: own.value + rest.value, error: own.error + rest.error }
        };
        let is_too_rough = quick.error > WIDE_ALLOWANCE * budget && quick.value <= budget.max(quick.error);
        let careful = || {
            // Each step was rounded once, and the model's coefficient may differ from `a`.
            let size = |(&j, step): (&usize, &f64)| step.abs() * self.roots[j];
            let doubt = ROUNDING * steps.0.iter().zip(&steps.1).map(size).sum::<f64>() + self.inexact_doubt();
            let Estimate { value, error } = self.half_square(&steps, Precision::Careful);
            Estimate { value, error: error + doubt * ((2.0 * (value.abs() + error)).sqrt() + 0.5 * doubt) }
        };
        let found = if is_too_rough { careful() } else { quick };
        Estimate { value: found.value.clamp(0.0, f64::INFINITY), ..found }
    }

    /// How far rounding in the model's coefficients can move `h`, in norm.
    fn inexact_doubt(&self) -> f64 {
        COEFFICIENT_ROUNDINGS * ROUNDING * self.inexact.iter().map(|&j| self.a[j].abs() * self.roots[j]).sum::<f64>()
    }

    /// `½·vᵀKv`, for the positions and values of `v`.
    fn half_square(&self, (columns, v): &(Vec<usize>, Vec<f64>), precision: Precision) -> Estimate {
        let product = self.gram.product(columns, columns, v, precision);
        Estimate::dot(&v.iter().map(|v| 0.5 * v).collect::<Vec<_>>(), &product.values, &product.errors)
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

    fn shares(&self, dual: &[f64], b: &[f64]) -> Shares {
        let (residuals, mut gap) = (self.residuals(b), Sum::default());
        let one_row = |(i, &residual): (usize, &f64)| {
            let doubt = self.errors[i] + 4.0 * ROUNDING * residual.abs();
            let [below, share, above] =
                [-doubt, 0.0, doubt].map(|shift| self.part.gap_of(i, residual + shift, dual[i]));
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
            costs.resize(self.a.len(), 0.0);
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
        let doubt = self.inexact_doubt();
        for (k, i) in rows.into_iter().enumerate() {
            (self.h[i], self.errors[i]) = (exact.values[k], exact.errors[k] + doubt * self.roots[i]);
        }
        true
    }
}
