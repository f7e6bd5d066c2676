//! Is a model optimal for a problem? The model may come from anywhere, and nothing that it says of
//! itself is trusted.
//!
//! ```
//! use representer::kernel::Linear;
//! use representer::{Options, Problem};
//!
//! let problem = Problem::builder(&[[-1.0], [1.0]], [0.0, 1.0]).kernel(Linear).build()?;
//! let verify = |a: [f64; 2]| problem.verify(&problem.model_of(&a, &[0.0])?, &Options::default());
//! assert!(verify([-0.5, 0.5])?.certificate.is_certified());
//!
//! let shortfall = verify([-0.4, 0.4])?.shortfall.unwrap();
//! assert!((shortfall.optimum.objective() - 0.5).abs() < 1e-12 && shortfall.changed_predictions == 0);
//! # Ok::<(), representer::Error>(())
//! ```

mod causes;
mod examine;
mod placement;
mod proof;
mod shortfall;

use rayon::prelude::*;

pub use causes::Cause;
pub use examine::{Feasibility, Violation};
pub use proof::Proof;
pub use shortfall::Shortfall;

use crate::certificate::Certificate;
use crate::certificate::rigorous::Prover;
use crate::error::{Error, Result};
use crate::model::{Machine, Model};
use crate::problem::Problem;
use crate::solver::Options;
use examine::{Examination, Examined};

/// How many of the worst rows are named.
const LISTED_ROWS: usize = 10;

/// What [`Problem::verify`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// The checker's verdict on the function that the model computes.
    pub certificate: Certificate,
    /// Whether the certificate's dual point came from solving the problem, since the model's own
    /// coefficients are too rough to show how good the model is.
    pub has_borrowed_bound: bool,
    /// How far the model's coefficients are from a feasible dual point.
    pub feasibility: Feasibility,
    /// The largest `|a_i − S_i(z_i)|`, which is 0 at the optimum.
    pub fixed_point_residual: f64,
    /// The rows that hold most of the gap, worst first.
    pub worst_rows: Vec<Violation>,
    /// How far off the model is, and why, if it is not certified.
    pub shortfall: Option<Shortfall>,
    /// From [`Problem::verify_rigorously`].
    pub proof: Option<Proof>,
}

impl Verification {
    /// Whether the proof shows the model to be within the tolerance. `None` if there is no proof.
    pub fn is_proved(&self) -> Option<bool> {
        self.proof.map(|proof| proof.relative_gap <= self.certificate.tol())
    }
}

impl Problem {
    /// Checks a model against this problem, to the tolerance of `options`, in one pass over rows ×
    /// support vectors. If it falls short, the problem is solved to see by how much.
    ///
    /// The loss, `C` and weights are this problem's. Support vectors are matched to rows by their
    /// features, so the order of the rows is free.
    ///
    /// # Errors
    ///
    /// Fails on a bad option, or if the model has another kernel, bias, scaling or set of classes.
    pub fn verify(&self, model: &Model, options: &Options) -> Result<Verification> {
        self.verify_with(model, None, options)
    }

    /// Like [`Problem::verify`], and adds a [`Proof`]. That takes some hundreds of times as long.
    ///
    /// # Errors
    ///
    /// Also fails on the ultraflat loss, a bias with more than a constant, or a part of your own.
    pub fn verify_rigorously(&self, model: &Model, options: &Options) -> Result<Verification> {
        self.verify_with(model, Some(Prover::new(self)?), options)
    }

    fn verify_with(&self, model: &Model, prover: Option<Prover<'_>>, options: &Options) -> Result<Verification> {
        options.validate()?;
        self.require_memory(options)?;
        require_same_space(self, model)?;
        options.with_threads(|options| {
            let examination = Examination::new(self, model, options.tol);
            let own: Vec<Examined> = (0..self.n_parts()).into_par_iter().map(|k| examination.part(k)).collect();
            let mut certificates: Vec<Certificate> = own.iter().map(|part| part.certificate).collect();
            let (mut shortfall, mut optimum) = (None, None);
            if !certificates.iter().all(Certificate::is_certified) {
                let solved = shortfall::solve(&examination, &own, options)?;
                match solved.vindicate(&examination, &own) {
                    Some(better) => certificates = better,
                    None => shortfall = Some(Shortfall::new(&examination, &own, &solved)?),
                }
                optimum = Some(solved.model);
            }
            let proof = prover.map(|prover| Proof::new(&prover, &examination, &own, optimum.as_ref()));
            let mut worst_rows: Vec<Violation> = own.iter().flat_map(|part| &part.worst_rows).copied().collect();
            examine::keep_worst(&mut worst_rows);
            Ok(Verification {
                certificate: Certificate::combine(&certificates),
                has_borrowed_bound: optimum.is_some() && shortfall.is_none(),
                feasibility: Feasibility::of(&own),
                fixed_point_residual: own.iter().map(|part| part.fixed_point_residual).fold(0.0, f64::max),
                worst_rows,
                shortfall,
                proof,
            })
        })?
    }
}

/// The model must be one of the functions that the problem chooses among.
fn require_same_space(problem: &Problem, model: &Model) -> Result<()> {
    let (posed, fitted) = (problem.formulation(), model.formulation());
    let (x, vectors) = (problem.x(), model.support_vectors());
    let labels = [posed, fitted].map(|formulation| formulation.classes.as_ref().map(|classes| classes.labels()));
    // The kernel is tested only on the rows that have weight.
    let is_a_row = |position: f64| {
        position.fract() == 0.0 && position >= 0.0 && problem.weights().get(position as usize) > Some(&0.0)
    };
    let fault = if (posed.kernel.spec(), posed.bias.spec()) != (fitted.kernel.spec(), fitted.bias.spec())
        || posed.scaling != fitted.scaling
    {
        return Err(Error::Settings("the model's kernel, bias or scaling is not that of the problem".into()));
    } else if labels[0] != labels[1]
        || !model.machines().iter().map(Machine::classes).eq(problem.pairs().iter().copied())
    {
        "the classes that have weight are not those of the model".into()
    } else if posed.is_precomputed() && !vectors.rows().all(|vector| is_a_row(vector.get(0))) {
        "the model uses rows that have no weight, or that the kernel matrix lacks".into()
    } else if posed.bias.size(x.n_columns()) != fitted.bias.size(model.n_features())
        || !(x.is_sparse() || vectors.is_sparse() || x.n_columns() == model.n_features())
    {
        format!("the rows have {} features, but the model has {}", x.n_columns(), model.n_features())
    } else {
        return Ok(());
    };
    Err(Error::Shape(format!("{fault}; give the data that it was fitted on")))
}
