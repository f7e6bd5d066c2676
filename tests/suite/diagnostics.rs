//! Diagnostics against refits, finite differences and published figures.

use std::sync::Mutex;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use representer::bias::Bias;
use representer::diagnostics::{Diagnosis, Request, RowDiagnosis, State, Variable};
use representer::kernel::{KernelSpec, Linear, Precomputed, Rbf};
use representer::loss::{Logistic, LossSpec, Piecewise, Task};
use representer::oracle::{Case, Dice, Tally};
use representer::problem::ProblemBuilder;
use representer::{Features, Options, Problem};

use crate::properties::for_cases;
use crate::reference_cases::cases;
use crate::support::wavy;

fn diagnose(problem: &Problem) -> Diagnosis {
    problem.diagnose(&Request::default(), &Options::default()).unwrap()
}

#[test]
fn df_matches_every_reference_case_at_any_tolerance() {
    let mut checked = 0;
    for case in cases() {
        let Some(expected) = case.expected.df else { continue };
        for tol in [1e-1, 1e-7] {
            let diagnosis =
                case.problem().diagnose(&Request::default(), &Options { tol, ..Options::default() }).unwrap();
            assert!((diagnosis.df() - expected).abs() < 1e-7, "{}: {} for {expected}", case.name, diagnosis.df());
            assert_abs_diff_eq!(diagnosis.leverage.iter().sum::<f64>(), expected, epsilon = 1e-7);
        }
        checked += 1;
    }
    assert!(checked >= 39);
}

/// Beyond this range of `C`, differences of fits keep too few digits.
fn moderate(case: &mut Case) {
    case.c = case.c.powf(1.0 / 3.0);
}

fn diagnosed(case: &Case, request: &Request<'_>) -> Option<Diagnosis> {
    case.problem().ok()?.diagnose(request, &Options::default()).ok()
}

/// Whether the bias rests on a row where the loss is flat to many digits, and so has few of its own.
fn is_loosely_held(case: &Case, diagnosis: &Diagnosis) -> bool {
    let (loss, machine) = (case.loss.build().unwrap(), &diagnosis.machines[0]);
    let is_faint = |row: &RowDiagnosis| row.leverage > 0.1 && loss.curvature(row.residual) < 1e-3;
    matches!(case.loss, LossSpec::Ultraflat { .. }) && (!machine.is_bias_fixed || machine.rows.iter().any(is_faint))
}

/// The case with one variable moved, and the size of that variable.
fn moved(case: &Case, by: Variable, share: f64) -> (Case, f64) {
    let mut case = case.clone();
    let value = match (by, &mut case.loss, &mut case.kernel) {
        (Variable::C, ..) => &mut case.c,
        (Variable::Target(row), ..) => &mut case.y[row],
        (
            Variable::Gamma,
            _,
            KernelSpec::Polynomial { gamma, .. }
            | KernelSpec::Rbf { gamma }
            | KernelSpec::Laplacian { gamma }
            | KernelSpec::Matern { gamma, .. },
        ) => gamma,
        (
            Variable::Epsilon,
            LossSpec::EpsilonInsensitive { epsilon }
            | LossSpec::SoftEpsilonInsensitive { epsilon, .. }
            | LossSpec::SymmetricLogistic { epsilon }
            | LossSpec::Ultraflat { epsilon, .. },
            _,
        ) => epsilon,
        other => panic!("there is no such variable: {other:?}"),
    };
    let size = if matches!(by, Variable::Target(_)) { 1.0 } else { *value };
    *value += share * size;
    (case, size)
}

