//! The production solver. It proposes coefficients; the checker judges them.

#[cfg(feature = "reference")]
mod adopt;
mod balance;
mod checkpoint;
mod control;
mod intercept;
mod newton;
mod options;
mod outcome;
mod rounds;
mod start;
mod submit;
mod working_set;

use std::cell::Cell;
use std::time::{Duration, Instant};

use rayon::prelude::*;

#[cfg(feature = "reference")]
pub(crate) use adopt::adopt;
pub(crate) use balance::repair;
pub use checkpoint::Checkpoint;
pub(crate) use control::Control;
pub(crate) use intercept::best_shift;
pub use options::{Options, Progress};
pub(crate) use outcome::unpacked;
pub use outcome::{FitError, Stop, Unfinished};

use crate::certificate::{Certified, Checked, CheckedMachine, Verdict};
use crate::error::Error;
use crate::gram::{self, Gram};
use crate::model::{Coefficients, Machine, Model};
use crate::problem::{Part, Problem};

/// Up to this many distinct rows a fit goes on to the limit of rounding, whatever the tolerance.
const EXACT_ROWS: usize = 500;
/// How many matrices of the size of `Ψ` a fit holds at once.
const BASIS_COPIES: usize = 5;
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(200);

/// When a part is done.
#[derive(Clone, Copy)]
pub(crate) struct Finish {
    /// The relative gap to certify.
    pub tol: f64,
    /// A smaller gap for Newton's method to go on to, or 0 for all that rounding allows.
    pub polish: Option<f64>,
}

impl Finish {
    pub fn usual(part: &Part<'_>, tol: f64) -> Self {
        Self { tol, polish: (part.len() <= EXACT_ROWS).then_some(0.0) }
    }
}

/// What every stage of the solver works on.
#[derive(Clone, Copy)]
struct Context<'a> {
    part: &'a Part<'a>,
    gram: &'a dyn Gram,
    diagonal: &'a [f64],
    control: &'a Control<'a>,
    /// Bytes that this part may spend on matrices.
    memory: usize,
    iterations: &'a Cell<usize>,
    checkpointed: &'a Cell<Option<Instant>>,
}

impl Context<'_> {
    fn count_iterations(&self, count: usize) {
        self.iterations.set(self.iterations.get() + count);
    }

    fn iterations_left(&self) -> usize {
        self.control.options.max_iterations.map_or(usize::MAX, |limit| limit.saturating_sub(self.iterations.get()))
    }

    /// Updates the caller's checkpoint, if there is one and it is due.
    fn checkpoint(&self, current: impl FnOnce() -> Proposal) {
        let is_due = || self.checkpointed.get().is_none_or(|last| last.elapsed() >= CHECKPOINT_INTERVAL);
        if let Some(checkpoint) = self.control.checkpoint().filter(|_| is_due()) {
            let Proposal { a, b } = current();
            checkpoint.update(Machine::new(self.part, &a, &b));
            self.checkpointed.set(Some(Instant::now()));
        }
    }

    fn stop(&self) -> Option<Stop> {
        self.control.stop().or((self.iterations_left() == 0).then_some(Stop::IterationLimit))
    }
}

/// The coefficients `a` and the bias `b`.
#[derive(Clone)]
struct Proposal {
    a: Vec<f64>,
    b: Vec<f64>,
}

/// How far a stage should go.
#[derive(Clone, Copy)]
struct Goal {
    /// The relative gap to reach, or 0 for all that rounding allows.
    tol: f64,
    /// The checker's scale, which can only fall as the fit improves.
    scale: f64,
    /// The relative gap at the start.
    gap: f64,
}

impl Problem {
    /// Fits with the default [`Options`].
    ///
    /// # Errors
    ///
    /// As for [`Problem::fit_with`].
    pub fn fit(&self) -> Result<Certified, FitError> {
        self.fit_with(&Options::default())
    }

