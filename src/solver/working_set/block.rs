//! The square block of `K` on a working set.

use std::collections::HashMap;

use faer::MatMut;
use rayon::prelude::*;

/// Rows are padded to a multiple of two of the widest vectors.
const PADDING: usize = 32;

/// After the set's rows there is a spare one. Rows beyond the set's are zero.
#[derive(Default)]
pub(super) struct KernelBlock {
    /// The rows that it holds, oldest first.
    pub set: Vec<usize>,
    values: Vec<f32>,
    /// The memory of the block before.
    spare: Vec<f32>,
    pub stride: usize,
}

impl KernelBlock {
    /// Takes a new set, for which `fill(rows, columns, out)` gives any part of the matrix.
    pub fn replace(&mut self, set: Vec<usize>, fill: impl Fn(&[usize], &[usize], MatMut<'_, f32>)) {
        let out = room(&mut self.values, set.len());
        self.stride = out.col_stride() as usize;
        fill(&set, &set, out);
        self.set = set;
    }

    /// The same, for costly entries: those that are known from the last set or by symmetry are copied.
    pub fn update(&mut self, set: Vec<usize>, fill: impl Fn(&[usize], &[usize], MatMut<'_, f32>)) {
        let old_places: HashMap<usize, usize> = self.set.iter().copied().zip(0..).collect();
        let (mut set, new): (Vec<usize>, Vec<usize>) = set.into_iter().partition(|i| old_places.contains_key(i));
        let places: Vec<usize> = set.iter().map(|i| old_places[i]).collect();
        set.extend(&new);

        let out = room(&mut self.spare, set.len());
        let stride = out.col_stride() as usize;
        let (left, mut right) = out.split_at_col_mut(places.len());
        if !new.is_empty() {
            fill(&set, &new, right.as_mut());
        }
        let (kept, mut mirrored) = left.split_at_row_mut(places.len());
        let copy_kept = || {
            kept.par_col_iter_mut().zip(&places).with_min_len(64).for_each(|(out, &j)| {
                let column = &self.values[j * self.stride..];
                out.iter_mut().zip(&places).for_each(|(out, &i)| *out = column[i]);
            });
        };
        rayon::join(copy_kept, || mirrored.copy_from(right.as_ref().subrows(0, places.len()).transpose()));
        std::mem::swap(&mut self.values, &mut self.spare);
        (self.set, self.stride) = (set, stride);
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> &[f32] {
        &self.values[j * self.stride..][..self.stride]
    }
}

/// Lays out a block of `size` rows, and returns the part to fill.
fn room(values: &mut Vec<f32>, size: usize) -> MatMut<'_, f32> {
    let stride = (size + 1).next_multiple_of(PADDING);
    if values.len() < stride * (size + 1) {
        // Fresh zeros are not touched until the threads fill them.
        *values = vec![0.0; stride * (size + 1)];
    } else {
        for (j, column) in values.chunks_exact_mut(stride).take(size + 1).enumerate() {
            column[if j < size { size } else { 0 }..].fill(0.0);
        }
    }
    MatMut::from_column_major_slice_with_stride_mut(values, size, size, stride)
}
