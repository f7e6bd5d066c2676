//! The linear kernel, whose products go through the weight vector `w = Σ a_j z_j`.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::pointwise::Pointwise;
use super::tiled::Tiled;
use super::{Block, Gram, Precision, Product, rows_per_task};
use crate::data::UsedColumns;
use crate::numeric::{ROUNDING, Sum};

/// Up to this width the weights are held for every column, used or not.
const DENSE_WIDTH: usize = 1 << 20;

pub(super) struct Linear<'a> {
    plain: Pointwise<'a>,
    used: UsedColumns,
    /// Made on first use: prediction needs no blocks.
    tiled: OnceLock<Option<Tiled<'a>>>,
}

impl<'a> Linear<'a> {
    pub fn new(plain: Pointwise<'a>) -> Self {
        Self { plain, used: UsedColumns::of(plain.centres), tiled: OnceLock::new() }
    }

    fn quick_product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let mut weights = vec![0.0; self.plain.centres.n_columns()];
        columns.iter().zip(coefficients).for_each(|(&j, &a)| self.plain.centres.row(j).add_scaled_to(&mut weights, a));
        let one_row = |&i: &usize| self.plain.rows.row(i).dot_dense(&weights);
        rows.par_iter().with_min_len(rows_per_task(self.used.len().min(64))).map(one_row).collect()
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
        self.plain.diagonal()
    }

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>) {
        match self.tiled.get_or_init(|| Tiled::new(self.plain)) {
            Some(tiled) => tiled.block(rows, columns, out),
            None => self.plain.block(rows, columns, out),
        }
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product {
        if matches!(precision, Precision::Single | Precision::Double) && self.plain.centres.n_columns() <= DENSE_WIDTH {
            return Product { values: self.quick_product(rows, columns, coefficients), ..Product::default() };
        }
        let weights = self.weights(columns, coefficients);
        let one_row = |&i: &usize| {
            let row = self.plain.rows.row(i);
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
        let (values, errors) = rows.par_iter().with_min_len(rows_per_task(self.used.len())).map(one_row).unzip();
        Product { values, errors }
    }

    fn rank_bound(&self) -> usize {
        self.used.len()
    }
}
