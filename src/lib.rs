//! Kernel machines with any convex loss, and a certificate of optimality for every fit.
//!
//! A [`Problem`] is `minimise C·Σ w_i V(y_i, f(x_i)) + ½‖h‖²` over `f = h + Σ b_j ψ_j`, for a
//! [`loss`] `V`, a [`kernel`] whose space holds `h`, and a [`bias`] basis `ψ`. Fitting it gives a
//! [`Certified`] model, or an error that holds the best model found and its true gap.
//!
//! ```
//! use representer::Problem;
//! use representer::kernel::Rbf;
//! use representer::loss::Piecewise;
//!
//! let (x, y) = ([[0.0], [1.0], [2.0], [3.0]], [0.0, 0.8, 0.9, 0.1]);
//! let problem = Problem::builder(&x, y).loss(Piecewise::huber(0.5)?).kernel(Rbf::new(0.5)?).c(100.0).build()?;
//! let fit = problem.fit()?;
//! assert!(fit.certificate().relative_gap() <= 1e-6);
//! assert!((fit.model().predict(&(&[[1.5]]).into())?[0] - 1.0).abs() < 0.05);
//! # Ok::<(), representer::FitError>(())
//! ```

mod error;
mod memory;
mod names;
mod numeric;

mod data;

pub mod bias;
pub mod kernel;
pub mod loss;

pub mod problem;

mod gram;

pub mod model;

mod certificate;

mod solver;

pub mod diagnostics;
pub mod verification;

pub mod tune;

pub mod io;

pub mod cluster;

#[cfg(feature = "reference")]
pub mod reference;

#[cfg(feature = "reference")]
pub mod oracle;

#[cfg(feature = "cli")]
pub mod cli;

pub use certificate::{Certificate, Certified};
pub use data::{Features, Row, Scaling};
pub use error::{Error, Place, Result};
pub use model::Model;
pub use numeric::Interval;
pub use problem::{Problem, Settings};
pub use solver::{Checkpoint, FitError, Options, Progress, Stop, Unfinished};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
