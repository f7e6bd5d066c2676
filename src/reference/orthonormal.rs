//! The bias in a basis without collinear columns.

use nalgebra::{DMatrix, DVector};

use super::Solution;

/// A column counts as collinear if the earlier ones explain all but this share of its length.
const COLLINEAR: f64 = 1e-12;

/// `Q = Ψ·T`, with orthonormal columns that span those of `Ψ`. The bias `Q·β` has `b = T·β`.
pub(super) struct Orthonormal {
    pub q: DMatrix<f64>,
    to_raw: DMatrix<f64>,
}

impl Orthonormal {
    pub fn new(psi: &DMatrix<f64>) -> Self {
        let (n, m) = psi.shape();
        let mut kept: Vec<(DVector<f64>, DVector<f64>)> = Vec::new();
        for j in 0..m {
            let mut column = psi.column(j).into_owned();
            let mut recipe = DVector::from_fn(m, |k, _| f64::from(k == j));
            // Gram-Schmidt needs a second pass to be orthogonal to rounding.
            for (earlier, earlier_recipe) in kept.iter().chain(&kept) {
                let overlap = earlier.dot(&column);
                column -= earlier * overlap;
                recipe -= earlier_recipe * overlap;
            }
            let length = column.norm();
            if length > COLLINEAR * psi.column(j).norm() {
                kept.push((column / length, recipe / length));
            }
        }
        let q = DMatrix::from_fn(n, kept.len(), |i, j| kept[j].0[i]);
        Self { q, to_raw: DMatrix::from_fn(m, kept.len(), |i, j| kept[j].1[i]) }
    }

    pub fn rank(&self) -> usize {
        self.q.ncols()
    }

    pub fn solution(&self, a: DVector<f64>, beta: &DVector<f64>) -> Solution {
        Solution { a, b: &self.to_raw * beta }
    }
}
