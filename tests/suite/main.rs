//! The integration tests, in one binary.

mod combinations;
mod command;
mod construction;
mod crosscheck;
mod degrees_of_freedom;
mod diagnostics;
mod errata;
mod explaining;
mod extensions;
mod files;
mod findings;
mod fitting;
mod laws;
mod layers;
mod losses;
mod model_files;
mod proof_notes;
mod properties;
mod reference_cases;
mod references;
mod refusals;
mod report;
mod snapshots;
mod support;
mod trouble;
mod tuning;
