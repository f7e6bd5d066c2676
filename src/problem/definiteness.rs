//! Checks that the kernel's values fit in `f64` and form a positive semidefinite matrix.

use faer::Mat;

use super::Problem;
use crate::data::LARGEST_VALUE;
use crate::data::statistics::weighted_rows;
use crate::error::{Error, Result};
use crate::kernel::KernelSpec;
use crate::memory;
use crate::numeric::linalg::Cholesky;

/// How many rows a user's own kernel is tested on.
const SAMPLE: usize = 2000;
/// How far a matrix may be from symmetric, relative to its diagonal.
const ASYMMETRY: f64 = 1e-12;

pub(super) fn check(problem: &Problem) -> Result<()> {
    let rows: Vec<usize> = problem.groups.iter().map(|group| group[0]).collect();
    let (spec, diagonal) = (problem.formulation.kernel.spec(), rows.iter().map(|&i| (i, entry(problem, i, i))));
    match spec {
        Some(KernelSpec::Linear | KernelSpec::Polynomial { .. }) => require_finite_diagonal(spec, diagonal),
        Some(KernelSpec::Precomputed) => {
            // Equal rows are merged, so their columns must be equal too.
            require_symmetric(problem, &weighted_rows(&problem.weights))?;
            require_semidefinite(problem, &rows)
        }
        Some(_) => Ok(()),
        None => {
            require_finite_diagonal(spec, diagonal)?;
            let sample = &rows[..rows.len().min(SAMPLE)];
            require_symmetric(problem, sample)?;
            require_semidefinite(problem, sample)
        }
    }
}

fn entry(problem: &Problem, i: usize, j: usize) -> f64 {
    problem.formulation.kernel.value(problem.x.row(i), problem.centres().row(j))
}

/// No entry of a semidefinite matrix exceeds the largest on its diagonal.
/// Takes rows with their `K(x, x)`.
pub(crate) fn require_finite_diagonal(
    kernel: Option<KernelSpec>,
    diagonal: impl Iterator<Item = (usize, f64)>,
) -> Result<()> {
    let overflowing = diagonal.filter(|entry| !(..=LARGEST_VALUE).contains(&entry.1));
    let Some((row, value)) = overflowing.min_by_key(|entry| entry.0) else {
        return Ok(());
    };
    let (name, remedy) = match kernel {
        Some(spec @ KernelSpec::Polynomial { .. }) => (spec.name().as_str(), "lower the degree or gamma, or "),
        Some(spec) => (spec.name().as_str(), ""),
        None => ("custom", ""),
    };
    let cause = format!("the {name} kernel's values overflow (K(x, x) is {value:e}); {remedy}scale the features");
    Err(Error::Row { row, cause })
}

fn require_symmetric(problem: &Problem, rows: &[usize]) -> Result<()> {
    let diagonal: Vec<f64> = rows.iter().map(|&i| entry(problem, i, i)).collect();
    for (l, &j) in rows.iter().enumerate() {
        for (k, &i) in rows.iter().enumerate().skip(l) {
            let (value, mirrored) = (entry(problem, j, i), entry(problem, i, j));
            if !(..=ASYMMETRY * diagonal[k].abs().sqrt() * diagonal[l].abs().sqrt()).contains(&(value - mirrored).abs())
            {
                let cause = format!(
                    "the kernel is not symmetric: its value with row {i} (counting from 0) is {value}, \
                     but the other way round it is {mirrored}; average the matrix with its transpose"
                );
                return Err(Error::Row { row: j, cause });
            }
        }
    }
    Ok(())
}

fn require_semidefinite(problem: &Problem, rows: &[usize]) -> Result<()> {
    let n = rows.len();
    memory::require(n * n * size_of::<f64>(), "testing the kernel matrix")?;
    let mut matrix = Mat::from_fn(n, n, |k, l| if k >= l { entry(problem, rows[l], rows[k]) } else { 0.0 });
    // Rounding each entry can lower an eigenvalue by about this much, at this row's scale.
    (0..n).for_each(|l| matrix[(l, l)] += 16.0 * n as f64 * f64::EPSILON * matrix[(l, l)] + f64::MIN_POSITIVE);
    Cholesky::new(matrix).map(drop).ok_or_else(|| {
        Error::Indefinite(
            "its matrix on the training rows has a negative eigenvalue, so no fit could be certified; if that \
             comes from rounding, compute and write it in full double precision, or add a little to its diagonal"
                .into(),
        )
    })
}
