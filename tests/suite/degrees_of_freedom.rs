//! Section 6 of the paper: the formulas for the degrees of freedom, against refits and simulation.

use approx::assert_abs_diff_eq;
use nalgebra::{DMatrix, DVector, dmatrix, dvector};
use representer::bias::Bias;
use representer::loss::LossSpec;
use representer::reference::df::{self, OneSided};
use representer::reference::{Instance, fixed_point};

use crate::references::{Draws, instances, plain, reason, with_intercept};

const EPSILON: f64 = 0.2;
const SHARP: LossSpec = LossSpec::EpsilonInsensitive { epsilon: EPSILON };
const LOSSES: [LossSpec; 7] = [
    LossSpec::Squared,
    LossSpec::Huber { delta: 0.4 },
    SHARP,
    soft(3.0),
    LossSpec::SymmetricLogistic { epsilon: 0.3 },
    LossSpec::Ultraflat { epsilon: 0.1, sharpness: 2.5 },
    LossSpec::Pinball { quantile: 0.37 },
];

const fn soft(sharpness: f64) -> LossSpec {
    LossSpec::SoftEpsilonInsensitive { epsilon: EPSILON, sharpness }
}

fn analytic(instance: &Instance) -> f64 {
    df::by_formula(instance, &fixed_point::solve(instance).unwrap()).unwrap()
}

fn numerical(instance: &Instance) -> OneSided {
    df::finite_differences(instance, 1e-6, fixed_point::solve).unwrap()
}

fn with_loss(instance: &Instance, loss: LossSpec) -> Instance {
    Instance { loss: loss.build().unwrap(), ..instance.clone() }
}

/// The part of `K` for the rows whose absolute residual lies from `low` to `high`.
fn kernel_between(instance: &Instance, low: f64, high: f64) -> DMatrix<f64> {
    let residuals = &instance.y - instance.fitted(&fixed_point::solve(instance).unwrap());
    let rows: Vec<usize> = (0..residuals.len()).filter(|&i| (low..high).contains(&residuals[i].abs())).collect();
    instance.kernel.select_rows(&rows).select_columns(&rows)
}

fn kernel_on_kinks(instance: &Instance) -> DMatrix<f64> {
    kernel_between(instance, EPSILON - 1e-9, EPSILON + 1e-9)
}

#[test]
fn refits_and_formulas_give_the_df_of_the_reference_cases() {
    let (mut by_refits, mut by_formula, mut reasons) = (0, 0, Vec::new());
    for (case, instance) in instances() {
        let Some(expected) = case.expected.df else { continue };
        println!("{}", case.name);
        let OneSided { left, right } = df::finite_differences(&instance, 1e-4, fixed_point::solve).unwrap();
        // A one-sided quotient errs by the order of the step, and their mean by its square.
        assert_abs_diff_eq!(left, right, epsilon = 1e-2);
        assert_abs_diff_eq!(f64::midpoint(left, right), expected, epsilon = 1e-5);
        by_refits += 1;
        match df::by_formula(&instance, &fixed_point::solve(&instance).unwrap()) {
            Ok(found) => {
                assert_abs_diff_eq!(found, expected, epsilon = 1e-7);
                by_formula += 1;
            }
            declined => reasons.push(reason(declined)),
        }
    }
    let count = |words: &str| reasons.iter().filter(|reason| reason.contains(words)).count();
    assert_eq!([by_refits, by_formula, count("constant bias"), count("singular")], [39, 25, 12, 2]);
}

#[test]
fn analytic_equals_numerical_with_and_without_a_bias() {
    let mut draws = Draws(11);
    for loss in LOSSES {
        for (bias, c) in [(Bias::None, 0.3), (Bias::None, 8.0), (Bias::Constant, 0.7), (Bias::Constant, 5.0)] {
            let mut instance = draws.instance(11, loss, true, bias, c);
            instance.c.apply(|c| *c *= 0.5 + draws.uniform());
            let (expected, OneSided { left, right }) = (analytic(&instance), numerical(&instance));
            assert_abs_diff_eq!([left, right][..], [expected; 2][..], epsilon = 1e-4);
        }
    }
}

