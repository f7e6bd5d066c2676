//! Why input was refused. Each message names the cause, the place and the remedy.

use std::fmt;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Input that cannot be fitted, read or saved. Rows and columns count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range.
    #[error("{name} must be {expected}, but it is {value}")]
    Parameter {
        /// The parameter's name.
        name: &'static str,
        /// What was given.
        value: f64,
        /// What is allowed.
        expected: &'static str,
    },
    /// Settings that do not go together, or do not suit the data.
    #[error("{0}")]
    Settings(String),
    /// Arrays whose sizes do not agree.
    #[error("{0}")]
    Shape(String),
    /// One row holds a value that cannot be used.
    #[error("row {row}: {cause}")]
    Row {
        /// The row's position in the input.
        row: usize,
        /// What is wrong, and the remedy.
        cause: String,
    },
    /// There is nothing to fit.
    #[error("no row has a positive weight: all weights are zero; give at least one row some weight")]
    NoWeight,
    /// Classification needs two classes.
    #[error(
        "only one class is present, with the label {label}; add rows of another class, \
         check which column is the target, or choose a regression loss"
    )]
    OneClass {
        /// The only label.
        label: String,
    },
    /// The kernel is not positive semidefinite, so no certificate would hold.
    #[error("the kernel is not positive semidefinite: {0}")]
    Indefinite(String),
    /// The objective only approaches its infimum.
    #[error(
        "the problem has no minimiser: the bias alone separates {what}, wholly or in part, so \
         this loss keeps falling as the bias grows; use a constant bias, or the hinge or \
         squared-hinge loss"
    )]
    NoMinimiser {
        /// The classes that the bias separates.
        what: String,
    },
    /// The numbers do not fit in double precision.
    #[error("{0}")]
    Overflow(String),
    /// The work would not fit in memory, and was not begun.
    #[error("{0}")]
    Memory(String),
    /// A file's content cannot be used.
    #[error("{place}: {cause}")]
    File {
        /// Where the fault is.
        place: Place,
        /// What is wrong, and the remedy.
        cause: String,
    },
    /// The operating system refused.
    #[error("cannot {action}: {source}")]
    Io {
        /// What was tried.
        action: String,
        /// The system's reason.
        source: std::io::Error,
    },
}

/// A position in a file. Lines count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file's name, as the user gave it.
    pub file: String,
    /// The line, if the fault has one.
    pub line: Option<u64>,
    /// The column's name, if the fault has one.
    pub column: Option<String>,
}

impl Place {
    pub(crate) fn file(name: impl fmt::Display) -> Self {
        Self { file: name.to_string(), ..Self::default() }
    }

    pub(crate) fn line(&self, line: u64) -> Self {
        Self { line: Some(line), ..self.clone() }
    }

    pub(crate) fn column(&self, name: &str) -> Self {
        Self { column: Some(name.to_owned()), ..self.clone() }
    }

    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        Error::File { place: self.clone(), cause: cause.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(column) = &self.column {
            write!(f, ", column {column:?}")?;
        }
        Ok(())
    }
}

/// Passes a finite `value` for which `allowed` holds.
pub(crate) fn require(name: &'static str, value: f64, allowed: bool, expected: &'static str) -> Result<f64> {
    if allowed && value.is_finite() { Ok(value) } else { Err(Error::Parameter { name, value, expected }) }
}

pub(crate) fn positive(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value >= f64::MIN_POSITIVE, "a finite number above 0")
}

pub(crate) fn non_negative(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value >= 0.0, "a finite number, 0 or more")
}
