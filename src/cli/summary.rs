//! What the user is told of a fit: what was fitted, how well, and what the certificate promises.

use std::path::Path;

use nalgebra::DMatrix;
use serde::Serialize;
use serde_json::{Value, json};

use super::console::{self, harmless};
use super::text::{Fact, counted, listing, rounded, with_parameters};
use super::training::Loaded;
use crate::certificate::Certified;
use crate::data::statistics::weighted_rows;
use crate::error::Result;
use crate::io::{ModelFile, Parameters, Schema};
use crate::numeric::Sum;
use crate::problem::Problem;
use crate::solver::Stop;

const LISTED_CLASSES: usize = 10;

/// How well a model fits its training rows, by weight.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub(super) enum Score {
    Classification { accuracy: f64 },
    Regression { rmse: f64, r_squared: Option<f64> },
}

impl Score {
    pub fn on_training_rows(problem: &Problem, fit: &Certified) -> Result<Self> {
        let values = match fit.fitted_values() {
            Some(values) => DMatrix::from_column_slice(values.len(), 1, values),
            None => fit.model().values_on_scaled(problem.x())?,
        };
        Ok(Self::of(problem, &fit.model().predictions_from(&values)))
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
    fn n_rows(&self) -> usize {
        weighted_rows(self.loaded.problem.weights()).len()
    }

    fn n_support(&self) -> usize {
        self.file.model().support_rows().len()
    }

    fn class_names(&self) -> Option<Vec<String>> {
        let classes = self.loaded.problem.formulation().classes.as_ref()?;
        Some((0..classes.labels().len()).map(|class| classes.name(class)).collect())
    }

    fn scale(&self) -> &'static str {
        if self.loaded.problem.formulation().scaling.is_some() { "standard" } else { "none" }
    }

    pub fn json(&self) -> Value {
        let mut object = json!(self.file.record());
        object["parameters"] = json!(self.parameters);
        object["parameters"]["scale"] = json!(self.scale());
        object["n_support"] = json!(self.n_support());
        object["n_rows"] = json!(self.n_rows());
        object["n_features"] = json!(self.file.model().n_features());
        object["classes"] = json!(self.class_names());
        object["class_weights"] =
            json!(self.loaded.problem.formulation().classes.as_ref().map(|classes| classes.weights()));
        object["training"] = json!(self.score);
        object["model"] = json!(self.path.display().to_string());
        object
    }

    pub fn text(&self, more: &[Fact]) -> String {
        let (table, path) = (listing(&[&self.facts(), more].concat()), harmless(&self.path.display().to_string()));
        format!("{}\n\n{table}\n{}\n\nSaved to {path}", self.heading(), self.promise())
    }

    pub fn facts(&self) -> Vec<Fact> {
        let Parameters { loss, kernel, bias, c, .. } = self.parameters;
        let mut rows = Vec::new();
        rows.extend(self.classes().map(|classes| ("classes", classes)));
        rows.extend([
            ("loss", with_parameters(loss.name().as_str(), &loss.parameters())),
            ("kernel", with_parameters(kernel.name().as_str(), &kernel.parameters())),
            ("bias", bias.to_string()),
            ("C", rounded(c, 6)),
            ("scaling", self.scale().to_owned()),
            ("support vectors", format!("{} of {}", self.n_support(), counted(self.n_rows(), "row"))),
        ]);
        rows.extend(
            self.score.map(|score| ("training fit", format!("{} (expect worse on new rows)", describe(score)))),
        );
        rows.push(("objective", rounded(self.file.record().objective, 9)));
        rows
    }

    pub fn heading(&self) -> String {
        let task = if self.class_names().is_some() { "Classification" } else { "Regression" };
        let target = match self.file.schema() {
            Some(Schema::Table(table)) => format!(" of {:?}", table.target()),
            _ => String::new(),
        };
        format!(
            "{task}{target} on {} and {}",
            counted(self.n_rows(), "row"),
            counted(self.file.model().n_features(), "feature")
        )
    }

    fn classes(&self) -> Option<String> {
        let (names, weights) = (self.class_names()?, self.loaded.problem.formulation().classes.as_ref()?.weights());
        let weighted = |(name, &weight): (&String, &f64)| match weight {
            1.0 => name.clone(),
            _ => format!("{name} (weight {})", rounded(weight, 6)),
        };
        let listed = names.iter().zip(weights).take(LISTED_CLASSES).map(weighted).collect::<Vec<_>>().join(", ");
        Some(match names.len() {
            2 => format!("{listed}; the second is the positive class"),
            count if count <= LISTED_CLASSES => format!("{listed}; fitted one against one"),
            count => format!("{listed} and {} more; fitted one against one", count - LISTED_CLASSES),
        })
    }

    pub fn promise(&self) -> String {
        let record = self.file.record();
        let (gap, tol) = (format!("{:.1e}", record.relative_gap), rounded(self.parameters.tol, 6));
        let verdict = match record.stopped {
            None => format!("Certified optimal: the relative duality gap is {gap}, within the tolerance {tol}."),
            Some(why) => format!("NOT CERTIFIED: {why} at a relative duality gap of {gap}, with tolerance {tol}."),
        };
        format!(
            "{verdict}\nNo model with these settings has an objective below {}, and on the training rows\n\
             the kernel part of this fit is within {:.1e} of the best one's.\n\
             That says how well the problem was solved, not how well these settings predict.",
            rounded(record.dual_objective, 9),
            record.error_bound,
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
            None if self.n_support() > 0 => Vec::new(),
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
