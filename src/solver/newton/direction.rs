//! Finds the Newton direction.

use faer::MatRef;

use super::inverter::Inverter;
use super::smoothed::{Direction, Image, Smoothed};
use crate::gram::Precision;
use crate::gram::system::{Accuracy, System};
use crate::numeric::{dot, gather, linalg, non_zeros};
use crate::solver::Context;

pub(super) struct Directions<'a> {
    context: Context<'a>,
    /// For the products that go with conjugate gradients.
    pub precision: Precision,
    inverter: Inverter<'a>,
    system: Option<System<'a>>,
    /// The part of the last direction that was not taken: its change of `a`, and of `h`.
    untaken: Option<[Vec<f64>; 2]>,
}

impl<'a> Directions<'a> {
    pub fn new(context: Context<'a>, precision: Precision) -> Self {
        Self { context, precision, inverter: Inverter::new(context), system: None, untaken: None }
    }

    /// Drops what was computed for the old rows.
    pub fn forget_rows(&mut self) {
        (self.system, self.untaken) = (None, None);
        self.inverter.forget_rows();
    }

    /// After a short step most rows still want the rest of theirs, whose product with `K` is known.
    pub fn remember(&mut self, Direction { a, h, .. }: Direction, length: f64) {
        let rest = |values: Vec<f64>| values.into_iter().map(|value| (1.0 - length) * value).collect();
        self.untaken = (length < 1.0 && !self.context.gram.has_short_cut()).then(|| [a, h].map(rest));
    }

    /// `K·a` as a known vector, plus the product of `K` with what is returned beside it.
    fn split(&mut self, state: &Smoothed<'_>, a: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let count = |values: &[f64]| values.iter().filter(|&&value| value != 0.0).count();
        let from_untaken = self.untaken.take().map(|[old, h]| {
            let is_rounding = |k: usize| (a[k] - old[k]).abs() <= 2.0 * f64::EPSILON * (state.a[k].abs() + a[k].abs());
            (h, (0..a.len()).map(|k| if is_rounding(k) { 0.0 } else { a[k] - old[k] }).collect::<Vec<_>>())
        });
        from_untaken
            .filter(|(_, fresh)| 2 * count(fresh) < count(a))
            .unwrap_or_else(|| (vec![0.0; a.len()], a.to_vec()))
    }

    pub fn is_iterating(&self) -> bool {
        self.system.as_ref().is_some_and(|system| !system.is_exact())
    }

    /// `None` if the system is singular to rounding. An error that costs less than `small_gap` is
    /// not worth removing.
    pub fn find(
        &mut self,
        state: &Smoothed<'_>,
        image: &Image,
        seen: MatRef<'_, f64>,
        small_gap: f64,
    ) -> Option<Direction> {
        let is_unchanged = self.prepare(state, image, seen)?;

        // Rows that are not active go straight to their image.
        let mut a: Vec<f64> = image.values.iter().zip(&state.a).map(|(value, a)| value - a).collect();
        let System { active, roots, .. } = self.system.as_ref()?;
        let mismatch: Vec<f64> = active.iter().zip(roots).map(|(&k, root)| std::mem::take(&mut a[k]) / root).collect();
        let (mut h, mut fresh) = self.split(state, &a);
        let system @ System { active, roots, .. } = self.system.as_ref()?;
        let columns = gather(&state.rows, active);
        let pushed = self.times(state, &columns, &fresh);
        let right: Vec<f64> = (0..active.len()).map(|k| mismatch[k] - roots[k] * (h[active[k]] + pushed[k])).collect();
        let imbalance = state.imbalance(&state.a.iter().zip(&a).map(|(a, step)| a + step).collect::<Vec<_>>());
        let balance: Vec<f64> = linalg::apply(seen.transpose(), &imbalance).iter().map(|value| -value).collect();

        // Iteration finds the active rows' change of `h` on its way; the rest take one more product.
        let solution = if system.is_exact() {
            system.solve(&right, &balance)
        } else {
            // The same system twice means that the loss is quadratic here, and accuracy pays.
            let share = if is_unchanged { 1e-3 } else { 0.05 };
            let is_enough = |residual: f64, z: &[f64]| {
                residual <= tolerable_residual(&mismatch, z, share, small_gap) || self.context.control.stop().is_some()
            };
            let sizes = (state.rows.len(), active.len());
            let accuracy = Accuracy { is_enough: &is_enough, max_products: self.inverter.patience(sizes.0, sizes.1) };
            let (solution, rise, converged) =
                system.iterate(|v| self.product(&columns, &columns, v), &right, &balance, accuracy);
            if !converged && self.inverter.try_harder(sizes.0, sizes.1) {
                self.system = None;
                return self.find(state, image, seen, small_gap);
            }
            active.iter().zip(rise).zip(pushed).for_each(|((&k, rise), pushed)| h[k] += pushed + rise);
            solution
        };
        for ((&k, z), root) in active.iter().zip(&solution.z).zip(roots) {
            (a[k], fresh[k]) = (z * root, fresh[k] + z * root);
        }
        let mut known = active.iter().filter(|_| !system.is_exact()).peekable();
        let rest: Vec<usize> = (0..state.rows.len()).filter(|k| known.next_if_eq(&k).is_none()).collect();
        let rise = self.times(state, &gather(&state.rows, &rest), &fresh);
        rest.iter().zip(rise).for_each(|(&k, rise)| h[k] += rise);
        Some(state.direction(a, h, linalg::apply(seen, &solution.multipliers)))
    }

    /// Sets up the system for this image, and says whether the last one could be kept.
    fn prepare(&mut self, state: &Smoothed<'_>, image: &Image, seen: MatRef<'_, f64>) -> Option<bool> {
        let active = image.active();
        let roots: Vec<f64> = active.iter().map(|&k| image.slopes[k].sqrt()).collect();
        if self.system.as_ref().is_some_and(|system| system.active == active && system.roots == roots) {
            return Some(true);
        }
        self.system = None;
        let inverse = self.inverter.invert(&state.rows, gather(&state.rows, &active), &roots, self.precision)?;
        let border = linalg::product(linalg::scaled_rows(state.basis.as_ref(), &active, |k| roots[k]).as_ref(), seen);
        self.system = Some(System::new(active, roots, inverse, border));
        Some(false)
    }

    /// The product with one value for each of the state's rows, most of which may be zero.
    fn times(&self, state: &Smoothed<'_>, rows: &[usize], values: &[f64]) -> Vec<f64> {
        let (moved, steps) = non_zeros(values.iter().copied());
        self.product(rows, &gather(&state.rows, &moved), &steps)
    }

    fn product(&self, rows: &[usize], columns: &[usize], steps: &[f64]) -> Vec<f64> {
        let precision = if self.is_iterating() { self.precision } else { Precision::Double };
        if rows.is_empty() || columns.is_empty() {
            return vec![0.0; rows.len()];
        }
        (self.inverter.product(rows, columns, steps))
            .unwrap_or_else(|| self.context.gram.product(rows, columns, steps, precision).values)
    }
}

/// `mismatch − z` is the step in `Wf`. A residual below its norm keeps the step a descent.
fn tolerable_residual(mismatch: &[f64], z: &[f64], share: f64, small_gap: f64) -> f64 {
    let step = mismatch.iter().zip(z).map(|(m, z)| (m - z) * (m - z)).sum::<f64>().sqrt();
    (share * step.min(dot(mismatch, mismatch).sqrt())).max(small_gap.sqrt().min(0.3 * step))
}
