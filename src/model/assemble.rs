//! Models from coefficients that were found elsewhere.

use super::{Expansion, Machine, Model};
use crate::data::{Features, unusable};
use crate::error::{Error, Result};
use crate::numeric::non_zeros;
use crate::problem::{Formulation, Problem};

impl Machine {
    /// `f(x) = Σ a_j K(x, z_j) + Σ b_k ψ_k(x)`, for `terms` of the form `(j, a_j)`.
    ///
    /// `classes` holds the positions of the negative and the positive class, or `None` for regression.
    pub fn from_terms(classes: Option<[usize; 2]>, terms: impl IntoIterator<Item = (usize, f64)>, b: &[f64]) -> Self {
        let (support, coefficients) = terms.into_iter().filter(|term| term.1 != 0.0).unzip();
        Self { classes, bias: b.to_vec(), support, coefficients }
    }

    /// Each support vector's position, with its coefficient.
    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> {
        self.support.iter().copied().zip(self.coefficients.iter().copied())
    }
}

fn refusal(cause: &str) -> Error {
    Error::Shape(format!("the model cannot be used: {cause}"))
}

impl Model {
    /// A model on any support vectors, which need not be training rows. They are taken as already
    /// scaled, and for a precomputed kernel each is the position of its training row.
    ///
    /// # Errors
    ///
    /// Fails on a number that is not finite, or if the parts do not fit together.
    pub fn assemble(
        formulation: Formulation,
        n_features: usize,
        support_vectors: Features,
        mut machines: Vec<Machine>,
    ) -> Result<Self> {
        let mut numbers = machines.iter().flat_map(|machine| machine.coefficients.iter().chain(&machine.bias));
        if let Some(fault) = numbers.find_map(|&value| unusable(value)) {
            return Err(refusal(&format!("a coefficient {fault}")));
        }
        support_vectors.require_usable().map_err(|error| refusal(&format!("among its support vectors, {error}")))?;
        machines.sort_by_key(Machine::classes);
        let support_rows = (0..support_vectors.n_rows()).collect();
        Self::from_parts(formulation, Expansion { n_features, machines, support_rows, support_vectors })
            .map_err(refusal)
    }

    /// Says which training row each support vector is, which lets the model serve as a warm start.
    ///
    /// # Errors
    ///
    /// Fails unless there is one row for each support vector.
    pub fn with_support_rows(self, support_rows: Vec<usize>) -> Result<Self> {
        let Self { formulation, expansion, class_ranks, .. } = self;
        Ok(Self {
            class_ranks,
            ..Self::from_parts(formulation, Expansion { support_rows, ..expansion }).map_err(refusal)?
        })
    }

    /// The same coefficients, on other forms of the same support vectors.
    pub(crate) fn restated(self, formulation: Formulation, support_vectors: Features) -> Self {
        let expansion = Expansion { n_features: support_vectors.n_columns(), support_vectors, ..self.expansion };
        Self { formulation, expansion, class_ranks: self.class_ranks, kept: Default::default() }
    }

    pub(crate) fn with_class_ranks(self, ranks: Vec<usize>) -> Self {
        Self { class_ranks: Some(ranks), ..self }
    }
}

impl Problem {
    /// The model `f = Ka + Ψb` of a regression or two-class problem, with one `a_i` for each row.
    /// For classes, `a_i` is the multiplier times the label's sign: positive for the larger label.
    ///
    /// # Errors
    ///
    /// Fails on a wrong length, a number that is not finite, or more than two classes, for which
    /// there is [`Model::assemble`].
    pub fn model_of(&self, a: &[f64], b: &[f64]) -> Result<Model> {
        let (rows, functions) = (self.y().len(), self.formulation().bias.size(self.x().n_columns()));
        let &[classes] = self.pairs() else {
            return Err(Error::Shape("more than two classes need a machine for each pair of them".into()));
        };
        if (a.len(), b.len()) != (rows, functions) {
            return Err(Error::Shape(format!(
                "a needs {rows} values, one for each row, and b needs {functions}, but they have {} and {}",
                a.len(),
                b.len()
            )));
        }
        let (support_rows, a) = non_zeros(a.iter().copied());
        let machine = Machine::from_terms(classes, a.into_iter().enumerate(), b);
        let vectors = self.centres().copy_rows(&support_rows);
        Model::assemble(self.formulation().clone(), self.x().n_columns(), vectors, vec![machine])?
            .with_support_rows(support_rows)
    }
}
