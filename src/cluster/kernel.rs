//! A kernel and a bias that take the keys of rows.

use std::fmt;
use std::sync::Arc;

use super::matrix::Matrix;
use super::message::Question;
use super::rows::{Directory, HeldRows, Summary};
use crate::bias::{Basis, SharedBasis};
use crate::data::{Features, Row, Selection};
use crate::error::Result;
use crate::gram::{self, Gram, Served, Server};
use crate::kernel::{KernelSpec, SharedKernel};
use crate::problem::require_finite_diagonal;

/// The rows that keys can name: those of the cluster, and after them some guests on the client.
pub(super) struct Register {
    pub rows: HeldRows,
    pub guests: Features,
    pub directory: Directory,
}

impl Register {
    pub fn fetch(&self, numbers: &[usize]) -> Features {
        let n = self.rows.link.n_rows();
        let held = self.rows.fetch(&numbers.iter().copied().filter(|&number| number < n).collect::<Vec<_>>());
        if held.n_rows() == numbers.len() {
            return held;
        }
        let mut fetched = held.rows();
        let row = |&number: &usize| if number < n { fetched.next() } else { Some(self.guests.row(number - n)) };
        Features::of_rows(numbers.iter().filter_map(row).collect::<Vec<_>>().into_iter(), self.rows.n_columns(), true)
    }
}

pub(super) struct ByKey {
    pub register: Arc<Register>,
    pub spec: KernelSpec,
    pub kernel: SharedKernel,
    /// For each row of the register.
    pub diagonal: Vec<f64>,
    pub rank_bound: usize,
    pub terms: f64,
    summary: Arc<Summary>,
}

impl ByKey {
    pub fn served(
        register: Arc<Register>,
        spec: KernelSpec,
        summary: Arc<Summary>,
        weights: &[f64],
    ) -> Result<SharedKernel> {
        let (kernel, mut diagonal) = (spec.build()?, register.rows.numbers(|_| Question::Diagonal(spec)));
        require_finite_diagonal(
            Some(spec),
            diagonal.iter().copied().enumerate().filter(|entry| weights[entry.0] > 0.0),
        )?;
        diagonal.extend(register.guests.rows().map(|row| kernel.value(row, row)));
        // The ends of the ranges use every column that any row does.
        let all: Vec<usize> = (0..summary.ranges.n_rows()).collect();
        let likeness = gram::between(kernel.as_ref(), summary.ranges.select(&all), summary.ranges.select(&all));
        let (rank_bound, terms) = (likeness.rank_bound(), likeness.terms());
        Ok(Arc::new(Served(Box::new(Self {
            register,
            spec,
            kernel: kernel.clone(),
            diagonal,
            rank_bound,
            terms,
            summary: summary.clone(),
        }))))
    }
}

impl Server for ByKey {
    fn between(&self, rows: Selection<'_>, centres: Selection<'_>) -> Box<dyn Gram + '_> {
        let [rows, centres] =
            [rows, centres].map(|keys| keys.iter().map(|key| self.register.directory.find(key)).collect());
        Box::new(Matrix::new(self, rows, centres))
    }

    fn likeness(&self) -> (KernelSpec, &Features, &[f64]) {
        (self.spec, &self.summary.moments, &self.summary.weights)
    }

    fn value(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        let [x, z] = [x, z].map(|key| self.register.directory.find(key));
        if x == z {
            return self.diagonal[x];
        }
        let pair = self.register.fetch(&[x, z]);
        self.kernel.value(pair.row(0), pair.row(1))
    }
}

impl fmt::Debug for ByKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}

/// The solver holds the whole basis of the bias, so one that depends on the features brings them all to the client.
pub(super) struct BiasByKey {
    pub register: Arc<Register>,
    pub bias: SharedBasis,
    pub x: Features,
}

impl Basis for BiasByKey {
    fn size(&self, _: usize) -> usize {
        self.bias.size(self.x.n_columns())
    }

    fn evaluate(&self, key: Row<'_>, values: &mut [f64]) {
        self.bias.evaluate(self.x.row(self.register.directory.find(key)), values);
    }
}

impl fmt::Debug for BiasByKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bias.fmt(f)
    }
}
