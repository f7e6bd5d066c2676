//! How the fit and its objective move with `C`, `ε`, `γ` and the targets.
//!
//! Each is a drift that `f` would take with the active rows passive, plus their response to it.
//! Proof: `proofs-notes/sensitivities.md`.

use super::inverse::Inverse;
use super::local::Local;
use crate::gram;
use crate::loss::{LossSpec, sigmoid};
use crate::numeric::{Sum, add_scaled, dot, linalg};
use crate::solver::Control;

/// What a derivative is taken by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    /// The weight of the loss.
    C,
    /// The width of the dead zone.
    Epsilon,
    /// The kernel's `γ`.
    Gamma,
    /// The target of this row.
    Target(usize),
}

/// The derivatives of one machine by one variable.
#[derive(Clone, Debug)]
pub struct Derivative {
    /// The variable.
    pub by: Variable,
    /// Of the objective.
    pub objective: f64,
    /// Of `f`, for each of the machine's rows.
    pub fitted: Vec<f64>,
}

/// What a unit change of a variable does before the active rows answer it.
struct Disturbance {
    objective: f64,
    /// How far each active row's target moves, in effect.
    push: Vec<f64>,
    drift: Vec<f64>,
}

/// For the part's own rows. `None` if the variable is not one of this problem's, or iteration fails.
pub(super) fn derivative(inverse: &Inverse<'_>, by: Variable, control: &Control<'_>) -> Option<Derivative> {
    let Disturbance { objective, mut push, drift } = match by {
        Variable::C => by_c(inverse.local),
        Variable::Epsilon => by_epsilon(inverse.local)?,
        Variable::Gamma => by_gamma(inverse.local)?,
        Variable::Target(row) => by_target(inverse.local, row),
    };
    add_scaled(&mut push, -1.0, &drift);
    let mut fitted = inverse.response(&push, control)?;
    add_scaled(&mut fitted, 1.0, &drift);
    Some(Derivative { by, objective, fitted })
}

fn by_c(&Local { part, fit, .. }: &Local<'_>) -> Disturbance {
    let (c, bias) = (part.problem.formulation().c, linalg::apply(part.span.psi(), fit.b()));
    let loss = |(i, residual): (usize, &f64)| part.c[i] * part.loss.value(part.sign(i) * residual);
    Disturbance {
        objective: Sum::of(fit.residuals().iter().enumerate().map(loss)) / c,
        push: vec![0.0; part.len()],
        drift: (0..part.len()).map(|i| (part.y[i] - fit.residuals()[i] - bias[i]) / c).collect(),
    }
}

fn by_epsilon(&Local { part, fit, .. }: &Local<'_>) -> Option<Disturbance> {
    let (shares, push): (Vec<f64>, _) = match part.loss.spec()? {
        LossSpec::SymmetricLogistic { epsilon } => {
            let one_row = |(r, c): (&f64, &f64)| {
                let share = c * (2.0 * sigmoid(-epsilon) - sigmoid(r - epsilon) - sigmoid(-r - epsilon));
                (share, -r.tanh() * epsilon.tanh() / (1.0 + 1.0 / (r.cosh() * epsilon.cosh())))
            };
            fit.residuals().iter().zip(&part.c).map(one_row).unzip()
        }
        LossSpec::EpsilonInsensitive { .. } | LossSpec::SoftEpsilonInsensitive { .. } | LossSpec::Ultraflat { .. } => {
            fit.a().iter().map(|a| (-a.abs(), -a.signum())).unzip()
        }
        _ => return None,
    };
    Some(Disturbance { objective: Sum::of(shares), push, drift: vec![0.0; part.len()] })
}

fn by_gamma(&Local { part, fit, .. }: &Local<'_>) -> Option<Disturbance> {
    let drift = gram::gamma_derivative(part.kernel, part.rows(), fit.a())?;
    Some(Disturbance { objective: -0.5 * dot(fit.a(), &drift), push: vec![0.0; part.len()], drift })
}

fn by_target(&Local { part, fit, .. }: &Local<'_>, row: usize) -> Disturbance {
    let share = |i: usize| if part.members[i].contains(&row) { part.share(i, row) } else { 0.0 };
    let push: Vec<f64> = (0..part.len()).map(share).collect();
    Disturbance { objective: dot(&push, fit.a()), push, drift: vec![0.0; part.len()] }
}
