//! What a fit promises through the library.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use representer::bias::Bias;
use representer::kernel::{Linear, Rbf};
use representer::loss::{Logistic, LossName, Piecewise, Task};
use representer::problem::{ClassWeights, ProblemBuilder};
use representer::{Certified, Error, Features, FitError, Options, Problem, Settings, Stop, Unfinished};

use crate::support::{Random, wavy};

fn fit(builder: ProblemBuilder) -> Certified {
    builder.build().unwrap().fit().unwrap()
}

fn with_loss(loss: LossName) -> Settings {
    Settings { loss: Some(loss), ..Settings::default() }
}

fn unfinished(result: Result<Certified, FitError>) -> Unfinished {
    match result {
        Err(FitError::Unfinished(fit)) => *fit,
        other => panic!("expected an unfinished fit, not {other:?}"),
    }
}

/// Three overlapping blobs, labelled 2, 5 and 9.
fn blobs(rows: usize) -> (Features, Vec<f64>) {
    let mut random = Random(5);
    let centres = [[0.0, 0.0], [3.0, 0.0], [0.0, 3.0]];
    let x: Vec<[f64; 2]> = (0..rows).map(|i| centres[i % 3].map(|centre| centre + random.noise())).collect();
    (x[..].into(), (0..rows).map(|i| [2.0, 5.0, 9.0][i % 3]).collect())
}

#[test]
fn neither_threads_nor_row_order_change_a_bit() {
    for loss in [LossName::EpsilonInsensitive, LossName::Logistic] {
        let (x, y) = wavy(loss.task(), 2500, 4, 1);
        let reversed: Vec<usize> = (0..y.len()).rev().collect();
        let fit_on = |x: Features, y: Vec<f64>, threads| {
            let problem =
                Problem::builder(x, y).settings(with_loss(loss)).kernel(Rbf::new(0.3).unwrap()).build().unwrap();
            problem.fit_with(&Options { threads: Some(threads), ..Options::default() }).unwrap()
        };
        let (first, again) = (fit_on(x.clone(), y.clone(), 2), fit_on(x.clone(), y.clone(), 2));
        assert_eq!(first.model().machines(), again.model().machines());
        assert_eq!(first.model().machines(), fit_on(x.clone(), y.clone(), 3).model().machines());
        let backwards = fit_on(x.copy_rows(&reversed), y.into_iter().rev().collect(), 2);
        assert_eq!(first.certificate(), backwards.certificate());
    }
}

#[test]
fn a_row_gets_the_same_prediction_in_any_batch() {
    let (x, y) = blobs(300);
    for builder in [
        Problem::builder(x.clone(), y.clone()).loss(Logistic),
        Problem::builder(x.clone(), y).loss(Piecewise::squared()),
    ] {
        let model = fit(builder).into_model();
        let together = model.decision(&x).unwrap();
        for row in [0, 131, 299] {
            assert_eq!(model.decision(&x.copy_rows(&[row])).unwrap().row(0), together.row(row));
        }
    }
}

#[test]
fn defaults_follow_the_units_of_the_target() {
    let (x, dollars) = wavy(Task::Regression, 80, 2, 2);
    let cents: Vec<f64> = dollars.iter().map(|y| 100.0 * y).collect();
    let regression = LossName::ALL.iter().filter(|loss| loss.task() == Task::Regression);
    for &loss in regression.filter(|&&loss| loss != LossName::SymmetricLogistic) {
        let predict =
            |y: &[f64]| fit(Problem::builder(x.clone(), y).settings(with_loss(loss))).model().decision(&x).unwrap();
        assert_abs_diff_eq!(100.0 * predict(&dollars), predict(&cents), epsilon = 1e-7);
    }
}

#[test]
fn class_weights_are_row_weights() {
    let (x, y) = blobs(91);
    let builder = Problem::builder(x.clone(), y.clone()).loss(Piecewise::hinge());
    let weigh =
        |weights: [f64; 3]| fit(builder.clone().weights((0..y.len()).map(|i| weights[i % 3]).collect::<Vec<_>>()));
    let by_label = fit(builder.clone().class_weights(ClassWeights::ByLabel(vec![(5.0, 4.0), (9.0, 0.5)])));
    assert_eq!(by_label.model().machines(), weigh([1.0, 4.0, 0.5]).model().machines());
    let balanced = fit(builder.clone().class_weights(ClassWeights::Balanced));
    let by_hand = weigh([31.0, 30.0, 30.0].map(|count| 91.0 / 3.0 / count));
    assert_abs_diff_eq!(balanced.model().decision(&x).unwrap(), by_hand.model().decision(&x).unwrap(), epsilon = 1e-9);
}

