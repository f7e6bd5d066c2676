//! The groups of flags that commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use super::console;
use crate::bias::Bias;
use crate::error::{Error, Result, positive};
use crate::io::{DataOptions, Dataset, Decimal, Format, Header, Missing, Origin, Schema};
use crate::kernel::KernelName;
use crate::loss::LossName;
use crate::names::named_enum;
use crate::problem::{ClassWeights, Problem, Settings};
use crate::solver::Options;

named_enum! {
    /// How features are scaled.
    Scale, "scaling" {
        /// Give each numeric column mean 0 and variance 1
        Standard = "standard",
        /// Use the values as they are
        None = "none",
    }
}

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

/// The training data and the problem to solve on it.
#[derive(Args)]
pub(super) struct ProblemArgs {
    /// A CSV or LIBSVM file, gzipped or not; - for the standard input
    data: PathBuf,

    /// The column to predict [default: the last]
    #[arg(long, value_name = "COL", help_heading = "Data")]
    target: Option<String>,
    /// The column of row weights
    #[arg(long, value_name = "COL", help_heading = "Data")]
    weight: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COL,…", value_delimiter = ',', help_heading = "Data")]
    drop: Vec<String>,
    /// Columns that hold categories, even if they look like numbers
    #[arg(long, value_name = "COL,…", value_delimiter = ',', help_heading = "Data")]
    categorical: Vec<String>,
    /// How to scale the features [default: standard for tables, none for LIBSVM files]
    #[arg(long, help_heading = "Data")]
    scale: Option<Scale>,
    #[command(flatten)]
    file: FileArgs,
    #[command(flatten)]
    settings: SettingsArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Problem (s is the spread of the target)")]
struct SettingsArgs {
    /// The loss [default: hinge for classes, else epsilon-insensitive]
    #[arg(long)]
    loss: Option<LossName>,
    /// Errors up to this size are free [default: 0.1 s]
    #[arg(long)]
    epsilon: Option<f64>,
    /// Where the Huber loss turns linear [default: 0.5 s]
    #[arg(long)]
    delta: Option<f64>,
    /// How tightly a soft corner turns [default: 10/s; 2 for soft-hinge]
    #[arg(long)]
    sharpness: Option<f64>,
    /// The quantile that the pinball loss fits [default: 0.5]
    #[arg(long)]
    quantile: Option<f64>,
    /// The kernel [default: rbf]
    #[arg(long)]
    kernel: Option<KernelName>,
    /// Larger makes the kernel narrower [default: 1 / the sum of the features' variances]
    #[arg(long)]
    gamma: Option<f64>,
    /// The polynomial's degree [default: 3]
    #[arg(long)]
    degree: Option<u32>,
    /// The polynomial's constant [default: 1]
    #[arg(long)]
    coef0: Option<f64>,
    /// The Matérn kernel's smoothness: 0.5, 1.5 or 2.5 [default: 1.5]
    #[arg(long)]
    nu: Option<f64>,
    /// The part of the fit that is not penalised [default: constant; linear for cubic-spline]
    #[arg(long)]
    bias: Option<Bias>,
    /// Larger follows the data more closely [default: 1 for classes, squared and huber; else s]
    #[arg(short = 'C', value_name = "C")]
    c: Option<f64>,
    /// 1/C
    #[arg(long, conflicts_with = "c")]
    lambda: Option<f64>,
    /// `balanced`, or weights such as yes=5,no=1 [default: 1 for each class]
    #[arg(long, value_name = "LABEL=WEIGHT,…", value_delimiter = ',', allow_hyphen_values = true)]
    class_weight: Vec<String>,
}

/// A checked problem, and the file that it came from.
pub(super) struct Loaded {
    pub problem: Problem,
    pub schema: Schema,
    pub origin: Origin,
}

impl ProblemArgs {
    pub fn path(&self) -> &Path {
        &self.data
    }

    pub fn load(&self, is_quiet: bool) -> Result<Loaded> {
        let settings = self.settings.settings()?;
        let options = DataOptions {
            target: self.target.clone(),
            weight: self.weight.clone(),
            drop: self.drop.clone(),
            categorical: self.categorical.clone(),
            precomputed: settings.kernel == Some(KernelName::Precomputed),
            ..self.file.options()
        };
        let data = Dataset::read(&self.data, &options)?;
        data.notes.iter().filter(|_| !is_quiet).for_each(|note| console::say("note", note));
        let (class_weights, schema) = (self.settings.class_weights(data.class_names.as_deref())?, data.schema.clone());
        let standardise = self.scale.map_or(matches!(schema, Schema::Table(_)), |scale| scale == Scale::Standard);
        let (builder, origin) = data.into_problem(standardise);
        let problem =
            builder.settings(settings).class_weights(class_weights).build().map_err(|error| origin.locate(error))?;
        Ok(Loaded { problem, schema, origin })
    }
}

impl SettingsArgs {
    fn settings(&self) -> Result<Settings> {
        let Self { loss, epsilon, delta, sharpness, quantile, kernel, gamma, degree, coef0, nu, bias, c, .. } = *self;
        let c = c.or(self.lambda.map(|lambda| positive("lambda", lambda)).transpose()?.map(f64::recip));
        Ok(Settings { loss, epsilon, delta, sharpness, quantile, kernel, gamma, degree, coef0, nu, bias, c })
    }

    fn class_weights(&self, names: Option<&[String]>) -> Result<ClassWeights> {
        let pair = |text: &String| {
            let (label, weight) = text.rsplit_once('=')?;
            let label = match names {
                Some(names) => names.iter().position(|name| name == label.trim())? as f64,
                None => label.trim().parse().ok()?,
            };
            Some((label, weight.trim().parse().ok()?))
        };
        let refusal = |text: &String| {
            Error::Settings(format!("--class-weight {text:?} is not LABEL=WEIGHT with a label of the target"))
        };
        Ok(match &self.class_weight[..] {
            [] => ClassWeights::Equal,
            [word] if word == "balanced" => ClassWeights::Balanced,
            pairs => ClassWeights::ByLabel(
                pairs.iter().map(|text| pair(text).ok_or_else(|| refusal(text))).collect::<Result<_>>()?,
            ),
        })
    }
}

/// How hard to try.
#[derive(Args)]
#[command(next_help_heading = "Solving")]
pub(super) struct SolvingArgs {
    /// The relative duality gap to certify [default: 1e-6]
    #[arg(long)]
    tol: Option<f64>,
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
    pub fn options(&self) -> Result<Options> {
        let default = Options::default();
        let (tol, memory) = (self.tol.unwrap_or(default.tol), self.memory.unwrap_or(default.memory));
        let options = Options { tol, memory, threads: self.threads, time_limit: self.time_limit, ..default };
        options.validate()?;
        Ok(options)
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
