//! Alternates between a stage of the solver and the checker.
//!
//! Each round starts from the checker's residuals and works in increments. So a stage's rounding is
//! relative to the step that it takes, and repeated rounds refine it away.

use super::newton::{self, Effort};
use super::submit::{submit, tidied, try_without_kernel};
use super::working_set::WorkingSets;
use super::{Context, EXACT_ROWS, Finish, Goal, Proposal, Stop, balance};
use crate::certificate::{Certificate, Checked, Checker};

const MAX_ROUNDS: usize = 60;
/// The fit has stalled after this many rounds at full effort that fail to halve the gap.
const PATIENCE: usize = 3;
/// The stages aim below the tolerance, as their own estimates of the gap are rough.
const AIM: f64 = 0.5;

pub(super) fn solve(context: Context<'_>, mut proposal: Proposal, finish: Finish) -> (Checked, Option<Stop>) {
    let (part, Finish { tol, polish }) = (context.part, finish);
    let mut checker = Checker::new(part, context.gram, tol);
    let mut best = submit(part, &mut checker, &mut proposal);
    let mut latest = *best.certificate();
    let mut working_sets = WorkingSets::if_suited(context, &best);
    let (mut effort, max_polishes) = match polish {
        None => (Effort::FIRST, 0),
        Some(_) if part.len() <= EXACT_ROWS => (Effort::FULL, 6),
        Some(_) => (Effort::POLISH, 4),
    };
    let (mut newton_rounds, mut failures) = (0, 0);

    for _ in 0..MAX_ROUNDS {
        context.checkpoint(|| proposal.clone());
        // A long first run of Newton's method gathers rounding, which a second removes.
        let is_at_rounding = newton_rounds > 0 && latest.gap() <= 2.0 * latest.allowance();
        let is_spent = newton_rounds >= max_polishes || failures == PATIENCE;
        let is_polished = is_at_rounding || is_spent || Some(latest.relative_gap()) <= polish;
        if best.certificate().is_certified() && is_polished {
            return (polish.and_then(|_| tidied(part, &mut checker, &best)).unwrap_or(best), None);
        }
        if let Some(stop) = context.stop().or((failures == PATIENCE).then_some(Stop::Stalled)) {
            return (best, Some(stop));
        }
        let mut residuals = checker.residuals(&proposal.b);
        let goal = Goal { tol: AIM * tol, scale: checker.scale(&residuals), gap: latest.relative_gap() };
        let mut newton_effort = None;
        if let Some(stage) = &mut working_sets {
            let can_go_on = stage.improve(&mut proposal, &residuals, goal);
            balance::restore(part, &mut proposal.a);
            working_sets = working_sets.filter(|_| can_go_on && polish.is_none());
        } else {
            if latest.allowance() > 0.25 * latest.gap() && !latest.is_certified() {
                lean_to_the_cheap_side(context, &proposal.a, &checker.resolutions(), &mut residuals);
            }
            let goal = Goal { tol: polish.map_or(goal.tol, |polish| goal.tol.min(AIM * polish)), ..goal };
            let is_first_polish = newton_rounds == 0 && latest.is_certified();
            let effort = if is_first_polish { Effort::POLISH } else { effort.given(&latest) };
            newton::improve(context, &mut proposal, &residuals, goal, *newton_effort.insert(effort));
            newton_rounds += 1;
        }

        let mut checked = submit(part, &mut checker, &mut proposal);
        if checked.certificate().objective() <= checker.floor() {
            checked = try_without_kernel(part, context.gram, tol, &proposal.b).unwrap_or(checked);
        }
        latest = *checked.certificate();
        context.control.report(latest.relative_gap());
        if latest.gap() > 0.5 * best.certificate().gap() {
            match newton_effort {
                Some(spent) => (failures, effort) = (failures + usize::from(spent.is_full()), effort.raised()),
                None => drop(working_sets.take_if(|stage| !stage.take_more_care())),
            }
        }
        if is_better(&latest, best.certificate()) {
            best = checked;
        }
    }
    (best, Some(Stop::IterationLimit))
}

/// Of two certified fits the later is the more polished, unless its gap is larger by more than rounding.
fn is_better(new: &Certificate, old: &Certificate) -> bool {
    match (new.is_certified(), old.is_certified()) {
        (true, true) => new.gap() <= old.gap() + 2.0 * new.allowance(),
        (false, false) => new.gap() < old.gap(),
        (is_certified, _) => is_certified,
    }
}

/// Aims each row on a kink a rounding error towards its cheaper side.
///
/// With a huge C, a row that may lie just inside the margin costs C times that doubt, while one
/// just outside costs only its coefficient times as much.
fn lean_to_the_cheap_side(context: Context<'_>, a: &[f64], errors: &[f64], residuals: &mut [f64]) {
    for (i, residual) in residuals.iter_mut().enumerate() {
        let doubt = 2.0 * errors[i];
        let above = context.part.optimal_at(i, *residual + 4.0 * doubt).high - a[i];
        let below = a[i] - context.part.optimal_at(i, *residual - 4.0 * doubt).low;
        if above > 0.0 && below > 0.0 {
            *residual += doubt * (above - below) / (above + below);
        }
    }
}
