//! What a gap is measured against.

use crate::loss::Task;
use crate::numeric::{Sum, max_abs, total};
use crate::problem::Part;

/// Otherwise one wild target would swell the objective until a flat model passed.
const MAX_SPREADS: f64 = 100.0;
/// Residuals this small, relative to the targets' range, are rounding. An offset excuses only its last digit.
const RESOLUTION: f64 = 1e-13;
/// So that such residuals pass at any tolerance down to its inverse. A looser one admits no more than the default.
const HEADROOM: f64 = 1e7;

/// The loss term of the objective, with wild residuals cut short.
pub(super) fn tempered_loss(part: &Part<'_>, residuals: &[f64]) -> f64 {
    let is_robust = part.task() == Task::Regression && part.loss.dual_box().is_bounded();
    total_loss(part, residuals, if is_robust { MAX_SPREADS * part.unit } else { f64::INFINITY })
}

pub(super) fn total_loss(part: &Part<'_>, residuals: &[f64], limit: f64) -> f64 {
    let loss = |i: usize| part.c[i] * part.loss.value(part.sign(i) * residuals[i].clamp(-limit, limit));
    total(residuals.len(), loss)
}

/// The least scale for a model with `h = 0`, the only kind whose optimum can be 0.
pub(super) fn floor(part: &Part<'_>, tol: f64) -> f64 {
    let start = part.loss.knots().into_iter().rfind(|&knot| part.loss.derivatives(knot).contains(0.0)).unwrap_or(0.0);
    let rise = |step: f64| part.loss.value(start + step) - part.loss.value(start);
    let [below, above] = [-1.0, 1.0].map(|side| part.y.iter().map(|y| side * y).fold(f64::NEG_INFINITY, f64::max));
    let step = RESOLUTION * (below.midpoint(above) + start.abs() + part.unit) + 4.0 * f64::EPSILON * max_abs(&part.y);
    // For a loss that leaves 0 more slowly than any power, a square stands in up to its next knot.
    let reach =
        part.loss.knots().into_iter().find(|&knot| knot > start).map_or(0.0, |knot| knot - start).max(part.unit);
    HEADROOM.min(10.0 / tol)
        * Sum::of(part.c.iter().copied())
        * rise(step).max(rise(reach) * (step / reach).min(1.0).powi(2))
}
