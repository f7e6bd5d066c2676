//! A matrix with one row for each observation.

use nalgebra::{Dim, Matrix, RawStorage};
use serde::{Deserialize, Serialize};

use super::{LARGEST_VALUE, Row, unusable};
use crate::error::{Error, Result};

const TASK_VALUES: usize = 1 << 15;

/// The inputs of a problem: one row for each observation, stored densely or sparsely.
///
/// ```
/// use representer::Features;
///
/// let from_rows = Features::from(&[[1.0, 0.0], [0.0, 2.0]]);
/// let from_vector = Features::from(&vec![[1.0, 0.0], [0.0, 2.0]]);
/// let from_slice = Features::dense([1.0, 0.0, 0.0, 2.0], 2)?;
/// let from_matrix = Features::from(&nalgebra::dmatrix![1.0, 0.0; 0.0, 2.0]);
/// let sparse = Features::sparse(vec![0, 1, 2], vec![0, 1], vec![1.0, 2.0], 2)?;
/// for x in [from_rows, from_vector, from_slice, from_matrix, sparse] {
///     assert_eq!(x.row(1).get(1), 2.0);
/// }
/// # Ok::<(), representer::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Features {
    n_rows: usize,
    n_columns: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sparse: Option<Pattern>,
    values: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pattern {
    row_starts: Vec<usize>,
    columns: Vec<u32>,
}

impl Serialize for Features {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Features {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)?.well_formed().map_err(serde::de::Error::custom)
    }
}

impl Features {
    /// Takes `values` row after row.
    ///
    /// # Errors
    ///
    /// Fails if the values do not fill whole rows.
    pub fn dense(values: impl Into<Vec<f64>>, n_columns: usize) -> Result<Self> {
        let values = values.into();
        let n_rows = values.len().checked_div(n_columns).unwrap_or(0);
        Self { n_rows, n_columns, sparse: None, values }.well_formed()
    }

    /// Takes compressed sparse rows: row `i` holds the entries `row_starts[i]..row_starts[i + 1]`.
    ///
    /// # Errors
    ///
    /// Fails unless the columns of each row ascend strictly and stay below `n_columns`.
    pub fn sparse(row_starts: Vec<usize>, columns: Vec<u32>, values: Vec<f64>, n_columns: usize) -> Result<Self> {
        let n_rows = row_starts.len().saturating_sub(1);
        Self { n_rows, n_columns, sparse: Some(Pattern { row_starts, columns }), values }.well_formed()
    }

    fn well_formed(self) -> Result<Self> {
        let Some(Pattern { row_starts, columns }) = &self.sparse else {
            if self.n_rows.checked_mul(self.n_columns) == Some(self.values.len()) {
                return Ok(self);
            }
            let (count, width) = (self.values.len(), self.n_columns);
            return Err(Error::Shape(format!("{count} values do not fill whole rows of {width} columns")));
        };
        let spans_values = row_starts.len().checked_sub(1) == Some(self.n_rows)
            && row_starts[0] == 0
            && row_starts.is_sorted()
            && row_starts[self.n_rows] == self.values.len()
            && columns.len() == self.values.len();
        if !spans_values {
            return Err(Error::Shape(
                "sparse row starts must rise from 0 to the number of values, with one column for each value".into(),
            ));
        }
        for (row, span) in row_starts.windows(2).enumerate() {
            let columns = &columns[span[0]..span[1]];
            if !columns.is_sorted_by(|a, b| a < b) || columns.last().is_some_and(|&k| k as usize >= self.n_columns) {
                let cause = format!("sparse columns must ascend strictly and stay below {}", self.n_columns);
                return Err(Error::Row { row, cause });
            }
        }
        Ok(self)
    }

