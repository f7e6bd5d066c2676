//! Evaluates a model on new rows.

use std::borrow::Cow;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Model;
use super::multiclass::{self, Contest};
use crate::bias::add_bias;
use crate::data::Features;
use crate::error::{Error, Result};
use crate::gram::{self, Gram, Precision, Side};
use crate::loss::LossSpec;
use crate::memory;
use crate::numeric::add_scaled;

/// Several machines share blocks of the kernel matrix with this many rows.
const BLOCK_ROWS: usize = 128;
const BATCH_VALUES: usize = 4_000_000;

impl Model {
    /// The predicted value, or label, of each row.
    ///
    /// # Errors
    ///
    /// Fails on a value that is not finite, and on dense rows of the wrong width. Sparse rows may
    /// have any width: what is absent is zero, on either side.
    pub fn predict(&self, x: &Features) -> Result<Vec<f64>> {
        self.predict_scaled(&*self.scaled(x)?)
    }

    /// A batch at a time, since many classes have very many machines.
    pub(crate) fn predict_scaled(&self, x: &Features) -> Result<Vec<f64>> {
        let (rows, mut predictions): (Vec<usize>, _) = ((0..x.n_rows()).collect(), Vec::new());
        for rows in rows.chunks((BATCH_VALUES / self.machines().len()).max(BLOCK_ROWS)) {
            predictions.extend(self.predictions_from(&self.values_on(x, rows)?));
        }
        Ok(predictions)
    }

    /// The real values behind the predictions, with one row for each row of `x`.
    ///
    /// For regression and for two classes there is one column, `f(x)`, which is above 0 for the
    /// larger label. Otherwise each class has a column, and the largest wins: the logarithm of its
    /// probability under the logistic loss, else its wins plus a measure of their margins under ⅓.
    /// Of classes with equal wins, the one with the smallest label is first.
    ///
    /// # Errors
    ///
    /// As for [`Model::predict`].
    pub fn decision(&self, x: &Features) -> Result<DMatrix<f64>> {
        Ok(self.decisions_from(&self.machine_values(x)?))
    }

    /// The probability of each class, with one row for each row of `x`.
    ///
    /// # Errors
    ///
    /// Fails unless the loss is logistic, and as [`Model::predict`] does.
    pub fn probabilities(&self, x: &Features) -> Result<DMatrix<f64>> {
        self.probabilities_from(&self.machine_values(x)?)
    }

    /// `f(x)`, with one column for each machine.
    ///
    /// # Errors
    ///
    /// As for [`Model::predict`].
    pub fn machine_values(&self, x: &Features) -> Result<DMatrix<f64>> {
        self.values_on_scaled(&*self.scaled(x)?)
    }

