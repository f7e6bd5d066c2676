//! Columns in memory, each as `offset + step·entry`, with its diagonal entry apart.

use bytemuck::Pod;
use faer::MatMut;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::gram::{Block, Gram};
use crate::memory::Slab;
use crate::numeric::scale_for_f32;

/// This many columns are added up in `f32`, in tasks of at least this many rows.
const SUM_BLOCK: usize = 32;
const TASK_ROWS: usize = 1024;
const CACHE_LINE: usize = 64;
/// Columns are computed this many at a time on their way to 16 bits.
pub(super) const BATCH: usize = 512;

pub(super) trait Store: Sync {
    /// Computes these columns on all `rows`, and puts them after those that it holds.
    fn push(&mut self, gram: &dyn Gram, rows: &[usize], columns: &[usize]);

    fn entries(&self, slot: usize, rows: &[usize], out: &mut [f32]);

    /// The product with the columns in these slots, on every row.
    fn product(&self, slots: &[usize], coefficients: &[f64]) -> Vec<f64>;
}

#[derive(Clone, Copy)]
pub(super) struct Coding {
    offset: f32,
    step: f32,
    /// A row, and what its entry lacks.
    exception: (usize, f32),
}

pub(super) struct Columns<T> {
    height: usize,
    values: Slab<T>,
    codings: Vec<Coding>,
    /// Its pages are not touched unless the entries need it.
    scratch: Slab<f32>,
}

impl<T: Pod> Columns<T> {
    pub fn new(height: usize, capacity: usize) -> Self {
        Self {
            height,
            values: Slab::zeros(height * capacity),
            codings: Vec::new(),
            scratch: Slab::zeros(height * BATCH.min(capacity / 16)),
        }
    }

    fn column(&self, slot: usize) -> &[T] {
        &self.values[slot * self.height..][..self.height]
    }
}

pub(super) trait Entry: Pod + Into<f32> + Send + Sync {
    /// Fills `out` with the columns, and says how to read each.
    fn encode(gram: &dyn Gram, rows: &[usize], columns: &[usize], out: &mut [Self], scratch: &mut [f32])
    -> Vec<Coding>;
}

fn compute(gram: &dyn Gram, rows: &[usize], columns: &[usize], out: &mut [f32]) {
    gram.block(rows, columns, Block::Single(MatMut::from_column_major_slice_mut(out, rows.len(), columns.len())));
}

impl Entry for f32 {
    fn encode(gram: &dyn Gram, rows: &[usize], columns: &[usize], out: &mut [Self], _: &mut [f32]) -> Vec<Coding> {
        compute(gram, rows, columns, out);
        vec![Coding { offset: 0.0, step: 1.0, exception: (0, 0.0) }; columns.len()]
    }
}

/// Even steps over the column's range. Among wide rows that is narrow, but for the diagonal.
impl Entry for u16 {
    fn encode(gram: &dyn Gram, rows: &[usize], columns: &[usize], out: &mut [Self], exact: &mut [f32]) -> Vec<Coding> {
        let (n, batch, mut codings) = (rows.len(), exact.len() / rows.len(), Vec::new());
        for (columns, out) in columns.chunks(batch).zip(out.chunks_mut(batch * n)) {
            compute(gram, rows, columns, &mut exact[..out.len()]);
            let each = exact.par_chunks_mut(n).zip(out.par_chunks_mut(n)).zip(columns);
            codings.par_extend(each.map(|((exact, out), &j)| dispatch!(Level::new(), _ => quantise(exact, j, out))));
        }
        codings
    }
}

