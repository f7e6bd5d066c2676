//! Validated input: `minimise C·Σ w_i V(y_i, f(x_i)) + ½‖h‖²` over `f = h + Σ b_j ψ_j`.

mod builder;
mod classes;
mod definiteness;
mod duplicates;
mod existence;
mod part;
mod settings;
mod span;
mod variants;

use std::sync::Arc;

pub use builder::ProblemBuilder;
pub(crate) use builder::require_one_feature;
pub use classes::{ClassWeights, Classes};
pub(crate) use definiteness::require_finite_diagonal;
pub(crate) use part::Part;
pub use settings::Settings;
pub(crate) use span::Span;

use crate::bias::SharedBasis;
use crate::data::{Features, Row, Scaling};
use crate::kernel::{KernelSpec, SharedKernel};
use crate::loss::SharedLoss;
use duplicates::Groups;

/// Everything that states a problem, apart from its rows.
#[derive(Clone, Debug)]
pub struct Formulation {
    /// The loss `V`.
    pub loss: SharedLoss,
    /// The kernel, in whose space `h` lies.
    pub kernel: SharedKernel,
    /// The basis `ψ` of the bias.
    pub bias: SharedBasis,
    /// The weight `C` of the loss against the penalty.
    pub c: f64,
    /// The classes, under a classification loss.
    pub classes: Option<Classes>,
    /// What is done to the features before the kernel and the bias see them.
    pub scaling: Option<Scaling>,
}

impl Formulation {
    /// Whether a row's features are its kernel values, and a support vector is a row's position.
    pub(crate) fn is_precomputed(&self) -> bool {
        self.kernel.spec() == Some(KernelSpec::Precomputed)
    }
}

/// A problem that has passed every check, and so has a minimiser.
///
/// More than two classes make one two-class problem for each pair.
#[derive(Clone, Debug)]
pub struct Problem {
    formulation: Formulation,
    x: Arc<Features>,
    /// What stands for each row as a support vector, where that is not the row itself.
    row_numbers: Option<Features>,
    y: Vec<f64>,
    weights: Vec<f64>,
    groups: Groups,
    /// The negative and positive class of each part; a single `None` for regression.
    pairs: Vec<Option<[usize; 2]>>,
}

impl Problem {
    /// Starts a problem on features `x` and targets or labels `y`. Whatever is not set gets a
    /// default that suits the data: see [`Settings`]. Features are not scaled unless you ask.
    pub fn builder(x: impl Into<Features>, y: impl Into<Vec<f64>>) -> ProblemBuilder {
        ProblemBuilder::new(x.into(), y.into())
    }

    /// The loss, kernel, bias, `C` and classes in force.
    pub fn formulation(&self) -> &Formulation {
        &self.formulation
    }

    /// The features, after any scaling.
    pub fn x(&self) -> &Features {
        &self.x
    }

    /// The targets or labels.
    pub fn y(&self) -> &[f64] {
        &self.y
    }

    /// Each row's weight, times that of its class.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The rows in the form that a kernel takes as its second argument.
    pub(crate) fn centres(&self) -> &Features {
        self.row_numbers.as_ref().unwrap_or(self.x())
    }

    /// A support vector in the form that a kernel takes as its first argument.
    pub(crate) fn row_of_centre<'a>(&'a self, centre: Row<'a>) -> Row<'a> {
        if self.row_numbers.is_some() { self.x.row(centre.get(0) as usize) } else { centre }
    }

    /// The rows that have weight, with equal ones together, in an order of which any run is a fair sample.
    pub(crate) fn groups(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.groups.iter()
    }

    pub(crate) fn pairs(&self) -> &[Option<[usize; 2]>] {
        &self.pairs
    }

    pub(crate) fn n_parts(&self) -> usize {
        self.pairs.len()
    }

    pub(crate) fn part(&self, index: usize) -> Part<'_> {
        Part::new(self, self.pairs[index])
    }
}
