//! Restores `Ψᵀa = 0` without leaving the boxes.

use crate::numeric::linalg::{self, Spectrum};
use crate::numeric::{max_abs, non_zeros};
use crate::problem::Part;

const MAX_PASSES: usize = 8;

/// Moves each coefficient in proportion to its room, so that zeros and bounds stay as they are.
pub(super) fn restore(part: &Part<'_>, a: &mut [f64]) {
    let basis = part.span.orthonormal.as_ref();
    let mut last = f64::INFINITY;
    for _ in 0..MAX_PASSES {
        let imbalance = part.span.imbalance(a);
        let size = max_abs(&imbalance);
        if size <= f64::EPSILON * max_abs(a) || size >= 0.9 * last {
            return;
        }
        last = size;
        let room = |(i, &a): (usize, &f64)| a.abs().min(part.bounds(i).high - a).min(a - part.bounds(i).low);
        let (free, rooms) = non_zeros(a.iter().enumerate().map(room));
        let weighted = linalg::scaled_rows(basis, &free, |k| rooms[k].sqrt());
        let multipliers = Spectrum::new(linalg::cross_product(weighted.as_ref()).as_ref(), 1e-15).solve(&imbalance);
        for ((&i, room), pull) in free.iter().zip(rooms).zip(linalg::apply(weighted.as_ref(), &multipliers)) {
            a[i] = part.bounds(i).clamp(a[i] - (room.sqrt() * pull).clamp(-room, room));
        }
    }
}
