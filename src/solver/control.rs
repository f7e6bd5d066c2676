//! A running fit's line to its caller.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::{Checkpoint, Options, Progress, Stop};
use crate::memory;

/// Matrices of this many rows are too small to ask the system about.
const FEW_ROWS: usize = 500;

pub(crate) struct Control<'a> {
    pub options: &'a Options,
    started: Instant,
    finished: AtomicUsize,
    machines: usize,
    is_silent: bool,
    /// The memory allowed, or less if the system would not give that. Found when it is first needed.
    memory: OnceLock<usize>,
}

impl<'a> Control<'a> {
    /// Starts the clock for a fit of this many machines.
    pub fn new(options: &'a Options, machines: usize) -> Self {
        let (finished, memory) = (AtomicUsize::new(0), OnceLock::new());
        Self { options, started: Instant::now(), finished, machines, is_silent: false, memory }
    }

    /// On the same clock, for many fits whose own progress is of no interest.
    pub fn for_many(&self) -> Self {
        Self { started: self.started, is_silent: true, ..Self::new(self.options, usize::MAX) }
    }

    /// The options, with the time that is left.
    pub fn remaining(&self) -> Options {
        let time_limit = self.options.time_limit.map(|limit| limit.saturating_sub(self.started.elapsed()));
        Options { time_limit, ..self.options.clone() }
    }

    /// Bytes for a part of this many rows. Not by the thread count, on which the solver's choices must not depend.
    pub fn memory(&self, rows: usize) -> usize {
        let available = || {
            let mut halves = std::iter::successors(Some(self.options.memory), |bytes| Some(bytes / 2));
            halves.find(|bytes| memory::is_available(bytes.saturating_mul(2))).unwrap_or(0)
        };
        let whole = if rows <= FEW_ROWS { self.options.memory } else { *self.memory.get_or_init(available) };
        whole / self.machines.min(4)
    }

    pub fn stop(&self) -> Option<Stop> {
        if self.options.interrupt.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Some(Stop::Interrupted);
        }
        self.options.time_limit.filter(|&limit| self.started.elapsed() >= limit).map(|_| Stop::TimeLimit)
    }

    pub(super) fn checkpoint(&self) -> Option<&Checkpoint> {
        self.options.checkpoint.as_deref().filter(|_| !self.is_silent)
    }

    pub(super) fn count_finished(&self, classes: Option<[usize; 2]>, iterations: usize) {
        self.finished.fetch_add(1, Ordering::Relaxed);
        if !self.is_silent {
            self.options.report(Progress::Fitted { classes, iterations });
        }
    }

    pub(super) fn report(&self, relative_gap: f64) {
        if !self.is_silent {
            let finished = self.finished.load(Ordering::Relaxed);
            self.options.report(Progress::Fitting { relative_gap, finished, machines: self.machines });
        }
    }
}
