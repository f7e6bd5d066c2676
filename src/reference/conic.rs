//! A conic program in its natural units, and Clarabel's solution of it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolution, DefaultSolver, IPSolver, SupportedConeT};
use nalgebra::{DMatrix, DVector};

use super::Declined;
use super::matrices::largest;
use crate::Interval;

/// Each attempt measures the variables and the objective by what the one before it found.
const ATTEMPTS: usize = 3;
/// Beyond what Clarabel always reaches, so that it goes as far as it can. Its status is not relied on.
const TARGET: f64 = 1e-14;

/// `constant + Σ factor·x[variable]`.
pub(super) struct Affine(pub f64, pub Vec<(usize, f64)>);

/// `minimise ½·xᵀPx + qᵀx`, with affine functions of `x` confined to cones. `P` and the equations
/// involve only the leading variables, one for each row of the instance.
pub(super) struct Program {
    quadratic: DMatrix<f64>,
    linear: Vec<f64>,
    n_equations: usize,
    constraints: Vec<Affine>,
    cones: Vec<SupportedConeT<f64>>,
}

impl Program {
    /// Starts with the leading variables, and the equations `normalsᵀ·x = 0`.
    pub fn new(quadratic: DMatrix<f64>, linear: &DVector<f64>, normals: &DMatrix<f64>) -> Self {
        let equation = |j| Affine(0.0, normals.column(j).iter().map(|entry| -entry).enumerate().collect());
        let (n_equations, linear) = (normals.ncols(), linear.as_slice().to_vec());
        let constraints = (0..n_equations).map(equation).collect();
        Self { quadratic, linear, n_equations, constraints, cones: vec![SupportedConeT::ZeroConeT(n_equations)] }
    }

    /// Adds a variable with this cost, and returns its position.
    pub fn variable(&mut self, cost: f64) -> usize {
        self.linear.push(cost);
        self.linear.len() - 1
    }

    pub fn add_cost(&mut self, variable: usize, cost: f64) {
        self.linear[variable] += cost;
    }

    /// Adds `curvature·x²/2` for a leading variable.
    pub fn add_curvature(&mut self, variable: usize, curvature: f64) {
        self.quadratic[(variable, variable)] += curvature;
    }

    pub fn non_negative(&mut self, value: Affine) {
        self.constraints.push(value);
        self.cones.push(SupportedConeT::NonnegativeConeT(1));
    }

    pub fn confine(&mut self, variable: usize, bounds: Interval) {
        for (end, side) in [(bounds.low, 1.0), (bounds.high, -1.0)] {
            if end.is_finite() {
                self.non_negative(Affine(-side * end, vec![(variable, side)]));
            }
        }
    }

    /// Adds `p·ln(p/c)` to the objective, as the least `e` with `p·exp(−e/p) ≤ c`.
    pub fn add_entropy(&mut self, p: Affine, c: f64) {
        let bound = self.variable(1.0);
        self.constraints.extend([Affine(0.0, vec![(bound, -1.0)]), p, Affine(c, Vec::new())]);
        self.cones.push(SupportedConeT::ExponentialConeT());
    }

    /// Hands `verify` the leading variables and the multipliers of the equations, until it accepts
    /// them. `size` is a first guess at the size of the variables.
    pub fn solve<T>(
        &self,
        size: f64,
        verify: impl Fn(DVector<f64>, DVector<f64>) -> Result<T, Declined>,
    ) -> Result<T, Declined> {
        let (mut unit, mut cost_unit) = (size, size);
        let mut outcome = Err(Declined::NotConverged("Clarabel failed".into()));
        for _ in 0..ATTEMPTS {
            let Some(found) = self.run(unit, cost_unit) else { break };
            let x = DVector::from_column_slice(&found.x[..self.quadratic.nrows()]) * unit;
            let multipliers = DVector::from_column_slice(&found.z[..self.n_equations]) * (cost_unit / unit);
            (unit, cost_unit) = (largest(&x), self.linear.iter().zip(&x).map(|(q, x)| (q * x).abs()).sum());
            outcome = verify(x, multipliers);
            if outcome.is_ok() || !unit.is_normal() || !cost_unit.is_normal() {
                break;
            }
        }
        outcome
    }

    /// Solves for `x / unit`, with the objective divided by `cost_unit`.
    fn run(&self, unit: f64, cost_unit: f64) -> Option<DefaultSolution<f64>> {
        let (n, width) = (self.quadratic.nrows(), self.linear.len());
        let upper = (0..n).flat_map(|j| (0..=j).map(move |i| (i, j, self.quadratic[(i, j)] * unit * unit / cost_unit)));
        let rows = self.constraints.iter().enumerate();
        let terms = rows.flat_map(|(i, Affine(_, terms))| terms.iter().map(move |&(j, factor)| (i, j, -factor)));
        let (p, a) = (sparse(width, width, upper), sparse(self.constraints.len(), width, terms));
        let q: Vec<f64> = self.linear.iter().map(|cost| cost * unit / cost_unit).collect();
        let b: Vec<f64> = self.constraints.iter().map(|Affine(constant, _)| constant / unit).collect();
        let settings = DefaultSettings {
            verbose: false,
            tol_gap_abs: TARGET,
            tol_gap_rel: TARGET,
            tol_feas: TARGET,
            // The defaults suit a target of 1e-8.
            static_regularization_constant: 1e-10,
            iterative_refinement_reltol: 1e-15,
            iterative_refinement_abstol: 1e-15,
            // On top of the units chosen here, it makes large `C` fail ten times as often.
            equilibrate_enable: false,
            ..DefaultSettings::default()
        };
        let mut solver = DefaultSolver::new(&p, &q, &a, &b, &self.cones, settings).ok()?;
        // Clarabel asserts that its iterates stay inside the cones, which rounding can break.
        catch_unwind(AssertUnwindSafe(|| solver.solve())).ok()?;
        Some(solver.solution)
    }
}

fn sparse(height: usize, width: usize, entries: impl Iterator<Item = (usize, usize, f64)>) -> CscMatrix<f64> {
    let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = entries.collect();
    if values.is_empty() {
        return CscMatrix::zeros((height, width));
    }
    CscMatrix::new_from_triplets(height, width, rows, columns, values)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use nalgebra::{dmatrix, dvector};

    use super::*;

    /// The answers that are offered for `minimise x² − pull·x` on `[0.001, 10]`, until one is taken.
    fn offers(pull: f64, size: f64, is_taken: bool) -> Vec<f64> {
        let (mut program, offers) =
            (Program::new(dmatrix![2.0], &dvector![-pull], &DMatrix::zeros(1, 0)), RefCell::new(Vec::new()));
        program.confine(0, Interval::new(1e-3, 10.0));
        let outcome = program.solve(size, |x, _| {
            offers.borrow_mut().push(x[0]);
            is_taken.then_some(()).ok_or(Declined::NotConverged(String::new()))
        });
        assert_eq!(outcome.is_ok(), is_taken);
        offers.into_inner()
    }

    #[test]
    fn it_tries_again_only_while_it_has_new_units_to_try() {
        assert_eq!(
            [offers(6.0, 1.0, true), offers(6.0, 1.0, false), offers(0.0, 1.0, false)].map(|found| found.len()),
            [1, 3, 1]
        );
        approx::assert_relative_eq!(offers(2e-2, 1e3, false)[2], 1e-2, max_relative = 1e-10);
    }
}
