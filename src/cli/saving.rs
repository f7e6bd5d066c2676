//! Saves the model of `fit` or `tune`, without the loss of anything that was there.

use std::path::{Path, PathBuf};

use super::summary::{Score, Summary};
use super::training::Loaded;
use super::{DONE, INTERRUPTED, NOT_CERTIFIED, interrupt};
use crate::certificate::Certified;
use crate::error::{Error, Place, Result};
use crate::io::ModelFile;
use crate::solver::{FitError, Stop};

pub(super) struct Saved {
    pub file: ModelFile,
    score: Option<Score>,
    path: PathBuf,
}

impl Saved {
    pub fn new(outcome: Result<Certified, FitError>, loaded: &Loaded, output: &Path) -> Result<Self> {
        let (score, file) = match outcome {
            Ok(fit) => (Some(Score::on_training_rows(&loaded.problem, &fit)?), ModelFile::certified(fit)),
            Err(FitError::Unfinished(fit)) => (None, ModelFile::unfinished(*fit)),
            Err(FitError::Invalid(error)) => return Err(loaded.origin.locate(error)),
        };
        let file = file.with_schema(loaded.schema.clone());
        // Ctrl-C must not cost the user a certified model.
        let holds_certified = || output.is_file() && ModelFile::load(output).is_ok_and(|old| old.record().certified);
        let must_keep = interrupt::was_asked() && holds_certified();
        let path = if must_keep { output.with_added_extension("interrupted") } else { output.to_owned() };
        file.save(&path)?;
        Ok(Self { file, score, path })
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

pub(super) fn status_after(stop: Stop) -> u8 {
    if stop == Stop::Interrupted { INTERRUPTED } else { NOT_CERTIFIED }
}

/// Finds out before a long fit, not after it. `others` are files that must be spared, and what they hold.
pub(super) fn require_writable(output: &Path, flag: &str, others: &[(&PathBuf, &str)]) -> Result<()> {
    let place = Place::file(output.display());
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    if let Some((_, what)) =
        others.iter().find(|(other, _)| resolved(output).is_some_and(|output| resolved(other) == Some(output)))
    {
        return Err(place.error(format!("this is the {what} file, which {flag} would overwrite; choose another name")));
    }
    if output.is_dir() {
        return Err(place.error(format!("this is a folder; give {flag} the name of a file")));
    }
    if output.exists() && !output.is_file() {
        return Ok(());
    }
    let folder = output.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(Error::Io {
            action: format!("write {place}"),
            source: std::io::Error::other("its folder does not exist"),
        });
    }
    let refusal = |error: std::io::Error| Error::Io { action: format!("write {place}"), source: error.kind().into() };
    tempfile::tempfile_in(folder).map(drop).map_err(refusal)
}
