//! Small, dense solvers to check the fast one against.
//!
//! They share the scalar losses with it and nothing else: even the kernel matrix is computed afresh.
//! Equations and theorems are numbered as in Dinuzzo and De Nicolao (2009). Each solver tests its
//! answer against the duality gap, and returns [`Declined`] in place of a poor one.
//!
//! ```
//! use representer::Problem;
//! use representer::reference::{Instance, dual_qp, fixed_point};
//!
//! let problem = Problem::builder(&[[0.0], [1.0], [2.0]], [0.5, 2.2, 1.0]).build()?;
//! let instance = Instance::new(&problem, None)?;
//! let (one, other) = (fixed_point::solve(&instance)?, dual_qp::solve(&instance)?);
//! assert!((instance.objective(&one) - instance.objective(&other)).abs() < 1e-6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod acceptance;
mod conic;
mod declined;
pub mod df;
pub mod dual_qp;
pub mod fixed_point;
mod instance;
pub mod linear_programs;
mod matrices;
mod orthonormal;
pub mod smooth;
pub mod vardeman;

pub use declined::Declined;
pub use instance::{Instance, Solution};
