//! Kernel matrices as blocks and products, computed on demand or kept where that is faster.

mod cache;
mod derivative;
mod kept;
mod linear;
pub(crate) mod low_rank;
mod pointwise;
pub(crate) mod revised;
mod served;
mod shared;
mod spline;
mod stored;
pub(crate) mod system;
mod tiled;

#[cfg(test)]
mod tests;

use faer::MatMut;

use crate::data::Selection;
use crate::kernel::Kernel;
use crate::numeric::ROUNDING;
pub(crate) use cache::Cache;
pub(crate) use derivative::gamma_derivative;
pub(crate) use kept::{Kept, Side};
use low_rank::{LowRank, Wanted};
pub(crate) use served::{Served, Server};
pub(crate) use shared::{DistinctRows, Shared};
pub(crate) use tiled::Real;

/// How much speed a product gives up for accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Precision {
    /// `f32` where that is faster, with no error bound.
    Single,
    /// `f64`, with no error bound.
    Double,
    /// `f64`, with a bound that is cheap and loose.
    Bounded,
    /// From the kernel's plain formula with twice the digits in each sum, and a bound for each entry.
    /// It takes the coefficients as exact.
    Careful,
}

impl Precision {
    /// How many roundings of its terms a compensated sum of `count` products can be off.
    fn roundings_of_terms(self, count: usize) -> f64 {
        let left_over = (2.0 * count as f64 + 2.0).powi(2) * ROUNDING;
        left_over + if self == Self::Careful { 0.0 } else { COEFFICIENT_ROUNDINGS + 1.0 }
    }
}

/// Where a block is to be written. Columns must be contiguous.
pub(crate) enum Block<'a> {
    Single(MatMut<'a, f32>),
    Double(MatMut<'a, f64>),
}

impl Block<'_> {
    fn rows(&mut self, start: usize, count: usize) -> Block<'_> {
        match self {
            Self::Single(whole) => Block::Single(whole.as_mut().subrows_mut(start, count)),
            Self::Double(whole) => Block::Double(whole.as_mut().subrows_mut(start, count)),
        }
    }
}

/// `K[rows, columns]·coefficients`.
#[derive(Default)]
pub(crate) struct Product {
    pub values: Vec<f64>,
    /// Bounds on the rounding errors, for the precisions that promise them. Those of
    /// [`Precision::Bounded`] also cover [`COEFFICIENT_ROUNDINGS`] in each coefficient.
    pub errors: Vec<f64>,
}

/// A model's coefficient differs from the one that was multiplied by up to this many roundings,
/// as it is reached by steps and shared out among equal rows.
pub(crate) const COEFFICIENT_ROUNDINGS: f64 = 6.0;

/// In `f64`, a kernel value below this may stand for any smaller one.
pub(crate) const VANISHED: f64 = 1e-260;

/// An entry of this many terms takes as long to compute as to store and fetch.
pub(crate) const FETCH_TERMS: f64 = 30.0;

/// Where other machines hold the matrix, work on up to this many rows fetches them and needs no more round trips.
pub(crate) const CLIENT_ROWS: usize = 10_000;

/// Work below this many kernel entries is not worth sharing among threads.
const PARALLEL_ENTRIES: usize = 1 << 15;

/// The matrix `K(row_i, centre_j)`. It is all that the solver knows of the data.
pub(crate) trait Gram: Sync {
    /// `K_ii`, where rows and centres are the same.
    fn diagonal(&self) -> Vec<f64>;

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>);

    /// A row's value does not depend on which other rows are asked for, nor on the thread count.
    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product;

    /// An upper bound on the rank.
    fn rank_bound(&self) -> usize {
        usize::MAX
    }

    /// The time of an entry, in terms of the vector loop. See [`FETCH_TERMS`].
    fn terms(&self) -> f64 {
        0.0
    }

    /// Whether a product takes time in proportion to its rows plus its columns, and not to its entries.
    fn has_short_cut(&self) -> bool {
        false
    }

    /// How many shards hold the rows, if they are on other machines. Each call then costs a round trip.
    fn shards(&self) -> Option<usize> {
        None
    }

    /// A factor on the rows that are `wanted`, held wherever the rows are.
    fn low_rank(&self, wanted: Wanted<'_>) -> LowRank<'_> {
        LowRank::in_memory(self, wanted)
    }
}

impl dyn Gram + '_ {
    pub fn matrix(&self, rows: &[usize], columns: &[usize]) -> faer::Mat<f64> {
        let mut matrix = faer::Mat::zeros(rows.len(), columns.len());
        if !columns.is_empty() {
            self.block(rows, columns, Block::Double(matrix.as_mut()));
        }
        matrix
    }
}

/// The fastest form for this kernel.
pub(crate) fn between<'a>(kernel: &'a dyn Kernel, rows: Selection<'a>, centres: Selection<'a>) -> Box<dyn Gram + 'a> {
    Kept::default().between(kernel, rows, centres, Side::Centres)
}

/// How many rows one task should take, each against `columns` entries.
fn rows_per_task(columns: usize) -> usize {
    (PARALLEL_ENTRIES / columns.max(1)).max(1)
}
