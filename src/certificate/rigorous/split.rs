//! Sums and products with twice the digits, for the terms of `Ka`, which can cancel almost wholly.

use std::iter::Sum;
use std::ops::{Add, Mul};

use super::enclosure::{ANY, Enclosure, ZERO, exact, two_sum};

/// Holds `head + t` for one unknown `t` in `tail`.
#[derive(Clone, Copy)]
pub(super) struct Split {
    head: f64,
    tail: Enclosure,
}

impl Split {
    /// Gives up if the head, or the rounding error that goes with it, has overflowed.
    fn new(head: f64, error: f64, tail: impl FnOnce() -> Enclosure) -> Self {
        if head.is_finite() && error.is_finite() { Self { head, tail: tail() } } else { ANY.into() }
    }

    pub fn enclosure(self) -> Enclosure {
        exact(self.head) + self.tail
    }
}

impl From<f64> for Split {
    fn from(head: f64) -> Self {
        Self { head, tail: ZERO }
    }
}

impl From<Enclosure> for Split {
    fn from(whole: Enclosure) -> Self {
        Self { head: whole.middle(), tail: whole - exact(whole.middle()) }
    }
}

impl Add for Split {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (head, error) = two_sum(self.head, other.head);
        Self::new(head, error, || exact(error) + self.tail + other.tail)
    }
}

impl Mul for Split {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let head = self.head * other.head;
        let error = self.head.mul_add(other.head, -head);
        // The error is exact unless it underflows.
        let is_exact = head.abs() > 1e-280 || self.head == 0.0 || other.head == 0.0;
        let lost = if is_exact { exact(error) } else { Enclosure::around([error]) };
        Self::new(head, error, || lost + exact(self.head) * other.tail + self.tail * other.enclosure())
    }
}

impl Sum for Split {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(0.0.into(), Add::add)
    }
}