#[test]
fn several_classes_are_the_sum_of_their_pairs() {
    let (x, y) = blobs(120);
    let builder = |x, y| Problem::builder(x, y).loss(Logistic).kernel(Rbf::new(0.2).unwrap()).c(5.0);
    let whole = fit(builder(x.clone(), y.clone()));
    let values = whole.model().machine_values(&x).unwrap();
    let mut objective = 0.0;
    for (machine, left_out) in [9.0, 5.0, 2.0].into_iter().enumerate() {
        let rows: Vec<usize> = (0..y.len()).filter(|&i| y[i] != left_out).collect();
        let pair = fit(builder(x.copy_rows(&rows), rows.iter().map(|&i| y[i]).collect()));
        assert_abs_diff_eq!(
            pair.model().decision(&x).unwrap().as_slice(),
            values.column(machine).as_slice(),
            epsilon = 1e-12
        );
        objective += pair.certificate().objective();
    }
    assert_relative_eq!(whole.certificate().objective(), objective, max_relative = 1e-14);

    let (predicted, probabilities) = (whole.model().predict(&x).unwrap(), whole.model().probabilities(&x).unwrap());
    for (label, row) in predicted.iter().zip(probabilities.row_iter()) {
        assert_relative_eq!(row.sum(), 1.0, max_relative = 1e-14);
        assert_eq!(*label, [2.0, 5.0, 9.0][row.transpose().argmax().0]);
    }
    assert!(predicted.iter().zip(&y).filter(|(found, truth)| found == truth).count() >= 100);
}

#[test]
fn an_ambiguous_intercept_is_the_middle_of_its_interval() {
    let x = Features::from(&[[0.0]; 4]);
    let intercept = |loss| {
        fit(Problem::builder(x.clone(), [1.0, 2.0, 6.0, 50.5]).loss(loss).kernel(Linear)).model().machines()[0].bias()
            [0]
    };
    assert_relative_eq!(intercept(Piecewise::pinball(0.5).unwrap()), 4.0, max_relative = 1e-14);
    assert_relative_eq!(intercept(Piecewise::huber(0.5).unwrap()), 4.0, max_relative = 1e-14);
    assert_relative_eq!(intercept(Piecewise::epsilon_insensitive(100.0).unwrap()), 25.75, max_relative = 1e-14);
}

#[test]
fn a_wild_target_neither_moves_a_robust_fit_nor_excuses_a_poor_one() {
    let (x, mut y) = wavy(Task::Regression, 600, 2, 4);
    for loss in [
        LossName::Huber,
        LossName::Pinball,
        LossName::EpsilonInsensitive,
        LossName::Ultraflat,
        LossName::SymmetricLogistic,
    ] {
        let [mild, wild] = [1e3, 1e12].map(|target| {
            y[7] = target;
            fit(Problem::builder(x.clone(), y.clone()).settings(with_loss(loss)))
        });
        let bound = mild.certificate().error_bound() + wild.certificate().error_bound();
        assert!(bound < 0.05, "{loss}: {bound}");
        assert_abs_diff_eq!(mild.model().decision(&x).unwrap(), wild.model().decision(&x).unwrap(), epsilon = bound);
    }
}

#[test]
fn a_hard_margin_certifies_at_a_huge_c() {
    let (x, _) = wavy(Task::Classification, 200, 2, 8);
    let y: Vec<f64> = x.rows().map(|row| (row.get(0) * row.get(1)).signum()).collect();
    let objective =
        |c| fit(Problem::builder(x.clone(), y.clone()).kernel(Rbf::new(5.0).unwrap()).c(c)).certificate().objective();
    assert_relative_eq!(objective(1e12), objective(1e6), max_relative = 1e-6);
}

#[test]
fn a_minimiser_is_missing_just_when_the_bias_separates() {
    let build = |x: &[[f64; 1]], y: &[f64]| Problem::builder(x, y).loss(Logistic).bias(Bias::Linear).build();
    let labels = [-1.0, -1.0, 1.0, 1.0];
    assert!(matches!(build(&[[0.0], [1.0], [2.0], [3.0]], &labels), Err(Error::NoMinimiser { .. })));
    assert!(matches!(build(&[[0.0], [1.0], [1.0], [3.0]], &labels), Err(Error::NoMinimiser { .. })));
    build(&[[0.0], [1.001], [1.0], [3.0]], &labels).unwrap().fit().unwrap();
}

