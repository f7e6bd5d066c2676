//! How hard to try, and how to watch or stop a fit.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::Stop;
use crate::error::{Error, Result, require};

/// How to solve a problem. None of this changes the optimum.
#[derive(Clone)]
pub struct Options {
    /// The relative gap to certify: 1e-6 by default.
    pub tol: f64,
    /// How many threads to use; by default, those of the current rayon pool.
    pub threads: Option<usize>,
    /// Bytes that the solver may spend on matrices: 800 MB by default.
    pub memory: usize,
    /// When to give up.
    pub time_limit: Option<Duration>,
    /// Set this flag, from any thread, to stop the fit.
    pub interrupt: Option<Arc<AtomicBool>>,
    /// Called often, from any thread.
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// How far a fit has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The solver's estimate of the current machine's relative gap.
    pub relative_gap: f64,
    /// How many machines are done.
    pub finished: usize,
    /// How many machines there are: one for each pair of classes.
    pub machines: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { tol: 1e-6, threads: None, memory: 800_000_000, time_limit: None, interrupt: None, on_progress: None }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("tol", &self.tol)
            .field("threads", &self.threads)
            .field("memory", &self.memory)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}

impl Options {
    pub(crate) fn validate(&self) -> Result<()> {
        require("tol", self.tol, 0.0 < self.tol && self.tol < 1.0, "above 0 and below 1")?;
        require("memory", self.memory as f64, self.memory >= 10_000_000, "at least 10 MB")?;
        let threads = self.threads.unwrap_or(1);
        require("threads", threads as f64, (1..=1024).contains(&threads), "from 1 to 1024").map(drop)
    }

    /// Runs `work` on the threads asked for.
    pub(crate) fn with_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let Some(threads) = self.threads else {
            return Ok(work());
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| Error::Io {
            action: format!("start {threads} threads"),
            source: std::io::Error::other(error),
        })?;
        Ok(pool.install(work))
    }
}

/// A running fit's line to its caller.
pub(super) struct Control<'a> {
    pub options: &'a Options,
    pub started: Instant,
    pub finished: &'a AtomicUsize,
    pub machines: usize,
}

impl Control<'_> {
    pub fn stop(&self) -> Option<Stop> {
        if self.options.interrupt.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Some(Stop::Interrupted);
        }
        self.options.time_limit.filter(|&limit| self.started.elapsed() >= limit).map(|_| Stop::TimeLimit)
    }

    pub fn report(&self, relative_gap: f64) {
        if let Some(on_progress) = &self.options.on_progress {
            on_progress(Progress {
                relative_gap,
                finished: self.finished.load(Ordering::Relaxed),
                machines: self.machines,
            });
        }
    }
}
