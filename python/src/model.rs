//! A fitted model: to and from arrays and files, and its predictions.

use std::borrow::Cow;
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use nalgebra::DMatrix;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};
use representer::bias::Bias;
use representer::io::{DataOptions, Description, ModelFile, NewRows, Record, SavedModel, Schema, TableSchema};
use representer::model::Machine;
use representer::problem::Formulation;
use representer::{Features, Stop};

use crate::arrays::{Matrix, Rows, Table, from_features, from_matrix, to_vec};
use crate::errors::{Result, refusal};
use crate::running::Run;

/// A prediction of up to this many terms takes well under a millisecond.
const BRIEF_TERMS: usize = 20_000_000;

/// The classes, the support vectors used, their coefficients, and the bias.
type MachineIn<'py> =
    (Option<[usize; 2]>, PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, f64>);
type MachineOut<'py> =
    (Option<[usize; 2]>, Bound<'py, PyArray1<usize>>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>);

/// A basis of the user's is described as no bias, although the machines have coefficients for it.
#[pyclass(frozen, module = "representer._representer")]
#[derive(Clone)]
pub(crate) struct Model {
    model: Arc<representer::Model>,
    description: Description,
}

/// The figures of a certificate, as Python holds them.
#[derive(FromPyObject, IntoPyObject)]
pub(crate) struct Figures {
    certified: bool,
    objective: f64,
    dual_objective: f64,
    gap: f64,
    relative_gap: f64,
    error_bound: f64,
    tol: f64,
    stopped: Option<String>,
}

impl Figures {
    pub fn new(record: Record, tol: f64) -> Self {
        let Record { certified, stopped, objective, dual_objective, gap, relative_gap, error_bound } = record;
        let stopped = serde_json::json!(stopped).as_str().map(String::from);
        Self { certified, objective, dual_objective, gap, relative_gap, error_bound, tol, stopped }
    }

    pub fn record(&self) -> Result<Record> {
        let Self { certified, objective, dual_objective, gap, relative_gap, error_bound, .. } = *self;
        let stopped: Option<Stop> = serde_json::from_value(serde_json::json!(self.stopped))?;
        Ok(Record { certified, stopped, objective, dual_objective, gap, relative_gap, error_bound })
    }
}

pub(crate) fn describe(formulation: &Formulation, tol: f64) -> Result<Description> {
    let bias = Arc::new(formulation.bias.spec().unwrap_or(Bias::None));
    Ok(Description::of(&Formulation { bias, ..formulation.clone() }, tol)?)
}

impl Model {
    pub fn fitted(model: representer::Model, tol: f64) -> Result<Self> {
        Ok(Self { description: describe(model.formulation(), tol)?, model: Arc::new(model) })
    }

    /// The model, with a user's basis as it is on these rows.
    pub fn on(&self, rows: &Rows) -> Result<Cow<'_, representer::Model>> {
        let (model, Some(basis)) = (&self.model, rows.basis.clone()) else { return Ok(Cow::Borrowed(&self.model)) };
        let formulation = Formulation { bias: basis, ..model.formulation().clone() };
        let (vectors, machines) = (model.support_vectors().clone(), model.machines().to_vec());
        let rebased = representer::Model::assemble(formulation, model.n_features(), vectors, machines)?;
        Ok(Cow::Owned(rebased.with_support_rows(model.support_rows().to_vec())?))
    }
}

impl SavedModel for Model {
    fn model(&self) -> &representer::Model {
        &self.model
    }

