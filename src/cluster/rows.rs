//! The rows as the client knows them: by keys that follow from their features.
//!
//! The client's problem has a row's key in place of its features. So equal rows merge, their order has
//! no say, and support vectors find their rows, all as on one machine.

use std::collections::HashMap;
use std::sync::Arc;

use super::Cluster;
use super::link::{Link, catching, or_unwind};
use super::message::{Change, Question, decode, decode_numbers};
use crate::data::{Features, Row, Scaling};
use crate::error::{Error, Result};
use crate::numeric::fingerprint;
use crate::problem::Settings;

const KEY_WIDTH: usize = 2;

/// 106 bits of hash, as two numbers in [−1, 1).
pub(super) fn key(row: Row<'_>) -> [f64; KEY_WIDTH] {
    [0.0, 1.0].map(|seed| (fingerprint(seed, row.non_zeros()) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0)
}

pub(super) fn keys_of(x: &Features) -> Result<Features> {
    Features::dense(x.rows().flat_map(key).collect::<Vec<_>>(), KEY_WIDTH)
}

/// A row's number, by its key.
#[derive(Debug)]
pub(super) struct Directory(HashMap<[u64; KEY_WIDTH], usize>);

impl Directory {
    /// Of equal keys, the first counts.
    pub fn new<'a>(keys: impl Iterator<Item = Row<'a>>) -> Self {
        let mut numbers = HashMap::with_capacity(keys.size_hint().0);
        for (row, key) in keys.enumerate() {
            numbers.entry(Self::bits(key)).or_insert(row);
        }
        Self(numbers)
    }

    pub fn find(&self, key: Row<'_>) -> usize {
        self.0[&Self::bits(key)]
    }

    fn bits(key: Row<'_>) -> [u64; KEY_WIDTH] {
        std::array::from_fn(|k| key.get(k).to_bits())
    }
}

/// The rows that a cluster holds.
#[derive(Clone)]
pub struct HeldRows {
    pub(super) link: Arc<Link>,
}

/// A few rows that stand for all of them in the defaults.
pub(super) struct Summary {
    pub moments: Features,
    pub ranges: Features,
    pub weights: Vec<f64>,
}

impl HeldRows {
    /// This sends no message.
    pub fn new(cluster: Arc<dyn Cluster>) -> Self {
        Self { link: Arc::new(Link::new(cluster)) }
    }

    /// The number of features.
    pub fn n_columns(&self) -> usize {
        self.link.cluster.n_columns()
    }

    /// Brings some rows to the client.
    ///
    /// # Errors
    ///
    /// Fails if the cluster does, or if there is no such row.
    pub fn copy_rows(&self, rows: &[usize]) -> Result<Features> {
        match rows.iter().find(|&&row| row >= self.link.n_rows()) {
            Some(&row) => Err(Error::Row { row, cause: "there is no such row".into() }),
            None => catching(|| Ok(self.fetch(rows))),
        }
    }

    /// As [`Settings::pooled_gamma`].
    ///
    /// # Errors
    ///
    /// Fails if the cluster does, or unless there is a weight for each row.
    pub fn pooled_gamma(&self, weights: &[f64]) -> Result<f64> {
        if weights.len() != self.link.n_rows() {
            return Err(Error::Shape(format!("there are {} rows but {} weights", self.link.n_rows(), weights.len())));
        }
        let Summary { moments, weights, .. } = catching(|| Ok::<_, Error>(self.summary(weights)))?;
        Ok(Settings::pooled_gamma(&moments, &weights))
    }

    pub(super) fn fetch(&self, rows: &[usize]) -> Features {
        let found = self.link.ask_about::<Features>(rows, |share| Question::Rows(share.rows.clone()));
        let mut ordered = vec![Row::from(&[][..]); rows.len()];
        for (share, x) in &found {
            share.positions.iter().zip(x.rows()).for_each(|(&position, row)| ordered[position] = row);
        }
        Features::of_rows(
            ordered.into_iter(),
            self.n_columns(),
            found.iter().any(|(_, x)| x.is_sparse() || x.n_columns() != self.n_columns()),
        )
    }

    pub(super) fn numbers(&self, question: impl Fn(usize) -> Question) -> Vec<f64> {
        self.link.ask_all(question).iter().flat_map(|answer| decode_numbers(answer)).collect()
    }

    pub(super) fn keys(&self) -> Result<Features> {
        Features::dense(self.numbers(|_| Question::Keys), KEY_WIDTH)
    }

    pub(super) fn scaled(&self, scaling: &Scaling) -> Self {
        Self { link: Arc::new(self.link.derive((0..self.link.n_shards()).map(|_| Change::Scale(scaling.clone())))) }
    }

    pub(super) fn summary(&self, weights: &[f64]) -> Summary {
        let question = |shard: usize| Question::Summary {
            weights: weights[self.link.starts[shard]..self.link.starts[shard + 1]].to_vec(),
        };
        let found: Vec<(Features, Features, f64)> =
            self.link.ask_all(question).iter().map(|answer| or_unwind(decode(answer))).collect();
        let [moments, ranges] = [
            found.iter().flat_map(|found| found.0.rows()).collect::<Vec<_>>(),
            found.iter().flat_map(|found| found.1.rows()).collect(),
        ]
        .map(|rows| Features::of_rows(rows.into_iter(), self.n_columns(), true));
        Summary { moments, ranges, weights: found.iter().flat_map(|found| [found.2; 2]).collect() }
    }
}
