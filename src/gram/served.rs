//! A kernel whose arguments only name rows, the features of which are held elsewhere.

use std::fmt::Debug;

use super::Gram;
use crate::data::{Row, Selection};
use crate::kernel::Kernel;

pub(crate) trait Server: Debug + Send + Sync {
    fn between(&self, rows: Selection<'_>, centres: Selection<'_>) -> Box<dyn Gram + '_>;

    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64;
}

#[derive(Debug)]
pub(crate) struct Served(pub Box<dyn Server>);

impl Kernel for Served {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.0.value(x, z)
    }
}
