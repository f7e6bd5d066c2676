//! The dense algebra that the crate needs, on faer.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt_pivoting::factor as pivoted;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::{matmul::matmul, triangular_solve};
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

/// Threads pay for themselves above this many multiplications.
const PARALLEL_WORK: usize = 4_000_000;

fn threads_for(work: usize) -> Par {
    if work > PARALLEL_WORK && rayon::current_num_threads() > 1 { Par::rayon(0) } else { Par::Seq }
}

pub(crate) fn as_column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

pub(crate) fn as_column_mut(values: &mut [f64]) -> MatMut<'_, f64> {
    let length = values.len();
    MatMut::from_column_major_slice_mut(values, length, 1)
}

/// `target += factor · left · right`.
pub(crate) fn add_product<T: ComplexField>(
    target: MatMut<'_, T>,
    factor: T,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
) {
    // A threaded product with a vector would sum in an order that depends on the thread count.
    let work = if right.ncols() == 1 { 0 } else { left.nrows() * left.ncols() * right.ncols() };
    matmul(target, Accum::Add, left, right, factor, threads_for(work));
}

pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    add_product(result.as_mut(), 1.0, left, right);
    result
}

pub(crate) fn apply(matrix: MatRef<'_, f64>, vector: &[f64]) -> Vec<f64> {
    let mut result = vec![0.0; matrix.nrows()];
    add_product(as_column_mut(&mut result), 1.0, matrix, as_column(vector));
    result
}

/// The given rows of `matrix`, the `k`th of them times `factor(k)`.
pub(crate) fn scaled_rows(matrix: MatRef<'_, f64>, rows: &[usize], factor: impl Fn(usize) -> f64) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |k, j| factor(k) * matrix[(rows[k], j)])
}

pub(crate) fn squared_column_norms(matrix: MatRef<'_, f64>) -> Vec<f64> {
    matrix.col_iter().map(|column| column.squared_norm_l2()).collect()
}

/// The lower triangle of `matrixᵀ · matrix`.
pub(crate) fn cross_product(matrix: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(matrix.ncols(), matrix.ncols());
    add_cross_product(result.as_mut(), matrix);
    result
}

pub(crate) fn add_cross_product(target: MatMut<'_, f64>, matrix: MatRef<'_, f64>) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let threads = threads_for(matrix.ncols().pow(2) * matrix.nrows() / 2);
    triangular::matmul(target, lower, Accum::Add, matrix.transpose(), full, matrix, full, 1.0, threads);
}

/// `right ← lower⁻¹ · right`, for a lower triangular matrix.
pub(crate) fn solve_lower(lower: MatRef<'_, f64>, right: MatMut<'_, f64>) {
    let threads = threads_for(lower.nrows() * lower.nrows() * (right.ncols().saturating_sub(1)));
    triangular_solve::solve_lower_triangular_in_place(lower, right, threads);
}

/// `right ← upper⁻¹ · right`, for an upper triangular matrix.
pub(crate) fn solve_upper(upper: MatRef<'_, f64>, right: MatMut<'_, f64>) {
    let threads = threads_for(upper.nrows() * upper.nrows() * (right.ncols().saturating_sub(1)));
    triangular_solve::solve_upper_triangular_in_place(upper, right, threads);
}

/// `triangle · right`, where `shape` says which half of the first is read.
pub(crate) fn triangular_product(triangle: MatRef<'_, f64>, shape: BlockStructure, right: MatRef<'_, f64>) -> Mat<f64> {
    let (mut result, full) = (Mat::zeros(right.nrows(), right.ncols()), BlockStructure::Rectangular);
    let threads = threads_for(right.nrows() * right.nrows() * right.ncols().saturating_sub(1) / 2);
    triangular::matmul(result.as_mut(), full, Accum::Replace, triangle, shape, right, full, 1.0, threads);
    result
}

