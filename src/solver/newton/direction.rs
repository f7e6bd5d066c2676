//! Finds the Newton direction, choosing how to solve its equations.

use faer::MatRef;

use super::smoothed::{Direction, Image, Smoothed};
use crate::gram::Precision;
use crate::gram::low_rank::LowRank;
use crate::gram::system::{Accuracy, Inverse, System};
use crate::loss::kinks;
use crate::numeric::{dot, gather, linalg, non_zeros};
use crate::solver::Context;

/// Up to this many active rows a factorisation beats iteration.
const FEW_ROWS: usize = 1200;
const MAX_RANK: usize = 1500;
const MAX_PRODUCTS: usize = 200;

pub(super) struct Directions<'a> {
    context: Context<'a>,
    /// For the products that go with conjugate gradients.
    pub precision: Precision,
    /// Set once iteration has proved slow.
    prefers_factoring: bool,
    low_rank: Option<LowRank>,
    system: Option<System>,
}

impl<'a> Directions<'a> {
    pub fn new(context: Context<'a>, precision: Precision) -> Self {
        // Rows on kinks add next to nothing to the diagonal, which leaves iteration slow.
        let has_kink = !kinks(context.part.loss).is_empty();
        Self { context, precision, prefers_factoring: has_kink, low_rank: None, system: None }
    }

    /// Drops what was computed for the old rows.
    pub fn forget_rows(&mut self) {
        (self.low_rank, self.system) = (None, None);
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
        let system = self.system.as_ref()?;
        let (active, roots) = (&system.active, &system.roots);

        // Rows that are not active go straight to their image.
        let mut a: Vec<f64> = image.values.iter().zip(&state.a).map(|(value, a)| value - a).collect();
        let mismatch: Vec<f64> = active.iter().zip(roots).map(|(&k, root)| std::mem::take(&mut a[k]) / root).collect();
        let (moved, steps) = non_zeros(a.iter().copied());
        let mut h = self.product(&state.rows, &gather(&state.rows, &moved), &steps);
        let right: Vec<f64> = (0..active.len()).map(|k| mismatch[k] - roots[k] * h[active[k]]).collect();
        let imbalance = state.imbalance(&state.a.iter().zip(&a).map(|(a, step)| a + step).collect::<Vec<_>>());
        let balance: Vec<f64> = linalg::apply(seen.transpose(), &imbalance).iter().map(|value| -value).collect();

        // Iteration finds the active rows' change of `h` on its way; the rest take one more product.
        let (columns, mut rest) = (gather(&state.rows, active), (0..state.rows.len()).collect::<Vec<_>>());
        let solution = if system.is_exact() {
            system.solve(&right, &balance)
        } else {
            // The same system twice means that the loss is quadratic here, and accuracy pays.
            let share = if is_unchanged { 1e-3 } else { 0.05 };
            let is_enough = |residual: f64, z: &[f64]| {
                residual <= tolerable_residual(&mismatch, z, share, small_gap) || self.context.control.stop().is_some()
            };
            let could_factor = self.can_factor(active.len());
            let accuracy = Accuracy {
                is_enough: &is_enough,
                max_products: if could_factor { (active.len() / 60).max(10) } else { MAX_PRODUCTS },
            };
            let (solution, rise, converged) =
                system.iterate(|v| self.product(&columns, &columns, v), &right, &balance, accuracy);
            if !converged && could_factor && !self.has_low_rank(active.len()) {
                (self.prefers_factoring, self.system) = (true, None);
                return self.find(state, image, seen, small_gap);
            }
            active.iter().zip(rise).for_each(|(&k, rise)| h[k] += rise);
            rest.retain(|k| active.binary_search(k).is_err());
            solution
        };
        let steps: Vec<f64> = solution.z.iter().zip(roots).map(|(z, root)| z * root).collect();
        active.iter().zip(&steps).for_each(|(&k, &step)| a[k] = step);
        let rise = self.product(&gather(&state.rows, &rest), &columns, &steps);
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
        let inverse = self.invert(state, &active, &roots)?;
        let border = linalg::product(linalg::scaled_rows(state.basis.as_ref(), &active, |k| roots[k]).as_ref(), seen);
        self.system = Some(System::new(active, roots, inverse, border));
        Some(false)
    }

    fn product(&self, rows: &[usize], columns: &[usize], steps: &[f64]) -> Vec<f64> {
        let precision = if self.is_iterating() { self.precision } else { Precision::Double };
        if columns.is_empty() {
            vec![0.0; rows.len()]
        } else {
            self.context.gram.product(rows, columns, steps, precision).values
        }
    }

    fn can_factor(&self, size: usize) -> bool {
        size * size * size_of::<f64>() <= self.context.memory * 3 / 4
    }

    fn has_low_rank(&self, size: usize) -> bool {
        size > 200 && self.context.gram.rank_bound() <= (size / 3).min(MAX_RANK)
    }

    fn invert(&mut self, state: &Smoothed<'_>, active: &[usize], roots: &[f64]) -> Option<Inverse> {
        let (Context { gram, diagonal, memory, .. }, size) = (self.context, active.len());
        let has_low_rank = self.has_low_rank(size);
        if !has_low_rank && self.can_factor(size) && (size <= FEW_ROWS || self.prefers_factoring) {
            if size > FEW_ROWS {
                self.low_rank = None;
            }
            let rows = gather(&state.rows, active);
            return Inverse::exact(gram.matrix(&rows, &rows), roots);
        }
        // The factor and its scaled copy must both fit.
        let affordable = |n: usize| memory * 3 / 4 / (2 * n * size_of::<f64>());
        let factor = |rows: &[usize]| {
            let n = rows.len();
            let wanted = if has_low_rank { gram.rank_bound() } else { (4 * n.isqrt()).min(MAX_RANK) };
            // Slopes grow later on, so go further than the present ones need.
            let importance = vec![dot(roots, roots) / size as f64 * if has_low_rank { 1e12 } else { 1e3 }; n];
            LowRank::new(gram, rows, &gather(diagonal, rows), &importance, wanted.min(affordable(n)))
        };
        if has_low_rank && affordable(state.rows.len()) < gram.rank_bound() && 4 * size <= 3 * state.rows.len() {
            self.low_rank = None;
            return Inverse::approximate(&factor(&gather(&state.rows, active)), &(0..size).collect::<Vec<_>>(), roots);
        }
        let low_rank = self.low_rank.get_or_insert_with(|| factor(&state.rows));
        Inverse::approximate(low_rank, active, roots)
    }
}

/// `mismatch − z` is the step in `Wf`. A residual below its norm keeps the step a descent.
fn tolerable_residual(mismatch: &[f64], z: &[f64], share: f64, small_gap: f64) -> f64 {
    let step = mismatch.iter().zip(z).map(|(m, z)| (m - z) * (m - z)).sum::<f64>().sqrt();
    (share * step.min(dot(mismatch, mismatch).sqrt())).max(small_gap.sqrt().min(0.3 * step))
}
