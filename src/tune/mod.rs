//! Chooses `C`, `γ` and the width of the loss.
//!
//! ```
//! use representer::tune::Search;
//! use representer::{Features, Options, Problem};
//!
//! let x: Vec<f64> = (0..60).map(|i| f64::from(i) / 6.0).collect();
//! let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.1 * (50.0 * x * x).cos()).collect();
//! let problem = Problem::builder(Features::dense(x, 1)?, y).build()?;
//! let tuning = problem.tune(&Search::default(), &Options::default())?;
//! assert!(tuning.validation.is_some_and(|error| error.value < 0.12));
//! assert!(tuning.fit?.certificate().is_certified());
//! # Ok::<(), representer::FitError>(())
//! ```

mod choice;
mod costs;
mod errand;
mod judge;
mod path;
mod samples;
mod search;
mod space;
mod stage;
mod strategy;
mod validation;

pub use costs::Measure;
pub(crate) use errand::{Dispatch, Errand, Farm};
pub(crate) use samples::largest_sample;
pub(crate) use search::{Means, Start};
pub use space::Parameter;
pub use validation::Validation;

use crate::certificate::Certified;
use crate::names::named_enum;
use crate::problem::Problem;
use crate::solver::{FitError, Stop};

named_enum! {
    /// What settings are compared by.
    Criterion, "criterion" {
        /// The leave-one-out estimate, with the best few confirmed by five-fold refits
        Auto = "auto",
        /// The leave-one-out estimate alone
        Loo = "loo",
        /// Five-fold cross-validation
        Cv = "cv",
        /// Generalised cross-validation (regression)
        Gcv = "gcv",
        /// Mallows' Cp, or SURE (regression)
        Cp = "cp",
        /// Akaike's criterion (regression)
        Aic = "aic",
        /// Schwarz's criterion (regression)
        Bic = "bic",
    }
}

impl Criterion {
    /// Whether it is a formula in the degrees of freedom.
    pub(crate) fn is_formula(self) -> bool {
        !matches!(self, Self::Auto | Self::Loo | Self::Cv)
    }
}

/// What to search over, and by what.
#[derive(Clone, Debug)]
pub struct Search {
    /// [`Criterion::Auto`] by default.
    pub criterion: Criterion,
    /// How many times a formula counts each degree of freedom: 1.4 by default.
    pub df_cost: f64,
    /// The values to choose among, for some parameters. Of the others `C`, `γ`, `ε` and `δ` are
    /// searched for about the problem's own values, and the rest are kept.
    pub grid: Vec<(Parameter, Vec<f64>)>,
    /// Find the degrees of freedom under [`Criterion::Cv`] too, which has no need of them.
    pub wants_df: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { criterion: Criterion::Auto, df_cost: 1.4, grid: Vec::new(), wants_df: false }
    }
}

/// One combination of settings, on one sample.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Trial {
    /// The values of the parameters that were searched over or listed.
    #[serde(serialize_with = "as_map")]
    pub parameters: Vec<(Parameter, f64)>,
    /// The size of the sample.
    pub rows: usize,
    /// Lower is better. Infinite if the fit failed, or a guard of the criterion ruled it out.
    pub score: f64,
    /// The degrees of freedom, summed over the machines, where they were computed.
    pub df: Option<f64>,
    /// The error of refits, where there were any.
    pub validation: Option<Validation>,
    /// Whether this trial decided the search.
    #[serde(rename = "chosen")]
    pub is_chosen: bool,
}

fn as_map<S: serde::Serializer>(pairs: &[(Parameter, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

/// The result of a search.
#[derive(Debug)]
pub struct Tuning {
    /// The problem with the chosen settings.
    pub problem: Problem,
    /// Its fit on all the rows.
    pub fit: Result<Certified, FitError>,
    /// The error to expect on new rows. `None` if the search was stopped before the refits.
    pub validation: Option<Validation>,
    /// Everything that was tried, from the smallest sample to the largest.
    pub trials: Vec<Trial>,
    /// The parameters whose chosen value is the first or last of a list, or at the limit of a range.
    pub on_edge: Vec<Parameter>,
    /// Whether equal rows were taken for copies, and left out together.
    pub has_copies: bool,
    /// The variance of the noise that Cp, AIC or BIC used.
    pub sigma2: Option<f64>,
    /// What cut the search short, if anything did.
    pub stopped: Option<Stop>,
}