#[test]
fn derivatives_and_leverages_match_finite_differences() {
    const STEP: f64 = 1e-6;
    for_cases(0.25, moderate, |case, dice| {
        let targets = [dice.below(case.y.len())];
        let is_regression = case.loss.name().task() == Task::Regression;
        let diagnosis =
            diagnosed(case, &Request { targets: &targets[..usize::from(is_regression)], ..Request::default() })?;
        let machine = &diagnosis.machines[0];
        let is_smooth =
            machine.is_bias_fixed && !machine.has_tied_rows && machine.rows.iter().all(|row| !row.is_on_knot);
        // Where the loss is flat to many digits, so is the objective, and it fixes the bias to few.
        (is_smooth
            && !is_loosely_held(case, &diagnosis)
            && (diagnosis.fit.certificate().objective() > 1e-6 || case.bias == Bias::None))
            .then_some(())?;
        let parameters = [case.loss.parameters(), case.kernel.parameters()].concat();
        let expected = 1
            + parameters.iter().filter(|entry| ["epsilon", "gamma"].contains(&entry.0)).count()
            + usize::from(is_regression);
        assert_eq!(machine.derivatives.len(), expected);

        for derivative in &machine.derivatives {
            let [(below, size), (above, _)] = [-STEP, STEP].map(|share| moved(case, derivative.by, share));
            if size == 0.0 {
                continue;
            }
            let [below, above] = [below.problem().ok()?.fit().ok()?, above.problem().ok()?.fit().ok()?];
            // A knot within the step makes the two one-sided differences disagree.
            let (low, high) = (below.fitted_values()?, above.fitted_values()?);
            let bend = |row: &RowDiagnosis| (low[row.row] + high[row.row] - 2.0 * row.fitted).abs() / STEP;
            machine
                .rows
                .iter()
                .all(|row| bend(row) < 1e-4 * (1.0 + (high[row.row] - low[row.row]).abs() / STEP))
                .then_some(())?;
            let (objective, slope) =
                (above.certificate().objective(), |low: f64, high: f64| (high - low) / (2.0 * STEP));
            assert_abs_diff_eq!(
                size * derivative.objective,
                slope(below.certificate().objective(), objective),
                epsilon = 1e-4 * (1.0 + objective)
            );
            for (found, row) in derivative.fitted.iter().zip(&machine.rows) {
                let numerical = slope(below.fitted_values()?[row.row], above.fitted_values()?[row.row]);
                assert_relative_eq!(size * found, numerical, epsilon = 1e-4, max_relative = 1e-4);
                if derivative.by == Variable::Target(row.row) {
                    assert_abs_diff_eq!(row.leverage, numerical, epsilon = 1e-4);
                }
            }
        }
        Some(())
    });
}

#[test]
fn exact_leave_one_out_values_match_refits() {
    let marks = Mutex::new(Tally::default());
    let prepare = |case: &mut Case| {
        moderate(case);
        // The columns of a precomputed matrix are no features to put in a bias.
        case.bias = if (case.kernel, case.bias) == (KernelSpec::Precomputed, Bias::Linear) {
            Bias::Constant
        } else {
            case.bias
        };
    };
    for_cases(0.2, prepare, |case, dice: &mut Dice| {
        let exact_loo = dice.below(4) == 0;
        let diagnosis = diagnosed(case, &Request { exact_loo, ..Request::default() })?;
        (diagnosis.fit.certificate().objective() > 1e-6).then_some(())?;
        for _ in 0..3 {
            let row = dice.below(case.y.len());
            let mut rest = case.clone();
            rest.weights[row] = 0.0;
            let Some(refit) = diagnosed(&rest, &Request::default()) else { continue };
            // Any of many linear biases may come of a refit. A constant is always the middle one.
            let rank = |case: &Case| case.instance().unwrap().psi.rank(1e-6);
            let is_fixed = || refit.machines[0].is_bias_fixed && rank(&rest) == rank(case);
            let is_unique = (case.bias != Bias::Linear || is_fixed()) && !is_loosely_held(case, &refit);
            assert!(diagnosis.is_loo_exact[row] || !exact_loo);
            marks.lock().unwrap().count(diagnosis.is_loo_exact[row]);
            if diagnosis.is_loo_exact[row] && is_unique && refit.fit.certificate().objective() > 1e-6 {
                let expected = refit.fit.model().decision(&case.features().unwrap()).unwrap()[row];
                assert_relative_eq!(diagnosis.loo_decision[row], expected, epsilon = 1e-6, max_relative = 1e-6);
            }
        }
        Some(())
    });
    // Both marks must be common.
    let Tally { checked, skipped } = marks.into_inner().unwrap();
    assert!(checked > skipped && 10 * skipped > checked, "{checked} exact, {skipped} estimated");
}

fn on_waves(task: Task, rows: usize, seed: u64) -> ProblemBuilder {
    let (x, y) = wavy(task, rows, 3, seed);
    Problem::builder(x, y).kernel(Rbf::new(0.4).unwrap())
}

#[test]
fn an_estimate_is_marked_exact_whenever_it_is() {
    let huber = on_waves(Task::Regression, 40, 1).loss(Piecewise::huber(0.4).unwrap());
    for builder in [huber, on_waves(Task::Regression, 40, 2), on_waves(Task::Classification, 40, 3)] {
        let problem = builder.c(2.0).build().unwrap();
        let exact = problem.diagnose(&Request { exact_loo: true, ..Request::default() }, &Options::default()).unwrap();
        let estimated = diagnose(&problem);
        let is_right: Vec<bool> =
            (0..40).map(|row| (estimated.loo_decision[row] - exact.loo_decision[row]).abs() < 1e-9).collect();
        assert_eq!(estimated.is_loo_exact, is_right);
        assert!(is_right.contains(&true) && is_right.contains(&false));
    }
}

