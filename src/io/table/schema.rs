//! What a model remembers of the table that it was fitted on.

use serde::{Deserialize, Serialize};

use crate::io::{DataOptions, Header, Missing};

/// The columns of a training table, and how each became features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSchema {
    pub(super) has_header: bool,
    pub(super) target: String,
    pub(super) weight: Option<String>,
    pub(super) drop: Vec<String>,
    pub(super) missing: Missing,
    pub(super) missing_marks: Vec<String>,
    pub(super) columns: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Column {
    pub name: String,
    #[serde(flatten)]
    pub kind: Kind,
}

/// `fill` is what a missing cell is imputed with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(super) enum Kind {
    Number {
        fill: Option<f64>,
    },
    /// One feature for each category, in ascending order.
    Text {
        categories: Vec<String>,
        fill: usize,
    },
}

impl Kind {
    pub fn width(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Text { categories, .. } => categories.len(),
        }
    }
}

pub(super) fn default_missing_marks() -> Vec<String> {
    ["NA", "N/A", "#N/A", "NaN", "null"].map(String::from).to_vec()
}

impl TableSchema {
    /// For a model that was fitted on bare numbers: the features in order, then perhaps the target.
    pub(in crate::io) fn unnamed(n_features: usize) -> Self {
        let named = Self::of_numbers((1..=n_features).map(|k| k.to_string()), Some((n_features + 1).to_string()));
        Self { has_header: false, ..named }
    }

    /// For a model that was fitted on columns of numbers with these names. With no `target`, that is a
    /// table's last column.
    pub fn of_numbers(columns: impl IntoIterator<Item = String>, target: Option<String>) -> Self {
        Self {
            has_header: true,
            target: target.unwrap_or_default(),
            weight: None,
            drop: Vec::new(),
            missing: Missing::Error,
            missing_marks: default_missing_marks(),
            columns: columns.into_iter().map(|name| Column { name, kind: Kind::Number { fill: None } }).collect(),
        }
    }

    /// The options that read the training table, but for those that are given.
    pub(in crate::io) fn recall(&self, given: &DataOptions, has_named_classes: bool) -> DataOptions {
        let target = given.target.clone().or_else(|| Some(self.target.clone()).filter(|name| !name.is_empty()));
        DataOptions {
            header: given.header.or(Some(if self.has_header { Header::Yes } else { Header::No })),
            weight: given.weight.clone().or_else(|| self.weight.clone()),
            missing: given.missing.or(Some(self.missing)),
            missing_marks: given.missing_marks.clone().or_else(|| Some(self.missing_marks.clone())),
            categorical: target.clone().filter(|_| has_named_classes).into_iter().collect(),
            target,
            ..given.clone()
        }
    }

    /// The name of the target column.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The names of the columns that give features, in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// The column behind each feature, and the category that it marks if the column is of text.
    pub fn features(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.columns.iter().flat_map(|column| {
            (0..column.kind.width()).map(|k| match &column.kind {
                Kind::Number { .. } => (column.name.as_str(), None),
                Kind::Text { categories, .. } => (column.name.as_str(), Some(categories[k].as_str())),
            })
        })
    }

    pub(in crate::io) fn n_features(&self) -> usize {
        self.columns.iter().map(|column| column.kind.width()).sum()
    }

    /// The features that mark a category.
    pub(in crate::io) fn indicators(&self) -> Vec<usize> {
        self.features().enumerate().filter_map(|(k, (_, category))| category.map(|_| k)).collect()
    }

    /// Whether a deserialised value keeps the promises of this type.
    pub(in crate::io) fn is_consistent(&self) -> bool {
        self.columns.iter().all(|column| match &column.kind {
            Kind::Number { .. } => true,
            Kind::Text { categories, fill } => *fill < categories.len() && categories.is_sorted_by(|a, b| a < b),
        })
    }
}
