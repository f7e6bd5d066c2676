//! Each cause as a sentence, with its remedy.

use std::fmt;

use super::{Cause, USUAL_TOLERANCE};
use crate::numeric::rounded;

impl Cause {
    /// The sentence, with columns called what `name` calls them.
    pub fn describe(&self, name: impl Fn(usize) -> String) -> String {
        let short = |value: &f64| rounded(*value, 3);
        match self {
            Self::LooseTolerance { violation } => format!(
                "a loose tolerance: the solver stopped with rows up to {} from their optimality conditions; {}train \
                 again with a tighter one",
                rounded(*violation, 2),
                if *violation > 10.0 * USUAL_TOLERANCE {
                    "check that the kernel and targets are those of training, or "
                } else {
                    ""
                }
            ),
            Self::SinglePrecision => "a single-precision kernel: the model suits the kernel's values once they are \
                 rounded to 32 bits, so a tighter tolerance will not help; lower C, scale the features, or fit in \
                 double precision"
                .into(),
            Self::UnscaledColumns { column, deviation } => format!(
                "unscaled columns: {} has a standard deviation of {}; standardise the features",
                name(*column),
                short(deviation)
            ),
            Self::OffsetColumns { column, mean, deviation } => format!(
                "offset columns: {} has a mean of {} but a standard deviation of only {}; subtract the mean",
                name(*column),
                short(mean),
                short(deviation)
            ),
            Self::RoundedSupportVectors { change } => format!(
                "support vectors saved with 8 digits: that moves the fit by up to {}, so the saved model is not the \
                 trained one; centre the features",
                rounded(*change, 2)
            ),
            Self::WrongC { implied, at_least } => format!(
                "the wrong C: the coefficients suit C = {}{}; give the C of training",
                rounded(*implied, 6),
                if *at_least { " or more" } else { "" }
            ),
            Self::WrongClassWeight { class, implied } => format!(
                "the wrong C for the class {class}: its coefficients suit {} as C times its weight; give the C and \
                 the class weights of training",
                rounded(*implied, 6)
            ),
            Self::WrongEpsilon { implied } => format!(
                "the wrong epsilon: the support vectors suit one of about {}; give the epsilon of training",
                rounded(*implied, 2)
            ),
            Self::WrongBias { shift } => format!(
                "the wrong bias: adding {} to it removes nearly all of the gap; check its sign, and whether the \
                 targets were shifted",
                short(shift)
            ),
            Self::WrongData { unmatched: 0, contradicting } => format!(
                "the wrong data: the model does not suit {contradicting} of the rows, which may have been added or \
                 changed; give the rows and targets of training"
            ),
            Self::WrongData { unmatched, .. } => format!(
                "the wrong data: no row matches {unmatched} of the support vectors; give the rows of training, scaled \
                 as they were then"
            ),
            Self::ChangedCoefficients => "changed coefficients: they do not cancel as the bias requires, so some were \
                 edited or lost, or the model was fitted with another bias"
                .into(),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(|column| format!("column {column}")))
    }
}
