//! The smoothed primal along a direction, for the line search.

use rayon::prelude::*;

use super::smoothed::{Direction, Smoothed};
use crate::numeric::{Interval, Sum, TASK_ROWS, dot, increasing_root};

/// `S` is monotone, so a row whose image is the same at both ends has that image all along.
pub(super) struct Ray<'a> {
    state: &'a Smoothed<'a>,
    direction: &'a Direction,
    limit: f64,
    /// The rows whose image changes.
    changing: Vec<usize>,
    /// What the other rows and the bias add to the slope at the start, and to its derivative.
    settled: (Sum, f64),
    /// The slope at the start and at the limit.
    pub slopes: Interval,
}

impl<'a> Ray<'a> {
    pub fn new(state: &'a Smoothed<'a>, direction: &'a Direction, limit: f64) -> Self {
        let mut ray = Self {
            state,
            direction,
            limit,
            changing: Vec::new(),
            settled: Default::default(),
            slopes: Interval::point(0.0),
        };
        let of_task = |start: usize| {
            let (mut changing, mut first, mut second) = (Vec::new(), Sum::default(), 0.0);
            for k in start..state.rows.len().min(start + TASK_ROWS) {
                match state.map(k, state.residuals[k]) {
                    (value, 0.0) if value == state.map(k, state.residuals[k] - limit * direction.f[k]).0 => {
                        first.add(ray.slope_of(k, 0.0, value));
                        second += direction.h[k] * direction.a[k];
                    }
                    _ => changing.push(k),
                }
            }
            (changing, first, second)
        };
        let tasks: Vec<_> = (0..state.rows.len()).into_par_iter().step_by(TASK_ROWS).map(of_task).collect();
        ray.settled.0.add(-dot(&direction.bias, &state.fixed_imbalance));
        for (changing, first, second) in tasks {
            ray.changing.extend(changing);
            first.parts().into_iter().for_each(|part| ray.settled.0.add(part));
            ray.settled.1 += second;
        }
        Self { slopes: Interval::new(ray.derivatives(0.0).0, ray.derivatives(limit).0), ..ray }
    }

    #[inline]
    fn slope_of(&self, k: usize, length: f64, image: f64) -> f64 {
        let Direction { a, h, f, .. } = self.direction;
        h[k] * (self.state.a[k] + length * a[k] - image) - (f[k] - h[k]) * image
    }

    /// The first two derivatives, a given length along.
    fn derivatives(&self, length: f64) -> (f64, f64) {
        let Direction { a, h, f, .. } = self.direction;
        let of_task = |rows: &[usize]| {
            let (mut first, mut second) = (Sum::default(), 0.0);
            for &k in rows {
                let (value, slope) = self.state.map(k, self.state.residuals[k] - length * f[k]);
                first.add(self.slope_of(k, length, value));
                second += h[k] * a[k] + slope * f[k] * f[k];
            }
            (first.parts(), second)
        };
        let (tasks, (first, second)): (Vec<_>, _) =
            (self.changing.par_chunks(TASK_ROWS).map(of_task).collect(), self.settled);
        let firsts = tasks.iter().flat_map(|task| task.0).chain(first.parts()).chain([length * second]);
        (Sum::of(firsts), second + tasks.iter().map(|task| task.1).sum::<f64>())
    }

    /// The best length up to the limit. `None` if the direction does not descend.
    pub fn search(&self) -> Option<f64> {
        let descent = Some(-self.slopes.low).filter(|descent| *descent > 0.0 && descent.is_finite())?;
        Some(if self.slopes.high <= 1e-4 * descent { self.limit } else { self.minimum(descent) })
    }

    pub fn minimum(&self, descent: f64) -> f64 {
        increasing_root(|length| self.derivatives(length), Interval::new(0.0, self.limit), self.limit, 1e-3 * descent)
    }
}
