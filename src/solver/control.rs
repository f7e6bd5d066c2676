//! A running fit's line to its caller.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::{Checkpoint, Options, Progress, Stop};
use crate::memory;

pub(crate) struct Control<'a> {
    pub options: &'a Options,
    started: Instant,
    finished: AtomicUsize,
    machines: usize,
    is_silent: bool,
    /// The memory allowed, or less if the system would not give that.
    memory: usize,
}

impl<'a> Control<'a> {
    /// Starts the clock for a fit of this many machines.
    pub fn new(options: &'a Options, machines: usize) -> Self {
        let mut memory = options.memory;
        while !memory::is_available(memory.saturating_mul(2)) {
            memory /= 2;
        }
        Self { options, started: Instant::now(), finished: AtomicUsize::new(0), machines, is_silent: false, memory }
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

    /// Bytes for one part. Not by the thread count, on which the solver's choices must not depend.
    pub fn memory(&self) -> usize {
        self.memory / self.machines.min(4)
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
