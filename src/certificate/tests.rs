//! The checker against figures worked by hand.

use std::sync::Mutex;

use approx::assert_relative_eq;

use super::*;
use crate::bias::Bias;
use crate::data::Features;
use crate::gram::{self, Block, Gram, Precision, Product};
use crate::kernel::Linear;
use crate::loss::{Loss, LossSpec, Piecewise, Task};
use crate::numeric::{Interval, ROUNDING};

/// `max(0, 1 − f) + ½‖h‖²` on the one point `x = 1`, as regression.
fn check(bias: Bias, a: f64, b: &[f64]) -> Certificate {
    let builder = Problem::builder(&[[1.0]], [1.0]).loss(Piecewise::epsilon_insensitive(0.0).unwrap());
    let problem = builder.kernel(Linear).bias(bias).c(1.0).build().unwrap();
    let part = problem.part(0);
    let gram = gram::between(part.kernel, part.rows(), part.centres());
    let mut checker = Checker::new(&part, gram.as_ref(), 1e-6);
    checker.propose(&[0.25]);
    checker.propose(&[a]);
    checker.check(b).certificate
}

#[test]
fn the_bound_on_h_is_attained() {
    let rough = check(Bias::None, 0.9, &[]);
    assert_relative_eq!(rough.objective(), 0.505, max_relative = 1e-14);
    assert_relative_eq!(rough.gap(), 0.01, max_relative = 1e-12);
    assert_relative_eq!(rough.error_bound(), 1.0 - 0.9, max_relative = 1e-12);
    assert!(!rough.is_certified() && check(Bias::None, 1.0, &[]).is_certified());
}

#[test]
fn infeasible_coefficients_never_pass() {
    // Each row's share of the gap is 0 here, yet the optimum is 0 and the objective ⅛.
    let unbalanced = check(Bias::Constant, 0.5, &[0.5]);
    assert!(!unbalanced.is_feasible() && !unbalanced.is_certified());
    assert_eq!((unbalanced.objective(), unbalanced.dual_objective()), (0.125, 0.0));
    assert!(!check(Bias::None, 1.0 + f64::EPSILON, &[]).is_certified());
    assert!(!check(Bias::None, f64::NAN, &[]).is_certified());
    assert!(!check(Bias::Constant, 0.0, &[f64::NAN]).is_certified());
}

#[test]
fn an_infeasible_model_has_only_strong_convexity_to_bound_it() {
    let outside = check(Bias::None, 2.0, &[]);
    assert_relative_eq!([outside.gap(), outside.error_bound()][..], [3.0, 6_f64.sqrt()][..], max_relative = 1e-15);
}

/// `K = 4·I`, whose quick products are said to be off by `error`. It notes what it was asked for.
struct Spy {
    size: usize,
    error: fn(usize) -> f64,
    calls: Mutex<Vec<(Precision, usize, usize)>>,
}

impl Spy {
    fn new(size: usize, error: fn(usize) -> f64) -> Self {
        Self { size, error, calls: Mutex::default() }
    }

    /// The precision, rows and columns of each product since the last look.
    fn calls(&self) -> Vec<(Precision, usize, usize)> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }
}

impl Gram for Spy {
    fn diagonal(&self) -> Vec<f64> {
        vec![4.0; self.size]
    }

    fn block(&self, _: &[usize], _: &[usize], _: Block<'_>) {
        unreachable!("the checker needs only products");
    }

    fn product(&self, rows: &[usize], columns: &[usize], coefficients: &[f64], precision: Precision) -> Product {
        self.calls.lock().unwrap().push((precision, rows.len(), columns.len()));
        let value = |i: &usize| columns.binary_search(i).map_or(0.0, |k| 4.0 * coefficients[k]);
        let error = |&i: &usize| if precision == Precision::Careful { 0.0 } else { (self.error)(i) };
        Product { values: rows.iter().map(value).collect(), errors: rows.iter().map(error).collect() }
    }
}

fn problem(y: &[f64], loss: LossSpec, c: f64) -> Problem {
    let x = Features::dense((0..y.len()).map(|i| i as f64).collect::<Vec<_>>(), 1).unwrap();
    let builder = Problem::builder(x, y).shared(
        loss.build().unwrap(),
        std::sync::Arc::new(Linear),
        std::sync::Arc::new(Bias::None),
    );
    builder.c(c).build().unwrap()
}

