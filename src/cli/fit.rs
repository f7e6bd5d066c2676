//! `representer fit`.

use std::path::PathBuf;

use clap::Args;

use super::args::{OutputArgs, SolvingArgs};
use super::output::require_writable;
use super::saving::{Saved, attended};
use super::training::ProblemArgs;
use crate::error::Result;
use crate::oracle::Solver;
use crate::solver::Options;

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
        self.solving.run(|options| self.fit(options))
    }

    fn fit(&self, options: Options) -> Result<u8> {
        require_writable(&self.output, "-o", &[(&self.problem.data, "data")])?;
        let loaded = self.problem.load(false, self.printing.quiet)?;
        let fit = |options: &Options| self.solver.fit(&loaded.problem, options);
        let outcome = attended(&loaded, &self.output, &self.printing, &options, fit);
        let saved = Saved::new(outcome, &loaded, &self.output)?;
        let summary = saved.summary(&loaded)?;
        self.printing.print(|| summary.json(), || summary.text(&[]))?;
        summary.warn();
        Ok(saved.status())
    }
}