    fn scaled<'a>(&self, x: &'a Features) -> Result<Cow<'a, Features>> {
        if !x.is_sparse() && x.n_columns() != self.n_features() {
            let (found, wanted) = (x.n_columns(), self.n_features());
            return Err(Error::Shape(format!("the rows have {found} features, but the model was fitted on {wanted}")));
        }
        x.require_usable()?;
        match &self.formulation.scaling {
            Some(scaling) => scaling.apply(x).map(Cow::Owned),
            None => Ok(Cow::Borrowed(x)),
        }
    }

    pub(crate) fn values_on_scaled(&self, x: &Features) -> Result<DMatrix<f64>> {
        self.values_on(x, &(0..x.n_rows()).collect::<Vec<_>>())
    }

    fn values_on(&self, x: &Features, chosen: &[usize]) -> Result<DMatrix<f64>> {
        memory::require(
            2 * chosen.len() * self.machines().len() * size_of::<f64>(),
            "a value for each row and machine",
        )?;
        let rows: Vec<usize> = (0..chosen.len()).collect();
        let columns: Vec<usize> = (0..self.support_rows().len()).collect();
        let kernel = self.formulation.kernel.as_ref();
        let gram = self.kept.between(kernel, x.select(chosen), self.support_vectors().select(&columns), Side::Centres);
        let mut values = self.kernel_terms(gram.as_ref(), &rows, &columns);

        for (mut values, machine) in values.column_iter_mut().zip(self.machines()) {
            // Far from every support vector, what is left has a sign that means nothing.
            let nothing = gram::VANISHED * machine.coefficients.iter().map(|a| a.abs()).sum::<f64>();
            values.iter_mut().filter(|value| value.abs() < nothing).for_each(|value| *value = 0.0);
        }

        let mut psi = vec![0.0; self.formulation.bias.size(self.n_features())];
        for (k, &row) in chosen.iter().enumerate() {
            self.formulation.bias.evaluate(x.row(row), &mut psi);
            for (value, machine) in values.row_mut(k).iter_mut().zip(self.machines()) {
                *value = add_bias(*value, psi.iter().copied(), &machine.bias).value();
                if !value.is_finite() {
                    let cause = "the prediction overflows; the row is far outside the training data".into();
                    return Err(Error::Row { row, cause });
                }
            }
        }
        Ok(values)
    }

    fn kernel_terms(&self, gram: &dyn Gram, rows: &[usize], columns: &[usize]) -> DMatrix<f64> {
        let machines = self.machines();
        if machines.len() == 1 || gram.has_short_cut() || gram.shards().is_some() {
            let products = machines.iter().map(|m| gram.product(rows, &m.support, &m.coefficients, Precision::Double));
            return DMatrix::from_vec(
                rows.len(),
                machines.len(),
                products.flat_map(|product| product.values).collect(),
            );
        }
        let one_block = |rows: &[usize]| {
            let block = gram.matrix(rows, columns);
            let mut values = vec![0.0; rows.len() * machines.len()];
            for (values, machine) in values.chunks_mut(rows.len()).zip(machines) {
                for (j, a) in machine.terms() {
                    add_scaled(values, a, block.col_as_slice(j));
                }
            }
            DMatrix::from_vec(rows.len(), machines.len(), values)
        };
        let blocks: Vec<DMatrix<f64>> = rows.par_chunks(BLOCK_ROWS).map(one_block).collect();
        DMatrix::from_fn(rows.len(), machines.len(), |i, m| blocks[i / BLOCK_ROWS][(i % BLOCK_ROWS, m)])
    }

    fn n_classes(&self) -> usize {
        self.formulation.classes.as_ref().map_or(0, |classes| classes.labels().len())
    }

    /// Each class's place in the order that settles draws. Of two, the negative class wins at 0.
    pub(crate) fn class_ranks(&self) -> Vec<usize> {
        match (&self.class_ranks, self.n_classes()) {
            (Some(ranks), _) => ranks.clone(),
            (None, 2) => vec![1, 0],
            (None, count) => (0..count).collect(),
        }
    }

    pub(crate) fn is_logistic(&self) -> bool {
        self.formulation.loss.spec() == Some(LossSpec::Logistic)
    }

    pub(crate) fn predictions_from(&self, values: &DMatrix<f64>) -> Vec<f64> {
        let decisions = self.decisions_from(values);
        let Some(classes) = &self.formulation.classes else {
            return decisions.as_slice().to_vec();
        };
        let rank = self.class_ranks();
        let winner = |row: usize| match decisions.ncols() {
            1 => Contest { negative: 0, positive: 1, value: decisions[row] }.winner(&rank),
            _ => decisions.row(row).transpose().argmax().0,
        };
        (0..decisions.nrows()).map(|row| classes.labels()[winner(row)]).collect()
    }

    pub(crate) fn decisions_from(&self, values: &DMatrix<f64>) -> DMatrix<f64> {
        if self.n_classes() <= 2 {
            values.clone()
        } else if self.is_logistic() {
            self.coupled(values).map(|probability| probability.max(f64::MIN_POSITIVE).ln())
        } else {
            let rank = self.class_ranks();
            self.per_class(values, |contests| multiclass::vote(contests, &rank))
        }
    }

    pub(crate) fn probabilities_from(&self, values: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        if !self.is_logistic() {
            return Err(Error::Settings("only the logistic loss gives probabilities; fit the model with it".into()));
        }
        Ok(self.coupled(values))
    }

    fn coupled(&self, values: &DMatrix<f64>) -> DMatrix<f64> {
        self.per_class(values, |contests| multiclass::couple(contests, self.n_classes()))
    }

    fn per_class(&self, values: &DMatrix<f64>, combine: impl Fn(&[Contest]) -> Vec<f64> + Sync) -> DMatrix<f64> {
        let one_row = |row: usize| {
            let contests = self.machines().iter().enumerate().filter_map(|(m, machine)| {
                let [negative, positive] = machine.classes?;
                Some(Contest { negative, positive, value: values[(row, m)] })
            });
            combine(&contests.collect::<Vec<_>>())
        };
        let scores: Vec<f64> = (0..values.nrows()).into_par_iter().flat_map_iter(one_row).collect();
        DMatrix::from_row_slice(values.nrows(), self.n_classes(), &scores)
    }
}
