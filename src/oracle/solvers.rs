//! The independent solvers, side by side.

use nalgebra::DVector;

use crate::certificate::Certified;
use crate::error::Error;
use crate::model::{Coefficients, Machine, Model};
use crate::names::named_enum;
use crate::problem::Problem;
use crate::reference::{Declined, Instance, Solution, dual_qp, fixed_point, smooth};
use crate::solver::{FitError, Options, adopt};

named_enum! {
    /// A way to solve a problem. All but the first are references, for small problems.
    Solver, "solver" {
        /// The production solver
        Auto = "auto",
        /// The fixed-point iteration of Theorem 1
        FixedPoint = "fixed-point",
        /// The smooth reformulation of Theorem 2
        Smooth = "smooth",
        /// The dual, on a conic solver
        DualQp = "dual-qp",
    }
}

/// A reference holds about this many matrices of the size of `K`.
const MATRICES: usize = 6;

type Reference = fn(&Instance) -> Result<Solution, Declined>;

impl Solver {
    pub(super) fn reference(self) -> Option<Reference> {
        match self {
            Self::Auto => None,
            Self::FixedPoint => Some(fixed_point::solve),
            Self::Smooth => Some(smooth::solve),
            Self::DualQp => Some(dual_qp::solve),
        }
    }

    /// Fits with this solver. The same checker judges every solver's answer.
    ///
    /// # Errors
    ///
    /// As for [`Problem::fit_with`]. A reference that declines gives [`FitError::Invalid`], with its reason.
    pub fn fit(self, problem: &Problem, options: &Options) -> Result<Certified, FitError> {
        let Some(solve) = self.reference() else {
            return problem.fit_with(options);
        };
        if problem.n_parts() == 1 && problem.y().len() <= fixed_point::MAX_ROWS {
            options.require_memory(
                MATRICES * problem.y().len().pow(2) * size_of::<f64>(),
                &format!("the {self} solver"),
            )?;
        }
        let propose = |classes| -> Result<Coefficients, Declined> {
            let instance = Instance::new(problem, classes)?;
            let (solution, mut a) = (solve(&instance)?, vec![0.0; problem.y().len()]);
            instance.rows.iter().zip(&solution.a).for_each(|(&row, &value)| a[row] = value);
            Ok(Coefficients { a, b: solution.b.as_slice().to_vec() })
        };
        let refusal = |why| Error::Settings(format!("the {self} solver declines: {why}; use --solver auto"));
        adopt(problem, options, |classes| propose(classes).map_err(refusal))
    }
}

/// A machine's coefficients on the rows of its instance.
pub(super) fn solution_of(model: &Model, machine: &Machine, instance: &Instance) -> Solution {
    let rows: Vec<usize> = machine.support().iter().map(|&j| model.support_rows()[j]).collect();
    let coefficient = |row: &usize| rows.binary_search(row).map_or(0.0, |k| machine.coefficients()[k]);
    let a = DVector::from_iterator(instance.rows.len(), instance.rows.iter().map(coefficient));
    Solution { a, b: DVector::from_column_slice(machine.bias()) }
}

impl Solution {
    /// The coefficients of a regression or two-class model, on the rows of its instance.
    pub fn of(model: &Model, instance: &Instance) -> Self {
        solution_of(model, &model.machines()[0], instance)
    }
}
