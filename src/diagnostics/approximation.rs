//! `G` where `M` is too large to factor: from `K ≈ LLᵀ` plus a diagonal, which is exact at low rank.
//!
//! Random probes then measure what that likeness misses of the degrees of freedom.

use std::cell::Cell;
use std::rc::Rc;

use faer::Mat;
use faer::linalg::matmul::triangular::BlockStructure;

use super::inverse::Freedom;
use super::local::{Local, State};
use crate::gram::Precision;
use crate::gram::low_rank::{LowRank, Wanted};
use crate::gram::system::{Accuracy, Inverse as Preconditioner, Solution, System};
use crate::numeric::linalg::{self, Cholesky, squared_column_norms};
use crate::numeric::{dot, gather, scramble};
use crate::solver::Control;

const MAX_RANK: usize = 2000;
const ANY_REMAINDER_MATTERS: f64 = 1e150;
/// A kink is given this much `R`, relative to its `ρ`.
const KINK_RESISTANCE: f64 = 1e-9;
const PROBES: std::ops::RangeInclusive<usize> = 12..=64;
/// Probing ends at this relative standard error.
const ENOUGH: f64 = 0.005;
const MAX_PRODUCTS: usize = 500;
/// Rows are solved for this many at a time.
const BATCH: usize = 4096;

pub(super) struct Approximation<'a> {
    local: &'a Local<'a>,
    low_rank: Rc<LowRank<'a>>,
    /// The `R` of each active row.
    resistances: Vec<f64>,
    /// The inverse Cholesky factor of `diag(I, 0) + Σ φφᵀ/(R + remainder)`, for the rows `φ` of `[L, Ψ]`.
    root: Mat<f64>,
    system: System<'a>,
}

impl<'a> Approximation<'a> {
    pub fn new(local: &'a Local<'a>, memory: usize) -> Option<Self> {
        let Local { part, gram, diagonal, pieces, active, basis, .. } = local;
        let n = part.len();
        let resistances: Vec<f64> =
            active.iter().map(|&i| pieces[i].resistance.max(KINK_RESISTANCE * pieces[i].rho)).collect();
        let wanted = if gram.rank_bound() <= MAX_RANK { gram.rank_bound() } else { (8 * n.isqrt()).min(MAX_RANK) };
        let (all, max_rank) = ((0..n).collect::<Vec<_>>(), wanted.min(memory * 3 / 4 / (n * size_of::<f64>())).max(1));
        let low_rank =
            Rc::new(gram.low_rank(Wanted { rows: &all, diagonal, importance: ANY_REMAINDER_MATTERS, max_rank }));

        let size = low_rank.factor.rank() + basis.ncols();
        let mut normal = Mat::zeros(size, size);
        for (rows, resistances) in active.chunks(BATCH).zip(resistances.chunks(BATCH)) {
            let scale = |k: usize| (resistances[k] + low_rank.remainder[rows[k]]).sqrt().recip();
            linalg::add_cross_product(normal.as_mut(), features(local, &low_rank, rows, scale).transpose());
        }
        (0..low_rank.factor.rank()).for_each(|j| normal[(j, j)] += 1.0);
        let root = Cholesky::new(normal)?.inverse_factor();

        let roots: Vec<f64> = resistances.iter().map(|resistance| resistance.sqrt().recip()).collect();
        let (inverse, border) = (
            Preconditioner::approximate(low_rank.clone(), active.clone(), &roots)?,
            linalg::scaled_rows(basis.as_ref(), active, |k| roots[k]),
        );
        Some(Self { local, low_rank, resistances, root, system: System::new(active.clone(), roots, inverse, border) })
    }

    /// Whether the remainder is rounding, too small to move the leverages.
    pub fn is_exact(&self) -> bool {
        let (Local { active, diagonal, .. }, remainder) = (self.local, &self.low_rank.remainder);
        let effect: f64 = active.iter().zip(&self.resistances).map(|(&i, resistance)| remainder[i] / resistance).sum();
        effect <= 1e-7 && remainder.iter().zip(diagonal).all(|(remainder, whole)| *remainder <= 1e-9 * whole)
    }

