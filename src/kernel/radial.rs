//! Kernels of the distance between two rows.

use super::{Kernel, KernelSpec};
use crate::data::Row;
use crate::error::{Result, positive, require};
use crate::numeric::ROUNDING;

/// Past this exponent every kernel here has underflowed to 0.
const MAX_EXPONENT: f64 = 800.0;

/// `e^(−exponent)` and its error, where the exponent is a scaled sum over the columns of two rows.
fn decay(exponent: f64, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
    let exponent = exponent.min(MAX_EXPONENT);
    let value = (-exponent).exp();
    (value, ROUNDING * value * (2.0 + (x.terms_with(z) + 3.0) * exponent))
}

/// `exp(−gamma·‖x − z‖₂²)`.
#[derive(Clone, Copy, Debug)]
pub struct Rbf {
    gamma: f64,
}

impl Rbf {
    /// Fails unless `gamma > 0`.
    pub fn new(gamma: f64) -> Result<Self> {
        Ok(Self { gamma: positive("gamma", gamma)? })
    }
}

impl Kernel for Rbf {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.value_with_error(x, z).0
    }

    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        decay(self.gamma * x.squared_distance(z), x, z)
    }

    fn spec(&self) -> Option<KernelSpec> {
        Some(KernelSpec::Rbf { gamma: self.gamma })
    }
}

/// `exp(−gamma·‖x − z‖₁)`.
#[derive(Clone, Copy, Debug)]
pub struct Laplacian {
    gamma: f64,
}

impl Laplacian {
    /// Fails unless `gamma > 0`.
    pub fn new(gamma: f64) -> Result<Self> {
        Ok(Self { gamma: positive("gamma", gamma)? })
    }
}

impl Kernel for Laplacian {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.value_with_error(x, z).0
    }

    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        decay(self.gamma * x.manhattan_distance(z), x, z)
    }

    fn spec(&self) -> Option<KernelSpec> {
        Some(KernelSpec::Laplacian { gamma: self.gamma })
    }
}

/// The Matérn kernel of length `1/√(2·gamma)`: `p(r)·e^(−r)` at `r = √(4·nu·gamma)·‖x − z‖₂`,
/// where `p` is 1, `1 + r` or `1 + r + r²/3` for `nu` = 0.5, 1.5 or 2.5.
#[derive(Clone, Copy, Debug)]
pub struct Matern {
    gamma: f64,
    nu: f64,
}

impl Matern {
    /// Fails unless `gamma > 0` and `nu` is 0.5, 1.5 or 2.5.
    pub fn new(gamma: f64, nu: f64) -> Result<Self> {
        let nu = require("nu", nu, [0.5, 1.5, 2.5].contains(&nu), "0.5, 1.5 or 2.5")?;
        Ok(Self { gamma: positive("gamma", gamma)?, nu })
    }

    /// The coefficients of `r` and `r²` in `p`.
    pub(crate) fn polynomial(nu: f64) -> [f64; 2] {
        [f64::from(nu > 1.0), f64::from(nu > 2.0) / 3.0]
    }
}

impl Kernel for Matern {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.value_with_error(x, z).0
    }

    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        let r = (4.0 * self.nu * (self.gamma * x.squared_distance(z))).sqrt().min(MAX_EXPONENT);
        let [linear, quadratic] = Self::polynomial(self.nu);
        let (factor, (value, error)) = (1.0 + r * (linear + r * quadratic), decay(r, x, z));
        (factor * value, factor * (error + 6.0 * ROUNDING * value))
    }

    fn spec(&self) -> Option<KernelSpec> {
        Some(KernelSpec::Matern { gamma: self.gamma, nu: self.nu })
    }
}
