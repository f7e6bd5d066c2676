//! Sums whose error does not grow with the number of terms.

use rayon::prelude::*;

/// Passes over rows are split into tasks of this size, whatever the thread count, on which they must not depend.
pub(crate) const TASK_ROWS: usize = 4096;

/// The sum of `n` terms, on several threads if they are many.
pub(crate) fn total(n: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    let of_task = |start: usize| {
        let mut sum = Sum::default();
        (start..n.min(start + TASK_ROWS)).for_each(|k| sum.add(term(k)));
        sum.parts()
    };
    Sum::of((0..n).into_par_iter().step_by(TASK_ROWS).map(of_task).collect::<Vec<_>>().into_iter().flatten())
}

/// A running sum that carries the rounding error of each addition along.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sum {
    total: f64,
    lost: f64,
}

impl Sum {
    pub fn of(terms: impl IntoIterator<Item = f64>) -> f64 {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum.value()
    }

    #[inline]
    pub fn add(&mut self, term: f64) {
        let total = self.total + term;
        let taken = total - self.total;
        self.lost += (self.total - (total - taken)) + (term - taken);
        self.total = total;
    }

    /// Adds `left · right` without rounding the product.
    #[inline]
    pub fn add_product(&mut self, left: f64, right: f64) {
        let product = left * right;
        self.add(product);
        self.lost += left.mul_add(right, -product);
    }

    /// The product, to about twice the digits of `f64`.
    pub fn times(self, other: Self) -> Self {
        let ([high, low], [other_high, other_low], mut product) = (self.parts(), other.parts(), Self::default());
        product.add_product(high, other_high);
        product.lost += high * other_low + low * other_high;
        product
    }

    /// The value, and what rounding it loses.
    pub fn parts(self) -> [f64; 2] {
        let mut sum = Self::from(self.total);
        sum.add(self.lost);
        [self.value(), if sum.lost.is_finite() { sum.lost } else { 0.0 }]
    }

    pub fn value(self) -> f64 {
        // An infinite total leaves NaN in `lost`.
        if self.total.is_finite() { self.total + self.lost } else { self.total }
    }
}

impl From<f64> for Sum {
    fn from(total: f64) -> Self {
        Self { total, lost: 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_plain_addition_loses() {
        assert_eq!(Sum::of([1.0, 1e100, 1.0, -1e100]), 2.0);
        assert_eq!(Sum::of([1.0, f64::INFINITY]), f64::INFINITY);

        let mut sum = Sum::default();
        sum.add_product(1.0 + f64::EPSILON, 1.0 - f64::EPSILON);
        sum.add(-1.0);
        assert_eq!(sum.value(), -f64::EPSILON * f64::EPSILON);
    }
}