#[inline(always)]
fn quantise(exact: &mut [f32], own_row: usize, out: &mut [u16]) -> Coding {
    let (diagonal, neighbour) = (exact[own_row], exact[(own_row + 1) % exact.len()]);
    exact[own_row] = neighbour;
    // Sixteen running extremes let the compiler use vector instructions.
    let (mut lows, mut highs) = ([neighbour; 16], [neighbour; 16]);
    for values in exact.as_chunks::<16>().0.iter().chain(exact.last_chunk()) {
        for k in 0..16 {
            lows[k] = if values[k] < lows[k] { values[k] } else { lows[k] };
            highs[k] = if values[k] > highs[k] { values[k] } else { highs[k] };
        }
    }
    let offset = lows.into_iter().fold(neighbour, f32::min);
    let step = ((highs.into_iter().fold(neighbour, f32::max) - offset) / 65_534.0).max(1e-30);
    // Adding this rounds to a whole number, and leaves that number in the lowest bits.
    let (rounder, per_step) = (8_388_608.0, step.recip());
    for (out, value) in out.iter_mut().zip(exact) {
        *out = ((*value - offset) * per_step + rounder).to_bits() as u16;
    }
    Coding { offset, step, exception: (own_row, diagonal - offset - step * f32::from(out[own_row])) }
}

impl<T: Entry> Store for Columns<T> {
    fn push(&mut self, gram: &dyn Gram, rows: &[usize], columns: &[usize]) {
        let out = &mut self.values[self.codings.len() * self.height..][..columns.len() * self.height];
        self.codings.extend(T::encode(gram, rows, columns, out, &mut self.scratch));
    }

    fn entries(&self, slot: usize, rows: &[usize], out: &mut [f32]) {
        let (column, Coding { offset, step, exception: (own_row, rest) }) = (self.column(slot), self.codings[slot]);
        // Where most lines are needed, reading them in order first is faster than missing each in turn.
        let line = CACHE_LINE / size_of::<T>();
        if 2 * line * rows.len() > column.len() {
            std::hint::black_box(column.iter().step_by(line).fold(0, |bits, &entry| bits ^ entry.into().to_bits()));
        }
        for (out, &i) in out.iter_mut().zip(rows) {
            *out = offset + step * column[i].into() + if i == own_row { rest } else { 0.0 };
        }
    }

    fn product(&self, slots: &[usize], coefficients: &[f64]) -> Vec<f64> {
        let each = || slots.iter().zip(coefficients).map(|(&slot, &a)| (slot, self.codings[slot], a));
        let (scale, offset) =
            (scale_for_f32(coefficients), each().map(|(_, coding, a)| a * f64::from(coding.offset)).sum::<f64>());
        let terms: Vec<(&[T], f32)> =
            each().map(|(slot, coding, a)| (self.column(slot), coding.step * (a / scale) as f32)).collect();
        let (mut sums, task) =
            (vec![0.0; self.height], TASK_ROWS.max(self.height / (2 * rayon::current_num_threads()) + 1));
        sums.par_chunks_mut(task).enumerate().for_each(|(k, sums)| {
            dispatch!(Level::new(), _ => add_columns(&terms, k * task, sums));
            sums.iter_mut().for_each(|sum| *sum = offset + scale * *sum);
        });
        each().for_each(|(_, Coding { exception: (row, rest), .. }, a)| sums[row] += a * f64::from(rest));
        sums
    }
}

#[inline(always)]
fn add_columns<T: Entry>(terms: &[(&[T], f32)], first_row: usize, sums: &mut [f64]) {
    let mut partial = vec![0_f32; sums.len()];
    for terms in terms.chunks(SUM_BLOCK) {
        for four in terms.chunks(4) {
            let term =
                |k: usize| (&four[k % four.len()].0[first_row..][..sums.len()], four.get(k).map_or(0.0, |term| term.1));
            let [(w, a), (x, b), (y, c), (z, d)] = [term(0), term(1), term(2), term(3)];
            for ((((partial, &w), &x), &y), &z) in partial.iter_mut().zip(w).zip(x).zip(y).zip(z) {
                *partial += (a * w.into() + b * x.into()) + (c * y.into() + d * z.into());
            }
        }
        for (sum, partial) in sums.iter_mut().zip(&mut partial) {
            *sum += f64::from(std::mem::take(partial));
        }
    }
}
