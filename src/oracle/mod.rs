//! Laws, problem generators and comparisons. The crate's tests, its fuzz targets and your own tests
//! all call this same code.
//!
//! ```
//! use representer::loss::Piecewise;
//! use representer::oracle::{self, Case};
//!
//! oracle::laws::check_loss(&Piecewise::hinge(), 100)?;
//! oracle::check_agreement(&Case::from_seed(1))?;
//! # Ok::<(), oracle::Violation>(())
//! ```

mod case;
mod compare;
mod crosscheck;
mod dice;
pub mod files;
pub mod laws;
mod solvers;

pub use case::{Case, random_loss};
pub use compare::{Standing, check_solver};
pub use crosscheck::{Crosscheck, Entry, Outcome, check_agreement, crosscheck};
pub use dice::Dice;
pub use solvers::Solver;

/// A claim that turned out false.
#[derive(Clone, PartialEq, thiserror::Error)]
#[error("it is not true that {claim}: {evidence}")]
pub struct Violation {
    /// What should have held.
    pub claim: &'static str,
    /// The input and the figures.
    pub evidence: String,
}

impl std::fmt::Debug for Violation {
    // `unwrap` in a test should print the sentence.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

fn expect(holds: bool, claim: &'static str, evidence: impl FnOnce() -> String) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation { claim, evidence: evidence() }) }
}

/// Counts skipped cases, so that a test which checks next to nothing is noticed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Cases that were checked.
    pub checked: usize,
    /// Cases that did not meet the hypotheses, or that a solver declined.
    pub skipped: usize,
}

impl Tally {
    /// Counts one case.
    pub fn count(&mut self, was_checked: bool) {
        *(if was_checked { &mut self.checked } else { &mut self.skipped }) += 1;
    }

    /// Fails unless some cases were checked, and at most this share of all were skipped.
    pub fn require_skips_under(self, share: f64) -> Result<(), Violation> {
        let is_enough = self.checked > 0 && self.skipped as f64 <= share * (self.checked + self.skipped) as f64;
        expect(is_enough, "few cases are skipped", || format!("{self:?}, where the limit is {share}"))
    }
}
