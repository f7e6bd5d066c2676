//! Chooses how to invert Newton's matrix, and keeps what one step can lend the next.

use std::rc::Rc;

use crate::gram::low_rank::{LowRank, MAX_RANK, Wanted};
use crate::gram::revised::{Base, Revised};
use crate::gram::system::Inverse;
use crate::gram::{FETCH_TERMS, Precision};
use crate::loss::kinks;
use crate::numeric::{dot, linalg};
use crate::solver::Context;

/// Up to this many active rows a factorisation beats iteration.
const FEW_ROWS: usize = 1200;
const MAX_PRODUCTS: usize = 200;
/// A preconditioner that needs more products than this is replaced by a larger one.
const MANY_PRODUCTS: usize = 12;
/// The rank of the first preconditioner, over the root of the number of rows.
const FIRST_RANK: usize = 4;
/// A factor that leaves this share of the diagonal is closer to `K` than `f32` is.
const NEARLY_EXACT: f64 = 1e-9;

pub(super) struct Inverter<'a> {
    context: Context<'a>,
    /// Set once iteration has proved slow.
    prefers_factoring: bool,
    /// As [`FIRST_RANK`].
    rank: usize,
    low_rank: Option<Rc<LowRank<'a>>>,
    /// Whether `low_rank` can stand for `K` itself.
    is_exact: bool,
    factored: Option<Rc<Base>>,
}

impl<'a> Inverter<'a> {
    pub fn new(context: Context<'a>) -> Self {
        // Rows on kinks add next to nothing to the diagonal, which leaves iteration slow.
        let prefers_factoring = !kinks(context.part.loss).is_empty();
        Self { context, prefers_factoring, rank: FIRST_RANK, low_rank: None, is_exact: false, factored: None }
    }

    /// Drops a preconditioner, since one for the rows that are left will be closer.
    pub fn forget_rows(&mut self) {
        self.low_rank.take_if(|_| !self.is_exact);
    }

    /// For the `active` rows among those that are `moving`. Short cuts are taken only in [`Precision::Single`].
    pub fn invert(
        &mut self,
        moving: &[usize],
        active: Vec<usize>,
        roots: &[f64],
        precision: Precision,
    ) -> Option<Inverse<'a>> {
        let (Context { gram, diagonal, .. }, size) = (self.context, active.len());
        let (has_low_rank, is_rough) = (self.has_low_rank(size), precision == Precision::Single);
        if !has_low_rank && self.can_factor(size) && (size <= FEW_ROWS || self.prefers_factoring) {
            self.low_rank.take_if(|_| size > FEW_ROWS && !self.is_exact);
            return self.factor(active, roots, is_rough);
        }
        self.factored = None;
        let fits_only_active = self.affordable_rank(moving.len()) < gram.rank_bound() && 4 * size <= 3 * moving.len();
        if has_low_rank && fits_only_active {
            (self.low_rank, self.is_exact) = (None, false);
            return Inverse::approximate(self.new_low_rank(&active, roots), active, roots);
        }
        let low_rank = self.low_rank.clone().unwrap_or_else(|| self.new_low_rank(moving, roots));
        let is_explained = |&i: &usize| low_rank.remainder[i] <= NEARLY_EXACT * diagonal[i];
        self.is_exact = is_rough && !gram.has_short_cut() && moving.iter().all(is_explained);
        self.low_rank = Some(low_rank.clone());
        Inverse::approximate(low_rank, active, roots)
    }

    fn factor(&mut self, rows: Vec<usize>, roots: &[f64], may_revise: bool) -> Option<Inverse<'a>> {
        if let Some(base) = self.factored.take().filter(|_| may_revise)
            && let Some(revised) = Revised::new(base.clone(), self.context.gram, &rows, roots)
        {
            self.factored = Some(base);
            return Some(Inverse::Revised(Box::new(revised)));
        }
        self.factored = Base::new(self.context.gram, rows, roots).map(Rc::new);
        self.factored.clone().map(Inverse::Exact)
    }

    /// A factor on these rows, for a system whose active rows have these `roots`.
    fn new_low_rank(&self, rows: &[usize], roots: &[f64]) -> Rc<LowRank<'a>> {
        let (Context { gram, diagonal, .. }, has_low_rank) = (self.context, self.has_low_rank(roots.len()));
        let wanted = if has_low_rank { gram.rank_bound() } else { self.usual_rank(rows.len()) };
        // Slopes grow later on, so go further than the present ones need.
        let importance = dot(roots, roots) / roots.len() as f64 * if has_low_rank { 1e12 } else { 1e3 };
        let max_rank = wanted.min(self.affordable_rank(rows.len()));
        Rc::new(gram.low_rank(Wanted { rows, diagonal, importance, max_rank }))
    }

    /// How many products iteration may take before something else is worth a try.
    pub fn patience(&self, n_moving: usize, n_active: usize) -> usize {
        match self.alternatives(n_moving, n_active) {
            [true, _] => MANY_PRODUCTS,
            [_, true] => (n_active / 100).max(10),
            _ => MAX_PRODUCTS,
        }
    }

    /// Turns to a larger preconditioner or to factoring. Returns false if neither is possible.
    pub fn try_harder(&mut self, n_moving: usize, n_active: usize) -> bool {
        let [can_grow, can_factor] = self.alternatives(n_moving, n_active);
        if can_grow || can_factor {
            (self.rank, self.low_rank, self.is_exact) = (3 * self.rank, None, false);
            self.prefers_factoring |= can_factor && (!can_grow || n_active < 3 * self.usual_rank(n_moving));
        }
        can_grow || can_factor
    }

    /// Whether the preconditioner could grow, and whether the active rows could be factored.
    fn alternatives(&self, n_moving: usize, n_active: usize) -> [bool; 2] {
        let rank = self.low_rank.as_ref().map_or(0, |low_rank| low_rank.factor.rank());
        let can_grow = rank == self.usual_rank(n_moving) && 2 * rank <= self.affordable_rank(n_moving).min(MAX_RANK);
        [can_grow, self.can_factor(n_active)].map(|can| can && !self.has_low_rank(n_active))
    }

    /// `K[rows, columns]·steps` through the factor, if that is exact and faster.
    pub fn product(&self, rows: &[usize], columns: &[usize], steps: &[f64]) -> Option<Vec<f64>> {
        let factor = &self.low_rank.as_ref().filter(|_| self.is_exact)?.factor;
        // A value of the factor comes from memory, and an entry from the registers.
        let (fetched, computed) = (factor.rank() * (rows.len() + columns.len()), rows.len() * columns.len());
        (FETCH_TERMS * (fetched as f64) < self.context.gram.terms() * computed as f64).then(|| {
            let weights = factor.project(columns, linalg::as_column(steps));
            factor.expand(rows, weights.as_ref()).col_as_slice(0).to_vec()
        })
    }

    fn can_factor(&self, size: usize) -> bool {
        size * size * size_of::<f64>() <= self.context.memory * 3 / 4
    }

    fn has_low_rank(&self, size: usize) -> bool {
        size > 200 && self.context.gram.rank_bound() <= (size / 3).min(MAX_RANK)
    }

    fn usual_rank(&self, n_rows: usize) -> usize {
        (self.rank * n_rows.isqrt()).min(MAX_RANK)
    }

    fn affordable_rank(&self, n_rows: usize) -> usize {
        self.context.gram.shards().unwrap_or(1) * (self.context.memory * 3 / 4) / (n_rows * size_of::<f64>())
    }
}