#[test]
fn the_allowance_is_the_worse_end_of_the_doubt() {
    // The row is on its kink with t = a/3, so the gap rises by c·(¾ − t) on one side and c·(t + ¼) on the other.
    for (a, steeper) in [(0.3, 0.65), (1.5, 0.75)] {
        let (problem, spy) = (problem(&[4.0 * a], LossSpec::Pinball { quantile: 0.75 }, 3.0), Spy::new(1, |_| 1e-3));
        let part = problem.part(0);
        let mut checker = Checker::new(&part, &spy, 0.5);
        checker.propose(&[a]);
        let (found, allowance) = (checker.check(&[]).certificate, 3.0 * steeper * 1e-3);
        let expected = [
            allowance,
            allowance,
            2.0 * a * a - allowance - 0.5 * a * 1e-3,
            allowance / (2.0 * a * a),
            (4.0 * allowance).sqrt(),
        ];
        let figures =
            [found.allowance(), found.gap(), found.dual_objective(), found.relative_gap(), found.error_bound()];
        assert_relative_eq!(figures[..], expected[..], max_relative = 1e-9);
    }
}

#[test]
fn a_residual_is_doubted_by_four_roundings() {
    // At t = 0 the share is c·|u|, and these roundings are whole units of its last place.
    let (problem, spy) = (problem(&[8.0], LossSpec::EpsilonInsensitive { epsilon: 0.0 }, 2.0), Spy::new(1, |_| 0.0));
    assert_eq!(
        Checker::new(&problem.part(0), &spy, 0.5).check(&[]).certificate.allowance(),
        2.0 * 4.0 * ROUNDING * 8.0
    );
}

#[test]
fn an_update_pays_for_what_changed_and_adds_its_errors() {
    let (problem, spy) = (problem(&[1.5; 400], LossSpec::Squared, 1.0), Spy::new(400, |_| 1e-15));
    let part = problem.part(0);
    let mut checker = Checker::new(&part, &spy, 0.5);
    let mut move_to = |changed: usize, value: f64, rest: f64| {
        checker.propose(&(0..400).map(|i| if i < changed { value } else { rest }).collect::<Vec<_>>());
        (spy.calls()[0].2, checker.errors()[0])
    };
    let step = |h: f64| 1e-15 + ROUNDING * h;
    assert_eq!(move_to(0, 0.0, 2.0), (400, step(8.0)));
    assert_eq!(move_to(319, 3.0, 2.0), (319, step(8.0) + step(12.0)));
    // From four fifths of the support on, or for a small product, it starts afresh.
    assert_eq!(move_to(320, 5.0, 2.0), (400, step(20.0)));
    assert_eq!(move_to(251, 5.0, 0.0), (149, step(20.0) + step(20.0)));
    assert_eq!(move_to(250, 5.0, 0.0), (250, step(20.0)));
    // So it does after an overflow.
    move_to(1, f64::MAX, 2.0);
    assert_eq!(move_to(1, 5.0, 2.0), (400, step(20.0)));
    assert_eq!(checker.check(&[]).largest_error(), step(20.0));
}

#[test]
fn only_the_rows_whose_rounding_stands_in_the_way_are_recomputed() {
    // At the optimum each row adds 2 to the objective, and 3.5 times its error to the doubt.
    let problem = problem(&[4.0; 10], LossSpec::EpsilonInsensitive { epsilon: 0.0 }, 2.0);
    let part = problem.part(0);
    let recomputed = |a: f64, tol: f64| {
        let spy = Spy::new(10, |i| if i < 3 { 1e-4 } else { 1e-5 });
        let mut checker = Checker::new(&part, &spy, tol);
        checker.propose(&[a; 10]);
        spy.calls();
        (checker.check(&[]).certificate.is_certified(), spy.calls())
    };
    // The doubt is 1.295e-3 in all. It is narrowed above a quarter of 20·tol, down to an eighth.
    assert_eq!(recomputed(1.0, 2.6e-4), (true, vec![]));
    assert_eq!(recomputed(1.0, 2.5e-4), (true, vec![(Precision::Careful, 2, 10)]));
    assert_eq!(recomputed(1.0, 5e-5), (true, vec![(Precision::Careful, 7, 10)]));
    assert_eq!(recomputed(0.9, 5e-5), (false, vec![]));
}

#[test]
fn a_wild_residual_counts_for_a_hundred_spreads_under_a_bounded_slope_alone() {
    let y = [-1.0, 0.5, 2.0, 1e6];
    let (cut, spread) = (|loss| scale::tempered_loss(&problem(&y, loss, 3.0).part(0), &y), 1.48 * 1.5);
    assert_relative_eq!(
        cut(LossSpec::EpsilonInsensitive { epsilon: 0.0 }),
        3.0 * (3.5 + 100.0 * spread),
        max_relative = 1e-14
    );
    assert_relative_eq!(cut(LossSpec::Squared), 1.5 * (5.25 + 1e12), max_relative = 1e-14);
}