#[test]
fn quadratic_pieces_have_the_closed_forms() {
    let mut draws = Draws(12);
    // Each loss with its curvature, and the absolute residuals at which it is quadratic.
    let pieces = [
        (LossSpec::Squared, 1.0, 0.0, f64::INFINITY),
        (LossSpec::Huber { delta: 0.4 }, 1.0, 0.0, 0.4),
        (soft(3.0), 3.0, EPSILON, EPSILON + 1.0 / 3.0),
    ];
    for (loss, curvature, low, high) in pieces {
        for round in 0..20 {
            let (bias, c) = ([Bias::None, Bias::Constant][round % 2], 0.2 + 5.0 * draws.uniform());
            let instance = draws.instance(20, loss, round % 4 < 2, bias, c);
            let kernel = kernel_between(&instance, low, high);
            let inverse =
                (&kernel + DMatrix::identity(kernel.nrows(), kernel.nrows()) / (curvature * c)).try_inverse().unwrap();
            let for_bias =
                if bias == Bias::None { 0.0 } else { 1.0 - (&inverse * &kernel * &inverse).sum() / inverse.sum() };
            assert_abs_diff_eq!(analytic(&instance), (kernel * inverse).trace() + for_bias, epsilon = 1e-9);
        }
    }
}

#[test]
fn the_sharp_loss_counts_its_kinks_and_the_soft_ones_tend_to_that() {
    let mut draws = Draws(13);
    for round in 0..12 {
        let instance = draws.instance(15, SHARP, true, [Bias::None, Bias::Constant][round % 2], 2.0);
        let kinks = kernel_on_kinks(&instance).nrows() as f64;
        assert!(kinks > 0.0);
        assert_abs_diff_eq!(analytic(&instance), kinks, epsilon = 1e-9);
        let ultraflat = |sharpness| LossSpec::Ultraflat { epsilon: EPSILON, sharpness };
        for family in [soft, ultraflat] {
            let [far, near] = [1e4, 1e6].map(|sharpness| kinks - analytic(&with_loss(&instance, family(sharpness))));
            assert!(0.0 < near && near < 1e-3 && near < far / 50.0, "{far} then {near}");
        }
    }
}

#[test]
fn the_soft_df_tends_to_the_rank_formula() {
    let (mut draws, mut deficient, mut outside_range) = (Draws(14), 0, 0);
    for round in 0..24 {
        let bias = [Bias::None, Bias::Constant][round % 2];
        let once = draws.instance(9, SHARP, round % 4 < 2, bias, 1.5);
        // With every row twice over, the kernel matrix of the kinks is singular.
        let rows: Vec<usize> = (0..18).map(|i| i % 9).collect();
        let twice = plain(once.kernel.select_rows(&rows).select_columns(&rows), once.y.select_rows(&rows), SHARP, 1.5);
        let instance = Instance { psi: once.psi.select_rows(&rows), ..twice };
        let kernel = kernel_on_kinks(&instance);
        let with_ones = if bias == Bias::None { kernel.clone() } else { kernel.clone().insert_column(0, 1.0) };
        let rank = with_ones.rank(1e-9);
        deficient += usize::from(rank < kernel.nrows());
        outside_range += usize::from(rank > kernel.rank(1e-9));
        assert_abs_diff_eq!(analytic(&with_loss(&instance, soft(1e5))), rank as f64, epsilon = 5e-3);
    }
    assert!(deficient == 24 && outside_range > 0, "{deficient}, {outside_range}");
}

