//! The cells that have been tried on one sample.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::costs::Scorer;
use super::errand::{Dispatch, Errand, Farm};
use super::judge::{Bench, Judge, Outcome};
use super::samples;
use super::space::{Cell, Space};
use crate::gram::DistinctRows;
use crate::model::Model;
use crate::problem::Problem;
use crate::solver::{Control, Progress};

/// A path along `C` ends once its score is this far above its best.
const WORSE: f64 = 0.03;
/// With so few rows on kinks, a bad estimate is as likely to be chance.
const ERRATIC_DF: f64 = 10.0;

/// What all the stages of a search have in common.
pub(super) struct Campaign<'a> {
    pub space: &'a Space,
    pub scorer: Scorer,
    pub control: Control<'a>,
    pub tried: AtomicUsize,
    pub farm: Option<&'a dyn Farm>,
}

/// How paths are followed.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Walk {
    pub judge: Judge,
    may_end_early: bool,
}

pub(super) struct Stage<'a> {
    pub campaign: &'a Campaign<'a>,
    pub sample: &'a Problem,
    pub judge: Judge,
    pub outcomes: BTreeMap<Cell, Outcome>,
    distinct: DistinctRows<'a>,
    folds: Vec<Vec<usize>>,
    dispatch: Option<Box<Dispatch>>,
}

/// Whether `score` is above `best` by more than this share of it.
pub(super) fn is_worse(score: f64, best: f64, share: f64) -> bool {
    score > best + share * best.abs()
}

impl<'a> Stage<'a> {
    pub fn new(campaign: &'a Campaign<'a>, sample: &'a Problem, judge: Judge) -> Self {
        Self {
            campaign,
            sample,
            judge,
            outcomes: BTreeMap::new(),
            distinct: DistinctRows::new(sample),
            folds: samples::folds(sample),
            dispatch: campaign.farm.map(|farm| farm.share(sample)),
        }
    }

    pub fn rows(&self) -> usize {
        self.folds.iter().map(Vec::len).sum()
    }

    /// The usable cells, best first. Of equals the smaller `C` comes first.
    pub fn ranking(&self) -> Vec<(&Cell, f64)> {
        let scores = self.outcomes.iter().map(|(cell, outcome)| (cell, outcome.score));
        let mut ranking: Vec<_> = scores.filter(|entry| entry.1.is_finite()).collect();
        ranking.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranking
    }

    pub fn best(&self, count: usize) -> Vec<Cell> {
        self.ranking().into_iter().take(count).map(|(cell, _)| cell.clone()).collect()
    }

    /// Tries the cells that are new, side by side.
    pub fn try_cells(&mut self, cells: Vec<Cell>) {
        let paths = cells.into_iter().filter(|cell| !self.outcomes.contains_key(cell)).map(|cell| vec![cell]).collect();
        self.try_paths(paths, false);
    }

    /// Tries each path's cells in order, each from the fit before it.
    pub fn try_paths(&mut self, paths: Vec<Vec<Cell>>, may_end_early: bool) {
        let found = self.walk(Walk { judge: self.judge, may_end_early }, paths);
        self.outcomes.extend(found);
    }

    /// What another judge says of some cells.
    pub fn second_opinions(&self, judge: Judge, cells: &[Cell]) -> BTreeMap<Cell, Outcome> {
        let paths = cells.iter().map(|cell| vec![cell.clone()]).collect();
        self.walk(Walk { judge, may_end_early: false }, paths).into_iter().collect()
    }