#[test]
fn the_floor_is_the_loss_of_residuals_at_rounding() {
    let floor = |loss| scale::floor(&problem(&[-5.0, 5.0], loss, 3.0).part(0), 1e-6) / (1e7 * 6.0);
    let (unit, step) = (1.48 * 5.0, |start: f64| 1e-13 * (5.0 + start + 1.48 * 5.0) + 20.0 * f64::EPSILON);
    let cases = [
        (LossSpec::Squared, step(0.0).powi(2) / 2.0),
        (LossSpec::EpsilonInsensitive { epsilon: 2.0 }, step(2.0)),
        // A square through the loss at one unit, or at the end of its curve if that is further.
        (LossSpec::Ultraflat { epsilon: 2.0, sharpness: 4.0 }, (unit - 0.25) * (step(2.0) / unit).powi(2)),
        (LossSpec::Ultraflat { epsilon: 2.0, sharpness: 0.1 }, 10.0 * (step(2.0) / 20.0).powi(2)),
    ];
    for (loss, expected) in cases {
        assert_relative_eq!(floor(loss), expected, max_relative = 1e-3, epsilon = 0.0);
    }
}

/// `u²/2 + 5`, with this in place of the conjugate's `−5`.
#[derive(Debug)]
struct Raised(f64);

impl Loss for Raised {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn value(&self, u: f64) -> f64 {
        u * u / 2.0 + 5.0
    }

    fn derivatives(&self, u: f64) -> Interval {
        Interval::point(u)
    }

    fn knots(&self) -> Vec<f64> {
        Vec::new()
    }

    fn conjugate(&self, t: f64) -> f64 {
        t * t / 2.0 + self.0
    }
}

#[test]
fn a_loss_of_your_own_keeps_its_least_value_and_cannot_pass_by_nan() {
    let check = |loss: Raised, a: f64| {
        let (problem, spy) =
            (Problem::builder(&[[1.0]], [0.5]).loss(loss).c(3.0).build().unwrap(), Spy::new(1, |_| 0.0));
        let part = problem.part(0);
        let mut checker = Checker::new(&part, &spy, 0.25);
        checker.propose(&[a]);
        checker.check(&[0.5]).certificate
    };
    let unbalanced = check(Raised(-5.0), 1.0);
    assert_eq!((unbalanced.objective(), unbalanced.dual_objective(), unbalanced.tol()), (41.0, 15.0, 0.25));
    assert_eq!(check(Raised(f64::NAN), 0.0).gap(), f64::INFINITY);
}

#[test]
fn a_large_slope_pays_for_the_rounding_in_the_balance() {
    // The two rows at x = 2 are saturated, and their terms of Ψᵀa are ±2.
    let (x, loss) = ([[0.0], [0.0], [0.0], [2.0], [2.0]], Piecewise::epsilon_insensitive(0.5).unwrap());
    let problem = Problem::builder(&x, [0.0, 0.1, 0.2, 2e9 + 99.0, 2e9 - 99.0])
        .loss(loss)
        .bias(Bias::Linear)
        .c(1.0)
        .build()
        .unwrap();
    let (part, spy) = (problem.part(0), Spy::new(5, |_| 0.0));
    let mut checker = Checker::new(&part, &spy, 0.5);
    checker.propose(&part.merged(&[0.0, 0.0, 0.0, 1.0, -1.0]));
    assert_relative_eq!(
        checker.check(&[0.0, 1e9]).certificate.allowance(),
        1e9 * 4.0 * f64::EPSILON,
        max_relative = 1e-12
    );
}

#[test]
fn the_dual_objective_allows_for_the_rounding_of_a_residual() {
    // The row is saturated, so its share of the gap is 0 on either side of its residual of 1024.
    let (problem, spy) =
        (problem(&[1032.0], LossSpec::EpsilonInsensitive { epsilon: 1023.0 }, 2.0), Spy::new(1, |_| 0.0));
    let part = problem.part(0);
    let mut checker = Checker::new(&part, &spy, 0.5);
    checker.propose(&[2.0]);
    let found = checker.check(&[]).certificate;
    assert_eq!((found.gap(), found.objective()), (0.0, 10.0));
    assert_relative_eq!(
        10.0 - found.dual_objective(),
        4.0 * ROUNDING * 2.0 * 1024.0,
        max_relative = 0.01,
        epsilon = 0.0
    );
}
