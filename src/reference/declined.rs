//! The reasons for giving no answer.

/// Why a reference solver gives no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Declined {
    /// There are too many rows for a dense method.
    #[error("{rows} rows are more than its limit of {limit}")]
    TooLarge {
        /// How many rows there are.
        rows: usize,
        /// How many the method takes.
        limit: usize,
    },
    /// The method does not cover this problem, for the reason given.
    #[error("it does not apply: {0}")]
    NotApplicable(String),
    /// The method applies, but did not reach an answer that it can vouch for.
    #[error("it did not converge: {0}")]
    NotConverged(String),
}

/// Declines for `reason` unless the hypothesis holds.
pub(super) fn require(holds: bool, reason: &str) -> Result<(), Declined> {
    if holds { Ok(()) } else { Err(Declined::NotApplicable(reason.into())) }
}

pub(super) fn require_at_most(rows: usize, limit: usize) -> Result<(), Declined> {
    if rows <= limit { Ok(()) } else { Err(Declined::TooLarge { rows, limit }) }
}
