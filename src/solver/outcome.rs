//! The ways in which a fit can fall short.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::certificate::{Certificate, Certified};
use crate::error::Error;
use crate::model::Model;

/// Why a fit ended without being certified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// The gap stopped falling, usually at the limit of double precision.
    Stalled,
    /// The solver used up its rounds, or [`Options::max_iterations`](super::Options::max_iterations).
    IterationLimit,
    /// [`Options::time_limit`](super::Options::time_limit) passed.
    TimeLimit,
    /// [`Options::interrupt`](super::Options::interrupt) was set.
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stalled => "the gap stopped falling",
            Self::IterationLimit => "the solver reached its iteration limit",
            Self::TimeLimit => "the time limit passed",
            Self::Interrupted => "the fit was interrupted",
        })
    }
}

/// The best model of a fit that was not certified.
///
/// ```
/// use representer::{FitError, Options, Problem, Stop};
///
/// let problem = Problem::builder(&[[0.0], [1.0], [2.0]], [0.5, 2.0, 1.0]).build()?;
/// let hurried = Options { max_iterations: Some(0), ..Options::default() };
/// let Err(FitError::Unfinished(fit)) = problem.fit_with(&hurried) else { panic!("it cannot finish in no steps") };
/// assert!(fit.why() == Stop::IterationLimit && fit.certificate().relative_gap() > 1e-6);
/// let rough = fit.into_uncertified_model();
/// assert!(problem.fit_from(&rough, &Options::default())?.certificate().is_certified());
/// # Ok::<(), FitError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Unfinished {
    pub(super) why: Stop,
    pub(super) certificate: Certificate,
    pub(super) model: Model,
}

impl Unfinished {
    /// `restate` must leave the function as it is.
    pub(crate) fn restated(self, restate: impl FnOnce(Model) -> Model) -> Self {
        Self { model: restate(self.model), ..self }
    }

    /// What ended the fit.
    pub fn why(&self) -> Stop {
        self.why
    }

    /// How far the model can be from the optimum.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The model, for those who accept that gap.
    pub fn into_uncertified_model(self) -> Model {
        self.model
    }
}

/// Why there is no [`Certified`](crate::Certified) model.
#[derive(Debug, thiserror::Error)]
pub enum FitError {
    /// The input was refused.
    #[error(transparent)]
    Invalid(#[from] Error),
    /// The fit ended early.
    #[error("not certified: {}, at a relative gap of {:.1e}", .0.why, .0.certificate.relative_gap())]
    Unfinished(Box<Unfinished>),
}

/// The model of a fit, certified or not, with its certificate and why it ended early.
pub(crate) fn unpacked(outcome: Result<Certified, FitError>) -> Result<(Model, Certificate, Option<Stop>), Error> {
    match outcome {
        Ok(fit) => {
            let certificate = *fit.certificate();
            Ok((fit.into_model(), certificate, None))
        }
        Err(FitError::Unfinished(fit)) => Ok((fit.model, fit.certificate, Some(fit.why))),
        Err(FitError::Invalid(error)) => Err(error),
    }
}
