//! The library's errors as ordinary Python ones.

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use representer::{Error, FitError};

pub(crate) struct Failure(PyErr);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) fn refusal(message: impl ToString) -> Failure {
    Failure(PyValueError::new_err(message.to_string()))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { source, .. } if source.get_ref().is_some_and(|inner| inner.is::<PyErr>()) => {
                Self(source.into())
            }
            Error::Io { ref source, .. } => Self(std::io::Error::new(source.kind(), error.to_string()).into()),
            Error::Memory(_) => Self(PyMemoryError::new_err(error.to_string())),
            _ => refusal(error),
        }
    }
}

impl From<FitError> for Failure {
    fn from(error: FitError) -> Self {
        match error {
            FitError::Invalid(error) => error.into(),
            unfinished => refusal(unfinished),
        }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        refusal(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
