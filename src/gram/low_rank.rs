//! A low-rank factor `K ≈ L·Lᵀ`, by partial Cholesky with random pivots.

use faer::Mat;

use super::{Block, Gram};
use crate::numeric::{gather, linalg, scramble};

/// Pivots are drawn this many at a time, so that the work is done in matrix products.
const BATCH: usize = 96;
/// A remainder this small, relative to the row's diagonal, is rounding.
const EXHAUSTED: f64 = 1e-13;

pub(crate) struct LowRank {
    pub factor: Mat<f64>,
    /// The diagonal of `K − L·Lᵀ`.
    pub remainder: Vec<f64>,
}

impl LowRank {
    /// Factors `K[rows, rows]` up to `max_rank`, or until `Σ importance·remainder` is under 1.
    /// Each pivot is drawn in proportion to its term in that sum, from a fixed seed.
    pub fn new(gram: &dyn Gram, rows: &[usize], diagonal: &[f64], importance: &[f64], max_rank: usize) -> Self {
        let mut low_rank = Self { factor: Mat::zeros(rows.len(), max_rank), remainder: diagonal.to_vec() };
        let mut rank = 0;
        while rank < max_rank {
            let pivots = low_rank.draw(importance, BATCH.min(max_rank - rank), rank as u64);
            let added = low_rank.extend(gram, rows, diagonal, rank, &pivots);
            if added == 0 {
                break;
            }
            rank += added;
        }
        low_rank.factor.truncate(rows.len(), rank);
        low_rank
    }

    fn draw(&self, importance: &[f64], count: usize, seed: u64) -> Vec<usize> {
        let running = self.remainder.iter().zip(importance).scan(0.0, |total, (remainder, importance)| {
            *total += remainder * importance;
            Some(*total)
        });
        let running: Vec<f64> = running.collect();
        let Some(&total) = running.last().filter(|&&total| total >= 1.0) else {
            return Vec::new();
        };
        let uniform = |k: usize| (scramble((seed << 32) + k as u64) >> 11) as f64 / (1_u64 << 53) as f64;
        let pick = |k| running.partition_point(|&below| below <= uniform(k) * total).min(running.len() - 1);
        let mut pivots: Vec<usize> = (0..count).map(pick).collect();
        pivots.sort_unstable();
        pivots.dedup();
        pivots
    }

    /// Adds a column for each pivot that is independent of the others, and says how many.
    fn extend(&mut self, gram: &dyn Gram, rows: &[usize], diagonal: &[f64], rank: usize, pivots: &[usize]) -> usize {
        let known = linalg::scaled_rows(self.factor.get(.., ..rank), pivots, |_| 1.0);
        let mut core = gram.matrix(&gather(rows, pivots), &gather(rows, pivots));
        linalg::add_product(core.as_mut(), -1.0, known.as_ref(), known.transpose());
        let (kept, triangle) = pivoted_cholesky(core, &gather(diagonal, pivots));

        let (old, mut new) = self.factor.get_mut(.., ..rank + kept.len()).split_at_col_mut(rank);
        gram.block(rows, &gather(rows, &gather(pivots, &kept)), Block::Double(new.as_mut()));
        let known = linalg::scaled_rows(known.as_ref(), &kept, |_| 1.0);
        linalg::add_product(new.as_mut(), -1.0, old.as_ref(), known.transpose());
        linalg::solve_lower(triangle.as_ref(), new.as_mut().transpose_mut());
        for column in new.as_ref().col_iter() {
            self.remainder.iter_mut().zip(column.iter()).for_each(|(remainder, value)| *remainder -= value * value);
        }
        for (remainder, whole) in self.remainder.iter_mut().zip(diagonal) {
            if *remainder <= EXHAUSTED * whole {
                *remainder = 0.0;
            }
        }
        kept.len()
    }
}

/// The independent rows of `core`, largest first, and the Cholesky factor on them.
fn pivoted_cholesky(mut core: Mat<f64>, diagonal: &[f64]) -> (Vec<usize>, Mat<f64>) {
    let size = core.nrows();
    let (mut kept, mut columns) = (Vec::new(), Mat::zeros(size, size));
    loop {
        let open = (0..size).filter(|&k| !kept.contains(&k) && core[(k, k)] > EXHAUSTED * diagonal[k]);
        let Some(pivot) = open.max_by(|&k, &l| core[(k, k)].total_cmp(&core[(l, l)])) else {
            let triangle = linalg::scaled_rows(columns.get(.., ..kept.len()), &kept, |_| 1.0);
            return (kept, triangle);
        };
        let (root, column) = (core[(pivot, pivot)].sqrt(), columns.col_as_slice_mut(kept.len()));
        column.iter_mut().zip(core.col_as_slice(pivot)).for_each(|(out, value)| *out = value / root);
        let column = linalg::as_column(column);
        linalg::add_product(core.as_mut(), -1.0, column, column.transpose());
        kept.push(pivot);
    }
}
