//! The extension module of the Python package. It converts, calls the library and maps errors.

mod arrays;
mod auditing;
mod cluster;
mod errors;
mod fitting;
mod model;
mod running;

use std::ffi::OsString;

use pyo3::prelude::*;

/// The `representer` command. Returns its exit status.
#[pyfunction]
fn main(py: Python<'_>) -> PyResult<u8> {
    // The process's own arguments start with the interpreter.
    let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    let arguments = std::iter::once("representer".into()).chain(arguments.into_iter().skip(1));
    Ok(py.detach(|| representer::cli::run(arguments)))
}

#[pymodule]
mod _representer {
    #[pymodule_export]
    use super::auditing::{diagnose, verify};
    #[pymodule_export]
    use super::cluster::{Shard, fetch};
    #[pymodule_export]
    use super::fitting::{fit, tune};
    #[pymodule_export]
    use super::main;
    #[pymodule_export]
    use super::model::Model;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
