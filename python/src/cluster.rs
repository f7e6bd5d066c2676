//! A cluster whose messages Python carries, and the shards on its workers.

use std::io;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use representer::cluster::{self, Cluster, Generation, HeldRows, Letter};

use crate::arrays::{Matrix, from_features, to_vec};
use crate::errors::Result;
use crate::running::Run;

/// Held rows, from an object with the attributes `sizes` and `shape`, and the methods of a [`Cluster`].
pub(crate) struct Held(pub HeldRows);

struct Carrier {
    object: Py<PyAny>,
    sizes: Vec<usize>,
    n_columns: usize,
}

impl FromPyObject<'_, '_> for Held {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (sizes, (_, n_columns)): (_, (usize, _)) =
            (object.getattr("sizes")?.extract()?, object.getattr("shape")?.extract()?);
        Ok(Self(HeldRows::new(Arc::new(Carrier { object: object.to_owned().unbind(), sizes, n_columns }))))
    }
}

impl Carrier {
    fn call<T>(&self, method: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> io::Result<T> {
        Python::try_attach(|py| method(self.object.bind(py)).map_err(io::Error::other))
            .unwrap_or_else(|| Err(io::Error::other("Python is shutting down")))
    }
}

impl Cluster for Carrier {
    fn sizes(&self) -> Vec<usize> {
        self.sizes.clone()
    }

    fn n_columns(&self) -> usize {
        self.n_columns
    }

    fn ask(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Vec<Vec<u8>>> {
        self.call(|object| {
            let answers: Vec<Bound<'_, PyBytes>> = object.call_method1("ask", (generation, letters))?.extract()?;
            Ok(answers.iter().map(|answer| answer.as_bytes().to_vec()).collect())
        })
    }

    fn derive(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Generation> {
        self.call(|object| object.call_method1("derive", (generation, letters))?.extract())
    }

    fn release(&self, generation: Generation) {
        // If this fails the cluster is gone, and the generation with it.
        self.call(|object| object.call_method1("release", (generation,)).map(drop)).ok();
    }
}

#[pyfunction]
pub(crate) fn fetch<'py>(
    py: Python<'py>,
    held: Held,
    rows: PyReadonlyArray1<'_, usize>,
    run: Run<'_>,
) -> Result<Bound<'py, PyAny>> {
    let rows = to_vec(&rows);
    Ok(from_features(py, &run.go(py, move |_| Ok(held.0.copy_rows(&rows)?))?.0)?)
}

#[pyclass(frozen, module = "representer._representer")]
pub(crate) struct Shard(cluster::Shard);

#[derive(FromPyObject)]
enum Content<'py> {
    Pickled(Bound<'py, PyBytes>),
    Rows(Matrix<'py>),
}

#[pymethods]
impl Shard {
    #[new]
    #[pyo3(signature = (content, first_row = 0))]
    fn new(content: Content<'_>, first_row: usize) -> Result<Self> {
        Ok(Self(match content {
            Content::Pickled(bytes) => cluster::Shard::from_bytes(bytes.as_bytes())?,
            Content::Rows(x) => cluster::Shard::new(x.features()?, first_row),
        }))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<u8>,)) {
        (py.get_type::<Self>(), (py.detach(|| self.0.to_bytes()),))
    }

    /// Dask's scheduler leaves large things where they are.
    fn __sizeof__(&self) -> usize {
        self.0.bytes()
    }

    fn answer(&self, py: Python<'_>, letter: &[u8], run: Run<'_>) -> Result<Vec<u8>> {
        let (shard, letter) = (self.0.clone(), letter.to_vec());
        Ok(run.go(py, move |_| Ok(shard.answer(&letter)?))?.0)
    }

    fn derive(&self, py: Python<'_>, letter: &[u8], run: Run<'_>) -> Result<Self> {
        let (shard, letter) = (self.0.clone(), letter.to_vec());
        Ok(Self(run.go(py, move |_| Ok(shard.derive(&letter)?))?.0))
    }
}
