//! The lines of a LIBSVM model above its support vectors.

use std::collections::HashMap;

use super::LibsvmFlags;
use super::data::number;
use crate::error::{Error, Place, Result};
use crate::io::source::quoted;
use crate::kernel::KernelSpec;
use crate::loss::Task;

const KEYWORDS: [&str; 13] = [
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "prob_density_marks",
    "nr_sv",
];
/// In the order of the flag `-t`.
const KERNELS: [&str; 5] = ["linear", "polynomial", "rbf", "sigmoid", "precomputed"];

/// Each keyword's line, and the words after it.
pub(super) struct Header<'a> {
    place: &'a Place,
    lines: HashMap<&'a str, (u64, Vec<&'a str>)>,
}

pub(super) fn damaged(place: &Place, cause: impl std::fmt::Display) -> Error {
    place.error(format!("the LIBSVM model is damaged: {cause}"))
}

impl<'a> Header<'a> {
    /// Takes the numbered lines up to `SV`.
    pub fn read(place: &'a Place, text: &mut impl Iterator<Item = (u64, &'a str)>) -> Result<Self> {
        let mut lines = HashMap::new();
        for (line, text) in text {
            let mut words = text.split_ascii_whitespace();
            match words.next().unwrap_or_default() {
                "SV" => return Ok(Self { place, lines }),
                keyword if KEYWORDS.contains(&keyword) => drop(lines.insert(keyword, (line, words.collect()))),
                other => return Err(damaged(&place.line(line), format!("{} is not a keyword", quoted(other)))),
            }
        }
        Err(damaged(place, "it is cut short"))
    }

    fn words(&self, keyword: &str, count: usize) -> Result<(Place, &[&'a str])> {
        let (line, words) =
            self.lines.get(keyword).ok_or_else(|| damaged(self.place, format!("it has no {keyword}")))?;
        let place = self.place.line(*line);
        if words.len() != count {
            return Err(damaged(&place, format!("{keyword} has {} values, and should have {count}", words.len())));
        }
        Ok((place, words))
    }

    pub fn numbers(&self, keyword: &str, count: usize) -> Result<Vec<f64>> {
        let (place, words) = self.words(keyword, count)?;
        words.iter().map(|word| number(word).map_err(|fault| damaged(&place, format!("{keyword} {fault}")))).collect()
    }

    pub fn counts(&self, keyword: &str, count: usize) -> Result<Vec<u32>> {
        let (place, words) = self.words(keyword, count)?;
        let refusal = |word: &str| damaged(&place, format!("{keyword} is {}, which is not a count", quoted(word)));
        words.iter().map(|word| word.parse().map_err(|_| refusal(word))).collect()
    }

    pub fn task(&self, flags: &LibsvmFlags) -> Result<Task> {
        let (place, words) = self.words("svm_type", 1)?;
        let unsupported = |kind: &str| {
            place.error(format!("{kind} models are not supported; only C-SVC (-s 0) and epsilon-SVR (-s 3) are"))
        };
        let (task, code) = match words[0] {
            "c_svc" => (Task::Classification, 0.0),
            "epsilon_svr" => (Task::Regression, 3.0),
            "nu_svc" => return Err(unsupported("nu-SVC")),
            "nu_svr" => return Err(unsupported("nu-SVR")),
            "one_class" => return Err(unsupported("one-class")),
            other => return Err(damaged(&place, format!("there is no svm_type {}", quoted(other)))),
        };
        self.require_agreement(flags, 's', code)?;
        Ok(task)
    }

    pub fn kernel(&self, flags: &LibsvmFlags) -> Result<KernelSpec> {
        let (place, words) = self.words("kernel_type", 1)?;
        let agreed = |letter: char, value: f64| self.require_agreement(flags, letter, value).map(|()| value);
        let (gamma, coef0) =
            (|| agreed('g', self.numbers("gamma", 1)?[0]), || agreed('r', self.numbers("coef0", 1)?[0]));
        KERNELS.iter().position(|&name| name == words[0]).map(|code| agreed('t', code as f64)).transpose()?;
        Ok(match words[0] {
            "linear" => KernelSpec::Linear,
            "polynomial" => {
                let degree = agreed('d', self.counts("degree", 1)?[0].into())? as u32;
                KernelSpec::Polynomial { gamma: gamma()?, coef0: coef0()?, degree }
            }
            "rbf" => KernelSpec::Rbf { gamma: gamma()? },
            "precomputed" => KernelSpec::Precomputed,
            "sigmoid" => {
                return Err(place.error(
                    "sigmoid models are not supported: that kernel is not positive semidefinite, so there is no \
                     optimum to certify; train with the rbf kernel",
                ));
            }
            other => return Err(damaged(&place, format!("there is no kernel_type {}", quoted(other)))),
        })
    }

    /// Old versions save only six digits of a parameter, and `-g 0` asks for the default.
    fn require_agreement(&self, flags: &LibsvmFlags, letter: char, saved: f64) -> Result<()> {
        match flags.get(letter) {
            Some(given) if (given - saved).abs() > 1e-5 * saved.abs() && (letter, given) != ('g', 0.0) => {
                let cause =
                    format!("the model was trained with -{letter} {saved}, but the flags have -{letter} {given}");
                Err(self.place.error(format!("{cause}; give the flags of training")))
            }
            _ => Ok(()),
        }
    }
}
