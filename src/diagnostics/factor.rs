//! One factorisation of `M = [H, Ψ; Ψᵀ, 0]`, where `H = K + R` on the active rows.
//!
//! `H` can be singular when `M` is not. So `H + ΨΨᵀ = LLᵀ` is factored, which changes nothing where
//! `Ψᵀa = 0`, and `L⁻¹Ψ = UT` is made orthonormal. Then `G` on the active rows is `L⁻ᵀ(I − UUᵀ)L⁻¹`.

use faer::linalg::matmul::triangular::BlockStructure::{TriangularLower, TriangularUpper};
use faer::{Mat, MatRef};

use super::inverse::Freedom;
use super::local::Local;
use crate::numeric::gather;
use crate::numeric::linalg::{self, Cholesky, squared_column_norms};

/// A row is dependent if the others explain all but this share of its diagonal.
const DEPENDENT: f64 = 1e-13;
/// Where `R` is this many times `K_ii`, `1 − R·G_ii` cancels.
const WEAK: f64 = 1e5;
/// `G_ii` is 0 if the bias takes all but this share of it.
const UNPINNED: f64 = 1e-11;
/// Rows are solved for this many at a time.
const BATCH: usize = 512;

pub(super) struct Factor<'a> {
    local: &'a Local<'a>,
    /// The active rows, less the dependent ones, in the order of the factor.
    pub rows: Vec<usize>,
    /// Where each of the part's rows is in `rows`.
    pub places: Vec<Option<usize>>,
    /// `L⁻¹`.
    inverse: Mat<f64>,
    u: Mat<f64>,
    t: Mat<f64>,
}

/// Solutions of `M·[a; b] = right`, one in each column.
pub(super) struct Moves {
    pub a: Mat<f64>,
    pub b: Mat<f64>,
}

impl<'a> Factor<'a> {
    pub fn max_rows(memory: usize) -> usize {
        (memory / (2 * size_of::<f64>())).isqrt()
    }

    pub fn new(local: &'a Local<'a>) -> Self {
        let (inverse, rows) = invert_regular(local).unwrap_or_else(|| {
            let (factor, kept) = Cholesky::of_independent_rows(augmented(local), DEPENDENT);
            (factor.inverse_factor(), gather(&local.active, &kept))
        });
        let solved =
            linalg::triangular_product(inverse.as_ref(), TriangularLower, local.bias_columns(&rows).transpose());
        let (qr, mut places) = (solved.qr(), vec![None; local.part.len()]);
        rows.iter().enumerate().for_each(|(k, &i)| places[i] = Some(k));
        Self { local, rows, places, inverse, u: qr.compute_thin_Q(), t: qr.thin_R().to_owned() }
    }

    /// `z = L⁻¹·top`, and `T⁻ᵀ·bottom − Uᵀz`.
    fn solve_half(&self, top: MatRef<'_, f64>, mut bottom: Mat<f64>) -> (Mat<f64>, Mat<f64>) {
        let z = linalg::triangular_product(self.inverse.as_ref(), TriangularLower, top);
        linalg::solve_lower(self.t.transpose(), bottom.as_mut());
        linalg::add_product(bottom.as_mut(), -1.0, self.u.transpose(), z.as_ref());
        (z, bottom)
    }

    fn solve(&self, top: MatRef<'_, f64>, bottom: Mat<f64>) -> Moves {
        let (mut z, mut rest) = self.solve_half(top, bottom.clone());
        linalg::add_product(z.as_mut(), 1.0, self.u.as_ref(), rest.as_ref());
        linalg::solve_upper(self.t.as_ref(), rest.as_mut());
        Moves { a: linalg::triangular_product(self.inverse.transpose(), TriangularUpper, z.as_ref()), b: bottom - rest }
    }

    /// `G·e_i` for each of these rows that is in the factor, and `G·k_i` for each other.
    pub fn moves(&self, rows: &[usize]) -> Moves {
        let (mut top, mut bottom) = (self.local.gram.matrix(&self.rows, rows), self.local.bias_columns(rows));
        for (k, place) in rows.iter().enumerate().filter_map(|(k, &i)| Some((k, self.places[i]?))) {
            top.col_mut(k).fill(0.0);
            bottom.col_mut(k).fill(0.0);
            top[(place, k)] = 1.0;
        }
        self.solve(top.as_ref(), bottom)
    }

    pub fn response(&self, push: &[f64]) -> Vec<f64> {
        let no_balance = Mat::zeros(self.local.basis.ncols(), 1);
        let Moves { a, b } = self.solve(linalg::as_column(&gather(push, &self.rows)), no_balance);
        self.local.change(&self.rows, a.col_as_slice(0), b.col_as_slice(0))
    }

