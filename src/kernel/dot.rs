//! Kernels of the inner product `x·z`.

use super::{Kernel, KernelSpec};
use crate::data::Row;
use crate::error::{Error, Result, non_negative, positive, require};
use crate::numeric::{ROUNDING, Sum};

const MAX_DEGREE: u32 = 1000;

/// `x·z`.
#[derive(Clone, Copy, Debug)]
pub struct Linear;

impl Kernel for Linear {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        x.dot(z)
    }

    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        (x.dot(z), ROUNDING * x.terms_with(z) * x.sum_with(z, |x, z| (x * z).abs()))
    }

    fn fine_value(&self, x: Row<'_>, z: Row<'_>) -> ([f64; 2], f64) {
        Polynomial { gamma: 1.0, coef0: 0.0, degree: 1 }.fine_value(x, z)
    }

    fn spec(&self) -> Option<KernelSpec> {
        Some(KernelSpec::Linear)
    }
}

/// `(gamma·x·z + coef0)^degree`.
#[derive(Clone, Copy, Debug)]
pub struct Polynomial {
    gamma: f64,
    coef0: f64,
    degree: u32,
}

impl Polynomial {
    /// Fails unless `gamma > 0`, `coef0 ≥ 0` and `degree` is from 1 to 1,000.
    pub fn new(gamma: f64, coef0: f64, degree: u32) -> Result<Self> {
        if coef0 < 0.0 {
            return Err(Error::Indefinite(format!("the polynomial's coef0 is {coef0}; make coef0 0 or more")));
        }
        require("degree", degree.into(), (1..=MAX_DEGREE).contains(&degree), "from 1 to 1000")?;
        Ok(Self { gamma: positive("gamma", gamma)?, coef0: non_negative("coef0", coef0)?, degree })
    }
}

impl Kernel for Polynomial {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        (self.gamma * x.dot(z) + self.coef0).powi(self.degree as i32)
    }

    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        let (dot, dot_error) = Linear.value_with_error(x, z);
        let (base, degree) = (self.gamma * dot + self.coef0, self.degree as i32);
        let base_error = self.gamma * dot_error + ROUNDING * ((self.gamma * dot).abs() + base.abs());
        let slope = f64::from(degree) * (base.abs() + base_error).powi(degree - 1);
        (base.powi(degree), slope * (base_error + ROUNDING * base.abs()))
    }

    fn fine_value(&self, x: Row<'_>, z: Row<'_>) -> ([f64; 2], f64) {
        let add = |mut sum: Sum, x: f64, z: f64| {
            sum.add_product(x, z);
            sum
        };
        let mut base = x.fold_with(z, Sum::default(), add).times(self.gamma.into());
        base.add(self.coef0);
        let value = (1..self.degree).fold(base, |power, _| power.times(base));
        // Each rounding of the plain formula now falls on a rounding error.
        (value.parts(), 8.0 * (x.terms_with(z) + 2.0) * ROUNDING * self.value_with_error(x, z).1)
    }

    fn spec(&self) -> Option<KernelSpec> {
        Some(KernelSpec::Polynomial { gamma: self.gamma, coef0: self.coef0, degree: self.degree })
    }
}
