//! The iteration of Theorem 1 and the smooth function of Theorem 2.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use nalgebra::{DMatrix, DVector, dmatrix, dvector};
use representer::bias::Bias;
use representer::loss::LossSpec;
use representer::reference::fixed_point::{self, Iteration, Order};
use representer::reference::{Declined, Solution, smooth};

use super::{Draws, LOSSES, plain, reason, with_intercept};

#[test]
fn plain_iteration_converges_in_either_order_with_any_bias() {
    let mut draws = Draws(3);
    for (loss, bias) in
        LOSSES.into_iter().flat_map(|loss| [Bias::None, Bias::Constant, Bias::Linear].map(|b| (loss, b)))
    {
        let instance = draws.instance(16, loss, true, bias, 1.5);
        let optimum = instance.objective(&fixed_point::solve(&instance).unwrap());
        for (order, delta) in [(Order::Simultaneous, fixed_point::safe_delta(&instance)), (Order::RowByRow, 1.0)] {
            let solution = fixed_point::iterate(&instance, Iteration { order, delta, max_sweeps: 20_000 }).unwrap();
            assert_relative_eq!(instance.objective(&solution), optimum, max_relative = 1e-10);
            assert!([0.1, 1.0, 30.0].iter().all(|&delta| fixed_point::residual(&instance, &solution, delta) < 1e-10));
        }
    }
}

#[test]
fn simultaneous_steps_diverge_below_half_the_safe_delta() {
    let instance = plain(DMatrix::from_element(3, 3, 1.0), dvector![1.0, 1.0, 1.0], LossSpec::Squared, 10.0);
    assert_relative_eq!(fixed_point::safe_delta(&instance), 3.0, max_relative = 1e-14);
    let mut point = Solution { a: DVector::zeros(3), b: DVector::zeros(0) };
    for expected in [0.91, -0.74, 2.26, -3.20] {
        point.a = fixed_point::step(&instance, &point, 1.0);
        assert_abs_diff_eq!(point.a[0], expected, epsilon = 0.005);
    }
    let run = |order, delta| fixed_point::iterate(&instance, Iteration { order, delta, max_sweeps: 5000 });
    assert!(matches!(run(Order::Simultaneous, 1.0), Err(Declined::NotConverged(_))));
    for (order, delta) in [(Order::Simultaneous, 1.53), (Order::RowByRow, 1.0)] {
        assert_abs_diff_eq!(run(order, delta).unwrap().a, DVector::from_element(3, 1.0 / 3.1), epsilon = 1e-11);
    }
    assert!([0.0, f64::INFINITY].iter().all(|&delta| reason(run(Order::RowByRow, delta)).contains("delta")));
}

#[test]
fn the_residual_and_the_gap_measure_a_wrong_answer() {
    let instance = plain(dmatrix![1.0], dvector![-1.0], LossSpec::Hinge, 1.0);
    let at = |a: f64, b: &[f64]| Solution { a: dvector![a], b: DVector::from_column_slice(b) };
    assert_abs_diff_eq!(instance.objective(&at(-0.9, &[])), 0.505, epsilon = 1e-15);
    assert_abs_diff_eq!(instance.dual_objective(&at(-0.9, &[])), 0.495, epsilon = 1e-15);
    assert_abs_diff_eq!(instance.gap(&at(-0.9, &[])), 0.01, epsilon = 1e-15);
    assert_abs_diff_eq!(fixed_point::residual(&instance, &at(-0.9, &[]), 4.0), 0.025, epsilon = 1e-15);
    assert!(instance.gap(&at(-1.0 - f64::EPSILON, &[])) < 1e-15);
    assert_eq!([-1.0 - 1e-12, 1e-12].map(|a| instance.gap(&at(a, &[]))), [f64::INFINITY; 2]);
    // Here the row is content, and only `Ψᵀa` is wrong.
    let (instance, unbalanced) = (with_intercept(instance), at(-0.5, &[-0.5]));
    assert_eq!((instance.gap(&unbalanced), fixed_point::residual(&instance, &unbalanced, 1.0)), (0.0, 0.5));
}

#[test]
fn phi_has_the_stated_gradient_and_one_minimum_for_every_delta() {
    let mut draws = Draws(4);
    for loss in LOSSES {
        let instance = draws.instance(8, loss, true, Bias::Constant, 2.0);
        let (limit, optimum) = (smooth::delta_limit(&instance).unwrap(), fixed_point::solve(&instance).unwrap());
        for delta in [0.1 * limit, 0.95 * limit] {
            let phi = smooth::Phi::new(&instance, delta).unwrap();
            let value = |point: &DVector<f64>| phi.value(&point.rows(0, 8).into(), &point.rows(8, 1).into());
            let point = draws.normals(9);
            let gradient = phi.gradient(&point.rows(0, 8).into(), &point.rows(8, 1).into());
            for k in 0..9 {
                let step = DVector::from_fn(9, |j, _| if j == k { 1e-6 } else { 0.0 });
                assert_abs_diff_eq!(
                    (value(&(&point + &step)) - value(&(&point - &step))) / 2e-6,
                    gradient[k],
                    epsilon = 1e-5
                );
            }
            assert_eq!(value(&DVector::zeros(9)), 0.0);
            let z = instance.kernel.diagonal().component_mul(&optimum.a) * delta - instance.fitted(&optimum);
            assert!(phi.gradient(&z, &optimum.b).amax() < 1e-10);
            assert_abs_diff_eq!(phi.minimise().unwrap().a, optimum.a, epsilon = 1e-9);
        }
        for delta in [0.0, 1.01 * limit, f64::NAN] {
            assert!(reason(smooth::Phi::new(&instance, delta)).contains("0 < delta <"));
        }
    }
}
