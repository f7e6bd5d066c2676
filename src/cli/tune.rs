//! `representer tune`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::args::{OutputArgs, SolvingArgs};
use super::console;
use super::diagnose::Findings;
use super::interrupt;
use super::output::require_writable;
use super::report::{Report, Searched};
use super::saving::{Saved, attended};
use super::summary::Summary;
use super::text::{Fact, counted, rounded};
use super::training::{Loaded, ProblemArgs};
use crate::diagnostics::Request;
use crate::error::{Error, Result};
use crate::solver::{Options, Stop};
use crate::tune::{Criterion, Measure, Parameter, Search, Trial, Tuning, Validation};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(
    after_help = "A list such as -C 1,10,100 fixes the values that a parameter may take, and one value fixes it. \
                        Otherwise C, gamma, epsilon and delta are searched for, starting from their defaults."
)]
pub(super) struct Tune {
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// What settings are compared by
    #[arg(long, default_value_t = Criterion::Auto)]
    criterion: Criterion,
    /// How many times gcv, cp, aic and bic count each degree of freedom [default: 1.4]
    #[arg(long, value_name = "COST")]
    df_cost: Option<f64>,
    /// Write a page of plots of the search and the fit
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    printing: OutputArgs,
    #[command(flatten)]
    problem: ProblemArgs,
    #[command(flatten)]
    solving: SolvingArgs,
}

/// A search, apart from its final fit.
struct SearchLog {
    search: Search,
    validation: Option<Validation>,
    trials: Vec<Trial>,
    on_edge: Vec<Parameter>,
    has_copies: bool,
    sigma2: Option<f64>,
    stopped: Option<Stop>,
}

impl Tune {
    pub fn run(&self) -> Result<u8> {
        self.solving.run(|options| self.tune(options))
    }

    fn search(&self) -> Result<Search> {
        if self.df_cost.is_some() && !self.criterion.is_formula() {
            return Err(Error::Settings(format!(
                "--df-cost does not apply to the criterion {}; leave it out, or choose gcv, cp, aic or bic",
                self.criterion
            )));
        }
        let df_cost = self.df_cost.unwrap_or(Search::default().df_cost);
        Ok(Search {
            criterion: self.criterion,
            df_cost,
            grid: self.problem.settings.grid()?,
            wants_df: self.report.is_some(),
        })
    }

    fn tune(&self, options: Options) -> Result<u8> {
        let (search, data) = (self.search()?, (&self.problem.data, "data"));
        require_writable(&self.output, "-o", &[data])?;
        self.report
            .iter()
            .try_for_each(|report| require_writable(report, "--report", &[data, (&self.output, "model")]))?;
        let loaded = self.problem.load(true, self.printing.quiet)?;
        let tune = |options: &Options| loaded.problem.tune(&search, options);
        let tuning = attended(&loaded, &self.output, &self.printing, &options, tune);
        let tuning = tuning.map_err(|error| loaded.origin.locate(error))?;

        let Tuning { problem, fit, validation, trials, on_edge, has_copies, sigma2, stopped } = tuning;
        let (loaded, record) = (
            Loaded { problem, ..loaded },
            SearchLog { search, validation, trials, on_edge, has_copies, sigma2, stopped },
        );
        let saved = Saved::new(fit, &loaded, &self.output)?;
        let summary = saved.summary(&loaded)?;
        self.printing.print(|| record.json(&summary), || summary.text(&record.facts()))?;
        summary.warn();
        record.warnings().iter().for_each(|warning| console::say("warning", warning));
        let status = saved.status();
        let Some(path) = self.report.as_ref().filter(|_| !interrupt::was_asked()) else { return Ok(status) };

        let request = Request { start: Some(saved.file.model()), ..Request::default() };
        let options = Options { time_limit: None, ..options };
        match saved.file.record().certified.then(|| loaded.problem.diagnose(&request, &options)) {
            Some(Ok(diagnosis)) => {
                let searched = Searched { criterion: self.criterion, trials: &record.trials, facts: record.facts() };
                Report {
                    summary: &summary,
                    findings: &Findings { loaded: &loaded, diagnosis, fell_short: false },
                    searched: Some(searched),
                }
                .save(path)?;
            }
            Some(Err(error)) => console::say("warning", &format!("there is no report: {error}")),
            None => console::say("warning", &"there is no report, as the fit is not certified"),
        }
        Ok(status)
    }
}

impl SearchLog {
    fn json(&self, summary: &Summary<'_>) -> Value {
        let mut object = summary.json();
        object["criterion"] = json!(self.search.criterion);
        object["score"] = json!(self.chosen().map(|trial| trial.score));
        object["df"] = json!(self.chosen().and_then(|trial| trial.df));
        object["sigma2"] = json!(self.sigma2);
        object["validation"] = json!(self.validation);
        object["on_edge"] = json!(self.on_edge);
        object["has_copies"] = json!(self.has_copies);
        object["search_stopped"] = json!(self.stopped);
        object["trials"] = json!(self.trials);
        object
    }

    fn chosen(&self) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.is_chosen)
    }

    fn facts(&self) -> Vec<Fact> {
        let criterion = self.search.criterion;
        let mut search = format!("{}, by the criterion {criterion}", counted(self.trials.len(), "trial"));
        if let Some(Trial { score, df: Some(df), .. }) = self.chosen().filter(|_| criterion.is_formula()) {
            search +=
                &format!(": {} at df {}, counted {} times", rounded(*score, 7), rounded(*df, 5), self.search.df_cost);
        }
        let mut facts = vec![("search", search)];
        facts.extend(self.validation.map(|validation| ("on unseen rows", describe(validation))));
        facts.extend(self.has_copies.then(|| ("equal rows", "taken for copies, and held out together".into())));
        facts
    }

    fn warnings(&self) -> Vec<String> {
        let is_listed = |parameter: &&Parameter| self.search.grid.iter().any(|entry| entry.0 == **parameter);
        let can_widen = |parameter: &&Parameter| matches!(parameter, Parameter::C | Parameter::Gamma);
        let on_edge = self.on_edge.iter().filter(is_listed).filter(can_widen).map(|parameter| {
            format!("the chosen {parameter} is at an end of its list, so a better one may lie beyond; extend the list, or leave it out")
        });
        on_edge
            .chain(
                self.stopped
                    .map(|why| format!("{why} before the search was over, so these settings are only the best so far")),
            )
            .collect()
    }
}

fn describe(Validation { measure, value, standard_error, rows, refits }: Validation) -> String {
    let figure = |factor: f64| format!("{} ± {}", rounded(factor * value, 4), rounded(factor * standard_error, 2));
    let figure = match measure {
        Measure::ErrorRate => format!("{}% wrong", figure(100.0)),
        Measure::RootMeanSquaredError => format!("root mean squared error {}", figure(1.0)),
        Measure::MeanAbsoluteError => format!("mean absolute error {}", figure(1.0)),
        Measure::MeanLoss => format!("mean loss {}", figure(1.0)),
    };
    format!("{figure} ({}, {} held out)", counted(refits, "refit"), counted(rows, "row"))
}
