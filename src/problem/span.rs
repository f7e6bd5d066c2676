//! The bias basis on the training rows, and an orthonormal basis of the same span.

use faer::{Mat, MatRef};

use crate::bias::Basis;
use crate::data::Selection;
use crate::numeric::{Sum, add_scaled, linalg, max_abs};

/// Relative to the size of its terms, a sum this small is zero to rounding. It decides both when
/// a function of the bias is collinear with the others and when `Ψᵀa = 0` holds.
const IMBALANCE: f64 = 1024.0 * f64::EPSILON;

/// Columns are taken in order, among those with at least this share of the longest remainder.
const PIVOT_SHARE: f64 = 0.1;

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
        let (mut psi, mut values) = (Mat::zeros(n, p), vec![0.0; p]);
        for (i, row) in rows.iter().enumerate() {
            basis.evaluate(row, &mut values);
            values.iter().enumerate().for_each(|(j, &value)| psi[(i, j)] = value);
        }
        let has_constant = p > 0 && psi.col(0).iter().all(|&value| value == 1.0);
        let offsets =
            (0..p).map(|j| if has_constant && j > 0 { middle(psi.col_as_slice(j).to_vec()) } else { 0.0 }).collect();
        let mut span =
            Self { psi, offsets, typical: Vec::new(), orthonormal: Mat::new(), to_bias: Mat::new(), has_constant };
        let typical = |j| middle(span.levelled_column(j).map(f64::abs).filter(|&psi| psi > 0.0).collect());
        span.typical = (0..p).map(typical).collect();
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
        let mut open: Vec<Combination> = (0..p).filter_map(start).collect();
        let (mut columns, mut recipes, mut rank) = (Mat::zeros(n, p), Mat::zeros(p, p), 0);
        loop {
            let rests: Vec<f64> = open.iter().map(Combination::length).collect();
            let enough = (PIVOT_SHARE * max_abs(&rests)).max(IMBALANCE);
            let Some(mut next) = rests.iter().position(|&rest| rest > enough).map(|k| open.remove(k)) else {
                break;
            };
            next.remove(columns.get(.., ..rank), recipes.get(.., ..rank));
            let Some(next) = next.normalised() else { continue };
            columns.col_as_slice_mut(rank).copy_from_slice(&next.values);
            recipes.col_as_slice_mut(rank).copy_from_slice(&next.recipe);
            open.iter_mut()
                .for_each(|other| other.remove(columns.get(.., rank..rank + 1), recipes.get(.., rank..rank + 1)));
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
        self.typical.iter().enumerate().all(|(j, typical)| {
            let terms = || self.levelled_column(j).zip(a).map(|(psi, a)| psi * a);
            Sum::of(terms()).abs() <= share * (typical * size).max(terms().map(f64::abs).sum())
        })
    }

    /// What the rounding left in `Ψᵀa` can be worth, if the best bias is no further off than `b` is large.
    pub fn imbalance_cost(&self, a: &[f64], b: &[f64]) -> f64 {
        let cost = |j: usize| {
            let terms = || self.levelled_column(j).zip(a).map(|(psi, a)| psi * a);
            b[j].abs() * (Sum::of(terms()).abs() + f64::EPSILON * terms().map(f64::abs).sum::<f64>())
        };
        // The constant is as large as the target's offset, which says nothing of its error.
        (usize::from(self.has_constant)..b.len()).map(cost).sum()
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
        (0..self.orthonormal.ncols()).map(along).collect()
    }

    /// Moves `b` so that `Ψb` grows by `orthonormal·step`.
    pub fn move_bias(&self, b: &mut [f64], step: &[f64]) {
        add_scaled(b, 1.0, &linalg::apply(self.to_bias.as_ref(), step));
    }
}

/// The lower median, or 0 if there are no values.
fn middle(mut values: Vec<f64>) -> f64 {
    match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1,
    }
}
