//! Interval arithmetic that trusts only `+`, `−`, `×`, `÷` and `√` to be correctly rounded.

use std::f64::consts::LN_2;
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::numeric::Interval;

/// Holds one unknown real number. An end is infinite after overflow, and never NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Enclosure {
    low: f64,
    high: f64,
}

pub(super) const ZERO: Enclosure = exact(0.0);
pub(super) const HALF: Enclosure = exact(0.5);
pub(super) const ONE: Enclosure = exact(1.0);
pub(super) const ANY: Enclosure = Enclosure { low: f64::NEG_INFINITY, high: f64::INFINITY };

/// After this many terms the series of `exp` has a rest below rounding.
const TERMS: u32 = 15;
/// `e^700` and its inverse are normal numbers.
const LARGEST_EXPONENT: f64 = 700.0;

/// `value` must be finite.
pub(super) const fn exact(value: f64) -> Enclosure {
    Enclosure { low: value, high: value }
}

/// Knuth's two-sum: `a + b` rounded, and exactly what that lost, or NaN after overflow.
pub(super) fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let taken = sum - a;
    (sum, (a - (sum - taken)) + (b - taken))
}

/// `a + b`, rounded down.
fn sum_down(a: f64, b: f64) -> f64 {
    let (sum, lost) = two_sum(a, b);
    if lost >= 0.0 { sum } else { sum.next_down() }
}

impl Enclosure {
    /// Holds every number that can round to one of these. NaN comes from `0·∞` or `∞/∞`.
    pub fn around<const N: usize>(rounded: [f64; N]) -> Self {
        if rounded.iter().any(|value| value.is_nan()) {
            return ANY;
        }
        let low = rounded.into_iter().fold(f64::INFINITY, f64::min);
        let high = rounded.into_iter().fold(f64::NEG_INFINITY, f64::max);
        Self { low: low.next_down(), high: high.next_up() }
    }

    pub fn low(self) -> f64 {
        self.low
    }

    pub fn high(self) -> f64 {
        self.high
    }

    /// Some finite number, near the middle if both ends are finite.
    pub fn middle(self) -> f64 {
        Some(self.low.midpoint(self.high)).filter(|middle| middle.is_finite()).unwrap_or(0.0)
    }

    pub fn max(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }

    pub fn min(self, other: Self) -> Self {
        -(-self).max(-other)
    }

    /// Clipped to the interval between two numbers.
    pub fn between(self, one: f64, other: f64) -> Self {
        self.max(exact(one.min(other))).min(exact(one.max(other)))
    }

    pub fn abs(self) -> Self {
        self.max(-self).max(ZERO)
    }

    pub fn squared(self) -> Self {
        let Self { low, high } = self.abs();
        if high == 0.0 { ZERO } else { Self { low: (low * low).next_down().max(0.0), high: (high * high).next_up() } }
    }

    /// The root of a number that is known not to be negative.
    pub fn sqrt(self) -> Self {
        let Self { low, high } = self.max(ZERO);
        if high == 0.0 { ZERO } else { Self::around([low.sqrt(), high.sqrt()]).max(ZERO) }
    }

    pub fn exp(self) -> Self {
        let at = |end: f64| series_exp(exact(end.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT))).unwrap_or(ANY);
        series_exp(self).unwrap_or_else(|| Self {
            low: if self.low < -LARGEST_EXPONENT { 0.0 } else { at(self.low).low },
            high: if self.high > LARGEST_EXPONENT { f64::INFINITY } else { at(self.high).high },
        })
    }

    /// The logarithm of a number that is known to be positive.
    pub fn ln(self) -> Self {
        Self { low: ln(self.low).low, high: ln(self.high).high }
    }
}

/// `eˣ = 2ᵏ·eʳ` for `r = x − k·ln 2`. `None` if `x` is too wide or too far out.
fn series_exp(x: Enclosure) -> Option<Enclosure> {
    let k = (x.middle() / LN_2).round();
    let r = x - exact(k) * Enclosure::around([LN_2]);
    if r.abs().high > 0.5 || x.abs().high > LARGEST_EXPONENT {
        return None;
    }
    // As |r| ≤ ½, the series from any term on is that term times a factor between 0 and 2.
    let tail = Enclosure { low: 0.0, high: 2.0 };
    let series = (1..=TERMS).rev().fold(tail, |rest, n| ONE + r * rest / exact(n.into()));
    let power = f64::from_bits(((k as i64 + 1023) as u64) << 52);
    Some(Enclosure { low: power * series.low, high: power * series.high })
}

/// `1 − 1/q ≤ ln q ≤ q − 1` at `q = x·e⁻ᵍ`. That holds for any guess `g`, and is tight for a good one.
fn ln(x: f64) -> Enclosure {
    let guess = x.ln();
    if !guess.is_finite() {
        return ANY;
    }
    // In two halves, since e⁻ᵍ alone can overflow.
    let half = exact(-guess / 2.0);
    let (guess, q) = (-(half + half), exact(x) * half.exp() * half.exp());
    Enclosure { low: (guess + (ONE - ONE / q)).low, high: (guess + (q - ONE)).high }
}

impl Neg for Enclosure {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Enclosure {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { low: sum_down(self.low, other.low), high: -sum_down(-self.high, -other.high) }
    }
}

impl Sub for Enclosure {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Enclosure {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        if self == ZERO || other == ZERO {
            return ZERO;
        }
        if self == ONE || self == -ONE {
            return if self == ONE { other } else { -other };
        }
        Self::around([self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high])
    }
}

impl Div for Enclosure {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        if other.low <= 0.0 && other.high >= 0.0 {
            return ANY;
        }
        if self == ZERO || other == ONE {
            return self;
        }
        Self::around([self.low / other.low, self.low / other.high, self.high / other.low, self.high / other.high])
    }
}

impl Sum for Enclosure {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(ZERO, Add::add)
    }
}

impl From<Enclosure> for Interval {
    fn from(Enclosure { low, high }: Enclosure) -> Self {
        Self::new(low, high)
    }
}

impl From<Interval> for Enclosure {
    fn from(Interval { low, high }: Interval) -> Self {
        Self { low, high }
    }
}
