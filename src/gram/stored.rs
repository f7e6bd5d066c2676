//! A kernel matrix that is computed once and kept.

use faer::{Mat, MatMut};

use super::{Block, Gram, Precision, Product, Real};
use crate::numeric::{ROUNDING, add_scaled, gather};

pub(super) struct Stored {
    matrix: Mat<f64>,
    diagonal: Vec<f64>,
    rank_bound: usize,
}

impl Stored {
    pub fn new(gram: &dyn Gram) -> Self {
        let diagonal = gram.diagonal();
        let all: Vec<usize> = (0..diagonal.len()).collect();
        Self { matrix: gram.matrix(&all, &all), diagonal, rank_bound: gram.rank_bound() }
    }

    fn fill<T: Real>(&self, rows: &[usize], columns: &[usize], out: MatMut<'_, T>) {
        for (out, &j) in out.col_iter_mut().zip(columns) {
            let column = self.matrix.col_as_slice(j);
            out.iter_mut().zip(rows).for_each(|(out, &i)| *out = T::of(column[i]));
        }
    }
}

impl Gram for Stored {
    fn diagonal(&self) -> Vec<f64> {
        self.diagonal.clone()
    }

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>) {
        match out {
            Block::Single(out) => self.fill(rows, columns, out),
            Block::Double(out) => self.fill(rows, columns, out),
        }
    }

    /// The errors are the likely ones of the sums alone.
    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], _: Precision) -> Product {
        let (mut values, mut size) = (vec![0.0; self.diagonal.len()], 0.0);
        for (&j, &a) in columns.iter().zip(coefficients) {
            add_scaled(&mut values, a, self.matrix.col_as_slice(j));
            size += a.abs() * self.diagonal[j].sqrt();
        }
        let errors = rows.iter().map(|&i| 8.0 * ROUNDING * size * self.diagonal[i].sqrt()).collect();
        Product { values: gather(&values, rows), errors }
    }

    fn rank_bound(&self) -> usize {
        self.rank_bound
    }
}
