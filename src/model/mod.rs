//! The fitted function `f(x) = Σ a_j K(x, z_j) + Σ b_k ψ_k(x)`.

mod assemble;
mod multiclass;
mod predict;

use serde::{Deserialize, Serialize};

use crate::data::Features;
use crate::gram::Kept;
use crate::numeric::non_zeros;
use crate::problem::{Formulation, Part, Problem};

/// A fitted model. It says nothing of its own quality: that is for a [`Certified`](crate::Certified).
///
/// ```
/// use representer::{Features, Problem};
///
/// let model = Problem::builder(&[[0.0], [1.0], [3.0], [4.0]], [7.0, 7.0, 9.0, 9.0]).build()?.fit()?.into_model();
/// let new_rows = Features::from(&[[0.5], [3.5]]);
/// assert_eq!(model.predict(&new_rows)?, [7.0, 9.0]);
/// assert!(model.decision(&new_rows)?[(1, 0)] > 0.0);
/// # Ok::<(), representer::FitError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    formulation: Formulation,
    expansion: Expansion,
    /// Set for a LIBSVM model, whose classes are in order of first appearance.
    class_ranks: Option<Vec<usize>>,
    /// Spares each prediction the preparing of the support vectors.
    kept: Kept,
}

/// The numbers of a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Expansion {
    n_features: usize,
    machines: Vec<Machine>,
    support_rows: Vec<usize>,
    support_vectors: Features,
}

/// One fitted function: the regression, or the contest between two classes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    classes: Option<[usize; 2]>,
    bias: Vec<f64>,
    support: Vec<usize>,
    coefficients: Vec<f64>,
}

/// One coefficient for each of a problem's rows, and the bias.
pub(crate) struct Coefficients {
    pub a: Vec<f64>,
    pub b: Vec<f64>,
}

impl Machine {
    /// Shares each coefficient of a part among the equal rows that it stands for, by weight.
    /// `support` holds rows of the problem until [`Model::new`] renumbers them.
    pub(crate) fn new(part: &Part<'_>, a: &[f64], b: &[f64]) -> Self {
        let (c, weights) = (part.problem.formulation().c, part.problem.weights());
        let mut terms = Vec::new();
        for i in non_zeros(a.iter().copied()).0 {
            let per_cost = part.sign(i) * part.slope_of(i, a[i]);
            match part.members[i] {
                &[row] => terms.push((row, a[i])),
                rows => terms.extend(rows.iter().map(|&row| (row, c * weights[row] * per_cost))),
            }
        }
        terms.sort_unstable_by_key(|term| term.0);
        let (support, coefficients) = terms.into_iter().unzip();
        Self { classes: part.classes, bias: b.to_vec(), support, coefficients }
    }

    /// The coefficient of each of `n` rows, where `row_of` finds the row of an entry of `support`.
    pub(crate) fn by_row(&self, n: usize, row_of: impl Fn(usize) -> usize) -> Coefficients {
        let mut a = vec![0.0; n];
        self.terms().for_each(|(j, value)| a[row_of(j)] = value);
        Coefficients { a, b: self.bias.clone() }
    }

    /// The machine for these classes, among some that are in order.
    pub(crate) fn find(machines: &[Self], classes: Option<[usize; 2]>) -> Option<&Self> {
        machines.binary_search_by_key(&classes, Self::classes).ok().map(|k| &machines[k])
    }

    /// The negative and the positive class, as positions in [`Classes`](crate::problem::Classes).
    pub fn classes(&self) -> Option<[usize; 2]> {
        self.classes
    }

    /// The coefficients `b` of the bias.
    pub fn bias(&self) -> &[f64] {
        &self.bias
    }

    /// Which of the model's support vectors this machine uses.
    pub fn support(&self) -> &[usize] {
        &self.support
    }

    /// The signed coefficient `a` of each of those support vectors.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }
}

