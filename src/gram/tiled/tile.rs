//! The inner loop: one centre against a tile of rows, in registers.
//!
//! A tile holds its rows across vector lanes, one line for each column that any of them uses. A
//! centre is a list of non-zeros, so the same loop serves dense and sparse data.

use fearless_simd::prelude::*;

use super::centres::{Centres, STAGE};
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

/// A row's value in a rare column, and the centres still to come that share the column.
struct Meeting<'a, T> {
    centres: &'a [(u32, T)],
    row: u32,
    value: T,
}

pub(super) struct Tile<'a, T: Real, S: Simd> {
    simd: S,
    centres: &'a Centres<'a, T>,
    recipe: Recipe,
    decay: Decay<T>,
    /// Line 0 is all zeros, and stands for every column that the tile does not use.
    lines: Vec<Line<T, S>>,
    line_of: Vec<u32>,
    positions_in_use: Vec<u32>,
    initial: Line<T, S>,
    meetings: Vec<Meeting<'a, T>>,
    /// The sums for the centres of the current stage.
    staged: Vec<Line<T, S>>,
}

#[cold]
fn add_line<L: Copy>(lines: &mut Vec<L>, positions_in_use: &mut Vec<u32>, position: u32) -> u32 {
    lines.push(lines[0]);
    positions_in_use.push(position);
    positions_in_use.len() as u32
}

impl<'a, T: Real, S: Simd> Tile<'a, T, S> {
    pub const LANES: usize = Vector::<T, S>::LEN;
    pub const ROWS: usize = VECTORS * Self::LANES;

    #[inline(always)]
    pub fn new(simd: S, recipe: Recipe, width: usize, centres: &'a Centres<'a, T>) -> Self {
        let zeros = splat_line(simd, T::default());
        let decay = Decay::new(if recipe.profile == Profile::Exponential { recipe.rate } else { 1.0 });
        Self {
            simd,
            centres,
            recipe,
            decay,
            lines: vec![zeros],
            line_of: vec![0; width],
            positions_in_use: Vec::new(),
            initial: zeros,
            meetings: Vec::new(),
            staged: vec![zeros; if centres.layout.is_staged() { STAGE.min(centres.len()) } else { 0 }],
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
        self.meetings.clear();
        let line_of = &mut self.line_of[..];
        for (row, &i) in rows.iter().enumerate() {
            let (vector, lane) = (row / Self::LANES % VECTORS, row % Self::LANES);
            for (position, value) in points.entries(i) {
                if self.centres.layout.is_rare(position) {
                    let centres = self.centres.rare.get(position as usize);
                    self.meetings.extend((!centres.is_empty()).then_some(Meeting {
                        centres,
                        row: row as u32,
                        value: T::of(value),
                    }));
                    continue;
                }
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

    /// The kernel between each row and centre `j`. After a load, the centres must come in order from 0.
    #[inline(always)]
    pub fn kernel(&mut self, j: usize) -> Line<T, S> {
        let sums = if self.centres.layout.is_staged() {
            if j.is_multiple_of(STAGE) {
                self.stage(j);
            }
            self.staged[j % STAGE]
        } else {
            self.add(self.start(j), self.centres.common.get(j))
        };
        self.profile(sums)
    }

    #[inline(always)]
    fn stage(&mut self, first: usize) {
        let (size, n_bands) = (STAGE.min(self.centres.len() - first), self.centres.layout.n_bands());
        for band in 0..n_bands {
            for k in 0..size {
                let sums = if band == 0 { self.start(first + k) } else { self.staged[k] };
                self.staged[k] = self.add(sums, self.centres.common.get(first * n_bands + band * size + k));
            }
        }
        for meeting in &mut self.meetings {
            let (vector, lane) = (meeting.row as usize / Self::LANES % VECTORS, meeting.row as usize % Self::LANES);
            let mut left = meeting.centres;
            while let [(j, value), rest @ ..] = left
                && let Some(sums) = self.staged.get_mut(*j as usize - first)
            {
                sums[vector][lane] += meeting.value * *value;
                left = rest;
            }
            meeting.centres = left;
        }
    }

    #[inline(always)]
    fn start(&self, j: usize) -> Line<T, S> {
        let mut sums = self.initial;
        for sum in &mut sums {
            *sum += self.centres.initial[j];
        }
        sums
    }

    /// Adds the terms of some of a centre's entries.
    #[inline(always)]
    fn add(&self, mut sums: Line<T, S>, entries: &[(u32, T)]) -> Line<T, S> {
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
        sums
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
