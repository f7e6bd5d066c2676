//! The problem that a model answers, as the user is told it.

use serde_json::{Value, json};

use super::text::{Fact, counted, rounded, with_parameters};
use super::training::Loaded;
use crate::data::statistics::weighted_rows;
use crate::io::{Parameters, Record, Schema};
use crate::model::Model;
use crate::problem::Classes;

const LISTED_CLASSES: usize = 10;

pub(super) struct Statement<'a> {
    pub loaded: &'a Loaded,
    pub model: &'a Model,
    pub parameters: Parameters,
}

impl Statement<'_> {
    pub fn n_rows(&self) -> usize {
        weighted_rows(self.loaded.problem.weights()).len()
    }

    pub fn n_support(&self) -> usize {
        self.model.support_rows().len()
    }

    fn classes(&self) -> Option<&Classes> {
        self.loaded.problem.formulation().classes.as_ref()
    }

    fn class_names(&self) -> Option<Vec<String>> {
        let classes = self.classes()?;
        Some((0..classes.labels().len()).map(|class| classes.name(class)).collect())
    }

    fn scale(&self) -> &'static str {
        if self.loaded.problem.formulation().scaling.is_some() { "standard" } else { "none" }
    }

    /// With the checker's figures.
    pub fn json(&self, record: &Record) -> Value {
        let mut object = json!(record);
        object["parameters"] = json!(self.parameters);
        object["parameters"]["scale"] = json!(self.scale());
        object["n_support"] = json!(self.n_support());
        object["n_rows"] = json!(self.n_rows());
        object["n_features"] = json!(self.model.n_features());
        object["classes"] = json!(self.class_names());
        object["class_weights"] = json!(self.classes().map(Classes::weights));
        object
    }

    pub fn heading(&self) -> String {
        let task = if self.classes().is_some() { "Classification" } else { "Regression" };
        let target = match &self.loaded.schema {
            Schema::Table(table) => format!(" of {:?}", table.target()),
            Schema::Libsvm(_) => String::new(),
        };
        format!(
            "{task}{target} on {} and {}",
            counted(self.n_rows(), "row"),
            counted(self.model.n_features(), "feature")
        )
    }

    pub fn facts(&self) -> Vec<Fact> {
        let Parameters { loss, kernel, bias, c, .. } = self.parameters;
        let mut rows = Vec::from_iter(self.listed_classes().map(|classes| ("classes", classes)));
        rows.extend([
            ("loss", with_parameters(loss.name().as_str(), &loss.parameters())),
            ("kernel", with_parameters(kernel.name().as_str(), &kernel.parameters())),
            ("bias", bias.to_string()),
            ("C", rounded(c, 6)),
            ("scaling", self.scale().to_owned()),
            ("support vectors", format!("{} of {}", self.n_support(), counted(self.n_rows(), "row"))),
        ]);
        rows
    }

    fn listed_classes(&self) -> Option<String> {
        let (names, weights) = (self.class_names()?, self.classes()?.weights());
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
}
