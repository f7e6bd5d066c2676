//! A low-rank factor of which each shard holds its own rows.

use faer::{Mat, MatRef};

use super::link::{Link, Share};
use super::matrix::Matrix;
use super::message::{Change, Dense, Question, decode_numbers};
use crate::gram::low_rank::{Extension, Factor};
use crate::numeric::{gather, linalg};

pub(super) struct HeldFactor<'a> {
    matrix: &'a Matrix<'a>,
    link: Link,
    /// Where each shard's rows are among the factor's.
    positions: Vec<Vec<usize>>,
    rank: usize,
}

impl<'a> HeldFactor<'a> {
    pub fn new(matrix: &'a Matrix<'a>, rows: &[usize]) -> Self {
        let base = &matrix.kernel.register.rows.link;
        let shares = base.split(&gather(&matrix.rows, rows)).into_iter();
        let (positions, changes): (_, Vec<_>) =
            shares.map(|share| (share.positions, Change::Factor(share.rows))).unzip();
        Self { matrix, link: base.derive(changes), positions, rank: 0 }
    }

    pub fn extend(&mut self, Extension { pivots, known, triangle }: &Extension) -> Vec<f64> {
        let (kernel, x) = (self.matrix.kernel.spec, self.matrix.features(&gather(&self.matrix.rows, pivots)));
        let change = |_| Change::Extend {
            kernel,
            pivots: x.clone(),
            known: Dense::of(known.as_ref()),
            triangle: Dense::of(triangle.as_ref()),
        };
        self.link = self.link.derive((0..self.link.n_shards()).map(change));
        self.rank += pivots.len();
        let mut explained = vec![0.0; self.positions.iter().map(Vec::len).sum()];
        for (positions, answer) in self.positions.iter().zip(self.link.ask_all(|_| Question::Explained)) {
            positions.iter().zip(decode_numbers(&answer)).for_each(|(&k, value)| explained[k] = value);
        }
        explained
    }

    fn ask(&self, rows: &[usize], question: impl Fn(Vec<usize>, &[usize]) -> Question) -> Vec<(Share, Dense)> {
        let numbers = gather(&self.matrix.rows, if self.rank > 0 { rows } else { &[] });
        self.link.ask_about(&numbers, |share| question(share.rows.clone(), &share.positions))
    }

    fn total(&self, width: usize, answers: Vec<(Share, Dense)>) -> Mat<f64> {
        answers.iter().fold(Mat::zeros(self.rank, width), |total, (_, part)| total + part.view())
    }
}

impl Factor for HeldFactor<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    fn rows(&self, rows: &[usize]) -> Mat<f64> {
        let mut chosen = Mat::zeros(self.rank, rows.len());
        for (share, part) in self.ask(rows, |rows, _| Question::FactorRows(rows)) {
            share.positions.iter().zip(part.view().col_iter()).for_each(|(&k, row)| chosen.col_mut(k).copy_from(row));
        }
        chosen
    }

    fn cross_product(&self, rows: &[usize], scales: &[f64]) -> Mat<f64> {
        self.total(
            self.rank,
            self.ask(rows, |rows, positions| Question::CrossProduct { rows, scales: gather(scales, positions) }),
        )
    }

    fn project(&self, rows: &[usize], right: MatRef<'_, f64>) -> Mat<f64> {
        let share = |positions: &[usize]| Dense::of(linalg::scaled_rows(right, positions, |_| 1.0).as_ref());
        self.total(right.ncols(), self.ask(rows, |rows, positions| Question::Project { rows, right: share(positions) }))
    }

    fn expand(&self, rows: &[usize], right: MatRef<'_, f64>) -> Mat<f64> {
        let mut result = Mat::zeros(rows.len(), right.ncols());
        for (share, part) in self.ask(rows, |rows, _| Question::Expand { rows, right: Dense::of(right) }) {
            share.positions.iter().zip(part.view().row_iter()).for_each(|(&k, row)| result.row_mut(k).copy_from(row));
        }
        result
    }
}
