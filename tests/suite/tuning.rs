//! The search, and warm starts.

use std::time::Duration;

use approx::assert_relative_eq;
use representer::diagnostics::Request;
use representer::kernel::{KernelName, Rbf};
use representer::loss::{LossName, Task};
use representer::problem::ProblemBuilder;
use representer::tune::{Criterion, Measure, Parameter, Search, Trial, Tuning};
use representer::{Features, Options, Problem, Settings, Stop};

use crate::properties::for_cases;
use crate::support::{Random, wavy};

fn with_loss(x: &Features, y: &[f64], loss: LossName) -> ProblemBuilder {
    Problem::builder(x.clone(), y).settings(Settings { loss: Some(loss), ..Settings::default() })
}

fn tune(builder: ProblemBuilder, search: Search) -> Tuning {
    builder.build().unwrap().tune(&search, &Options::default()).unwrap()
}

fn by(criterion: Criterion) -> Search {
    Search { criterion, ..Search::default() }
}

fn chosen(tuning: &Tuning) -> &Trial {
    tuning.trials.iter().find(|trial| trial.is_chosen).unwrap()
}

fn value(trial: &Trial, parameter: Parameter) -> f64 {
    trial.parameters.iter().find(|entry| entry.0 == parameter).unwrap().1
}

fn squared_error(tuning: &Tuning, x: &Features, y: &[f64]) -> f64 {
    let predicted = tuning.fit.as_ref().unwrap().model().predict(x).unwrap();
    predicted.iter().zip(y).map(|(f, y)| (f - y).powi(2)).sum::<f64>() / y.len() as f64
}

#[test]
fn every_loss_is_tuned_from_a_poor_start_and_reports_its_error() {
    let (mut ratios, mut surprises) = (Vec::new(), Vec::new());
    for (seed, &loss) in (20..).zip(LossName::ALL) {
        let ((x, y), (new_x, new_y)) = (wavy(loss.task(), 200, 2, seed), wavy(loss.task(), 2000, 2, 2));
        let tuning = tune(with_loss(&x, &y, loss).kernel(Rbf::new(0.002).unwrap()), Search::default());
        let (error, validation) = (squared_error(&tuning, &new_x, &new_y), tuning.validation.unwrap());
        let grid = vec![(Parameter::C, vec![0.3, 3.0, 30.0]), (Parameter::Gamma, vec![0.125, 0.5, 2.0])];
        let by_grid =
            squared_error(&tune(with_loss(&x, &y, loss), Search { grid, ..by(Criterion::Cv) }), &new_x, &new_y);
        ratios.push(error / by_grid);
        let predicted = tuning.fit.as_ref().unwrap().model().predict(&new_x).unwrap();
        let absolute = predicted.iter().zip(&new_y).map(|(f, y)| (f - y).abs()).sum::<f64>() / 2000.0;
        let on_new_rows = match validation.measure {
            Measure::ErrorRate | Measure::MeanLoss => absolute / 2.0,
            Measure::RootMeanSquaredError => error.sqrt(),
            Measure::MeanAbsoluteError => absolute,
        };
        surprises.push((on_new_rows - validation.value) / validation.standard_error);
        let tuned: Vec<&str> = chosen(&tuning).parameters.iter().map(|entry| entry.0.as_str()).collect();
        let widths = tuning.problem.formulation().loss.spec().unwrap().parameters().into_iter().map(|entry| entry.0);
        assert_eq!(
            tuned,
            ["C", "gamma"]
                .into_iter()
                .chain(widths.filter(|name| ["epsilon", "delta"].contains(name)))
                .collect::<Vec<_>>()
        );
    }
    // Chance moves one ratio by a fifth. A search that misses the waves doubles it.
    assert!(ratios.iter().all(|&ratio| ratio < 1.3) && ratios.iter().sum::<f64>() < 1.05 * 12.0, "{ratios:?}");
    // The figure helped to choose, so it may be optimistic: on average, by under one standard error.
    assert!(surprises.iter().all(|z| z.abs() < 4.0) && surprises.iter().sum::<f64>().abs() < 12.0, "{surprises:?}");
}

