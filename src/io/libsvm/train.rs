//! Training data from a LIBSVM file.

use super::{LibsvmSchema, Reader};
use crate::error::Result;
use crate::io::limits::Limit;
use crate::io::source::Source;
use crate::io::{DataOptions, Dataset, Origin, SavedModel, Schema};

/// With a `model`, as its own training file was read.
pub(in crate::io) fn read_training(
    source: Source,
    options: &DataOptions,
    model: Option<&dyn SavedModel>,
) -> Result<Dataset> {
    let DataOptions { target, weight, drop, categorical, .. } = options;
    if target.is_some() || weight.is_some() || !drop.is_empty() || !categorical.is_empty() {
        let cause = "a LIBSVM file has no named columns, so --target, --weight, --drop and --categorical do not apply";
        return Err(source.place.error(cause));
    }
    let mut reader = Reader::new(source, options.precomputed);
    let lines = reader.read(Limit::NONE)?;
    let (mut schema, mut width) = reader.schema(&lines)?;
    if let Some(model) = model {
        // An index must mean what it did in training, whatever else this file holds.
        schema = if let Some(&Schema::Libsvm(known)) = model.schema() { known } else { LibsvmSchema::ONE_BASED };
        width = model.model().n_features();
    }
    let x = reader.features(&lines, schema, width);
    let origin = Origin { file: reader.place().clone(), lines: lines.numbers };
    let label = |(label, &line): (Option<f64>, &u64)| {
        label.ok_or_else(|| origin.file.line(line).error("the line has no label; start it with one"))
    };
    let y = lines.labels.into_iter().zip(&origin.lines).map(label).collect::<Result<_>>()?;
    Ok(Dataset { x, y, class_names: None, weights: None, schema: Schema::Libsvm(schema), origin, notes: Vec::new() })
}
