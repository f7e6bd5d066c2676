//! Each loss's `c·U*(α/c)` as costs and cones, up to a constant.

use crate::Interval;
use crate::loss::LossSpec;
use crate::reference::Declined;
use crate::reference::conic::{Affine, Program};

/// Adds the conjugate of one row, whose `α` is the variable at `alpha`.
pub(super) fn add(program: &mut Program, spec: LossSpec, alpha: usize, c: f64) -> Result<(), Declined> {
    // `U*(t) = epsilon·|t| + curvature·t²/2`, for `t` from `low` to `high`.
    let mut quadratic = |epsilon: f64, curvature: f64, low: f64, high: f64| {
        program.confine(alpha, Interval::new(c * low, c * high));
        program.add_curvature(alpha, curvature / c);
        if epsilon > 0.0 {
            let magnitude = program.variable(epsilon);
            for side in [1.0, -1.0] {
                program.non_negative(Affine(0.0, vec![(magnitude, 1.0), (alpha, side)]));
            }
        }
    };
    match spec {
        LossSpec::Squared => quadratic(0.0, 1.0, f64::NEG_INFINITY, f64::INFINITY),
        LossSpec::Huber { delta } => quadratic(0.0, 1.0, -delta, delta),
        LossSpec::EpsilonInsensitive { epsilon } => quadratic(epsilon, 0.0, -1.0, 1.0),
        LossSpec::SoftEpsilonInsensitive { epsilon, sharpness } => quadratic(epsilon, 1.0 / sharpness, -1.0, 1.0),
        LossSpec::Pinball { quantile } => quadratic(0.0, 0.0, quantile - 1.0, quantile),
        LossSpec::Hinge => quadratic(0.0, 0.0, 0.0, 1.0),
        LossSpec::SoftHinge { sharpness } => quadratic(0.0, 1.0 / sharpness, 0.0, 1.0),
        LossSpec::SquaredHinge => quadratic(0.0, 0.5, 0.0, f64::INFINITY),
        LossSpec::Exponential => program.add_entropy(Affine(0.0, vec![(alpha, 1.0)]), c),
        LossSpec::Logistic => add_softplus(program, &[(alpha, 1.0)], 1.0, c),
        LossSpec::SymmetricLogistic { epsilon } => {
            // The conjugate of a sum of two terms is the cheapest split `α = up − down` between them.
            let down = program.variable(0.0);
            add_softplus(program, &[(alpha, 1.0), (down, 1.0)], epsilon, c);
            add_softplus(program, &[(down, 1.0)], epsilon, c);
        }
        LossSpec::Ultraflat { .. } => {
            return Err(Declined::NotApplicable("the ultraflat loss has no conic form".into()));
        }
    }
    Ok(())
}

/// The conjugate of `ln(1 + e^(u − shift))` is `shift·t + t·ln t + (1 − t)·ln(1 − t)`. `terms` sum to `c·t`.
fn add_softplus(program: &mut Program, terms: &[(usize, f64)], shift: f64, c: f64) {
    terms.iter().for_each(|&(variable, factor)| program.add_cost(variable, shift * factor));
    program.add_entropy(Affine(0.0, terms.to_vec()), c);
    program.add_entropy(Affine(c, terms.iter().map(|&(variable, factor)| (variable, -factor)).collect()), c);
}
