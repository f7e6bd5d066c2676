//! The part of the fit that is not penalised: `Σ b_j ψ_j(x)`.

use std::fmt::Debug;
use std::sync::Arc;

use crate::data::Row;
use crate::names::named_enum;
use crate::numeric::Sum;

/// A basis `ψ` for the bias. Collinear functions are allowed: the spare ones get coefficient 0.
///
/// ```
/// use representer::bias::Basis;
/// use representer::{Problem, Row};
///
/// #[derive(Debug)]
/// struct Seasonal;
///
/// impl Basis for Seasonal {
///     fn size(&self, _n_features: usize) -> usize { 3 }
///     fn evaluate(&self, x: Row<'_>, values: &mut [f64]) {
///         values.copy_from_slice(&[1.0, x.get(0).sin(), x.get(0).cos()]);
///     }
/// }
///
/// let (x, y) = ([[0.0], [1.0], [2.0], [3.0], [4.0]], [0.1, 1.2, 0.8, 0.5, -0.9]);
/// let fit = Problem::builder(&x, y).bias(Seasonal).build()?.fit()?;
/// assert_eq!(fit.model().machines()[0].bias().len(), 3);
/// # Ok::<(), representer::FitError>(())
/// ```
pub trait Basis: Debug + Send + Sync {
    /// How many functions there are, for rows of `n_features` columns.
    fn size(&self, n_features: usize) -> usize;

    /// Writes `ψ(x)` to `values`, whose length is [`Basis::size`]. A constant should come first.
    fn evaluate(&self, x: Row<'_>, values: &mut [f64]);

    /// The name of a built-in basis. Leave it `None` for your own.
    fn spec(&self) -> Option<Bias> {
        None
    }
}

/// A basis that problems and models can share.
pub type SharedBasis = Arc<dyn Basis>;

named_enum! {
    /// A built-in basis.
    Bias, "bias" {
        /// No bias
        None = "none",
        /// An intercept
        Constant = "constant",
        /// An intercept, then each feature
        Linear = "linear",
    }
}

impl Basis for Bias {
    fn size(&self, n_features: usize) -> usize {
        match self {
            Self::None => 0,
            Self::Constant => 1,
            Self::Linear => n_features.saturating_add(1),
        }
    }

    fn evaluate(&self, x: Row<'_>, values: &mut [f64]) {
        for (j, value) in values.iter_mut().enumerate() {
            *value = if j == 0 { 1.0 } else { x.get(j - 1) };
        }
    }

    fn spec(&self) -> Option<Bias> {
        Some(*self)
    }
}

/// `start + Σ ψ_j b_j`, not yet rounded: large offsets in the features or the target cancel here.
pub(crate) fn add_bias(start: f64, psi: impl Iterator<Item = f64>, b: &[f64]) -> Sum {
    let mut sum = Sum::default();
    sum.add(start);
    psi.zip(b).filter(|term| term.0 != 0.0).for_each(|(psi, &b)| sum.add_product(psi, b));
    sum
}
