//! Measures Newton's iterates against the true problem, and keeps the best.

use super::RESOLUTION;
use super::smoothed::{Image, Smoothed};
use crate::gram::Precision;
use crate::numeric::{gather, linalg, max_abs, non_zeros, total};
use crate::solver::{Context, Proposal, balance};

pub(super) struct Ledger<'a> {
    context: Context<'a>,
    /// The coefficients of all the part's rows, when they were last free to move.
    a: Vec<f64>,
    start_residuals: &'a [f64],
    start_scale: f64,
    best: Option<Candidate>,
}

/// Feasible coefficients for all the part's rows.
struct Candidate {
    a: Vec<f64>,
    bias_step: Vec<f64>,
    gap: f64,
}

impl<'a> Ledger<'a> {
    pub fn new(context: Context<'a>, a: &[f64], residuals: &'a [f64], scale: f64) -> Self {
        Self { context, a: a.to_vec(), start_residuals: residuals, start_scale: scale, best: None }
    }

    /// The checker's scale, less what has come off the objective since, where that is known.
    pub fn scale(&self, state: &Smoothed<'_>) -> f64 {
        let part = self.context.part;
        if state.rows.len() < part.len() {
            return self.start_scale;
        }
        let bias_rise = linalg::apply(state.basis.as_ref(), &state.bias_step);
        let (start_residuals, start_a) = (self.start_residuals, &self.a);
        let change = |i: usize| {
            let loss = |residual: f64| part.c[i] * part.loss.value(part.sign(i) * residual);
            let (before, now) = (start_residuals[i], state.residuals[i]);
            loss(now) - loss(before) + 0.5 * (state.a[i] + start_a[i]) * (before - now - bias_rise[i])
        };
        (self.start_scale + total(part.len(), change)).max(1e-12 * self.start_scale).min(self.start_scale)
    }

    /// Records the rows' coefficients before some of them are held fixed.
    pub fn rebase(&mut self, state: &Smoothed<'_>) {
        self.start_scale = self.scale(state);
        state.rows.iter().zip(&state.a).for_each(|(&i, &a)| self.a[i] = a);
    }

    /// The iterate as it is, feasible or not, for a start with the bias `b`.
    pub fn current(&self, state: &Smoothed<'_>, b: &[f64]) -> Proposal {
        let mut current = Proposal { a: self.a.clone(), b: b.to_vec() };
        state.rows.iter().zip(&state.a).for_each(|(&i, &a)| current.a[i] = a);
        self.context.part.span.move_bias(&mut current.b, &state.bias_step);
        current
    }

    /// The gap on the rows that may move, if making them feasible left `f` as it is.
    pub fn estimated_gap(&self, state: &Smoothed<'_>) -> f64 {
        self.gap(&state.rows, &state.a, &state.residuals)
    }

    fn gap(&self, rows: &[usize], a: &[f64], residuals: &[f64]) -> f64 {
        let part = self.context.part;
        total(rows.len(), |k| part.gap_of(rows[k], residuals[k], part.bounds(rows[k]).clamp(a[k])))
    }

    /// Makes the iterate feasible, and keeps it unless an earlier one was clearly better. Returns its gap.
    pub fn offer(&mut self, state: &Smoothed<'_>, image: &Image, precision: Precision) -> f64 {
        let mut a = self.a.clone();
        state.rows.iter().enumerate().for_each(|(k, &i)| a[i] = state.boxed(image, k));
        balance::restore(self.context.part, &mut a);

        let (rows, negligible) = (&state.rows, 1e-13 * max_abs(&a));
        let settled = gather(&a, rows);
        let step = |(new, old): (&f64, &f64)| if (new - old).abs() > negligible { new - old } else { 0.0 };
        let (moved, steps) = non_zeros(settled.iter().zip(&state.a).map(step));
        let rise = self.context.gram.product(rows, &gather(rows, &moved), &steps, precision).values;
        let residuals: Vec<f64> = state.residuals.iter().zip(rise).map(|(residual, rise)| residual - rise).collect();
        let gap = self.gap(rows, &settled, &residuals);

        let least = self.best.as_ref().map_or(f64::INFINITY, |best| best.gap);
        if gap.is_finite() && gap <= 2.0 * least + RESOLUTION * self.scale(state) {
            self.best = Some(Candidate { a, bias_step: state.bias_step.clone(), gap: gap.min(least) });
        }
        gap
    }

    pub fn write_best(self, proposal: &mut Proposal) {
        if let Some(Candidate { a, bias_step, .. }) = self.best {
            proposal.a = a;
            self.context.part.span.move_bias(&mut proposal.b, &bias_step);
        }
    }
}
