//! A worker's side: some rows, and the answers about them.

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::message::{Change, Dense, Question, Sample, decode, encode, encode_numbers, set_bits};
use super::rows::key;
use crate::data::statistics::{Moments, column_moments};
use crate::data::{Features, SparseRows, UsedColumns};
use crate::error::{Error, Result};
use crate::gram::low_rank::{Extension, Factor, Panels};
use crate::gram::{Gram, Kept, Product, Side};
use crate::kernel::KernelSpec;
use crate::numeric::Sum;
use crate::problem::Problem;

/// A run of rows, with whatever has been derived from them. A clone shares their memory.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shard {
    first_row: usize,
    x: Arc<Features>,
    factor: Panels,
    sample: Option<Arc<Sample>>,
    /// The rows as they were prepared for the last kernel.
    #[serde(skip)]
    kept: Arc<Mutex<Option<Preparation>>>,
}

type Preparation = (KernelSpec, Arc<Kept>);

impl Shard {
    /// `first_row` is the number of its first row among all, for error messages.
    pub fn new(x: Features, first_row: usize) -> Self {
        Self { first_row, x: Arc::new(x), factor: Panels::default(), sample: None, kept: Arc::default() }
    }

    /// The reply to a letter of [`Cluster::ask`](super::Cluster::ask).
    ///
    /// # Errors
    ///
    /// Fails on a feature that is not finite, or a letter from another version.
    pub fn answer(&self, letter: &[u8]) -> Result<Vec<u8>> {
        let (x, factor) = (self.x.as_ref(), &self.factor);
        let matrix = |matrix: faer::Mat<f64>| encode(&Dense::of(matrix.as_ref()));
        Ok(match decode(letter)? {
            Question::Keys => {
                self.numbered(x.require_usable())?;
                encode_numbers(&x.rows().flat_map(key).collect::<Vec<_>>())
            }
            Question::Summary { weights } => encode(&summary(x, &weights)),
            Question::Diagonal(kernel) => {
                let kernel = kernel.build()?;
                encode_numbers(&x.rows().map(|row| kernel.value(row, row)).collect::<Vec<_>>())
            }
            Question::Rows(rows) => encode(&x.copy_rows(&rows)),
            Question::Combination { rows, coefficients } => encode(&combination(x, &rows, &coefficients)),
            Question::Product { kernel, rows, centres, coefficients, precision } => {
                let (rows, columns): (Vec<_>, Vec<_>) = (set_bits(&rows).collect(), (0..centres.n_rows()).collect());
                let Product { values, errors } =
                    self.against(kernel, &centres, |gram| gram.product(&rows, &columns, &coefficients, precision))?;
                encode_numbers(&[values, errors].concat())
            }
            Question::Explained => encode_numbers(&factor.explained()),
            Question::FactorRows(rows) => matrix(factor.rows(&rows)),
            Question::CrossProduct { rows, scales } => matrix(factor.cross_product(&rows, &scales)),
            Question::Project { rows, right } => matrix(factor.project(&rows, right.view())),
            Question::Expand { rows, right } => matrix(factor.expand(&rows, right.view())),
            Question::Errand(errand) => {
                let Sample { description, x, y, weights } =
                    self.sample.as_deref().ok_or_else(|| Error::Shape("this shard holds no sample".into()))?;
                encode(&errand.run(&Problem::of_checked_rows(
                    description.formulation()?,
                    x.clone(),
                    y.clone(),
                    weights.clone(),
                )?))
            }
        })
    }

    /// The shard that a letter of [`Cluster::derive`](super::Cluster::derive) asks for.
    ///
    /// # Errors
    ///
    /// As for [`Shard::answer`].
    pub fn derive(&self, letter: &[u8]) -> Result<Self> {
        Ok(match decode(letter)? {
            Change::Scale(scaling) => Self::new(self.numbered(scaling.apply(&self.x))?, self.first_row),
            Change::Factor(rows) => Self { factor: Panels::new(&rows), ..self.clone() },
            Change::Extend { kernel, pivots, known, triangle } => {
                let (known, triangle, mut factor) = (known.to_matrix(), triangle.to_matrix(), self.factor.clone());
                let extension = Extension { pivots: (0..pivots.n_rows()).collect(), known, triangle };
                self.against(kernel, &pivots, |gram| factor.extend(gram, &extension))?;
                Self { factor, ..self.clone() }
            }
            Change::Sample(sample) => Self { sample: Some(sample.into()), ..Self::new(self.x.copy_rows(&[]), 0) },
        })
    }

    /// About how much memory its numbers take.
    pub fn bytes(&self) -> usize {
        let values = self.x.stored() + self.sample.as_ref().map_or(0, |sample| sample.x.stored());
        values * size_of::<f64>() + self.factor.bytes()
    }

    /// For moving it to another machine.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// The reverse of [`Shard::to_bytes`].
    ///
    /// # Errors
    ///
    /// Fails on bytes from another version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes)
    }

    fn against<T>(&self, spec: KernelSpec, centres: &Features, work: impl FnOnce(&dyn Gram) -> T) -> Result<T> {
        let kept = {
            let mut last = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
            last.take_if(|last| last.0 != spec);
            last.get_or_insert_with(|| (spec, Arc::default())).1.clone()
        };
        let (kernel, [rows, columns]) =
            (spec.build()?, [&self.x, centres].map(|x| (0..x.n_rows()).collect::<Vec<_>>()));
        Ok(work(kept.between(kernel.as_ref(), self.x.select(&rows), centres.select(&columns), Side::Rows).as_ref()))
    }

    fn numbered<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Row { row, cause } => Error::Row { row: self.first_row + row, cause },
            other => other,
        })
    }
}

/// Two rows, a deviation to either side of the mean, have the same moments, and two more the same ranges.
/// Each has half the weight.
fn summary(x: &Features, weights: &[f64]) -> (Features, Features, f64) {
    let (moments, half) = (column_moments(x, weights), Sum::of(weights.iter().copied()) / 2.0);
    let rows = |value: fn(&Moments) -> [f64; 2]| {
        let mut rows = SparseRows::default();
        (0..2).for_each(|side| rows.push(moments.iter().map(|m| (m.column, value(m)[side]))));
        rows.finish(x.n_columns())
    };
    let moments = rows(|m| [-1.0, 1.0].map(|side| m.mean + side * m.variance.sqrt()));
    (moments, rows(|m| [m.range.low, m.range.high]), half)
}

fn combination(x: &Features, rows: &[usize], coefficients: &[f64]) -> Features {
    let used = UsedColumns::of(x.select(rows));
    let (mut sums, mut row) = (vec![0.0; used.len()], SparseRows::default());
    for (&i, a) in rows.iter().zip(coefficients) {
        used.entries(x.row(i)).for_each(|(position, value)| sums[position] += a * value);
    }
    row.push(used.columns().iter().copied().zip(sums));
    row.finish(x.n_columns())
}