#[test]
fn the_estimate_for_a_smooth_loss_is_close() {
    let problem = on_waves(Task::Classification, 60, 4).loss(Logistic).c(3.0).build().unwrap();
    let exact = problem.diagnose(&Request { exact_loo: true, ..Request::default() }, &Options::default()).unwrap();
    let estimated = diagnose(&problem);
    let error = |row: usize| (estimated.loo_decision[row] - exact.loo_decision[row]).abs() / exact.influence[row];
    let mut errors: Vec<f64> = (0..60).map(error).collect();
    errors.sort_by(f64::total_cmp);
    assert!(!estimated.is_loo_exact.contains(&true) && errors[30] < 0.02 && errors[59] < 0.2, "{errors:?}");
}

#[test]
fn many_classes_are_left_out_of_each_of_their_machines() {
    let (x, y) = wavy(Task::Regression, 45, 2, 5);
    let labels: Vec<f64> = y.iter().map(|y| (1.5 * y).round().clamp(-1.0, 1.0)).collect();
    let builder = Problem::builder(x.clone(), labels).loss(Piecewise::hinge()).kernel(Rbf::new(0.5).unwrap()).c(5.0);
    let request = Request { exact_loo: true, ..Request::default() };
    let diagnosis = builder.clone().build().unwrap().diagnose(&request, &Options::default()).unwrap();
    for row in 0..45 {
        let weights: Vec<f64> = (0..45).map(|other| f64::from(other != row)).collect();
        let refit = builder.clone().weights(weights).build().unwrap().fit().unwrap().into_model();
        assert_eq!(diagnosis.loo_prediction[row], refit.predict(&x).unwrap()[row]);
        assert_abs_diff_eq!(diagnosis.loo_decision.row(row), refit.decision(&x).unwrap().row(row), epsilon = 1e-8);
    }
    assert_ne!(diagnosis.loo_prediction, diagnosis.prediction);
}

#[test]
fn a_large_fit_is_finished_exactly_whatever_its_start() {
    for loss in [Piecewise::epsilon_insensitive(0.2).unwrap(), Piecewise::huber(0.3).unwrap()] {
        let problem = on_waves(Task::Regression, 900, 6).loss(loss).c(10.0).build().unwrap();
        let rough = Options { tol: 0.05, ..Options::default() };
        let start = problem.fit_with(&rough).unwrap();
        let found = problem.diagnose(&Request { start: Some(start.model()), ..Request::default() }, &rough).unwrap();
        let finished = found.fit.certificate();
        assert!(start.certificate().relative_gap() > 1e-4);
        assert!(finished.gap() <= 2.0 * finished.allowance() || finished.relative_gap() < 1e-13, "{finished:?}");
        assert_abs_diff_eq!(found.leverage[..], diagnose(&problem).leverage[..], epsilon = 1e-9);
    }
}

#[test]
fn equal_and_dependent_rows_on_kinks_count_by_rank() {
    let absolute = Piecewise::epsilon_insensitive(0.0).unwrap();
    let equal =
        Problem::builder(&[[1.0]; 3], [1.0; 3]).weights([1.0, 1.0, 2.0]).loss(absolute).bias(Bias::None).c(10.0);
    let diagnosis = diagnose(&equal.build().unwrap());
    assert_eq!(
        (diagnosis.df(), &diagnosis.leverage[..], diagnosis.machines[0].has_tied_rows),
        (1.0, &[0.25, 0.25, 0.5][..], true)
    );

    // All five rows lie on one line, so the leverages are those of least squares.
    let x = [[-2.0], [-1.0], [0.0], [1.0], [2.0]];
    let diagnosis = diagnose(
        &Problem::builder(&x, [-1.5, -0.5, 0.5, 1.5, 2.5]).loss(absolute).kernel(Linear).c(10.0).build().unwrap(),
    );
    assert_abs_diff_eq!(diagnosis.leverage[..], [0.6, 0.3, 0.2, 0.3, 0.6][..], epsilon = 1e-12);
    assert!(diagnosis.machines[0].has_tied_rows);
}

#[test]
fn each_row_has_its_state_and_a_knot_is_announced() {
    // Under K = I, each row has a = S(y) to itself.
    let rows_of = |loss: Piecewise, y: [f64; 4]| {
        let builder =
            Problem::builder(&nalgebra::DMatrix::<f64>::identity(4, 4), y).kernel(Precomputed).bias(Bias::None);
        let rows = diagnose(&builder.loss(loss).c(1.0).build().unwrap()).machines.remove(0).rows;
        assert!(rows.iter().all(|row| (row.pseudo_residual - y[row.row]).abs() < 1e-12));
        rows.iter().map(|row| (row.state, row.is_on_knot, (row.leverage * 1e9).round() / 1e9)).collect::<Vec<_>>()
    };
    let (inside, saturated) = ((State::Inside, false, 0.0), (State::Saturated, false, 0.0));
    let tube = Piecewise::epsilon_insensitive(0.5).unwrap();
    assert_eq!(
        rows_of(tube, [0.25, -1.0, 3.0, 1.5]),
        [inside, (State::Kink, false, 1.0), saturated, (State::Saturated, true, 0.0)]
    );
    let soft = Piecewise::soft_epsilon_insensitive(0.5, 1.0).unwrap();
    assert_eq!(
        rows_of(soft, [0.25, -1.0, 3.0, 0.5]),
        [inside, (State::Curved, false, 0.5), saturated, (State::Inside, true, 0.0)]
    );
}

