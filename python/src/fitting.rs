//! Fitting and tuning.

use pyo3::prelude::*;
use representer::io::{Record, SavedModel};
use representer::oracle::Solver;
use representer::problem::ClassWeights;
use representer::tune::Search;
use representer::{Certified, FitError, Options, Problem, Settings};
use serde_json::json;

use crate::arrays::{Data, n_values};
use crate::errors::Result;
use crate::model::{Figures, Model, describe};
use crate::running::Run;

/// A fit of up to this size takes about a millisecond.
const BRIEF_ROWS: usize = 400;
const BRIEF_VALUES: usize = 20_000;

/// The problem to pose on some data.
#[derive(FromPyObject)]
pub(crate) struct Choices {
    loss: String,
    kernel: String,
    bias: Option<String>,
    #[pyo3(from_py_with = parameters)]
    parameters: Settings,
    pools_gamma: bool,
    /// Whether `C` is infinite.
    forbids_slack: bool,
    balances_classes: bool,
    class_weights: Vec<(f64, f64)>,
}

fn parameters(object: &Bound<'_, PyAny>) -> PyResult<Settings> {
    let get = |name: &str| object.call_method1("get", (name,))?.extract::<Option<f64>>();
    Ok(Settings {
        c: get("C")?,
        epsilon: get("epsilon")?,
        delta: get("delta")?,
        sharpness: get("sharpness")?,
        quantile: get("quantile")?,
        gamma: get("gamma")?,
        degree: get("degree")?.map(|degree| degree as u32),
        coef0: get("coef0")?,
        nu: get("nu")?,
        ..Settings::default()
    })
}

impl Choices {
    fn pose(&self, data: Data) -> Result<Problem> {
        let settings = Settings {
            loss: Some(self.loss.parse()?),
            kernel: Some(self.kernel.parse()?),
            bias: self.bias.as_deref().map(str::parse).transpose()?,
            gamma: self
                .pools_gamma
                .then(|| Settings::pooled_gamma(&data.rows.x, &data.weights))
                .or(self.parameters.gamma),
            ..self.parameters
        };
        let class_weights = match (self.balances_classes, &self.class_weights[..]) {
            (true, _) => ClassWeights::Balanced,
            (false, []) => ClassWeights::Equal,
            (false, pairs) => ClassWeights::ByLabel(pairs.to_vec()),
        };
        let (basis, mut builder) = (data.rows.basis.clone(), data.into_builder());
        if let Some(basis) = basis {
            builder = builder.shared_bias(basis);
        }
        Ok(builder.settings(settings).ignore_unused().class_weights(class_weights).build()?)
    }
}

/// An unfinished fit is a result too, and its figures say so.
fn keep(outcome: std::result::Result<Certified, FitError>) -> Result<(Model, Figures)> {
    let (certificate, stopped, model) = match outcome {
        Ok(fit) => (*fit.certificate(), None, fit.into_model()),
        Err(FitError::Unfinished(fit)) => (*fit.certificate(), Some(fit.why()), fit.into_uncertified_model()),
        Err(invalid) => return Err(invalid.into()),
    };
    Ok((Model::fitted(model, certificate.tol())?, Figures::new(Record::of(&certificate, stopped), certificate.tol())))
}

/// Returns the model, its certificate, and the steps that each machine took.
#[pyfunction]
pub(crate) fn fit(
    py: Python<'_>,
    data: Data,
    choices: Choices,
    run: Run<'_>,
    solver: &str,
    start: Option<PyRef<'_, Model>>,
) -> Result<(Model, Figures, Vec<usize>)> {
    let (solver, start): (Solver, _) = (solver.parse()?, start.as_deref().cloned());
    let x = &data.rows.x;
    let is_brief = solver == Solver::Auto && x.n_rows() <= BRIEF_ROWS && n_values(x) <= BRIEF_VALUES;
    let ((model, figures), log) = run.go_here_if(py, is_brief, move |options| {
        let problem = choices.pose(data)?;
        keep(match start {
            _ if choices.forbids_slack => problem.fit_without_slack(options),
            Some(start) if solver == Solver::Auto => problem.fit_from(start.model(), options),
            _ => solver.fit(&problem, options),
        })
    })?;
    Ok((model, figures, log.iterations.into_values().collect()))
}

/// Returns the model, its certificate, and the search as JSON.
#[pyfunction]
pub(crate) fn tune(
    py: Python<'_>,
    data: Data,
    choices: Choices,
    run: Run<'_>,
    criterion: &str,
    df_cost: f64,
    grid: Vec<(String, Vec<f64>)>,
) -> Result<(Model, Figures, String)> {
    let criterion = criterion.parse()?;
    let work = move |options: &Options| {
        let problem = choices.pose(data)?;
        let in_force = json!(describe(problem.formulation(), 0.0)?.parameters);
        let mut search = Search { criterion, df_cost, grid: Vec::new(), wants_df: false };
        for (name, values) in grid {
            let axis = (name.parse()?, values);
            search.grid.extend(in_force.get(name).map(|_| axis));
        }
        let tuning = problem.tune(&search, options)?;
        let record = json!({ "trials": tuning.trials, "validation": tuning.validation, "on_edge": tuning.on_edge, "stopped": tuning.stopped });
        let (model, figures) = keep(tuning.fit)?;
        Ok((model, figures, record.to_string()))
    };
    Ok(run.go(py, work)?.0)
}
