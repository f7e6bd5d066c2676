//! The flags that state the problem. Under `tune` a number may be a list.

use clap::Args;
use unicode_normalization::UnicodeNormalization;

use crate::bias::Bias;
use crate::error::{Error, Result, positive};
use crate::kernel::KernelName;
use crate::loss::LossName;
use crate::problem::{ClassWeights, Settings};
use crate::tune::Parameter;

#[derive(Args)]
#[command(next_help_heading = "Problem (s is the spread of the target)")]
pub(super) struct SettingsArgs {
    /// The loss [default: hinge for classes, else epsilon-insensitive]
    #[arg(long)]
    loss: Option<LossName>,
    /// Errors up to this size are free [default: 0.1 s]
    #[arg(long, value_delimiter = ',')]
    epsilon: Vec<f64>,
    /// Where the Huber loss turns linear [default: 0.5 s]
    #[arg(long, value_delimiter = ',')]
    delta: Vec<f64>,
    /// How tightly a soft corner turns [default: 10/s; 2 for soft-hinge]
    #[arg(long, value_delimiter = ',')]
    sharpness: Vec<f64>,
    /// The quantile that the pinball loss fits [default: 0.5]
    #[arg(long, value_delimiter = ',')]
    quantile: Vec<f64>,
    /// The kernel [default: rbf]
    #[arg(long)]
    kernel: Option<KernelName>,
    /// Larger makes the kernel narrower [default: 1 / the sum of the features' variances]
    #[arg(long, value_delimiter = ',')]
    gamma: Vec<f64>,
    /// The polynomial's degree [default: 3]
    #[arg(long, value_delimiter = ',')]
    degree: Vec<u32>,
    /// The polynomial's constant [default: 1]
    #[arg(long, value_delimiter = ',')]
    coef0: Vec<f64>,
    /// The Matérn kernel's smoothness: 0.5, 1.5 or 2.5 [default: 1.5]
    #[arg(long, value_delimiter = ',')]
    nu: Vec<f64>,
    /// The part of the fit that is not penalised [default: constant; linear for cubic-spline]
    #[arg(long)]
    bias: Option<Bias>,
    /// Larger follows the data more closely [default: 1 for classes, squared and huber; else s]
    #[arg(short = 'C', value_name = "C", value_delimiter = ',')]
    c: Vec<f64>,
    /// 1/C
    #[arg(long, conflicts_with = "c", value_delimiter = ',')]
    lambda: Vec<f64>,
    /// `balanced`, or weights such as yes=5,no=1 [default: 1 for each class]
    #[arg(long, value_name = "LABEL=WEIGHT,…", value_delimiter = ',', allow_hyphen_values = true)]
    class_weight: Vec<String>,
}

impl SettingsArgs {
    /// The values of each parameter that was given.
    pub fn grid(&self) -> Result<Vec<(Parameter, Vec<f64>)>> {
        let inverse = |&lambda: &f64| Ok(positive("lambda", lambda)?.recip());
        let c =
            if self.c.is_empty() { self.lambda.iter().map(inverse).collect::<Result<_>>()? } else { self.c.clone() };
        let lists = [
            (Parameter::C, c),
            (Parameter::Gamma, self.gamma.clone()),
            (Parameter::Epsilon, self.epsilon.clone()),
            (Parameter::Delta, self.delta.clone()),
            (Parameter::Sharpness, self.sharpness.clone()),
            (Parameter::Degree, self.degree.iter().copied().map(f64::from).collect()),
            (Parameter::Coef0, self.coef0.clone()),
            (Parameter::Nu, self.nu.clone()),
        ];
        Ok(lists.into_iter().filter(|(_, values)| !values.is_empty()).collect())
    }

    /// With the first value of any list, if lists are allowed.
    pub fn settings(&self, allows_lists: bool) -> Result<Settings> {
        let grid = self.grid()?;
        if self.quantile.len() > 1 {
            let cause = "the quantile says what to predict, so it cannot be tuned; give one value, such as 0.9";
            return Err(Error::Settings(cause.into()));
        }
        if let Some((parameter, _)) = grid.iter().find(|(_, values)| values.len() > 1 && !allows_lists) {
            return Err(Error::Settings(format!(
                "{parameter} has several values; give one, with a point as its decimal mark, or use `tune` to choose among them"
            )));
        }
        let first = |parameter: Parameter| grid.iter().find(|entry| entry.0 == parameter).map(|entry| entry.1[0]);
        Ok(Settings {
            loss: self.loss,
            epsilon: first(Parameter::Epsilon),
            delta: first(Parameter::Delta),
            sharpness: first(Parameter::Sharpness),
            quantile: self.quantile.first().copied(),
            kernel: self.kernel,
            gamma: first(Parameter::Gamma),
            degree: self.degree.first().copied(),
            coef0: first(Parameter::Coef0),
            nu: first(Parameter::Nu),
            bias: self.bias,
            c: first(Parameter::C),
        })
    }

    pub fn class_weights(&self, names: Option<&[String]>) -> Result<ClassWeights> {
        let pair = |text: &String| {
            let (label, weight) = text.rsplit_once('=')?;
            let label = match names {
                Some(names) => names.iter().position(|name| name.chars().eq(label.trim().nfc()))? as f64,
                None => label.trim().parse().ok()?,
            };
            Some((label, weight.trim().parse().ok()?))
        };
        let refusal = |text: &String| {
            Error::Settings(format!("--class-weight {text:?} is not LABEL=WEIGHT with a label of the target"))
        };
        Ok(match &self.class_weight[..] {
            [] => ClassWeights::Equal,
            [word] if word == "balanced" => ClassWeights::Balanced,
            pairs => ClassWeights::ByLabel(
                pairs.iter().map(|text| pair(text).ok_or_else(|| refusal(text))).collect::<Result<_>>()?,
            ),
        })
    }
}
