//! The latest coefficients of a running fit, for a caller who cannot wait for it to stop.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::{Machine, Model};
use crate::problem::Problem;

/// Put one in [`Options::checkpoint`](super::Options::checkpoint), and read it from any thread.
///
/// An interrupted fit finishes its step and checks its model, which on large data takes seconds.
#[derive(Debug, Default)]
pub struct Checkpoint(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    problem: Option<Problem>,
    machines: BTreeMap<Option<[usize; 2]>, Machine>,
    /// The best model of a search, with the size of its sample and its score negated.
    trial: Option<((usize, f64), Model)>,
}

impl Checkpoint {
    /// The best model so far, which nothing has checked. A machine that has not begun is 0.
    pub fn model(&self) -> Option<Model> {
        let state = self.state();
        let trial = state.trial.as_ref().map(|trial| &trial.1);
        let Some(problem) =
            state.problem.as_ref().filter(|problem| trial.is_none() || state.machines.len() == problem.n_parts())
        else {
            return trial.cloned();
        };
        let no_bias = vec![0.0; problem.formulation().bias.size(problem.x().n_columns())];
        let machine = |classes| {
            state.machines.get(classes).cloned().unwrap_or_else(|| Machine::from_terms(*classes, [], &no_bias))
        };
        Some(Model::new(problem, problem.pairs().iter().map(machine).collect()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets earlier work that the same options were used for.
    pub(crate) fn clear(&self) {
        *self.state() = State::default();
    }

    pub(crate) fn begin(&self, problem: &Problem) {
        let mut state = self.state();
        (state.problem, state.machines) = (Some(problem.clone()), BTreeMap::new());
    }

    pub(super) fn update(&self, machine: Machine) {
        if machine.coefficients().iter().chain(machine.bias()).all(|value| value.is_finite()) {
            self.state().machines.insert(machine.classes(), machine);
        }
    }

    /// Keeps a search's model if its sample is the largest so far, and its score the least on that sample.
    pub(crate) fn offer(&self, rows: usize, score: f64, model: impl FnOnce() -> Model) {
        let mut state = self.state();
        if state.trial.as_ref().is_none_or(|best| (rows, -score) > best.0) {
            state.trial = Some(((rows, -score), model()));
        }
    }
}
