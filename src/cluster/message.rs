//! What the client sends to shards. Rows are numbered within the shard.

use faer::{Mat, MatRef};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::data::{Features, Scaling};
use crate::error::{Error, Result};
use crate::gram::Precision;
use crate::io::Description;
use crate::kernel::KernelSpec;
use crate::tune::Errand;

#[derive(Serialize, Deserialize)]
pub(super) enum Question {
    /// The key of each row.
    Keys,
    /// Two rows with the same moments, two with the same ranges, and the weight of each.
    Summary {
        weights: Vec<f64>,
    },
    Diagonal(KernelSpec),
    Rows(Vec<usize>),
    /// `Σ a_j·x_j`, as one row.
    Combination {
        rows: Vec<usize>,
        coefficients: Vec<f64>,
    },
    /// The values on the rows whose bits are set, and then any bounds on their errors.
    Product {
        kernel: KernelSpec,
        rows: Vec<u64>,
        centres: Features,
        coefficients: Vec<f64>,
        precision: Precision,
    },
    /// What the factor's last panel added to the squared norm of each of its rows.
    Explained,
    FactorRows(Vec<usize>),
    CrossProduct {
        rows: Vec<usize>,
        scales: Vec<f64>,
    },
    Project {
        rows: Vec<usize>,
        right: Dense,
    },
    Expand {
        rows: Vec<usize>,
        right: Dense,
    },
    Errand(Box<Errand>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Change {
    Scale(Scaling),
    /// Begins a low-rank factor on these rows.
    Factor(Vec<usize>),
    Extend {
        kernel: KernelSpec,
        pivots: Features,
        known: Dense,
        triangle: Dense,
    },
    /// Holds the sample of a search, in place of any rows.
    Sample(Box<Sample>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sample {
    pub description: Description,
    pub x: Features,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
}

/// A matrix, column by column.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dense {
    shape: (usize, usize),
    values: Vec<f64>,
}

impl Dense {
    pub fn of(matrix: MatRef<'_, f64>) -> Self {
        Self { shape: matrix.shape(), values: matrix.col_iter().flat_map(|column| column.iter().copied()).collect() }
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.shape.0, self.shape.1)
    }

    pub fn to_matrix(&self) -> Mat<f64> {
        self.view().to_owned()
    }
}

pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(message).expect("messages are plain data")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| Error::Io {
        action: "read a message; the client and the workers must have the same version of representer".into(),
        source: std::io::Error::other(error),
    })
}

/// Answers of one number for each row are most of the traffic, so they go as they are.
pub(super) fn encode_numbers(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub(super) fn decode_numbers(bytes: &[u8]) -> impl ExactSizeIterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes))
}

/// The positions of the bits that are set, in ascending order.
pub(super) fn set_bits(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(k, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| 64 * k + rest.trailing_zeros() as usize)
    })
}
