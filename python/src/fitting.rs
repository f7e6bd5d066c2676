//! Fitting and tuning.

use pyo3::prelude::*;
use representer::cluster::Distributed;
use representer::io::{Record, SavedModel};
use representer::oracle::Solver;
use representer::problem::ClassWeights;
use representer::tune::Search;
use representer::{Certified, Features, FitError, Options, Problem, Settings};
use serde_json::json;

use crate::arrays::{Data, Source};
use crate::errors::{Result, refusal};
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

enum Posed {
    Here(Problem),
    Held(Distributed),
}

impl Choices {
    fn pose(&self, data: Data) -> Result<Posed> {
        let gamma = match &data.rows {
            _ if !self.pools_gamma => self.parameters.gamma,
            Source::Here(rows) => Some(Settings::pooled_gamma(&rows.x, &data.weights)),
            Source::Held(rows) => Some(rows.pooled_gamma(&data.weights)?),
        };
        let settings = Settings {
            loss: Some(self.loss.parse()?),
            kernel: Some(self.kernel.parse()?),
            bias: self.bias.as_deref().map(str::parse).transpose()?,
            gamma,
            ..self.parameters
        };
        let class_weights = match (self.balances_classes, &self.class_weights[..]) {
            (true, _) => ClassWeights::Balanced,
            (false, []) => ClassWeights::Equal,
            (false, pairs) => ClassWeights::ByLabel(pairs.to_vec()),
        };
        let (source, y, configure) = data.into_parts();
        let configure = |builder| configure(builder).ignore_unused().class_weights(class_weights);
        Ok(match source {
            Source::Held(rows) => Posed::Held(rows.pose(y, settings, configure)?),
            Source::Here(rows) => {
                let builder = configure(Problem::builder(rows.x, y)).settings(settings);
                Posed::Here(rows.basis.into_iter().fold(builder, |builder, basis| builder.shared_bias(basis)).build()?)
            }
        })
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
    let is_small = |x: &Features| x.n_rows() <= BRIEF_ROWS && x.stored() <= BRIEF_VALUES;
    let is_brief = solver == Solver::Auto && matches!(&data.rows, Source::Here(rows) if is_small(&rows.x));
    let ((model, figures), log) = run.go_here_if(py, is_brief, move |options| {
        keep(match (choices.pose(data)?, start.as_ref().map(Model::model)) {
            (Posed::Here(problem), _) if choices.forbids_slack => problem.fit_without_slack(options),
            (Posed::Here(problem), Some(start)) if solver == Solver::Auto => problem.fit_from(start, options),
            (Posed::Here(problem), _) => solver.fit(&problem, options),
            _ if solver != Solver::Auto => return Err(refusal("the reference solvers need all the rows in memory")),
            (Posed::Held(problem), _) if choices.forbids_slack => problem.fit_without_slack(options),
            (Posed::Held(problem), start) => problem.fit(start, options),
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
        let formulation = match &problem {
            Posed::Here(problem) => problem.formulation(),
            Posed::Held(problem) => problem.formulation(),
        };
        let in_force = json!(describe(formulation, 0.0)?.parameters);
        let mut search = Search { criterion, df_cost, grid: Vec::new(), wants_df: false };
        for (name, values) in grid {
            let axis = (name.parse()?, values);
            search.grid.extend(in_force.get(name).map(|_| axis));
        }
        let tuning = match problem {
            Posed::Here(problem) => problem.tune(&search, options)?,
            Posed::Held(problem) => problem.tune(&search, options)?,
        };
        let record = json!({ "trials": tuning.trials, "validation": tuning.validation, "on_edge": tuning.on_edge, "stopped": tuning.stopped });
        let (model, figures) = keep(tuning.fit)?;
        Ok((model, figures, record.to_string()))
    };
    Ok(run.go(py, work)?.0)
}
