//! `representer predict`.

use std::borrow::Cow;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use nalgebra::DMatrix;

use super::DONE;
use super::args::FileArgs;
use super::console::{self, harmless, unwritable};
use crate::error::Result;
use crate::io::{AnyModel, Batch, DataOptions, LibsvmFlags, ModelFile, NewRows, Unseen};
use crate::model::Model;
use crate::names::{abridged, counted};
use crate::solver::Options;

const LISTED_FEATURES: usize = 10;

#[derive(Args)]
pub(super) struct Predict {
    /// A model from `fit`, `tune` or LIBSVM's svm-train
    model: PathBuf,
    /// Rows in the format of the training file, with or without the target; - for the standard input
    data: PathBuf,
    /// Add the decision value, or one for each of several classes
    #[arg(long)]
    decision: bool,
    /// Add each class's probability (logistic loss only)
    #[arg(long)]
    probability: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print no notes
    #[arg(short, long)]
    quiet: bool,
    /// What to do about a category that training did not have [default: error]
    #[arg(long, value_name = "RULE", help_heading = "Data")]
    unseen: Option<Unseen>,
    /// Accepted as in `fit`, with no effect: prediction reads only the model's own columns
    #[arg(long, alias = "weight", alias = "drop", value_name = "COL", hide = true)]
    target: Vec<String>,
    #[command(flatten)]
    file: FileArgs,
}

impl Predict {
    pub fn run(&self) -> Result<u8> {
        let options = Options { threads: self.threads, ..Options::default() };
        options.validate()?;
        options.with_threads(|_| self.predict())?
    }

    fn predict(&self) -> Result<u8> {
        let file = AnyModel::load(&self.model, &LibsvmFlags::default())?;
        let model = file.saved().model();
        if let AnyModel::Ours(ours) = &file {
            warn_if_not_certified(ours);
        }
        let header = self.header(model)?;
        let mut rows =
            NewRows::open(&self.data, file.saved(), &DataOptions { unseen: self.unseen, ..self.file.options() })?;
        let mut out = csv::Writer::from_writer(io::stdout().lock());
        let is_terminal = io::stdout().is_terminal();
        let mut write = |cells: &[String]| {
            let shown = cells.iter().map(|cell| {
                if is_terminal { Cow::Owned(harmless(cell).into_bytes()) } else { Cow::Borrowed(cell.as_bytes()) }
            });
            out.write_record(shown).map_err(|error| unwritable(as_io(error)))
        };

        // The header waits for the first batch, so that a small bad file prints nothing.
        let (mut waiting, mut left_out) = (Some(&header), 0);
        while let Some(batch) = rows.next_batch()? {
            let mut lines = self.lines(model, &batch).map_err(|error| batch.origin.locate(error))?.into_iter();
            waiting.take().map(|header| write(header)).transpose()?;
            for &is_usable in &batch.is_usable {
                left_out += usize::from(!is_usable);
                let line = if is_usable { lines.next() } else { None };
                write(&line.unwrap_or_else(|| vec![String::new(); header.len()]))?;
            }
        }
        waiting.map(|header| write(header)).transpose()?;
        out.flush().map_err(unwritable)?;

        if left_out > 0 && !self.quiet {
            console::say("note", &format!("predictions are empty on {} with missing cells", counted(left_out, "row")));
        }
        // A LIBSVM model does not say which features its training file had.
        if matches!(file, AnyModel::Ours(_)) {
            warn_of_unseen_features(&rows, model);
        }
        Ok(DONE)
    }

    fn header(&self, model: &Model) -> Result<Vec<String>> {
        let none = DMatrix::zeros(0, model.machines().len());
        let per_class = |prefix: &'static str| {
            let classes = model.formulation().classes.iter();
            classes.flat_map(move |classes| {
                (0..classes.labels().len()).map(move |k| format!("{prefix}_{}", classes.name(k)))
            })
        };
        let mut header = vec!["prediction".to_owned()];
        if self.decision {
            match model.decisions_from(&none).ncols() {
                1 => header.push("decision".into()),
                _ => header.extend(per_class("decision")),
            }
        }
        if self.probability {
            model.probabilities_from(&none)?;
            header.extend(per_class("probability"));
        }
        Ok(header)
    }

    fn lines(&self, model: &Model, batch: &Batch) -> Result<Vec<Vec<String>>> {
        let values = model.machine_values(&batch.x)?;
        let decisions = self.decision.then(|| model.decisions_from(&values));
        let probabilities = self.probability.then(|| model.probabilities_from(&values)).transpose()?;
        let classes = model.formulation().classes.as_ref();
        let line = |(row, prediction): (usize, f64)| {
            let first = match classes.and_then(|classes| Some((classes, classes.position(prediction)?))) {
                Some((classes, class)) => inert(classes.name(class)),
                None => format!("{prediction:?}"),
            };
            let extras = decisions
                .iter()
                .chain(&probabilities)
                .flat_map(|matrix| (0..matrix.ncols()).map(move |k| matrix[(row, k)]));
            std::iter::once(first).chain(extras.map(|value| format!("{value:?}"))).collect()
        };
        Ok(model.predictions_from(&values).into_iter().enumerate().map(line).collect())
    }
}

fn as_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// A leading apostrophe keeps a spreadsheet from running a label as a formula.
fn inert(label: String) -> String {
    let is_formula = label.len() > 1
        && label.trim_start().starts_with(['=', '+', '-', '@'])
        && !label.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{label}") } else { label }
}

pub(super) fn warn_if_not_certified(file: &ModelFile) {
    let record = file.record();
    if !record.certified {
        let gap = if record.is_checked() { format!("{:.1e}", record.relative_gap) } else { "unknown".into() };
        console::say("warning", &format!("this model is not certified: its relative gap is {gap}"));
    }
}

fn warn_of_unseen_features(rows: &NewRows, model: &Model) {
    let unseen = rows.unseen_features();
    if unseen.is_empty() {
        return;
    }
    let fate = if model.formulation().scaling.is_some() {
        "have no scale and are ignored"
    } else {
        "count as zero in the training rows"
    };
    console::say(
        "warning",
        &format!("features {} were not in the training file, so they {fate}", abridged(unseen.iter(), LISTED_FEATURES)),
    );
}