#[test]
fn a_stopped_fit_keeps_a_model_and_an_honest_gap() {
    let (x, y) = wavy(Task::Regression, 3000, 3, 6);
    let problem = Problem::builder(x.clone(), y).c(50.0).build().unwrap();
    let optimum = *problem.fit().unwrap().certificate();

    let flag = Arc::new(AtomicBool::new(false));
    let raise = flag.clone();
    let on_progress = move |progress| {
        let is_close = matches!(progress, representer::Progress::Fitting { relative_gap, .. } if relative_gap < 0.05);
        raise.store(is_close, Ordering::Relaxed);
    };
    let stops = [
        (
            Stop::Interrupted,
            Options { interrupt: Some(flag), on_progress: Some(Arc::new(on_progress)), ..Options::default() },
        ),
        (Stop::TimeLimit, Options { time_limit: Some(Duration::ZERO), ..Options::default() }),
        (Stop::Stalled, Options { tol: 1e-30, ..Options::default() }),
    ];
    for (why, options) in stops {
        let fit = unfinished(problem.fit_with(&options));
        let certificate = *fit.certificate();
        assert_eq!((fit.why(), certificate.is_certified()), (why, false));
        assert!(
            certificate.dual_objective() <= optimum.objective() && optimum.dual_objective() <= certificate.objective()
        );
        assert_eq!(fit.into_uncertified_model().predict(&x).unwrap().len(), 3000);
    }
}

#[test]
fn a_huge_feature_index_allocates_nothing() {
    let sparse = |last: u32| {
        Features::sparse(vec![0, 1, 2, 4], vec![0, last, 0, last], vec![1.0, 2.0, -1.0, 0.5], last as usize + 1)
    };
    for kernel in ["rbf", "linear"] {
        let settings = Settings { kernel: kernel.parse().ok(), ..Settings::default() };
        let [near, far] = [1, 2_000_000_000].map(|last| {
            let x = sparse(last).unwrap();
            fit(Problem::builder(x.clone(), [0.5, 1.5, -1.0]).settings(settings)).model().decision(&x).unwrap()
        });
        assert_abs_diff_eq!(near, far, epsilon = 1e-12);
    }
}

#[test]
fn one_wild_row_does_not_excuse_an_unbalanced_linear_bias() {
    let y = [-1.0, -1.0, 1.0, -1.0, 1.0, 1.0, 1.0];
    let fit_with_last = |last: f64| {
        let builder = Problem::builder(&[[0.0], [1.0], [2.0], [3.0], [4.0], [5.0], [last]], y).bias(Bias::Linear);
        builder.kernel(Rbf::new(1.0).unwrap()).c(0.1).build().unwrap().fit()
    };
    let optimum = fit_with_last(1e3).unwrap().certificate().objective();
    assert_abs_diff_eq!(optimum, 0.2616, epsilon = 1e-4);
    for last in [1e6, 1e9, 1e13, 1e20] {
        match fit_with_last(last) {
            Ok(fit) => assert_relative_eq!(fit.certificate().objective(), optimum, max_relative = 1e-6),
            result => assert!(unfinished(result).certificate().dual_objective() <= optimum && last > 1e6),
        }
    }
}

#[test]
fn a_steep_trend_does_not_excuse_leaving_out_the_kernel() {
    let x: Vec<[f64; 1]> = (0..20).map(|i| [0.5 * f64::from(i)]).collect();
    let objective = |slope: f64| {
        let y: Vec<f64> = x.iter().map(|[x]| slope * x + x.sin()).collect();
        let builder = Problem::builder(&x[..], y).loss(Piecewise::squared()).kernel(Rbf::new(1.0).unwrap());
        fit(builder.bias(Bias::Linear).c(100.0)).certificate().objective()
    };
    assert_relative_eq!(objective(1e6), objective(0.0), max_relative = 1e-6);
}

#[test]
fn a_huge_diagonal_entry_does_not_hide_an_indefinite_block() {
    let matrix = [[1e16, 0.0, 0.0], [0.0, 1.0, 2.0], [0.0, 2.0, 1.0]];
    let problem = Problem::builder(&matrix, [0.0, 1.5, 1.0]).kernel(representer::kernel::Precomputed).build();
    assert!(matches!(problem, Err(Error::Indefinite(_))));
}

