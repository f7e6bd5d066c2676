//! Saves the model of `fit` or `tune`, without the loss of anything that was there.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::args::OutputArgs;
use super::console::{self, Bar};
use super::summary::{Score, Summary};
use super::training::Loaded;
use super::{DONE, INTERRUPTED, NOT_CERTIFIED, interrupt};
use crate::certificate::Certified;
use crate::error::Result;
use crate::io::{ModelFile, Record};
use crate::model::Model;
use crate::solver::{FitError, Options, Stop};

pub(super) struct Saved {
    pub file: ModelFile,
    score: Option<Score>,
    path: PathBuf,
}

impl Saved {
    pub fn new(outcome: Result<Certified, FitError>, loaded: &Loaded, output: &Path) -> Result<Self> {
        let (fitted, file) = match outcome {
            Ok(fit) => (fit.fitted_values().map(<[f64]>::to_vec), ModelFile::certified(fit)),
            Err(FitError::Unfinished(fit)) => (None, ModelFile::unfinished(*fit)),
            Err(FitError::Invalid(error)) => return Err(loaded.origin.locate(error)),
        };
        let mut saved = Self::write(file, loaded, output)?;
        interrupt::stop_deferring();
        if saved.file.record().certified && !interrupt::was_asked() {
            saved.score = Some(Score::on_training_rows(&loaded.problem, saved.file.model(), fitted)?);
        }
        Ok(saved)
    }

    fn write(file: ModelFile, loaded: &Loaded, output: &Path) -> Result<Self> {
        let file = file.with_schema(loaded.schema.clone());
        // Ctrl-C must not cost the user a certified model.
        let must_keep = interrupt::was_asked() && may_be_certified(output);
        let path = if must_keep { output.with_added_extension("interrupted") } else { output.to_owned() };
        file.save(&path)?;
        Ok(Self { file, score: None, path })
    }

    pub fn summary<'a>(&'a self, loaded: &'a Loaded) -> Result<Summary<'a>> {
        Ok(Summary {
            file: &self.file,
            parameters: self.file.parameters()?,
            loaded,
            score: self.score,
            path: &self.path,
        })
    }

    pub fn status(&self) -> u8 {
        if interrupt::was_asked() { INTERRUPTED } else { self.file.record().stopped.map_or(DONE, status_after) }
    }
}

/// Judges by a file's opening alone, since a large model would take too long to load.
fn may_be_certified(path: &Path) -> bool {
    let mut opening = Vec::new();
    let is_read = path.is_file() && File::open(path).and_then(|file| file.take(200).read_to_end(&mut opening)).is_ok();
    let opening: String = String::from_utf8_lossy(&opening).split_whitespace().collect();
    is_read && !opening.is_empty() && !opening.contains(r#""certified":false"#)
}

/// Runs a fit or a search, with a progress bar. If Ctrl-C cannot stop it promptly, its latest model is saved.
pub(super) fn attended<T>(
    loaded: &Loaded,
    output: &Path,
    printing: &OutputArgs,
    options: &Options,
    work: impl FnOnce(&Options) -> T,
) -> T {
    let bar = Bar::new(printing.quiet);
    let rescue = |model: Model| -> Result<()> {
        bar.clear();
        let saved = Saved::write(ModelFile::recorded(model, Record::UNCHECKED, options.tol), loaded, output)?;
        let summary = saved.summary(loaded)?;
        summary.warn();
        printing.print(|| summary.json(), || summary.text(&[]))
    };
    let options = Options { on_progress: Some(bar.follower(options.tol)), ..options.clone() };
    interrupt::deferring(&options, work, |model| rescue(model).unwrap_or_else(|error| console::say("error", &error)))
}

pub(super) fn status_after(stop: Stop) -> u8 {
    if stop == Stop::Interrupted { INTERRUPTED } else { NOT_CERTIFIED }
}
