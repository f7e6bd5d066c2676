//! The end of a search: refits of the best cells, and the fit on all the rows.

use super::judge::{Judge, Outcome};
use super::space::Cell;
use super::stage::Stage;
use super::{Criterion, Start, Trial};
use crate::certificate::Certified;
use crate::error::Result;
use crate::model::Machine;
use crate::problem::Problem;
use crate::solver::{FitError, Stop};

/// This many of the best cells are compared by refits: for classes, and for a regression.
const CONFIRMED: [usize; 2] = [3, 8];

/// The chosen cell, its problem and its fit. `rows` are those of the stage's sample, if it has not all.
pub(super) fn decide(
    whole: &Problem,
    stage: &Stage<'_>,
    rows: Option<&[usize]>,
    criterion: Criterion,
    trials: &mut [Trial],
    fit: impl Fn(&Problem, Start<'_>) -> Result<Certified, FitError>,
) -> Result<(Cell, Problem, Result<Certified, FitError>)> {
    let mut ceiling = i32::MAX;
    loop {
        let cell = choose(stage, criterion, ceiling, trials);
        let problem = stage.campaign.space.problem_at(whole, &cell)?;
        let start = |classes| {
            let machine = Machine::find(stage.outcomes[&cell].fits.first()?, classes)?;
            Some(machine.by_row(whole.y().len(), |row| rows.map_or(row, |rows| rows[row])))
        };
        let fit = fit(&problem, &start);
        // A rough fit can succeed at a `C` too large for double precision to certify.
        ceiling = cell[0];
        let has_stalled = matches!(&fit, Err(FitError::Unfinished(fit)) if fit.why() <= Stop::IterationLimit);
        if !has_stalled || stage.ranking().iter().all(|(other, _)| other[0] >= ceiling) {
            trial_of(trials, stage, &cell).into_iter().for_each(|trial| trial.is_chosen = true);
            return Ok((cell, problem, fit));
        }
    }
}

/// The best cell with `C` under the ceiling. Its trial gets a figure from refits, if it has none.
fn choose(stage: &Stage<'_>, criterion: Criterion, ceiling: i32, trials: &mut [Trial]) -> Cell {
    let is_regression = stage.sample.formulation().classes.is_none();
    let count = if criterion == Criterion::Auto { CONFIRMED[usize::from(is_regression)] } else { 1 };
    let allowed = stage.ranking().into_iter().map(|(cell, _)| cell.clone()).filter(|cell| cell[0] < ceiling);
    let mut best: Vec<Cell> = allowed.take(count).collect();
    if !matches!(stage.judge, Judge::Folds { .. }) {
        let refits = stage.second_opinions(Judge::confirming(stage.sample), &best);
        for (cell, outcome) in &refits {
            trial_of(trials, stage, cell).into_iter().for_each(|trial| trial.validation = outcome.validation);
        }
        let score = |cell: &Cell| refits.get(cell).map_or(f64::INFINITY, |outcome| outcome.score);
        best.sort_by(|one, other| score(one).total_cmp(&score(other)));
    }
    best.swap_remove(0)
}

pub(super) fn trials(stage: &Stage<'_>) -> Vec<Trial> {
    let trial = |(cell, &Outcome { score, df, validation, .. })| Trial {
        parameters: stage.campaign.space.values(cell),
        rows: stage.rows(),
        score,
        df,
        validation,
        is_chosen: false,
    };
    stage.outcomes.iter().map(trial).collect()
}

fn trial_of<'a>(trials: &'a mut [Trial], stage: &Stage<'_>, cell: &Cell) -> Option<&'a mut Trial> {
    let parameters = stage.campaign.space.values(cell);
    trials.iter_mut().rfind(|trial| trial.rows == stage.rows() && trial.parameters == parameters)
}
