//! A factor in memory, as the panels of columns by which it grew.

use faer::{Mat, MatMut};
use rayon::prelude::*;

use super::factor::BATCH_ROWS;
use super::{Factor, Growing};
use crate::gram::{Block, Gram};
use crate::memory::Slab;
use crate::numeric::linalg;

pub(crate) struct Panels<'a, G: ?Sized> {
    gram: &'a G,
    rows: Vec<usize>,
    /// Where each row of the kernel matrix is among `rows`.
    positions: Vec<u32>,
    /// Each holds its width of values for one row after another.
    panels: Vec<(usize, Slab<f64>)>,
}

impl<'a, G: Gram + ?Sized> Panels<'a, G> {
    pub fn new(gram: &'a G, rows: &[usize]) -> Self {
        let mut positions = vec![u32::MAX; rows.iter().max().map_or(0, |last| last + 1)];
        rows.iter().zip(0..).for_each(|(&i, position)| positions[i] = position);
        Self { gram, rows: rows.to_vec(), positions, panels: Vec::new() }
    }
}

impl<G: Gram + ?Sized> Factor for Panels<'_, G> {
    fn rank(&self) -> usize {
        self.panels.iter().map(|panel| panel.0).sum()
    }

    fn rows(&self, rows: &[usize]) -> Mat<f64> {
        let (mut chosen, mut start) = (Mat::zeros(self.rank(), rows.len()), 0);
        for (width, values) in &self.panels {
            for (k, &i) in rows.iter().enumerate() {
                let row = &values[self.positions[i] as usize * width..][..*width];
                chosen.col_as_slice_mut(k)[start..start + width].copy_from_slice(row);
            }
            start += width;
        }
        chosen
    }
}

impl<G: Gram + ?Sized> Growing for Panels<'_, G> {
    fn extend(&mut self, pivots: &[usize], known: &Mat<f64>, triangle: &Mat<f64>) -> Vec<f64> {
        let (width, mut panel) = (pivots.len(), Slab::zeros(pivots.len() * self.rows.len()));
        let fill = |(out, rows): (&mut [f64], &[usize])| {
            let mut new = Mat::zeros(rows.len(), width);
            self.gram.block(rows, pivots, Block::Double(new.as_mut()));
            linalg::add_product(new.as_mut(), -1.0, self.rows(rows).transpose(), known.as_ref());
            linalg::solve_lower(triangle.as_ref(), new.as_mut().transpose_mut());
            let mut out = MatMut::from_column_major_slice_mut(out, width, rows.len());
            out.copy_from(new.transpose());
            linalg::squared_column_norms(out.as_ref())
        };
        let batches = panel.par_chunks_mut(width * BATCH_ROWS).zip(self.rows.par_chunks(BATCH_ROWS));
        let explained = batches.flat_map_iter(fill).collect();
        self.panels.push((width, panel));
        explained
    }
}