    pub fn freedoms(&self) -> Vec<Freedom> {
        let (local, remainder) = (self.local, &self.low_rank.remainder);
        let smooth_variances = |rows: &[usize]| {
            let features = features(local, &self.low_rank, rows, |_| 1.0);
            squared_column_norms(
                linalg::triangular_product(self.root.as_ref(), BlockStructure::TriangularLower, features.as_ref())
                    .as_ref(),
            )
        };
        let smooth: Vec<f64> =
            (0..local.part.len()).collect::<Vec<_>>().chunks(BATCH).flat_map(smooth_variances).collect();
        let inactive =
            |(smooth, remainder)| Freedom { variance: smooth + remainder, is_pinned: true, ..Freedom::default() };
        let mut freedoms: Vec<Freedom> = smooth.iter().zip(remainder).map(inactive).collect();
        for (&i, resistance) in local.active.iter().zip(&self.resistances) {
            let noise = resistance + remainder[i];
            let (explained, leverage) = (smooth[i] / noise, (remainder[i] + resistance * smooth[i] / noise) / noise);
            let compliance = Some((1.0 - explained).max(0.0) / noise);
            freedoms[i] =
                Freedom { leverage, variance: resistance * leverage, compliance, is_pinned: explained < 1.0 - 1e-12 };
        }
        freedoms
    }

    /// Hutchinson's estimate of the trace, applied to the error of the likeness. With its standard error.
    pub fn corrected_df(&self, approximate: f64, control: &Control<'_>) -> (f64, f64) {
        let Local { active, pieces, basis, .. } = self.local;
        if active.iter().all(|&i| pieces[i].state == State::Kink) {
            return (active.len() as f64, 0.0);
        }
        let (mut samples, mut estimate, mut unsolved) = (Vec::new(), (approximate, f64::NAN), 0.0_f64);
        for probe in 0..*PROBES.end() as u64 {
            let sign = |k: u64| if scramble((probe << 40) + k) & 1 == 0 { 1.0 } else { -1.0 };
            let signs: Vec<f64> = (0..active.len() as u64).map(sign).collect();
            let (solution, residual) = self.iterate(&signs, (0.02 * ENOUGH * approximate).sqrt(), control);
            if control.stop().is_some() {
                break;
            }
            let likeness = self.system.solve(&signs, &vec![0.0; basis.ncols()]);
            samples.push(approximate + dot(&signs, &likeness.z) - dot(&signs, &solution.z));
            // The quadratic form errs by less than the squared residual.
            unsolved = unsolved.max(residual * residual);

            let count = samples.len() as f64;
            let mean = samples.iter().sum::<f64>() / count;
            let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0);
            estimate = (mean, (variance / count).sqrt() + unsolved);
            if PROBES.contains(&samples.len()) && estimate.1 <= ENOUGH * mean {
                break;
            }
        }
        estimate
    }

    pub fn response(&self, push: &[f64], control: &Control<'_>) -> Option<Vec<f64>> {
        let (active, roots) = (&self.local.active, &self.system.roots);
        let weighted =
            |values: &[f64]| -> Vec<f64> { values.iter().zip(roots).map(|(value, root)| value * root).collect() };
        let right = weighted(&gather(push, active));
        let tolerance = 1e-8 * dot(&right, &right).sqrt();
        let (solution, residual) = self.iterate(&right, tolerance, control);
        (residual <= tolerance).then(|| self.local.change(active, &weighted(&solution.z), &solution.multipliers))
    }

    /// A solution by conjugate gradients, and the length of its residual.
    fn iterate(&self, right: &[f64], tolerance: f64, control: &Control<'_>) -> (Solution, f64) {
        let (Local { gram, active, basis, .. }, last) = (self.local, Cell::new(f64::INFINITY));
        let is_enough = |residual: f64, _: &[f64]| {
            last.set(residual);
            residual <= tolerance || control.stop().is_some()
        };
        let kernel = |v: &[f64]| gram.product(active, active, v, Precision::Double).values;
        let accuracy = Accuracy { is_enough: &is_enough, max_products: MAX_PRODUCTS };
        (self.system.iterate(kernel, right, &vec![0.0; basis.ncols()], accuracy).0, last.get())
    }
}

/// These rows of `[L, Ψ]` as columns, the `k`th of them times `scale(k)`.
fn features(local: &Local<'_>, low_rank: &LowRank<'_>, rows: &[usize], scale: impl Fn(usize) -> f64) -> Mat<f64> {
    let (smooth, scales) = (low_rank.factor.rows(rows), (0..rows.len()).map(scale).collect::<Vec<_>>());
    let rank = smooth.nrows();
    let entry = |j: usize, k: usize| if j < rank { smooth[(j, k)] } else { local.basis[(rows[k], j - rank)] };
    Mat::from_fn(rank + local.basis.ncols(), rows.len(), |j, k| scales[k] * entry(j, k))
}
