//! Turns coefficients into a bound on their distance from the optimum.
//!
//! Solvers only propose. Nothing outside this module can make a [`Certificate`] or a [`Certified`].

mod checker;
pub(crate) mod rigorous;
mod scale;

#[cfg(test)]
mod tests;

pub(crate) use checker::Checker;

use crate::model::{Machine, Model};
use crate::numeric::Sum;
use crate::problem::{Part, Problem};

/// What the checker found: how far a model can be from the optimum of its problem.
///
/// With more than two classes the objectives and gaps are summed over the machines, and the
/// relative gap is the largest of theirs.
///
/// ```
/// use representer::{Problem, kernel::Linear};
///
/// // The widest margin between −1 and 1 has ‖h‖ = 1, and no loss.
/// let fit = Problem::builder(&[[-1.0], [1.0]], [0.0, 1.0]).kernel(Linear).build()?.fit()?;
/// assert!((fit.certificate().dual_objective()..=fit.certificate().objective()).contains(&0.5));
/// # Ok::<(), representer::FitError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    objective: f64,
    dual_objective: f64,
    gap: f64,
    allowance: f64,
    scale: f64,
    relative_gap: f64,
    error_bound: f64,
    is_feasible: bool,
    tol: f64,
}

impl Certificate {
    /// Whether the coefficients are feasible and the relative gap is within the tolerance.
    pub fn is_certified(&self) -> bool {
        self.is_feasible && self.relative_gap <= self.tol
    }

    /// `C·Σ w_i V(y_i, f(x_i)) + ½‖h‖²` for this model.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// The objective, less the gap and less its own possible rounding: no model can do better.
    pub fn dual_objective(&self) -> f64 {
        self.dual_objective
    }

    /// The duality gap plus the allowance. It bounds `objective − optimum`, and also `‖h − h*‖²` if
    /// the model's own coefficients are the feasible dual point.
    pub fn gap(&self) -> f64 {
        self.gap
    }

    /// The part of the gap that allows for rounding.
    pub fn allowance(&self) -> f64 {
        self.allowance
    }

    /// The gap over the objective. In that objective a residual under a loss of bounded slope counts
    /// for at most 100 spreads of the target, and an optimum of 0 is replaced by a small floor.
    pub fn relative_gap(&self) -> f64 {
        self.relative_gap
    }

    /// A bound on `|h(x) − h*(x)|` at every training row: `√(K(x, x)·gap)`, or up to √2 times that
    /// for coefficients that had to be repaired. It does not cover the bias.
    pub fn error_bound(&self) -> f64 {
        self.error_bound
    }

    /// Whether each coefficient of the dual point is in its box and `Ψᵀa` is zero to rounding.
    pub fn is_feasible(&self) -> bool {
        self.is_feasible
    }

    /// The tolerance that the relative gap was held to.
    pub fn tol(&self) -> f64 {
        self.tol
    }

    /// What the gap is measured against.
    pub(crate) fn scale(&self) -> f64 {
        self.scale
    }

    pub(crate) fn combine(parts: &[Self]) -> Self {
        let total = |of: fn(&Self) -> f64| Sum::of(parts.iter().map(of));
        let largest = |of: fn(&Self) -> f64| parts.iter().map(of).fold(0.0, f64::max);
        Self {
            objective: total(Self::objective),
            dual_objective: total(Self::dual_objective),
            gap: total(Self::gap),
            allowance: total(Self::allowance),
            scale: total(Self::scale),
            relative_gap: largest(Self::relative_gap),
            error_bound: largest(Self::error_bound),
            is_feasible: parts.iter().all(Self::is_feasible),
            tol: largest(Self::tol),
        }
    }
}

/// A part's coefficients, and what the checker found for exactly those.
pub(crate) struct Checked {
    a: Vec<f64>,
    b: Vec<f64>,
    residuals: Vec<f64>,
    largest_error: f64,
    certificate: Certificate,
}

impl Checked {
    pub fn a(&self) -> &[f64] {
        &self.a
    }

    pub fn b(&self) -> &[f64] {
        &self.b
    }

    /// `y − f`.
    pub fn residuals(&self) -> &[f64] {
        &self.residuals
    }

    /// How far rounding can have moved a residual.
    pub fn largest_error(&self) -> f64 {
        self.largest_error
    }

    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// In terms of the problem's own rows.
    pub fn machine(&self, part: &Part<'_>) -> CheckedMachine {
        let fitted = (part.problem.n_parts() == 1).then(|| {
            let mut fitted = vec![f64::NAN; part.problem.y().len()];
            for (i, rows) in part.members.iter().enumerate() {
                rows.iter().for_each(|&row| fitted[row] = part.y[i] - self.residuals[i]);
            }
            fitted
        });
        CheckedMachine { machine: Machine::new(part, &self.a, &self.b), certificate: self.certificate, fitted }
    }
}

pub(crate) struct CheckedMachine {
    machine: Machine,
    certificate: Certificate,
    fitted: Option<Vec<f64>>,
}

impl CheckedMachine {
    pub fn into_machine(self) -> Machine {
        self.machine
    }
}

/// A model that the checker has found to be optimal within the tolerance.
#[derive(Clone, Debug)]
pub struct Certified {
    model: Model,
    certificate: Certificate,
    fitted: Option<Vec<f64>>,
}

impl Certified {
    /// The fitted model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// How close to the optimum it is.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// `f` on each training row, as the checker found it: NaN where the weight is 0, and `None` for
    /// more than two classes.
    pub fn fitted_values(&self) -> Option<&[f64]> {
        self.fitted.as_deref()
    }

    /// `restate` must leave the function as it is.
    pub(crate) fn restated(self, restate: impl FnOnce(Model) -> Model) -> Self {
        Self { model: restate(self.model), ..self }
    }

    /// The model alone.
    pub fn into_model(self) -> Model {
        self.model
    }
}

/// The checker's word on a whole model.
pub(crate) enum Verdict {
    Certified(Certified),
    NotCertified(Model, Certificate),
}

impl Verdict {
    /// Joins the checked machines of all the problem's parts.
    pub fn on(problem: &Problem, mut parts: Vec<CheckedMachine>) -> Self {
        let fitted = parts[0].fitted.take();
        let (machines, certificates): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|part| (part.machine, part.certificate)).unzip();
        let (model, certificate) = (Model::new(problem, machines), Certificate::combine(&certificates));
        if certificate.is_certified() {
            Self::Certified(Certified { model, certificate, fitted })
        } else {
            Self::NotCertified(model, certificate)
        }
    }
}
