//! Scores one cell on one sample.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::costs::{Costs, Scorer};
use super::validation::{HeldOut, Validation};
use super::{Criterion, samples};
use crate::certificate::Checked;
use crate::diagnostics::{Criteria, Deletion, Inverse, Local};
use crate::gram::{Gram, Shared};
use crate::loss::kinks;
use crate::model::{Machine, Model};
use crate::problem::{Part, Problem};
use crate::solver::{Control, Finish};

/// The relative gap of a fit that is only compared with others.
const ROUGH: f64 = 1e-4;
/// The formulas count rows on kinks, which takes a closer fit.
const CLOSE: f64 = 1e-6;
/// A fit that stalls above this gap is not scored.
const USELESS: f64 = 0.05;
/// The least `R`, relative to `K_ii`, in a fit that is not exact.
const RESISTANCE: f64 = 1e-9;
/// Above this many rows in a machine, a refit costs less than leave-one-out: with kinks, and without.
const LOO_ROWS: [usize; 2] = [4500, 2000];
/// Of more machines than this, an even sample stands for all in the leave-one-out estimate.
const MACHINES: usize = 48;
/// Large samples leave out just enough folds to predict this many rows.
const HELD_OUT_ROWS: usize = 4000;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Judge {
    /// The estimate of the leave-one-out cost.
    LeaveOneOut,
    /// GCV, Cp, AIC or BIC.
    Formula { criterion: Criterion, df_cost: f64, sigma2: f64 },
    /// Refits without this many folds, one at a time. A plain judge goes by the error figure itself.
    Folds { count: usize, is_plain: bool, wants_df: bool },
}

impl Judge {
    /// The leave-one-out estimate while that is cheap, and refits beyond.
    pub fn automatic(sample: &Problem) -> Self {
        let is_smooth = kinks(sample.formulation().loss.as_ref()).is_empty();
        if samples::machine_size(sample) <= LOO_ROWS[usize::from(is_smooth)] {
            Self::LeaveOneOut
        } else {
            Self::confirming(sample)
        }
    }

    pub fn confirming(sample: &Problem) -> Self {
        let count = (samples::FOLDS * HELD_OUT_ROWS).div_ceil(sample.groups().len()).min(samples::FOLDS);
        Self::Folds { count, is_plain: false, wants_df: false }
    }
}

/// What was found for one cell.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Outcome {
    /// Lower is better, and infinite if the cell cannot be used.
    pub score: f64,
    pub df: Option<f64>,
    pub validation: Option<Validation>,
    /// Whether a larger `C` would change nothing.
    pub is_free_of_c: bool,
    /// The machines of each fit, on the sample's rows, to start others from.
    pub fits: Vec<Vec<Machine>>,
    pub c: f64,
}

impl Outcome {
    pub fn unusable() -> Self {
        Self { score: f64::INFINITY, ..Self::default() }
    }
}

/// All that is needed to score cells that have one kernel.
pub(super) struct Bench<'a> {
    pub shared: &'a Shared<'a>,
    pub scorer: &'a Scorer,
    pub folds: &'a [Vec<usize>],
    pub control: &'a Control<'a>,
}

/// The machines of a problem, and what was found out about each.
struct Fitted<T> {
    machines: Vec<Machine>,
    findings: Vec<T>,
    is_free_of_c: bool,
}

