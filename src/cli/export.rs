//! `representer export`.

use std::path::PathBuf;

use clap::Args;

use super::console::{self, harmless};
use super::output::require_writable;
use super::{DONE, predict};
use crate::error::{Place, Result};
use crate::io::{LibsvmExport, ModelFile, Schema};
use crate::names::named_enum;

named_enum! {
    /// The formats that a model can be written in.
    Target, "format" {
        /// For LIBSVM's svm-predict
        Libsvm = "libsvm",
    }
}

#[derive(Args)]
pub(super) struct Export {
    /// A model that `fit` or `tune` saved
    model: PathBuf,
    /// The format to write
    #[arg(long, default_value_t = Target::Libsvm)]
    format: Target,
    /// Where to write it. A scaling goes to FILE.range, and an encoding to FILE.encoding.json
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Print only warnings
    #[arg(short, long)]
    quiet: bool,
}

impl Export {
    pub fn run(&self) -> Result<u8> {
        let (file, Target::Libsvm) = (ModelFile::load(&self.model)?, self.format);
        let export = LibsvmExport::new(&file)?;
        let files = export.files(&self.output);
        if files.len() > 1 && self.output.exists() && !self.output.is_file() && !self.output.is_dir() {
            let cause = "this model needs more files beside it, so -o must name an ordinary file";
            return Err(Place::file(self.output.display()).error(cause));
        }
        files.iter().rev().try_for_each(|(path, _)| require_writable(path, "-o", &[(&self.model, "model")]))?;
        export.save(&self.output)?;

        predict::warn_if_not_certified(&file);
        self.steps(&file, &export).iter().for_each(|step| console::say("warning", step));
        if !self.quiet && self.output.is_file() {
            let paths: Vec<String> =
                files.iter().rev().map(|(path, _)| harmless(&path.display().to_string())).collect();
            console::print(&format!("Saved to {}", paths.join(", ")))?;
        }
        Ok(DONE)
    }

    /// What the user must do for `svm-predict` to give the same predictions.
    fn steps(&self, file: &ModelFile, export: &LibsvmExport) -> Vec<String> {
        let (path, model) = (self.output.display(), file.model());
        let stale =
            |file: PathBuf| format!("{} is left from another model, so do not use it with this one", file.display());
        let mut steps: Vec<String> = export.stale_files(&self.output).into_iter().map(stale).collect();
        if export.encoding.is_some() {
            let what = if matches!(file.schema(), Some(Schema::Table(_))) { "columns and labels" } else { "labels" };
            steps
                .push(format!("LIBSVM's format has no names, so number the {what} as {path}.encoding.json lists them"));
        }
        if export.range.is_some() {
            steps.push(format!(
                "LIBSVM's format holds no scaling, so pass the rows through `svm-scale -r {path}.range` first. It keeps \
                 6 digits; a model fitted with --scale none needs no such step"
            ));
        }
        if model.is_logistic() && model.machines().len() > 1 {
            steps.push("this model predicts the most probable class, so run `svm-predict -b 1`".into());
        }
        steps
    }
}