#[test]
fn the_formulas_decline_where_their_hypotheses_fail() {
    let formula = |instance: &Instance| df::by_formula(instance, &fixed_point::solve(instance).unwrap());
    // Three equal rows on a kink: the rank is 1, which is neither one-sided sum.
    let equal_rows = plain(DMatrix::from_element(3, 3, 1.0), dvector![1.0, 1.0, 1.0], SHARP, 10.0);
    let OneSided { left, right } = df::finite_differences(&equal_rows, 1e-3, fixed_point::solve).unwrap();
    assert_abs_diff_eq!([left, right][..], [0.0, 3.0][..], epsilon = 1e-9);
    assert!(reason(formula(&equal_rows)).contains("singular"));

    for y in [EPSILON, EPSILON + 2.0, -EPSILON - 2.0] {
        let on_knot = plain(DMatrix::identity(2, 2) * 4.0, dvector![y, 1.0], SHARP, 0.5);
        assert!(reason(formula(&on_knot)).contains("knot"));
    }
    let beyond_tube = with_intercept(plain(DMatrix::identity(2, 2), dvector![-5.0, 5.0], SHARP, 1.0));
    let mut solution = fixed_point::solve(&beyond_tube).unwrap();
    solution.b[0] = 0.0;
    assert!(reason(df::theorem_4(&beyond_tube, &solution)).contains("0/0"));
    assert!(reason(df::theorem_3(&beyond_tube, &solution)).contains("without a bias"));
    assert!(reason(formula(&plain(dmatrix![1.0], dvector![1.0], LossSpec::Hinge, 1.0))).contains("regression"));
    assert!(reason(df::finite_differences(&equal_rows, 1e-20, fixed_point::solve)).contains("step"));
}

#[test]
fn a_knot_and_a_step_are_judged_to_the_last_digit() {
    // The targets span 3, so a row is on a knot within 3e-7 of it.
    let near = |distance: f64| {
        let instance =
            plain(dmatrix![4.0, 1.0; 1.0, 4.0], dvector![EPSILON + 2.5 + distance, EPSILON + 5.5], SHARP, 0.5);
        df::theorem_3(&instance, &fixed_point::solve(&instance).unwrap()).is_ok()
    };
    assert_eq!([-3.1e-7, -2.9e-7, 2.9e-7, 3.1e-7].map(near), [true, false, false, true]);
    // Floats are twice as far apart above 1 as below it.
    for y in [1.0, -1.0] {
        let instance = plain(dmatrix![1.0], dvector![y], LossSpec::Squared, 1.0);
        assert!(reason(df::finite_differences(&instance, 0.4 * f64::EPSILON, fixed_point::solve)).contains("step"));
        for (a, b) in [(dvector![0.5, 0.5], dvector![]), (dvector![0.5], dvector![0.0])] {
            assert!(
                reason(df::theorem_3(&instance, &representer::reference::Solution { a, b })).contains("another size")
            );
        }
    }
}

#[test]
fn df_is_unbiased_for_the_covariance_under_gaussian_noise() {
    const SAMPLES: usize = 1500;
    const DEVIATION: f64 = 0.5;
    let mut draws = Draws(15);
    for (loss, bias) in [(SHARP, Bias::None), (LossSpec::Huber { delta: 0.8 }, Bias::Constant), (soft(3.0), Bias::None)]
    {
        let truth = draws.instance(8, loss, true, bias, 1.0);
        // Any fixed centre leaves the covariance as it is, and this one makes its estimate less noisy.
        let centre = truth.fitted(&fixed_point::solve(&truth).unwrap());
        let mut total_df = 0.0;
        let errors = DVector::from_fn(SAMPLES, |_, _| {
            let noise = draws.normals(8) * DEVIATION;
            let sample = Instance { y: &truth.y + &noise, ..truth.clone() };
            let solution = fixed_point::solve(&sample).unwrap();
            let df = df::by_formula(&sample, &solution).unwrap();
            total_df += df;
            df - (sample.fitted(&solution) - &centre).dot(&noise) / DEVIATION.powi(2)
        });
        let (standard_error, mean_df) = ((errors.variance() / SAMPLES as f64).sqrt(), total_df / SAMPLES as f64);
        assert!(errors.mean().abs() < 3.0 * standard_error, "{loss:?}: {} ± {standard_error}", errors.mean());
        assert!(standard_error < 0.02 * mean_df, "too noisy to show a bias: {standard_error} on {mean_df}");
    }
}
