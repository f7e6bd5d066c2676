//! The built-in kernels by name.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CubicSpline, Laplacian, Linear, Matern, Polynomial, Precomputed, Rbf, SharedKernel};
use crate::error::Result;
use crate::names::named_enum;

named_enum! {
    /// A built-in kernel, without its parameters.
    KernelName, "kernel" {
        /// x·z
        Linear = "linear",
        /// (gamma x·z + coef0)^degree
        Polynomial = "polynomial",
        /// exp(−gamma ‖x − z‖₂²)
        Rbf = "rbf",
        /// exp(−gamma ‖x − z‖₁)
        Laplacian = "laplacian",
        /// Matérn of smoothness nu and length 1/√(2 gamma)
        Matern = "matern",
        /// The cubic smoothing spline of one feature
        CubicSpline = "cubic-spline",
        /// The features are the kernel matrix
        Precomputed = "precomputed",
    }
}

/// A built-in kernel with its parameters, as model files hold it. [`KernelName`] describes each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kernel", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the variants are those of `KernelName`")]
pub enum KernelSpec {
    Linear,
    Polynomial { gamma: f64, coef0: f64, degree: u32 },
    Rbf { gamma: f64 },
    Laplacian { gamma: f64 },
    Matern { gamma: f64, nu: f64 },
    CubicSpline { range: [f64; 2] },
    Precomputed,
}

impl KernelSpec {
    /// The kernel's name.
    pub fn name(self) -> KernelName {
        match self {
            Self::Linear => KernelName::Linear,
            Self::Polynomial { .. } => KernelName::Polynomial,
            Self::Rbf { .. } => KernelName::Rbf,
            Self::Laplacian { .. } => KernelName::Laplacian,
            Self::Matern { .. } => KernelName::Matern,
            Self::CubicSpline { .. } => KernelName::CubicSpline,
            Self::Precomputed => KernelName::Precomputed,
        }
    }

    /// The parameters that a user can set, by name.
    pub fn parameters(self) -> Vec<(&'static str, f64)> {
        match self {
            Self::Polynomial { gamma, coef0, degree } => {
                vec![("gamma", gamma), ("coef0", coef0), ("degree", degree.into())]
            }
            Self::Rbf { gamma } | Self::Laplacian { gamma } => vec![("gamma", gamma)],
            Self::Matern { gamma, nu } => vec![("gamma", gamma), ("nu", nu)],
            Self::Linear | Self::CubicSpline { .. } | Self::Precomputed => Vec::new(),
        }
    }

    /// With another value for one of its [`KernelSpec::parameters`]. Any other name changes nothing.
    pub(crate) fn with(mut self, name: &str, value: f64) -> Self {
        match (&mut self, name) {
            (Self::Polynomial { gamma: field, .. } | Self::Matern { gamma: field, .. }, "gamma")
            | (Self::Rbf { gamma: field } | Self::Laplacian { gamma: field }, "gamma")
            | (Self::Polynomial { coef0: field, .. }, "coef0")
            | (Self::Matern { nu: field, .. }, "nu") => *field = value,
            (Self::Polynomial { degree, .. }, "degree") => *degree = value as u32,
            _ => {}
        }
        self
    }

    /// The kernel itself. Fails if a parameter is out of range.
    pub fn build(self) -> Result<SharedKernel> {
        Ok(match self {
            Self::Linear => Arc::new(Linear),
            Self::Polynomial { gamma, coef0, degree } => Arc::new(Polynomial::new(gamma, coef0, degree)?),
            Self::Rbf { gamma } => Arc::new(Rbf::new(gamma)?),
            Self::Laplacian { gamma } => Arc::new(Laplacian::new(gamma)?),
            Self::Matern { gamma, nu } => Arc::new(Matern::new(gamma, nu)?),
            Self::CubicSpline { range: [low, high] } => Arc::new(CubicSpline::new(low, high)?),
            Self::Precomputed => Arc::new(Precomputed),
        })
    }
}
