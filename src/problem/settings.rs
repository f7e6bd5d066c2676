//! Choices by name, and the defaults that fill what was not chosen.

use crate::bias::Bias;
use crate::data::{Features, statistics};
use crate::error::{Error, Result};
use crate::kernel::{KernelName, KernelSpec};
use crate::loss::{LossName, LossSpec, Task};
use crate::numeric::Sum;

/// A target with up to this many whole values could hold classes as well as numbers.
const AMBIGUOUS_VALUES: usize = 20;

/// The built-in choices by name. Each `None` gets the default given here.
///
/// `s` is the spread of the target: 1.48 times the weighted median of its non-zero distances from
/// its weighted median. So a change of the target's units changes nothing else. A parameter that
/// does not apply to the chosen loss or kernel is an error.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    /// Hinge for named classes or two values; ε-insensitive for anything but 3 to 20 whole numbers,
    /// for which a loss must be chosen.
    pub loss: Option<LossName>,
    /// `0.1·s`.
    pub epsilon: Option<f64>,
    /// `0.5·s`.
    pub delta: Option<f64>,
    /// `10/s`, but 2 for the soft hinge.
    pub sharpness: Option<f64>,
    /// 0.5.
    pub quantile: Option<f64>,
    /// RBF.
    pub kernel: Option<KernelName>,
    /// One over the sum of the columns' weighted variances.
    pub gamma: Option<f64>,
    /// 3.
    pub degree: Option<u32>,
    /// 1.
    pub coef0: Option<f64>,
    /// 1.5.
    pub nu: Option<f64>,
    /// Constant, but linear for the cubic spline.
    pub bias: Option<Bias>,
    /// 1 for classification and for the squared and Huber losses; else `s`.
    pub c: Option<f64>,
}

impl Settings {
    /// scikit-learn's `gamma="scale"`: one over the number of features times the variance of all
    /// their values together, or 1 if that is 0. Unlike there, each row counts by its entry in `weights`.
    pub fn pooled_gamma(x: &Features, weights: &[f64]) -> f64 {
        let (columns, width) = (statistics::column_moments(x, weights), x.n_columns() as f64);
        let mean = Sum::of(columns.iter().map(|column| column.mean)) / width;
        let of_zero_columns = (width - columns.len() as f64) * mean * mean;
        let total =
            of_zero_columns + Sum::of(columns.iter().map(|column| column.variance + (column.mean - mean).powi(2)));
        if total > (f64::EPSILON * mean).powi(2) * width { 1.0 / total } else { 1.0 }
    }

    pub(super) fn loss_spec(&self, name: LossName, spread: f64) -> LossSpec {
        let epsilon = self.epsilon.unwrap_or(0.1 * spread);
        let sharpness = self.sharpness.unwrap_or(10.0 / spread);
        match name {
            LossName::Squared => LossSpec::Squared,
            LossName::Huber => LossSpec::Huber { delta: self.delta.unwrap_or(0.5 * spread) },
            LossName::EpsilonInsensitive => LossSpec::EpsilonInsensitive { epsilon },
            LossName::SoftEpsilonInsensitive => LossSpec::SoftEpsilonInsensitive { epsilon, sharpness },
            LossName::SymmetricLogistic => LossSpec::SymmetricLogistic { epsilon },
            LossName::Ultraflat => LossSpec::Ultraflat { epsilon, sharpness },
            LossName::Pinball => LossSpec::Pinball { quantile: self.quantile.unwrap_or(0.5) },
            LossName::Hinge => LossSpec::Hinge,
            LossName::SoftHinge => LossSpec::SoftHinge { sharpness: self.sharpness.unwrap_or(2.0) },
            LossName::SquaredHinge => LossSpec::SquaredHinge,
            LossName::Logistic => LossSpec::Logistic,
            LossName::Exponential => LossSpec::Exponential,
        }
    }

