//! The same rows under other settings, and the same settings on fewer rows.

use std::sync::Arc;

use super::builder::{require_some_weight, require_usable_products};
use super::{Classes, Formulation, Groups, Problem};
use crate::data::Features;
use crate::error::{Result, positive};
use crate::kernel::SharedKernel;
use crate::loss::SharedLoss;
use crate::numeric::gather;

impl Problem {
    /// The same problem with another `C`. The features are shared, not copied.
    ///
    /// # Errors
    ///
    /// Fails unless `C` is positive, and near enough to 1 to compute with.
    pub fn with_c(&self, c: f64) -> Result<Self> {
        self.with(self.formulation.loss.clone(), self.formulation.kernel.clone(), c)
    }

    /// Repeats no check of the kernel or of a minimiser's existence: the caller answers for both.
    pub(crate) fn with(&self, loss: SharedLoss, kernel: SharedKernel, c: f64) -> Result<Self> {
        let formulation = Formulation { loss, kernel, c: positive("C", c)?, ..self.formulation.clone() };
        let problem = Self { formulation, ..self.clone() };
        require_usable_products(&problem)?;
        Ok(problem)
    }

    /// Takes the weight from some rows, which keep their positions. The rest may have no minimiser.
    pub(crate) fn without(&self, rows: &[usize]) -> Result<Self> {
        let mut weights = self.weights.clone();
        rows.iter().for_each(|&row| weights[row] = 0.0);
        self.reweighted(weights)
    }

    /// The same objective, with the first of any equal rows holding the weight of them all.
    pub(crate) fn merged(&self) -> Result<Self> {
        let mut weights = vec![0.0; self.weights.len()];
        self.groups().for_each(|group| weights[group[0]] = group.iter().map(|&row| self.weights[row]).sum());
        self.reweighted(weights)
    }

    /// How many different rows of features have weight.
    pub(crate) fn count_distinct_features(&self) -> usize {
        Groups::new(&self.x, &vec![0.0; self.y.len()], &self.weights).iter().len()
    }

    fn reweighted(&self, weights: Vec<f64>) -> Result<Self> {
        require_some_weight(&weights)?;
        let pairs = Classes::pairs(self.formulation.classes.as_ref(), &self.y, &weights)?;
        Ok(Self { groups: self.groups.still_weighted(&weights), weights, pairs, ..self.clone() })
    }

    /// A copy of some rows, which may have no minimiser.
    pub(crate) fn sample(&self, rows: &[usize]) -> Result<Self> {
        let (x, y, weights) = (self.x.copy_rows(rows), gather(&self.y, rows), gather(&self.weights, rows));
        let row_numbers = self.row_numbers.as_ref().map(|numbers| numbers.copy_rows(rows));
        Ok(Self { row_numbers, ..Self::of_checked_rows(self.formulation.clone(), x, y, weights)? })
    }

    /// From the rows of a problem that has passed its checks. The weights include those of the classes.
    pub(crate) fn of_checked_rows(
        formulation: Formulation,
        x: Features,
        y: Vec<f64>,
        weights: Vec<f64>,
    ) -> Result<Self> {
        let (groups, pairs) =
            (Groups::new(&x, &y, &weights), Classes::pairs(formulation.classes.as_ref(), &y, &weights)?);
        Ok(Self { formulation, x: Arc::new(x), row_numbers: None, y, weights, groups, pairs })
    }

    /// The part for these classes, if both have weight.
    pub(crate) fn part_index(&self, classes: Option<[usize; 2]>) -> Option<usize> {
        self.pairs.binary_search(&classes).ok()
    }
}
