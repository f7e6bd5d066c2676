//! What a model remembers of its training file.

use serde::{Deserialize, Serialize};

use super::{LibsvmSchema, TableSchema};
use crate::error::{Error, Place};

/// How a file's rows became features, so that new rows can be read the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "format", rename_all = "kebab-case")]
pub enum Schema {
    /// A table.
    Table(TableSchema),
    /// A LIBSVM file.
    Libsvm(LibsvmSchema),
}

impl Schema {
    /// What the file calls a column of the features.
    #[cfg(feature = "cli")]
    pub(crate) fn name_of(&self, feature: usize) -> String {
        match self {
            Self::Table(table) => {
                format!("the column {}", super::source::quoted(table.features().nth(feature).unwrap_or_default().0))
            }
            Self::Libsvm(schema) => format!("feature {}", schema.index_of(feature)),
        }
    }

    /// The error for a file of the other kind.
    pub(super) fn other_kind(&self, file: &Place) -> Error {
        file.error(match self {
            Self::Table(_) => "this is a LIBSVM file, but the model was fitted on a table; give it a table",
            Self::Libsvm(_) => "this is a table, but the model was fitted on a LIBSVM file; give it such a file",
        })
    }
}
