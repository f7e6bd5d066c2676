//! `representer fit`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::args::{Loaded, OutputArgs, ProblemArgs, SolvingArgs};
use super::console::{self, GapBar};
use super::summary::{Score, Summary};
use super::{DONE, INTERRUPTED, NOT_CERTIFIED, interrupt};
use crate::error::{Error, Place, Result};
use crate::io::ModelFile;
use crate::oracle::Solver;
use crate::solver::{FitError, Options, Stop};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Fit {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    printing: OutputArgs,
    #[command(flatten)]
    problem: ProblemArgs,
    #[command(flatten)]
    solving: SolvingArgs,
    /// The production solver, or a reference solver for small problems
    #[arg(long, default_value_t = Solver::Auto, help_heading = "Solving")]
    solver: Solver,
}

impl Fit {
    pub fn run(&self) -> Result<u8> {
        let options = self.solving.options()?;
        require_writable(&self.output, self.problem.path())?;
        options.with_threads(|| self.fit(Options { threads: None, ..options.clone() }))?
    }

    fn fit(&self, mut options: Options) -> Result<u8> {
        let Loaded { problem, schema, origin } = self.problem.load(self.printing.quiet)?;
        let bar = GapBar::new(self.printing.quiet);
        (options.interrupt, options.on_progress) = (Some(interrupt::defer()), Some(bar.follower(options.tol)));
        let outcome = self.solver.fit(&problem, &options);
        drop(bar);

        let (score, file) = match outcome {
            Ok(fit) => (Some(Score::on_training_rows(&problem, &fit)?), ModelFile::certified(fit)),
            Err(FitError::Unfinished(fit)) => (None, ModelFile::unfinished(*fit)),
            Err(FitError::Invalid(error)) => return Err(origin.locate(error)),
        };
        let file = file.with_schema(schema);
        let stopped = file.record().stopped;
        let path = self.destination(stopped);
        file.save(&path)?;

        let summary = Summary { file: &file, parameters: file.parameters()?, problem: &problem, score, path: &path };
        self.printing.print(|| summary.json(), || summary.text())?;
        summary.warnings().iter().for_each(|warning| console::say("warning", warning));
        Ok(match stopped {
            None => DONE,
            Some(Stop::Interrupted) => INTERRUPTED,
            Some(_) => NOT_CERTIFIED,
        })
    }

    /// Ctrl-C must not cost the user a certified model.
    fn destination(&self, stopped: Option<Stop>) -> PathBuf {
        let holds_certified =
            || self.output.is_file() && ModelFile::load(&self.output).is_ok_and(|old| old.record().certified);
        if stopped == Some(Stop::Interrupted) && holds_certified() {
            self.output.with_added_extension("interrupted")
        } else {
            self.output.clone()
        }
    }
}

/// Finds out before a long fit, not after it.
fn require_writable(output: &Path, input: &Path) -> Result<()> {
    let place = Place::file(output.display());
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        return Err(place.error("this is the data file, which the model would overwrite; choose another name for -o"));
    }
    if output.is_dir() {
        return Err(place.error("this is a folder; give -o the name of a file"));
    }
    if output.exists() && !output.is_file() {
        return Ok(());
    }
    let folder = output.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let refusal = |error: std::io::Error| Error::Io { action: format!("write {place}"), source: error.kind().into() };
    tempfile::tempfile_in(folder).map(drop).map_err(refusal)
}
