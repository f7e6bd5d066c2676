//! Training data from a file.

use std::io::Read;
use std::path::Path;

use super::source::Source;
use super::{DataOptions, Format, SavedModel, Schema, libsvm, table};
use crate::data::Features;
use crate::error::{Error, Place, Result};
use crate::loss::LossName;
use crate::problem::{Classes, Problem, ProblemBuilder};

/// Where rows came from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The file.
    pub file: Place,
    /// The line of each row.
    pub lines: Vec<u64>,
}

impl Origin {
    /// Puts the file and line in place of the row's position, if the error names one.
    pub fn locate(&self, error: Error) -> Error {
        match error {
            Error::Row { row, cause } if row < self.lines.len() => self.file.line(self.lines[row]).error(cause),
            Error::Shape(_) | Error::NoWeight | Error::OneClass { .. } | Error::NoMinimiser { .. } => {
                self.file.error(error.to_string())
            }
            other => other,
        }
    }
}

/// The training rows of a file.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The features, with text columns one-hot encoded, and not scaled.
    pub x: Features,
    /// The targets; for a target of text, positions in `class_names`.
    pub y: Vec<f64>,
    /// The values of a target of text, in ascending order.
    pub class_names: Option<Vec<String>>,
    /// The row weights, if a column gives them.
    pub weights: Option<Vec<f64>>,
    /// How the features were made.
    pub schema: Schema,
    /// Where each row came from.
    pub origin: Origin,
    /// What was decided or left out, for the user to read.
    pub notes: Vec<String>,
}

impl Dataset {
    /// Reads a table or a LIBSVM file, gzipped or not. The path `-` is the standard input.
    ///
    /// # Errors
    ///
    /// Fails, naming the line and the column, on anything that cannot be read without guessing.
    pub fn read(path: &Path, options: &DataOptions) -> Result<Self> {
        Self::from_source(Source::open(path)?, options, None)
    }

    /// Reads a model's training data again, as it was read then but for the options that are given.
    ///
    /// # Errors
    ///
    /// As for [`Dataset::read`], and if the file is of another kind or lacks one of the model's columns.
    pub fn read_for(model: &dyn SavedModel, path: &Path, options: &DataOptions) -> Result<Self> {
        let formulation = model.model().formulation();
        let options = match model.schema() {
            Some(Schema::Table(table)) => {
                table.recall(options, formulation.classes.as_ref().is_some_and(Classes::are_named))
            }
            _ => DataOptions { precomputed: formulation.is_precomputed(), ..options.clone() },
        };
        let mut data = Self::from_source(Source::open(path)?, &options, Some(model))?;
        if model.has_whole_labels() && data.y.iter().any(|label| label.fract() != 0.0) {
            data.y.iter_mut().for_each(|label| *label = label.trunc());
            data.notes.push("the labels are cut down to whole numbers, as svm-train does".into());
        }
        Ok(data)
    }

    /// Like [`Dataset::read`], from any bytes. `name` is for messages.
    ///
    /// # Errors
    ///
    /// As for [`Dataset::read`].
    pub fn from_reader(name: &str, bytes: impl Read + Send + Sync + 'static, options: &DataOptions) -> Result<Self> {
        Self::from_source(Source::new(Place::file(name), bytes)?, options, None)
    }

    fn from_source(source: Source, options: &DataOptions, model: Option<&dyn SavedModel>) -> Result<Self> {
        let known = model.and_then(SavedModel::schema);
        let is_table =
            options.format.map_or_else(|| !libsvm::is_libsvm(&source.head), |format| format == Format::Table);
        match (is_table, known) {
            (true, None) => table::read_training(source, options, None),
            (true, Some(Schema::Table(known))) => table::read_training(source, options, Some(known)),
            (_, Some(known)) if is_table || matches!(known, Schema::Table(_)) => Err(known.other_kind(&source.place)),
            _ => libsvm::read_training(source, options, model),
        }
    }

    /// Starts a problem on these rows. Standardising leaves the one-hot columns as they are.
    pub fn into_problem(self, standardise: bool) -> (ProblemBuilder, Origin) {
        let mut builder = Problem::builder(self.x, self.y);
        if let Some(names) = self.class_names {
            builder = builder.class_names(names);
        }
        if let Some(weights) = self.weights {
            builder = builder.weights(weights);
        }
        let indicators = match &self.schema {
            Schema::Table(table) => table.indicators(),
            Schema::Libsvm(_) => {
                builder = builder.loss_if_ambiguous(LossName::Hinge);
                Vec::new()
            }
        };
        (if standardise { builder.standardise(&indicators) } else { builder }, self.origin)
    }
}
