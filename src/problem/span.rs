//! The bias basis on the training rows, and an orthonormal basis of the same span.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::bias::Basis;
use crate::data::Selection;
use crate::numeric::{Sum, add_scaled, dot, linalg, max_abs};

/// Relative to the size of its terms, a sum this small is zero to rounding. It decides both when
/// a function of the bias is collinear with the others and when `Ψᵀa = 0` holds.
const IMBALANCE: f64 = 1024.0 * f64::EPSILON;

/// Columns are taken in order, among those with at least this share of the longest remainder.
const PIVOT_SHARE: f64 = 0.1;

/// A task takes at least this many entries of `Ψ`.
const TASK_VALUES: usize = 1 << 15;

/// `values = Ψ·recipe`.
struct Combination {
    values: Vec<f64>,
    recipe: Vec<f64>,
}

impl Combination {
    fn length(&self) -> f64 {
        linalg::as_column(&self.values).norm_l2()
    }

    fn normalised(mut self) -> Option<Self> {
        let length = Some(self.length()).filter(|length| length.is_normal())?;
        self.values.iter_mut().chain(&mut self.recipe).for_each(|value| *value /= length);
        Some(self)
    }

    /// Takes away its part along some orthonormal columns.
    fn remove(&mut self, columns: MatRef<'_, f64>, recipes: MatRef<'_, f64>) {
        let overlaps = linalg::apply(columns.transpose(), &self.values);
        add_scaled(&mut self.values, -1.0, &linalg::apply(columns, &overlaps));
        add_scaled(&mut self.recipe, -1.0, &linalg::apply(recipes, &overlaps));
    }
}

pub(crate) struct Span {
    psi: Mat<f64>,
    /// What [`Span::levelled`] subtracts from each column.
    offsets: Vec<f64>,
    /// A typical size in each levelled column. Not the largest: one wild row would excuse any
    /// imbalance among the others.
    typical: Vec<f64>,
    /// Orthonormal columns that span those of `Ψ`.
    pub orthonormal: Mat<f64>,
    /// `orthonormal = Ψ·to_bias`.
    to_bias: Mat<f64>,
    /// Whether the first function is 1 on every row.
    pub has_constant: bool,
}

impl Span {
    pub(super) fn new(basis: &dyn Basis, rows: Selection<'_>) -> Self {
        let (n, p) = (rows.len(), basis.size(rows.n_columns()));
        let mut psi = Mat::zeros(n, p);
        let task = TASK_VALUES.div_ceil(p.max(1));
        psi.as_mut().par_row_chunks_mut(task).enumerate().for_each(|(index, mut out)| {
            let mut values = vec![0.0; p];
            for k in 0..out.nrows() {
                basis.evaluate(rows.row(index * task + k), &mut values);
                values.iter().enumerate().for_each(|(j, &value)| out[(k, j)] = value);
            }
        });
        let has_constant = p > 0 && psi.col(0).iter().all(|&value| value == 1.0);
        let offsets = columns_of(psi.as_ref())
            .map(|j| if has_constant && j > 0 { middle(psi.col_as_slice(j).to_vec()) } else { 0.0 })
            .collect();
        let mut span =
            Self { psi, offsets, typical: Vec::new(), orthonormal: Mat::new(), to_bias: Mat::new(), has_constant };
        let typical = |j| middle(span.levelled_column(j).map(f64::abs).filter(|&psi| psi > 0.0).collect());
        span.typical = columns_of(span.psi()).map(typical).collect();
        span.orthonormalise();
        span
    }

