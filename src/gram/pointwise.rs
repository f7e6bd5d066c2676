//! One call of the kernel for each entry: the form for any kernel, and the most accurate.

use faer::MatMut;
use rayon::prelude::*;

use super::{Block, Gram, Precision, Product, Real, rows_per_task};
use crate::data::{Row, Selection};
use crate::kernel::Kernel;
use crate::numeric::{ROUNDING, Sum};

#[derive(Clone, Copy)]
pub(super) struct Pointwise<'a> {
    pub kernel: &'a dyn Kernel,
    pub rows: Selection<'a>,
    pub centres: Selection<'a>,
}

impl Pointwise<'_> {
    fn fill<T: Real>(&self, rows: &[usize], columns: &[usize], out: MatMut<'_, T>) {
        out.par_col_iter_mut().zip(columns).with_min_len(rows_per_task(rows.len())).for_each(|(out, &j)| {
            let centre = self.centres.row(j);
            out.iter_mut().zip(rows).for_each(|(out, &i)| *out = T::of(self.kernel.value(self.rows.row(i), centre)));
        });
    }
}

impl Gram for Pointwise<'_> {
    fn diagonal(&self) -> Vec<f64> {
        self.rows.iter().zip(self.centres.iter()).map(|(x, z)| self.kernel.value(x, z)).collect()
    }

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>) {
        match out {
            Block::Single(out) => self.fill(rows, columns, out),
            Block::Double(out) => self.fill(rows, columns, out),
        }
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product {
        let centres: Vec<Row<'_>> = columns.iter().map(|&j| self.centres.row(j)).collect();
        let one_row = |&i: &usize| {
            let (x, mut sum, mut error, mut size) = (self.rows.row(i), Sum::default(), 0.0, 0.0);
            for (&z, &a) in centres.iter().zip(coefficients) {
                let (value, value_error) = if precision == Precision::Careful {
                    let ([value, rest], value_error) = self.kernel.fine_value(x, z);
                    sum.add_product(a, value);
                    sum.add(a * rest);
                    (value, value_error)
                } else {
                    let (value, value_error) = self.kernel.value_with_error(x, z);
                    sum.add(a * value);
                    (value, value_error)
                };
                (error, size) = (error + a.abs() * value_error, size + (a * value).abs());
            }
            (sum.value(), error + ROUNDING * (sum.value().abs() + precision.roundings_of_terms(centres.len()) * size))
        };
        let (values, errors) = rows.par_iter().with_min_len(rows_per_task(columns.len())).map(one_row).unzip();
        Product { values, errors }
    }

    fn terms(&self) -> f64 {
        // A call takes as long as hundreds of terms in the vector loop.
        500.0
    }
}
