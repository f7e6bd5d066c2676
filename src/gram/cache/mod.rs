//! Whole columns of a costly kernel matrix, kept from their first use until memory is full.
//!
//! None is ever replaced: a solver comes back to its columns in turn, which would evict each one
//! just before it is wanted. The checker never sees them.

mod columns;

use faer::{Mat, MatMut};
use rayon::prelude::*;

use super::{Block, FETCH_TERMS, Gram, Precision};
use crate::numeric::{add_scaled, gather};
use columns::{BATCH, Columns, Store};

const ABSENT: usize = usize::MAX;
/// With room for fewer columns a cache is of no use.
const LEAST_COLUMNS: usize = 500;

pub(crate) struct Cache<'a> {
    gram: &'a dyn Gram,
    all: Vec<usize>,
    slots: Vec<usize>,
    store: Box<dyn Store>,
    filled: usize,
    capacity: usize,
}

impl<'a> Cache<'a> {
    /// For a matrix of `n` rows, if that would save time. Entries take 16 bits if `f32` would not
    /// hold two thirds of the columns.
    pub fn if_useful(gram: &'a dyn Gram, n: usize, memory: usize) -> Option<Self> {
        let is_roomy = 3 * (memory / (n * size_of::<f32>())) >= 2 * n;
        // On their way to 16 bits the columns pass through a scratch of up to an eighth of their size.
        let capacity = n.min(memory / n / size_of::<f32>() * if is_roomy { 9 } else { 16 } / 9);
        (gram.terms() > 2.0 * FETCH_TERMS
            && !gram.has_short_cut()
            && gram.shards().is_none()
            && capacity >= LEAST_COLUMNS)
            .then(|| Self {
                gram,
                all: (0..n).collect(),
                slots: vec![ABSENT; n],
                store: match is_roomy {
                    true => Box::new(Columns::<f32>::new(n, capacity)),
                    false => Box::new(Columns::<u16>::new(n, capacity)),
                },
                filled: 0,
                capacity,
            })
    }

    pub fn holds(&self, column: usize) -> bool {
        self.slots[column] != ABSENT
    }

    /// As [`Gram::product`] in [`Precision::Single`].
    pub fn product(&mut self, rows: &[usize], columns: &[usize], coefficients: &[f64]) -> Vec<f64> {
        if 3 * rows.len() > self.all.len() {
            self.admit(rows, columns);
        }
        let (fetched, computed) = self.split(rows.len(), columns);
        let slots = gather(&self.slots, &gather(columns, &fetched));
        let mut values = gather(&self.store.product(&slots, &gather(coefficients, &fetched)), rows);
        if !computed.is_empty() {
            let (columns, coefficients) = (gather(columns, &computed), gather(coefficients, &computed));
            add_scaled(&mut values, 1.0, &self.gram.product(rows, &columns, &coefficients, Precision::Single).values);
        }
        values
    }

    /// As [`Gram::block`].
    pub fn block(&self, rows: &[usize], columns: &[usize], out: MatMut<'_, f32>) {
        let (fetched, computed) = self.split(rows.len(), columns);
        if fetched.is_empty() {
            return self.gram.block(rows, columns, Block::Single(out));
        }
        let mut rest = Mat::zeros(rows.len(), computed.len());
        if !computed.is_empty() {
            self.gram.block(rows, &gather(columns, &computed), Block::Single(rest.as_mut()));
        }
        out.par_col_iter_mut().enumerate().with_min_len(32).for_each(|(k, out)| {
            let out = out.try_as_col_major_mut().expect("blocks have contiguous columns").as_slice_mut();
            match computed.binary_search(&k) {
                Ok(position) => out.copy_from_slice(rest.col_as_slice(position)),
                Err(_) => self.store.entries(self.slots[columns[k]], rows, out),
            }
        });
    }

    /// The positions of the columns to fetch, and of those to compute. Even a few rows cost a whole column's fetch.
    fn split(&self, n_rows: usize, columns: &[usize]) -> (Vec<usize>, Vec<usize>) {
        let pays = self.gram.terms() * n_rows as f64 > 0.3 * FETCH_TERMS * self.all.len() as f64;
        (0..columns.len()).partition(|&k| pays && self.holds(columns[k]))
    }

    fn admit(&mut self, rows: &[usize], columns: &[usize]) {
        let absent = |some: &[usize]| some.iter().copied().filter(|&j| !self.holds(j)).collect::<Vec<_>>();
        let (mut new, mut likely) = (absent(columns), absent(rows));
        // Loading the rows costs as much as hundreds of columns. Once most are held, the rest will follow.
        if !new.is_empty() && self.capacity == self.all.len() && likely.len() < 2 * self.filled {
            likely.retain(|j| !new.contains(j));
            new.extend(likely.iter().take(BATCH.saturating_sub(new.len())));
        }
        new.truncate(self.capacity - self.filled);
        if !new.is_empty() {
            self.store.push(self.gram, &self.all, &new);
            new.iter().zip(self.filled..).for_each(|(&j, slot)| self.slots[j] = slot);
            self.filled += new.len();
        }
    }
}
