//! Standardises columns, the same way in training and in prediction.

use serde::{Deserialize, Serialize};

use super::{Features, Row, statistics};
use crate::error::{Error, Result};
use crate::memory;

/// Centring fills in a sparse matrix; this many cells are 2.4 GB.
const MAX_FILLED_CELLS: usize = 200_000_000;

/// Maps a column to `(x − mean)/deviation`. Columns that it does not list become 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Scaling {
    columns: Vec<ColumnScale>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct ColumnScale {
    column: usize,
    mean: f64,
    deviation: f64,
}

impl Scaling {
    /// A constant column has no unit to measure new values in, so it is left out.
    pub(crate) fn new(x: &Features, weights: &[f64], mut unscaled: Vec<usize>) -> Self {
        unscaled.sort_unstable();
        let varying = statistics::column_moments(x, weights).into_iter().filter(|moments| moments.variance > 0.0);
        let scale = |statistics::Moments { column, mean, variance, .. }| match unscaled.binary_search(&column) {
            Ok(_) => ColumnScale { column, mean: 0.0, deviation: 1.0 },
            Err(_) => ColumnScale { column, mean, deviation: variance.sqrt() },
        };
        Self { columns: varying.map(scale).collect() }
    }

    /// The scaled features.
    ///
    /// # Errors
    ///
    /// Fails if centring would fill in a large sparse matrix, or if a value overflows.
    pub fn apply(&self, x: &Features) -> Result<Features> {
        let centred = self.columns.iter().filter(|scale| scale.mean != 0.0).count();
        if x.is_sparse() && centred.saturating_mul(x.n_rows()) > MAX_FILLED_CELLS {
            return Err(Error::Settings(format!(
                "standardising would fill in {} × {centred} cells of sparse data; use --scale none",
                x.n_rows()
            )));
        }
        memory::require(x.n_rows() * if x.is_sparse() { 24 * centred } else { 8 * x.n_columns() }, "standardising")?;
        let scaled = x.map_rows(|row| self.scale(row));
        scaled.require_usable()?;
        Ok(scaled)
    }

    /// Each column that is kept, with its mean and deviation.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.columns.iter().map(|scale| (scale.column, scale.mean, scale.deviation))
    }

    fn scale(&self, row: Row<'_>) -> impl Iterator<Item = (usize, f64)> {
        let mut entries = row.entries().peekable();
        self.columns.iter().map(move |scale| {
            while entries.next_if(|entry| entry.0 < scale.column).is_some() {}
            let value = entries.next_if(|entry| entry.0 == scale.column).map_or(0.0, |entry| entry.1);
            (scale.column, (value - scale.mean) / scale.deviation)
        })
    }

    /// Whether a deserialised value keeps the promises of this type.
    pub(crate) fn is_consistent(&self, n_features: usize) -> bool {
        self.columns.is_sorted_by(|a, b| a.column < b.column)
            && self.columns.iter().all(|scale| scale.column < n_features && scale.deviation > 0.0)
    }
}
