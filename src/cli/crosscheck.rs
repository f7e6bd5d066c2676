//! `representer crosscheck`.

use clap::Args;
use serde_json::{Value, json};

use super::args::{OutputArgs, SolvingArgs};
use super::text::rounded;
use super::training::{Loaded, ProblemArgs};
use super::{DONE, NOT_CERTIFIED, console};
use crate::error::Result;
use crate::oracle::{self, Entry, Outcome};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Crosscheck {
    #[command(flatten)]
    printing: OutputArgs,
    #[command(flatten)]
    problem: ProblemArgs,
    #[command(flatten)]
    solving: SolvingArgs,
}

impl Crosscheck {
    pub fn run(&self) -> Result<u8> {
        let check = self.solving.run(|options| {
            let Loaded { problem, origin, .. } = self.problem.load(false, self.printing.quiet)?;
            oracle::crosscheck(&problem, &options).map_err(|error| origin.locate(error))
        })?;
        self.printing.print(|| as_json(&check), || as_text(&check))?;
        if !check.is_compared() {
            console::say(
                "warning",
                &"every reference solver declined, so nothing was compared; try a sample of the rows",
            );
        }
        if !check.certificate.is_certified() {
            console::say("warning", &"the production solver's fit is not certified");
        }
        Ok(if check.agree() && check.certificate.is_certified() { DONE } else { NOT_CERTIFIED })
    }
}

fn as_json(check: &oracle::Crosscheck) -> Value {
    let entry = |Entry { solver, outcome }: &Entry| match outcome {
        Outcome::Solved { objective, gap } => json!({ "name": solver, "objective": objective, "gap": gap }),
        Outcome::Skipped(reason) => json!({ "name": solver, "skipped": reason }),
    };
    json!({
        "agree": check.agree(),
        "compared": check.is_compared(),
        "certified": check.certificate.is_certified(),
        "solvers": check.entries.iter().map(entry).collect::<Vec<_>>(),
        "objective_difference": check.objective_difference,
        "function_difference": check.function_difference,
        "disagreements": check.disagreements,
    })
}

fn as_text(check: &oracle::Crosscheck) -> String {
    let line = |Entry { solver, outcome }: &Entry| match outcome {
        Outcome::Solved { objective, gap } => format!("{solver:<13}{:<18}{gap:.1e}\n", rounded(*objective, 10)),
        Outcome::Skipped(reason) => format!("{solver:<13}skipped: {reason}\n"),
    };
    let table = format!(
        "{:<13}{:<18}duality gap\n{}",
        "solver",
        "objective",
        check.entries.iter().map(line).collect::<String>()
    );
    let verdict = match (check.agree(), check.is_compared()) {
        (true, false) => return table + "\nNothing was compared.",
        (true, true) => "The solvers agree within the bounds that their gaps imply.".to_owned(),
        (false, _) => format!("THE SOLVERS DISAGREE.\n{}", check.disagreements.join("\n")),
    };
    format!(
        "{table}\nLargest disagreement: {:.1e} of the objective, and {:.1e} in the kernel part of a fitted value.\n{verdict}",
        check.objective_difference, check.function_difference
    )
}
