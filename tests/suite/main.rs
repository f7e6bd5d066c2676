//! The integration tests, in one binary.

mod random_problems;
mod reference_cases;
