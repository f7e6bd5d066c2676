//! The built-in losses by name.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Exponential, Logistic, Piecewise, SharedLoss, SymmetricLogistic, Task, Ultraflat};
use crate::error::Result;
use crate::names::named_enum;

named_enum! {
    /// A built-in loss, without its parameters.
    LossName, "loss" {
        /// Regression: squared error (kernel ridge)
        Squared = "squared",
        /// Regression: squared up to delta, then linear
        Huber = "huber",
        /// Regression: errors within epsilon are free, the rest linear (SVR)
        EpsilonInsensitive = "epsilon-insensitive",
        /// Regression: epsilon-insensitive with rounded corners
        SoftEpsilonInsensitive = "soft-epsilon-insensitive",
        /// Regression: smooth and strictly convex, linear far out
        SymmetricLogistic = "symmetric-logistic",
        /// Regression: infinitely smooth, and free within epsilon
        Ultraflat = "ultraflat",
        /// Regression on a quantile
        Pinball = "pinball",
        /// Classification: the support vector machine
        Hinge = "hinge",
        /// Classification: the hinge with a rounded corner
        SoftHinge = "soft-hinge",
        /// Classification: the square of the hinge
        SquaredHinge = "squared-hinge",
        /// Classification with probabilities
        Logistic = "logistic",
        /// Classification: the loss of boosting
        Exponential = "exponential",
    }
}

impl LossName {
    /// Whether the loss is for regression or classification.
    pub fn task(self) -> Task {
        match self {
            Self::Hinge | Self::SoftHinge | Self::SquaredHinge | Self::Logistic | Self::Exponential => {
                Task::Classification
            }
            _ => Task::Regression,
        }
    }
}

/// A built-in loss with its parameters, as model files hold it. [`LossName`] describes each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "loss", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the variants are those of `LossName`")]
pub enum LossSpec {
    Squared,
    Huber { delta: f64 },
    EpsilonInsensitive { epsilon: f64 },
    SoftEpsilonInsensitive { epsilon: f64, sharpness: f64 },
    SymmetricLogistic { epsilon: f64 },
    Ultraflat { epsilon: f64, sharpness: f64 },
    Pinball { quantile: f64 },
    Hinge,
    SoftHinge { sharpness: f64 },
    SquaredHinge,
    Logistic,
    Exponential,
}

impl LossSpec {
    /// The loss's name.
    pub fn name(self) -> LossName {
        match self {
            Self::Squared => LossName::Squared,
            Self::Huber { .. } => LossName::Huber,
            Self::EpsilonInsensitive { .. } => LossName::EpsilonInsensitive,
            Self::SoftEpsilonInsensitive { .. } => LossName::SoftEpsilonInsensitive,
            Self::SymmetricLogistic { .. } => LossName::SymmetricLogistic,
            Self::Ultraflat { .. } => LossName::Ultraflat,
            Self::Pinball { .. } => LossName::Pinball,
            Self::Hinge => LossName::Hinge,
            Self::SoftHinge { .. } => LossName::SoftHinge,
            Self::SquaredHinge => LossName::SquaredHinge,
            Self::Logistic => LossName::Logistic,
            Self::Exponential => LossName::Exponential,
        }
    }

    /// The parameters, by name.
    pub fn parameters(self) -> Vec<(&'static str, f64)> {
        match self {
            Self::Huber { delta } => vec![("delta", delta)],
            Self::EpsilonInsensitive { epsilon } | Self::SymmetricLogistic { epsilon } => vec![("epsilon", epsilon)],
            Self::SoftEpsilonInsensitive { epsilon, sharpness } | Self::Ultraflat { epsilon, sharpness } => {
                vec![("epsilon", epsilon), ("sharpness", sharpness)]
            }
            Self::Pinball { quantile } => vec![("quantile", quantile)],
            Self::SoftHinge { sharpness } => vec![("sharpness", sharpness)],
            Self::Squared | Self::Hinge | Self::SquaredHinge | Self::Logistic | Self::Exponential => Vec::new(),
        }
    }

    /// With another value for one of its [`LossSpec::parameters`]. Any other name changes nothing.
    pub(crate) fn with(mut self, name: &str, value: f64) -> Self {
        match (&mut self, name) {
            (Self::Huber { delta: field }, "delta")
            | (Self::SoftHinge { sharpness: field }, "sharpness")
            | (
                Self::SoftEpsilonInsensitive { sharpness: field, .. } | Self::Ultraflat { sharpness: field, .. },
                "sharpness",
            )
            | (
                Self::SoftEpsilonInsensitive { epsilon: field, .. } | Self::Ultraflat { epsilon: field, .. },
                "epsilon",
            )
            | (Self::EpsilonInsensitive { epsilon: field } | Self::SymmetricLogistic { epsilon: field }, "epsilon")
            | (Self::Pinball { quantile: field }, "quantile") => *field = value,
            _ => {}
        }
        self
    }

    /// The loss itself. Fails if a parameter is out of range.
    pub fn build(self) -> Result<SharedLoss> {
        Ok(match self {
            Self::Squared => Arc::new(Piecewise::squared()),
            Self::Huber { delta } => Arc::new(Piecewise::huber(delta)?),
            Self::EpsilonInsensitive { epsilon } => Arc::new(Piecewise::epsilon_insensitive(epsilon)?),
            Self::SoftEpsilonInsensitive { epsilon, sharpness } => {
                Arc::new(Piecewise::soft_epsilon_insensitive(epsilon, sharpness)?)
            }
            Self::SymmetricLogistic { epsilon } => Arc::new(SymmetricLogistic::new(epsilon)?),
            Self::Ultraflat { epsilon, sharpness } => Arc::new(Ultraflat::new(epsilon, sharpness)?),
            Self::Pinball { quantile } => Arc::new(Piecewise::pinball(quantile)?),
            Self::Hinge => Arc::new(Piecewise::hinge()),
            Self::SoftHinge { sharpness } => Arc::new(Piecewise::soft_hinge(sharpness)?),
            Self::SquaredHinge => Arc::new(Piecewise::squared_hinge()),
            Self::Logistic => Arc::new(Logistic),
            Self::Exponential => Arc::new(Exponential),
        })
    }
}
