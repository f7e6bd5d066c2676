//! The eight losses whose conjugate is `U*(t) = ε·|t| + softness·t²/2` on a box.

use super::{Loss, LossSpec, Mapped, Task};
use crate::error::{Result, non_negative, positive, require};
use crate::numeric::Interval;

const UNBOUNDED: Interval = Interval::new(f64::NEG_INFINITY, f64::INFINITY);
const BOTH_SIDES: Interval = Interval::new(-1.0, 1.0);
const ONE_SIDE: Interval = Interval::new(0.0, 1.0);

/// The conjugate `U*(t) = epsilon·|t| + softness·t²/2` for `t` in `bounds`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DualShape {
    /// Half the width of the dead zone.
    pub epsilon: f64,
    /// One over the curvature; 0 for a loss with kinks.
    pub softness: f64,
    /// The slopes of the loss far to the left and far to the right.
    pub bounds: Interval,
}

impl DualShape {
    /// How far `u` lies outside the dead zone, with its sign.
    #[inline]
    fn excess(&self, u: f64) -> f64 {
        (u.abs() - self.epsilon).max(0.0).copysign(u)
    }

    /// A slope of `U` at `u`: the `t` that maximises `t·u − U*(t)`.
    #[inline]
    fn slope(&self, u: f64) -> f64 {
        let excess = self.excess(u);
        if excess == 0.0 { 0.0 } else { self.bounds.clamp(excess / self.softness) }
    }

    /// `U(u) + U*(t) − t·u` for `t` in bounds, as three non-negative terms so that nothing cancels.
    #[inline]
    pub(crate) fn gap(&self, u: f64, t: f64) -> f64 {
        let Self { epsilon, softness, bounds } = *self;
        let best = self.slope(u);
        let is_saturated = best == bounds.low || best == bounds.high;
        let beyond_box = if is_saturated { (best - t) * (self.excess(u) - softness * best) } else { 0.0 };
        let dead_zone = t.abs() * (epsilon - t.signum() * u.clamp(-epsilon, epsilon));
        beyond_box.abs() + softness * (best - t) * (best - t) / 2.0 + dead_zone
    }
}

/// A loss that is flat, then quadratic, then linear on each side. Any of the pieces may be absent.
#[derive(Clone, Copy, Debug)]
pub struct Piecewise {
    spec: LossSpec,
    shape: DualShape,
}

impl Piecewise {
    fn new(spec: LossSpec, epsilon: f64, softness: f64, bounds: Interval) -> Self {
        Self { spec, shape: DualShape { epsilon, softness, bounds } }
    }

    /// `u²/2`: kernel ridge regression.
    pub fn squared() -> Self {
        Self::new(LossSpec::Squared, 0.0, 1.0, UNBOUNDED)
    }

    /// `u²/2` up to `|u| = delta`, then linear. Fails unless `delta > 0`.
    pub fn huber(delta: f64) -> Result<Self> {
        Ok(Self::new(LossSpec::Huber { delta }, 0.0, 1.0, BOTH_SIDES.scaled(positive("delta", delta)?)))
    }

    /// `max(0, |u| − epsilon)`: support vector regression. Fails unless `epsilon ≥ 0`.
    pub fn epsilon_insensitive(epsilon: f64) -> Result<Self> {
        Ok(Self::new(LossSpec::EpsilonInsensitive { epsilon }, non_negative("epsilon", epsilon)?, 0.0, BOTH_SIDES))
    }

    /// The ε-insensitive loss with its kinks rounded to curvature `sharpness`.
    /// Fails unless `epsilon ≥ 0` and `sharpness > 0`.
    pub fn soft_epsilon_insensitive(epsilon: f64, sharpness: f64) -> Result<Self> {
        let spec = LossSpec::SoftEpsilonInsensitive { epsilon, sharpness };
        Ok(Self::new(spec, non_negative("epsilon", epsilon)?, 1.0 / positive("sharpness", sharpness)?, BOTH_SIDES))
    }

