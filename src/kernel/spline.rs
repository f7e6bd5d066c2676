//! The kernel of the cubic smoothing spline.

use super::{Kernel, KernelSpec};
use crate::data::Row;
use crate::error::{Result, require};
use crate::numeric::ROUNDING;

/// `m²·(3M − m)/6`, for the smaller `m` and the larger `M` of two values mapped to [0, 1].
///
/// It reads one feature. With a linear bias, `‖h‖²` is the integral of `f″²`, and the fit is linear
/// beyond the range.
#[derive(Clone, Copy, Debug)]
pub struct CubicSpline {
    low: f64,
    high: f64,
}

impl CubicSpline {
    /// Maps `low` to 0 and `high` to 1. Fails unless `low ≤ high`.
    pub fn new(low: f64, high: f64) -> Result<Self> {
        require("the spline's range", high - low, low <= high, "a finite length, 0 or more")?;
        Ok(Self { low, high })
    }

    /// The row's value mapped to the range. Below the range the kernel is 0, as it is at its start.
    pub(crate) fn position(&self, row: Row<'_>) -> f64 {
        if self.low < self.high { ((row.get(0) - self.low) / (self.high - self.low)).max(0.0) } else { 0.0 }
    }
}

impl Kernel for CubicSpline {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        let (s, t) = (self.position(x), self.position(z));
        let (smaller, larger) = (s.min(t), s.max(t));
        smaller * smaller * (3.0 * larger - smaller) / 6.0
    }

    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        // Three roundings in each position, cubed, and six in the formula.
        let value = self.value(x, z);
        (value, 16.0 * ROUNDING * value.abs())
    }

    fn spec(&self) -> Option<KernelSpec> {
        Some(KernelSpec::CubicSpline { range: [self.low, self.high] })
    }
}
