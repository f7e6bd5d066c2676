//! A diagnosis as one JSON object, in which each array has an entry for every training row.

use serde::Serialize;
use serde_json::{Value, json};

use super::findings::{Findings, INFLUENTIAL};
use crate::cli::summary::Summary;
use crate::diagnostics::{Derivative, MachineDiagnosis, RowDiagnosis};

pub(super) fn json(summary: &Summary<'_>, findings: &Findings<'_>) -> Value {
    let Findings { loaded, diagnosis, fell_short } = findings;
    let (lines, knots) = (&loaded.origin.lines, findings.knot_lines());
    let is_named = loaded.problem.formulation().classes.as_ref().is_some_and(|classes| classes.are_named());
    let labelled = |values: &[f64]| -> Value {
        values.iter().map(|&value| if is_named { json!(loaded.label(value)) } else { json!(value) }).collect()
    };
    let (criteria, sigma2) = (diagnosis.criteria, diagnosis.criteria.and_then(|criteria| criteria.sigma2()));
    let with_noise = criteria.zip(sigma2);
    let machine = |machine: &MachineDiagnosis| json!({ "classes": machine.classes, "df": machine.df });
    let mut entries = vec![
        ("certified", json!(!fell_short)),
        ("df", json!(diagnosis.df())),
        ("df_is_estimate", json!(diagnosis.df_standard_error().is_some())),
        ("df_standard_error", json!(diagnosis.df_standard_error())),
        ("df_is_one_sided", json!(!knots.is_empty() || findings.has_tied_rows())),
        ("knot_lines", json!(knots)),
        ("sigma2", json!(sigma2)),
        ("gcv", json!(criteria.and_then(|criteria| criteria.gcv()))),
        ("cp", json!(with_noise.map(|(criteria, sigma2)| criteria.cp(sigma2)))),
        ("aic", json!(with_noise.map(|(criteria, sigma2)| criteria.aic(sigma2)))),
        ("bic", json!(with_noise.map(|(criteria, sigma2)| criteria.bic(sigma2)))),
        ("loo", json!(findings.loo_score())),
        ("influential_lines", diagnosis.most_influential(INFLUENTIAL).iter().map(|&row| lines[row]).collect()),
        ("remarks", json!(findings.remarks())),
        ("machines", diagnosis.machines.iter().map(machine).collect()),
        ("line", json!(lines)),
        ("prediction", labelled(&diagnosis.prediction)),
        ("loo_prediction", labelled(&diagnosis.loo_prediction)),
        ("loo_is_exact", json!(diagnosis.is_loo_exact)),
        ("leverage", json!(diagnosis.leverage)),
        ("influence", json!(diagnosis.influence)),
    ];
    match &diagnosis.machines[..] {
        [only] => entries.extend(of_one_machine(only, findings)),
        _ => entries.push((
            "loo_decision",
            diagnosis.loo_decision.row_iter().map(|row| row.iter().copied().collect::<Value>()).collect(),
        )),
    }
    let mut object = summary.json();
    entries.into_iter().for_each(|(key, value)| object[key] = value);
    object
}

fn of_one_machine(machine: &MachineDiagnosis, findings: &Findings<'_>) -> Vec<(&'static str, Value)> {
    let n = findings.diagnosis.leverage.len();
    let column = |of: fn(&RowDiagnosis) -> f64| by_row(machine, n, machine.rows.iter().map(of));
    let derivative = |Derivative { by, objective, fitted }: &Derivative| {
        (findings.name_of(*by), json!({ "objective": objective, "fitted": by_row(machine, n, fitted.iter()) }))
    };
    let mut entries = vec![
        ("residual", column(|row| row.residual)),
        (
            if machine.classes.is_some() { "pseudo_margin" } else { "pseudo_residual" },
            column(|row| row.pseudo_residual),
        ),
        ("coefficient", column(|row| row.coefficient)),
        ("state", by_row(machine, n, machine.rows.iter().map(|row| row.state))),
        ("derivatives", Value::Object(machine.derivatives.iter().map(derivative).collect())),
    ];
    if machine.classes.is_some() {
        let loo = &findings.diagnosis.loo_decision;
        // A row without weight is already left out.
        let mut decision = loo.as_slice().to_vec();
        machine.rows.iter().for_each(|row| decision[row.row] = row.fitted);
        entries.extend([("decision", json!(decision)), ("loo_decision", json!(loo.as_slice()))]);
    }
    entries
}

/// Rows without weight get `null`.
fn by_row(machine: &MachineDiagnosis, n: usize, values: impl Iterator<Item = impl Serialize>) -> Value {
    let mut all = vec![Value::Null; n];
    machine.rows.iter().zip(values).for_each(|(row, value)| all[row.row] = json!(value));
    Value::Array(all)
}
