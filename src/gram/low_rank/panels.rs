//! A factor in memory, as the panels of columns by which it grew.

use std::sync::Arc;

use faer::{Mat, MatMut};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::factor::BATCH_ROWS;
use super::{Extension, Factor};
use crate::gram::{Block, Gram};
use crate::memory::Slab;
use crate::numeric::{dot, linalg};

/// A clone shares the panels.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Panels {
    rows: Vec<usize>,
    /// Where each row of the kernel matrix is among `rows`.
    positions: Vec<u32>,
    /// Each holds its width of values for one row after another.
    panels: Vec<(usize, Arc<Slab<f64>>)>,
}

impl Panels {
    pub fn new(rows: &[usize]) -> Self {
        let mut positions = vec![u32::MAX; rows.iter().max().map_or(0, |last| last + 1)];
        rows.iter().zip(0..).for_each(|(&i, position)| positions[i] = position);
        Self { rows: rows.to_vec(), positions, panels: Vec::new() }
    }

    pub fn extend(&mut self, gram: &(impl Gram + ?Sized), Extension { pivots, known, triangle }: &Extension) {
        let (width, mut panel) = (pivots.len(), Slab::zeros(pivots.len() * self.rows.len()));
        panel.par_chunks_mut(width * BATCH_ROWS).zip(self.rows.par_chunks(BATCH_ROWS)).for_each(|(out, rows)| {
            let mut new = Mat::zeros(rows.len(), width);
            gram.block(rows, pivots, Block::Double(new.as_mut()));
            linalg::add_product(new.as_mut(), -1.0, self.rows(rows).transpose(), known.as_ref());
            linalg::solve_lower(triangle.as_ref(), new.as_mut().transpose_mut());
            MatMut::from_column_major_slice_mut(out, width, rows.len()).copy_from(new.transpose());
        });
        self.panels.push((width, Arc::new(panel)));
    }

    /// The squared norm of each row of the last panel.
    pub fn explained(&self) -> Vec<f64> {
        let norms =
            |(width, values): &(usize, Arc<Slab<f64>>)| values.par_chunks(*width).map(|row| dot(row, row)).collect();
        self.panels.last().map(norms).unwrap_or_default()
    }

    pub fn bytes(&self) -> usize {
        self.rank() * self.rows.len() * size_of::<f64>()
    }
}

impl Factor for Panels {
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