#[test]
fn the_ranges_widen_until_they_hold_the_best() {
    let mut random = Random(3);
    let x = Features::dense((0..300).map(|_| random.uniform()).collect::<Vec<_>>(), 1).unwrap();
    let on = |shape: fn(f64) -> f64| x.rows().map(|row| shape(row.get(0))).collect::<Vec<f64>>();
    // The default γ is about 12, and the first look ends at 16 times that and at C = 1000.
    let ripples = tune(with_loss(&x, &on(|x| (150.0 * x).sin()), LossName::EpsilonInsensitive), Search::default());
    assert!(value(chosen(&ripples), Parameter::Gamma) > 400.0 && ripples.validation.unwrap().value < 0.1);
    let noiseless = tune(with_loss(&x, &on(|x| (3.0 * x).sin()), LossName::Squared), Search::default());
    assert!(value(chosen(&noiseless), Parameter::C) > 1e4 && noiseless.fit.is_ok());
}

#[test]
fn the_error_figure_is_that_of_refits() {
    // With five rows, each fold is one row.
    let (x, y) = wavy(Task::Regression, 5, 2, 4);
    let grid = vec![(Parameter::C, vec![10.0, 0.1, 1.0]), (Parameter::Gamma, vec![0.1, 1.0])];
    let builder = with_loss(&x, &y, LossName::Squared).weights([1.0, 2.0, 1.0, 3.0, 1.0]);
    let tuning = tune(builder.clone(), Search { grid, ..by(Criterion::Cv) });
    assert_eq!(tuning.trials.len(), 6);
    for trial in &tuning.trials {
        let problem = builder
            .clone()
            .kernel(Rbf::new(value(trial, Parameter::Gamma)).unwrap())
            .c(value(trial, Parameter::C))
            .build()
            .unwrap();
        let loo = problem.diagnose(&Request::default(), &Options::default()).unwrap().loo_prediction;
        let error = (0..5).map(|row| problem.weights()[row] * (y[row] - loo[row]).powi(2)).sum::<f64>() / 8.0;
        assert_relative_eq!(trial.validation.unwrap().value, error.sqrt(), max_relative = 0.01);
        assert!(trial.score >= chosen(&tuning).score);
    }
}

#[test]
fn lists_fix_the_values_that_are_tried() {
    let (x, y) = wavy(Task::Classification, 120, 2, 5);
    let settings = Settings { kernel: Some(KernelName::Polynomial), ..Settings::default() };
    let grid =
        vec![(Parameter::Degree, vec![1.0, 5.0]), (Parameter::C, vec![0.02, 3.0, 7.0]), (Parameter::Gamma, vec![0.5])];
    let tuning = tune(Problem::builder(x, y).settings(settings), Search { grid: grid.clone(), ..Search::default() });
    assert!(
        tuning
            .trials
            .iter()
            .all(|trial| grid.iter().all(|(parameter, values)| values.contains(&value(trial, *parameter))))
    );
    assert_eq!(
        tuning.problem.formulation().kernel.spec().unwrap().parameters(),
        [("gamma", 0.5), ("coef0", 1.0), ("degree", 5.0)]
    );
}

#[test]
fn no_formula_picks_interpolation() {
    let ((x, mut y), (new_x, new_y)) = (wavy(Task::Regression, 150, 2, 6), wavy(Task::Regression, 1000, 2, 7));
    y[7] += 5.0;
    for criterion in [Criterion::Gcv, Criterion::Cp, Criterion::Aic, Criterion::Bic, Criterion::Loo] {
        let tuning = tune(with_loss(&x, &y, LossName::EpsilonInsensitive), by(criterion));
        assert!(chosen(&tuning).df.unwrap() <= 75.0 && squared_error(&tuning, &new_x, &new_y) < 0.42, "{criterion}");
        assert_eq!(
            tuning.sigma2.is_some_and(|sigma2| (0.25..0.6).contains(&sigma2)),
            [Criterion::Cp, Criterion::Aic, Criterion::Bic].contains(&criterion)
        );
    }
    let grid = vec![(Parameter::C, vec![1e4]), (Parameter::Gamma, vec![300.0])];
    let refused = with_loss(&x, &y, LossName::Squared)
        .build()
        .unwrap()
        .tune(&Search { grid, ..by(Criterion::Gcv) }, &Options::default());
    assert!(refused.unwrap_err().to_string().contains("half the rows"));
}

