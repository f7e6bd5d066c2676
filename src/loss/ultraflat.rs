//! `U″(u) = d·p(x)` at `x = d·(|u| − ε) − 1`, where `p(x) ∝ exp(−1/(1 − x²))` is a density on (−1, 1).
//!
//! So `U′ = ±Φ(x)` and `U = G(x)/d`, where `Φ` is the integral of `p` and `G` that of `Φ`.

use std::sync::LazyLock;

use super::{Loss, LossSpec, Task, gap_with_linear_tails};
use crate::error::{Result, non_negative, positive};
use crate::numeric::{Interval, increasing_root};

/// The integral of `exp(−1/(1 − x²))` over (−1, 1).
const NORMALISER: f64 = 0.443_993_816_168_079_4;
/// With cells this narrow, four Gauss–Legendre points integrate `p` to rounding.
const CELLS: usize = 4096;
/// Beyond this cell edge lies 1e-32 of the mass. Leaving it out gives the dead zone an edge that
/// does not depend on where products underflow.
const SUPPORT: f64 = 1.0 - 32.0 / CELLS as f64;
const NODES_AND_WEIGHTS: [(f64, f64); 4] = [
    (0.069_431_844_202_973_71, 0.173_927_422_568_726_92),
    (0.330_009_478_207_571_87, 0.326_072_577_431_273_05),
    (0.669_990_521_792_428_1, 0.326_072_577_431_273_05),
    (0.930_568_155_797_026_3, 0.173_927_422_568_726_92),
];

/// An infinitely smooth loss that is exactly 0 within ε and exactly linear beyond `ε + 2/sharpness`.
#[derive(Clone, Copy, Debug)]
pub struct Ultraflat {
    epsilon: f64,
    sharpness: f64,
}

/// `Φ(x)` and `G(x)`.
#[derive(Clone, Copy, Default)]
struct Integrals {
    first: f64,
    second: f64,
}

/// The integrals at the cell edges from −1 to 0. The right half follows by symmetry.
static TABLE: LazyLock<Vec<Integrals>> = LazyLock::new(|| {
    let width = 1.0 / CELLS as f64;
    let (mut first, mut second) = (crate::numeric::Sum::default(), crate::numeric::Sum::default());
    let mut table = vec![Integrals::default()];
    for cell in 0..CELLS {
        let gain = growth(table[cell], edge(cell), width);
        first.add(gain.first);
        second.add(gain.second);
        table.push(Integrals { first: first.value(), second: second.value() });
    }
    table
});

fn edge(cell: usize) -> f64 {
    cell as f64 / CELLS as f64 - 1.0
}

fn density(x: f64) -> f64 {
    if x.abs() < SUPPORT { (-1.0 / ((1.0 - x) * (1.0 + x))).exp() / NORMALISER } else { 0.0 }
}

/// How much the integrals, which are `start` at `from`, grow over the next `width`.
fn growth(start: Integrals, from: f64, width: f64) -> Integrals {
    let mut gain = Integrals { first: 0.0, second: width * start.first };
    for (node, weight) in NODES_AND_WEIGHTS {
        let mass = width * weight * density(from + width * node);
        gain.first += mass;
        gain.second += mass * width * (1.0 - node);
    }
    gain
}

fn integrals(x: f64) -> Integrals {
    if x > 0.0 {
        let mirrored = integrals(-x);
        return Integrals { first: 1.0 - mirrored.first, second: x + mirrored.second };
    }
    if x <= -1.0 {
        return Integrals::default();
    }
    let cell = ((x + 1.0) * CELLS as f64) as usize;
    let (start, gain) = (TABLE[cell], growth(TABLE[cell], edge(cell), x - edge(cell)));
    Integrals { first: start.first + gain.first, second: start.second + gain.second }
}

/// `Φ⁻¹(t)` for `0 ≤ t ≤ 1`.
fn quantile(t: f64) -> f64 {
    if t > 0.5 {
        return -quantile(1.0 - t);
    }
    let cell = TABLE.partition_point(|at| at.first < t).saturating_sub(1);
    let bracket = Interval::new(edge(cell), edge(cell + 1));
    increasing_root(|x| (integrals(x).first - t, density(x)), bracket, bracket.low, 1e-12 * t)
}

impl Ultraflat {
    /// Fails unless `epsilon ≥ 0` and `sharpness > 0`.
    pub fn new(epsilon: f64, sharpness: f64) -> Result<Self> {
        Ok(Self { epsilon: non_negative("epsilon", epsilon)?, sharpness: positive("sharpness", sharpness)? })
    }

    fn position(&self, u: f64) -> f64 {
        self.sharpness * (u.abs() - self.epsilon) - 1.0
    }

    fn end_of_curve(&self) -> f64 {
        self.epsilon + 2.0 / self.sharpness
    }
}

impl Loss for Ultraflat {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn value(&self, u: f64) -> f64 {
        integrals(self.position(u)).second / self.sharpness
    }

    fn derivatives(&self, u: f64) -> Interval {
        Interval::point(integrals(self.position(u)).first.copysign(u))
    }

    fn knots(&self) -> Vec<f64> {
        let mut knots = vec![-self.end_of_curve(), -self.epsilon, self.epsilon, self.end_of_curve()];
        knots.dedup();
        knots
    }

    fn conjugate(&self, t: f64) -> f64 {
        if !self.dual_box().contains(t) {
            return f64::INFINITY;
        }
        let (t, x) = (t.abs(), quantile(t.abs()));
        t * self.epsilon + (t * (x + 1.0) - integrals(x).second) / self.sharpness
    }

    fn dual_box(&self) -> Interval {
        Interval::new(-1.0, 1.0)
    }

    fn curvature(&self, u: f64) -> f64 {
        self.sharpness * density(self.position(u))
    }

    fn max_curvature(&self) -> f64 {
        self.sharpness * density(0.0)
    }

    fn fenchel_gap(&self, u: f64, t: f64) -> f64 {
        gap_with_linear_tails(self, self.dual_box().scaled(self.end_of_curve()), u, t)
    }

    fn spec(&self) -> Option<LossSpec> {
        Some(LossSpec::Ultraflat { epsilon: self.epsilon, sharpness: self.sharpness })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantile_inverts_the_integral() {
        for t in [1e-25, 1e-9, 0.3, 0.5, 0.9] {
            approx::assert_relative_eq!(integrals(quantile(t)).first, t, max_relative = 2e-12, epsilon = 0.0);
        }
    }

    #[test]
    fn the_quadrature_finds_half_the_mass_on_the_left() {
        approx::assert_relative_eq!(TABLE[CELLS].first, 0.5, max_relative = 4e-16);
    }
}
