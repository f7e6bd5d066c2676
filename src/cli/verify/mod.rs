//! `representer verify`.

mod json;
mod text;

use std::path::PathBuf;

use clap::Args;

use super::args::{OutputArgs, SolvingArgs};
use super::console::{self, Bar};
use super::statement::Statement;
use super::training::TrainingArgs;
use super::{DONE, NOT_CERTIFIED};
use crate::error::{Error, Result};
use crate::io::{AnyModel, LibsvmFlags, Parameters};
use crate::model::Model;
use crate::solver::Options;
use crate::verification::{Cause, Verification, Violation};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Verify {
    /// A model from `fit`, `tune` or LIBSVM's svm-train
    model: PathBuf,
    /// The flags that svm-train was given, such as "-c 10 -p 0.2": its model file lacks -c, -p and -w
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    libsvm_flags: Option<String>,
    /// Prove the result in interval arithmetic, which is much slower
    #[arg(long)]
    rigorous: bool,
    #[command(flatten)]
    printing: OutputArgs,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    solving: SolvingArgs,
}

/// A verification, and what it is of.
struct Audit<'a> {
    statement: Statement<'a>,
    found: Verification,
    is_libsvm: bool,
}

impl Verify {
    pub fn run(&self) -> Result<u8> {
        self.solving.run(|options| self.verify(options))
    }

    fn verify(&self, mut options: Options) -> Result<u8> {
        let flags: LibsvmFlags = self.libsvm_flags.as_deref().unwrap_or_default().parse()?;
        let file = AnyModel::load(&self.model, &flags)?;
        let (model, is_libsvm) = (file.saved().model(), matches!(file, AnyModel::Libsvm(_)));
        if !is_libsvm && self.libsvm_flags.is_some() {
            return Err(Error::Settings("this model holds its own settings, so --libsvm-flags does not apply".into()));
        }
        if is_libsvm && !self.printing.quiet {
            notes_on(&flags, model).iter().for_each(|note| console::say("note", note));
        }
        let loaded = self.training.load(file.saved(), self.printing.quiet)?;

        let bar = Bar::new(self.printing.quiet);
        options.on_progress = Some(bar.follower(options.tol));
        let problem = &loaded.problem;
        let found =
            if self.rigorous { problem.verify_rigorously(model, &options) } else { problem.verify(model, &options) };
        drop(bar);

        let statement =
            Statement { loaded: &loaded, model, parameters: Parameters::of(problem.formulation(), options.tol)? };
        let audit = Audit { statement, found: found.map_err(|error| loaded.origin.locate(error))?, is_libsvm };
        self.printing.print(|| audit.json(), || audit.text())?;
        Ok(if audit.found.certificate.is_certified() && audit.found.is_proved() != Some(false) {
            DONE
        } else {
            NOT_CERTIFIED
        })
    }
}

fn notes_on(flags: &LibsvmFlags, model: &Model) -> Vec<String> {
    let classes = model.formulation().classes.as_ref();
    let needed = [Some(('c', flags.c())), classes.is_none().then(|| ('p', flags.epsilon()))].into_iter().flatten();
    let assumed = needed.filter(|&(letter, _)| flags.get(letter).is_none()).map(|(letter, value)| {
        format!("the model file lacks -{letter}, so it is taken as {value}; give another in --libsvm-flags")
    });
    let unknown =
        flags.weighted_labels().filter(|&label| classes.and_then(|classes| classes.position(label)).is_none());
    assumed
        .chain(unknown.map(|label| format!("the model has no class {label}, so -w{label} is ignored, as in training")))
        .collect()
}

impl Audit<'_> {
    fn line_of(&self, violation: &Violation) -> u64 {
        self.statement.loaded.origin.lines[violation.row]
    }

    fn classes_of(&self, violation: &Violation) -> Option<[String; 2]> {
        let classes = self.statement.loaded.problem.formulation().classes.as_ref()?;
        Some(violation.classes?.map(|class| classes.name(class)))
    }

    fn describe(&self, cause: &Cause) -> String {
        let flag = match cause {
            _ if !self.is_libsvm => "",
            Cause::LooseTolerance { .. } => " (-e)",
            Cause::WrongC { .. } if self.statement.model.formulation().classes.is_none() => " (-c in --libsvm-flags)",
            Cause::WrongC { .. } | Cause::WrongClassWeight { .. } => " (-c and -w in --libsvm-flags)",
            Cause::WrongEpsilon { .. } => " (-p in --libsvm-flags)",
            _ => "",
        };
        cause.describe(|column| self.statement.loaded.schema.name_of(column)) + flag
    }
}
