//! `U(u) = ln(1 + e^(u − 1))`, which is `ln(1 + e^(−y·f))`.

use super::{Loss, LossSpec, SATURATED, Task, gap_with_linear_tails, sigmoid, sigmoid_slope, softplus, t_log_t};
use crate::numeric::Interval;

/// The loss of logistic regression. Its decision value is the log-odds of the positive class.
#[derive(Clone, Copy, Debug)]
pub struct Logistic;

impl Loss for Logistic {
    fn task(&self) -> Task {
        Task::Classification
    }

    fn value(&self, u: f64) -> f64 {
        softplus(u - 1.0)
    }

    fn derivatives(&self, u: f64) -> Interval {
        Interval::point(sigmoid(u - 1.0))
    }

    fn knots(&self) -> Vec<f64> {
        Vec::new()
    }

    fn conjugate(&self, t: f64) -> f64 {
        if !self.dual_box().contains(t) {
            return f64::INFINITY;
        }
        t + t_log_t(t) + if t < 1.0 { (1.0 - t) * (-t).ln_1p() } else { 0.0 }
    }

    fn dual_box(&self) -> Interval {
        Interval::new(0.0, 1.0)
    }

    fn curvature(&self, u: f64) -> f64 {
        sigmoid_slope(u - 1.0)
    }

    fn max_curvature(&self) -> f64 {
        0.25
    }

    fn fenchel_gap(&self, u: f64, t: f64) -> f64 {
        gap_with_linear_tails(self, Interval::new(f64::NEG_INFINITY, SATURATED), u, t)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossSpec::Logistic)
    }
}
