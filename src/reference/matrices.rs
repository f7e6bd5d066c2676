//! `K` and `Ψ` from their definitions.

use nalgebra::{DMatrix, DVector};

use crate::Problem;
use crate::bias::Bias;
use crate::kernel::KernelSpec;

/// Far more sweeps than the eigenvalues of any matrix within the size limits take.
const MAX_SWEEPS: usize = 200_000;

pub(super) fn kernel_matrix(problem: &Problem, rows: &[usize]) -> DMatrix<f64> {
    let (x, kernel) = (problem.x(), &problem.formulation().kernel);
    let entry = |i: usize, j: usize| {
        let Some(spec) = kernel.spec() else {
            return kernel.value(x.row(i), x.row(j));
        };
        let (left, right) = (x.row(i), x.row(j));
        // Not every column: a sparse matrix may have millions.
        let only_right = right.entries().filter(|&(k, _)| left.get(k) == 0.0).map(|(_, value)| (0.0, value));
        let pairs = left.non_zeros().map(|(k, value)| (value, right.get(k))).chain(only_right);
        let sum = |term: fn(f64, f64) -> f64| pairs.map(|(p, q)| term(p, q)).sum::<f64>();
        match spec {
            KernelSpec::Linear => sum(|p, q| p * q),
            KernelSpec::Polynomial { gamma, coef0, degree } => (gamma * sum(|p, q| p * q) + coef0).powf(degree.into()),
            KernelSpec::Rbf { gamma } => (-gamma * sum(|p, q| (p - q).powi(2))).exp(),
            KernelSpec::Laplacian { gamma } => (-gamma * sum(|p, q| (p - q).abs())).exp(),
            KernelSpec::Matern { gamma, nu } => matern((2.0 * gamma * sum(|p, q| (p - q).powi(2))).sqrt(), nu),
            KernelSpec::CubicSpline { range } => cubic_spline(left.get(0), right.get(0), range),
            KernelSpec::Precomputed => left.get(j),
        }
    };
    let mut matrix =
        DMatrix::from_fn(rows.len(), rows.len(), |i, j| if i <= j { entry(rows[i], rows[j]) } else { 0.0 });
    matrix.fill_lower_triangle_with_upper_triangle();
    matrix
}

/// `distance` is in units of the kernel's length.
fn matern(distance: f64, nu: f64) -> f64 {
    let r = (2.0 * nu).sqrt() * distance;
    let polynomial = match nu {
        0.5 => 1.0,
        1.5 => 1.0 + r,
        _ => 1.0 + r + r * r / 3.0,
    };
    polynomial * (-r).exp()
}

fn cubic_spline(x: f64, z: f64, [low, high]: [f64; 2]) -> f64 {
    if x.min(z) <= low || high <= low {
        return 0.0;
    }
    let [smaller, larger] = [x.min(z), x.max(z)].map(|value| (value - low) / (high - low));
    smaller.powi(2) * larger / 2.0 - smaller.powi(3) / 6.0
}

pub(super) fn bias_size(problem: &Problem) -> usize {
    let (bias, n_features) = (&problem.formulation().bias, problem.x().n_columns());
    match bias.spec() {
        Some(Bias::None) => 0,
        Some(Bias::Constant) => 1,
        Some(Bias::Linear) => n_features.saturating_add(1),
        None => bias.size(n_features),
    }
}

pub(super) fn bias_matrix(problem: &Problem, rows: &[usize]) -> DMatrix<f64> {
    let (x, bias, size) = (problem.x(), &problem.formulation().bias, bias_size(problem));
    if bias.spec().is_some() {
        return DMatrix::from_fn(rows.len(), size, |i, j| if j == 0 { 1.0 } else { x.row(rows[i]).get(j - 1) });
    }
    let (mut psi, mut values) = (DMatrix::zeros(rows.len(), size), DVector::zeros(size));
    for (i, &row) in rows.iter().enumerate() {
        bias.evaluate(x.row(row), values.as_mut_slice());
        psi.set_row(i, &values.transpose());
    }
    psi
}

/// `[top, border; bottom, 0]`, the shape of every linear system with a bias in it.
pub(super) fn bordered(top: &DMatrix<f64>, border: &DMatrix<f64>, bottom: &DMatrix<f64>) -> DMatrix<f64> {
    let (n, m) = border.shape();
    DMatrix::from_fn(n + m, n + m, |i, j| match (i < n, j < n) {
        (true, true) => top[(i, j)],
        (true, false) => border[(i, j - n)],
        (false, true) => bottom[(i - n, j)],
        (false, false) => 0.0,
    })
}

pub(super) fn stacked(top: &DVector<f64>, bottom: &DVector<f64>) -> DVector<f64> {
    DVector::from_iterator(top.len() + bottom.len(), top.iter().chain(bottom).copied())
}

/// The largest magnitude: 0 if there are no entries, and NaN if any is.
pub(super) fn largest(values: &DVector<f64>) -> f64 {
    values.iter().map(|value| value.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The diagonal `D` of a kernel matrix. Any positive number will do in `S`, so zeros get the mean.
pub(super) fn positive_diagonal(kernel: &DMatrix<f64>) -> DVector<f64> {
    let mean = kernel.diagonal().mean();
    let substitute = if mean > 0.0 { mean } else { 1.0 };
    kernel.diagonal().map(|entry| if entry > 0.0 { entry } else { substitute })
}

/// The least and greatest eigenvalues of `D^(−½)·K·D^(−½)`, or NaN if they cannot be found.
pub(super) fn scaled_spectrum(kernel: &DMatrix<f64>) -> [f64; 2] {
    let root = positive_diagonal(kernel).map(f64::sqrt);
    let scaled = kernel.map_with_location(|i, j, entry| entry / root[i] / root[j]);
    let eigen = scaled.try_symmetric_eigen(f64::EPSILON, MAX_SWEEPS);
    eigen.map_or([f64::NAN; 2], |eigen| [eigen.eigenvalues.min(), eigen.eigenvalues.max()])
}

#[cfg(test)]
mod tests {
    use nalgebra::dvector;

    use super::*;

    #[test]
    fn a_zero_on_the_diagonal_gets_the_mean_or_one() {
        let mended = |diagonal: DVector<f64>| positive_diagonal(&DMatrix::from_diagonal(&diagonal));
        assert_eq!([mended(dvector![0.0, 6.0]), mended(dvector![0.0, 0.0])], [dvector![3.0, 6.0], dvector![1.0, 1.0]]);
    }

    #[test]
    fn the_spline_is_zero_below_its_range_and_on_an_empty_one() {
        assert_eq!([cubic_spline(0.0, 3.0, [1.0, 4.0]), cubic_spline(2.0, 3.0, [1.0, 1.0])], [0.0, 0.0]);
    }
}