#[test]
fn gcv_finds_its_minimum_for_a_smoothing_spline() {
    let (x, y) = wavy(Task::Regression, 60, 1, 8);
    let settings =
        Settings { loss: Some(LossName::Squared), kernel: Some(KernelName::CubicSpline), ..Settings::default() };
    let tuning = tune(Problem::builder(x, y).settings(settings), Search { df_cost: 1.0, ..by(Criterion::Gcv) });
    let gcv_at = |factor: f64| {
        let problem = tuning.problem.with_c(factor * tuning.problem.formulation().c).unwrap();
        problem.diagnose(&Request::default(), &Options::default()).unwrap().criteria.unwrap().gcv().unwrap()
    };
    assert_relative_eq!(chosen(&tuning).score, gcv_at(1.0), max_relative = 1e-9);
    assert!([1e-3, 0.1, 0.999, 1.001, 10.0, 1e3].iter().all(|&factor| gcv_at(factor) > gcv_at(1.0)));
}

#[test]
fn wild_targets_do_not_steer_a_robust_search() {
    let ((x, y), (new_x, new_y)) = (wavy(Task::Regression, 200, 2, 9), wavy(Task::Regression, 1000, 2, 10));
    for (loss, size) in
        [(LossName::EpsilonInsensitive, 30.0), (LossName::EpsilonInsensitive, 1e12), (LossName::Huber, 1e12)]
    {
        let wild: Vec<f64> =
            y.iter().enumerate().map(|(i, &y)| if i % 20 == 0 { size * y.signum() } else { y }).collect();
        let error = squared_error(&tune(with_loss(&x, &wild, loss), Search::default()), &new_x, &new_y);
        assert!(error < 0.36, "{loss}, {size}: {error}");
    }
}

#[test]
fn many_rows_are_narrowed_on_a_sample_and_neither_order_nor_threads_matter() {
    let (x, y) = wavy(Task::Regression, 1500, 2, 11);
    let mut labels: Vec<f64> = y.iter().map(|y| (1.2 * y).round().clamp(-1.0, 1.0)).collect();
    labels[0] = 7.0;
    let search = |rows: Vec<usize>, threads: usize| {
        let problem =
            with_loss(&x.copy_rows(&rows), &rows.iter().map(|&row| labels[row]).collect::<Vec<_>>(), LossName::Hinge)
                .kernel(Rbf::new(0.5).unwrap());
        problem
            .build()
            .unwrap()
            .tune(&Search::default(), &Options { threads: Some(threads), ..Options::default() })
            .unwrap()
    };
    let (forward, backward) = (search((0..1500).collect(), 1), search((0..1500).rev().collect(), 3));
    assert!(forward.trials[0].rows < 600 && chosen(&forward).rows == 1500 && forward.fit.is_ok());
    assert_eq!(chosen(&forward).parameters, chosen(&backward).parameters);
    assert_relative_eq!(forward.validation.unwrap().value, backward.validation.unwrap().value, max_relative = 1e-12);
}

#[test]
fn a_search_that_is_stopped_says_so_and_keeps_a_model() {
    let (x, y) = wavy(Task::Regression, 100, 2, 12);
    let options = Options { time_limit: Some(Duration::ZERO), ..Options::default() };
    for criterion in [Criterion::Auto, Criterion::Cp] {
        let tuning = with_loss(&x, &y, LossName::Huber).build().unwrap().tune(&by(criterion), &options).unwrap();
        assert_eq!((tuning.stopped, tuning.validation), (Some(Stop::TimeLimit), None));
        assert!(matches!(tuning.fit, Err(representer::FitError::Unfinished(_))));
    }
}