    fn schema(&self) -> Option<&Schema> {
        self.description.data.as_ref()
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(
        description: &str,
        n_features: usize,
        support_rows: PyReadonlyArray1<'_, usize>,
        support_vectors: Matrix<'_>,
        machines: Vec<MachineIn<'_>>,
    ) -> Result<Self> {
        let description: Description = serde_json::from_str(description)?;
        let machine = |(classes, support, a, b): &MachineIn<'_>| {
            Machine::from_terms(*classes, to_vec(support).into_iter().zip(to_vec(a)), &to_vec(b))
        };
        let (mut formulation, machines) =
            (description.formulation()?, machines.iter().map(machine).collect::<Vec<_>>());
        if let (Bias::None, Some(size @ 1..)) =
            (description.parameters.bias, machines.first().map(|first| first.bias().len()))
        {
            formulation.bias = Arc::new(Table::empty(size));
        }
        let model = representer::Model::assemble(formulation, n_features, support_vectors.features()?, machines)?;
        Ok(Self { model: Arc::new(model.with_support_rows(to_vec(&support_rows))?), description })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        let parts = (
            self.description()?,
            self.n_features(),
            self.support_rows(py),
            self.support_vectors(py)?,
            self.machines(py),
        );
        Ok((py.get_type::<Self>(), parts.into_pyobject(py)?))
    }

    /// JSON, with the keys of the model file.
    fn description(&self) -> Result<String> {
        Ok(serde_json::to_string(&self.description)?)
    }

    fn gamma(&self) -> Option<f64> {
        let parameters = self.model.formulation().kernel.spec()?.parameters();
        parameters.into_iter().find(|parameter| parameter.0 == "gamma").map(|parameter| parameter.1)
    }

    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn support_rows<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        self.model.support_rows().to_pyarray(py)
    }

    fn support_vectors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        from_features(py, self.model.support_vectors())
    }

    fn machines<'py>(&self, py: Python<'py>) -> Vec<MachineOut<'py>> {
        let parts = |machine: &Machine| {
            (
                machine.classes(),
                machine.support().to_pyarray(py),
                machine.coefficients().to_pyarray(py),
                machine.bias().to_pyarray(py),
            )
        };
        self.model.machines().iter().map(parts).collect()
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        output: String,
        rows: Rows,
        run: Run<'_>,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        let vectors = self.model.support_vectors();
        let is_brief = (rows.x.n_rows() + 64) * (vectors.stored() + 16 * vectors.n_rows()) <= BRIEF_TERMS;
        let shared = self.clone();
        let evaluate = move |_: &_| {
            let (model, x) = (shared.on(&rows)?, &rows.x);
            Ok(match output.as_str() {
                "prediction" => DMatrix::from_vec(x.n_rows(), 1, model.predict(x)?),
                "decision" => model.decision(x)?,
                "probability" => model.probabilities(x)?,
                _ => model.machine_values(x)?,
            })
        };
        Ok(from_matrix(py, &run.go_here_if(py, is_brief, evaluate)?.0))
    }

    /// Turns a table into features as the command does, in batches.
    fn encode<'py>(&self, py: Python<'py>, table: Vec<u8>) -> Result<Vec<Bound<'py, PyAny>>> {
        let read = || -> Result<Vec<Features>> {
            let mut rows = NewRows::from_reader("X", Cursor::new(table), self, &DataOptions::default())?;
            let complete = |batch: representer::io::Batch| match batch.is_usable.contains(&false) {
                true => Err(refusal("X has missing cells, and this model leaves such rows out; drop them first")),
                false => Ok(batch.x),
            };
            std::iter::from_fn(|| rows.next_batch().transpose()).map(|batch| complete(batch?)).collect()
        };
        Ok(py.detach(read)?.iter().map(|x| from_features(py, x)).collect::<PyResult<_>>()?)
    }

    fn save(
        &self,
        py: Python<'_>,
        path: PathBuf,
        figures: Figures,
        columns: Option<Vec<String>>,
        target: Option<String>,
    ) -> Result<()> {
        let mut file = ModelFile::recorded((*self.model).clone(), figures.record()?, figures.tol);
        let named = columns.map(|columns| Schema::Table(TableSchema::of_numbers(columns, target)));
        if let Some(schema) = self.description.data.clone().or(named) {
            file = file.with_schema(schema);
        }
        Ok(py.detach(|| file.save(&path))?)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<(Self, Figures)> {
        let file = py.detach(|| ModelFile::load(&path))?;
        let description = file.description()?;
        let figures = Figures::new(*file.record(), description.parameters.tol);
        Ok((Self { model: Arc::new(file.model().clone()), description }, figures))
    }
}