    pub(crate) fn kernel_spec(&self, x: &Features, weights: &[f64]) -> KernelSpec {
        let gamma = || self.gamma.unwrap_or_else(|| default_gamma(x, weights));
        match self.kernel.unwrap_or(KernelName::Rbf) {
            KernelName::Linear => KernelSpec::Linear,
            KernelName::Polynomial => KernelSpec::Polynomial {
                gamma: gamma(),
                coef0: self.coef0.unwrap_or(1.0),
                degree: self.degree.unwrap_or(3),
            },
            KernelName::Rbf => KernelSpec::Rbf { gamma: gamma() },
            KernelName::Laplacian => KernelSpec::Laplacian { gamma: gamma() },
            KernelName::Matern => KernelSpec::Matern { gamma: gamma(), nu: self.nu.unwrap_or(1.5) },
            KernelName::CubicSpline => {
                let moments = statistics::column_moments(x, weights);
                KernelSpec::CubicSpline { range: moments.first().map_or([0.0; 2], |m| [m.range.low, m.range.high]) }
            }
            KernelName::Precomputed => KernelSpec::Precomputed,
        }
    }

    pub(crate) fn bias_for(&self, kernel: Option<KernelName>) -> Bias {
        let is_spline = kernel == Some(KernelName::CubicSpline);
        self.bias.unwrap_or(if is_spline { Bias::Linear } else { Bias::Constant })
    }

    pub(super) fn c_for(&self, task: Task, loss: Option<LossSpec>, spread: f64) -> f64 {
        let is_unit_free =
            task == Task::Classification || matches!(loss, Some(LossSpec::Squared | LossSpec::Huber { .. }));
        self.c.unwrap_or(if is_unit_free { 1.0 } else { spread })
    }

    /// Refuses a parameter that the loss and kernel in force would ignore.
    pub(crate) fn require_all_used(&self, loss: Option<LossSpec>, kernel: Option<KernelSpec>) -> Result<()> {
        let Self { epsilon, delta, sharpness, quantile, gamma, degree, coef0, nu, .. } = *self;
        require_used(
            [("epsilon", epsilon), ("delta", delta), ("sharpness", sharpness), ("quantile", quantile)],
            loss.map(|spec| (spec.name().as_str(), spec.parameters())),
            "loss",
        )?;
        require_used(
            [("gamma", gamma), ("degree", degree.map(f64::from)), ("coef0", coef0), ("nu", nu)],
            kernel.map(|spec| (spec.name().as_str(), spec.parameters())),
            "kernel",
        )
    }
}

type Named = (&'static str, Vec<(&'static str, f64)>);

fn require_used(given: [(&str, Option<f64>); 4], owner: Option<Named>, kind: &str) -> Result<()> {
    let (owner, used) = owner.unwrap_or(("custom", Vec::new()));
    match given.iter().find(|(name, value)| value.is_some() && used.iter().all(|(taken, _)| taken != name)) {
        None => Ok(()),
        Some((name, _)) => Err(Error::Settings(format!(
            "{name} does not apply to the {owner} {kind}; leave it out, or choose another {kind}"
        ))),
    }
}

fn default_gamma(x: &Features, weights: &[f64]) -> f64 {
    let variance = Sum::of(statistics::column_moments(x, weights).iter().map(|column| column.variance));
    if variance > 0.0 { 1.0 / variance } else { 1.0 }
}

/// The loss for a target whose distinct values are `values`.
pub(super) fn default_loss(values: &[f64], if_ambiguous: Option<LossName>) -> Result<LossName> {
    let are_whole = values.iter().all(|value| value.fract() == 0.0);
    match values.len() {
        2 => Ok(LossName::Hinge),
        // Far more likely a lone class, which is an error, than a constant to be learnt.
        1 if are_whole => Ok(LossName::Hinge),
        count @ 3..=AMBIGUOUS_VALUES if are_whole => if_ambiguous.ok_or_else(|| {
            Error::Settings(format!(
                "the target holds {count} whole numbers, which could be classes or amounts; choose a loss: \
                 --loss hinge for classes, or --loss epsilon-insensitive for amounts"
            ))
        }),
        _ => Ok(LossName::EpsilonInsensitive),
    }
}
