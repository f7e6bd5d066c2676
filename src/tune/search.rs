//! A whole search: stages on growing samples, and then a choice.

use std::sync::Arc;

use super::costs::{self, Scorer};
use super::errand::Farm;
use super::judge::Judge;
use super::space::{STEP, Space};
use super::stage::{Campaign, Stage};
use super::{Criterion, Search, Tuning, choice, samples};
use crate::certificate::Certified;
use crate::diagnostics::Request;
use crate::error::{Error, Result, positive};
use crate::loss::{Piecewise, kinks};
use crate::model::Coefficients;
use crate::problem::Problem;
use crate::solver::{Control, FitError, Options};

/// This many of the best cells go on to the next sample.
const CARRIED: usize = 3;
/// The share of the robust search's error that the other must get under.
const CLEARLY_BETTER: f64 = 0.95;
/// The share of a time limit that the search may use. The rest is for the final fit.
const SEARCH_TIME: f64 = 0.8;
/// Up to this many rows, a smooth criterion of one parameter is minimised closely.
const FEW_ROWS: usize = 1000;

/// The coefficients to start from for a pair of classes, on the rows that were searched.
pub(crate) type Start<'a> = &'a (dyn Fn(Option<[usize; 2]>) -> Option<Coefficients> + Sync);
type FinalFit<'a> = &'a (dyn Fn(&Problem, Start<'_>, &Options) -> Result<Certified, FitError> + Sync);

/// Where the paths of a search are followed, and how the problem that it chooses is fitted.
#[derive(Clone, Copy)]
pub(crate) struct Means<'a> {
    pub farm: Option<&'a dyn Farm>,
    pub fit: FinalFit<'a>,
}

impl Means<'_> {
    const LOCAL: Self =
        Self { farm: None, fit: &|problem, start, options| problem.fit_starting(|part| start(part.classes), options) };
}

impl Problem {
    /// Searches for the best settings, and fits with them.
    ///
    /// The same problem gives the same result on every run, whatever the order of its rows.
    ///
    /// # Errors
    ///
    /// Fails on a bad option or list, on too few rows, on a criterion that does not suit the loss,
    /// and if no setting can be used. A final fit that is not certified is in [`Tuning::fit`].
    pub fn tune(&self, search: &Search, options: &Options) -> Result<Tuning> {
        options.checkpoint.iter().for_each(|checkpoint| checkpoint.clear());
        self.tune_by(Means::LOCAL, search, options)
    }

    pub(crate) fn tune_by(&self, means: Means<'_>, search: &Search, options: &Options) -> Result<Tuning> {
        options.validate()?;
        positive("df-cost", search.df_cost)?;
        samples::require_enough_rows(self)?;
        self.require_memory(options)?;
        if search.criterion.is_formula() && self.formulation().classes.is_some() {
            return Err(Error::Settings(format!(
                "the criterion {} is for regression; for classes choose auto, loo or cv",
                search.criterion
            )));
        }
        options.with_threads(|options| self.search_twice(means, search, options))?
    }

    /// The long tails of a target are either wild or the very thing to predict. One search takes each
    /// view. Nothing predicts wild targets, so the second wins clearly only if they are not.
    fn search_twice(&self, means: Means<'_>, search: &Search, options: &Options) -> Result<Tuning> {
        let (clock, space) = (Control::new(options, 1), Space::new(self, &search.grid, 1.0)?);
        let robust = self.search(means, &space, Scorer::new(self, true), None, search, options)?;
        let has_more = robust.stopped.is_none() && !is_exhaustive(&space, search);
        let Some(stretch) = costs::tail_length(self).filter(|_| has_more) else {
            return Ok(robust);
        };
        let error = |tuning: &Tuning| {
            tuning.validation.filter(|_| tuning.fit.is_ok()).map_or(f64::INFINITY, |found| found.value)
        };
        let plain = Space::new(self, &search.grid, stretch)
            .and_then(|wider| {
                self.search(means, &wider, Scorer::new(self, false), robust.sigma2, search, &clock.remaining())
            })
            .ok();
        let stopped = plain.as_ref().and_then(|plain| plain.stopped);
        Ok(Tuning { stopped, ..plain.filter(|plain| error(plain) < CLEARLY_BETTER * error(&robust)).unwrap_or(robust) })
    }

