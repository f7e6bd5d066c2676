//! A kernel whose values are the features.

use super::{Kernel, KernelSpec};
use crate::data::Row;

/// Column `j` of each row holds its kernel value with training row `j`.
///
/// So the training features are the square kernel matrix, and a support vector is just the number
/// of its training row: [`Kernel::value`] takes that as `z`.
#[derive(Clone, Copy, Debug)]
pub struct Precomputed;

impl Kernel for Precomputed {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        x.get(z.get(0) as usize)
    }

    fn value_with_error(&self, x: Row<'_>, z: Row<'_>) -> (f64, f64) {
        (self.value(x, z), 0.0)
    }

    fn spec(&self) -> Option<KernelSpec> {
        Some(KernelSpec::Precomputed)
    }
}
