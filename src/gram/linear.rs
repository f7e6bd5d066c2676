//! The linear kernel, whose products go through the weight vector `w = Σ a_j z_j`.

use std::sync::{Arc, OnceLock};

use faer::Mat;
use rayon::prelude::*;

use super::low_rank::{Factor, LowRank, MAX_RANK, Wanted};
use super::pointwise::Pointwise;
use super::tiled::{Prepared, Tiled};
use super::{Block, Gram, Precision, Product, Side, rows_per_task};
use crate::data::{Row, UsedColumns};
use crate::numeric::{ROUNDING, Sum, add_scaled, gather};

/// Up to this width the weights are held for every column, used or not.
const DENSE_WIDTH: usize = 1 << 20;
/// Rows are taken this many at a time, to make a block or to add up weights.
const BATCH_ROWS: usize = 1 << 14;

pub(super) struct Linear<'a> {
    plain: Pointwise<'a>,
    used: UsedColumns,
    /// All the rows, in the order in which they lie in memory. Made on first use.
    stored_order: OnceLock<Vec<usize>>,
}

impl<'a> Linear<'a> {
    pub fn new(plain: Pointwise<'a>) -> Self {
        Self { plain, used: UsedColumns::of(plain.centres), stored_order: OnceLock::new() }
    }

    fn quick_product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let sum = |(columns, coefficients): (&[usize], &[f64])| {
            let mut weights = vec![0.0; self.plain.centres.n_columns()];
            columns
                .iter()
                .zip(coefficients)
                .for_each(|(&j, &a)| self.plain.centres.row(j).add_scaled_to(&mut weights, a));
            weights
        };
        let batch = BATCH_ROWS.max(self.plain.centres.n_columns());
        let sums: Vec<Vec<f64>> = columns.par_chunks(batch).zip(coefficients.par_chunks(batch)).map(sum).collect();
        let mut sums = sums.into_iter();
        let mut weights = sums.next().unwrap_or_default();
        sums.for_each(|sum| add_scaled(&mut weights, 1.0, &sum));
        self.on_rows(rows, |row| row.dot_dense(&weights))
    }

    /// Most of very many rows are read faster in their stored order, with the others, than in any other.
    fn on_rows<T: Copy + Default + Send>(&self, rows: &[usize], of: impl Fn(Row<'_>) -> T + Sync) -> Vec<T> {
        let (all, task) = (self.plain.rows, rows_per_task(self.used.len().min(64)));
        let each = |rows: &[usize]| rows.par_iter().with_min_len(task).map(|&i| of(all.row(i))).collect::<Vec<T>>();
        if rows.len() <= BATCH_ROWS.max(all.len() / 3) {
            return each(rows);
        }
        let (order, mut values) = (self.stored_order.get_or_init(|| all.stored_order()), vec![T::default(); all.len()]);
        order.iter().zip(each(order)).for_each(|(&i, value)| values[i] = value);
        gather(&values, rows)
    }

    /// Each weight to twice the usual digits, and the sum of the magnitudes of its terms.
    fn weights(&self, columns: &[usize], coefficients: &[f64]) -> Vec<([f64; 2], f64)> {
        let mut weights = vec![(Sum::default(), 0.0); self.used.len()];
        for (&j, &a) in columns.iter().zip(coefficients) {
            for (k, z) in self.used.entries(self.plain.centres.row(j)) {
                weights[k].0.add_product(a, z);
                weights[k].1 += (a * z).abs();
            }
        }
        weights.into_iter().map(|(sum, size)| (sum.parts(), size)).collect()
    }
}

impl Gram for Linear<'_> {
    fn diagonal(&self) -> Vec<f64> {
        self.on_rows(&(0..self.plain.rows.len()).collect::<Vec<_>>(), |row| row.dot(row))
    }

    /// Prepares only the rows in hand, since a copy of them all may not fit.
    fn block(&self, rows: &[usize], columns: &[usize], mut out: Block<'_>) {
        let counted = |some: &[usize]| (0..some.len()).collect::<Vec<_>>();
        let centres = self.plain.centres.numbers(columns);
        let centres = self.plain.centres.with_numbers(&centres);
        let prepared =
            Arc::new(Prepared::new(self.plain.kernel, centres).expect("the linear kernel has a vector loop"));
        for (k, rows) in rows.chunks(BATCH_ROWS).enumerate() {
            let chosen = self.plain.rows.numbers(rows);
            let plain = Pointwise { rows: self.plain.rows.with_numbers(&chosen), centres, ..self.plain };
            Tiled::on(plain, Side::Centres, prepared.clone()).block(
                &counted(rows),
                &counted(columns),
                out.rows(k * BATCH_ROWS, rows.len()),
            );
        }
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product {
        if matches!(precision, Precision::Single | Precision::Double) && self.plain.centres.n_columns() <= DENSE_WIDTH {
            return Product { values: self.quick_product(rows, columns, coefficients), ..Product::default() };
        }
        let weights = self.weights(columns, coefficients);
        let one_row = |row: Row<'_>| {
            let (mut sum, mut size, mut size_of_terms) = (Sum::default(), 0.0, 0.0);
            for (k, x) in self.used.entries(row) {
                let ([weight, rest], terms) = weights[k];
                if precision == Precision::Careful {
                    sum.add_product(x, weight);
                    sum.add(x * rest);
                } else {
                    sum.add(x * weight);
                    size += (x * weight).abs();
                }
                size_of_terms += x.abs() * terms;
            }
            let of_terms = precision.roundings_of_terms(columns.len() + row.stored()) * size_of_terms;
            (sum.value(), ROUNDING * (sum.value().abs() + size + of_terms))
        };
        let (values, errors) = self.on_rows(rows, one_row).into_iter().unzip();
        Product { values, errors }
    }

    fn rank_bound(&self) -> usize {
        self.used.len()
    }

    /// The features themselves, which take no memory.
    fn low_rank(&self, wanted: Wanted<'_>) -> LowRank<'_> {
        if self.used.len() > MAX_RANK.min(wanted.rows.len() / 3).max(wanted.max_rank) {
            return LowRank::in_memory(self, wanted);
        }
        LowRank { factor: Box::new(self), remainder: vec![0.0; wanted.diagonal.len()] }
    }

    fn terms(&self) -> f64 {
        let sample = (0..self.plain.rows.len().min(32)).map(|i| self.plain.rows.row(i).non_zeros().count());
        sample.sum::<usize>() as f64 / 32.0
    }

    fn has_short_cut(&self) -> bool {
        true
    }
}

impl Factor for &Linear<'_> {
    fn rank(&self) -> usize {
        self.used.len()
    }

    fn rows(&self, rows: &[usize]) -> Mat<f64> {
        let mut chosen = Mat::zeros(self.rank(), rows.len());
        for (k, &i) in rows.iter().enumerate() {
            let (row, out) = (self.plain.rows.row(i), chosen.col_as_slice_mut(k));
            if self.rank() == self.plain.rows.n_columns() {
                row.add_scaled_to(out, 1.0);
            } else {
                self.used.entries(row).for_each(|(position, value)| out[position] = value);
            }
        }
        chosen
    }
}