    /// `sigma2` is the variance of the noise, if an earlier search has found it.
    fn search(
        &self,
        means: Means<'_>,
        space: &Space,
        scorer: Scorer,
        sigma2: Option<f64>,
        search: &Search,
        options: &Options,
    ) -> Result<Tuning> {
        let clock = Control::new(options, 1);
        let hurried =
            Options { time_limit: options.time_limit.map(|limit| limit.mul_f64(SEARCH_TIME)), ..options.clone() };
        let control = Control::new(&hurried, 1).for_many();
        let sigma2 = match (search.criterion, sigma2) {
            (Criterion::Cp | Criterion::Aic | Criterion::Bic, None) => {
                let found =
                    self.noise_variance(means.farm, search, &Options { checkpoint: None, ..control.remaining() })?;
                if found.is_none() && control.stop().is_none() {
                    return Err(Error::Settings(
                        "the noise variance could not be estimated; use --criterion gcv or auto".into(),
                    ));
                }
                found
            }
            _ => sigma2,
        };
        let campaign = Campaign { space, scorer, control, tried: 0.into(), farm: means.farm };

        let is_exhaustive = is_exhaustive(space, search);
        let merged = samples::has_copies(self).then(|| self.merged()).transpose()?;
        let whole = merged.as_ref().filter(|merged| samples::require_enough_rows(merged).is_ok());
        let (has_copies, whole) = (whole.is_some(), whole.unwrap_or(self));
        let rows = if is_exhaustive { vec![None] } else { samples::samples(whole) };
        let sample =
            |rows: &Option<Vec<usize>>| rows.as_ref().map_or_else(|| Ok(whole.clone()), |rows| whole.sample(rows));
        let samples = rows.iter().map(sample).collect::<Result<Vec<_>>>()?;
        let stages = explore(&campaign, &samples, is_exhaustive, |sample| judge_for(sample, search, sigma2));

        let (mut trials, stopped) =
            (stages.iter().flat_map(choice::trials).collect::<Vec<_>>(), campaign.control.stop());
        let last = stages.iter().rposition(|stage| !stage.ranking().is_empty());
        let fit = |problem: &Problem, start: Start<'_>| (means.fit)(problem, start, &clock.remaining());
        let (cell, problem, fit) = match last.filter(|&last| last + 1 == stages.len() || stopped.is_some()) {
            Some(last) => {
                choice::decide(self, &stages[last], rows[last].as_deref(), search.criterion, &mut trials, fit)?
            }
            None if stopped.is_none() => return Err(nothing_usable(search)),
            None => {
                let problem = space.problem_at(self, &space.middle())?;
                let fit = fit(&problem, &|_| None);
                (space.middle(), problem, fit)
            }
        };
        let validation = trials.iter().find(|trial| trial.is_chosen).and_then(|trial| trial.validation);
        let stopped = stopped.or(campaign.control.stop().filter(|_| validation.is_none()));
        Ok(Tuning { problem, fit, validation, trials, on_edge: space.on_edge(&cell), has_copies, sigma2, stopped })
    }

    /// `σ²` from a ridge fit that GCV has tuned. `None` if that fit or its diagnosis failed.
    fn noise_variance(&self, farm: Option<&dyn Farm>, search: &Search, options: &Options) -> Result<Option<f64>> {
        let ridge = self.with(Arc::new(Piecewise::squared()), self.formulation().kernel.clone(), 1.0)?;
        let grid = search.grid.iter().filter(|entry| entry.0.is_of_kernel()).cloned().collect();
        let Tuning { problem, fit, .. } = ridge.tune_by(
            Means { farm, ..Means::LOCAL },
            &Search { criterion: Criterion::Gcv, grid, ..Search::default() },
            options,
        )?;
        let diagnosis =
            fit.and_then(|fit| problem.diagnose(&Request { start: Some(fit.model()), ..Request::default() }, options));
        // A target that is fitted without error would leave the criteria nothing to divide by.
        Ok(diagnosis.ok().and_then(|diagnosis| diagnosis.criteria?.sigma2()).map(|sigma2| sigma2.max(1e-200)))
    }
}

fn is_exhaustive(space: &Space, search: &Search) -> bool {
    search.criterion != Criterion::Auto && space.axes.iter().all(|axis| !axis.is_open())
}

/// A wide search on the first sample, and a local one on each that follows.
fn explore<'a>(
    campaign: &'a Campaign<'a>,
    samples: &'a [Problem],
    is_exhaustive: bool,
    judge_for: impl Fn(&Problem) -> Judge,
) -> Vec<Stage<'a>> {
    let mut stages: Vec<Stage<'_>> = Vec::new();
    for (k, sample) in samples.iter().enumerate() {
        let mut stage = Stage::new(campaign, sample, judge_for(sample));
        match stages.last().map(|last| last.best(CARRIED)).filter(|best| !best.is_empty()) {
            _ if is_exhaustive => stage.try_everything(),
            Some(best) => stage.try_cells(best),
            None => {
                stage.look_around();
                stage.climb(STEP);
            }
        }
        let halvings = if k + 1 == samples.len() { halvings(&stage) } else { usize::from(k > 0) };
        (1..=halvings).for_each(|halving| stage.climb(STEP >> halving));
        stages.push(stage);
    }
    stages
}

fn judge_for(sample: &Problem, search: &Search, sigma2: Option<f64>) -> Judge {
    match search.criterion {
        Criterion::Auto => Judge::automatic(sample),
        Criterion::Loo => Judge::LeaveOneOut,
        Criterion::Cv => Judge::Folds { count: samples::FOLDS, is_plain: true, wants_df: search.wants_df },
        criterion => Judge::Formula { criterion, df_cost: search.df_cost, sigma2: sigma2.unwrap_or(f64::NAN) },
    }
}

/// How often the last stage halves its step. Finer steps would only chase the noise of most criteria.
fn halvings(stage: &Stage<'_>) -> usize {
    let is_smooth =
        matches!(stage.judge, Judge::Formula { .. }) && kinks(stage.sample.formulation().loss.as_ref()).is_empty();
    match stage.campaign.space.axes.iter().filter(|axis| axis.is_open()).count() {
        1 if is_smooth && stage.rows() <= FEW_ROWS => STEP.ilog2() as usize,
        _ if is_smooth => 3,
        _ => 1,
    }
}

fn nothing_usable(search: &Search) -> Error {
    Error::Settings(if search.criterion.is_formula() {
        format!(
            "every setting has more degrees of freedom than half the rows, where {} is unsafe; list a smaller C or gamma, or use --criterion auto",
            search.criterion
        )
    } else {
        "no setting could be fitted; scale the features, or list a smaller C".into()
    })
}
