//! The errors of refits on rows that they had not seen.

use nalgebra::DMatrix;

use super::costs::{Costs, Measure, Scorer};
use crate::model::Model;
use crate::numeric::Sum;
use crate::problem::Problem;

/// An error figure from refits, each of which predicted the fold that it had not seen.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Validation {
    /// What the figure is.
    pub measure: Measure,
    /// The figure, by weight.
    pub value: f64,
    /// Its standard error, as if the rows' errors were independent.
    pub standard_error: f64,
    /// How many rows were predicted.
    pub rows: usize,
    /// How many refits there were, each without a fifth of the rows.
    pub refits: usize,
}

#[derive(Default)]
pub(super) struct HeldOut {
    /// Each row's weight, and its error by the [`Measure`] before any root.
    errors: Vec<(f64, f64)>,
    pub costs: Costs,
}

impl HeldOut {
    /// Judges a model by its machines' `values` on some rows of the problem.
    pub fn new(scorer: &Scorer, problem: &Problem, rows: &[usize], model: &Model, values: &DMatrix<f64>) -> Self {
        let (mut held_out, classes) = (Self::default(), problem.formulation().classes.as_ref());
        for (k, (&row, prediction)) in rows.iter().zip(model.predictions_from(values)).enumerate() {
            let (y, weight) = (problem.y()[row], problem.weights()[row]);
            let class = classes.and_then(|classes| classes.position(y));
            held_out
                .errors
                .push((weight, class.map_or_else(|| scorer.error(y - prediction), |_| f64::from(prediction != y))));
            for (m, machine) in model.machines().iter().enumerate() {
                let side = |pair: [usize; 2]| Some([-1.0, 1.0][pair.iter().position(|&own| Some(own) == class)?]);
                if let Some(target) = machine.classes().map_or(Some(y), side) {
                    scorer.add(&mut held_out.costs, weight, target, values[(k, m)]);
                }
            }
        }
        held_out
    }

    pub fn joined(folds: Vec<Self>) -> Self {
        Self {
            costs: Costs::total(folds.iter().map(|fold| fold.costs)),
            errors: folds.into_iter().flat_map(|fold| fold.errors).collect(),
        }
    }

    fn weight(&self) -> f64 {
        Sum::of(self.errors.iter().map(|(weight, _)| *weight))
    }

    fn mean_error(&self) -> f64 {
        Sum::of(self.errors.iter().map(|(weight, error)| weight * error)) / self.weight()
    }

    /// The mean error. Among equal error rates, which are common, the smaller cost wins.
    pub fn plain_score(&self) -> f64 {
        self.mean_error() + 1e-9 * self.costs.mean().min(self.mean_error().max(1.0))
    }

    pub fn validation(&self, measure: Measure, refits: usize) -> Validation {
        let (value, total) = (self.mean_error(), self.weight());
        let spread =
            Sum::of(self.errors.iter().map(|(weight, error)| (weight / total * (error - value)).powi(2))).sqrt();
        let (value, standard_error) = match measure {
            Measure::RootMeanSquaredError if value > 0.0 => (value.sqrt(), spread / (2.0 * value.sqrt())),
            _ => (value, spread),
        };
        Validation { measure, value, standard_error, rows: self.errors.len(), refits }
    }
}
