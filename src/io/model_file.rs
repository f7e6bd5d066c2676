//! The model file: versioned JSON that keeps every digit.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::source::read_model;
use super::{Description, Parameters, Schema, write_atomically};
use crate::certificate::{Certificate, Certified};
use crate::error::{Place, Result};
use crate::model::{Expansion, Model};
use crate::solver::{Stop, Unfinished};

const FORMAT: &str = "representer-model";
const VERSION: u64 = 1;

/// What the checker found when the model was saved. A file can be edited, so this is a record and
/// not a [`Certificate`], whose methods describe its fields. They are NaN if the model was never checked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of `Certificate`")]
pub struct Record {
    pub certified: bool,
    /// Why the fit ended, if it was not certified.
    pub stopped: Option<Stop>,
    #[serde(deserialize_with = "figure")]
    pub objective: f64,
    #[serde(deserialize_with = "figure")]
    pub dual_objective: f64,
    #[serde(deserialize_with = "figure")]
    pub gap: f64,
    #[serde(deserialize_with = "figure")]
    pub relative_gap: f64,
    #[serde(deserialize_with = "figure")]
    pub error_bound: f64,
}

fn figure<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

impl Record {
    /// For a model that was taken from a [`Checkpoint`](crate::Checkpoint).
    pub const UNCHECKED: Self = Self {
        certified: false,
        stopped: Some(Stop::Interrupted),
        objective: f64::NAN,
        dual_objective: f64::NAN,
        gap: f64::NAN,
        relative_gap: f64::NAN,
        error_bound: f64::NAN,
    };

    /// Whether there are figures.
    pub fn is_checked(&self) -> bool {
        !self.relative_gap.is_nan()
    }

    /// Whether a certified fit can be of the same problem. Other rows would have another optimum.
    pub fn admits(&self, found: &Certificate) -> bool {
        // A smooth loss leaves more rounding in the objective than in the gap.
        let slack = 1e-7 * self.objective.abs() + (found.objective() - found.dual_objective());
        !self.is_checked() || (self.dual_objective - slack..=self.objective + slack).contains(&found.objective())
    }

    /// The figures of a certificate, and why its fit ended if it is not certified.
    pub fn of(certificate: &Certificate, stopped: Option<Stop>) -> Self {
        Self {
            certified: certificate.is_certified(),
            stopped,
            objective: certificate.objective(),
            dual_objective: certificate.dual_objective(),
            gap: certificate.gap(),
            relative_gap: certificate.relative_gap(),
            error_bound: certificate.error_bound(),
        }
    }
}

/// A model with all that is saved beside it.
#[derive(Clone, Debug)]
pub struct ModelFile {
    model: Model,
    record: Record,
    tol: f64,
    schema: Option<Schema>,
}

#[derive(Deserialize)]
struct Heading {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Document<'a> {
    format: Cow<'a, str>,
    version: u64,
    #[serde(flatten)]
    record: Record,
    #[serde(flatten)]
    description: Description,
    model: Cow<'a, Expansion>,
}

impl ModelFile {
    /// A certified model.
    pub fn certified(fit: Certified) -> Self {
        let certificate = *fit.certificate();
        Self::new(fit.into_model(), &certificate, None)
    }

    /// A model that is marked as not certified, with the reason.
    pub fn unfinished(fit: Unfinished) -> Self {
        let (certificate, why) = (*fit.certificate(), fit.why());
        Self::new(fit.into_uncertified_model(), &certificate, Some(why))
    }

    fn new(model: Model, certificate: &Certificate, stopped: Option<Stop>) -> Self {
        Self::recorded(model, Record::of(certificate, stopped), certificate.tol())
    }

    /// A model with the record of an earlier check to `tol`.
    pub fn recorded(model: Model, record: Record, tol: f64) -> Self {
        Self { model, record, tol, schema: None }
    }

    /// Remembers how the training file was read.
    #[must_use]
    pub fn with_schema(self, schema: Schema) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What the checker found.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// How the training file was read, if there was one.
    pub fn schema(&self) -> Option<&Schema> {
        self.schema.as_ref()
    }

    /// The values in force.
    ///
    /// # Errors
    ///
    /// Fails if the loss, the kernel or the bias is the user's own, which has no name.
    pub fn parameters(&self) -> Result<Parameters> {
        Parameters::of(self.model.formulation(), self.tol)
    }

    /// All that is saved, but for the model's numbers and the record.
    ///
    /// # Errors
    ///
    /// As for [`ModelFile::parameters`].
    pub fn description(&self) -> Result<Description> {
        Ok(Description { data: self.schema.clone(), ..Description::of(self.model.formulation(), self.tol)? })
    }

    /// Writes the file whole or not at all.
    ///
    /// # Errors
    ///
    /// Fails as [`ModelFile::parameters`] does, or if the file cannot be written.
    pub fn save(&self, path: &Path) -> Result<()> {
        let document = Document {
            format: FORMAT.into(),
            version: VERSION,
            record: self.record,
            description: self.description()?,
            model: Cow::Borrowed(self.model.expansion()),
        };
        write_atomically(path, |out| {
            serde_json::to_writer(&mut *out, &document)?;
            out.write_all(b"\n")
        })
    }

    /// Reads a file of this or any earlier version.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, is damaged, or comes from a newer version.
    pub fn load(path: &Path) -> Result<Self> {
        Self::from_json(&path.display().to_string(), &read_model(path)?)
    }

    /// Like [`ModelFile::load`], from the file's bytes. `name` is for messages.
    ///
    /// # Errors
    ///
    /// As for [`ModelFile::load`].
    pub fn from_json(name: &str, json: &[u8]) -> Result<Self> {
        let place = Place::file(name);
        let damaged = |cause: &dyn std::fmt::Display| {
            place.error(format!("the model file is damaged: {cause}; fit the model again"))
        };
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        match serde_json::from_slice(json) {
            Ok(Heading { format: Some(format), version }) if format == FORMAT => {
                if let Some(version) = version.filter(|&version| version > VERSION) {
                    return Err(place.error(format!(
                        "the model has format version {version}, but this program reads up to {VERSION}; upgrade representer"
                    )));
                }
            }
            Err(error) if json.trim_ascii_start().starts_with(b"{") => {
                return Err(if error.is_eof() { damaged(&"it is cut short") } else { damaged(&error) });
            }
            _ if json.starts_with(b"svm_type") => {
                return Err(place.error(
                    "this is a LIBSVM model, which only `predict` and `verify` read; fit one with `representer fit`",
                ));
            }
            _ => return Err(place.error("this is not a model file; `representer fit DATA -o MODEL` writes one")),
        }
        let document: Document<'_> = serde_json::from_slice(json).map_err(|error| damaged(&error))?;
        document.open().map_err(|cause| damaged(&cause))
    }
}

impl Document<'_> {
    fn open(self) -> Result<ModelFile, Box<dyn std::error::Error>> {
        let model = Model::from_parts(self.description.formulation()?, self.model.into_owned())?;
        let (tol, schema) = (self.description.parameters.tol, self.description.data);
        if matches!(&schema, Some(Schema::Table(table)) if !table.is_consistent() || table.n_features() != model.n_features())
        {
            return Err("its columns do not match its features".into());
        }
        if self.record.certified && (self.record.stopped.is_some() || !self.record.is_checked()) {
            return Err("its certificate contradicts itself".into());
        }
        Ok(ModelFile { model, record: self.record, tol, schema })
    }
}
