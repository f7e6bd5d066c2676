//! What must hold for any bytes that are given as a file.

use std::io::Cursor;

use super::{Violation, expect};
use crate::data::Features;
use crate::io::{AnyModel, DataOptions, Dataset, Format, LibsvmFlags, Missing, ModelFile, NewRows};
use crate::loss::Piecewise;
use crate::solver::{FitError, Options};

/// Reading never panics. What it accepts is finite, and is read the same way again for prediction.
/// Returns whether the bytes were accepted.
pub fn check_data_file(bytes: &[u8], format: Format) -> Result<bool, Violation> {
    let options = DataOptions { format: Some(format), missing: Some(Missing::Drop), ..DataOptions::default() };
    let Ok(data) = Dataset::from_reader("data", Cursor::new(bytes.to_vec()), &options) else {
        return Ok(false);
    };
    let evidence = || format!("{:?}", String::from_utf8_lossy(bytes));
    let (x, lines) = (data.x.clone(), data.origin.lines.clone());
    let are_finite =
        x.rows().flat_map(|row| row.entries()).map(|entry| entry.1).chain(data.y.iter().copied()).all(f64::is_finite);
    expect(are_finite, "accepted numbers are finite", evidence)?;
    expect(x.n_rows() == data.y.len() && lines.len() == data.y.len(), "each row has a target and a line", evidence)?;

    // With no time to fit, this only makes a model of the right shape.
    let (schema, hurried) =
        (data.schema.clone(), Options { time_limit: Some(Default::default()), ..Options::default() });
    let builder = Dataset { class_names: None, ..data }.into_problem(false).0.loss(Piecewise::squared());
    let file = match builder.build().map_err(FitError::from).and_then(|problem| problem.fit_with(&hurried)) {
        Ok(fit) => ModelFile::certified(fit),
        Err(FitError::Unfinished(fit)) => ModelFile::unfinished(*fit),
        Err(FitError::Invalid(_)) => return Ok(true),
    };
    let again = NewRows::from_reader("data", Cursor::new(bytes.to_vec()), &file.with_schema(schema), &options);
    // A row that training dropped may hold anything, so prediction may refuse the file.
    if let Ok(Some(batch)) = again.and_then(|mut rows| rows.next_batch()) {
        let is_same = |(row, line): (crate::data::Row<'_>, &u64)| {
            let mut twins = lines.iter().zip(x.rows()).filter(|(other, _)| *other == line).peekable();
            twins.peek().is_none() || twins.any(|(_, trained)| trained.equals(row))
        };
        expect(
            batch.x.rows().zip(&batch.origin.lines).all(is_same),
            "prediction reads a row as training did",
            evidence,
        )?;
    }
    Ok(true)
}

/// Loading a model of either format never panics, and nor does predicting with what it accepts. Returns whether the bytes
/// were accepted.
pub fn check_model_file(bytes: &[u8]) -> Result<bool, Violation> {
    let Ok(file) = AnyModel::from_bytes("model", bytes, &LibsvmFlags::default()) else {
        return Ok(false);
    };
    let file = file.saved();
    let rows = Features::sparse(vec![0, 0, 2], vec![0, 1], vec![1.0, -2.0], 2);
    if let Ok(predictions) = rows.and_then(|rows| file.model().predict(&rows)) {
        let evidence = || format!("{predictions:?} from {}", String::from_utf8_lossy(bytes));
        expect(
            predictions.len() == 2 && predictions.iter().all(|value| value.is_finite()),
            "predictions are finite",
            evidence,
        )?;
    }
    Ok(true)
}
