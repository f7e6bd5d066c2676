//! The best constant for a given `h`: the middle of its interval, where there are many.

use crate::numeric::{Interval, Sum};
use crate::problem::Part;

/// The search for a bracket starts this far out, in units of `u`.
const FIRST_REACH: f64 = 1e-6;

/// How much to add to `f`, whose residuals are given.
pub(crate) fn best_shift(part: &Part<'_>, residuals: &[f64]) -> f64 {
    match [-1.0, 1.0].map(|side| end_of_interval(part, residuals, side)) {
        [Some(low), Some(high)] => low.midpoint(high),
        _ => 0.0,
    }
}

/// The shift at which the loss starts to rise towards `side`. `None` if it never does.
fn end_of_interval(part: &Part<'_>, residuals: &[f64], side: f64) -> Option<f64> {
    // Row i's part in the slope of the loss after moving a distance towards `side`. The tilt keeps a
    // sum that is zero but for rounding from counting as a rise.
    let slope = |i: usize, distance: f64| {
        let a = part.optimal_at(i, residuals[i] - side * distance);
        let slope = if side > 0.0 { -a.low } else { a.high };
        slope * (1.0 - 4.0 * f64::EPSILON * slope.signum())
    };
    let rises = |distance: f64| Sum::of((0..part.len()).map(|i| slope(i, distance))) > 0.0;

    let resolution = f64::EPSILON * part.unit;
    let rises_here = rises(0.0);
    let (mut near, mut far) = (0.0, FIRST_REACH * part.unit * if rises_here { -1.0 } else { 1.0 });
    while rises(far) == rises_here {
        (near, far) = (far, 64.0 * far);
        if far.abs() > 1e150 {
            return None;
        }
    }

    // A row whose slope is the same at both ends of the bracket is settled for good.
    let (mut bracket, mut settled) = (Interval::between(near, far), Sum::default());
    let ends = |i: usize| (i, [slope(i, bracket.low), slope(i, bracket.high)]);
    let mut open: Vec<(usize, [f64; 2])> = (0..part.len()).map(ends).collect();
    loop {
        let middle = bracket.low.midpoint(bracket.high);
        if bracket.high - bracket.low <= resolution.max(2.0 * f64::EPSILON * middle.abs()) {
            return Some(side * middle);
        }
        for (_, [slope, _]) in open.extract_if(.., |(_, [low, high])| low == high) {
            settled.add(slope);
        }
        let slopes: Vec<f64> = open.iter().map(|&(i, _)| slope(i, middle)).collect();
        let mut total = settled;
        slopes.iter().for_each(|&slope| total.add(slope));
        let rises = total.value() > 0.0;
        *(if rises { &mut bracket.high } else { &mut bracket.low }) = middle;
        open.iter_mut().zip(slopes).for_each(|((_, ends), slope)| ends[usize::from(rises)] = slope);
    }
}
