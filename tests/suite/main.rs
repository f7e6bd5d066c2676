//! The integration tests, in one binary.

mod cluster;
mod combinations;
mod command;
mod construction;
mod crosscheck;
mod degrees_of_freedom;
mod diagnostics;
mod errata;
mod explaining;
mod extensions;
#[cfg(target_os = "linux")]
mod faults;
mod files;
mod findings;
mod fitting;
mod hard_numbers;
mod laws;
mod layers;
mod libsvm;
mod limits;
mod losses;
mod model_files;
mod proof_notes;
mod properties;
mod reference_cases;
mod references;
mod refusals;
mod report;
mod rigorous;
mod snapshots;
mod support;
mod trouble;
mod tuning;
mod verification;