    /// The number of observations.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of features.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// Whether zeros are left out.
    pub fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }

    /// Row `i`.
    ///
    /// # Panics
    ///
    /// Panics if there is no such row.
    #[inline]
    pub fn row(&self, i: usize) -> Row<'_> {
        match &self.sparse {
            None => Row::from(&self.values[i * self.n_columns..(i + 1) * self.n_columns]),
            Some(Pattern { row_starts, columns }) => {
                let span = row_starts[i]..row_starts[i + 1];
                Row { columns: Some(&columns[span.clone()]), values: &self.values[span] }
            }
        }
    }

    /// All rows, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.n_rows).map(|i| self.row(i))
    }

    /// A copy of the given rows.
    ///
    /// # Panics
    ///
    /// Panics if one of them does not exist.
    pub fn copy_rows(&self, rows: &[usize]) -> Self {
        Self::of_rows(rows.iter().map(|&i| self.row(i)), self.n_columns, self.is_sparse())
    }

    /// Unless the matrix `is_sparse`, every row must be dense and of this width.
    pub(crate) fn of_rows<'a>(rows: impl ExactSizeIterator<Item = Row<'a>>, n_columns: usize, is_sparse: bool) -> Self {
        if is_sparse {
            let mut copy = SparseRows::default();
            rows.for_each(|row| copy.push(row.entries()));
            return copy.finish(n_columns);
        }
        let (n_rows, mut values) = (rows.len(), Vec::with_capacity(rows.len() * n_columns));
        rows.for_each(|row| values.extend_from_slice(row.values));
        Self { n_rows, n_columns, sparse: None, values }
    }

    /// How many values it stores.
    pub fn stored(&self) -> usize {
        self.values.len()
    }

    /// A matrix of the same shape and storage, with each row's entries replaced.
    pub(super) fn map_rows<'a, I: Iterator<Item = (usize, f64)>>(&'a self, map: impl Fn(Row<'a>) -> I) -> Self {
        if self.is_sparse() {
            let mut rows = SparseRows::default();
            self.rows().for_each(|row| rows.push(map(row)));
            return rows.finish(self.n_columns);
        }
        let mut values = vec![0.0; self.values.len()];
        for (i, row) in self.rows().enumerate() {
            map(row).for_each(|(column, value)| values[i * self.n_columns + column] = value);
        }
        Self { values, sparse: None, ..*self }
    }

    /// About how many values are not zero, from a sample of the rows.
    pub(crate) fn likely_non_zeros(&self) -> usize {
        let step = self.n_rows.div_ceil(256).max(1);
        step * self.rows().step_by(step).map(|row| row.non_zeros().count()).sum::<usize>()
    }

    /// How many rows are worth a task of their own in a pass over the values.
    pub(crate) fn rows_per_task(&self) -> usize {
        (TASK_VALUES * self.n_rows / self.values.len().max(1)).max(1)
    }

    pub(crate) fn select<'a>(&'a self, rows: &'a [usize]) -> Selection<'a> {
        Selection { features: self, rows }
    }

    pub(crate) fn require_usable(&self) -> Result<()> {
        if self.values.iter().fold(true, |all, value| all & (value.abs() <= LARGEST_VALUE)) {
            return Ok(());
        }
        for (row, values) in self.rows().enumerate() {
            if let Some((column, fault)) = values.entries().find_map(|(k, value)| Some((k, unusable(value)?))) {
                return Err(Error::Row { row, cause: format!("the feature in column {column} {fault}") });
            }
        }
        Ok(())
    }
}

impl<const D: usize> From<&[[f64; D]]> for Features {
    fn from(rows: &[[f64; D]]) -> Self {
        Self { n_rows: rows.len(), n_columns: D, sparse: None, values: rows.as_flattened().to_vec() }
    }
}

impl<const N: usize, const D: usize> From<&[[f64; D]; N]> for Features {
    fn from(rows: &[[f64; D]; N]) -> Self {
        rows.as_slice().into()
    }
}

impl<const D: usize> From<&Vec<[f64; D]>> for Features {
    fn from(rows: &Vec<[f64; D]>) -> Self {
        rows.as_slice().into()
    }
}

impl<R: Dim, C: Dim, S: RawStorage<f64, R, C>> From<&Matrix<f64, R, C, S>> for Features {
    fn from(matrix: &Matrix<f64, R, C, S>) -> Self {
        let (n_rows, n_columns) = matrix.shape();
        let values = (0..n_rows).flat_map(|i| (0..n_columns).map(move |k| matrix[(i, k)])).collect();
        Self { n_rows, n_columns, sparse: None, values }
    }
}

/// Some rows of a matrix, numbered afresh and not copied.
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    features: &'a Features,
    rows: &'a [usize],
}

impl<'a> Selection<'a> {
    pub fn len(self) -> usize {
        self.rows.len()
    }

    pub fn n_columns(self) -> usize {
        self.features.n_columns
    }

    #[inline]
    pub fn row(self, i: usize) -> Row<'a> {
        self.features.row(self.rows[i])
    }

    pub fn iter(self) -> impl Iterator<Item = Row<'a>> {
        self.rows.iter().map(|&i| self.features.row(i))
    }

    /// The numbers, among all the features' rows, of those at these positions.
    pub fn numbers(self, positions: &[usize]) -> Vec<usize> {
        crate::numeric::gather(self.rows, positions)
    }

    /// Other rows of the same features.
    pub fn with_numbers(self, rows: &'a [usize]) -> Self {
        Self { rows, ..self }
    }

    /// The positions, in the order in which their rows lie in memory.
    pub fn stored_order(self) -> Vec<usize> {
        let mut numbered: Vec<(usize, usize)> = self.rows.iter().copied().zip(0..).collect();
        numbered.sort_unstable();
        numbered.into_iter().map(|(_, position)| position).collect()
    }

    pub fn is_same(self, other: Self) -> bool {
        std::ptr::eq(self.features, other.features) && std::ptr::eq(self.rows, other.rows)
    }
}

/// Sparse rows that are still being collected.
#[derive(Default)]
pub(crate) struct SparseRows {
    row_ends: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    /// Adds a row whose columns ascend.
    pub fn push(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        for (column, value) in entries.into_iter().filter(|&(_, value)| value != 0.0) {
            self.columns.push(column as u32);
            self.values.push(value);
        }
        self.row_ends.push(self.values.len());
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.row_ends[..]) + size_of_val(&self.columns[..]) + size_of_val(&self.values[..])
    }

    /// The matrix, widened beyond `n_columns` if its entries need it.
    pub fn finish(self, n_columns: usize) -> Features {
        let Self { row_ends, columns, values } = self;
        let n_columns = columns.iter().fold(n_columns, |width, &k| width.max(k as usize + 1));
        let (n_rows, row_starts) = (row_ends.len(), std::iter::once(0).chain(row_ends).collect());
        Features { n_rows, n_columns, sparse: Some(Pattern { row_starts, columns }), values }
    }
}