impl Bench<'_> {
    /// `None` if a fit fails or is stopped.
    pub fn score(&self, judge: Judge, problem: &Problem, near: Option<&Outcome>) -> Option<Outcome> {
        let start = |fold: usize| near.and_then(|near| Some((&near.fits.get(fold).or(near.fits.first())?[..], near.c)));
        let outcome = match judge {
            Judge::LeaveOneOut => self.leave_one_out(problem, start(0))?,
            Judge::Formula { criterion, df_cost, sigma2 } => {
                let fitted = self.criteria(problem, start(0))?;
                let found = fitted.findings[0];
                Outcome {
                    score: by_formula(criterion, found, df_cost, sigma2),
                    df: Some(found.df),
                    ..fitted.into_outcome()
                }
            }
            Judge::Folds { count, is_plain, wants_df } => {
                let refit = |fold: usize| self.refit(problem, fold, start(fold), wants_df && fold == 0);
                let (outcomes, judged): (Vec<Outcome>, Vec<_>) =
                    (0..count).into_par_iter().map(refit).collect::<Option<Vec<_>>>()?.into_iter().unzip();
                let judged = HeldOut::joined(judged);
                Outcome {
                    score: if is_plain { judged.plain_score() } else { judged.costs.mean() },
                    df: outcomes[0].df,
                    validation: Some(judged.validation(self.scorer.measure, count)),
                    is_free_of_c: outcomes.iter().all(|outcome| outcome.is_free_of_c),
                    fits: outcomes.into_iter().flat_map(|outcome| outcome.fits).collect(),
                    c: 0.0,
                }
            }
        };
        (!outcome.score.is_nan()).then(|| Outcome { c: problem.formulation().c, ..outcome })
    }

    fn leave_one_out(&self, problem: &Problem, start: Neighbour<'_>) -> Option<Outcome> {
        let estimate = |part: &Part<'_>, gram: &dyn Gram, fit: &Checked| {
            let local = Local::new(part, gram, fit, RESISTANCE);
            let (deletions, df) = Inverse::new(&local, self.control.memory(part.len()))?.deletions();
            let mut costs = Costs::default();
            for Deletion { row, index, value, .. } in deletions {
                self.scorer.add_estimate(&mut costs, problem.weights()[row], part.y[index], value);
            }
            Some((costs, df))
        };
        let fitted = self.fit(problem, problem.n_parts().div_ceil(MACHINES), start, rough, estimate)?;
        let share = fitted.machines.len() as f64 / problem.n_parts() as f64;
        let (costs, df): (Vec<Costs>, Vec<f64>) = fitted.findings.iter().copied().unzip();
        Some(Outcome {
            score: Costs::total(costs).mean(),
            df: Some(df.iter().sum::<f64>() / share),
            ..fitted.into_outcome()
        })
    }

    fn criteria(&self, problem: &Problem, start: Neighbour<'_>) -> Option<Fitted<Criteria>> {
        let criteria = |part: &Part<'_>, gram: &dyn Gram, fit: &Checked| {
            let rows = part
                .members
                .iter()
                .zip(fit.residuals())
                .flat_map(|(rows, &residual)| rows.iter().map(move |&row| (residual, problem.weights()[row])));
            Some(Criteria::new(rows, self.df(part, gram, fit)?))
        };
        self.fit(problem, 1, start, |part| Finish::usual(part, CLOSE), criteria)
    }

    fn df(&self, part: &Part<'_>, gram: &dyn Gram, fit: &Checked) -> Option<f64> {
        Some(Inverse::new(&Local::new(part, gram, fit, 0.0), self.control.memory(part.len()))?.df(self.control))
    }

    fn refit(
        &self,
        problem: &Problem,
        fold: usize,
        start: Neighbour<'_>,
        wants_df: bool,
    ) -> Option<(Outcome, HeldOut)> {
        let (rows, rest) = (&self.folds[fold], problem.without(&self.folds[fold]).ok()?);
        let df = |part: &Part<'_>, gram: &dyn Gram, fit: &Checked| {
            Some(wants_df.then(|| self.df(part, gram, fit)).flatten())
        };
        let fitted = self.fit(&rest, 1, start, rough, df)?;
        let model = Model::new(&rest, fitted.machines.clone());
        let values = model.values_on_scaled(&problem.x().copy_rows(rows)).ok()?;
        let df = fitted.findings.iter().copied().sum();
        Some((Outcome { df, ..fitted.into_outcome() }, HeldOut::new(self.scorer, problem, rows, &model, &values)))
    }

    /// Fits one part in every `stride`.
    fn fit<T: Send>(
        &self,
        problem: &Problem,
        stride: usize,
        start: Neighbour<'_>,
        finish: impl Fn(&Part<'_>) -> Finish + Sync,
        inspect: impl Fn(&Part<'_>, &dyn Gram, &Checked) -> Option<T> + Sync,
    ) -> Option<Fitted<T>> {
        let has_kink = !kinks(problem.formulation().loss.as_ref()).is_empty();
        let one_part = |index: usize| {
            let part = problem.part(index);
            let gram = self.shared.on(&part);
            let start = start.and_then(|(machines, c)| {
                Some(Machine::find(machines, part.classes)?.by_row(problem.y().len(), |row| row).rescaled(c, &part))
            });
            let (fit, _) = self.control.solve(&part, &gram, start, finish(&part));
            (fit.certificate().relative_gap() <= USELESS && self.control.stop().is_none()).then_some(())?;
            let is_at_bound =
                |(i, &a): (usize, &f64)| a != 0.0 && [part.bounds(i).low, part.bounds(i).high].contains(&a);
            let is_free_of_c = has_kink && !fit.a().iter().enumerate().any(is_at_bound);
            let found = inspect(&part, &gram, &fit)?;
            Some((fit.machine(&part).into_machine(), (found, is_free_of_c)))
        };
        let parts: Vec<_> =
            (0..problem.n_parts()).into_par_iter().step_by(stride).map(one_part).collect::<Option<_>>()?;
        let (machines, (findings, are_free)): (_, (_, Vec<bool>)) = parts.into_iter().unzip();
        Some(Fitted { machines, findings, is_free_of_c: are_free.iter().all(|&is_free| is_free) })
    }
}

fn rough(_: &Part<'_>) -> Finish {
    Finish { tol: ROUGH, polish: None }
}

/// Machines to start from, and the `C` that they were fitted with.
type Neighbour<'a> = Option<(&'a [Machine], f64)>;

impl<T> Fitted<T> {
    fn into_outcome(self) -> Outcome {
        Outcome { is_free_of_c: self.is_free_of_c, fits: vec![self.machines], ..Outcome::default() }
    }
}

/// Unguarded, every one of these can prefer a fit that interpolates.
fn by_formula(criterion: Criterion, found: Criteria, df_cost: f64, sigma2: f64) -> f64 {
    let charged = Criteria { df: df_cost * found.df, ..found };
    match criterion {
        _ if 2.0 * found.df > found.rows as f64 => f64::INFINITY,
        Criterion::Cp => charged.cp(sigma2),
        Criterion::Aic => charged.aic(sigma2),
        Criterion::Bic => charged.bic(sigma2),
        _ => charged.gcv().unwrap_or(f64::INFINITY),
    }
}