    fn walk(&self, walk: Walk, paths: Vec<Vec<Cell>>) -> Vec<(Cell, Outcome)> {
        let mut by_kernel = BTreeMap::<_, Vec<Vec<Cell>>>::new();
        paths
            .into_iter()
            .for_each(|path| by_kernel.entry(self.campaign.space.kernel_key(&path[0])).or_default().push(path));
        let has_folds = matches!(walk.judge, Judge::Folds { count: 2.., .. });
        let groups = by_kernel.into_values().map(|paths| (has_folds || paths.len() + paths[0].len() > 2, paths));
        let Some(dispatch) = &self.dispatch else {
            let one_kernel = |(is_reused, paths)| self.walk_one_kernel(walk, paths, is_reused);
            return groups.collect::<Vec<_>>().into_par_iter().with_max_len(1).flat_map_iter(one_kernel).collect();
        };
        let errands = groups
            .flat_map(|(is_reused, paths)| paths.into_iter().map(move |path| Errand::new(self, walk, path, is_reused)));
        let found: Vec<_> = dispatch(errands.collect()).into_iter().flat_map(|findings| findings.0).collect();
        self.count_trials(found.len());
        found
    }

    pub fn walk_one_kernel(&self, walk: Walk, paths: Vec<Vec<Cell>>, stores_matrix: bool) -> Vec<(Cell, Outcome)> {
        let Campaign { space, scorer, control, .. } = self.campaign;
        let Ok(kernel) = space.kernel_at(self.sample, &paths[0][0]) else { return Vec::new() };
        let shared = self.distinct.share(kernel.as_ref(), if stores_matrix { control.memory(self.rows()) } else { 0 });
        let bench = Bench { shared: &shared, scorer, folds: &self.folds, control };
        paths.into_par_iter().flat_map_iter(|path| self.follow(&bench, walk, path)).collect()
    }

    fn count_trials(&self, count: usize) {
        let Campaign { control, tried, .. } = self.campaign;
        let trials = tried.fetch_add(count, Ordering::Relaxed) + count;
        control.options.report(Progress::Searching { trials, rows: self.rows() });
    }

    fn follow(&self, bench: &Bench<'_>, Walk { judge, may_end_early }: Walk, path: Vec<Cell>) -> Vec<(Cell, Outcome)> {
        let Campaign { space, control, .. } = self.campaign;
        let (mut found, mut best): (Vec<(Cell, Outcome)>, _) = (Vec::new(), f64::INFINITY);
        for cell in path.into_iter().take_while(|_| control.stop().is_none()) {
            let near = found.last().map(|(_, outcome)| outcome).or_else(|| self.nearest(&cell));
            let outcome =
                space.problem_at(self.sample, &cell).ok().and_then(|problem| bench.score(judge, &problem, near));
            let Some(outcome) = outcome.or_else(|| control.stop().is_none().then(Outcome::unusable)) else { break };
            self.count_trials(1);
            self.offer_to_checkpoint(&cell, &outcome);
            let has_turned = is_worse(outcome.score, best, WORSE) && outcome.df.is_none_or(|df| df > ERRATIC_DF);
            let is_over = outcome.is_free_of_c || outcome.score.is_infinite() || has_turned;
            best = best.min(outcome.score);
            found.push((cell, outcome));
            if may_end_early && is_over {
                break;
            }
        }
        found
    }

    fn offer_to_checkpoint(&self, cell: &Cell, outcome: &Outcome) {
        if let Some(checkpoint) = &self.campaign.control.options.checkpoint
            && let Some(machines) = outcome.fits.first().filter(|machines| machines.len() == self.sample.n_parts())
            && let Ok(problem) = self.campaign.space.problem_at(self.sample, cell)
        {
            checkpoint.offer(self.rows(), outcome.score, || Model::new(&problem, machines.clone()));
        }
    }

    /// The closest cell that has a fit to start from.
    pub fn nearest(&self, cell: &Cell) -> Option<&Outcome> {
        let distance = |other: &Cell| other.iter().zip(cell).map(|(one, other)| one.abs_diff(*other)).sum::<u32>();
        let usable = self.outcomes.iter().filter(|(_, outcome)| !outcome.fits.is_empty());
        usable.min_by_key(|(other, _)| distance(other)).map(|(_, outcome)| outcome)
    }
}
