//! What follows from a loss's derivatives and knots alone.

use super::{DualShape, Loss, Mapped};
use crate::numeric::{Interval, increasing_root};

/// The map `T` by the construction of Theorem 1: the default for [`Loss::map`].
///
/// `u ↦ u + ρc·∂U(u)` increases strictly and covers the line. Each kink covers an interval of `v`,
/// on which `α = (v − kink)/ρ`. Between knots, `u` is the root of `u + ρc·U′(u) = v`.
pub fn constructed_map(loss: &(impl Loss + ?Sized), v: f64, rho: f64, c: f64) -> Mapped {
    if rho == 0.0 {
        return Mapped { alpha: c * loss.derivatives(v).high, slope: c * loss.curvature(v) };
    }
    let step = rho * c;
    let mut piece = Interval::new(f64::NEG_INFINITY, f64::INFINITY);
    for knot in loss.knots() {
        let slopes = loss.derivatives(knot);
        if v < knot + step * slopes.low {
            piece.high = knot;
            break;
        }
        if v <= knot + step * slopes.high && slopes.low < slopes.high {
            return Mapped { alpha: slopes.scaled(c).clamp((v - knot) / rho), slope: 1.0 / rho };
        }
        piece.low = knot;
    }

    let slope_on_piece = |u: f64| {
        let slopes = loss.derivatives(u);
        if u >= piece.high { slopes.low } else { slopes.high }
    };
    // U′ increases, so the root lies between any point p and v − ρc·U′(p).
    let bracket = [v, 0.0].into_iter().fold(piece, |bracket, point| {
        let point = bracket.clamp(point);
        Interval::between(point, bracket.clamp(v - step * slope_on_piece(point)))
    });
    let excess = |u: f64| (u - v + step * slope_on_piece(u), 1.0 + step * loss.curvature(u));
    let u = increasing_root(excess, bracket, v, 0.0);

    // α is both (v − u)/ρ and c·U′(u). Rounding can spoil either, so the second only confines the first.
    let margin = 4.0 * f64::EPSILON * u.abs();
    let slopes = Interval::between(loss.derivatives(u - margin).low, loss.derivatives(u + margin).high);
    Mapped { alpha: slopes.scaled(c).clamp((v - u) / rho), slope: 1.0 / (rho + 1.0 / (c * loss.curvature(u))) }
}

pub(super) fn limiting_slopes(loss: &(impl Loss + ?Sized)) -> Interval {
    // The far point's square is still finite, so formulas such as u/√(1 + u²) hold there.
    let limit = |side: f64| {
        let [near, far] = [1e75, 1e150].map(|distance| loss.derivatives(side * distance).high);
        if far.abs() <= near.abs() * (1.0 + 1e-9) { far } else { side * f64::INFINITY }
    };
    Interval::new(limit(-1.0), limit(1.0))
}

pub(super) fn numerical_curvature(loss: &(impl Loss + ?Sized), u: f64) -> f64 {
    let reach = 1e-6 * u.abs().max(1e-2);
    let (mut low, mut high) = (u - reach, u + reach);
    for knot in loss.knots() {
        if knot <= u {
            low = low.max(knot);
        } else {
            high = high.min(knot);
        }
    }
    ((loss.derivatives(high).low - loss.derivatives(low).high) / (high - low)).max(0.0)
}

/// The shape whose slope reaches a quarter and three quarters of its limit where the loss's does.
/// `None` if the slope has no limit, or does not rise from near 0 to the right of `u = 0`.
pub(super) fn likeness(loss: &(impl Loss + ?Sized)) -> Option<DualShape> {
    let bounds = loss.dual_box();
    if !bounds.is_bounded() || bounds.high <= 0.0 || loss.derivatives(0.0).low > 0.1 * bounds.high {
        return None;
    }
    let [early, late] = [0.25, 0.75].map(|share| {
        let excess = |u: f64| loss.derivatives(u).high - share * bounds.high;
        let limit = std::iter::successors(Some(1e-30), |u| Some(1e3 * u)).take(60).find(|&u| excess(u) >= 0.0)?;
        Some(increasing_root(|u| (excess(u), f64::NAN), Interval::new(0.0, limit), limit, 0.0))
    });
    let (early, rise) = (early?, late? - early?);
    let softness = if rise > 1e-9 * early.max(1e-20) { 2.0 * rise / bounds.high } else { 0.0 };
    Some(DualShape { epsilon: (early - rise / 2.0).max(0.0), softness, bounds })
}
