//! New rows to predict, read a batch at a time.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use super::limits::{Limit, MAX_COLUMNS};
use super::source::Source;
use super::{DataOptions, Format, LibsvmSchema, Origin, SavedModel, Schema, libsvm, table};
use crate::data::Features;
use crate::error::{Place, Result};

/// A batch has at most this many rows and bytes, and about this many values of its machines.
const BATCH: Limit = Limit { rows: 65_536, bytes: 16_000_000 };
const BATCH_VALUES: usize = 4_000_000;
/// How many unseen features are remembered.
const MAX_UNSEEN: usize = 100;

/// A file whose rows are read as a model's training rows were.
pub struct NewRows {
    reader: Reader,
    n_features: usize,
    limit: Limit,
    unseen_features: BTreeSet<usize>,
}

enum Reader {
    Table(Box<table::Encoder>),
    Libsvm(libsvm::Reader, LibsvmSchema),
}

/// Some consecutive rows of a file.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The features of the usable rows.
    pub x: Features,
    /// Where those came from.
    pub origin: Origin,
    /// For every row, whether it is in `x`, or was left out for a missing cell.
    pub is_usable: Vec<bool>,
}

impl NewRows {
    /// Opens `path`, or the standard input for `-`. A target or other extra column is ignored.
    ///
    /// # Errors
    ///
    /// Fails if the file is of another kind than the training file, or lacks one of its columns.
    pub fn open(path: &Path, model: &dyn SavedModel, options: &DataOptions) -> Result<Self> {
        Self::from_source(Source::open(path)?, model, options)
    }

    /// Like [`NewRows::open`], from any bytes. `name` is for messages.
    ///
    /// # Errors
    ///
    /// As for [`NewRows::open`].
    pub fn from_reader(
        name: &str,
        bytes: impl Read + Send + Sync + 'static,
        model: &dyn SavedModel,
        options: &DataOptions,
    ) -> Result<Self> {
        Self::from_source(Source::new(Place::file(name), bytes)?, model, options)
    }

    fn from_source(source: Source, model: &dyn SavedModel, options: &DataOptions) -> Result<Self> {
        let is_libsvm =
            options.format.map_or_else(|| libsvm::is_libsvm(&source.head), |format| format == Format::Libsvm);
        let precomputed = model.model().formulation().is_precomputed();
        // Rows of nothing but a label look like no format in particular.
        let is_table =
            !is_libsvm && (options.format.is_some() || source.head.iter().any(|byte| b",;|\t".contains(byte)));
        let reader = match model.schema() {
            Some(schema @ Schema::Table(_)) if is_libsvm => return Err(schema.other_kind(&source.place)),
            Some(Schema::Table(schema)) => Reader::Table(Box::new(table::Encoder::new(source, schema, options)?)),
            Some(schema @ Schema::Libsvm(_)) if is_table => return Err(schema.other_kind(&source.place)),
            Some(&Schema::Libsvm(schema)) => Reader::Libsvm(libsvm::Reader::new(source, precomputed), schema),
            None if is_libsvm || (!is_table && model.model().n_features() != 1) => {
                Reader::Libsvm(libsvm::Reader::new(source, precomputed), LibsvmSchema::ONE_BASED)
            }
            None if model.model().n_features() > MAX_COLUMNS => {
                return Err(Schema::Libsvm(LibsvmSchema::ONE_BASED).other_kind(&source.place));
            }
            None => {
                let schema = table::TableSchema::unnamed(model.model().n_features());
                Reader::Table(Box::new(table::Encoder::new(source, &schema, options)?))
            }
        };
        let model = model.model();
        // Standardising fills in sparse rows.
        let filled = model.formulation().scaling.as_ref().map_or(0, |scaling| scaling.columns().count());
        let limit = Limit { rows: (BATCH_VALUES / model.machines().len().max(filled)).clamp(1, BATCH.rows), ..BATCH };
        Ok(Self { reader, n_features: model.n_features(), limit, unseen_features: BTreeSet::new() })
    }

    /// The next rows, or `None` at the end of the file.
    ///
    /// # Errors
    ///
    /// Fails, naming the line and the column, on a row that cannot be read.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        let batch = match &mut self.reader {
            Reader::Table(encoder) => {
                let (x, lines, is_usable) = encoder.read(self.limit)?;
                Batch { x, origin: Origin { file: encoder.reader.place.clone(), lines }, is_usable }
            }
            Reader::Libsvm(reader, schema) => {
                let lines = reader.read(self.limit)?;
                let x = reader.features(&lines, *schema, self.n_features);
                let unseen = x.rows().flat_map(|row| row.entries()).filter(|entry| entry.0 >= self.n_features);
                for (column, _) in unseen {
                    self.unseen_features.insert(schema.index_of(column));
                    if self.unseen_features.len() > MAX_UNSEEN {
                        self.unseen_features.pop_last();
                    }
                }
                let origin = Origin { file: reader.place().clone(), lines: lines.numbers };
                Batch { is_usable: vec![true; x.n_rows()], x, origin }
            }
        };
        Ok((!batch.is_usable.is_empty()).then_some(batch))
    }

    /// The hundred smallest indices met so far in a LIBSVM file that lie outside those of the training file.
    pub fn unseen_features(&self) -> &BTreeSet<usize> {
        &self.unseen_features
    }
}
