//! The best constant for a given `h`: the middle of its interval, where there are many.

use rayon::prelude::*;

use crate::loss::kinks;
use crate::numeric::{Interval, Sum, TASK_ROWS};
use crate::problem::Part;

/// The search for a bracket starts this far out, in units of `u`.
const FIRST_REACH: f64 = 1e-6;
/// An interval of this many roundings of `u` counts as a point.
const NARROW: f64 = 64.0;

/// How much to add to `f`, whose residuals are given.
pub(crate) fn best_shift(part: &Part<'_>, residuals: &[f64]) -> f64 {
    let [down, up] = [-1.0, 1.0].map(|side| Direction { part, residuals, side });
    let Some(high) = up.start_of_rise() else { return 0.0 };
    if down.probe(NARROW * down.resolution(0.0) + 2.0 * down.resolution(high) - high).total > 0.0 {
        return high;
    }
    down.start_of_rise().map_or(0.0, |low| high.midpoint(-low))
}

/// Moving `f` up or down.
struct Direction<'a> {
    part: &'a Part<'a>,
    residuals: &'a [f64],
    side: f64,
}

/// The slope of the loss at some distance, and each row's part in it.
struct Probe {
    distance: f64,
    total: f64,
    slopes: Vec<f64>,
}

impl Direction<'_> {
    /// The tilt keeps a sum that is zero but for rounding from counting as a rise.
    fn slope(&self, i: usize, distance: f64) -> f64 {
        let a = self.part.optimal_at(i, self.residuals[i] - self.side * distance);
        let slope = if self.side > 0.0 { -a.low } else { a.high };
        slope * (1.0 - 4.0 * f64::EPSILON * slope.signum())
    }

    fn probe(&self, distance: f64) -> Probe {
        let slopes: Vec<f64> =
            (0..self.part.len()).into_par_iter().with_min_len(TASK_ROWS).map(|i| self.slope(i, distance)).collect();
        Probe { distance, total: Sum::of(slopes.iter().copied()), slopes }
    }

    fn resolution(&self, distance: f64) -> f64 {
        f64::EPSILON * self.part.unit.max(2.0 * distance.abs())
    }

    /// Probes before and after the start of the rise. `None` if there is none.
    fn bracket(&self) -> Option<[Probe; 2]> {
        let mut near = self.probe(0.0);
        let rises_here = near.total > 0.0;
        let mut distance = FIRST_REACH * self.part.unit * if rises_here { -1.0 } else { 1.0 };
        while distance.abs() <= 1e150 {
            let far = self.probe(distance);
            if (far.total > 0.0) != rises_here {
                return Some(if rises_here { [far, near] } else { [near, far] });
            }
            (near, distance) = (far, 128.0 * distance);
        }
        None
    }

    /// The distance at which the loss starts to rise.
    fn start_of_rise(&self) -> Option<f64> {
        let ([before, after], kinks) = (self.bracket()?, kinks(self.part.loss));
        let (mut bracket, mut totals) = (Interval::new(before.distance, after.distance), [before.total, after.total]);
        let mut open: Vec<(usize, [f64; 2])> =
            before.slopes.into_iter().zip(after.slopes).map(<[f64; 2]>::from).enumerate().collect();
        let (mut settled, mut slopes) = (Sum::default(), Vec::new());
        for step in 0.. {
            let (Interval { low, high }, middle) = (bracket, bracket.low.midpoint(bracket.high));
            let resolution = self.resolution(middle);
            if high - low <= resolution {
                break;
            }
            // A row whose slope is the same at both ends is settled for good.
            open.extract_if(.., |(_, [low, high])| low == high).for_each(|(_, [slope, _])| settled.add(slope));
            // The slope jumps where a row crosses a kink, and is nearly linear elsewhere. Bisection bounds the worst case.
            let crossing = open.get(open.len() / 2).and_then(|&(i, _)| {
                let crossings = kinks.iter().map(|kink| self.side * (self.residuals[i] - self.part.sign(i) * kink.0));
                crossings.min_by(|one, other| (one - middle).abs().total_cmp(&(other - middle).abs()))
            });
            let guess = crossing.unwrap_or(low + (high - low) * totals[0] / (totals[0] - totals[1]));
            let inside = Interval::new(low + 0.5 * resolution, high - 0.5 * resolution).clamp(guess);
            let distance = if step % 3 < 2 && low < inside && inside < high { inside } else { middle };

            slopes.clear();
            slopes.extend(open.iter().map(|&(i, _)| self.slope(i, distance)));
            let mut total = settled;
            slopes.iter().for_each(|&slope| total.add(slope));
            let rises = total.value() > 0.0;
            *(if rises { &mut bracket.high } else { &mut bracket.low }) = distance;
            totals[usize::from(rises)] = total.value();
            open.iter_mut().zip(&slopes).for_each(|((_, ends), &slope)| ends[usize::from(rises)] = slope);
        }
        Some(bracket.low.midpoint(bracket.high))
    }
}
