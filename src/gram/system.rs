//! The equations of the matrix `M` on the active rows, for Newton's method and for diagnostics.
//!
//! With `W = √Λ`, and `B = WQ` for the directions `Q` of the bias, they are the bordered system
//!
//! ```text
//! (I + WKW)·z + B·λ = right,        Bᵀ·z = balance
//! ```
//!
//! Few rows are factored directly. Many take conjugate gradients, with a low-rank factor of `K` in
//! place of `K` as the preconditioner.

use std::rc::Rc;

use faer::{Mat, MatMut};

use super::low_rank::LowRank;
use super::revised::{Base, Revised};
use crate::numeric::linalg::{self, Cholesky, Spectrum};
use crate::numeric::{add_scaled, dot};

/// The inverse of `I + WKW`, or of an approximation to it.
pub(crate) enum Inverse<'a> {
    Exact(Rc<Base>),
    Revised(Box<Revised>),
    /// `D·(I + GGᵀ)⁻¹·D` by Woodbury's identity, for `G = diag(scales)·L[rows]`. `core` factors `I + GᵀG`.
    Approximate {
        low_rank: Rc<LowRank<'a>>,
        rows: Vec<usize>,
        d: Vec<f64>,
        scales: Vec<f64>,
        core: Cholesky,
    },
}

impl<'a> Inverse<'a> {
    pub fn approximate(low_rank: Rc<LowRank<'a>>, rows: Vec<usize>, roots: &[f64]) -> Option<Self> {
        let shrink = |(&i, root): (&usize, &f64)| (1.0 + root * root * low_rank.remainder[i]).sqrt().recip();
        let d: Vec<f64> = rows.iter().zip(roots).map(shrink).collect();
        let scales: Vec<f64> = d.iter().zip(roots).map(|(d, root)| d * root).collect();
        let mut core = low_rank.factor.cross_product(&rows, &scales);
        (0..core.nrows()).for_each(|j| core[(j, j)] += 1.0);
        Cholesky::new(core).map(|core| Self::Approximate { low_rank, rows, d, scales, core })
    }

    fn apply(&self, mut right: MatMut<'_, f64>) {
        match self {
            Self::Exact(base) => base.factor.solve(right),
            Self::Revised(revised) => revised.solve(right),
            Self::Approximate { low_rank, rows, d, scales, core } => {
                let scaled = Mat::from_fn(right.nrows(), right.ncols(), |k, j| scales[k] * (d[k] * right[(k, j)]));
                let mut inner = low_rank.factor.project(rows, scaled.as_ref());
                core.solve(inner.as_mut());
                let explained = low_rank.factor.expand(rows, inner.as_ref());
                for j in 0..right.ncols() {
                    for (k, (entry, explained)) in
                        right.as_mut().col_mut(j).iter_mut().zip(explained.col_as_slice(j)).enumerate()
                    {
                        *entry = d[k] * (d[k] * *entry - scales[k] * explained);
                    }
                }
            }
        }
    }
}

pub(crate) struct System<'a> {
    pub active: Vec<usize>,
    pub roots: Vec<f64>,
    inverse: Inverse<'a>,
    border: Mat<f64>,
    solved_border: Mat<f64>,
    schur: Spectrum,
}

pub(crate) struct Solution {
    pub z: Vec<f64>,
    pub multipliers: Vec<f64>,
}

/// When conjugate gradients should stop.
pub(crate) struct Accuracy<'a> {
    /// The residual's norm is enough once this accepts it, given `z`.
    pub is_enough: &'a dyn Fn(f64, &[f64]) -> bool,
    pub max_products: usize,
}

impl<'a> System<'a> {
    pub fn new(active: Vec<usize>, roots: Vec<f64>, inverse: Inverse<'a>, border: Mat<f64>) -> Self {
        let mut solved_border = border.clone();
        inverse.apply(solved_border.as_mut());
        let schur = Spectrum::new(linalg::product(border.transpose(), solved_border.as_ref()).as_ref(), 1e-16);
        Self { active, roots, inverse, border, solved_border, schur }
    }

    pub fn is_exact(&self) -> bool {
        !matches!(self.inverse, Inverse::Approximate { .. })
    }

    /// Solves the system in which the [`Inverse`] is taken to be exact.
    pub fn solve(&self, right: &[f64], balance: &[f64]) -> Solution {
        let mut solution = Solution { z: right.to_vec(), multipliers: vec![0.0; balance.len()] };
        if right.iter().any(|&value| value != 0.0) {
            self.inverse.apply(linalg::as_column_mut(&mut solution.z));
        }
        // The second pass removes what the first lost to cancellation.
        for _ in 0..2 {
            let mut excess = linalg::apply(self.border.transpose(), &solution.z);
            add_scaled(&mut excess, -1.0, balance);
            let multipliers = self.schur.solve(&excess);
            add_scaled(&mut solution.z, -1.0, &linalg::apply(self.solved_border.as_ref(), &multipliers));
            add_scaled(&mut solution.multipliers, 1.0, &multipliers);
        }
        solution
    }

    /// Projected conjugate gradients, given `kernel(v) = Kv`. Returns the solution, `KWz`, and
    /// whether the accuracy was reached.
    pub fn iterate(
        &self,
        kernel: impl Fn(&[f64]) -> Vec<f64>,
        right: &[f64],
        balance: &[f64],
        accuracy: Accuracy<'_>,
    ) -> (Solution, Vec<f64>, bool) {
        let (size, balanced) = (right.len(), vec![0.0; balance.len()]);
        let multiply = |v: &[f64]| {
            let h = kernel(&v.iter().zip(&self.roots).map(|(v, root)| v * root).collect::<Vec<_>>());
            let whole: Vec<f64> = (0..size).map(|k| v[k] + self.roots[k] * h[k]).collect();
            (h, whole)
        };
        let mut solution = Solution { multipliers: balanced.clone(), ..self.solve(&vec![0.0; size], balance) };
        let (mut h, mut residual) = (vec![0.0; size], right.to_vec());
        if dot(&solution.z, &solution.z) > 1e-24 * dot(right, right) {
            let whole;
            (h, whole) = multiply(&solution.z);
            add_scaled(&mut residual, -1.0, &whole);
        }

        let (mut search, mut last_energy) = (vec![0.0; size], f64::INFINITY);
        for products in 0..=accuracy.max_products {
            let Solution { z: preconditioned, multipliers } = self.solve(&residual, &balanced);
            add_scaled(&mut solution.multipliers, 1.0, &multipliers);
            add_scaled(&mut residual, -1.0, &linalg::apply(self.border.as_ref(), &multipliers));
            if (accuracy.is_enough)(dot(&residual, &residual).sqrt(), &solution.z) {
                return (solution, h, true);
            }
            let energy = dot(&residual, &preconditioned);
            if products == accuracy.max_products || !energy.is_normal() || energy < 0.0 {
                break;
            }
            search
                .iter_mut()
                .zip(preconditioned)
                .for_each(|(search, new)| *search = new + energy / last_energy * *search);
            last_energy = energy;
            let (search_h, whole) = multiply(&search);
            let length = energy / dot(&search, &whole);
            if !length.is_normal() || length < 0.0 {
                break;
            }
            add_scaled(&mut solution.z, length, &search);
            add_scaled(&mut h, length, &search_h);
            add_scaled(&mut residual, -length, &whole);
        }
        (solution, h, false)
    }
}
