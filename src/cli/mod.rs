//! The `representer` command: it converts input, calls the library and reports.

mod args;
mod console;
mod crosscheck;
mod diagnose;
mod export;
mod fit;
mod interrupt;
mod output;
mod predict;
mod report;
mod saving;
mod settings;
mod statement;
mod summary;
mod text;
mod training;
mod tune;
mod verify;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::{Parser, Subcommand};

use crate::error::Error;

const DONE: u8 = 0;
const NOT_CERTIFIED: u8 = 1;
const BAD_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Kernel machines with any convex loss, and a certificate of optimality for every fit.
#[derive(Parser)]
#[command(name = "representer", version)]
#[command(
    after_help = "Exit status: 0 done; 1 not certified, or solvers disagree; 2 bad usage or input; 130 interrupted."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a model, certify it and save it
    Fit(Box<fit::Fit>),
    /// Write a model's predictions as CSV
    Predict(predict::Predict),
    /// Check that a model, ours or LIBSVM's, is optimal for its training data
    Verify(Box<verify::Verify>),
    /// Choose C, gamma and the loss's width, then fit, certify and save
    Tune(Box<tune::Tune>),
    /// Degrees of freedom, leverages, leave-one-out predictions, criteria and derivatives
    Diagnose(Box<diagnose::Diagnose>),
    /// Solve with every independent solver that applies, and compare
    Crosscheck(Box<crosscheck::Crosscheck>),
    /// Write a model in another program's format
    Export(export::Export),
}

/// Runs the command line `arguments`, whose first is the program's name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            // With no way left to print, the status alone must do.
            let _ = error.print();
            return if error.use_stderr() { BAD_INPUT } else { DONE };
        }
    };
    interrupt::listen();
    let result = match cli.command {
        Command::Fit(fit) => fit.run(),
        Command::Predict(predict) => predict.run(),
        Command::Verify(verify) => verify.run(),
        Command::Export(export) => export.run(),
        Command::Tune(tune) => tune.run(),
        Command::Diagnose(diagnose) => diagnose.run(),
        Command::Crosscheck(crosscheck) => crosscheck.run(),
    };
    match result {
        Ok(status) => status,
        // The reader, such as `head`, has all that it wants.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => DONE,
        Err(error) => {
            console::say("error", &error);
            BAD_INPUT
        }
    }
}
