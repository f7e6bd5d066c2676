//! The groups of flags that commands share.

use std::time::Duration;

use clap::Args;

use super::console;
use crate::error::Result;
use crate::io::{DataOptions, Decimal, Format, Header, Missing};
use crate::solver::Options;

/// What to print.
#[derive(Args)]
pub(super) struct OutputArgs {
    /// Print one JSON object in place of the text
    #[arg(long)]
    json: bool,
    /// Print no progress, notes or text
    #[arg(short, long)]
    pub quiet: bool,
}

impl OutputArgs {
    pub fn print(&self, json: impl FnOnce() -> serde_json::Value, text: impl FnOnce() -> String) -> Result<()> {
        match self {
            Self { json: true, .. } => console::print(&json().to_string()),
            Self { quiet: true, .. } => Ok(()),
            _ => console::print(&text()),
        }
    }
}

/// How to read any data file.
#[derive(Args)]
#[command(next_help_heading = "Data")]
pub(super) struct FileArgs {
    /// What to do about missing cells [default: error, or as in training]
    #[arg(long, value_name = "RULE")]
    missing: Option<Missing>,
    /// The words that mark a missing cell, besides an empty one [default: NA,N/A,#N/A,NaN,null]
    #[arg(long, value_name = "WORD,…", value_delimiter = ',', allow_hyphen_values = true)]
    na: Option<Vec<String>>,
    /// Whether the first row names the columns [default: found from the file]
    #[arg(long)]
    header: Option<Header>,
    /// The decimal mark [default: found from the file]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// The kind of file [default: found from the file]
    #[arg(long, value_name = "KIND")]
    input_format: Option<Format>,
}

impl FileArgs {
    pub fn options(&self) -> DataOptions {
        DataOptions {
            format: self.input_format,
            header: self.header,
            decimal: self.decimal,
            missing: self.missing,
            missing_marks: self.na.clone(),
            ..DataOptions::default()
        }
    }
}

/// How hard to try.
#[derive(Args)]
#[command(next_help_heading = "Solving")]
pub(super) struct SolvingArgs {
    /// The relative duality gap to certify [default: 1e-6]
    #[arg(long)]
    pub tol: Option<f64>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Memory for the solver's matrices, such as 500MB or 4GB; a bare number is in MB [default: 800MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    memory: Option<usize>,
    /// When to stop and keep the best model so far, such as 90s, 5m or 2h; a bare number is in seconds
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    time_limit: Option<Duration>,
}

impl SolvingArgs {
    fn options(&self) -> Result<Options> {
        let default = Options::default();
        let (tol, memory) = (self.tol.unwrap_or(default.tol), self.memory.unwrap_or(default.memory));
        let options = Options { tol, memory, threads: self.threads, time_limit: self.time_limit, ..default };
        options.validate()?;
        Ok(options)
    }

    /// Runs a command on the threads asked for, reading of files included.
    pub fn run<T: Send>(&self, command: impl FnOnce(Options) -> Result<T> + Send) -> Result<T> {
        self.options()?.with_threads(|options| command(options.clone()))?
    }
}

/// A number that is not negative, times the factor of its unit.
fn parse_amount(text: &str, factor_of: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let amount = number.trim().parse::<f64>().ok()? * factor_of(&text[number.len()..].to_lowercase())?;
    (amount >= 0.0).then_some(amount)
}

fn parse_bytes(text: &str) -> Result<usize, &'static str> {
    let factor_of = |unit: &str| {
        let (prefix, base) =
            unit.strip_suffix("ib").map_or((unit.trim_end_matches('b'), 1000_f64), |prefix| (prefix, 1024.0));
        let power =
            if unit.is_empty() { 2 } else { ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix)? };
        Some(base.powi(power as i32))
    };
    parse_amount(text, factor_of).map(|bytes| bytes as usize).ok_or("write a size such as 500MB or 4GB")
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let factor_of = |unit: &str| match unit {
        "ms" => Some(1e-3),
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    let seconds = parse_amount(text, factor_of);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("write a time such as 90s, 5m or 2h")
}
