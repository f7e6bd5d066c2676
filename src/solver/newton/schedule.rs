//! How much each proximal step smooths the loss.

use super::RESOLUTION;
use super::smoothed::{Image, Smoothed};
use crate::gram::low_rank::MAX_RANK;
use crate::loss::kinks;
use crate::numeric::dot;
use crate::solver::Context;

/// No slope times its row's `K_ii` may exceed this, or the factorisation would lose the diagonal.
const MAX_STIFFNESS: f64 = 1e13;
/// The first sharpness is this over the root of the relative gap, up to a limit. A kink that is sharper
/// than the fit is accurate cuts the steps short, and each then moves only a few rows.
const COLD_SHARPNESS: f64 = 2.0;
const WARM_SHARPNESS: f64 = 1e4;
const SHARPENING: f64 = 4.0;
/// The rounded kinks may take in this many more rows than were free, if they must all be factored.
const SPARE_ROWS: usize = 800;
const MAX_SHARPNESS: f64 = 1e13;
/// Steps that converge faster than this keep their sharpness, and with it their factorisation.
const GOOD_RATE: f64 = 0.3;
/// The run ends after this many steps that neither converge nor can be sharpened.
const PATIENCE: usize = 5;

pub(super) struct Schedule<'a> {
    context: Context<'a>,
    /// The slope of `S` on a kink is this, times `slope_unit`, times the row's `c`.
    sharpness: f64,
    slope_unit: f64,
    max_stiffness: f64,
    last_pull: Option<f64>,
    idle_steps: usize,
}

impl<'a> Schedule<'a> {
    /// For a start at `a`, with this relative gap.
    pub fn new(context: Context<'a>, a: &[f64], gap: f64) -> Self {
        let part = context.part;
        // Under a huge C the coefficients stay far below it.
        let used = a.iter().zip(&part.c).map(|(a, c)| a.abs() / c).fold(0.0, f64::max);
        let typical = if used > 0.0 && part.loss.max_curvature().is_infinite() { used.min(1.0) } else { 1.0 };
        Self {
            context,
            sharpness: (COLD_SHARPNESS / gap.min(1.0).sqrt()).min(WARM_SHARPNESS),
            slope_unit: typical / part.unit,
            max_stiffness: MAX_STIFFNESS,
            last_pull: None,
            idle_steps: 0,
        }
    }

    /// One over the greatest slope that the loss itself gives row `i`.
    fn own_smoothing(&self, i: usize) -> f64 {
        1.0 / (self.context.part.c[i] * self.context.part.loss.max_curvature())
    }

    /// Smooths for the first step, and sharpens until that leaves few enough rows on the kinks.
    pub fn begin(&mut self, state: &mut Smoothed<'_>) {
        let Context { part, gram, .. } = self.context;
        let is_free = |&(&i, &a): &(&usize, &f64)| a != 0.0 && a != part.bounds(i).low && a != part.bounds(i).high;
        let most = state.rows.iter().zip(&state.a).filter(is_free).count() + SPARE_ROWS;
        let must_factor = gram.rank_bound() > MAX_RANK && state.rows.len() > most && state.a.iter().any(|&a| a != 0.0);
        self.apply(state);
        while must_factor
            && self.sharpness < WARM_SHARPNESS
            && !kinks(part.loss).is_empty()
            && state.image().active().len() > most
        {
            self.sharpness *= 2.0;
            self.apply(state);
        }
    }

    /// Smooths each row enough to keep its slope within bounds: not at all, if the loss does that.
    pub fn apply(&self, state: &mut Smoothed<'_>) {
        let Context { part, diagonal, .. } = self.context;
        for (&i, rho) in state.rows.iter().zip(&mut state.rho) {
            let least = (1.0 / (self.sharpness * self.slope_unit * part.c[i])).max(diagonal[i] / self.max_stiffness);
            *rho = if self.own_smoothing(i) >= 0.1 * least { 0.0 } else { least };
        }
    }

    /// Takes note of how far the last centre pulled `f` off. Returns false once that has stalled.
    pub fn advance(&mut self, pull: f64) -> bool {
        let rate = self.last_pull.replace(pull).map(|last| pull / last);
        let is_at_limit = self.sharpness >= MAX_SHARPNESS || pull <= 100.0 * RESOLUTION * self.context.part.unit;
        if is_at_limit && rate.is_some_and(|rate| rate > 0.5 || rate.is_nan()) {
            self.idle_steps += 1;
        } else {
            self.idle_steps = 0;
            if rate.is_none_or(|rate| rate > GOOD_RATE) {
                self.sharpness = (SHARPENING * self.sharpness).min(MAX_SHARPNESS);
            }
        }
        self.idle_steps < PATIENCE
    }

    /// Lowers the greatest slopes, after rounding has spoilt a step.
    pub fn soften(&mut self, state: &Smoothed<'_>) {
        let stiffness = |(&i, rho): (&usize, &f64)| self.context.diagonal[i] / (rho + self.own_smoothing(i));
        self.max_stiffness =
            0.1 * state.rows.iter().zip(&state.rho).map(stiffness).fold(1.0, f64::max).min(self.max_stiffness);
    }

    /// Whether what is left of the smoothed problem is small beside the proximal step itself.
    pub fn is_nearly_solved(&self, state: &Smoothed<'_>, image: &Image) -> bool {
        let (mut left, mut moved, mut least_smoothing) = (0.0, 0.0, f64::INFINITY);
        for (k, &value) in image.values.iter().enumerate() {
            let smoothing = state.rho[k] + self.own_smoothing(state.rows[k]);
            left += (value - state.a[k]).powi(2) * smoothing;
            moved += (value - state.centre[k]).powi(2) * state.rho[k];
            least_smoothing = least_smoothing.min(smoothing);
        }
        let imbalance = state.imbalance(&image.values);
        left + dot(&imbalance, &imbalance) * least_smoothing < 0.05 * moved
    }
}
