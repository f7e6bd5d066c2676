//! The built-in kernels, from their defining formulas.

use super::enclosure::{Enclosure, ONE, ZERO, exact};
use super::split::Split;
use crate::data::Row;
use crate::kernel::KernelSpec;

/// `K(x, z)`.
pub(super) fn value(kernel: KernelSpec, x: Row<'_>, z: Row<'_>) -> Split {
    let dot = || x.fold_with(z, Split::from(0.0), |sum, x, z| sum + Split::from(x) * z.into());
    let distance = |size: fn(Enclosure) -> Enclosure| {
        x.fold_with(z, ZERO, |sum, x, z| if x == z { sum } else { sum + size(exact(x) - exact(z)) })
    };
    let squared_distance = || distance(Enclosure::squared);
    let value = match kernel {
        KernelSpec::Linear => return dot(),
        KernelSpec::Polynomial { gamma, coef0, degree } => {
            let base = dot() * gamma.into() + coef0.into();
            return (1..degree).fold(base, |power, _| power * base);
        }
        KernelSpec::Rbf { gamma } => (-exact(gamma) * squared_distance()).exp(),
        KernelSpec::Laplacian { gamma } => (-exact(gamma) * distance(Enclosure::abs)).exp(),
        KernelSpec::Matern { gamma, nu } => {
            let r = (exact(4.0) * exact(nu) * exact(gamma) * squared_distance()).sqrt();
            let terms = [ONE, r, r.squared() / exact(3.0)];
            terms.into_iter().take(nu.ceil() as usize).sum::<Enclosure>() * (-r).exp()
        }
        KernelSpec::CubicSpline { range: [low, high] } if low < high => {
            let position = |row: Row<'_>| ((exact(row.get(0)) - exact(low)) / (exact(high) - exact(low))).max(ZERO);
            let (smaller, larger) = (position(x).min(position(z)), position(x).max(position(z)));
            smaller.squared() * (exact(3.0) * larger - smaller) / exact(6.0)
        }
        KernelSpec::CubicSpline { .. } => ZERO,
        KernelSpec::Precomputed => exact(x.get(z.get(0) as usize)),
    };
    value.into()
}
