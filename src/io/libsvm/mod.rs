//! LIBSVM's data files, its model files, and the flags that it trains with.

mod data;
mod export;
mod flags;
mod header;
mod model;
mod train;

pub use data::LibsvmSchema;
pub(super) use data::{Reader, is_libsvm};
pub use export::LibsvmExport;
pub use flags::LibsvmFlags;
pub use model::LibsvmModel;
pub(super) use train::read_training;

/// Which of a support vector's coefficients is for the contest of its own class with another.
/// Classes are counted in the file's order.
fn coefficient_column(own: usize, other: usize) -> usize {
    if own < other { other - 1 } else { other }
}

/// The pairs of classes, in the order of `rho`. A value above 0 is a vote for the first of a pair.
fn pairs(n_classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..n_classes).flat_map(move |first| (first + 1..n_classes).map(move |second| [first, second]))
}
