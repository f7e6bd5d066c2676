//! How hard to try, and how to watch or stop a fit.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::Checkpoint;
use crate::error::{Error, Result, require};
use crate::memory;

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
    /// How many steps of SMO and of Newton's method each machine may take.
    pub max_iterations: Option<usize>,
    /// Set this flag, from any thread, to stop the fit.
    pub interrupt: Option<Arc<AtomicBool>>,
    /// Kept up to date, a few times a second, while a model is fitted or tuned.
    pub checkpoint: Option<Arc<Checkpoint>>,
    /// Called often, from any thread.
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// How far the work has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// A model is being fitted.
    Fitting {
        /// The solver's estimate of the current machine's relative gap.
        relative_gap: f64,
        /// How many machines are done.
        finished: usize,
        /// How many machines there are: one for each pair of classes.
        machines: usize,
    },
    /// One machine of a model is done.
    Fitted {
        /// Its negative and positive class.
        classes: Option<[usize; 2]>,
        /// The steps that it took, as [`Options::max_iterations`] counts them.
        iterations: usize,
    },
    /// Settings are being compared. How many more will be is not known in advance.
    Searching {
        /// How many have been tried.
        trials: usize,
        /// The size of the sample that they are now tried on.
        rows: usize,
    },
    /// Rows are being left out in turn.
    Refitting {
        /// How many refits are done.
        finished: usize,
        /// How many are needed.
        total: usize,
    },
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fitting { relative_gap, machines: 1, .. } => write!(f, "gap {relative_gap:.1e}"),
            Self::Fitting { relative_gap, finished, machines } => {
                write!(f, "{finished} of {machines} pairs done, gap {relative_gap:.1e}")
            }
            Self::Fitted { iterations, .. } => write!(f, "a machine took {iterations} steps"),
            Self::Searching { trials, rows } => write!(f, "{trials} settings tried, now on {rows} rows"),
            Self::Refitting { finished, total } => write!(f, "{finished} of {total} rows left out"),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tol: 1e-6,
            threads: None,
            memory: 800_000_000,
            time_limit: None,
            max_iterations: None,
            interrupt: None,
            checkpoint: None,
            on_progress: None,
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("tol", &self.tol)
            .field("threads", &self.threads)
            .field("memory", &self.memory)
            .field("time_limit", &self.time_limit)
            .field("max_iterations", &self.max_iterations)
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

    /// Refuses work that needs more `bytes` than are allowed, or than the system will give.
    pub(crate) fn require_memory(&self, bytes: usize, what: &str) -> Result<()> {
        if bytes > self.memory {
            let [needed, allowed] = [bytes, self.memory].map(|bytes| bytes.div_ceil(1_000_000));
            return Err(Error::Memory(format!(
                "{what} needs {needed} MB, but the limit is {allowed} MB; raise --memory"
            )));
        }
        memory::require(bytes, what)
    }

    pub(crate) fn report(&self, progress: Progress) {
        self.on_progress.iter().for_each(|on_progress| on_progress(progress));
    }

    /// Runs `work` on the threads asked for, with options that ask for no more.
    pub(crate) fn with_threads<T: Send>(&self, work: impl FnOnce(&Self) -> T + Send) -> Result<T> {
        let Some(threads) = self.threads else {
            return Ok(work(self));
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| Error::Io {
            action: format!("start {threads} threads"),
            source: std::io::Error::other(error),
        })?;
        Ok(pool.install(|| work(&Self { threads: None, ..self.clone() })))
    }
}