    /// `max(τ·u, (τ − 1)·u)`: regression on the quantile τ. Fails unless `0 < τ < 1`.
    pub fn pinball(quantile: f64) -> Result<Self> {
        require("quantile", quantile, 0.0 < quantile && quantile < 1.0, "strictly between 0 and 1")?;
        Ok(Self::new(LossSpec::Pinball { quantile }, 0.0, 0.0, Interval::new(quantile - 1.0, quantile)))
    }

    /// `max(0, u)`: the support vector classifier.
    pub fn hinge() -> Self {
        Self::new(LossSpec::Hinge, 0.0, 0.0, ONE_SIDE)
    }

    /// The hinge with its kink rounded to curvature `sharpness`. Fails unless `sharpness > 0`.
    pub fn soft_hinge(sharpness: f64) -> Result<Self> {
        Ok(Self::new(LossSpec::SoftHinge { sharpness }, 0.0, 1.0 / positive("sharpness", sharpness)?, ONE_SIDE))
    }

    /// `max(0, u)²`.
    pub fn squared_hinge() -> Self {
        Self::new(LossSpec::SquaredHinge, 0.0, 0.5, Interval::new(0.0, f64::INFINITY))
    }
}

impl Loss for Piecewise {
    fn task(&self) -> Task {
        self.spec.name().task()
    }

    fn value(&self, u: f64) -> f64 {
        let t = self.shape.slope(u);
        (t * (self.shape.excess(u) - self.shape.softness * t / 2.0)).abs()
    }

    fn derivatives(&self, u: f64) -> Interval {
        let DualShape { epsilon, softness, bounds } = self.shape;
        if softness > 0.0 {
            return Interval::point(self.shape.slope(u));
        }
        let slope = |above: bool, below: bool| match (above, below) {
            (true, _) => bounds.high,
            (_, true) => bounds.low,
            _ => 0.0,
        };
        Interval::new(slope(u > epsilon, u <= -epsilon), slope(u >= epsilon, u < -epsilon))
    }

    fn knots(&self) -> Vec<f64> {
        let DualShape { epsilon, softness, bounds } = self.shape;
        let mut knots = vec![softness * bounds.low - epsilon];
        if epsilon > 0.0 {
            knots.extend([-epsilon, epsilon]);
        }
        knots.push(softness * bounds.high + epsilon);
        knots.retain(|knot| knot.is_finite());
        knots.dedup();
        knots
    }

    fn conjugate(&self, t: f64) -> f64 {
        let DualShape { epsilon, softness, bounds } = self.shape;
        if bounds.contains(t) { epsilon * t.abs() + softness * t * t / 2.0 } else { f64::INFINITY }
    }

    fn dual_box(&self) -> Interval {
        self.shape.bounds
    }

    fn curvature(&self, u: f64) -> f64 {
        if self.shape.softness > 0.0 { self.map(u, 0.0, 1.0).slope } else { 0.0 }
    }

    fn max_curvature(&self) -> f64 {
        1.0 / self.shape.softness
    }

    fn map(&self, v: f64, rho: f64, c: f64) -> Mapped {
        let bounds = Interval::new(c * self.shape.bounds.low, c * self.shape.bounds.high);
        let slope = c / (rho * c + self.shape.softness);
        let free = self.shape.excess(v) * slope;
        let is_free = v.abs() >= self.shape.epsilon && bounds.low < free && free < bounds.high;
        Mapped { alpha: bounds.clamp(free), slope: if is_free { slope } else { 0.0 } }
    }

    fn fenchel_gap(&self, u: f64, t: f64) -> f64 {
        if self.shape.bounds.contains(t) { self.shape.gap(u, t) } else { f64::INFINITY }
    }

    fn dual_shape(&self) -> Option<DualShape> {
        Some(self.shape)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(self.spec)
    }
}
