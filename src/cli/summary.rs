//! What the user is told of a fit: what was fitted, how well, and what the certificate promises.

use std::path::Path;

use nalgebra::DMatrix;
use serde::Serialize;
use serde_json::{Value, json};

use super::console::{self, harmless};
use super::statement::Statement;
use super::text::{Fact, listing, rounded, upper_bound};
use super::training::Loaded;
use crate::data::statistics::weighted_rows;
use crate::error::Result;
use crate::io::{ModelFile, Parameters};
use crate::model::Model;
use crate::numeric::Sum;
use crate::problem::Problem;
use crate::solver::Stop;

/// How well a model fits its training rows, by weight.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub(super) enum Score {
    Classification { accuracy: f64 },
    Regression { rmse: f64, r_squared: Option<f64> },
}

impl Score {
    /// `fitted` holds the checker's values, if there is one machine.
    pub fn on_training_rows(problem: &Problem, model: &Model, fitted: Option<Vec<f64>>) -> Result<Self> {
        let predicted = match fitted {
            Some(values) => model.predictions_from(&DMatrix::from_vec(values.len(), 1, values)),
            None => model.predict_scaled(problem.x())?,
        };
        Ok(Self::of(problem, &predicted))
    }

    pub fn of(problem: &Problem, predicted: &[f64]) -> Self {
        let (y, weights) = (problem.y(), problem.weights());
        let (rows, total) = (weighted_rows(weights), Sum::of(weights.iter().copied()));
        let mean = |of: &dyn Fn(usize) -> f64| Sum::of(rows.iter().map(|&i| weights[i] * of(i))) / total;
        if problem.formulation().classes.is_some() {
            return Self::Classification { accuracy: mean(&|i| f64::from(predicted[i] == y[i])) };
        }
        let (error, centre) = (mean(&|i| (y[i] - predicted[i]).powi(2)), mean(&|i| y[i]));
        let varies = rows.iter().any(|&i| y[i] != y[rows[0]]);
        Self::Regression {
            rmse: error.sqrt(),
            r_squared: varies.then(|| 1.0 - error / mean(&|i| (y[i] - centre).powi(2))),
        }
    }
}

pub(super) struct Summary<'a> {
    pub file: &'a ModelFile,
    pub parameters: Parameters,
    pub loaded: &'a Loaded,
    pub score: Option<Score>,
    pub path: &'a Path,
}

impl Summary<'_> {
    fn statement(&self) -> Statement<'_> {
        Statement { loaded: self.loaded, model: self.file.model(), parameters: self.parameters }
    }

    pub fn json(&self) -> Value {
        let mut object = self.statement().json(self.file.record());
        object["training"] = json!(self.score);
        object["model"] = json!(self.path.display().to_string());
        object
    }

    pub fn text(&self, more: &[Fact]) -> String {
        let (table, path) = (listing(&[&self.facts(), more].concat()), harmless(&self.path.display().to_string()));
        format!("{}\n\n{table}\n{}\n\nSaved to {path}", self.heading(), self.promise())
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut rows = self.statement().facts();
        rows.extend(
            self.score.map(|score| ("training fit", format!("{} (expect worse on new rows)", describe(score)))),
        );
        let record = self.file.record();
        rows.extend(record.is_checked().then(|| ("objective", rounded(record.objective, 9))));
        rows
    }

    pub fn heading(&self) -> String {
        self.statement().heading()
    }

    pub fn promise(&self) -> String {
        let record = self.file.record();
        if !record.is_checked() {
            return "NOT CERTIFIED: the fit was interrupted, with no time to check it; `representer verify` will."
                .into();
        }
        let (gap, tol) = (format!("{:.1e}", record.relative_gap), rounded(self.parameters.tol, 6));
        let verdict = match record.stopped {
            None => format!("Certified optimal: the relative duality gap is {gap}, within the tolerance {tol}."),
            Some(why) => format!("NOT CERTIFIED: {why} at a relative duality gap of {gap}, with tolerance {tol}."),
        };
        format!(
            "{verdict}\nNo model with these settings has an objective below {}, and on the training rows\n\
             the kernel part of this fit is within {} of the best one's.\n\
             That says how well the problem was solved, not how well these settings predict.",
            rounded(record.dual_objective, 9),
            upper_bound(record.error_bound),
        )
    }

    pub fn warn(&self) {
        self.warnings().iter().for_each(|warning| console::say("warning", warning));
    }

    fn warnings(&self) -> Vec<String> {
        let remedy = |why: Stop| match why {
            Stop::Stalled | Stop::IterationLimit => "scale the features, lower C, or accept this gap with --tol",
            Stop::TimeLimit => "raise --time-limit, or accept this gap with --tol",
            Stop::Interrupted => "run it again to finish",
        };
        let path = self.path.display();
        let has_epsilon =
            self.parameters.loss.parameters().iter().any(|&(name, value)| name == "epsilon" && value > 0.0);
        match self.file.record().stopped {
            Some(why) => vec![format!("{why}, so {path} holds a model that is marked as not certified; {}", remedy(why))],
            None if self.statement().n_support() > 0 => Vec::new(),
            None if has_epsilon => vec!["there are no support vectors: epsilon covers every target, so the model is its bias alone; lower --epsilon".into()],
            None => vec!["there are no support vectors: the bias alone fits every row".into()],
        }
    }
}

pub(super) fn describe(score: Score) -> String {
    match score {
        Score::Classification { accuracy } => format!("{}% right", rounded(100.0 * accuracy, 4)),
        Score::Regression { rmse, r_squared } => {
            let explained = r_squared.map_or_else(String::new, |share| format!(", R² {}", rounded(share, 4)));
            format!("root mean squared error {}{explained}", rounded(rmse, 4))
        }
    }
}
