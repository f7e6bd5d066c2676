//! Finds the Newton direction, choosing how to solve its equations.

use std::rc::Rc;

use faer::MatRef;

use super::smoothed::{Direction, Image, Smoothed};
use crate::gram::low_rank::{LowRank, MAX_RANK, Wanted};
use crate::gram::revised::{Base, Revised};
use crate::gram::system::{Accuracy, Inverse, System};
use crate::gram::{FETCH_TERMS, Precision};
use crate::loss::kinks;
use crate::numeric::{dot, gather, linalg, non_zeros};
use crate::solver::Context;

/// Up to this many active rows a factorisation beats iteration.
const FEW_ROWS: usize = 1200;
const MAX_PRODUCTS: usize = 200;
/// A preconditioner that needs more products than this is replaced by a larger one.
const MANY_PRODUCTS: usize = 12;
const FIRST_RANK_FACTOR: f64 = 4.0;
/// A factor that leaves this share of the diagonal is closer to `K` than `f32` is.
const NEARLY_EXACT: f64 = 1e-9;

pub(super) struct Directions<'a> {
    context: Context<'a>,
    /// For the products that go with conjugate gradients.
    pub precision: Precision,
    /// Set once iteration has proved slow.
    prefers_factoring: bool,
    low_rank: Option<Rc<LowRank<'a>>>,
    /// Whether `low_rank` is `K` itself, and is the faster way to a large product.
    is_factor_faster: bool,
    /// The greatest rank of a preconditioner, over the root of the number of rows.
    rank_factor: f64,
    factored: Option<Rc<Base>>,
    system: Option<System<'a>>,
    /// The part of the last direction that was not taken: its change of `a`, and of `h`.
    untaken: Option<[Vec<f64>; 2]>,
}

impl<'a> Directions<'a> {
    pub fn new(context: Context<'a>, precision: Precision) -> Self {
        // Rows on kinks add next to nothing to the diagonal, which leaves iteration slow.
        let has_kink = !kinks(context.part.loss).is_empty();
        Self {
            context,
            precision,
            prefers_factoring: has_kink,
            low_rank: None,
            is_factor_faster: false,
            rank_factor: FIRST_RANK_FACTOR,
            factored: None,
            system: None,
            untaken: None,
        }
    }

    /// Drops what was computed for the old rows.
    pub fn forget_rows(&mut self) {
        (self.system, self.untaken) = (None, None);
        self.low_rank.take_if(|_| !self.is_factor_faster);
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
        let times = |rows: &[usize], values: &[f64]| {
            let (moved, steps) = non_zeros(values.iter().copied());
            self.product(rows, &gather(&state.rows, &moved), &steps)
        };
        let columns = gather(&state.rows, active);
        let pushed = times(&columns, &fresh);
        let right: Vec<f64> = (0..active.len()).map(|k| mismatch[k] - roots[k] * (h[active[k]] + pushed[k])).collect();
        let imbalance = state.imbalance(&state.a.iter().zip(&a).map(|(a, step)| a + step).collect::<Vec<_>>());
        let balance: Vec<f64> = linalg::apply(seen.transpose(), &imbalance).iter().map(|value| -value).collect();

        // Iteration finds the active rows' change of `h` on its way; the rest take one more product.
        let mut rest: Vec<usize> = (0..state.rows.len()).collect();
        let solution = if system.is_exact() {
            system.solve(&right, &balance)
        } else {
            // The same system twice means that the loss is quadratic here, and accuracy pays.
            let share = if is_unchanged { 1e-3 } else { 0.05 };
            let is_enough = |residual: f64, z: &[f64]| {
                residual <= tolerable_residual(&mismatch, z, share, small_gap) || self.context.control.stop().is_some()
            };
            let could_grow = self.can_grow(state.rows.len());
            let could_factor = self.can_factor(active.len()) && !self.has_low_rank(active.len());
            let max_products = match (could_grow, could_factor) {
                (true, _) => MANY_PRODUCTS,
                (_, true) => (active.len() / 100).max(10),
                _ => MAX_PRODUCTS,
            };
            let accuracy = Accuracy { is_enough: &is_enough, max_products };
            let (solution, rise, converged) =
                system.iterate(|v| self.product(&columns, &columns, v), &right, &balance, accuracy);
            if !converged && (could_grow || could_factor) {
                self.rank_factor *= 3.0;
                self.prefers_factoring |=
                    !could_grow || (could_factor && active.len() < 3 * self.usual_rank(state.rows.len()));
                (self.system, self.low_rank, self.is_factor_faster) = (None, None, false);
                return self.find(state, image, seen, small_gap);
            }
            active.iter().zip(rise).zip(pushed).for_each(|((&k, rise), pushed)| h[k] += pushed + rise);
            let mut active = active.iter().peekable();
            rest.retain(|k| active.next_if_eq(&k).is_none());
            solution
        };
        for ((&k, z), root) in active.iter().zip(&solution.z).zip(roots) {
            (a[k], fresh[k]) = (z * root, fresh[k] + z * root);
        }
        let rise = times(&gather(&state.rows, &rest), &fresh);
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
        if rows.is_empty() || columns.is_empty() {
            return vec![0.0; rows.len()];
        }
        let gram = self.context.gram;
        // A value of the factor comes from memory, and an entry from the registers.
        let is_large = |rank: usize| {
            (FETCH_TERMS * (rank * (rows.len() + columns.len())) as f64)
                < gram.terms() * (rows.len() * columns.len()) as f64
        };
        match self.low_rank.as_ref().map(|low_rank| &low_rank.factor) {
            Some(factor) if self.is_factor_faster && is_large(factor.rank()) => {
                let weights = factor.project(columns, linalg::as_column(steps));
                factor.expand(rows, weights.as_ref()).col_as_slice(0).to_vec()
            }
            _ => gram.product(rows, columns, steps, precision).values,
        }
    }

