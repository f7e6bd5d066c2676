//! Convex losses, as scalar functions `U(u)`.
//!
//! One notation covers both tasks. With `s = 1` for regression and `s = y = ±1` for
//! classification, the loss of a row is `U(u)` at `u = s·(y − f)`: the residual, or 1 − margin.
//! The row's coefficient is `a = s·α`, and at the optimum `α ∈ c·∂U(u)`, where `c = C·weight`.

mod construction;
mod exponential;
mod logistic;
mod piecewise;
mod spec;
mod symmetric_logistic;
mod ultraflat;

use std::fmt::Debug;
use std::sync::Arc;

pub use construction::constructed_map;
pub use exponential::Exponential;
pub use logistic::Logistic;
pub use piecewise::{DualShape, Piecewise};
pub use spec::{LossName, LossSpec};
pub use symmetric_logistic::SymmetricLogistic;
pub use ultraflat::Ultraflat;

use crate::numeric::{Interval, ROUNDING};

/// What a loss is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// `u = y − f`.
    Regression,
    /// `u = 1 − y·f`, with `y = ±1`.
    Classification,
}

/// The value and slope of the fixed-point map at one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mapped {
    /// `α = T(v)`.
    pub alpha: f64,
    /// `T′(v)`: `1/ρ` on a kink, and 0 where the loss is linear.
    pub slope: f64,
}

/// A convex function `U`, finite everywhere and bounded below.
///
/// Five methods define a loss. The others are derived from them, and are worth overriding only
/// for speed or accuracy.
///
/// ```
/// use representer::loss::{Loss, Task};
/// use representer::{Interval, Problem};
///
/// /// Squared error that counts three times as much above the fit as below it.
/// #[derive(Debug)]
/// struct Lopsided;
///
/// fn weight(side: f64) -> f64 {
///     if side > 0.0 { 3.0 } else { 1.0 }
/// }
///
/// impl Loss for Lopsided {
///     fn task(&self) -> Task { Task::Regression }
///     fn value(&self, u: f64) -> f64 { weight(u) * u * u / 2.0 }
///     fn derivatives(&self, u: f64) -> Interval { Interval::point(weight(u) * u) }
///     fn knots(&self) -> Vec<f64> { vec![0.0] }
///     fn conjugate(&self, t: f64) -> f64 { t * t / (2.0 * weight(t)) }
/// }
///
/// let problem = Problem::builder(&[[0.0], [1.0], [2.0]], [0.5, 2.0, 1.0]).loss(Lopsided).build()?;
/// assert!(problem.fit()?.certificate().relative_gap() < 1e-12);
/// # Ok::<(), representer::FitError>(())
/// ```
pub trait Loss: Debug + Send + Sync {
    /// Whether `u` is a residual or 1 − margin.
    fn task(&self) -> Task;

    /// `U(u)`.
    fn value(&self, u: f64) -> f64;

    /// The left and right derivatives at `u`, which differ only on a kink.
    fn derivatives(&self, u: f64) -> Interval;

    /// The points where `U` changes formula, kinks included, in ascending order.
    fn knots(&self) -> Vec<f64>;

    /// `U*(t) = sup t·u − U(u)`, which is `+∞` outside [`Loss::dual_box`].
    fn conjugate(&self, t: f64) -> f64;

    /// The closure of the range of `U′`, in which `t = α/c` must lie.
    fn dual_box(&self) -> Interval {
        construction::limiting_slopes(self)
    }

    /// `U″(u)` on the piece that holds `u`.
    fn curvature(&self, u: f64) -> f64 {
        construction::numerical_curvature(self, u)
    }

    /// An upper bound on `U″`: infinite if there is a kink, or if no bound is known.
    fn max_curvature(&self) -> f64 {
        f64::INFINITY
    }

    /// The map `T` that takes `v = u + ρ·α` to the one `α` in `c·∂U(u)`.
    ///
    /// The paper's `S` is `S(z) = s·T(s·(y + z))`. `rho` is positive, or 0 if
    /// [`Loss::max_curvature`] is finite.
    fn map(&self, v: f64, rho: f64, c: f64) -> Mapped {
        constructed_map(self, v, rho, c)
    }

    /// `U(u) + U*(t) − t·u`, a row's share of the duality gap. Rounding may act as a move of `u` by
    /// two units in its last place, but must not otherwise understate it.
    fn fenchel_gap(&self, u: f64, t: f64) -> f64 {
        padded_gap(self, u, t)
    }

    /// Whether `U` reaches its infimum. If not, a bias can leave a problem with no minimiser.
    fn attains_minimum(&self) -> bool {
        let slopes = self.dual_box();
        (slopes.low < 0.0 && slopes.high > 0.0)
            || self.knots().into_iter().any(|knot| self.derivatives(knot).contains(0.0))
    }

    /// A shape on the same box that equals the conjugate, or resembles it. The fastest stage of the
    /// solver works on this shape, and hands over to Newton's method if it is only a likeness.
    fn dual_shape(&self) -> Option<DualShape> {
        construction::likeness(self)
    }

    /// The name and parameters of a built-in loss. Leave it `None` for your own.
    fn spec(&self) -> Option<LossSpec> {
        None
    }
}

/// A loss that problems and models can share.
pub type SharedLoss = Arc<dyn Loss>;

/// The points where the slope jumps, with the slopes on either side.
pub(crate) fn kinks(loss: &dyn Loss) -> Vec<(f64, Interval)> {
    let with_slopes = loss.knots().into_iter().map(|knot| (knot, loss.derivatives(knot)));
    with_slopes.filter(|(_, slopes)| slopes.low < slopes.high).collect()
}

/// The gap by its definition, plus what the cancellation can have cost.
fn padded_gap(loss: &(impl Loss + ?Sized), u: f64, t: f64) -> f64 {
    let (value, conjugate) = (loss.value(u), loss.conjugate(t));
    // Not `max`, which would turn NaN into 0.
    let gap = (value + conjugate - t * u).clamp(0.0, f64::INFINITY);
    gap + 16.0 * ROUNDING * (value.abs() + conjugate.abs() + (t * u).abs())
}

/// The gap of a loss that is linear outside `curved`, in a form that does not cancel for huge `u`.
fn gap_with_linear_tails(loss: &impl Loss, curved: Interval, u: f64, t: f64) -> f64 {
    let (inner, slopes) = (curved.clamp(u), loss.dual_box());
    let slope = if u > inner { slopes.high } else { slopes.low };
    padded_gap(loss, inner, t) + (slope - t) * (u - inner)
}

/// Beyond this the sigmoid is 1 to rounding.
const SATURATED: f64 = 40.0;

pub(crate) fn sigmoid(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x >= 0.0 { 1.0 } else { small }) / (1.0 + small)
}

fn sigmoid_slope(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    small / ((1.0 + small) * (1.0 + small))
}

/// `ln(1 + eˣ)`.
fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// `t·ln t`, and 0 at 0.
fn t_log_t(t: f64) -> f64 {
    if t == 0.0 { 0.0 } else { t * t.ln() }
}