#[test]
fn the_criteria_follow_their_definitions() {
    // Under K = I and C = 3, f = ¾·y.
    let builder =
        Problem::builder(&nalgebra::DMatrix::<f64>::identity(2, 2), [4.0, -12.0]).kernel(Precomputed).bias(Bias::None);
    let criteria = diagnose(&builder.loss(Piecewise::squared()).c(3.0).build().unwrap()).criteria.unwrap();
    let deviance = 2.0 * (std::f64::consts::TAU * 20.0).ln() + 0.5;
    let found = [
        criteria.sigma2().unwrap(),
        criteria.gcv().unwrap(),
        criteria.cp(20.0),
        criteria.aic(20.0),
        criteria.bic(20.0),
    ];
    assert_relative_eq!(
        found[..],
        [20.0, 80.0, 35.0, deviance + 3.0, deviance + 1.5 * 2_f64.ln()][..],
        max_relative = 1e-12
    );
}

#[test]
fn too_little_memory_gives_a_seeded_estimate_with_its_error() {
    let (x, y) = wavy(Task::Regression, 1300, 6, 7);
    let problem = Problem::builder(x, y).loss(Piecewise::huber(1.0).unwrap()).c(5.0).build().unwrap();
    let short =
        || problem.diagnose(&Request::default(), &Options { memory: 10_000_000, ..Options::default() }).unwrap();
    let (exact, estimate) = (diagnose(&problem), short());
    let error = estimate.df_standard_error().unwrap();
    assert!(exact.df_standard_error().is_none() && 0.0 < error && error < 0.01 * exact.df());
    assert_abs_diff_eq!(estimate.df(), exact.df(), epsilon = 3.0 * error);
    assert_eq!(estimate.df(), short().df());
    assert_abs_diff_eq!(estimate.leverage.iter().sum::<f64>(), estimate.df(), epsilon = 1e-6);
    assert_abs_diff_eq!(estimate.leverage[..], exact.leverage[..], epsilon = 0.2);
    assert!(!estimate.is_loo_exact.contains(&true));
    for (one, other) in estimate.machines[0].derivatives.iter().zip(&exact.machines[0].derivatives) {
        assert_abs_diff_eq!(one.fitted[..], other.fitted[..], epsilon = 1e-4);
    }
}

#[test]
fn a_kernel_of_low_rank_is_exact_on_any_number_of_rows() {
    let (x, y): (Features, _) = wavy(Task::Regression, 5000, 4, 8);
    let builder = Problem::builder(x.clone(), y).kernel(Linear).loss(Piecewise::squared()).c(0.001);
    let diagnosis = builder
        .clone()
        .build()
        .unwrap()
        .diagnose(&Request::default(), &Options { memory: 10_000_000, ..Options::default() })
        .unwrap();
    // Ridge regression on centred columns, plus 1 for the constant.
    let mut centred = nalgebra::DMatrix::from_fn(5000, 4, |i, j| x.row(i).get(j));
    centred.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
    let expected = 1.0 + centred.tr_mul(&centred).symmetric_eigenvalues().map(|value| value / (value + 1000.0)).sum();
    assert_abs_diff_eq!(diagnosis.df(), expected, epsilon = 1e-9);
    assert!(diagnosis.df_standard_error().is_none() && diagnosis.is_loo_exact[7]);
    let weights: Vec<f64> = (0..5000).map(|row| f64::from(row != 7)).collect();
    let refit = diagnose(&builder.weights(weights).build().unwrap());
    assert_abs_diff_eq!(diagnosis.loo_prediction[7], refit.prediction[7], epsilon = 1e-7);
}

#[test]
fn with_no_row_on_a_kink_the_estimate_lets_the_constant_answer() {
    // The kernel is nearly 1 everywhere, so a coefficient moves `f` by far less than its own size.
    let (x, y) = wavy(Task::Regression, 1000, 1, 9);
    let builder = Problem::builder(x, y).loss(Piecewise::pinball(0.5).unwrap()).kernel(Rbf::new(1e-7).unwrap());
    let diagnosis = diagnose(&builder.c(1.0).build().unwrap());
    assert!(diagnosis.df() == 0.0 && !diagnosis.machines[0].is_bias_fixed && !diagnosis.is_loo_exact.contains(&true));
    assert!(diagnosis.influence.iter().all(|&influence| influence < 1e-5));
}
