//! One coefficient of the dual, for a loss whose conjugate is `ε·|t| + softness·t²/2` on a box.

use std::hint::select_unpredictable as select;

use crate::loss::DualShape;
use crate::numeric::Interval;
use crate::problem::Part;

/// At the optimum, no variable's [`Variable::up`] is above any variable's [`Variable::down`].
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub a: f64,
    /// `y − f`, plus the `lean`.
    pub residual: f64,
    /// How far the row is aimed to the cheap side of its kink.
    pub lean: f64,
    /// What the loss adds to the diagonal of `K`.
    pub ridge: f64,
    epsilon: f64,
    bounds: Interval,
}

impl Variable {
    /// Paired with this, which has no kernel and no bounds, a variable moves alone.
    pub const SLACK: Self = Self {
        a: 0.0,
        residual: 0.0,
        lean: 0.0,
        ridge: 0.0,
        epsilon: 0.0,
        bounds: Interval::new(f64::NEG_INFINITY, f64::INFINITY),
    };

    pub fn new(part: &Part<'_>, shape: DualShape, i: usize, a: f64, residual: f64) -> Self {
        Self {
            a,
            residual,
            lean: 0.0,
            ridge: shape.softness / part.c[i],
            epsilon: shape.epsilon,
            bounds: part.bounds(i),
        }
    }

    /// The dual's slope as `a` rises.
    #[inline]
    pub fn up(&self) -> f64 {
        let slope = self.residual - self.ridge * self.a - select(self.a < 0.0, -self.epsilon, self.epsilon);
        select(self.a < self.bounds.high, slope, f64::NEG_INFINITY)
    }

    /// The dual's slope just below `a`.
    #[inline]
    pub fn down(&self) -> f64 {
        let slope = self.residual - self.ridge * self.a - select(self.a > 0.0, self.epsilon, -self.epsilon);
        select(self.a > self.bounds.low, slope, f64::INFINITY)
    }

    /// How far `a` can rise before its slope jumps.
    #[inline]
    pub fn ceiling(&self) -> f64 {
        if self.a < 0.0 && self.epsilon > 0.0 { 0.0 } else { self.bounds.high }
    }

    /// How far `a` can fall before its slope jumps.
    #[inline]
    pub fn floor(&self) -> f64 {
        if self.a > 0.0 && self.epsilon > 0.0 { 0.0 } else { self.bounds.low }
    }

    /// What a unit of error costs above and below the nearest kink.
    pub fn stakes(&self) -> [f64; 2] {
        let side = if self.a == 0.0 { self.residual } else { self.a };
        let Interval { low, high } = self.bounds;
        let [low, high] = if self.epsilon == 0.0 {
            [low, high]
        } else if side > 0.0 {
            [0.0, high]
        } else {
            [low, 0.0]
        };
        [high - self.a, self.a - low]
    }

    #[inline]
    pub fn is_free(&self) -> bool {
        (self.bounds.low < self.a) & (self.a < self.bounds.high) & ((self.a != 0.0) | (self.epsilon == 0.0))
    }
}