    pub fn freedoms(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<Freedom> {
        let Local { part, pieces, diagonal, .. } = self.local;
        let mut freedoms = vec![Freedom { is_pinned: true, ..Freedom::default() }; part.len()];
        let whole = squared_column_norms(self.inverse.as_ref());
        let along_bias = squared_column_norms(linalg::product(self.u.transpose(), self.inverse.as_ref()).as_ref());
        for (k, &i) in self.rows.iter().enumerate() {
            let (resistance, compliance) = (pieces[i].resistance, (whole[k] - along_bias[k]).max(0.0));
            let (leverage, is_pinned) = ((1.0 - resistance * compliance).max(0.0), compliance > UNPINNED * whole[k]);
            freedoms[i] =
                Freedom { leverage, variance: resistance * leverage, compliance: Some(compliance), is_pinned };
        }

        let needs_solving = |&i: &usize| match self.places[i] {
            Some(_) => pieces[i].resistance > WEAK * diagonal[i] && freedoms[i].leverage < 1.0 / WEAK,
            None => is_wanted(i),
        };
        for rows in (0..part.len()).filter(needs_solving).collect::<Vec<_>>().chunks(BATCH) {
            for (&i, variance) in rows.iter().zip(self.variances(rows)) {
                freedoms[i].variance = variance;
                freedoms[i].leverage = self.places[i].map_or(0.0, |_| variance / pieces[i].resistance);
            }
        }
        self.share_with_dependents(&mut freedoms);
        freedoms
    }

    /// `K_ii − k_iᵀ·G·k_i` for each row.
    fn variances(&self, rows: &[usize]) -> Vec<f64> {
        let bias = self.local.bias_columns(rows);
        let own = squared_column_norms(bias.as_ref());
        let (z, rest) = self.solve_half(self.local.gram.matrix(&self.rows, rows).as_ref(), bias);
        let (explained, from_bias) = (squared_column_norms(z.as_ref()), squared_column_norms(rest.as_ref()));
        (0..rows.len())
            .map(|k| (self.local.diagonal[rows[k]] - own[k] - explained[k] + from_bias[k]).max(0.0))
            .collect()
    }

    /// The active rows that the others explain.
    pub fn dependents(&self) -> Vec<usize> {
        self.local.active.iter().copied().filter(|&i| self.places[i].is_none()).collect()
    }

    /// Dependent rows share their leverage as in weighted least squares: the limit under a smoothed loss.
    fn share_with_dependents(&self, freedoms: &mut [Freedom]) {
        let (dependents, c) = (self.dependents(), &self.local.part.c);
        if dependents.is_empty() {
            return;
        }
        let recipes = self.moves(&dependents).a;
        let scaled = |d: usize, k: usize| recipes[(k, d)] * (c[dependents[d]] / c[self.rows[k]]).sqrt();
        let recipes = Mat::from_fn(dependents.len(), self.rows.len(), scaled);
        let mut normal = linalg::cross_product(recipes.as_ref());
        (0..self.rows.len()).for_each(|k| normal[(k, k)] += 1.0);
        let Some(root) = Cholesky::new(normal).map(Cholesky::inverse_factor) else { return };
        let shares = squared_column_norms(linalg::product(root.as_ref(), recipes.transpose()).as_ref());
        dependents.iter().zip(shares).for_each(|(&i, share)| freedoms[i].leverage = share);
        self.rows.iter().zip(squared_column_norms(root.as_ref())).for_each(|(&i, share)| freedoms[i].leverage *= share);
    }
}

/// `H + ΨΨᵀ`.
fn augmented(local: &Local<'_>) -> Mat<f64> {
    let (mut matrix, bias) = (local.gram.matrix(&local.active, &local.active), local.bias_columns(&local.active));
    linalg::add_product(matrix.as_mut(), 1.0, bias.transpose(), bias.as_ref());
    local.active.iter().enumerate().for_each(|(k, &i)| matrix[(k, k)] += local.pieces[i].resistance);
    matrix
}

/// `L⁻¹` on all the active rows, unless one comes near to being dependent.
fn invert_regular(local: &Local<'_>) -> Option<(Mat<f64>, Vec<usize>)> {
    let matrix = augmented(local);
    let diagonal: Vec<f64> = matrix.diagonal().column_vector().iter().copied().collect();
    let inverse = Cholesky::new(matrix)?.inverse_factor();
    let inflations =
        squared_column_norms(inverse.as_ref()).into_iter().zip(diagonal).map(|(inverse, own)| inverse * own);
    inflations.into_iter().all(|inflation| inflation < 0.1 / DEPENDENT).then(|| (inverse, local.active.clone()))
}