    /// Gram–Schmidt, twice over for accuracy. Nearly dependent columns wait until last, since taking
    /// one early would magnify rounding until the truly dependent ones looked independent.
    fn orthonormalise(&mut self) {
        let (n, p) = self.psi.shape();
        let start = |j: usize| {
            let mut open = Combination { values: self.levelled_column(j).collect(), recipe: vec![0.0; p] };
            open.recipe[j] = 1.0;
            open.recipe[0] -= self.offsets[j];
            open.normalised()
        };
        let mut open: Vec<Combination> = columns_of(self.psi()).filter_map(start).collect();
        let (mut columns, mut recipes, mut rank) = (Mat::zeros(n, p), Mat::zeros(p, p), 0);
        let mut rests = vec![1.0; open.len()];
        loop {
            let enough = (PIVOT_SHARE * max_abs(&rests)).max(IMBALANCE);
            let Some(mut next) = rests.iter().position(|&rest| rest > enough).map(|k| open.remove(k)) else {
                break;
            };
            next.remove(columns.get(.., ..rank), recipes.get(.., ..rank));
            let Some(next) = next.normalised() else {
                rests = open.iter().map(Combination::length).collect();
                continue;
            };
            columns.col_as_slice_mut(rank).copy_from_slice(&next.values);
            recipes.col_as_slice_mut(rank).copy_from_slice(&next.recipe);
            let remove_next = |other: &mut Combination| {
                let overlap = dot(&next.values, &other.values);
                add_scaled(&mut other.values, -overlap, &next.values);
                add_scaled(&mut other.recipe, -overlap, &next.recipe);
                dot(&other.values, &other.values).sqrt()
            };
            rests = open.par_iter_mut().with_min_len(TASK_VALUES.div_ceil(n)).map(remove_next).collect();
            rank += 1;
        }
        columns.truncate(n, rank);
        recipes.truncate(p, rank);
        (self.orthonormal, self.to_bias) = (columns, recipes);
    }

    pub fn psi(&self) -> MatRef<'_, f64> {
        self.psi.as_ref()
    }

    /// Whether `Ψᵀa = 0` to rounding.
    pub fn is_balanced(&self, a: &[f64]) -> bool {
        self.is_balanced_within(a, IMBALANCE)
    }

    /// Whether each entry of `Ψᵀa` is at most this share of its terms.
    pub fn is_balanced_within(&self, a: &[f64], share: f64) -> bool {
        let size: f64 = a.iter().map(|a| a.abs()).sum();
        columns_of(self.psi()).all(|j| {
            let terms = || self.levelled_column(j).zip(a).map(|(psi, a)| psi * a);
            Sum::of(terms()).abs() <= share * (self.typical[j] * size).max(terms().map(f64::abs).sum())
        })
    }

    /// What the rounding left in `Ψᵀa` can be worth, if the best bias is no further off than `b` is large.
    pub fn imbalance_cost(&self, a: &[f64], b: &[f64]) -> f64 {
        let cost = |j: usize| {
            let terms = || self.levelled_column(j).zip(a).map(|(psi, a)| psi * a);
            b[j].abs() * (Sum::of(terms()).abs() + f64::EPSILON * terms().map(f64::abs).sum::<f64>())
        };
        // The constant is as large as the target's offset, which says nothing of its error.
        columns_of(self.psi()).skip(usize::from(self.has_constant)).map(cost).collect::<Vec<_>>().iter().sum()
    }

    /// An entry of `Ψ`, less a multiple of the constant, so that a timestamp keeps its digits.
    #[inline]
    pub fn levelled(&self, i: usize, j: usize) -> f64 {
        self.psi[(i, j)] - self.offsets[j]
    }

    fn levelled_column(&self, j: usize) -> impl Iterator<Item = f64> {
        (0..self.psi.nrows()).map(move |i| self.levelled(i, j))
    }

    /// `orthonormalᵀ·a`, which is 0 when `Ψᵀa` is.
    pub fn imbalance(&self, a: &[f64]) -> Vec<f64> {
        let along = |j| Sum::of(self.orthonormal.col_as_slice(j).iter().zip(a).map(|(q, a)| q * a));
        columns_of(self.orthonormal.as_ref()).map(along).collect()
    }

    /// Moves `b` so that `Ψb` grows by `orthonormal·step`.
    pub fn move_bias(&self, b: &mut [f64], step: &[f64]) {
        add_scaled(b, 1.0, &linalg::apply(self.to_bias.as_ref(), step));
    }
}

/// The numbers of the columns, on several threads if there is enough in them.
fn columns_of(matrix: MatRef<'_, f64>) -> impl IndexedParallelIterator<Item = usize> + use<> {
    (0..matrix.ncols()).into_par_iter().with_min_len(TASK_VALUES.div_ceil(matrix.nrows().max(1)))
}

/// The lower median, or 0 if there are no values.
fn middle(mut values: Vec<f64>) -> f64 {
    match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1,
    }
}