impl Model {
    pub(crate) fn new(problem: &Problem, mut machines: Vec<Machine>) -> Self {
        let mut support_rows: Vec<usize> = machines.iter().flat_map(|machine| &machine.support).copied().collect();
        support_rows.sort_unstable();
        support_rows.dedup();
        for row in machines.iter_mut().flat_map(|machine| &mut machine.support) {
            *row = support_rows.partition_point(|earlier| earlier < row);
        }
        let (n_features, support_vectors) = (problem.x().n_columns(), problem.centres().copy_rows(&support_rows));
        let expansion = Expansion { n_features, machines, support_rows, support_vectors };
        Self { formulation: problem.formulation().clone(), expansion, class_ranks: None, kept: Kept::default() }
    }

    /// Joins what a file holds, or says what does not fit together.
    pub(crate) fn from_parts(formulation: Formulation, expansion: Expansion) -> Result<Self, &'static str> {
        let Expansion { n_features, machines, support_rows, support_vectors } = &expansion;
        let classes = formulation.classes.as_ref();
        let is_classifier = formulation.loss.task() == crate::loss::Task::Classification;
        let has_fitting_classes = |machine: &Machine| match (machine.classes, classes) {
            (Some([negative, positive]), Some(all)) => negative < positive && positive < all.labels().len(),
            (pair, all) => pair.is_none() && all.is_none() && machines.len() == 1,
        };
        let has_fitting_sizes = |machine: &Machine| {
            machine.support.len() == machine.coefficients.len()
                && machine.support.iter().all(|&j| j < support_rows.len())
                && machine.bias.len() == formulation.bias.size(*n_features)
        };
        let width = if formulation.is_precomputed() { 1 } else { *n_features };
        if is_classifier != classes.is_some() || classes.is_some_and(|all| !all.is_consistent()) {
            Err("its classes are malformed, or do not suit its loss")
        } else if machines.is_empty()
            || !machines.iter().all(has_fitting_classes)
            || !machines.is_sorted_by(|a, b| a.classes < b.classes)
        {
            Err("its machines do not match its classes")
        } else if (support_vectors.n_rows(), support_vectors.n_columns()) != (support_rows.len(), width)
            || !machines.iter().all(has_fitting_sizes)
        {
            Err("its coefficients do not match its support vectors and features")
        } else if formulation.scaling.as_ref().is_some_and(|scaling| !scaling.is_consistent(*n_features)) {
            Err("its scaling does not match its features")
        } else {
            Ok(Self { formulation, expansion, class_ranks: None, kept: Kept::default() })
        }
    }

    /// The coefficients for a part, if the support vectors are those rows of its problem.
    pub(crate) fn coefficients_for(&self, part: &Part<'_>) -> Option<Coefficients> {
        let (rows, centres) = (self.support_rows(), part.problem.centres());
        let machine = Machine::find(self.machines(), part.classes)?;
        let is_in_place =
            |&j: &usize| rows[j] < centres.n_rows() && self.support_vectors().row(j).equals(centres.row(rows[j]));
        let fits = machine.bias.len() == part.span.psi().ncols() && machine.support.iter().all(is_in_place);
        fits.then(|| machine.by_row(centres.n_rows(), |j| rows[j]))
    }

    pub(crate) fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// The loss, kernel, bias, `C` and classes that the model was fitted with.
    pub fn formulation(&self) -> &Formulation {
        &self.formulation
    }

    /// The number of features in training.
    pub fn n_features(&self) -> usize {
        self.expansion.n_features
    }

    /// One machine for regression; else one for each pair of classes that had weight.
    pub fn machines(&self) -> &[Machine] {
        &self.expansion.machines
    }

    /// The training rows that have a non-zero coefficient in some machine, in ascending order if the
    /// model was fitted here.
    pub fn support_rows(&self) -> &[usize] {
        &self.expansion.support_rows
    }

    /// The features of those rows, after any scaling.
    pub fn support_vectors(&self) -> &Features {
        &self.expansion.support_vectors
    }
}
