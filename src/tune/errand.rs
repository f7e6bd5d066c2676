//! One path of a search, as work that another machine can do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::costs::{Scales, Scorer};
use super::judge::Outcome;
use super::space::{Cell, Space};
use super::stage::{Campaign, Stage, Walk};
use crate::problem::Problem;
use crate::solver::{Control, Options};

/// Machines that run errands.
pub(crate) trait Farm: Sync {
    /// Gives them a sample, and returns the way to have errands run on it.
    fn share(&self, sample: &Problem) -> Box<Dispatch>;
}

pub(crate) type Dispatch = dyn Fn(Vec<Errand>) -> Vec<Findings> + Sync;

#[derive(Serialize, Deserialize)]
pub(crate) struct Errand {
    space: Space,
    scales: Scales,
    walk: Walk,
    path: Vec<Cell>,
    /// The fit to start from.
    near: Option<Outcome>,
    stores_matrix: bool,
    memory: usize,
    time_limit: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Findings(pub(super) Vec<(Cell, Outcome)>);

impl Errand {
    pub(super) fn new(stage: &Stage<'_>, walk: Walk, path: Vec<Cell>, stores_matrix: bool) -> Self {
        let Campaign { space, scorer, control, .. } = stage.campaign;
        let (Options { memory, time_limit, .. }, near) = (control.remaining(), stage.nearest(&path[0]).cloned());
        Self { space: Space::clone(space), scales: scorer.scales, walk, path, near, stores_matrix, memory, time_limit }
    }

    pub fn run(self, sample: &Problem) -> Findings {
        let Self { space, scales, walk, path, near, stores_matrix, memory, time_limit } = self;
        let options = Options { memory, time_limit, ..Options::default() };
        let (scorer, control) = (Scorer::new(sample, false).with_scales(scales), Control::new(&options, 1).for_many());
        let campaign = Campaign { space: &space, scorer, control, tried: 0.into(), farm: None };
        let mut stage = Stage::new(&campaign, sample, walk.judge);
        stage.outcomes.extend(near.map(|near| (path[0].clone(), near)));
        Findings(stage.walk_one_kernel(walk, vec![path], stores_matrix))
    }
}
