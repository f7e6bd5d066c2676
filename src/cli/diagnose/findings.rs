//! A diagnosis in words, for the terminal and the report alike.

use crate::cli::summary::{Score, describe};
use crate::cli::text::{Fact, rounded};
use crate::cli::training::Loaded;
use crate::diagnostics::{Derivative, Diagnosis, RowDiagnosis, State, Variable};
use crate::names::abridged;

pub(super) const INFLUENTIAL: usize = 5;
const LISTED_LINES: usize = 5;

pub(in crate::cli) struct Findings<'a> {
    pub loaded: &'a Loaded,
    pub diagnosis: Diagnosis,
    /// Whether the saved model was not certified.
    pub fell_short: bool,
}

impl Findings<'_> {
    fn rows(&self) -> impl Iterator<Item = &RowDiagnosis> {
        self.diagnosis.machines.iter().flat_map(|machine| &machine.rows)
    }

    pub(super) fn loo_score(&self) -> Score {
        Score::of(&self.loaded.problem, &self.diagnosis.loo_prediction)
    }

    fn n_estimated(&self) -> usize {
        self.diagnosis.is_loo_exact.iter().filter(|&&is_exact| !is_exact).count()
    }

    /// The lines of the rows that lie on a knot.
    pub(super) fn knot_lines(&self) -> Vec<u64> {
        let mut lines: Vec<u64> =
            self.rows().filter(|row| row.is_on_knot).map(|row| self.loaded.origin.lines[row.row]).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    pub(super) fn has_tied_rows(&self) -> bool {
        self.diagnosis.machines.iter().any(|machine| machine.has_tied_rows)
    }

    pub fn facts(&self) -> Vec<Fact> {
        let diagnosis = &self.diagnosis;
        let over = match diagnosis.machines.len() {
            1 => String::new(),
            count => format!(", over {count} machines"),
        };
        let estimate = |error: f64| format!(" ± {} (an estimate)", rounded(error, 2));
        let df = format!(
            "{}{}{over}",
            rounded(diagnosis.df(), 7),
            diagnosis.df_standard_error().map(estimate).unwrap_or_default()
        );
        let count = |&state: &State| (state, self.rows().filter(|row| row.state == state).count());
        let states: Vec<String> = State::ALL
            .iter()
            .map(count)
            .filter(|entry| entry.1 > 0)
            .map(|(state, count)| format!("{count} {state}"))
            .collect();
        let exactness = match self.n_estimated() {
            0 => "exact".to_owned(),
            count => format!("all rows, with estimates for {count}"),
        };
        let mut facts = vec![
            ("degrees of freedom", df),
            ("row states", format!("{}{over}", states.join(", "))),
            ("leave-one-out", format!("{} ({exactness})", describe(self.loo_score()))),
        ];
        if let Some((criteria, sigma2)) = diagnosis.criteria.and_then(|criteria| Some((criteria, criteria.sigma2()?))) {
            let figures = [
                ("noise variance σ²", Some(sigma2)),
                ("GCV", criteria.gcv()),
                ("Cp (SURE)", Some(criteria.cp(sigma2))),
                ("AIC", Some(criteria.aic(sigma2))),
                ("BIC", Some(criteria.bic(sigma2))),
            ];
            facts.extend(
                figures
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, rounded(value.filter(|value| value.is_finite())?, 7)))),
            );
        }
        facts
    }

    pub(super) fn name_of(&self, variable: Variable) -> String {
        match variable {
            Variable::C => "C".into(),
            Variable::Epsilon => "epsilon".into(),
            Variable::Gamma => "gamma".into(),
            Variable::Target(row) => format!("line {}", self.loaded.origin.lines[row]),
        }
    }

    /// Each table's title and rows, of which the first is its header.
    pub fn tables(&self) -> Vec<(&'static str, Vec<Vec<String>>)> {
        let with_header = |header: &[&str], rows: Vec<Vec<String>>| {
            [vec![header.iter().map(|&cell| cell.to_owned()).collect()], rows].concat()
        };
        // A sum over only some of the machines would pass for the whole.
        let machines = &self.diagnosis.machines;
        let is_known =
            |&by: &Variable| machines.iter().all(|machine| machine.derivatives.iter().any(|found| found.by == by));
        let derivatives = machines[0]
            .derivatives
            .iter()
            .map(|first| first.by)
            .filter(is_known)
            .map(|by| self.derivative_row(by))
            .collect();
        let influential =
            self.diagnosis.most_influential(INFLUENTIAL).into_iter().map(|row| self.influence_row(row)).collect();
        let tables = [
            ("Derivatives", with_header(&["by", "of the objective", "of f (root mean square)"], derivatives)),
            (
                "Most influential rows",
                with_header(&["line", "observed", "predicted", "if left out", "f moves by", "leverage"], influential),
            ),
        ];
        tables.into_iter().filter(|(_, rows)| rows.len() > 1).collect()
    }

    fn derivative_row(&self, by: Variable) -> Vec<String> {
        let all = self.diagnosis.machines.iter().flat_map(|machine| &machine.derivatives);
        let found: Vec<&Derivative> = all.filter(|derivative| derivative.by == by).collect();
        let fitted = || found.iter().flat_map(|derivative| &derivative.fitted);
        let size = (fitted().map(|value| value * value).sum::<f64>() / fitted().count() as f64).sqrt();
        vec![self.name_of(by), rounded(found.iter().map(|derivative| derivative.objective).sum(), 6), rounded(size, 4)]
    }

    fn influence_row(&self, row: usize) -> Vec<String> {
        let Diagnosis { prediction, loo_prediction, is_loo_exact, influence, leverage, .. } = &self.diagnosis;
        let value = |value: f64| self.loaded.label(value).unwrap_or_else(|| rounded(value, 5));
        vec![
            self.loaded.origin.lines[row].to_string(),
            value(self.loaded.problem.y()[row]),
            value(prediction[row]),
            format!("{}{}", value(loo_prediction[row]), if is_loo_exact[row] { "" } else { " (estimate)" }),
            rounded(influence[row], 4),
            rounded(leverage[row], 3),
        ]
    }

    /// What the figures must be read with.
    pub fn remarks(&self) -> Vec<String> {
        let (diagnosis, knots) = (&self.diagnosis, self.knot_lines());
        let on_knots = format!(
            "df is one-sided: {} on a knot of the loss (line {}), and counted on its flatter side.",
            if knots.len() == 1 { "1 row is".into() } else { format!("{} rows are", knots.len()) },
            abridged(knots.iter(), LISTED_LINES)
        );
        let remarks = [
            (
                self.fell_short,
                "The saved model is not certified. All of this describes the optimum that it fell short of.",
            ),
            (!knots.is_empty(), on_knots.as_str()),
            (
                self.has_tied_rows(),
                "df is one-sided: some rows on kinks are equal or dependent, and count by their rank.",
            ),
            (
                diagnosis.machines.iter().any(|machine| !machine.is_bias_fixed),
                "The bias is not unique, and df and the derivatives leave out its free part.",
            ),
            (
                diagnosis.df_standard_error().is_some(),
                "There are too many active rows to factor within --memory, so df is an estimate. Leverages and leave-one-out values are much rougher, and derivatives may be missing.",
            ),
            (
                diagnosis.criteria.is_some_and(|criteria| 2.0 * criteria.df > criteria.rows as f64),
                "df is over half the rows, where σ², GCV, Cp, AIC and BIC cannot be trusted.",
            ),
            (
                self.n_estimated() > 0,
                "An estimated leave-one-out value can be far off; `diagnose --exact-loo` refits for each.",
            ),
        ];
        remarks.into_iter().filter(|remark| remark.0).map(|remark| remark.1.to_owned()).collect()
    }
}
