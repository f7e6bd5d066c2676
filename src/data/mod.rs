//! Rows of features, dense or sparse, and weighted statistics of them.

mod columns;
mod features;
mod row;
mod scaling;
pub(crate) mod statistics;

pub(crate) use columns::UsedColumns;
pub use features::Features;
pub(crate) use features::{Selection, SparseRows};
pub use row::Row;
pub use scaling::Scaling;

/// The largest magnitude of a feature, target or weight: sums of squares must not overflow.
pub(crate) const LARGEST_VALUE: f64 = 1e145;

/// Says what is wrong with a number that cannot be used.
pub(crate) fn unusable(value: f64) -> Option<String> {
    if value.abs() <= LARGEST_VALUE {
        None
    } else if value.is_finite() {
        Some(format!("is {value:e}, whose square would overflow; rescale it to below {LARGEST_VALUE:e}"))
    } else {
        Some(format!("is not finite ({value}); correct or remove it"))
    }
}
