//! How much work the iterations take. A wrong step length or Hessian still converges, but slowly.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use approx::assert_relative_eq;
use nalgebra::{DMatrix, dvector};
use representer::bias::Bias;
use representer::loss::LossSpec;
use representer::reference::fixed_point::{self, Iteration, Order};
use representer::reference::{Declined, Instance, Solution, dual_qp, smooth};

use super::{Draws, LOSSES, plain, with_intercept};
use crate::support::Bare;

/// How often each row is mapped, on average over every loss with and without a bias.
fn passes(c: f64, kernel_scale: f64, solve: impl Fn(&Instance) -> Result<Solution, Declined>) -> usize {
    let mut draws = Draws(6);
    let one_problem = |round: usize| {
        let instance = draws.instance(
            12,
            LOSSES[round % 12],
            true,
            [Bias::None, Bias::Constant][round / 12 % 2],
            c / kernel_scale,
        );
        let loss = Arc::new(Bare::new(instance.loss.clone()));
        solve(&Instance { loss: loss.clone(), kernel: &instance.kernel * kernel_scale, ..instance }).unwrap();
        loss.maps.load(Ordering::Relaxed)
    };
    (0..72).map(one_problem).sum::<usize>() / (72 * 12)
}

#[test]
fn each_iteration_keeps_to_its_budget_at_any_scale() {
    let by_rows = |instance: &Instance| {
        fixed_point::iterate(instance, Iteration { order: Order::RowByRow, delta: 1.0, max_sweeps: 20_000 })
    };
    for scale in [1e-3, 1e3] {
        let found = [
            passes(0.05, scale, fixed_point::solve),
            passes(300.0, scale, fixed_point::solve),
            passes(0.05, scale, smooth::solve),
            passes(300.0, scale, smooth::solve),
            passes(0.05, scale, by_rows),
            passes(3.0, scale, by_rows),
        ];
        // About a tenth above what they take. Where the line search meets rounding varies more.
        let budgets = [95, 95, 800, 400, 52, 120];
        assert!(found.iter().zip(budgets).all(|(&found, budget)| found <= budget), "{found:?}");
    }
}

#[test]
fn the_safe_delta_counts_the_term_that_holds_the_bias() {
    // τ = 1 + 1/c = 1.25 is spread over the matrix, whose eigenvalues become 1 and 1 + τ.
    let instance = with_intercept(plain(DMatrix::identity(2, 2), dvector![1.0, 2.0], LossSpec::Squared, 4.0));
    assert_relative_eq!(fixed_point::safe_delta(&instance), 2.25 / 1.625, max_relative = 1e-14);
}

#[test]
fn the_dual_answers_most_problems_with_a_huge_c() {
    let mut draws = Draws(7);
    let losses = LOSSES.into_iter().filter(|loss| !matches!(loss, LossSpec::Ultraflat { .. })).cycle().take(330);
    let mut answers = |(round, loss): (usize, LossSpec)| {
        dual_qp::solve(&draws.instance(14, loss, round % 2 == 0, Bias::Constant, 1e6)).is_ok()
    };
    let count = losses.enumerate().filter(|&problem| answers(problem)).count();
    assert!(count >= 320, "{count}");
}
