//! The inner loop: one centre against a tile of rows, in registers.
//!
//! A tile holds its rows across vector lanes, one line for each common column. A
//! centre is a list of non-zeros, so the same loop serves dense and sparse data.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::centres::Centres;
use super::layout::{Layout, RARE};
use super::points::Points;
use super::real::{Decay, Real, Vector};
use super::recipe::{CLOSE, Metric, Profile, Recipe};

/// Enough independent sums to hide the latency of a multiply-add.
const VECTORS: usize = 8;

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

/// The sums for one centre of a stage. The spare vector spreads a row's sums over all sets of the cache.
type Staged<T, S> = (Line<T, S>, Vector<T, S>);

pub(super) struct Tile<'a, T: Real, S: Simd> {
    simd: S,
    points: &'a Points,
    rows: &'a [usize],
    layout: &'a Layout,
    centre_points: &'a Points,
    centres: &'a Centres<T>,
    recipe: Recipe,
    decay: Decay<T>,
    lines: Vec<Line<T, S>>,
    initial: Line<T, S>,
    meetings: Vec<Meeting<'a, T>>,
    staged: Vec<Staged<T, S>>,
    /// The centres of the current stage.
    stage: Range<usize>,
}

impl<'a, T: Real, S: Simd> Tile<'a, T, S> {
    pub const LANES: usize = Vector::<T, S>::LEN;
    pub const ROWS: usize = VECTORS * Self::LANES;

    #[inline(always)]
    pub fn new(
        simd: S,
        recipe: Recipe,
        [points, centre_points]: [&'a Points; 2],
        layout: &'a Layout,
        centres: &'a Centres<T>,
    ) -> Self {
        let zeros = splat_line(simd, T::default());
        let decay = Decay::new(if recipe.profile == Profile::Exponential { recipe.rate } else { 1.0 });
        Self {
            simd,
            points,
            rows: &[],
            layout,
            centre_points,
            centres,
            recipe,
            decay,
            lines: vec![zeros; layout.n_lines],
            initial: zeros,
            meetings: Vec::new(),
            staged: vec![(zeros, zeros[0]); if layout.is_staged() { centres.stage_size } else { 0 }],
            stage: 0..0,
        }
    }

    #[inline(always)]
    fn place(row: usize) -> (usize, usize) {
        (row / Self::LANES % VECTORS, row % Self::LANES)
    }

    /// Replaces the content by up to [`Tile::ROWS`] rows.
    #[inline(always)]
    pub fn load(&mut self, rows: &'a [usize]) {
        self.lines.fill(splat_line(self.simd, T::default()));
        self.meetings.clear();
        (self.rows, self.stage) = (rows, 0..0);
        let (lines, line_of) = (&mut self.lines[..], &self.layout.line_of[..]);
        for (row, &i) in rows.iter().enumerate() {
            let (vector, lane) = Self::place(row);
            for (position, value) in self.points.entries(i) {
                match line_of[position as usize] {
                    RARE => {
                        let centres = self.centres.rare.get(position as usize);
                        self.meetings.push(Meeting { centres, row: row as u32, value: T::of(value) });
                        self.meetings.truncate(self.meetings.len() - usize::from(centres.is_empty()));
                    }
                    line => lines[line as usize][vector][lane] = T::of(value),
                }
            }
            self.initial[vector][lane] = T::of(match self.recipe.metric {
                Metric::Dot => 0.0,
                Metric::ExpandedSquares | Metric::ExpandedManhattan => self.points.norms[i],
                Metric::DirectSquares | Metric::DirectManhattan => self.points.outside_norm(i),
            });
        }
    }

    /// The kernel between each row and centre `j`. After a load, the centres must come in order from 0.
    #[inline(always)]
    pub fn kernel(&mut self, j: usize) -> Line<T, S> {
        let sums = if self.layout.is_staged() {
            if j == self.stage.end {
                self.next_stage();
            }
            self.staged[j - self.stage.start].0
        } else {
            self.add(self.start(j), self.centres.stages[0].get(j))
        };
        self.profile(if self.recipe.repairs_close_pairs { self.repaired(sums, j) } else { sums })
    }

    #[inline(always)]
    fn next_stage(&mut self) {
        let (first, Centres { stage_size, stages, .. }) = (self.stage.end, self.centres);
        self.stage = first..self.centres.len().min(first + stage_size);
        let (size, lists) = (self.stage.len(), &stages[first / stage_size]);
        for band in 0..self.layout.band_ends.len() {
            for k in 0..size {
                let sums = if band == 0 { self.start(first + k) } else { self.staged[k].0 };
                self.staged[k].0 = self.add(sums, lists.get(band * size + k));
            }
        }
        if self.recipe.metric == Metric::ExpandedManhattan {
            let size = |value: T| value.widen().abs();
            self.meet(|x, z| T::of(size(x - z) - size(x) - size(z)));
        } else {
            self.meet(|x, z| x * z);
        }
    }

    /// Adds the terms of the rare columns that a row and a centre of this stage share.
    #[inline(always)]
    fn meet(&mut self, term: impl Fn(T, T) -> T) {
        let (staged, first) = (&mut self.staged[..], self.stage.start);
        for meeting in &mut self.meetings {
            let ((vector, lane), x, mut left) = (Self::place(meeting.row as usize), meeting.value, meeting.centres);
            while let [(j, z), rest @ ..] = left
                && let Some((sums, _)) = staged.get_mut(*j as usize - first)
            {
                sums[vector][lane] += term(x, *z);
                left = rest;
            }
            meeting.centres = left;
        }
    }

    /// Takes direct differences for the rows at which the expanded square has cancelled.
    #[inline(always)]
    fn repaired(&self, mut sums: Line<T, S>, j: usize) -> Line<T, S> {
        let (norms, mut least) = (self.start(j), Vector::<T, S>::splat(self.simd, T::default()));
        let mut margins = sums;
        for k in 0..VECTORS {
            margins[k] = norms[k].mul_add(T::of(-CLOSE), sums[k]);
            least = least.min(margins[k]);
        }
        if least.simd_lt(T::default()).any_true() {
            for (row, &i) in self.rows.iter().enumerate() {
                let (vector, lane) = Self::place(row);
                if margins[vector][lane].widen() < 0.0 {
                    let distance = self.points.squared_distance(i, self.centre_points, self.centres.columns[j]);
                    sums[vector][lane] = T::of(distance);
                }
            }
        }
        sums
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
                for &(line, value) in entries {
                    let line = &self.lines[line as usize];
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
