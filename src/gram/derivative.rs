//! How a product changes with `γ`.

use super::{Gram, Precision, between, pointwise, tiled};
use crate::data::Selection;
use crate::kernel::{Kernel, KernelSpec, Polynomial};
use crate::numeric::{Sum, non_zeros};

/// `∂K/∂γ` times the coefficients, on every row. `None` for a kernel without a `γ`.
pub(crate) fn gamma_derivative(kernel: &dyn Kernel, rows: Selection<'_>, a: &[f64]) -> Option<Vec<f64>> {
    let (all, (columns, a)) = ((0..rows.len()).collect::<Vec<_>>(), non_zeros(a.iter().copied()));
    let times_a = |gram: &dyn Gram| gram.product(&all, &columns, &a, Precision::Double).values;
    match kernel.spec()? {
        KernelSpec::Polynomial { gamma, coef0, degree } => {
            // γ·∂K/∂γ is degree·(B^degree − coef0·B^(degree − 1)), for the base B.
            let lower = match Polynomial::new(gamma, coef0, degree - 1) {
                Ok(lower) => times_a(between(&lower, rows, rows).as_ref()),
                Err(_) => vec![Sum::of(a.iter().copied()); rows.len()],
            };
            let whole = times_a(between(kernel, rows, rows).as_ref());
            Some(
                whole
                    .iter()
                    .zip(lower)
                    .map(|(whole, lower)| f64::from(degree) * (whole - coef0 * lower) / gamma)
                    .collect(),
            )
        }
        KernelSpec::Rbf { gamma } | KernelSpec::Laplacian { gamma } | KernelSpec::Matern { gamma, .. } => {
            let tiled = tiled::Tiled::new(pointwise::Pointwise { kernel, rows, centres: rows })?.differentiated();
            Some(times_a(&tiled).iter().map(|value| value / gamma).collect())
        }
        _ => None,
    }
}
