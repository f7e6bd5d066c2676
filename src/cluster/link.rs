//! The client's line to one generation of the shards.
//!
//! The solver has no way to hear of a failure, so one unwinds to the nearest [`catching`].

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::message::{Change, Question, decode, encode};
use super::{Cluster, Generation};
use crate::error::{Error, Result};

pub(super) fn or_unwind<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| resume_unwind(Box::new(error)))
}

pub(super) fn catching<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        Err((*payload.downcast::<Error>().unwrap_or_else(|other| resume_unwind(other))).into())
    })
}

fn delivered<T>(result: std::io::Result<T>) -> T {
    or_unwind(result.map_err(|source| Error::Io { action: "work on the cluster".into(), source }))
}

pub(super) struct Link {
    pub cluster: Arc<dyn Cluster>,
    generation: Generation,
    /// The first row of each shard, and then the number of rows.
    pub starts: Vec<usize>,
}

/// Those of some rows that one shard holds.
#[derive(Default)]
pub(super) struct Share {
    /// Where they were in the list.
    pub positions: Vec<usize>,
    /// Their numbers in the shard.
    pub rows: Vec<usize>,
}

impl Link {
    pub fn new(cluster: Arc<dyn Cluster>) -> Self {
        let mut starts = vec![0];
        cluster.sizes().into_iter().for_each(|size| starts.push(starts[starts.len() - 1] + size));
        Self { cluster, generation: 0, starts }
    }

    pub fn n_shards(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn n_rows(&self) -> usize {
        self.starts[self.n_shards()]
    }

    /// The shard of a row, and its number there.
    pub fn locate(&self, row: usize) -> (usize, usize) {
        let shard = self.starts.partition_point(|&start| start <= row) - 1;
        (shard, row - self.starts[shard])
    }

    /// One share for each shard.
    pub fn split(&self, rows: &[usize]) -> Vec<Share> {
        let mut shares: Vec<Share> = (0..self.n_shards()).map(|_| Share::default()).collect();
        for (position, &row) in rows.iter().enumerate() {
            let (shard, row) = self.locate(row);
            shares[shard].positions.push(position);
            shares[shard].rows.push(row);
        }
        shares
    }

    pub fn ask(&self, questions: impl IntoIterator<Item = (usize, Question)>) -> Vec<Vec<u8>> {
        let letters: Vec<_> = questions.into_iter().map(|(shard, question)| (shard, encode(&question))).collect();
        if letters.is_empty() { Vec::new() } else { delivered(self.cluster.ask(self.generation, letters)) }
    }

    pub fn ask_all(&self, question: impl Fn(usize) -> Question) -> Vec<Vec<u8>> {
        self.ask((0..self.n_shards()).map(|shard| (shard, question(shard))))
    }

    /// Asks each shard that holds some of these rows about its share.
    pub fn ask_about<T: DeserializeOwned>(
        &self,
        rows: &[usize],
        question: impl Fn(&Share) -> Question,
    ) -> Vec<(Share, T)> {
        let shares: Vec<_> =
            self.split(rows).into_iter().enumerate().filter(|(_, share)| !share.rows.is_empty()).collect();
        let answers = self.ask(shares.iter().map(|(shard, share)| (*shard, question(share))));
        shares.into_iter().zip(answers).map(|((_, share), answer)| (share, or_unwind(decode(&answer)))).collect()
    }

    /// The first change goes to the first shard, and so on.
    pub fn derive(&self, changes: impl IntoIterator<Item = Change>) -> Self {
        let letters = changes.into_iter().map(|change| encode(&change)).enumerate().collect();
        let generation = delivered(self.cluster.derive(self.generation, letters));
        Self { cluster: self.cluster.clone(), generation, starts: self.starts.clone() }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if self.generation != 0 {
            self.cluster.release(self.generation);
        }
    }
}
