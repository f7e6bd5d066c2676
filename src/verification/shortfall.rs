//! Solves the problem, to see how far off a model is that did not pass.

use rayon::prelude::*;

use super::causes::{self, Cause};
use super::examine::{Examination, Examined};
use crate::certificate::Certificate;
use crate::data::statistics::{spread, weighted_rows};
use crate::error::Result;
use crate::model::{Coefficients, Model};
use crate::problem::Part;
use crate::solver::{Options, Stop, unpacked};

/// A regression's prediction counts as changed if it moves by more than this many spreads of the target.
const NOTICEABLE: f64 = 1e-3;
/// How much tighter a second solve is, if the first cannot tell whether the model is within the tolerance.
const TIGHTER: f64 = 1e-2;

/// How a model that is not certified compares with the optimum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shortfall {
    /// The certificate of our own solution.
    pub optimum: Certificate,
    /// Why that solution is itself not certified, if it is not.
    pub stopped: Option<Stop>,
    /// The model's objective less that of our solution: it is at least this far from optimal.
    pub excess: f64,
    /// How many rows of positive weight our solution gives another label, or a value that differs
    /// by over a thousandth of the target's spread.
    pub changed_predictions: usize,
    /// The largest difference between the two in `f` on those rows.
    pub largest_change: f64,
    /// The likely reasons, for the machine that is furthest off.
    pub causes: Vec<Cause>,
}

pub(super) struct Solved {
    pub model: Model,
    certificate: Certificate,
    stopped: Option<Stop>,
}

/// Starts from the model's repaired coefficients.
pub(super) fn solve(examination: &Examination<'_>, own: &[Examined], options: &Options) -> Result<Solved> {
    let problem = examination.problem;
    let attempt = |start: &(dyn Fn(&Part<'_>) -> Option<Coefficients> + Sync), tol: f64| -> Result<Solved> {
        let (model, certificate, stopped) = unpacked(problem.fit_starting(start, &Options { tol, ..options.clone() }))?;
        Ok(Solved { model, certificate, stopped })
    };
    let tol = options.tol.min(Options::default().tol);
    let first = attempt(&|part| Some(own[problem.part_index(part.classes)?].dual(problem)), tol)?;
    let is_within = |bound: f64| is_within_tolerance(own, bound);
    if first.stopped.is_some()
        || is_within(first.certificate.dual_objective())
        || !is_within(first.certificate.objective())
    {
        return Ok(first);
    }
    let second = attempt(&|part| first.model.coefficients_for(part), TIGHTER * tol)?;
    Ok(if second.certificate.gap() < first.certificate.gap() { Solved { stopped: None, ..second } } else { first })
}

fn is_within_tolerance(own: &[Examined], bound: f64) -> bool {
    let whole = Certificate::combine(&own.iter().map(|part| part.certificate).collect::<Vec<_>>());
    whole.objective() - bound <= whole.tol() * whole.scale()
}

impl Solved {
    /// Certificates that use this solution as the dual point, if they all pass.
    pub fn vindicate(&self, examination: &Examination<'_>, own: &[Examined]) -> Option<Vec<Certificate>> {
        let recheck = |(index, examined): (usize, &Examined)| {
            if examined.certificate.is_certified() {
                return Some(examined.certificate);
            }
            let (part, placement) = examination.place(index);
            let dual = part.merged(&self.model.coefficients_for(&part)?.a);
            let checked = examination.check(&part, &placement, dual);
            Some(*checked.certificate()).filter(Certificate::is_certified)
        };
        is_within_tolerance(own, self.certificate.dual_objective())
            .then(|| own.par_iter().enumerate().map(recheck).collect())?
    }
}

impl Shortfall {
    pub(super) fn new(examination: &Examination<'_>, own: &[Examined], solved: &Solved) -> Result<Self> {
        let Examination { problem, model, .. } = *examination;
        let (theirs, ours) = (model.values_on_scaled(problem.x())?, solved.model.values_on_scaled(problem.x())?);
        let rows = weighted_rows(problem.weights());
        let is_regression = problem.formulation().classes.is_none();
        let least = if is_regression { NOTICEABLE * spread(problem.y(), problem.weights()) } else { 0.0 };
        // By the model's own rules for draws, which are no matter of optimality.
        let (before, after) = (model.predictions_from(&theirs), model.predictions_from(&ours));
        let relative_gap = |&index: &usize| own[index].certificate.relative_gap();
        let worst = (0..own.len()).max_by(|one, other| relative_gap(one).total_cmp(&relative_gap(other))).unwrap_or(0);
        Ok(Self {
            optimum: solved.certificate,
            stopped: solved.stopped,
            excess: own.iter().map(|part| part.certificate.objective()).sum::<f64>() - solved.certificate.objective(),
            changed_predictions: rows.iter().filter(|&&i| (before[i] - after[i]).abs() > least).count(),
            largest_change: rows.iter().map(|&i| (theirs.row(i) - ours.row(i)).amax()).fold(0.0, f64::max),
            causes: causes::find(examination, worst, &own[worst].certificate),
        })
    }
}
