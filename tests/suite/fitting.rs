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
    let on_progress =
        move |progress: representer::Progress| raise.store(progress.relative_gap < 0.05, Ordering::Relaxed);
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
