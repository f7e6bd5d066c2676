//! The inner loop: one centre against a tile of rows, in registers.
//!
//! A tile holds its rows across vector lanes, one line for each column that any of them uses. A
//! centre is a list of non-zeros, so the same loop serves dense and sparse data.

use fearless_simd::prelude::*;

use super::points::Points;
use super::real::{Decay, Real, Vector};
use super::recipe::{Metric, Profile, Recipe};

/// Enough independent sums to hide the latency of a multiply-add.
const VECTORS: usize = 8;

/// Up to this many lines, a column keeps its line from one load to the next.
const KEPT_LINES: usize = 64;

/// One value for each row of a tile.
pub(super) type Line<T, S> = [Vector<T, S>; VECTORS];

#[inline(always)]
pub(super) fn splat_line<T: Real, S: Simd>(simd: S, value: T) -> Line<T, S> {
    [Vector::<T, S>::splat(simd, value); VECTORS]
}

/// The centres of one call, in the precision and the form that the loop reads.
pub(super) struct Centres<T> {
    entries: Vec<(u32, T)>,
    starts: Vec<usize>,
    initial: Vec<T>,
}

impl<T: Real> Centres<T> {
    pub fn new(points: &Points, columns: &[usize], metric: Metric, width: usize) -> Self {
        let is_expanded = metric == Metric::ExpandedSquares;
        let factor = if is_expanded { -2.0 } else { 1.0 };
        let (mut entries, mut starts) = (Vec::new(), vec![0]);
        for &j in columns {
            if metric.is_direct() {
                let start = entries.len();
                entries.extend((0..width as u32).map(|position| (position, T::default())));
                points.entries(j).for_each(|(position, value)| entries[start + position as usize].1 = T::of(value));
            } else {
                entries.extend(points.entries(j).map(|(position, value)| (position, T::of(factor * value))));
            }
            starts.push(entries.len());
        }
        let initial = columns.iter().map(|&j| T::of(if is_expanded { points.norms[j] } else { 0.0 })).collect();
        Self { entries, starts, initial }
    }

    pub fn len(&self) -> usize {
        self.initial.len()
    }
}

pub(super) struct Tile<T: Real, S: Simd> {
    simd: S,
    recipe: Recipe,
    decay: Decay<T>,
    /// Line 0 is all zeros, and stands for every column that the tile does not use.
    lines: Vec<Line<T, S>>,
    line_of: Vec<u32>,
    positions_in_use: Vec<u32>,
    initial: Line<T, S>,
}

#[cold]
fn add_line<L: Copy>(lines: &mut Vec<L>, positions_in_use: &mut Vec<u32>, position: u32) -> u32 {
    lines.push(lines[0]);
    positions_in_use.push(position);
    positions_in_use.len() as u32
}

impl<T: Real, S: Simd> Tile<T, S> {
    pub const LANES: usize = Vector::<T, S>::LEN;
    pub const ROWS: usize = VECTORS * Self::LANES;

    #[inline(always)]
    pub fn new(simd: S, recipe: Recipe, width: usize) -> Self {
        let zeros = splat_line(simd, T::default());
        let decay = Decay::new(if recipe.profile == Profile::Exponential { recipe.rate } else { 1.0 });
        Self {
            simd,
            recipe,
            decay,
            lines: vec![zeros],
            line_of: vec![0; width],
            positions_in_use: Vec::new(),
            initial: zeros,
        }
    }

    /// Replaces the content by up to [`Tile::ROWS`] rows.
    #[inline(always)]
    pub fn load(&mut self, points: &Points, rows: &[usize]) {
        if self.lines.len() > KEPT_LINES {
            self.positions_in_use.drain(..).for_each(|position| self.line_of[position as usize] = 0);
            self.lines.truncate(1);
        }
        let zeros = self.lines[0];
        self.lines.fill(zeros);
        let line_of = &mut self.line_of[..];
        for (lane, &i) in rows.iter().enumerate() {
            let (vector, lane) = (lane / Self::LANES % VECTORS, lane % Self::LANES);
            for (position, value) in points.entries(i) {
                let line = &mut line_of[position as usize];
                if *line == 0 {
                    *line = add_line(&mut self.lines, &mut self.positions_in_use, position);
                }
                self.lines[*line as usize][vector][lane] = T::of(value);
            }
            self.initial[vector][lane] = T::of(match self.recipe.metric {
                Metric::Dot => 0.0,
                Metric::ExpandedSquares | Metric::ExpandedManhattan => points.norms[i],
                Metric::DirectSquares | Metric::DirectManhattan => points.outside_norms[i],
            });
        }
    }

    /// The kernel between each row and centre `j`.
    #[inline(always)]
    pub fn kernel(&self, centres: &Centres<T>, j: usize) -> Line<T, S> {
        let entries = &centres.entries[centres.starts[j]..centres.starts[j + 1]];
        let mut sums = self.initial;
        for sum in &mut sums {
            *sum += centres.initial[j];
        }
        // A macro, since a closure might not be compiled with the vector instructions.
        macro_rules! accumulate {
            (|$sum:ident, $x:ident, $z:ident| $step:expr) => {
                for &(position, value) in entries {
                    let line = &self.lines[self.line_of[position as usize] as usize];
                    let $z = Vector::<T, S>::splat(self.simd, value);
                    for k in 0..VECTORS {
                        let ($sum, $x) = (sums[k], line[k]);
                        sums[k] = $step;
                    }
                }
            };
        }
        match self.recipe.metric {
            Metric::Dot | Metric::ExpandedSquares => accumulate!(|sum, x, z| x.mul_add(z, sum)),
            Metric::DirectSquares => accumulate!(|sum, x, z| (x - z).mul_add(x - z, sum)),
            Metric::ExpandedManhattan => accumulate!(|sum, x, z| sum + ((x - z).abs() - x.abs())),
            Metric::DirectManhattan => accumulate!(|sum, x, z| sum + (x - z).abs()),
        }
        self.profile(sums)
    }

    #[inline(always)]
    fn profile(&self, mut sums: Line<T, S>) -> Line<T, S> {
        let (simd, rate) = (self.simd, T::of(self.recipe.rate));
        match self.recipe.profile {
            Profile::Exponential => self.decay.apply(simd, &mut sums),
            Profile::Damped { is_rooted, factor } => {
                let ([constant, linear, quadratic, cubic], mut factors) = (factor.map(T::of), sums);
                for k in 0..VECTORS {
                    let q = (sums[k] * rate).max(T::default());
                    let r = if is_rooted { q.sqrt() } else { q }.min(self.decay.limit);
                    (sums[k], factors[k]) = (r, r.mul_add(r.mul_add(r.mul_add(cubic, quadratic), linear), constant));
                }
                self.decay.apply(simd, &mut sums);
                for k in 0..VECTORS {
                    sums[k] *= factors[k];
                }
            }
            Profile::Power { offset, degree } => {
                for sum in &mut sums {
                    *sum = sum.mul_add(rate, T::of(offset));
                }
                let bases = sums;
                for bit in (0..degree.ilog2()).rev() {
                    for k in 0..VECTORS {
                        let square = sums[k] * sums[k];
                        sums[k] = if (degree >> bit) & 1 == 1 { square * bases[k] } else { square };
                    }
                }
            }
        }
        sums
    }
}
