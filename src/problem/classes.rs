//! The classes of a classification problem, and their weights.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, non_negative};
use crate::numeric::Sum;

/// One against one, this many classes make half a million machines.
const MAX_CLASSES: usize = 1000;
/// More distinct fractions than this are measurements, not labels.
const MAX_FRACTIONAL_CLASSES: usize = 20;

/// How much each class counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ClassWeights {
    /// Every class has weight 1.
    #[default]
    Equal,
    /// Every class gets the same total weight, and the sum over all rows stays the same.
    Balanced,
    /// Pairs of label and weight. Other classes have weight 1.
    ByLabel(Vec<(f64, f64)>),
}

/// The classes, in ascending order of label. Of any two, the later is the positive one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classes {
    labels: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    names: Option<Vec<String>>,
    weights: Vec<f64>,
}

/// The distinct values, in ascending order.
pub(super) fn distinct(values: impl Iterator<Item = f64>) -> Vec<f64> {
    // Adding 0 turns −0 into 0.
    let mut values: Vec<f64> = values.map(|value| value + 0.0).collect();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}

impl Classes {
    /// The classes of these labels, for a model that was fitted elsewhere.
    ///
    /// # Errors
    ///
    /// Fails on too many classes, or a weight that is negative or names no class.
    pub(crate) fn of_labels(labels: &[f64], weights: &ClassWeights) -> Result<Self> {
        Self::new(labels, None, &vec![1.0; labels.len()], weights)
    }

    /// `names`, if given, is indexed by label.
    pub(super) fn new(y: &[f64], names: Option<&[String]>, row_weights: &[f64], rule: &ClassWeights) -> Result<Self> {
        let labels = distinct(y.iter().copied());
        let are_whole = labels.iter().all(|label| label.fract() == 0.0);
        if labels.len() > if are_whole { MAX_CLASSES } else { MAX_FRACTIONAL_CLASSES } {
            return Err(Error::Settings(format!(
                "the target has {} distinct values, too many for classes; check which column is the target, \
                 or choose a regression loss",
                labels.len()
            )));
        }
        let name_of = |names: &[String], label: f64| {
            let name = names.get(label as usize).filter(|_| are_whole && label >= 0.0).cloned();
            name.ok_or_else(|| Error::Shape(format!("the label {label} is not a position in the class names")))
        };
        let names = names.map(|names| labels.iter().map(|&label| name_of(names, label)).collect()).transpose()?;
        let mut classes = Self { weights: vec![1.0; labels.len()], labels, names };
        classes.weigh(rule, y, row_weights)?;
        Ok(classes)
    }

    fn weigh(&mut self, rule: &ClassWeights, y: &[f64], row_weights: &[f64]) -> Result<()> {
        match rule {
            ClassWeights::Equal => {}
            ClassWeights::Balanced => {
                let totals = self.totals(y, row_weights);
                let present = totals.iter().filter(|&&total| total > 0.0).count();
                let share = Sum::of(totals.iter().copied()) / present as f64;
                self.weights = totals.iter().map(|&total| if total > 0.0 { share / total } else { 1.0 }).collect();
            }
            ClassWeights::ByLabel(pairs) => {
                for &(label, weight) in pairs {
                    let class = self.position(label).ok_or_else(|| {
                        Error::Settings(format!("there is a class weight for {label}, but no row has that label"))
                    })?;
                    self.weights[class] = non_negative("a class weight", weight)?;
                }
            }
        }
        Ok(())
    }

    fn totals(&self, y: &[f64], weights: &[f64]) -> Vec<f64> {
        let mut totals = vec![Sum::default(); self.labels.len()];
        for (class, &weight) in y.iter().filter_map(|&label| self.position(label)).zip(weights) {
            totals[class].add(weight);
        }
        totals.into_iter().map(Sum::value).collect()
    }

    /// Each pair of classes that have weight; a single `None` if there are no classes.
    pub(super) fn pairs(classes: Option<&Self>, y: &[f64], weights: &[f64]) -> Result<Vec<Option<[usize; 2]>>> {
        let Some(classes) = classes else {
            return Ok(vec![None]);
        };
        let present = crate::data::statistics::weighted_rows(&classes.totals(y, weights));
        if let [only] = present[..] {
            return Err(Error::OneClass { label: classes.name(only) });
        }
        let with_later = |(k, &negative): (usize, &usize)| present[k + 1..].iter().map(move |&later| [negative, later]);
        Ok(present.iter().enumerate().flat_map(with_later).map(Some).collect())
    }

    /// Takes the weights of a model's classes, which must be these.
    pub(super) fn weighed_as(self, known: &Self) -> Result<Self> {
        if (&self.labels, &self.names) == (&known.labels, &known.names) {
            return Ok(known.clone());
        }
        let names = |classes: &Self| (0..classes.labels.len()).map(|class| classes.name(class)).collect::<Vec<_>>();
        let odd_one = |one: &Self, other: &Self| names(one).into_iter().find(|name| !names(other).contains(name));
        let fault = match (odd_one(&self, known), odd_one(known, &self)) {
            (Some(name), _) => format!("the model has no class {name}"),
            (_, Some(name)) => format!("no row is of the model's class {name}"),
            _ => "the classes are not those of the model".into(),
        };
        Err(Error::Shape(format!("{fault}; give the data that it was fitted on")))
    }

    /// The labels, in ascending order.
    pub fn labels(&self) -> &[f64] {
        &self.labels
    }

    /// The weight of each class.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Which class has this label.
    pub fn position(&self, label: f64) -> Option<usize> {
        self.labels.binary_search_by(|known| known.total_cmp(&(label + 0.0))).ok()
    }

    /// The name of a class, or its label as a plain number.
    ///
    /// # Panics
    ///
    /// Panics if there is no such class.
    pub fn name(&self, class: usize) -> String {
        self.names.as_ref().map_or_else(|| self.labels[class].to_string(), |names| names[class].clone())
    }

    /// Whether the classes have names, not just numbers.
    pub fn are_named(&self) -> bool {
        self.names.is_some()
    }

    /// Whether a deserialised value keeps the promises of this type.
    pub(crate) fn is_consistent(&self) -> bool {
        self.labels.len() >= 2
            && self.labels.is_sorted_by(|a, b| a < b)
            && self.weights.len() == self.labels.len()
            && self.names.as_ref().is_none_or(|names| names.len() == self.labels.len())
    }
}
