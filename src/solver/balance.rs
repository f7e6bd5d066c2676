//! Restores `Ψᵀa = 0` without leaving the boxes.

use faer::Mat;

use crate::numeric::linalg::{self, Spectrum};
use crate::numeric::{Sum, max_abs, non_zeros};
use crate::problem::Part;

const MAX_PASSES: usize = 8;

/// Balances coefficients that are in their boxes, however far off they are if the bias is a constant.
pub(crate) fn repair(part: &Part<'_>, a: &mut [f64]) {
    restore(part, a);
    if part.span.has_constant && !part.span.is_balanced(a) {
        shrink_the_heavier_sign(a);
    }
}

/// Makes the sum 0 where the free coefficients lack the room. Every box holds 0, so none is left.
fn shrink_the_heavier_sign(a: &mut [f64]) {
    let [positive, negative] = [1.0, -1.0].map(|sign| Sum::of(a.iter().map(|a| (sign * a).max(0.0))));
    let (sign, factor) = if positive > negative { (1.0, negative / positive) } else { (-1.0, positive / negative) };
    a.iter_mut().filter(|a| sign * **a > 0.0).for_each(|a| *a *= factor);
}

/// Moves each coefficient in proportion to its room, so that zeros and bounds stay as they are.
pub(super) fn restore(part: &Part<'_>, a: &mut [f64]) {
    // Not the orthonormal basis, which blurs the other rows of a column that has one wild value.
    let (span, width) = (&part.span, part.span.psi().ncols());
    let mut last = f64::INFINITY;
    for _ in 0..MAX_PASSES {
        // Chasing the last bits of large coefficients would disturb the small ones.
        if span.is_balanced_within(a, 8.0 * f64::EPSILON) {
            return;
        }
        let room = |(i, &a): (usize, &f64)| a.abs().min(part.bounds(i).high - a).min(a - part.bounds(i).low);
        let (free, rooms) = non_zeros(a.iter().enumerate().map(room));
        let mut weighted = Mat::from_fn(free.len(), width, |k, j| rooms[k].sqrt() * span.levelled(free[k], j));
        let normalised = |j: usize| {
            let length = weighted.col(j).norm_l2();
            let scale = if length.is_normal() { 1.0 / length } else { 0.0 };
            weighted.col_mut(j).iter_mut().for_each(|entry| *entry *= scale);
            scale * Sum::of(a.iter().enumerate().map(|(i, a)| a * span.levelled(i, j)))
        };
        let imbalance: Vec<f64> = (0..width).map(normalised).collect();
        let size = max_abs(&imbalance);
        if size == 0.0 || size >= 0.9 * last {
            return;
        }
        last = size;
        let multipliers = Spectrum::new(linalg::cross_product(weighted.as_ref()).as_ref(), 1e-14).solve(&imbalance);
        for ((&i, room), pull) in free.iter().zip(rooms).zip(linalg::apply(weighted.as_ref(), &multipliers)) {
            a[i] = part.bounds(i).clamp(a[i] - (room.sqrt() * pull).clamp(-room, room));
        }
    }
}
