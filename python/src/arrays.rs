//! NumPy arrays to the library's types, and back.

use std::collections::HashMap;
use std::sync::Arc;

use nalgebra::DMatrix;
use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use representer::bias::Basis;
use representer::cluster::HeldRows;
use representer::problem::ProblemBuilder;
use representer::{Features, Row};

use crate::cluster::Held;
use crate::errors::{Result, refusal};

pub(crate) fn to_vec<T: Element + Copy>(array: &PyReadonlyArray1<'_, T>) -> Vec<T> {
    array.as_array().to_vec()
}

/// A dense array, or the row starts, columns, values and width of a sparse matrix.
#[derive(FromPyObject)]
pub(crate) enum Matrix<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    Sparse(PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, f64>, usize),
}

impl Matrix<'_> {
    pub fn features(&self) -> Result<Features> {
        Ok(match self {
            Self::Dense(array) => {
                let view = array.as_array();
                Features::dense(view.as_standard_layout().into_owned().into_raw_vec_and_offset().0, view.ncols())
            }
            Self::Sparse(starts, columns, values, width) => {
                Features::sparse(to_vec(starts), to_vec(columns), to_vec(values), *width)
            }
        }?)
    }
}

/// In the form that [`Matrix`] takes.
pub(crate) fn from_features<'py>(py: Python<'py>, x: &Features) -> PyResult<Bound<'py, PyAny>> {
    let (columns, values): (Vec<u32>, Vec<f64>) =
        x.rows().flat_map(Row::entries).map(|(k, value)| (k as u32, value)).unzip();
    if !x.is_sparse() {
        let width = x.n_columns();
        return Array2::from_shape_fn((x.n_rows(), width), |(i, k)| values[i * width + k])
            .into_pyarray(py)
            .into_bound_py_any(py);
    }
    let mut starts = vec![0];
    x.rows().for_each(|row| starts.push(starts[starts.len() - 1] + row.stored()));
    (starts.into_pyarray(py), columns.into_pyarray(py), values.into_pyarray(py), x.n_columns()).into_bound_py_any(py)
}

pub(crate) fn from_matrix<'py>(py: Python<'py>, matrix: &DMatrix<f64>) -> Bound<'py, PyArray2<f64>> {
    Array2::from_shape_fn(matrix.shape(), |at| matrix[at]).into_pyarray(py)
}

/// A user's basis, which Python has evaluated on the rows at hand. So no thread waits on the interpreter.
#[derive(Debug)]
pub(crate) struct Table {
    size: usize,
    values: HashMap<Vec<(usize, u64)>, Vec<f64>>,
}

fn key(row: Row<'_>) -> Vec<(usize, u64)> {
    row.non_zeros().map(|(column, value)| (column, value.to_bits())).collect()
}

impl Table {
    pub fn empty(size: usize) -> Self {
        Self { size, values: HashMap::new() }
    }

    fn new(x: &Features, basis: &Features) -> Result<Self> {
        let mut table = Self::empty(basis.n_columns());
        for (row, values) in x.rows().zip(basis.rows()) {
            let values: Vec<f64> = values.entries().map(|entry| entry.1).collect();
            let known = table.values.entry(key(row)).or_insert_with(|| values.clone());
            // Vector instructions can round the same row in two ways.
            if known.iter().zip(values).any(|(known, value)| (known - value).abs() > 1e-12 * value.abs().max(1.0)) {
                return Err(refusal("the bias gives different values for two rows that are equal to the kernel"));
            }
        }
        Ok(table)
    }
}

impl Basis for Table {
    fn size(&self, _: usize) -> usize {
        self.size
    }

    fn evaluate(&self, x: Row<'_>, values: &mut [f64]) {
        match self.values.get(&key(x)) {
            Some(known) => values.copy_from_slice(known),
            None => values.fill(f64::NAN),
        }
    }
}

/// Features, and the values on them of a user's basis if there is one.
pub(crate) struct Rows {
    pub x: Features,
    pub basis: Option<Arc<Table>>,
}

impl FromPyObject<'_, '_> for Rows {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (x, basis): (Matrix<'_>, Option<Matrix<'_>>) = object.extract()?;
        let x = x.features()?;
        let basis = basis.map(|basis| Table::new(&x, &basis.features()?)).transpose()?;
        Ok(Self { x, basis: basis.map(Arc::new) })
    }
}

/// Training rows.
#[derive(FromPyObject)]
pub(crate) struct Data {
    pub rows: Source,
    #[pyo3(from_py_with = numbers)]
    y: Vec<f64>,
    #[pyo3(from_py_with = numbers)]
    pub weights: Vec<f64>,
    class_names: Option<Vec<String>>,
}

pub(crate) enum Source {
    Here(Rows),
    Held(HeldRows),
}

impl FromPyObject<'_, '_> for Source {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let x = object.get_item(0)?;
        Ok(if x.hasattr("sizes")? { Self::Held(x.extract::<Held>()?.0) } else { Self::Here(object.extract()?) })
    }
}

fn numbers(object: &Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
    Ok(to_vec(&object.extract()?))
}

impl Data {
    /// The rows, the targets, and what gives a builder the rest.
    pub fn into_parts(self) -> (Source, Vec<f64>, impl FnOnce(ProblemBuilder) -> ProblemBuilder) {
        let configure = |builder: ProblemBuilder| match self.class_names {
            Some(names) => builder.weights(self.weights).class_names(names),
            None => builder.weights(self.weights),
        };
        (self.rows, self.y, configure)
    }
}