    fn can_factor(&self, size: usize) -> bool {
        size * size * size_of::<f64>() <= self.context.memory * 3 / 4
    }

    fn has_low_rank(&self, size: usize) -> bool {
        size > 200 && self.context.gram.rank_bound() <= (size / 3).min(MAX_RANK)
    }

    fn factor(&mut self, rows: Vec<usize>, roots: &[f64]) -> Option<Inverse<'a>> {
        // A revision loses digits, which only a first effort can spare.
        let base = self.factored.take().filter(|_| self.precision == Precision::Single);
        if let Some(base) = base
            && let Some(revised) = Revised::new(base.clone(), self.context.gram, &rows, roots)
        {
            self.factored = Some(base);
            return Some(Inverse::Revised(Box::new(revised)));
        }
        self.factored = Base::new(self.context.gram, rows, roots).map(Rc::new);
        self.factored.clone().map(Inverse::Exact)
    }

    /// Whether a larger preconditioner is allowed, and the kernel has more to give it.
    fn can_grow(&self, n_rows: usize) -> bool {
        let rank = self.low_rank.as_ref().map_or(0, |low_rank| low_rank.factor.rank());
        rank == self.usual_rank(n_rows) && 2 * rank <= self.affordable_rank(n_rows).min(MAX_RANK)
    }

    fn usual_rank(&self, n_rows: usize) -> usize {
        ((self.rank_factor * n_rows.isqrt() as f64) as usize).min(MAX_RANK)
    }

    fn affordable_rank(&self, n_rows: usize) -> usize {
        self.context.memory * 3 / 4 / (n_rows * size_of::<f64>())
    }

    /// A factor on these rows, for a system whose active rows have these `roots`.
    fn new_factor(&self, rows: &[usize], roots: &[f64]) -> Rc<LowRank<'a>> {
        let (Context { gram, diagonal, .. }, has_low_rank) = (self.context, self.has_low_rank(roots.len()));
        let wanted = if has_low_rank { gram.rank_bound() } else { self.usual_rank(rows.len()) };
        // Slopes grow later on, so go further than the present ones need.
        let importance = dot(roots, roots) / roots.len() as f64 * if has_low_rank { 1e12 } else { 1e3 };
        Rc::new(gram.low_rank(Wanted {
            rows,
            diagonal,
            importance,
            max_rank: wanted.min(self.affordable_rank(rows.len())),
        }))
    }

    fn invert(&mut self, state: &Smoothed<'_>, active: &[usize], roots: &[f64]) -> Option<Inverse<'a>> {
        let (Context { gram, diagonal, .. }, size) = (self.context, active.len());
        let (has_low_rank, rows) = (self.has_low_rank(size), gather(&state.rows, active));
        if !has_low_rank && self.can_factor(size) && (size <= FEW_ROWS || self.prefers_factoring) {
            self.low_rank.take_if(|_| size > FEW_ROWS && !self.is_factor_faster);
            return self.factor(rows, roots);
        }
        self.factored = None;
        let fits_only_active =
            self.affordable_rank(state.rows.len()) < gram.rank_bound() && 4 * size <= 3 * state.rows.len();
        if has_low_rank && fits_only_active && !gram.has_short_cut() {
            (self.low_rank, self.is_factor_faster) = (None, false);
            return Inverse::approximate(self.new_factor(&rows, roots), rows, roots);
        }
        let low_rank = self.low_rank.clone().unwrap_or_else(|| self.new_factor(&state.rows, roots));
        let is_exact = || state.rows.iter().all(|&i| low_rank.remainder[i] <= NEARLY_EXACT * diagonal[i]);
        self.is_factor_faster = self.precision == Precision::Single && !gram.has_short_cut() && is_exact();
        self.low_rank = Some(low_rank.clone());
        Inverse::approximate(low_rank, rows, roots)
    }
}

/// `mismatch − z` is the step in `Wf`. A residual below its norm keeps the step a descent.
fn tolerable_residual(mismatch: &[f64], z: &[f64], share: f64, small_gap: f64) -> f64 {
    let step = mismatch.iter().zip(z).map(|(m, z)| (m - z) * (m - z)).sum::<f64>().sqrt();
    (share * step.min(dot(mismatch, mismatch).sqrt())).max(small_gap.sqrt().min(0.3 * step))
}
