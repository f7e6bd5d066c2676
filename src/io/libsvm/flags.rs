//! The flags of `svm-train`, of which its model file keeps only some.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::error::{Error, Result, non_negative, positive};
use crate::io::source::quoted;

/// The flags that a LIBSVM model was trained with. The default is that of `svm-train`.
///
/// ```
/// let flags: representer::io::LibsvmFlags = "-c 10 -w-1 5 -e 1e-6 -q".parse()?;
/// assert_eq!((flags.c(), flags.epsilon()), (10.0, 0.1));
/// # Ok::<(), representer::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LibsvmFlags {
    values: BTreeMap<char, f64>,
    class_weights: Vec<(f64, f64)>,
}

impl LibsvmFlags {
    /// `-c`.
    pub fn c(&self) -> f64 {
        self.get('c').unwrap_or(1.0)
    }

    /// `-p`.
    pub fn epsilon(&self) -> f64 {
        self.get('p').unwrap_or(0.1)
    }

    /// The value of a flag, if it was given.
    pub(crate) fn get(&self, letter: char) -> Option<f64> {
        self.values.get(&letter).copied()
    }

    /// The labels that `-w` names.
    #[cfg(feature = "cli")]
    pub(crate) fn weighted_labels(&self) -> impl Iterator<Item = f64> {
        self.class_weights.iter().map(|pair| pair.0)
    }

    /// Repeats of `-wLABEL` multiply.
    pub(super) fn weight_of(&self, label: f64) -> f64 {
        self.class_weights.iter().filter(|pair| pair.0 == label).map(|pair| pair.1).product()
    }
}

impl FromStr for LibsvmFlags {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = |cause: String| Error::Settings(format!("in the LIBSVM flags, {cause}"));
        let (mut flags, mut words) = (Self::default(), text.split_whitespace().filter(|&word| word != "-q"));
        while let Some(word) = words.next() {
            let label = word.strip_prefix("-w").and_then(|label| label.parse::<f64>().ok());
            let letter = word
                .strip_prefix('-')
                .and_then(|rest| rest.parse().ok())
                .filter(|&letter| "stdgrcnpmehbv".contains(letter));
            if label.is_none() && letter.is_none() {
                return Err(refusal(format!(
                    "{} is not a flag of svm-train; write them as in \"-c 10 -w1 2\"",
                    quoted(word)
                )));
            }
            let value = words.next().and_then(|value| value.parse().ok());
            let value = value.ok_or_else(|| refusal(format!("{word} needs a number after it")))?;
            flags.values.extend(letter.map(|letter| (letter, value)));
            if let Some(label) = label {
                flags.class_weights.push((label.trunc(), positive("a weight of -w", value)?));
            }
        }
        positive("-c", flags.c())?;
        non_negative("-p", flags.epsilon())?;
        Ok(flags)
    }
}
