//! The scans over all live rows that come between two working sets.

use std::hint::select_unpredictable as select;

use rayon::prelude::*;

use super::Variable;
use crate::loss::DualShape;
use crate::numeric::{Interval, TASK_ROWS};
use crate::problem::Part;

/// The state of the live rows.
pub(super) struct Survey {
    /// From the least [`Variable::down`] to the greatest [`Variable::up`].
    pub violation: Interval,
    /// The likely change of the constant.
    pub shift: f64,
    pub gap: f64,
    pub n_free: usize,
}

impl Survey {
    pub fn of(part: &Part<'_>, shape: DualShape, variables: &[Variable], live: &[usize]) -> Self {
        let slack = if part.span.has_constant { f64::INFINITY } else { 0.0 };
        let nothing = (Interval::new(slack, -slack), 0.0, 0);
        let join = |(one, total, count): (Interval, f64, usize), (other, more, others): (Interval, f64, usize)| {
            let low = if other.low < one.low { other.low } else { one.low };
            let high = if other.high > one.high { other.high } else { one.high };
            (Interval::new(low, high), total + more, count + others)
        };
        let of_row = |&i: &usize| {
            let (up, is_free) = (variables[i].up(), variables[i].is_free());
            (Interval::new(variables[i].down(), up), select(is_free, up, 0.0), usize::from(is_free))
        };
        let tasks = in_tasks(live, |rows| rows.iter().map(of_row).fold(nothing, join));
        let (violation, free_total, n_free) = tasks.into_iter().fold(nothing, join);
        let shift = match n_free {
            _ if !part.span.has_constant => 0.0,
            0 => Some(violation.low.midpoint(violation.high)).filter(|middle| middle.is_finite()).unwrap_or(0.0),
            _ => free_total / n_free as f64,
        };

        let share = |i: usize| {
            let Variable { a, residual, lean, .. } = variables[i];
            part.c[i] * shape.gap(part.sign(i) * (residual - lean - shift), part.slope_of(i, a))
        };
        let violators = |rows: &[usize]| beyond(Interval::point(shift), variables, rows).into_iter();
        let total = || in_tasks(live, |rows| violators(rows).map(share).sum::<f64>()).into_iter().sum();
        Self { violation, shift, gap: if violation.low < violation.high { total() } else { 0.0 }, n_free }
    }

    /// The rows within `reach` times the violation of wanting to move.
    pub fn unsettled(&self, variables: &[Variable], live: &[usize], reach: f64) -> Vec<usize> {
        let [low, high] = [self.violation.low, self.violation.high].map(|end| self.shift + reach * (end - self.shift));
        in_tasks(live, |rows| beyond(Interval::new(low, high), variables, rows)).concat()
    }

    /// Of the rows not yet chosen, the `count` that most want to rise, or to fall.
    pub fn most_urgent(
        &self,
        variables: &[Variable],
        live: &[usize],
        is_chosen: &[bool],
        is_raising: bool,
        count: usize,
    ) -> Vec<usize> {
        let urgency = |i: usize| if is_raising { variables[i].up() } else { -variables[i].down() };
        let leaders = |mut open: Vec<(f64, usize)>| {
            if open.len() > count {
                open.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
                open.truncate(count);
            }
            open
        };
        let of_task = |rows: &[usize]| {
            leaders(sifted(rows.iter().map(|&i| ((urgency(i), i), urgency(i).is_finite() & !is_chosen[i]))))
        };
        leaders(in_tasks(live, of_task).concat()).into_iter().map(|(_, i)| i).collect()
    }
}

/// The rows that would rise at the low end of `shifts`, or fall at its high end.
fn beyond(shifts: Interval, variables: &[Variable], rows: &[usize]) -> Vec<usize> {
    sifted(rows.iter().map(|&i| (i, (variables[i].up() >= shifts.low) | (variables[i].down() <= shifts.high))))
}

/// The items that are marked. A filter would branch, and guess wrong half the time.
#[inline(always)]
fn sifted<T: Copy + Default>(items: impl ExactSizeIterator<Item = (T, bool)>) -> Vec<T> {
    let (mut kept, mut count) = (vec![T::default(); items.len()], 0);
    for (item, is_marked) in items {
        kept[count] = item;
        count += usize::from(is_marked);
    }
    kept.truncate(count);
    kept
}

fn in_tasks<T: Send>(live: &[usize], scan: impl Fn(&[usize]) -> T + Send + Sync) -> Vec<T> {
    live.par_chunks(TASK_ROWS).map(scan).collect()
}
