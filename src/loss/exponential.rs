//! `U(u) = e^(u − 1)`, which is `e^(−y·f)`.

use super::{Loss, LossSpec, Task, t_log_t};
use crate::numeric::Interval;

/// The loss that boosting minimises.
#[derive(Clone, Copy, Debug)]
pub struct Exponential;

impl Loss for Exponential {
    fn task(&self) -> Task {
        Task::Classification
    }

    fn value(&self, u: f64) -> f64 {
        (u - 1.0).exp()
    }

    fn derivatives(&self, u: f64) -> Interval {
        Interval::point(self.value(u))
    }

    fn knots(&self) -> Vec<f64> {
        Vec::new()
    }

    fn conjugate(&self, t: f64) -> f64 {
        if t >= 0.0 { t_log_t(t) } else { f64::INFINITY }
    }

    fn dual_box(&self) -> Interval {
        Interval::new(0.0, f64::INFINITY)
    }

    fn curvature(&self, u: f64) -> f64 {
        self.value(u)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossSpec::Exponential)
    }
}
