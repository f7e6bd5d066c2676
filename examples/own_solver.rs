//! Checks a solver of your own with the oracle. In your crate, make `main` a test.

use nalgebra::{DMatrix, DVector};
use representer::loss::LossSpec;
use representer::oracle::{self, Case, Tally, Violation};
use representer::reference::{Instance, Solution};

/// Kernel ridge regression with no bias: `(K + ridge/c)·a = y`, where `ridge` ought to be 1.
fn solve_ridge(instance: &Instance, ridge: f64) -> Option<Solution> {
    let matrix = &instance.kernel + DMatrix::from_diagonal(&instance.c.map(|c| ridge / c));
    Some(Solution { a: matrix.cholesky()?.solve(&instance.y), b: DVector::zeros(0) })
}

fn check(ridge: f64) -> Result<Tally, Violation> {
    let applies = |case: &Case, instance: &Instance| case.loss == LossSpec::Squared && instance.psi.ncols() == 0;
    oracle::check_solver(0..2000, |case, instance| applies(case, instance).then(|| solve_ridge(instance, ridge))?)
}

fn main() -> Result<(), Violation> {
    let tally = check(1.0)?;
    // One case in 36 has this loss and bias.
    tally.require_skips_under(0.985)?;
    println!("the solver is right on all {} problems that it takes", tally.checked);
    Ok(())
}

#[test]
fn the_ridge_solver_passes_the_oracle() {
    main().unwrap();
}

#[test]
fn a_slightly_wrong_ridge_is_caught() {
    assert_eq!(check(1.02).unwrap_err().claim, "the answer is optimal");
}
