//! Verifying and diagnosing a model on its training data.

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use representer::Problem;
use representer::diagnostics::{MachineDiagnosis, Request};
use representer::io::{Record, SavedModel};
use representer::verification::{Shortfall, Verification};

use crate::arrays::{Data, Source, from_matrix};
use crate::errors::{Result, refusal};
use crate::model::{Figures, Model};
use crate::running::Run;

/// Poses the model's own problem on rows that are here, and works on both.
fn audit<T>(model: &Model, data: Data, work: impl FnOnce(&Problem, &representer::Model) -> Result<T>) -> Result<T> {
    let (Source::Here(rows), y, configure) = data.into_parts() else {
        return Err(refusal("this needs all the rows in memory"));
    };
    let model = model.on(&rows)?;
    work(&configure(Problem::builder(rows.x, y)).formulation(model.formulation().clone()).build()?, &model)
}

#[derive(IntoPyObject)]
pub(crate) struct Findings {
    feasible: bool,
    repair: f64,
    fixed_point_residual: f64,
    worst_rows: Vec<usize>,
    optimum: Option<f64>,
    changed_predictions: Option<usize>,
    causes: Vec<String>,
    enclosure: Option<(f64, f64)>,
    proved: Option<bool>,
}

#[pyfunction]
pub(crate) fn verify(
    py: Python<'_>,
    model: &Model,
    data: Data,
    run: Run<'_>,
    rigorous: bool,
) -> Result<(Figures, Findings)> {
    let model = model.clone();
    let (found, _) = run.go(py, move |options| match &data.rows {
        Source::Held(rows) if !rigorous => {
            let (rows, (_, y, configure)) = (rows.clone(), data.into_parts());
            Ok(rows.verify(y, configure, model.model(), options)?)
        }
        _ if rigorous => audit(&model, data, |problem, model| Ok(problem.verify_rigorously(model, options)?)),
        _ => audit(&model, data, |problem, model| Ok(problem.verify(model, options)?)),
    })?;
    let proved = found.is_proved();
    let Verification { certificate, feasibility, fixed_point_residual, worst_rows, shortfall, proof, .. } = found;
    let shortfall: Option<&Shortfall> = shortfall.as_ref();
    let findings = Findings {
        feasible: feasibility.feasible,
        repair: feasibility.repair,
        fixed_point_residual,
        worst_rows: worst_rows.iter().map(|violation| violation.row).collect(),
        optimum: shortfall.map(|short| short.optimum.objective()),
        changed_predictions: shortfall.map(|short| short.changed_predictions),
        causes: shortfall.iter().flat_map(|short| &short.causes).map(ToString::to_string).collect(),
        enclosure: proof.map(|proof| (proof.optimum.low, proof.optimum.high)),
        proved,
    };
    let record = Record::of(&certificate, shortfall.and_then(|short| short.stopped));
    Ok((Figures::new(record, certificate.tol()), findings))
}

type Vector<'py> = Bound<'py, PyArray1<f64>>;

#[derive(IntoPyObject)]
pub(crate) struct Diagnosis<'py> {
    df: f64,
    df_standard_error: Option<f64>,
    sigma2: Option<f64>,
    gcv: Option<f64>,
    cp: Option<f64>,
    aic: Option<f64>,
    bic: Option<f64>,
    prediction: Vector<'py>,
    loo_prediction: Vector<'py>,
    loo_decision: Bound<'py, PyArray2<f64>>,
    loo_is_exact: Bound<'py, PyArray1<bool>>,
    leverage: Vector<'py>,
    influence: Vector<'py>,
    df_is_one_sided: bool,
}

/// `figures` are those of the model's fit, if they are known.
#[pyfunction]
pub(crate) fn diagnose<'py>(
    py: Python<'py>,
    model: &Model,
    data: Data,
    run: Run<'_>,
    figures: Option<Figures>,
    exact_loo: bool,
) -> Result<Diagnosis<'py>> {
    let model = model.clone();
    let (found, _) = run.go(py, move |options| {
        audit(&model, data, |problem, model| {
            Ok(problem.diagnose(&Request { start: Some(model), exact_loo, ..Request::default() }, options)?)
        })
    })?;
    if figures
        .map(|figures| figures.record())
        .transpose()?
        .is_some_and(|record| !record.admits(found.fit.certificate()))
    {
        return Err(refusal("the estimator was not fitted on these rows; give the X, y and sample_weight of its fit"));
    }
    let with_noise = found.criteria.and_then(|criteria| Some((criteria, criteria.sigma2()?)));
    let is_one_sided =
        |machine: &MachineDiagnosis| machine.has_tied_rows || machine.rows.iter().any(|row| row.is_on_knot);
    Ok(Diagnosis {
        df: found.df(),
        df_standard_error: found.df_standard_error(),
        df_is_one_sided: found.machines.iter().any(is_one_sided),
        sigma2: with_noise.map(|(_, sigma2)| sigma2),
        gcv: found.criteria.and_then(|criteria| criteria.gcv()),
        cp: with_noise.map(|(criteria, sigma2)| criteria.cp(sigma2)),
        aic: with_noise.map(|(criteria, sigma2)| criteria.aic(sigma2)),
        bic: with_noise.map(|(criteria, sigma2)| criteria.bic(sigma2)),
        prediction: found.prediction.into_pyarray(py),
        loo_prediction: found.loo_prediction.into_pyarray(py),
        loo_decision: from_matrix(py, &found.loo_decision),
        loo_is_exact: found.is_loo_exact.into_pyarray(py),
        leverage: found.leverage.into_pyarray(py),
        influence: found.influence.into_pyarray(py),
    })
}
