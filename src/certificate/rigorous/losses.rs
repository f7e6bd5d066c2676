//! The built-in losses and their conjugates, from their defining formulas.

use super::enclosure::{Enclosure, HALF, ONE, ZERO, exact};
use crate::loss::LossSpec;

const TWO: Enclosure = exact(2.0);

/// A loss that has closed forms: any but the ultraflat one.
#[derive(Clone, Copy)]
pub(super) struct Formula(LossSpec);

impl Formula {
    pub fn new(loss: LossSpec) -> Option<Self> {
        (!matches!(loss, LossSpec::Ultraflat { .. })).then_some(Self(loss))
    }

    /// `U(u)`.
    pub fn value(self, u: Enclosure) -> Enclosure {
        let excess = |epsilon: f64| (u.abs() - exact(epsilon)).max(ZERO);
        let value = match self.0 {
            LossSpec::Squared => HALF * u.squared(),
            LossSpec::Huber { delta } => exact(delta) * ramp(u.abs(), exact(delta)),
            LossSpec::EpsilonInsensitive { epsilon } => excess(epsilon),
            LossSpec::SoftEpsilonInsensitive { epsilon, sharpness } => ramp(excess(epsilon), ONE / exact(sharpness)),
            LossSpec::SymmetricLogistic { epsilon } => symmetric_logistic(u, exact(epsilon)),
            LossSpec::Pinball { quantile } => (exact(quantile) * u).max((exact(quantile) - ONE) * u),
            LossSpec::Hinge => u,
            LossSpec::SoftHinge { sharpness } => ramp(u.max(ZERO), ONE / exact(sharpness)),
            LossSpec::SquaredHinge => u.max(ZERO).squared(),
            LossSpec::Logistic => softplus(u - ONE),
            LossSpec::Exponential => (u - ONE).exp(),
            LossSpec::Ultraflat { .. } => unreachable!("`new` refuses it"),
        };
        value.max(ZERO)
    }

    /// A finite point of the box, near `t`.
    pub fn clip(self, t: f64) -> f64 {
        let (low, high) = match self.0 {
            LossSpec::Squared => (f64::MIN, f64::MAX),
            LossSpec::Huber { delta } => (-delta, delta),
            LossSpec::Pinball { quantile } => ((exact(quantile) - ONE).high(), quantile),
            LossSpec::Hinge | LossSpec::SoftHinge { .. } | LossSpec::Logistic => (0.0, 1.0),
            LossSpec::SquaredHinge | LossSpec::Exponential => (0.0, f64::MAX),
            _ => (-1.0, 1.0),
        };
        t.max(low).min(high)
    }

    /// Holds a number that is at least `U*(t)`, for `t` within the box. A convex function is greatest at an end.
    pub fn at_least_conjugate(self, t: Enclosure) -> Enclosure {
        self.conjugate(t.low()).max(self.conjugate(t.high()))
    }

    fn conjugate(self, point: f64) -> Enclosure {
        let t = exact(point);
        match self.0 {
            LossSpec::Squared | LossSpec::Huber { .. } => HALF * t.squared(),
            LossSpec::EpsilonInsensitive { epsilon } => exact(epsilon) * t.abs(),
            LossSpec::SoftEpsilonInsensitive { epsilon, sharpness } => {
                exact(epsilon) * t.abs() + HALF * t.squared() / exact(sharpness)
            }
            LossSpec::SymmetricLogistic { epsilon } => symmetric_logistic_conjugate(t.abs(), exact(epsilon)),
            LossSpec::Pinball { .. } | LossSpec::Hinge => ZERO,
            LossSpec::SoftHinge { sharpness } => HALF * t.squared() / exact(sharpness),
            LossSpec::SquaredHinge => (HALF * t).squared(),
            LossSpec::Logistic => t + t_log_t(t) + t_log_t(ONE - t),
            LossSpec::Exponential => t_log_t(t),
            LossSpec::Ultraflat { .. } => unreachable!("`new` refuses it"),
        }
    }
}

/// For `x ≥ 0`: `x²/(2·width)` up to `width`, and then a slope of 1.
fn ramp(x: Enclosure, width: Enclosure) -> Enclosure {
    HALF * x.min(width).squared() / width + (x - width).max(ZERO)
}

/// `ln(1 + eˣ)`.
fn softplus(x: Enclosure) -> Enclosure {
    x.max(ZERO) + ln_1p((-x.abs()).exp())
}

/// `ln(1 + x)` for `x ≥ 0`. It lies between `x − x²/2` and `x`, which is the tighter where `x` is tiny.
fn ln_1p(x: Enclosure) -> Enclosure {
    (ONE + x).ln().min(x).max(x - HALF * x.squared())
}

fn t_log_t(t: Enclosure) -> Enclosure {
    if t == ZERO { ZERO } else { t * t.ln() }
}

fn symmetric_logistic(u: Enclosure, epsilon: Enclosure) -> Enclosure {
    softplus(u - epsilon) + softplus(-u - epsilon) - TWO * softplus(-epsilon)
}

/// `t·u − U(u)` at the `u` where `U′(u) = t`, for a single `t` from 0 to 1.
fn symmetric_logistic_conjugate(t: Enclosure, epsilon: Enclosure) -> Enclosure {
    if t == ZERO {
        return ZERO;
    }
    if t == ONE {
        return epsilon + TWO * softplus(-epsilon);
    }
    // e^(u − ε) is the positive root of (1 − t)·q² − t·(1 + s)·q − (1 + t)·s, for s = e^(−2ε).
    let s = (-TWO * epsilon).exp();
    let middle = t * (ONE + s);
    let root = (middle + (middle.squared() + exact(4.0) * (ONE - t) * (ONE + t) * s).sqrt()) / (TWO * (ONE - t));
    let u = epsilon + root.ln();
    t * u - symmetric_logistic(u, epsilon)
}
