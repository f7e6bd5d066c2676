//! One kernel matrix on all of a problem's rows, for many fits on some of them.

use super::stored::Stored;
use super::{Block, FETCH_TERMS, Gram, Precision, Product, between};
use crate::kernel::Kernel;
use crate::numeric::gather;
use crate::problem::{Part, Problem};

/// The rows of a problem, with one for each group of equal ones.
pub(crate) struct DistinctRows<'a> {
    problem: &'a Problem,
    firsts: Vec<usize>,
    /// For each row that has weight, which of `firsts` it equals.
    positions: Vec<usize>,
}

impl<'a> DistinctRows<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let mut positions = vec![usize::MAX; problem.y().len()];
        problem.groups().enumerate().for_each(|(k, group)| group.iter().for_each(|&row| positions[row] = k));
        Self { problem, firsts: problem.groups().map(|group| group[0]).collect(), positions }
    }

    /// Stores the matrix if that saves time, and takes no more than `memory` bytes. A stored
    /// matrix knows nothing of its entries' rounding, so it must not go to a certificate.
    pub fn share<'b>(&'b self, kernel: &'b dyn Kernel, memory: usize) -> Shared<'b> {
        let (rows, centres) = (self.problem.x().select(&self.firsts), self.problem.centres().select(&self.firsts));
        let mut whole = between(kernel, rows, centres);
        if whole.terms() > FETCH_TERMS && self.firsts.len().pow(2) * size_of::<f64>() <= memory {
            whole = Box::new(Stored::new(whole.as_ref()));
        }
        Shared { diagonal: whole.diagonal(), whole, positions: &self.positions }
    }
}

pub(crate) struct Shared<'a> {
    whole: Box<dyn Gram + 'a>,
    diagonal: Vec<f64>,
    positions: &'a [usize],
}

impl Shared<'_> {
    /// The matrix of a part of the problem, or of the problem without some rows.
    pub fn on(&self, part: &Part<'_>) -> impl Gram + use<'_> {
        let positions = part.members.iter().map(|rows| self.positions[rows[0]]).collect();
        Subset { whole: self.whole.as_ref(), diagonal: &self.diagonal, positions }
    }
}

struct Subset<'a> {
    whole: &'a dyn Gram,
    diagonal: &'a [f64],
    positions: Vec<usize>,
}

impl Gram for Subset<'_> {
    fn diagonal(&self) -> Vec<f64> {
        gather(self.diagonal, &self.positions)
    }

    fn block(&self, rows: &[usize], columns: &[usize], out: Block<'_>) {
        self.whole.block(&gather(&self.positions, rows), &gather(&self.positions, columns), out);
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product {
        self.whole.product(&gather(&self.positions, rows), &gather(&self.positions, columns), coefficients, precision)
    }

    fn rank_bound(&self) -> usize {
        self.whole.rank_bound()
    }

    fn terms(&self) -> f64 {
        self.whole.terms()
    }

    fn has_short_cut(&self) -> bool {
        self.whole.has_short_cut()
    }
}