/// The Cholesky factor of a positive definite matrix.
pub(crate) struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factors in place from the lower triangle. `None` if the matrix is not positive definite.
    pub fn new(mut matrix: Mat<f64>) -> Option<Self> {
        let size = matrix.nrows();
        let threads = threads_for(size * size * size / 12);
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, threads, Default::default()));
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(matrix.as_mut(), Default::default(), threads, stack, Default::default()).ok()?;
        Some(Self(matrix))
    }

    pub fn solve(&self, mut right: MatMut<'_, f64>) {
        self.forward(right.as_mut());
        self.backward(right);
    }

    /// `right ← L⁻¹ · right`.
    pub fn forward(&self, right: MatMut<'_, f64>) {
        solve_lower(self.0.as_ref(), right);
    }

    /// `right ← L⁻ᵀ · right`.
    pub fn backward(&self, right: MatMut<'_, f64>) {
        solve_upper(self.0.transpose(), right);
    }

    /// The factor on the rows of a semidefinite matrix that the others do not explain to within
    /// `cutoff` of their diagonal, and those rows in the factor's order.
    pub fn of_independent_rows(mut matrix: Mat<f64>, cutoff: f64) -> (Self, Vec<usize>) {
        let size = matrix.nrows();
        let roots: Vec<f64> = (0..size).map(|j| matrix[(j, j)].max(f64::MIN_POSITIVE).sqrt()).collect();
        (0..size).for_each(|j| (j..size).for_each(|i| matrix[(i, j)] = matrix[(i, j)] / roots[i] / roots[j]));
        let (mut order, mut places, threads) =
            (vec![0_usize; size], vec![0; size], threads_for(size * size * size / 12));
        let mut scratch =
            MemBuffer::new(pivoted::cholesky_in_place_scratch::<usize, f64>(size, threads, Default::default()));
        let stack = MemStack::new(&mut scratch);
        let found =
            pivoted::cholesky_in_place(matrix.as_mut(), &mut order, &mut places, threads, stack, Default::default());
        let most = found.map_or(0, |(found, _)| found.rank);
        let rank = (0..most).take_while(|&j| matrix[(j, j)].powi(2) > cutoff).count();
        order.truncate(rank);
        matrix.truncate(rank, rank);
        (0..rank).for_each(|j| (j..rank).for_each(|i| matrix[(i, j)] *= roots[order[i]]));
        (Self(matrix), order)
    }

    /// The inverse of the factor, with zeros above its diagonal.
    pub fn inverse_factor(self) -> Mat<f64> {
        let size = self.0.nrows();
        let mut inverse = Mat::zeros(size, size);
        invert_lower_triangular(inverse.as_mut(), self.0.as_ref(), threads_for(size * size * size / 12));
        inverse
    }
}

/// A small positive semidefinite matrix, split into its range and its null space.
pub(crate) struct Spectrum {
    vectors: Mat<f64>,
    /// The eigenvalues of the range, which belong to the last columns of `vectors`.
    values: Vec<f64>,
}

impl Spectrum {
    /// Reads the lower triangle. Eigenvalues under `cutoff` times the largest count as 0.
    pub fn new(matrix: MatRef<'_, f64>, cutoff: f64) -> Self {
        let size = matrix.nrows();
        let decomposed = (size > 0 && matrix.is_all_finite()).then(|| matrix.self_adjoint_eigen(Side::Lower));
        let Some(Ok(eigen)) = decomposed else {
            return Self { vectors: Mat::identity(size, size), values: Vec::new() };
        };
        let ascending = eigen.S().column_vector();
        let least = (cutoff * ascending[size - 1]).max(0.0);
        Self { vectors: eigen.U().to_owned(), values: ascending.iter().copied().filter(|&v| v > least).collect() }
    }

    pub fn range(&self) -> MatRef<'_, f64> {
        self.vectors.get(.., self.vectors.ncols() - self.values.len()..)
    }

    /// The basis of the range in which the matrix is the identity.
    pub fn whitening(&self) -> Mat<f64> {
        Mat::from_fn(self.vectors.nrows(), self.values.len(), |i, j| self.range()[(i, j)] / self.values[j].sqrt())
    }

    pub fn null_space(&self) -> MatRef<'_, f64> {
        self.vectors.get(.., ..self.vectors.ncols() - self.values.len())
    }

    /// The least-squares solution of least norm.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut along = apply(self.range().transpose(), right);
        along.iter_mut().zip(&self.values).for_each(|(part, value)| *part /= value);
        apply(self.range(), &along)
    }
}