    /// Minimises the objective until the checker certifies the result.
    ///
    /// The same problem gives the same model on every run, whatever the order of its rows.
    ///
    /// # Errors
    ///
    /// [`FitError::Unfinished`] holds the best model so far, if the fit stalls, runs out of time or
    /// is interrupted. [`FitError::Invalid`] means a bad option, or an objective that overflows.
    pub fn fit_with(&self, options: &Options) -> Result<Certified, FitError> {
        options.checkpoint.iter().for_each(|checkpoint| checkpoint.clear());
        self.fit_starting(|_| None, options)
    }

    /// Like [`Problem::fit_with`], from the coefficients of a model that was fitted to these rows
    /// under other settings. Any other model is ignored: the start changes the time, not the optimum.
    ///
    /// # Errors
    ///
    /// As for [`Problem::fit_with`].
    pub fn fit_from(&self, start: &Model, options: &Options) -> Result<Certified, FitError> {
        options.checkpoint.iter().for_each(|checkpoint| checkpoint.clear());
        self.fit_starting(|part| Some(start.coefficients_for(part)?.rescaled(start.formulation().c, part)), options)
    }

    /// The basis of the bias is the one matrix whose size the solver cannot choose.
    pub(crate) fn require_memory(&self, options: &Options) -> Result<(), Error> {
        let functions = self.formulation().bias.size(self.x().n_columns());
        let values = BASIS_COPIES * functions.saturating_sub(1) * self.groups().len();
        options.require_memory(values * size_of::<f64>(), &format!("a bias of {functions} functions"))
    }

    pub(crate) fn fit_starting(
        &self,
        start: impl Fn(&Part<'_>) -> Option<Coefficients> + Sync,
        options: &Options,
    ) -> Result<Certified, FitError> {
        options.validate()?;
        self.require_memory(options)?;
        options.checkpoint.iter().for_each(|checkpoint| checkpoint.begin(self));
        let control = Control::new(options, self.n_parts());
        let fit_part = |index: usize| {
            let part = self.part(index);
            let gram = gram::between(part.kernel, part.rows(), part.centres());
            let (checked, stop) = control.solve(&part, gram.as_ref(), start(&part), Finish::usual(&part, options.tol));
            (checked.machine(&part), stop)
        };
        let (parts, stops): (Vec<_>, Vec<_>) =
            options.with_threads(|_| (0..self.n_parts()).into_par_iter().map(fit_part).unzip())?;
        conclude(self, parts, stops.into_iter().flatten().max())
    }
}

impl Control<'_> {
    /// The best checked coefficients of one part, and why they are not certified if they are not.
    pub fn solve(
        &self,
        part: &Part<'_>,
        gram: &dyn Gram,
        start: Option<Coefficients>,
        finish: Finish,
    ) -> (Checked, Option<Stop>) {
        let (diagonal, iterations, checkpointed) = (&gram.diagonal(), &Cell::new(0), &Cell::new(None));
        let context =
            Context { part, gram, diagonal, control: self, memory: self.memory(part.len()), iterations, checkpointed };
        let is_warm = start.is_some();
        let mut result = rounds::solve(context, Proposal::starting(part, start), finish);
        // A start must not cost the certificate. Where the optimum is 0, only a cold fit may land on it.
        if is_warm && !result.0.certificate().is_certified() && context.stop().is_none() {
            let cold = rounds::solve(context, Proposal::starting(part, None), finish);
            if cold.0.certificate().relative_gap() < result.0.certificate().relative_gap() {
                result = cold;
            }
        }
        checkpointed.set(None);
        context.checkpoint(|| Proposal { a: result.0.a().to_vec(), b: result.0.b().to_vec() });
        self.count_finished(part.classes, iterations.get());
        result
    }
}

pub(crate) fn conclude(
    problem: &Problem,
    parts: Vec<CheckedMachine>,
    stop: Option<Stop>,
) -> Result<Certified, FitError> {
    match Verdict::on(problem, parts) {
        Verdict::Certified(certified) => Ok(certified),
        Verdict::NotCertified(_, certificate) if !certificate.relative_gap().is_finite() => {
            Err(Error::Overflow("the objective overflows or underflows; rescale the target, C or the weights".into())
                .into())
        }
        Verdict::NotCertified(model, certificate) => {
            Err(FitError::Unfinished(Box::new(Unfinished { why: stop.unwrap_or(Stop::Stalled), certificate, model })))
        }
    }
}
