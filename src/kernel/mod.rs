//! Positive semidefinite kernels, as scalar functions of two rows.

mod dot;
mod precomputed;
mod radial;
mod spec;
mod spline;

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

pub use dot::{Linear, Polynomial};
pub use precomputed::Precomputed;
pub use radial::{Laplacian, Matern, Rbf};
pub use spec::{KernelName, KernelSpec};
pub use spline::CubicSpline;

use crate::data::Row;
use crate::numeric::ROUNDING;

/// A symmetric, positive semidefinite function of two rows.
///
/// The certificate rests on that property. For a kernel of your own it is tested on up to 2,000 of
/// the training rows; beyond those it is your promise.
///
/// ```
/// use representer::kernel::Kernel;
/// use representer::{Problem, Row};
///
/// #[derive(Debug)]
/// struct Cauchy;
///
/// impl Kernel for Cauchy {
///     fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
///         1.0 / (1.0 + x.squared_distance(z))
///     }
/// }
///
/// let problem = Problem::builder(&[[0.0], [1.0], [2.0]], [0.5, 2.0, 1.0]).kernel(Cauchy).build()?;
/// assert!(problem.fit()?.certificate().relative_gap() < 1e-12);
/// # Ok::<(), representer::FitError>(())
/// ```
pub trait Kernel: Any + Debug + Send + Sync {
    /// `K(x, z)`.
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64;

    /// `K(x, z)` and a bound on its rounding error, which the certificate allows for.
    /// The default assumes eight roundings.
    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        let value = self.value(x, z);
        (value, 8.0 * ROUNDING * value.abs())
    }

    /// `K(x, z)` as the sum of two numbers, and a bound on its error. Where large values cancel,
    /// the second number lets a fit be certified that could not be otherwise.
    fn fine_value(&self, x: Row<'_>, z: Row<'_>) -> ([f64; 2], f64) {
        let (value, error) = self.value_with_error(x, z);
        ([value, 0.0], error)
    }

    /// The name and parameters of a built-in kernel. Leave it `None` for your own.
    fn spec(&self) -> Option<KernelSpec> {
        None
    }
}

/// A kernel that problems and models can share.
pub type SharedKernel = Arc<dyn Kernel>;
