//! The integration tests, in one binary.

mod combinations;
mod command;
mod extensions;
mod files;
mod fitting;
mod layers;
mod model_files;
mod reference_cases;
mod refusals;
mod support;
mod trouble;
