//! The built-in kernels with vector instructions, chosen at run time.

mod centres;
mod layout;
mod points;
mod prepared;
mod real;
mod recipe;
mod tile;

use std::sync::Arc;

use faer::MatMut;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::pointwise::Pointwise;
use super::{Block, Gram, Precision, Product, Side, rows_per_task};
use crate::numeric::{gather, scale_for_f32};
use centres::Centres;
use points::Points;
pub(crate) use prepared::Prepared;
pub(crate) use real::Real;
use recipe::{Metric, Recipe};
use tile::{Tile, splat_line};

/// A product adds this many terms plainly before it compensates.
const SUM_BLOCK: usize = 32;
/// A multiple of the rows in a tile, for every vector width.
const TASK_ROWS: usize = 128;

pub(super) struct Tiled<'a> {
    plain: Pointwise<'a>,
    level: Level,
    recipe: Recipe,
    prepared: Arc<Prepared>,
    /// `None` for a side that is the prepared one.
    rows: Option<Points>,
    centres: Option<Points>,
}

impl<'a> Tiled<'a> {
    pub fn new(plain: Pointwise<'a>) -> Option<Self> {
        Some(Self::on(plain, Side::Centres, Arc::new(Prepared::new(plain.kernel, plain.centres)?)))
    }

    /// With one `side` prepared already.
    pub fn on(plain: Pointwise<'a>, side: Side, prepared: Arc<Prepared>) -> Self {
        let [rows, centres] =
            [plain.rows, plain.centres].map(|some| (!some.is_same(side.of(plain))).then(|| prepared.frame.place(some)));
        Self { plain, level: Level::new(), recipe: prepared.recipe, prepared, rows, centres }
    }

    #[cfg(test)]
    pub fn at_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// `γ·∂K/∂γ` in place of a kernel of the distance, for products without a bound.
    pub fn differentiated(self) -> Self {
        Self { recipe: Recipe { profile: self.recipe.profile.differentiated(), ..self.recipe }, ..self }
    }

    fn row_points(&self) -> &Points {
        self.rows.as_ref().unwrap_or(&self.prepared.points)
    }

    fn centre_points(&self) -> &Points {
        self.centres.as_ref().unwrap_or(&self.prepared.points)
    }

    fn pack_single(&self, columns: &[usize]) -> Centres<f32> {
        self.prepared.pack(self.centre_points(), columns)
    }

    fn pack_double(&self, columns: &[usize]) -> Arc<Centres<f64>> {
        match &self.centres {
            Some(points) => Arc::new(self.prepared.pack(points, columns)),
            None => self.prepared.pack_own(columns),
        }
    }

    fn fill<T: Real>(&self, rows: &[usize], centres: &Centres<T>, out: MatMut<'_, T>) {
        let chunk = self.task_size(rows, centres.len());
        out.par_row_chunks_mut(chunk)
            .zip(rows.par_chunks(chunk))
            .with_max_len(1)
            .for_each(|(out, rows)| dispatch!(self.level, simd => self.fill_rows(simd, rows, centres, out)));
    }

    #[inline(always)]
    fn fill_rows<T: Real, S: Simd>(&self, simd: S, rows: &[usize], centres: &Centres<T>, mut out: MatMut<'_, T>) {
        let (height, lanes) = (Tile::<T, S>::ROWS, Tile::<T, S>::LANES);
        let mut tile =
            Tile::new(simd, self.recipe, [self.row_points(), self.centre_points()], &self.prepared.layout, centres);
        for (index, rows) in rows.chunks(height).enumerate() {
            tile.load(rows);
            for j in 0..centres.len() {
                let column = out.as_mut().col_mut(j).subrows_mut(index * height, rows.len());
                let column = column.try_as_col_major_mut().expect("blocks have contiguous columns").as_slice_mut();
                let values = tile.kernel(j);
                if column.len() == height {
                    for (out, vector) in column.chunks_exact_mut(lanes).zip(values) {
                        vector.store_slice(out);
                    }
                } else {
                    for (out, vector) in column.chunks_mut(lanes).zip(values) {
                        out.copy_from_slice(&vector.as_slice()[..out.len()]);
                    }
                }
            }
        }
    }

