//! One row of features.

use crate::numeric::{add_scaled, dot};

/// A view of one row. Columns that it does not store are zero.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// Strictly ascending, or `None` for a dense row.
    pub(super) columns: Option<&'a [u32]>,
    pub(super) values: &'a [f64],
}

impl<'a> From<&'a [f64]> for Row<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self { columns: None, values }
    }
}

impl<'a> Row<'a> {
    /// The columns must ascend strictly.
    pub(crate) fn sparse(columns: &'a [u32], values: &'a [f64]) -> Self {
        Self { columns: Some(columns), values }
    }

    /// The value in `column`.
    #[inline]
    pub fn get(self, column: usize) -> f64 {
        let position = match self.columns {
            None => Some(column),
            Some(columns) => columns.binary_search_by_key(&column, |&stored| stored as usize).ok(),
        };
        position.and_then(|k| self.values.get(k)).copied().unwrap_or(0.0)
    }

    /// How many values the row stores.
    pub fn stored(self) -> usize {
        self.values.len()
    }

    /// The stored values with their columns, in column order.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (usize, f64)> + 'a {
        self.values.iter().enumerate().map(move |(k, &value)| (self.column_at(k), value))
    }

    /// The entries that are not zero, which are the same whether the row is dense or sparse.
    #[inline]
    pub fn non_zeros(self) -> impl Iterator<Item = (usize, f64)> + 'a {
        self.entries().filter(|&(_, value)| value != 0.0)
    }

    /// Whether two rows hold the same values, however they are stored.
    pub(crate) fn equals(self, other: Row<'_>) -> bool {
        self.non_zeros().eq(other.non_zeros())
    }

    #[inline]
    fn column_at(self, position: usize) -> usize {
        self.columns.map_or(position, |columns| columns[position] as usize)
    }

    /// Sums `term(x_k, z_k)` over the columns that either row stores, so `term(0, 0)` must be 0.
    #[inline]
    pub fn sum_with(self, other: Row<'_>, term: impl Fn(f64, f64) -> f64) -> f64 {
        self.fold_with(other, 0.0, |sum, x, z| sum + term(x, z))
    }

    /// Folds over `x_k` and `z_k`, for the columns that either row stores.
    #[inline]
    pub(crate) fn fold_with<T>(self, other: Row<'_>, mut state: T, step: impl Fn(T, f64, f64) -> T) -> T {
        if self.columns.is_none() && other.columns.is_none() && self.stored() == other.stored() {
            return self.values.iter().zip(other.values).fold(state, |state, (&x, &z)| step(state, x, z));
        }
        let next = |row: Row<'_>, k: usize| if k < row.stored() { row.column_at(k) } else { usize::MAX };
        let (mut i, mut j) = (0, 0);
        while i < self.stored() || j < other.stored() {
            let (left, right) = (next(self, i), next(other, j));
            let x = if left <= right { self.values[i] } else { 0.0 };
            let z = if right <= left { other.values[j] } else { 0.0 };
            state = step(state, x, z);
            i += usize::from(left <= right);
            j += usize::from(right <= left);
        }
        state
    }

    /// `x·z`.
    pub fn dot(self, other: Row<'_>) -> f64 {
        self.sum_with(other, |x, z| x * z)
    }

    /// `‖x − z‖₂²`, from direct differences.
    pub fn squared_distance(self, other: Row<'_>) -> f64 {
        self.sum_with(other, |x, z| (x - z) * (x - z))
    }

    /// `‖x − z‖₁`.
    pub fn manhattan_distance(self, other: Row<'_>) -> f64 {
        self.sum_with(other, |x, z| (x - z).abs())
    }

    /// `x·weights`, where columns beyond the weights count as zero.
    pub(crate) fn dot_dense(self, weights: &[f64]) -> f64 {
        let Some(columns) = self.columns else {
            return dot(self.values, weights);
        };
        let term = |(&column, value): (&u32, &f64)| weights.get(column as usize).map_or(0.0, |weight| weight * value);
        columns.iter().zip(self.values).map(term).sum()
    }

    /// `target += factor·x`.
    pub(crate) fn add_scaled_to(self, target: &mut [f64], factor: f64) {
        match self.columns {
            None => add_scaled(target, factor, self.values),
            Some(columns) => {
                columns.iter().zip(self.values).for_each(|(&k, value)| target[k as usize] += factor * value)
            }
        }
    }

    /// The most terms that [`Row::sum_with`] can add up.
    pub(crate) fn terms_with(self, other: Row<'_>) -> f64 {
        match (self.columns, other.columns) {
            (None, None) => self.stored().max(other.stored()) as f64,
            _ => (self.stored() + other.stored()) as f64,
        }
    }
}
