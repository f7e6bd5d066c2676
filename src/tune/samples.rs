//! Subsamples and folds. They follow the content of the rows, so the order of the input has no say.

use crate::error::{Error, Result};
use crate::problem::Problem;

pub(super) const FOLDS: usize = 5;
/// The first sample has about this many distinct rows in each machine, and each later one this many times more.
const FIRST_SAMPLE: usize = 600;
const GROWTH: usize = 5;
/// No sample is larger than this in each machine.
const LAST_SAMPLE: usize = 75_000;
/// A sample keeps at least this many distinct rows of each class that has them.
const LEAST_OF_A_CLASS: usize = 25;

/// The groups of equal rows in each class. Regression has one class.
fn strata(problem: &Problem) -> Vec<Vec<&[usize]>> {
    let classes = problem.formulation().classes.as_ref();
    let mut strata = vec![Vec::new(); classes.map_or(1, |classes| classes.labels().len())];
    for group in problem.groups() {
        strata[classes.and_then(|classes| classes.position(problem.y()[group[0]])).unwrap_or(0)].push(group);
    }
    strata.retain(|stratum| !stratum.is_empty());
    strata
}

/// How many distinct rows the largest machine has.
pub(super) fn machine_size(problem: &Problem) -> usize {
    let mut sizes: Vec<usize> = strata(problem).iter().map(Vec::len).collect();
    sizes.sort_unstable();
    sizes.iter().rev().take(2).sum()
}

/// Whether equal rows are copies, which must be left out together, or a fit would be rewarded for
/// memorising. Most rows then have one, in some class or in all. Rows that are equal by chance are otherwise:
/// new rows will repeat them too, and the same features then come with other targets as well.
pub(super) fn has_copies(problem: &Problem) -> bool {
    let repeated = |groups: &[&[usize]]| groups.iter().filter(|group| group.len() > 1).count();
    let is_copied = |groups: &Vec<&[usize]>| {
        let rows: usize = groups.iter().map(|group| group.len()).sum();
        repeated(groups) >= FOLDS && 2 * (groups.len() - repeated(groups)) < rows
    };
    let strata = strata(problem);
    let conflicts = || problem.groups().len() - problem.count_distinct_features();
    strata.iter().chain([&strata.concat()]).any(is_copied)
        && 10 * conflicts() < strata.iter().map(|groups| repeated(groups)).sum()
}

/// Every fold must leave something to fit.
pub(super) fn require_enough_rows(problem: &Problem) -> Result<()> {
    let sizes = || strata(problem).into_iter().map(|groups| groups.iter().map(|group| group.len()).sum::<usize>());
    let (rows, has_classes) = (sizes().sum::<usize>(), problem.formulation().classes.is_some());
    if rows >= FOLDS && !(has_classes && sizes().filter(|&size| size >= 2).count() < 2) {
        return Ok(());
    }
    let classes = if has_classes { ", and two classes with two rows each" } else { "" };
    Err(Error::Shape(format!(
        "tuning needs at least {FOLDS} rows{classes}, so {rows} sample(s) will not do; fit without it"
    )))
}

/// The rows of each sample to search on, from the smallest. The last is `None`, for all the rows,
/// unless those are too many. Equal rows stay together, so they are as common as in the whole.
pub(super) fn samples(problem: &Problem) -> Vec<Option<Vec<usize>>> {
    let (strata, whole) = (strata(problem), machine_size(problem));
    // Many machines, each of them small, settle the question as well as one that is large.
    let first = FIRST_SAMPLE * 2 / strata.len().clamp(2, 8);
    let sizes = std::iter::successors(Some(first), |size| Some(GROWTH * size));
    let rows_of = |size: usize| {
        let count = |groups: &[&[usize]]| (groups.len() * size).div_ceil(whole).max(LEAST_OF_A_CLASS);
        Some(
            strata
                .iter()
                .flat_map(|groups| groups.iter().take(count(groups)))
                .flat_map(|group| group.iter().copied())
                .collect(),
        )
    };
    let mut samples: Vec<_> =
        sizes.take_while(|&size| 3 * size < 2 * whole && size <= LAST_SAMPLE).map(rows_of).collect();
    samples.extend((2 * whole <= 3 * LAST_SAMPLE).then_some(None));
    samples
}

/// The rows that a search looks at, unless it is to try every cell.
pub(crate) fn largest_sample(problem: &Problem) -> Vec<usize> {
    samples(problem).pop().flatten().unwrap_or_else(|| (0..problem.y().len()).collect())
}

/// The rows of each fold, dealt in turn so that each class is spread evenly.
pub(super) fn folds(problem: &Problem) -> Vec<Vec<usize>> {
    let mut folds = vec![Vec::new(); FOLDS];
    let rows = strata(problem).into_iter().flatten().flatten();
    rows.enumerate().for_each(|(k, &row)| folds[k % FOLDS].push(row));
    folds
}