#[test]
fn the_dual_objective_allows_for_its_own_rounding() {
    let (x, y) = ([0.1, 0.7, 1.3], [1.0, -1.0, 0.5]);
    let dot = |left: [f64; 3], right: [f64; 3]| (0..3).map(|i| left[i] * right[i]).sum::<f64>();
    for c in [1e9, 3e9, 1e10, 3e10, 1e11] {
        let builder = Problem::builder(&x.map(|x| [x]), y).loss(Piecewise::squared()).bias(Bias::None).c(c);
        let found = *fit(builder.kernel(representer::kernel::Polynomial::new(1.0, 0.0, 1).unwrap())).certificate();
        let optimum = c / 2.0 * (dot(y, y) - dot(x, y).powi(2) / (dot(x, x) + 1.0 / c));
        assert!(found.dual_objective() <= optimum, "{found:?} against {optimum}");
    }
}

#[test]
fn an_objective_that_underflows_is_refused() {
    let problem = Problem::builder(&[[0.0], [1.0], [2.0]], [1e-170, 3e-170, 2e-170]).loss(Piecewise::squared()).build();
    assert!(matches!(problem.unwrap().fit(), Err(FitError::Invalid(Error::Overflow(_)))));
}

/// The gap is quadratic in the error of `f`, so it can look finished while `f` is off by 1e-10.
#[test]
fn a_stiff_smooth_fit_is_polished_beyond_what_its_gap_shows() {
    let x = [[1.25, 0.0, -0.5], [-0.25, 0.5, 0.0], [0.75, -0.75, 0.0], [-0.5, 1.25, 0.75], [-0.25, -0.75, -0.75]];
    let (y, weights, c) = ([-1.0, 1.0, 1.0, 1.0, -1.0], [1.0, 1.0, 0.1, 2.0, 3.0], 444_886.0);
    let kernel = representer::kernel::Polynomial::new(0.278, 0.0, 1).unwrap();
    let found =
        fit(Problem::builder(&x, y).weights(weights).loss(Piecewise::soft_hinge(4.0).unwrap()).kernel(kernel).c(c));
    for (&i, a) in found.model().support_rows().iter().zip(found.model().machines()[0].coefficients()) {
        let u = 1.0 - y[i] * found.fitted_values().unwrap()[i];
        assert_abs_diff_eq!(u, y[i] * a / (4.0 * c * weights[i]), epsilon = 1e-13);
    }
}

#[test]
fn a_tiny_spread_inside_the_ultraflat_tube_is_an_optimum_of_zero() {
    let loss = representer::loss::Ultraflat::new(0.25, 4.0).unwrap();
    assert_eq!(fit(Problem::builder(&[[0.0], [1.0]], [0.82, 0.821]).loss(loss)).certificate().objective(), 0.0);
}

/// The last two rows have huge coefficients and no kernel; the first three the reverse.
#[test]
fn balancing_the_bias_leaves_small_coefficients_alone() {
    let x = [[-1.5, 0.0], [0.0, -1.0], [-1.75, -1.75], [0.0, 0.0], [0.0, 0.0]];
    let (y, c) = ([0.0, 0.25, -1.75, -1.75, 1.5], 337_815.312_705_152_4);
    let kernel = representer::kernel::Polynomial::new(1.155_088_862_489_454_2, 0.0, 3).unwrap();
    let builder = Problem::builder(&x, y).weights([1.0, 1.0, 1.0, 1.0, 0.1]).loss(Piecewise::squared());
    let found = fit(builder.kernel(kernel).bias(Bias::Linear).c(c));
    for (i, a) in found.model().machines()[0].coefficients()[..3].iter().enumerate() {
        assert_abs_diff_eq!(y[i] - found.fitted_values().unwrap()[i], a / c, epsilon = 1e-12);
    }
}

#[test]
fn a_tall_linear_fit_is_the_same_in_little_memory_and_on_any_threads() {
    let (x, y) = wavy(Task::Classification, 40_000, 14, 2);
    let problem = Problem::builder(x, y).kernel(Linear).build().unwrap();
    let within = |memory, threads| problem.fit_with(&Options { memory, threads, ..Options::default() }).unwrap();
    let (roomy, tight) = (within(800_000_000, Some(2)), within(10_000_000, Some(2)));
    assert_relative_eq!(roomy.certificate().objective(), tight.certificate().objective(), max_relative = 1e-6);
    assert_eq!(tight.certificate(), within(10_000_000, Some(1)).certificate());
}
