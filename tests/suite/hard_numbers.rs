//! Raw columns, huge costs and wild targets, under every loss that they suit.

use approx::assert_abs_diff_eq;
use representer::kernel::KernelName::{Linear, Polynomial, Rbf};
use representer::loss::{LossName, Task};
use representer::{Features, FitError, Problem, Settings};

use crate::support::wavy;

/// Gives each column a centre and a spread, and keeps two decimals.
fn raw(task: Task, columns: &[(f64, f64)]) -> (Features, Vec<f64>) {
    let (x, y) = wavy(task, 90, columns.len(), 3);
    let cell = |value: f64, (centre, spread): (f64, f64)| ((centre + spread * value) * 100.0).round() / 100.0;
    let cells = x.rows().flat_map(|row| columns.iter().enumerate().map(move |(k, &column)| cell(row.get(k), column)));
    (Features::dense(cells.collect::<Vec<_>>(), columns.len()).unwrap(), y)
}

#[test]
fn raw_columns_certify_under_every_loss() {
    let cases: [(&[(f64, f64)], _, _, _); 6] = [
        (&[(45.0, 12.0), (60_000.0, 25_000.0), (1.0, 0.4)], Linear, None, 1.0),
        (&[(2010.0, 4.0), (0.0, 1.0)], Linear, None, 10.0),
        (&[(50.0, 10.0), (110.0, 25.0)], Polynomial, Some(0.01), 1.0),
        (&[(10.0, 3.0), (12.0, 5.0), (3.0, 1.0)], Polynomial, Some(1.0), 1.0),
        (&[(1.76e9, 170.0), (0.0, 30.0)], Rbf, Some(0.002), 10.0),
        (&[(0.0, 1.0), (0.0, 1.0)], Rbf, Some(1e-3), 1e6),
    ];
    for (columns, kernel, gamma, c) in cases {
        for &loss in LossName::ALL {
            let (x, y) = raw(loss.task(), columns);
            let settings =
                Settings { loss: Some(loss), kernel: Some(kernel), gamma, c: Some(c), ..Settings::default() };
            let outcome = Problem::builder(x, y).settings(settings).build().unwrap().fit();
            outcome.unwrap_or_else(|error| panic!("{loss} on {columns:?}: {error}"));
        }
    }
}

#[test]
fn what_double_precision_cannot_hold_stalls_with_a_true_gap() {
    let fit = |centre| {
        let (x, y) = raw(Task::Regression, &[(centre, 1.0), (centre, 1.0)]);
        let settings = Settings { kernel: Some(Linear), ..Settings::default() };
        Problem::builder(x, y).settings(settings).build().unwrap().fit()
    };
    // The constant bias absorbs the centre, so the optimum is the same, but for the rounding of the cells.
    let optimum = fit(0.0).unwrap().certificate().objective();
    let Err(FitError::Unfinished(stalled)) = fit(1.76e9) else { panic!("it cannot be certified") };
    assert_eq!(stalled.why(), representer::Stop::Stalled);
    assert!((stalled.certificate().dual_objective()..stalled.certificate().objective()).contains(&optimum));
}

#[test]
fn a_wild_target_counts_as_any_far_one() {
    for loss in [LossName::Huber, LossName::Pinball, LossName::EpsilonInsensitive] {
        let predictions = |wild| {
            let (x, mut y) = wavy(Task::Regression, 200, 2, 5);
            y[3] = wild;
            let settings = Settings { loss: Some(loss), ..Settings::default() };
            let fit = Problem::builder(x.clone(), y).settings(settings).build().unwrap().fit().unwrap();
            fit.model().predict(&x).unwrap()
        };
        assert_abs_diff_eq!(predictions(1e12)[..], predictions(1e3)[..], epsilon = 1e-9);
    }
}
