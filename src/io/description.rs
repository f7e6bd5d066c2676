//! All that a model file says of a model, apart from its numbers and its certificate.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Schema;
use crate::bias::Bias;
use crate::data::Scaling;
use crate::error::{Error, Result, positive};
use crate::kernel::KernelSpec;
use crate::loss::LossSpec;
use crate::problem::{Classes, Formulation};

/// The values in force for a fit, by the names that users type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameters {
    /// The loss.
    #[serde(flatten)]
    pub loss: LossSpec,
    /// The kernel.
    #[serde(flatten)]
    pub kernel: KernelSpec,
    /// The bias.
    pub bias: Bias,
    /// The weight of the loss against the penalty.
    #[serde(rename = "C")]
    pub c: f64,
    /// The relative gap that was asked for.
    pub tol: f64,
}

impl Parameters {
    pub(crate) fn of(Formulation { loss, kernel, bias, c, .. }: &Formulation, tol: f64) -> Result<Self> {
        let unnamed = |what: &str| {
            Error::Settings(format!("a model with a {what} of your own cannot be saved, as a file cannot hold code"))
        };
        Ok(Self {
            loss: loss.spec().ok_or_else(|| unnamed("loss"))?,
            kernel: kernel.spec().ok_or_else(|| unnamed("kernel"))?,
            bias: bias.spec().ok_or_else(|| unnamed("bias"))?,
            c: *c,
            tol,
        })
    }
}

/// A [`Formulation`] of built-in parts as plain data, with how its training file was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The values in force.
    pub parameters: Parameters,
    /// The classes, under a classification loss.
    pub classes: Option<Classes>,
    /// How the training file was read, if there was one.
    pub data: Option<Schema>,
    /// What is done to the features first.
    pub scaling: Option<Scaling>,
}

impl Description {
    /// Describes a formulation that was solved to `tol`.
    ///
    /// # Errors
    ///
    /// Fails if the loss, the kernel or the bias is the user's own, which has no name.
    pub fn of(formulation: &Formulation, tol: f64) -> Result<Self> {
        let Formulation { classes, scaling, .. } = formulation.clone();
        Ok(Self { parameters: Parameters::of(formulation, tol)?, classes, data: None, scaling })
    }

    /// The formulation itself.
    ///
    /// # Errors
    ///
    /// Fails if a parameter is out of range.
    pub fn formulation(&self) -> Result<Formulation> {
        let Parameters { loss, kernel, bias, c, .. } = self.parameters;
        Ok(Formulation {
            loss: loss.build()?,
            kernel: kernel.build()?,
            bias: Arc::new(bias),
            c: positive("C", c)?,
            classes: self.classes.clone(),
            scaling: self.scaling.clone(),
        })
    }
}
