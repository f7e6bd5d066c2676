//! Merges equal rows, and puts the rows in an order that does not depend on the input's.

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::data::Features;
use crate::data::statistics::weighted_rows;
use crate::numeric::fingerprint;

/// The rows of positive weight, grouped by equal features and target.
///
/// Groups are ordered by a hash of their content. So the solver never sees the row order, and any
/// run of groups is a fair sample.
#[derive(Clone, Debug)]
pub(super) struct Groups {
    rows: Vec<usize>,
    ends: Vec<usize>,
    /// The groups in order of their target, made on first use.
    by_target: OnceLock<Vec<usize>>,
}

impl Groups {
    pub fn new(x: &Features, y: &[f64], weights: &[f64]) -> Self {
        let hash = |i: usize| fingerprint(y[i], x.row(i).non_zeros());
        let mut hashed: Vec<(u64, usize)> =
            weighted_rows(weights).into_par_iter().with_min_len(x.rows_per_task()).map(|i| (hash(i), i)).collect();
        hashed.par_sort_unstable();
        let are_equal = |&(hash, i): &(u64, usize), &(other_hash, j): &(u64, usize)| {
            hash == other_hash && y[i] == y[j] && x.row(i).equals(x.row(j))
        };
        let ends = hashed.chunk_by(are_equal).scan(0, |end, group| {
            *end += group.len();
            Some(*end)
        });
        Self { ends: ends.collect(), rows: hashed.into_iter().map(|(_, i)| i).collect(), by_target: OnceLock::new() }
    }

    fn get(&self, k: usize) -> &[usize] {
        &self.rows[k.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[k]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        (0..self.ends.len()).map(|k| self.get(k))
    }

    /// The groups of two classes, in the usual order and without a look at the others.
    pub fn with_labels(&self, y: &[f64], labels: [f64; 2]) -> Vec<&[usize]> {
        let label_of = |&k: &usize| y[self.get(k)[0]] + 0.0;
        let sorted = self.by_target.get_or_init(|| {
            let mut all: Vec<usize> = (0..self.ends.len()).collect();
            all.sort_by(|one, other| label_of(one).total_cmp(&label_of(other)));
            all
        });
        let run = |label: f64| {
            &sorted[sorted.partition_point(|k| label_of(k) < label)..sorted.partition_point(|k| label_of(k) <= label)]
        };
        let mut chosen = labels.map(run).concat();
        // A stable sort merges the two runs in one pass.
        chosen.sort();
        chosen.into_iter().map(|k| self.get(k)).collect()
    }

    /// The same groups, less the rows that no longer have weight.
    pub fn still_weighted(&self, weights: &[f64]) -> Self {
        let (mut rows, mut ends) = (Vec::new(), vec![0]);
        for group in self.iter() {
            rows.extend(group.iter().filter(|&&row| weights[row] > 0.0));
            ends.push(rows.len());
        }
        ends.dedup();
        Self { rows, ends: ends.split_off(1), by_target: OnceLock::new() }
    }
}
