//! The production solver. It proposes coefficients; the checker judges them.

#[cfg(feature = "reference")]
mod adopt;
mod balance;
mod intercept;
mod newton;
mod options;
mod outcome;
mod rounds;
mod working_set;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

#[cfg(feature = "reference")]
pub(crate) use adopt::{Coefficients, adopt};
pub use options::{Options, Progress};
pub use outcome::{FitError, Stop, Unfinished};

use crate::certificate::{Certified, Checked, Verdict};
use crate::error::Error;
use crate::gram::{self, Gram};
use crate::problem::{Part, Problem};
use options::Control;

/// What every stage of the solver works on.
#[derive(Clone, Copy)]
struct Context<'a> {
    part: &'a Part<'a>,
    gram: &'a dyn Gram,
    diagonal: &'a [f64],
    control: &'a Control<'a>,
    /// Bytes that this part may spend on matrices.
    memory: usize,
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
        options.validate()?;
        options.with_threads(|| self.fit_parts(options))?
    }

    fn fit_parts(&self, options: &Options) -> Result<Certified, FitError> {
        let (started, finished) = (std::time::Instant::now(), AtomicUsize::new(0));
        // Not the thread count, on which the solver's choices must not depend.
        let memory = options.memory / self.n_parts().min(4);
        let fit_part = |index: usize| {
            let part = self.part(index);
            let gram = gram::between(part.kernel, part.rows(), part.centres());
            let control = Control { options, started, finished: &finished, machines: self.n_parts() };
            let diagonal = gram.diagonal();
            let context = Context { part: &part, gram: gram.as_ref(), diagonal: &diagonal, control: &control, memory };
            let result = rounds::solve(context);
            finished.fetch_add(1, Ordering::Relaxed);
            result
        };
        let (parts, stops): (Vec<_>, Vec<_>) = (0..self.n_parts()).into_par_iter().map(fit_part).unzip();
        conclude(self, parts, stops.into_iter().flatten().max())
    }
}

fn conclude(problem: &Problem, parts: Vec<Checked>, stop: Option<Stop>) -> Result<Certified, FitError> {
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
