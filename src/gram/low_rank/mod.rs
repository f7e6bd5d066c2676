//! A low-rank factor `K ≈ L·Lᵀ`, by partial Cholesky with random pivots.

mod factor;
mod panels;

use faer::Mat;

use super::{Block, Gram};
use crate::numeric::{gather, linalg, scramble};
pub(crate) use factor::Factor;
pub(crate) use panels::Panels;

/// Beyond this rank a factor is too slow to be of use in a fit.
pub(crate) const MAX_RANK: usize = 1500;
/// Pivots are drawn this many at a time, so that the work is done in matrix products.
const BATCH: usize = 96;
/// A remainder this small, relative to the row's diagonal, is rounding.
const EXHAUSTED: f64 = 1e-13;

pub(crate) struct LowRank<'a> {
    pub factor: Box<dyn Factor + 'a>,
    /// The diagonal of `K − L·Lᵀ`, for all of the matrix's rows.
    pub remainder: Vec<f64>,
}

/// Asks for a factor of `K[rows, rows]` up to `max_rank`, or until `importance·Σ remainder` is under 1.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub rows: &'a [usize],
    /// For all of the matrix's rows.
    pub diagonal: &'a [f64],
    pub importance: f64,
    pub max_rank: usize,
}

/// New columns `(K[rows, pivots] − L·known)·triangle⁻ᵀ`, where `known` is [`Factor::rows`] of the pivots.
pub(crate) struct Extension {
    pub pivots: Vec<usize>,
    pub known: Mat<f64>,
    pub triangle: Mat<f64>,
}

impl<'a> LowRank<'a> {
    pub fn in_memory(gram: &(impl Gram + ?Sized), wanted: Wanted<'_>) -> Self {
        Self::grown(gram, Panels::new(wanted.rows), wanted, |panels, extension| {
            panels.extend(gram, extension);
            panels.explained()
        })
    }

    /// `extend` returns the squared norm that it adds to each of the factor's rows.
    /// Each pivot is drawn in proportion to its remainder, from a fixed seed.
    pub fn grown<F: Factor + 'a>(
        gram: &(impl Gram + ?Sized),
        mut factor: F,
        wanted: Wanted<'_>,
        extend: impl Fn(&mut F, &Extension) -> Vec<f64>,
    ) -> Self {
        let (Wanted { rows, diagonal, max_rank, .. }, mut remainder) = (wanted, wanted.diagonal.to_vec());
        while let rank = factor.rank()
            && rank < max_rank
        {
            let pivots = draw(wanted, &remainder, BATCH.min(max_rank - rank), rank as u64);
            if pivots.is_empty() {
                break;
            }
            let (known, mut core) = (factor.rows(&pivots), Mat::zeros(pivots.len(), pivots.len()));
            gram.block(&pivots, &pivots, Block::Double(core.as_mut()));
            linalg::add_product(core.as_mut(), -1.0, known.transpose(), known.as_ref());
            let (kept, triangle) = pivoted_cholesky(core, &gather(diagonal, &pivots));
            if kept.is_empty() {
                break;
            }
            let known = Mat::from_fn(rank, kept.len(), |j, k| known[(j, kept[k])]);
            let extension = Extension { pivots: gather(&pivots, &kept), known, triangle };
            for (&i, explained) in rows.iter().zip(extend(&mut factor, &extension)) {
                let left = remainder[i] - explained;
                remainder[i] = if left > EXHAUSTED * diagonal[i] { left } else { 0.0 };
            }
        }
        Self { factor: Box::new(factor), remainder }
    }
}

fn draw(Wanted { rows, importance, .. }: Wanted<'_>, remainder: &[f64], count: usize, seed: u64) -> Vec<usize> {
    let running = rows.iter().scan(0.0, |total, &i| {
        *total += remainder[i] * importance;
        Some(*total)
    });
    let running: Vec<f64> = running.collect();
    let Some(&total) = running.last().filter(|&&total| total >= 1.0) else {
        return Vec::new();
    };
    let uniform = |k: usize| (scramble((seed << 32) + k as u64) >> 11) as f64 / (1_u64 << 53) as f64;
    let pick = |k| rows[running.partition_point(|&below| below <= uniform(k) * total).min(running.len() - 1)];
    let mut pivots: Vec<usize> = (0..count).map(pick).collect();
    pivots.sort_unstable();
    pivots.dedup();
    pivots
}

/// The independent rows of `core`, largest first, and the Cholesky factor on them. Unlike
/// a library's, its cutoff is relative to the kernel's `diagonal`, and not to that of `core`.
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
