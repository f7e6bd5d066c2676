//! Turns coefficients into a bound on their distance from the optimum.
//!
//! Solvers only propose. Nothing outside this module can make a [`Certificate`] or a [`Certified`].

mod checker;
mod scale;

pub(crate) use checker::Checker;

use crate::model::{Machine, Model};
use crate::numeric::Sum;
use crate::problem::Problem;

/// What the checker found: how far a model can be from the optimum of its problem.
///
/// With more than two classes the objectives and gaps are summed over the machines, and the
/// relative gap is the largest of theirs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    objective: f64,
    dual_objective: f64,
    gap: f64,
    allowance: f64,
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
    /// the coefficients are feasible.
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

    /// A bound on `|h(x) − h*(x)|` at every training row: `√(K(x, x)·gap)`. It does not cover the bias.
    pub fn error_bound(&self) -> f64 {
        self.error_bound
    }

    /// Whether each coefficient is in its box and `Ψᵀa` is zero to rounding.
    pub fn is_feasible(&self) -> bool {
        self.is_feasible
    }

    /// The tolerance that the relative gap was held to.
    pub fn tol(&self) -> f64 {
        self.tol
    }

    fn combine(parts: &[Self]) -> Self {
        let total = |of: fn(&Self) -> f64| Sum::of(parts.iter().map(of));
        let largest = |of: fn(&Self) -> f64| parts.iter().map(of).fold(0.0, f64::max);
        Self {
            objective: total(Self::objective),
            dual_objective: total(Self::dual_objective),
            gap: total(Self::gap),
            allowance: total(Self::allowance),
            relative_gap: largest(Self::relative_gap),
            error_bound: largest(Self::error_bound),
            is_feasible: parts.iter().all(Self::is_feasible),
            tol: largest(Self::tol),
        }
    }
}

/// One machine, and what the checker found for exactly those coefficients.
pub(crate) struct Checked {
    machine: Machine,
    certificate: Certificate,
    fitted: Option<Vec<f64>>,
}

impl Checked {
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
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
    pub fn on(problem: &Problem, mut parts: Vec<Checked>) -> Self {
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

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::bias::Bias;
    use crate::gram;
    use crate::kernel::Linear;
    use crate::loss::Piecewise;

    /// `max(0, 1 − f) + ½‖h‖²` on the one point `x = 1`, as regression.
    fn check(bias: Bias, a: f64, b: &[f64]) -> Certificate {
        let builder = Problem::builder(&[[1.0]], [1.0]).loss(Piecewise::epsilon_insensitive(0.0).unwrap());
        let problem = builder.kernel(Linear).bias(bias).c(1.0).build().unwrap();
        let part = problem.part(0);
        let gram = gram::between(part.kernel, part.rows(), part.centres());
        let mut checker = Checker::new(&part, gram.as_ref(), 1e-6);
        checker.propose(&[0.25]);
        checker.propose(&[a]);
        checker.check(b).certificate
    }

    #[test]
    fn the_bound_on_h_is_attained() {
        let rough = check(Bias::None, 0.9, &[]);
        assert_relative_eq!(rough.objective(), 0.505, max_relative = 1e-14);
        assert_relative_eq!(rough.gap(), 0.01, max_relative = 1e-12);
        assert_relative_eq!(rough.error_bound(), 1.0 - 0.9, max_relative = 1e-12);
        assert!(!rough.is_certified() && check(Bias::None, 1.0, &[]).is_certified());
    }

    #[test]
    fn infeasible_coefficients_never_pass() {
        // Each row's share of the gap is 0 here, yet the optimum is 0 and the objective ⅛.
        let unbalanced = check(Bias::Constant, 0.5, &[0.5]);
        assert!(!unbalanced.is_feasible() && !unbalanced.is_certified());
        assert_eq!((unbalanced.objective(), unbalanced.dual_objective()), (0.125, 0.0));
        assert!(!check(Bias::None, 1.0 + f64::EPSILON, &[]).is_certified());
        assert!(!check(Bias::None, f64::NAN, &[]).is_certified());
        assert!(!check(Bias::Constant, 0.0, &[f64::NAN]).is_certified());
    }
}
