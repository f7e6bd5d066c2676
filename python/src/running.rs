//! Runs work on threads of our own, while the calling thread listens for Ctrl-C and shows progress.
//!
//! Rayon's global pool is never used: its threads would be missing after a fork.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use representer::{Options, Progress};

use crate::errors::{Result, refusal};

const POLL: Duration = Duration::from_millis(50);
const REPORT: Duration = Duration::from_millis(500);

/// Pools that are not in use, each with the process that owns its threads. It is locked only
/// under the interpreter's lock, so never across a fork.
static IDLE: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How to do a piece of work.
#[derive(FromPyObject)]
pub(crate) struct Run<'py> {
    threads: usize,
    tol: f64,
    /// In megabytes.
    memory: Option<f64>,
    time_limit: Option<f64>,
    max_iterations: Option<usize>,
    report: Option<Bound<'py, PyAny>>,
}

/// What the work has said of itself.
#[derive(Default)]
pub(crate) struct Log {
    latest: Option<Progress>,
    pub iterations: BTreeMap<Option<[usize; 2]>, usize>,
}

impl Run<'_> {
    /// Like [`Run::go`], but if the work `is_brief` then on this thread: to wake others would take as long.
    pub fn go_here_if<T: Send + 'static>(
        &self,
        py: Python<'_>,
        is_brief: bool,
        work: impl FnOnce(&Options) -> Result<T> + Send + 'static,
    ) -> Result<(T, Log)> {
        if !(is_brief && self.report.is_none() && is_its_own_pool()) {
            return self.go(py, work);
        }
        let (log, interrupt) = (Arc::new(Mutex::new(Log::default())), Arc::new(AtomicBool::new(false)));
        let mut options = self.options(log.clone(), interrupt.clone())?;
        let (follow, signal, started) = (options.on_progress.take(), Arc::new(OnceLock::new()), Instant::now());
        let caught = signal.clone();
        options.on_progress = Some(Arc::new(move |progress| {
            follow.iter().for_each(|follow| follow(progress));
            if started.elapsed() > POLL
                && let Err(error) = Python::attach(|py| py.check_signals())
            {
                caught.get_or_init(|| error);
                interrupt.store(true, Ordering::Relaxed);
            }
        }));
        let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&options))));
        signal.get().map_or(Ok(()), |error| Err(error.clone_ref(py)))?;
        finish(outcome, &log)
    }

    /// After Ctrl-C it returns at once, and leaves the work to notice.
    pub fn go<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Options) -> Result<T> + Send + 'static,
    ) -> Result<(T, Log)> {
        let (log, interrupt) = (Arc::new(Mutex::new(Log::default())), Arc::new(AtomicBool::new(false)));
        let (options, pool) = (self.options(log.clone(), interrupt.clone())?, take_pool(self.threads)?);
        let (sender, receiver) = mpsc::channel();
        pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(&options))))));

        let (receiver, mut reported) = (Mutex::new(receiver), Instant::now());
        let outcome = loop {
            if let Ok(outcome) = py.detach(|| lock(&receiver).recv_timeout(POLL)) {
                break outcome;
            }
            let attended = py.check_signals().and_then(|()| self.report(&log, &mut reported));
            attended.inspect_err(|_| interrupt.store(true, Ordering::Relaxed))?;
        };
        lock(&IDLE).push((std::process::id(), pool));
        finish(outcome, &log)
    }

    fn options(&self, log: Arc<Mutex<Log>>, interrupt: Arc<AtomicBool>) -> Result<Options> {
        let follow = move |progress: Progress| match progress {
            Progress::Fitted { classes, iterations } => drop(lock(&log).iterations.insert(classes, iterations)),
            other => lock(&log).latest = Some(other),
        };
        let seconds = |limit: f64| {
            Duration::try_from_secs_f64(limit).map_err(|_| refusal("time_limit must be a number of seconds"))
        };
        let default = Options::default();
        Ok(Options {
            tol: self.tol,
            memory: self.memory.map_or(default.memory, |megabytes| (1e6 * megabytes) as usize),
            time_limit: self.time_limit.map(seconds).transpose()?,
            max_iterations: self.max_iterations,
            interrupt: Some(interrupt),
            on_progress: Some(Arc::new(follow)),
            ..default
        })
    }

    fn report(&self, log: &Mutex<Log>, reported: &mut Instant) -> PyResult<()> {
        let Some(report) = self.report.as_ref().filter(|_| reported.elapsed() >= REPORT) else { return Ok(()) };
        let Some(progress) = lock(log).latest.take() else { return Ok(()) };
        *reported = Instant::now();
        report.call1((progress.to_string(),)).map(drop)
    }
}

fn finish<T>(outcome: thread::Result<Result<T>>, log: &Mutex<Log>) -> Result<(T, Log)> {
    let fault = |_| PyRuntimeError::new_err("representer failed on an internal error; please report it");
    Ok((outcome.map_err(fault)??, std::mem::take(&mut lock(log))))
}

/// Makes the first thread that asks a pool of one. Such a pool is never freed, so no other thread gets one.
fn is_its_own_pool() -> bool {
    static FIRST: OnceLock<Option<(ThreadId, ThreadPool)>> = OnceLock::new();
    let enrol =
        || Some((thread::current().id(), ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok()?));
    FIRST.get_or_init(enrol).as_ref().is_some_and(|first| first.0 == thread::current().id())
}

/// Each call has a pool to itself, so that fits from several Python threads run side by side.
fn take_pool(threads: usize) -> PyResult<ThreadPool> {
    let mut idle = lock(&IDLE);
    // A parent's pools have no threads here, and dropping them could wait on a lock that one held.
    idle.extract_if(.., |(owner, _)| *owner != std::process::id()).for_each(std::mem::forget);
    match idle.iter().position(|(_, pool)| pool.current_num_threads() == threads) {
        Some(position) => Ok(idle.swap_remove(position).1),
        None => ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|_| "representer".into())
            .build()
            .map_err(|error| PyRuntimeError::new_err(format!("cannot start {threads} threads: {error}"))),
    }
}
