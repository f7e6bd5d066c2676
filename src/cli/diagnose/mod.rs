//! `representer diagnose`.

mod findings;
mod json;

use std::path::PathBuf;

use clap::Args;

pub(super) use findings::Findings;

use super::DONE;
use super::args::{OutputArgs, SolvingArgs};
use super::console::{self, Bar};
use super::output::require_writable;
use super::report::Report;
use super::saving::status_after;
use super::summary::{Score, Summary};
use super::text::{listing, rounded};
use super::training::{Loaded, TrainingArgs};
use crate::certificate::Certificate;
use crate::diagnostics::Request;
use crate::error::Result;
use crate::io::{ModelFile, Record};
use crate::solver::{FitError, Options};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Diagnose {
    /// A model that `fit` or `tune` saved
    model: PathBuf,
    /// Make every leave-one-out prediction exact, by a refit for each that is not
    #[arg(long)]
    exact_loo: bool,
    /// Also differentiate the whole fit by the targets on these lines of the file
    #[arg(long, value_name = "LINE,…", value_delimiter = ',')]
    by_line: Vec<u64>,
    /// Write a page of plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    printing: OutputArgs,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    solving: SolvingArgs,
}

impl Diagnose {
    pub fn run(&self) -> Result<u8> {
        self.solving.run(|options| self.diagnose(options))
    }

    fn diagnose(&self, mut options: Options) -> Result<u8> {
        let inputs = [(&self.training.data, "data"), (&self.model, "model")];
        self.report.iter().try_for_each(|report| require_writable(report, "--report", &inputs))?;
        let saved = ModelFile::load(&self.model)?;
        let loaded = self.training.load(&saved, self.printing.quiet)?;
        let targets = self.by_line.iter().map(|&line| row_on(line, &loaded)).collect::<Result<Vec<_>>>()?;

        let bar = Bar::new(self.printing.quiet);
        options.tol = self.solving.tol.unwrap_or(options.tol.max(saved.parameters()?.tol));
        options.on_progress = Some(bar.follower(options.tol));
        let request = Request { start: Some(saved.model()), exact_loo: self.exact_loo, targets: &targets };
        let outcome = loaded.problem.diagnose(&request, &options);
        drop(bar);
        let diagnosis = match outcome {
            Ok(diagnosis) => diagnosis,
            Err(FitError::Invalid(error)) => return Err(loaded.origin.locate(error)),
            Err(FitError::Unfinished(fit)) => {
                let (why, gap) = (fit.why(), fit.certificate().relative_gap());
                console::say(
                    "error",
                    &format!("{why} at a relative gap of {gap:.1e}, and diagnostics need the optimum"),
                );
                return Ok(status_after(why));
            }
        };
        require_same_optimum(saved.record(), diagnosis.fit.certificate(), &loaded)?;

        let file = ModelFile::certified(diagnosis.fit.clone()).with_schema(loaded.schema.clone());
        let score = Some(Score::of(&loaded.problem, &diagnosis.prediction));
        let summary =
            Summary { file: &file, parameters: file.parameters()?, loaded: &loaded, score, path: &self.model };
        let findings = Findings { loaded: &loaded, diagnosis, fell_short: !saved.record().certified };
        self.printing.print(|| json::json(&summary, &findings), || text(&summary, &findings))?;
        findings
            .diagnosis
            .stopped
            .iter()
            .for_each(|why| console::say("warning", &format!("{why}, so some refits or estimates were cut short")));
        self.report
            .iter()
            .try_for_each(|path| Report { summary: &summary, findings: &findings, searched: None }.save(path))?;
        Ok(findings.diagnosis.stopped.map_or(DONE, status_after))
    }
}

fn row_on(line: u64, loaded: &Loaded) -> Result<usize> {
    loaded
        .origin
        .lines
        .binary_search(&line)
        .map_err(|_| loaded.origin.file.line(line).error("no training row starts on this line, which --by-line names"))
}

fn require_same_optimum(saved: &Record, found: &Certificate, loaded: &Loaded) -> Result<()> {
    if saved.admits(found) {
        return Ok(());
    }
    Err(loaded.origin.file.error(format!(
        "the model was not fitted on these rows: its objective is {}, but their optimum is {}; give the training \
         data, or fit a model to this file",
        rounded(saved.objective, 9),
        rounded(found.objective(), 9)
    )))
}

fn text(summary: &Summary<'_>, findings: &Findings<'_>) -> String {
    let mut text = format!("{}\n\n{}", summary.heading(), listing(&[summary.facts(), findings.facts()].concat()));
    for (title, rows) in findings.tables() {
        text += &format!("\n{title}\n{}", super::text::columns(&rows));
    }
    findings.remarks().iter().for_each(|remark| text += &format!("\n{remark}"));
    text.trim_end().to_owned()
}
