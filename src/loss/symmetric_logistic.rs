//! `U(u) = sp(u − ε) + sp(−u − ε) − 2·sp(−ε)`, where `sp(x) = ln(1 + eˣ)`.

use super::{Loss, LossSpec, SATURATED, Task, gap_with_linear_tails, sigmoid, sigmoid_slope, softplus};
use crate::error::{Result, non_negative};
use crate::numeric::Interval;

/// A strictly convex, smooth relative of the ε-insensitive loss.
#[derive(Clone, Copy, Debug)]
pub struct SymmetricLogistic {
    epsilon: f64,
}

impl SymmetricLogistic {
    /// Fails unless `epsilon ≥ 0`.
    pub fn new(epsilon: f64) -> Result<Self> {
        Ok(Self { epsilon: non_negative("epsilon", epsilon)? })
    }

    /// The `u ≥ 0` at which `U′(u) = t`, for `0 ≤ t < 1`.
    fn inverse_slope(&self, t: f64) -> f64 {
        let tangent = t / ((1.0 - t) * (1.0 + t)).sqrt();
        let stretched = tangent * self.epsilon.cosh();
        // Where cosh ε overflows, asinh x is ln 2x.
        t.atanh() + if stretched < 1e150 { stretched.asinh() } else { (tangent.ln() + self.epsilon).max(0.0) }
    }
}

impl Loss for SymmetricLogistic {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn value(&self, u: f64) -> f64 {
        let (u, epsilon) = (u.abs(), self.epsilon);
        if u > SATURATED {
            // The middle term is below rounding here.
            return softplus(u - epsilon) - 2.0 * softplus(-epsilon);
        }
        // The three terms cancel near 0; this is the logarithm of their product.
        (4.0 * (u / 2.0).sinh().powi(2) * sigmoid_slope(epsilon)).ln_1p()
    }

    fn derivatives(&self, u: f64) -> Interval {
        // σ(u − ε) − σ(−u − ε), as a product.
        let size = u.abs();
        let slope = sigmoid(size - self.epsilon) * sigmoid(size + self.epsilon) * -(-2.0 * size).exp_m1();
        Interval::point(slope.copysign(u))
    }

    fn knots(&self) -> Vec<f64> {
        Vec::new()
    }

    fn conjugate(&self, t: f64) -> f64 {
        let t = t.abs();
        if t < 1.0 {
            let u = self.inverse_slope(t);
            t * u - self.value(u)
        } else if t == 1.0 {
            self.epsilon + 2.0 * softplus(-self.epsilon)
        } else {
            f64::INFINITY
        }
    }

    fn dual_box(&self) -> Interval {
        Interval::new(-1.0, 1.0)
    }

    fn curvature(&self, u: f64) -> f64 {
        sigmoid_slope(u - self.epsilon) + sigmoid_slope(u + self.epsilon)
    }

    fn max_curvature(&self) -> f64 {
        0.5
    }

    fn fenchel_gap(&self, u: f64, t: f64) -> f64 {
        gap_with_linear_tails(self, self.dual_box().scaled(self.epsilon + SATURATED), u, t)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossSpec::SymmetricLogistic { epsilon: self.epsilon })
    }
}
