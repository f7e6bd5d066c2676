//! A model file in either of the formats that can be read.

use std::path::Path;

use super::source::read_model;
use super::{LibsvmFlags, LibsvmModel, ModelFile, Schema};
use crate::error::Result;
use crate::model::Model;

/// A model, with what is needed to read data files for it.
pub trait SavedModel {
    /// The model.
    fn model(&self) -> &Model;

    /// How its training file was read. Without that, features are taken by position.
    fn schema(&self) -> Option<&Schema>;

    /// Whether training cut the labels down to whole numbers, as LIBSVM does.
    fn has_whole_labels(&self) -> bool {
        false
    }
}

/// Our model or LIBSVM's, told apart by content.
#[derive(Clone, Debug)]
pub enum AnyModel {
    /// From `representer fit`, or [`ModelFile::save`].
    Ours(ModelFile),
    /// From `svm-train`.
    Libsvm(LibsvmModel),
}

impl AnyModel {
    /// Reads either kind of file. `flags` are used for LIBSVM's alone.
    ///
    /// # Errors
    ///
    /// As for [`ModelFile::load`] and [`LibsvmModel::from_text`].
    pub fn load(path: &Path, flags: &LibsvmFlags) -> Result<Self> {
        Self::from_bytes(&path.display().to_string(), &read_model(path)?, flags)
    }

    /// Like [`AnyModel::load`], from the file's text. `name` is for messages.
    ///
    /// # Errors
    ///
    /// As for [`AnyModel::load`].
    pub fn from_bytes(name: &str, text: &[u8], flags: &LibsvmFlags) -> Result<Self> {
        if text.trim_ascii_start().starts_with(b"svm_type") {
            LibsvmModel::from_text(name, &String::from_utf8_lossy(text), flags).map(Self::Libsvm)
        } else {
            ModelFile::from_json(name, text).map(Self::Ours)
        }
    }

    /// What both kinds have.
    pub fn saved(&self) -> &dyn SavedModel {
        match self {
            Self::Ours(file) => file,
            Self::Libsvm(file) => file,
        }
    }
}

impl SavedModel for ModelFile {
    fn model(&self) -> &Model {
        self.model()
    }

    fn schema(&self) -> Option<&Schema> {
        self.schema()
    }
}