#[test]
fn a_warm_start_changes_the_time_and_not_the_optimum() {
    for_cases(
        0.06,
        |_| (),
        |case, dice| {
            let (problem, values) = (case.problem().ok()?, [case.c.powf(dice.signed()), case.c]);
            let (cold, warm) = (problem.fit().ok()?, problem.c_path(values, &Options::default()).last()?.ok()?);
            let [cold, warm] = [cold.certificate(), warm.certificate()];
            let slack = 1e-14 * cold.objective();
            assert!(warm.dual_objective() <= cold.objective() + (cold.objective() - cold.dual_objective()) + slack);
            assert!(cold.dual_objective() <= warm.objective() + (warm.objective() - warm.dual_objective()) + slack);
            Some(())
        },
    );
}

#[test]
fn a_model_of_other_rows_is_no_start_and_does_no_harm() {
    let problem = |rows: usize, seed: u64| {
        let (x, y) = wavy(Task::Classification, rows, 2, seed);
        Problem::builder(x, y).build().unwrap()
    };
    let (stranger, own) = (problem(900, 13).fit().unwrap(), problem(700, 14));
    assert_eq!(
        own.fit_from(stranger.model(), &Options::default()).unwrap().certificate(),
        own.fit().unwrap().certificate()
    );
}

#[test]
fn copied_rows_do_not_reward_memorising() {
    for task in [Task::Regression, Task::Classification] {
        let ((x, y), (new_x, new_y)) = (wavy(task, 150, 2, 15), wavy(task, 1000, 2, 16));
        let with_rows = |rows: Vec<usize>| {
            let y: Vec<f64> = rows.iter().map(|&row| y[row]).collect();
            tune(Problem::builder(x.copy_rows(&rows), y), Search::default())
        };
        let (once, twice) = (with_rows((0..150).collect()), with_rows((0..150).chain(0..150).collect()));
        assert!(twice.has_copies && !with_rows((0..150).chain(0..20).collect()).has_copies);
        assert!(squared_error(&twice, &new_x, &new_y) < 1.15 * squared_error(&once, &new_x, &new_y));
        assert_relative_eq!(twice.validation.unwrap().value, once.validation.unwrap().value, max_relative = 0.15);
    }
    // Few values of a feature, with noisy labels, repeat by chance.
    let (x, y) = wavy(Task::Classification, 300, 1, 17);
    let coarse = Features::dense(x.rows().map(|row| (3.0 * row.get(0)).round()).collect::<Vec<_>>(), 1).unwrap();
    assert!(!tune(Problem::builder(coarse, y), Search::default()).has_copies);
}

#[test]
fn a_long_tail_that_can_be_predicted_is_not_taken_for_wild() {
    let shapes: [fn(f64) -> f64; 2] = [|x| 100.0 * f64::from(x > 1.3) + 0.1 * x, |x| (3.0 * x.min(2.0)).exp()];
    for shape in shapes {
        let on = |rows: usize, seed: u64| {
            let (x, noise) = wavy(Task::Regression, rows, 2, seed);
            let y: Vec<f64> = x.rows().zip(noise).map(|(row, noise)| shape(row.get(0)) + 0.05 * noise).collect();
            (x, y)
        };
        // Few rows lie in the tail, so the error of one sample swings widely with the cell that wins.
        let (new_x, new_y) = on(1000, 19);
        let [robust, ridge] = [LossName::EpsilonInsensitive, LossName::Squared].map(|loss| {
            let error = |(x, y): (_, Vec<f64>)| {
                squared_error(&tune(with_loss(&x, &y, loss), Search::default()), &new_x, &new_y)
            };
            (15..=18).map(|seed| error(on(300, seed))).sum::<f64>()
        });
        assert!(robust < 2.0 * ridge, "{robust} against {ridge}");
    }
}
