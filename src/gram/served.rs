//! A kernel whose arguments only name rows, the features of which are held elsewhere.

use std::any::Any;
use std::fmt::Debug;

use super::Gram;
use crate::data::{Features, Row, Selection};
use crate::kernel::{Kernel, KernelSpec};

pub(crate) trait Server: Debug + Send + Sync {
    fn between(&self, rows: Selection<'_>, centres: Selection<'_>) -> Box<dyn Gram + '_>;

    /// The true kernel, and a few rows with weights that have the moments of all.
    fn likeness(&self) -> (KernelSpec, &Features, &[f64]);

    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64;
}

#[derive(Debug)]
pub(crate) struct Served(pub Box<dyn Server>);

impl Served {
    pub fn behind(kernel: &dyn Kernel) -> Option<&dyn Server> {
        (kernel as &dyn Any).downcast_ref().map(|Self(server)| server.as_ref())
    }
}

impl Kernel for Served {
    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.0.value(x, z)
    }
}
