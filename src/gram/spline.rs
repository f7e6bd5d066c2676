//! The cubic-spline kernel, whose products take running sums over the sorted centres.
//!
//! `6·K(s, t)` is `3s·t² − t³` for `t ≤ s`, and `3s²·t − s³` for `t > s`.

use super::pointwise::Pointwise;
use super::{Block, COEFFICIENT_ROUNDINGS, Gram, Precision, Product};
use crate::kernel::CubicSpline;
use crate::numeric::{ROUNDING, Sum};

/// Three in each position, cubed, and those of the powers, the sums and the final formula.
const ROUNDINGS: f64 = 20.0 + COEFFICIENT_ROUNDINGS;

pub(super) struct Spline<'a> {
    pub plain: Pointwise<'a>,
    pub kernel: CubicSpline,
}

/// For each count of leading `(t, a)` pairs, `Σ a·t^power` and `Σ |a|·t^power` over them.
fn running_sums<'a>(centres: impl Iterator<Item = &'a (f64, f64)>, power: i32) -> Vec<[f64; 2]> {
    let sums = centres.scan((Sum::default(), 0.0), |(sum, size), &(t, a)| {
        sum.add(a * t.powi(power));
        *size += a.abs() * t.powi(power);
        Some([sum.value(), *size])
    });
    std::iter::once([0.0; 2]).chain(sums).collect()
}

impl Gram for Spline<'_> {
    fn diagonal(&self) -> Vec<f64> {
        self.plain.diagonal()
    }

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>) {
        self.plain.block(rows, columns, out);
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], _: Precision) -> Product {
        let position = |&j: &usize| self.kernel.position(self.plain.centres.row(j));
        let mut centres: Vec<(f64, f64)> = columns.iter().map(position).zip(coefficients.iter().copied()).collect();
        centres.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [squares, cubes] = [2, 3].map(|power| running_sums(centres.iter(), power));
        let [ones, firsts] = [0, 1].map(|power| running_sums(centres.iter().rev(), power));
        let one_row = |&i: &usize| {
            let s = self.kernel.position(self.plain.rows.row(i));
            let below = centres.partition_point(|centre| centre.0 <= s);
            let above = centres.len() - below;
            let rising = |k: usize| 3.0 * s * (squares[below][k] + s * firsts[above][k]);
            let falling = |k: usize| cubes[below][k] + s * s * s * ones[above][k];
            ((rising(0) - falling(0)) / 6.0, ROUNDINGS * ROUNDING * (rising(1) + falling(1)) / 6.0)
        };
        let (values, errors) = rows.iter().map(one_row).unzip();
        Product { values, errors }
    }

    fn has_short_cut(&self) -> bool {
        true
    }
}