    fn multiply<T: Real>(&self, rows: &[usize], centres: &Centres<T>, coefficients: &[f64]) -> Vec<f64> {
        let scale = scale_for_f32(coefficients);
        let coefficients: Vec<T> = coefficients.iter().map(|a| T::of(a / scale)).collect();
        let chunk = self.task_size(rows, centres.len());
        let mut values = vec![0.0; rows.len()];
        values.par_chunks_mut(chunk).zip(rows.par_chunks(chunk)).with_max_len(1).for_each(|(out, rows)| {
            dispatch!(self.level, simd => self.multiply_rows(simd, rows, centres, &coefficients, out));
            out.iter_mut().for_each(|value| *value *= scale);
        });
        values
    }

    #[inline(always)]
    fn multiply_rows<T: Real, S: Simd>(
        &self,
        simd: S,
        rows: &[usize],
        centres: &Centres<T>,
        coefficients: &[T],
        out: &mut [f64],
    ) {
        let (height, lanes) = (Tile::<T, S>::ROWS, Tile::<T, S>::LANES);
        let mut tile =
            Tile::new(simd, self.recipe, [self.row_points(), self.centre_points()], &self.prepared.layout, centres);
        let zeros = splat_line(simd, T::default());
        for (rows, out) in rows.chunks(height).zip(out.chunks_mut(height)) {
            tile.load(rows);
            let (mut totals, mut lost) = (zeros, zeros);
            for (block, coefficients) in coefficients.chunks(SUM_BLOCK).enumerate() {
                let mut sums = zeros;
                for (offset, &a) in coefficients.iter().enumerate() {
                    let values = tile.kernel(block * SUM_BLOCK + offset);
                    for k in 0..sums.len() {
                        sums[k] = values[k].mul_add(a, sums[k]);
                    }
                }
                for k in 0..sums.len() {
                    let total = totals[k] + sums[k];
                    let taken = total - totals[k];
                    lost[k] += (totals[k] - (total - taken)) + (sums[k] - taken);
                    totals[k] = total;
                }
            }
            for (row, out) in out.iter_mut().enumerate() {
                *out = totals[row / lanes][row % lanes].widen() + lost[row / lanes][row % lanes].widen();
            }
        }
    }

    /// Few enough tasks that setting up a tile costs little, and enough to keep all threads busy.
    fn task_size(&self, rows: &[usize], columns: usize) -> usize {
        let share = rows.len() / (16 * rayon::current_num_threads());
        let worthwhile = rows_per_task((columns as f64 * (0.2 + self.terms() / 64.0)) as usize);
        worthwhile.max(share).next_multiple_of(TASK_ROWS)
    }
}

impl Gram for Tiled<'_> {
    fn diagonal(&self) -> Vec<f64> {
        if self.recipe.metric == Metric::Dot {
            self.plain.diagonal()
        } else {
            vec![1.0; self.centre_points().norms.len()]
        }
    }

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>) {
        match out {
            Block::Single(out) => self.fill(rows, &self.pack_single(columns), out),
            Block::Double(out) => self.fill(rows, &self.pack_double(columns), out),
        }
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product {
        match precision {
            Precision::Single => {
                Product { values: self.multiply(rows, &self.pack_single(columns), coefficients), ..Product::default() }
            }
            Precision::Double => {
                Product { values: self.multiply(rows, &self.pack_double(columns), coefficients), ..Product::default() }
            }
            Precision::Bounded => {
                let terms = self.row_points().most_terms.max(self.centre_points().most_terms) as f64;
                let (row_norms, norms) =
                    (gather(&self.row_points().norms, rows), gather(&self.centre_points().norms, columns));
                let errors = self.recipe.errors(terms, &row_norms, &norms, coefficients);
                Product { values: self.multiply(rows, &self.pack_double(columns), coefficients), errors }
            }
            Precision::Careful => self.plain.product(rows, columns, coefficients, precision),
        }
    }

    fn terms(&self) -> f64 {
        self.prepared.layout.terms
    }

    fn rank_bound(&self) -> usize {
        let recipe::Profile::Power { degree, .. } = self.recipe.profile else {
            return usize::MAX;
        };
        // The number of monomials up to this degree.
        (1..=degree).fold(1.0, |count, k| count * (self.prepared.frame.width() as f64 + f64::from(k)) / f64::from(k))
            as usize
    }
}
