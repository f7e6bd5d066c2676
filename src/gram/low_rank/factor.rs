//! Products with some rows of a tall factor `L`, which never copy more than a few of them.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::numeric::linalg;

/// Sums are split into at most this many tasks, whatever the thread count, on which they must not depend.
const TASKS: usize = 32;
/// How many values of `L` are copied at once for a product with a few vectors, to stay in the cache.
const BATCH_VALUES: usize = 1 << 15;
/// How many rows make a product of matrices efficient.
pub(super) const BATCH_ROWS: usize = 512;
/// The most values that the tasks' partial sums may take together.
const PARTIAL_VALUES: usize = 4_000_000;

/// Rows are numbered as in the kernel matrix.
pub(crate) trait Factor: Sync {
    fn rank(&self) -> usize;

    /// `L[rows]ᵀ`.
    fn rows(&self, rows: &[usize]) -> Mat<f64>;

    /// The lower triangle of `GᵀG`, for `G = diag(scales)·L[rows]`.
    fn cross_product(&self, rows: &[usize], scales: &[f64]) -> Mat<f64> {
        summed(rows.len(), BATCH_ROWS, (self.rank(), self.rank()), |sum, start, count| {
            let mut batch = self.rows(&rows[start..start + count]);
            for (k, scale) in scales[start..start + count].iter().enumerate() {
                batch.col_as_slice_mut(k).iter_mut().for_each(|value| *value *= scale);
            }
            linalg::add_cross_product(sum.as_mut(), batch.transpose());
        })
    }

    /// `L[rows]ᵀ·right`.
    fn project(&self, rows: &[usize], right: MatRef<'_, f64>) -> Mat<f64> {
        summed(rows.len(), batch_rows(self.rank()), (self.rank(), right.ncols()), |sum, start, count| {
            let batch = self.rows(&rows[start..start + count]);
            linalg::add_product(sum.as_mut(), 1.0, batch.as_ref(), right.subrows(start, count));
        })
    }

    /// `L[rows]·right`.
    fn expand(&self, rows: &[usize], right: MatRef<'_, f64>) -> Mat<f64> {
        let (mut result, batch) = (Mat::zeros(rows.len(), right.ncols()), batch_rows(self.rank()));
        (result.as_mut().par_row_chunks_mut(batch).zip(rows.par_chunks(batch)))
            .for_each(|(out, rows)| linalg::add_product(out, 1.0, self.rows(rows).transpose(), right));
        result
    }
}

fn batch_rows(rank: usize) -> usize {
    (BATCH_VALUES / rank.max(1)).max(32)
}

/// The total of what `add(sum, start, count)` adds for each batch of `n` rows.
fn summed(n: usize, batch: usize, shape: (usize, usize), add: impl Fn(&mut Mat<f64>, usize, usize) + Sync) -> Mat<f64> {
    let tasks = (PARTIAL_VALUES / (shape.0 * shape.1).max(1)).clamp(2, TASKS);
    let (task, zeros) = (n.div_ceil(tasks).max(2 * batch), || Mat::zeros(shape.0, shape.1));
    let of_task = |first: usize| {
        let (mut sum, end) = (zeros(), n.min(first + task));
        (first..end).step_by(batch).for_each(|start| add(&mut sum, start, batch.min(end - start)));
        sum
    };
    let sums: Vec<Mat<f64>> = (0..n).into_par_iter().step_by(task).map(of_task).collect();
    let join = |mut total: Mat<f64>, sum: Mat<f64>| {
        total += sum;
        total
    };
    sums.into_iter().reduce(join).unwrap_or_else(zeros)
}
