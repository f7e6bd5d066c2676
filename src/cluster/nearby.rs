//! The plainest cluster.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Cluster, Generation, Letter, Shard};
use crate::data::Features;
use crate::error::Result;

/// Shards in this process, for tests and as a pattern for a real transport.
pub struct Nearby {
    sizes: Vec<usize>,
    n_columns: usize,
    generations: Mutex<BTreeMap<Generation, Vec<Shard>>>,
}

impl Nearby {
    /// Makes a shard of each block of rows.
    pub fn new(blocks: impl IntoIterator<Item = Features>) -> Self {
        let (mut sizes, mut n_columns, mut shards) = (Vec::new(), 0, Vec::new());
        for block in blocks {
            let first_row = sizes.iter().sum();
            sizes.push(block.n_rows());
            n_columns = block.n_columns().max(n_columns);
            shards.push(Shard::new(block, first_row));
        }
        Self { sizes, n_columns, generations: Mutex::new([(0, shards)].into()) }
    }

    fn generations(&self) -> MutexGuard<'_, BTreeMap<Generation, Vec<Shard>>> {
        self.generations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn deliver<T>(
        &self,
        generation: Generation,
        letters: Vec<Letter>,
        read: fn(&Shard, &[u8]) -> Result<T>,
    ) -> io::Result<Vec<T>> {
        let shards = self.generations()[&generation].clone();
        letters.iter().map(|(shard, letter)| read(&shards[*shard], letter).map_err(io::Error::other)).collect()
    }
}

impl Cluster for Nearby {
    fn sizes(&self) -> Vec<usize> {
        self.sizes.clone()
    }

    fn n_columns(&self) -> usize {
        self.n_columns
    }

    fn ask(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Vec<Vec<u8>>> {
        self.deliver(generation, letters, Shard::answer)
    }

    fn derive(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Generation> {
        let (shards, mut generations) = (self.deliver(generation, letters, Shard::derive)?, self.generations());
        let new = generations.keys().last().map_or(1, |last| last + 1);
        generations.insert(new, shards);
        Ok(new)
    }

    fn release(&self, generation: Generation) {
        self.generations().remove(&generation);
    }
}
