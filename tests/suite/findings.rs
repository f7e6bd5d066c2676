//! Inputs that the fuzzers and the long run found.

use representer::Problem;
use representer::bias::Bias;
use representer::kernel::Matern;
use representer::loss::Piecewise;
use representer::oracle::laws::{Probe, check_probe};
use representer::oracle::{Case, Dice, check_agreement};

fn case(name: &str) -> Case {
    Case::new(&mut Dice::from_bytes(&std::fs::read(format!("tests/data/findings/{name}")).unwrap()))
}

/// The bias alone fits every row, but only with coefficients whose last bits leave residuals.
#[test]
fn a_huge_linear_bias_stalls_at_its_own_rounding() {
    let check = check_agreement(&case("huge-linear-bias")).unwrap().unwrap();
    assert!(check.certificate.objective() < 1e-12 && check.certificate.dual_objective() <= 0.0);
}

/// Taking a nearly dependent column early made rounding noise look like more columns.
#[test]
fn a_nearly_collinear_bias_does_not_derail_the_solver() {
    assert!(check_agreement(&case("nearly-collinear-bias")).unwrap().unwrap().certificate.relative_gap() < 1e-6);
}

/// A singular value of the bias is 4e-14 of the largest, so the optimum needs more than `f64`.
#[test]
fn a_bias_of_unclear_rank_is_not_certified() {
    let case = case("bias-of-unclear-rank");
    assert!(matches!(case.problem().unwrap().fit(), Err(representer::FitError::Unfinished(_))));
    assert!(check_agreement(&case).unwrap().is_none());
}

/// The root lay within one rounding of a knot, and was taken to be on the linear piece beyond it.
#[test]
fn the_construction_keeps_to_its_piece_beside_a_knot() {
    let loss = Piecewise::soft_epsilon_insensitive(1_623.443_383_904_912_3, 22_493.455_428_752_93).unwrap();
    let far = [1e12 + 1.0, 1.0];
    check_probe(&loss, &Probe { u: far, v: far, t: -1.0, rho: 1e6, c: 1e6 }).unwrap();
}

/// With `ρ` far above `R`, a per cent of the curvature is less than one rounding of the map's slope.
#[test]
fn the_law_of_the_slope_allows_for_its_rounding() {
    let (loss, size) =
        (Piecewise::soft_epsilon_insensitive(0.0, 2_597.418_151_847_831_7).unwrap(), 468_369.099_917_126_3);
    check_probe(&loss, &Probe { u: [0.0; 2], v: [0.0; 2], t: -1.0, rho: size, c: size }).unwrap();
}

/// The bias can fit both rows, but the first forecast of Newton's method moves neither.
#[test]
fn a_forecast_that_moves_nothing_is_not_taken_for_the_end() {
    let loss = Piecewise::soft_epsilon_insensitive(0.051, 40.0).unwrap();
    let builder = Problem::builder(&[[0.75], [-0.5]], [0.5, 1.25]).loss(loss).bias(Bias::Linear);
    let problem = builder.kernel(Matern::new(0.0316, 0.5).unwrap()).c(1.3e-4).build().unwrap();
    assert!(problem.fit().unwrap().model().support_rows().is_empty());
}
