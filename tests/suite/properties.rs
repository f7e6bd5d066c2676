//! Theorems about whole problems, on random ones of every loss, kernel and bias.

use std::collections::BTreeMap;
use std::sync::Mutex;

use approx::assert_abs_diff_eq;
use nalgebra::DVector;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use representer::bias::Bias;
use representer::kernel::KernelSpec;
use representer::loss::{LossName, LossSpec, Task};
use representer::oracle::{Case, Dice, Outcome, Solver, Standing, Tally, check_agreement};
use representer::reference::fixed_point::{self, Iteration, Order};
use representer::reference::{Instance, Solution, linear_programs};
use representer::{Certified, Error, FitError, Options};

use crate::support::problem_count;

const SHARDS: u32 = 2;

/// Tries `property`, which returns `None` to skip, on random cases as `prepare` changes them.
pub fn for_cases(max_skipped: f64, prepare: fn(&mut Case), property: impl Fn(&Case, &mut Dice) -> Option<()> + Sync) {
    let tally = Mutex::new(Tally::default());
    let run_shard = |shard: u32| {
        let (cases, rng_seed) = (problem_count() / SHARDS, RngSeed::Fixed(shard.into()));
        let mut runner = TestRunner::new(ProptestConfig {
            cases,
            rng_seed,
            failure_persistence: None,
            max_shrink_iters: 300,
            ..Default::default()
        });
        let case_from = |bytes: Vec<u8>| {
            let mut case = Case::new(&mut Dice::from_bytes(&bytes[1..]));
            prepare(&mut case);
            (case, bytes[0])
        };
        let outcome = runner.run(&prop::collection::vec(any::<u8>(), 240).prop_map(case_from), |(case, seed)| {
            let was_checked = property(&case, &mut Dice::from_seed(seed.into())).is_some();
            tally.lock().unwrap().count(was_checked);
            Ok(())
        });
        outcome.map_err(|failure| failure.to_string().split_whitespace().collect::<Vec<_>>().join(" ")).unwrap();
    };
    std::thread::scope(|scope| (0..SHARDS).for_each(|shard| drop(scope.spawn(move || run_shard(shard)))));
    let tally = tally.into_inner().unwrap();
    println!("{tally:?}");
    tally.require_skips_under(max_skipped).unwrap();
}

fn fit(case: &Case) -> Option<Certified> {
    case.problem().ok()?.fit().ok()
}

fn solved(case: &Case) -> Option<(Instance, Standing)> {
    let instance = case.instance()?;
    let standing = Standing::of(&instance, Solution::of(fit(case)?.model(), &instance));
    Some((instance, standing))
}

fn squared_norm(instance: &Instance, a: &DVector<f64>) -> f64 {
    a.dot(&(&instance.kernel * a))
}

#[test]
fn all_solvers_agree_within_their_gaps() {
    let (tallies, uncertified) = (Mutex::new(BTreeMap::<&str, Tally>::new()), Mutex::new(Tally::default()));
    for_cases(
        0.05,
        |_| (),
        |case, _| {
            let check = check_agreement(case).unwrap()?;
            uncertified.lock().unwrap().count(check.certificate.is_certified());
            for entry in &check.entries {
                let answered = matches!(entry.outcome, Outcome::Solved { .. });
                tallies.lock().unwrap().entry(entry.solver.as_str()).or_default().count(answered);
            }
            check.is_compared().then_some(())
        },
    );
    let (tallies, uncertified) = (tallies.into_inner().unwrap(), uncertified.into_inner().unwrap());
    println!("{tallies:?}, certified {uncertified:?}");
    uncertified.require_skips_under(0.005).unwrap();
    // The smooth form needs a nonsingular K, and the dual has no cone for the ultraflat loss.
    for (solver, max_skipped) in [(Solver::FixedPoint, 0.03), (Solver::Smooth, 0.8), (Solver::DualQp, 0.15)] {
        tallies[solver.as_str()].require_skips_under(max_skipped).unwrap();
    }
}

/// Whether the point is a fixed point, satisfies the inclusion, meets the KKT conditions and has no
/// gap, each to within what an error of `doubt` in `f` explains.
fn four_conditions(instance: &Instance, point: &Solution, doubt: f64, gap: f64) -> [bool; 4] {
    let (a, fitted) = (&point.a, instance.fitted(point));
    let (image, diagonal) = (fixed_point::step(instance, point, 1.0), instance.kernel.diagonal());
    let rho = |i: usize| [diagonal[i], diagonal.mean()].into_iter().find(|&rho| rho > 0.0).unwrap_or(1.0);
    // Where the optimum is 0 to rounding, the fit has a = 0, and a relative slack alone would be none.
    let loose = 1e-9 * a.amax() + f64::EPSILON * instance.c.min();
    let is_balanced = instance.psi.tr_mul(a).amax() <= loose;
    let is_subgradient = |i: usize| {
        let (u, alpha) = (instance.sign(i) * (instance.y[i] - fitted[i]), instance.sign(i) * a[i]);
        let [low, high] = [instance.loss.derivatives(u - doubt).low, instance.loss.derivatives(u + doubt).high];
        instance.c[i] * low - loose <= alpha && alpha <= instance.c[i] * high + loose
    };
    [
        (0..a.len()).all(|i| (a[i] - image[i]).abs() <= loose + doubt / rho(i)) && is_balanced,
        linear_programs::inclusion_violation(instance, a, loose / instance.c.min()).unwrap() <= doubt,
        (0..a.len()).all(is_subgradient) && is_balanced,
        instance.gap(point) <= gap,
    ]
}

fn hold_and_fail_together(case: &Case) -> Option<()> {
    let (instance, Standing { solution, rounding, objective, .. }) = solved(case)?;
    let terms = instance.kernel.abs() * solution.a.abs() + instance.psi.abs() * solution.b.abs();
    let (doubt, gap) = (1e-11 * (1.0 + terms.amax()), 100.0 * rounding + 1e-12 * objective.max(instance.c.min()));
    assert_eq!(four_conditions(&instance, &solution, doubt, gap), [true; 4]);

    // Half the coefficients are feasible too, and give another h unless h is 0.
    let moved = Solution { a: &solution.a / 2.0, ..solution };
    let is_far = squared_norm(&instance, &moved.a) > 10.0 * gap && (&instance.kernel * &moved.a).amax() > 1e4 * doubt;
    is_far.then(|| assert_eq!(four_conditions(&instance, &moved, doubt, gap), [false; 4]))
}

#[test]
fn the_four_conditions_hold_and_fail_together() {
    for_cases(0.4, |_| (), |case, _| hold_and_fail_together(case));
}

/// The optimum is 2.5e-25, with coefficients of 1e-22.
#[test]
fn the_four_conditions_hold_where_the_loss_is_flat_to_rounding() {
    let case = Case {
        x: vec![vec![0.0], vec![-1.75], vec![0.25]],
        y: vec![1.5, -1.75, 2.0],
        weights: vec![1.0; 3],
        loss: LossSpec::Ultraflat { epsilon: 0.0, sharpness: 0.764_066_528_015_937_6 },
        kernel: KernelSpec::CubicSpline { range: [-2.0, 2.0] },
        bias: Bias::Linear,
        c: 1.0,
    };
    assert!(fit(&case).unwrap().model().support_rows().is_empty());
    hold_and_fail_together(&case);
}

#[test]
fn delta_does_not_change_the_solution() {
    for_cases(
        0.2,
        |case| case.c = case.c.powf(0.15),
        |case, dice| {
            let (instance, optimum) = solved(case)?;
            let (order, least) =
                dice.pick(&[(Order::Simultaneous, fixed_point::safe_delta(&instance)), (Order::RowByRow, 1.0)]);
            let iteration = Iteration { order, delta: least * dice.magnitude(0.0, 1.0), max_sweeps: 20_000 };
            let found = Standing::of(&instance, fixed_point::iterate(&instance, iteration).ok()?);
            found.require_optimal(&instance).and_then(|()| found.require_agreement(&optimum, &instance)).unwrap();
            Some(())
        },
    );
}

#[test]
fn the_bound_on_h_holds_for_rough_solutions() {
    for_cases(
        0.1,
        |_| (),
        |case, dice| {
            let (instance, optimum) = solved(case)?;
            // The optimum under a smaller C is feasible, and so is any mixture with it.
            let (_, other) = solved(&Case { c: case.c * dice.magnitude(-3.0, 0.0), ..case.clone() })?;
            let share = dice.magnitude(-4.0, 0.0);
            let a = optimum.solution.a.lerp(&other.solution.a, share);
            let rough = Standing::of(&instance, Solution { a, b: optimum.solution.b.lerp(&other.solution.b, share) });
            rough.require_agreement(&optimum, &instance).unwrap();

            // The same for the checker's own figure, on a fit that had no time at all.
            let hurried =
                case.problem().ok()?.fit_with(&Options { time_limit: Some(Default::default()), ..Options::default() });
            if let Err(FitError::Unfinished(hurried)) = hurried {
                let (certificate, slack) =
                    (hurried.certificate(), (optimum.gap + optimum.rounding) * instance.kernel.amax());
                assert!((&instance.kernel * &optimum.solution.a).amax() <= certificate.error_bound() + slack.sqrt());
                assert!(
                    certificate.dual_objective()
                        <= optimum.objective + optimum.rounding + 1e-14 * certificate.objective()
                );
            }
            Some(())
        },
    );
}

#[test]
fn existence_agrees_with_the_linear_program() {
    let prepare = |case: &mut Case| {
        case.y.iter_mut().enumerate().for_each(|(i, y)| *y = if i == 1 || (i > 1 && *y > 0.0) { 1.0 } else { -1.0 });
        (case.loss, case.bias) = (LossSpec::Logistic, Bias::Linear);
    };
    let existing = Mutex::new(Tally::default());
    for_cases(0.0, prepare, |case, _| {
        let stand_in = Case { loss: LossSpec::Hinge, ..case.clone() }.instance().unwrap();
        let instance = Instance { loss: case.loss.build().unwrap(), ..stand_in };
        let exists = !matches!(case.problem(), Err(Error::NoMinimiser { .. }));
        assert_eq!(linear_programs::has_minimiser(&instance), Ok(exists));
        existing.lock().unwrap().count(exists);
        Some(())
    });
    let Tally { checked, skipped } = existing.into_inner().unwrap();
    assert!(4 * checked.min(skipped) > checked.max(skipped), "both answers must be common");
}

#[test]
fn the_intercept_is_the_middle_of_the_linear_program_s_interval() {
    let prepare = |case: &mut Case| (case.bias, case.c) = (Bias::Constant, case.c.sqrt());
    for_cases(0.45, prepare, |case, _| {
        let (instance, Standing { solution, .. }) = solved(case)?;
        // Where a slope only tends to its limit, rounding decides the ends of the interval.
        let is_piecewise = !matches!(
            case.loss.name(),
            LossName::Ultraflat | LossName::SymmetricLogistic | LossName::Logistic | LossName::Exponential
        );
        let interval = is_piecewise.then(|| linear_programs::bias_interval(&instance, &solution.a, 1e-12).unwrap())?;
        assert_abs_diff_eq!(solution.b[0], interval.low.midpoint(interval.high), epsilon = 1e-6);
        Some(())
    });
}

/// Compares the fit of `case` with that of `changed`, whose objective is `factor` times as large.
/// `restore` takes the changed fit's values to those on the original rows.
fn assert_equivalent(case: &Case, changed: &Case, factor: f64, restore: impl Fn(&[f64], usize) -> f64) -> Option<()> {
    assert_eq!(case.problem().is_ok(), changed.problem().is_ok());
    let ((_, standing), one, other) = (solved(case)?, fit(case)?, fit(changed)?);
    let (first, second) = (one.certificate(), other.certificate());
    let slack = first.gap() + second.gap() / factor + 2.0 * standing.rounding;
    assert_abs_diff_eq!(first.objective(), second.objective() / factor, epsilon = slack);
    // A linear bias need not be unique. The constant moves no further than h does.
    let bound = 2.0 * (first.error_bound() + second.error_bound()) + 1e-9;
    for i in (0..case.y.len()).filter(|&i| case.weights[i] > 0.0 && case.bias != Bias::Linear) {
        assert_abs_diff_eq!(one.fitted_values()?[i], restore(other.fitted_values()?, i), epsilon = bound);
    }
    Some(())
}

fn with_rows(case: &Case, rows: &[usize]) -> Case {
    let row = |&i: &usize| match case.kernel {
        KernelSpec::Precomputed => rows.iter().map(|&j| case.x[i][j]).collect(),
        _ => case.x[i].clone(),
    };
    let pick = |values: &[f64]| rows.iter().map(|&i| values[i]).collect();
    Case { x: rows.iter().map(row).collect(), y: pick(&case.y), weights: pick(&case.weights), ..case.clone() }
}

/// So that adding a round number rounds nothing.
fn coarsen(case: &mut Case) {
    let features = case.x.iter_mut().flatten().filter(|_| case.kernel != KernelSpec::Precomputed);
    features.chain(&mut case.y).for_each(|value| *value = (*value * 65536.0).round() / 65536.0);
}

#[test]
fn row_order_changes_nothing() {
    for_cases(
        0.06,
        |_| (),
        |case, dice| {
            let mut order: Vec<usize> = (0..case.y.len()).collect();
            (1..order.len()).for_each(|i| order.swap(i, dice.below(i + 1)));
            assert_equivalent(case, &with_rows(case, &order), 1.0, |f, i| {
                f[order.iter().position(|&row| row == i).unwrap()]
            })
        },
    );
}

#[test]
fn weights_are_repeats() {
    for_cases(
        0.06,
        |case| case.weights.iter_mut().for_each(|weight| *weight = weight.ceil()),
        |case, _| {
            let rows: Vec<usize> = (0..case.y.len()).flat_map(|i| vec![i; case.weights[i] as usize]).collect();
            let repeated = Case { weights: vec![1.0; rows.len()], ..with_rows(case, &rows) };
            // The columns of a precomputed matrix are its linear bias, and dropping rows drops some.
            (case.kernel != KernelSpec::Precomputed || case.bias != Bias::Linear || !case.weights.contains(&0.0))
                .then_some(())?;
            assert_equivalent(case, &repeated, 1.0, |f, i| f[rows.iter().position(|&row| row == i).unwrap()])
        },
    );
}

#[test]
fn flipping_the_target_flips_the_fit() {
    for_cases(
        0.06,
        |_| (),
        |case, _| {
            let loss = match case.loss {
                LossSpec::Pinball { quantile } => LossSpec::Pinball { quantile: 1.0 - quantile },
                loss => loss,
            };
            assert_equivalent(
                case,
                &Case { y: case.y.iter().map(|y| -y).collect(), loss, ..case.clone() },
                1.0,
                |f, i| -f[i],
            )
        },
    );
}

#[test]
fn rescaling_c_and_the_kernel_changes_nothing() {
    let prepare = |case: &mut Case| case.bias = if case.bias == Bias::Linear { Bias::Constant } else { case.bias };
    for_cases(0.01, prepare, |case, dice| {
        let t = 2_f64.powi(dice.below(41) as i32 - 20);
        let kernel = Case { weights: vec![1.0; case.y.len()], ..case.clone() }.instance().unwrap().kernel;
        let matrix = |factor: f64| kernel.row_iter().map(|row| row.iter().map(|k| factor * k).collect()).collect();
        let plain = Case { x: matrix(1.0), kernel: KernelSpec::Precomputed, ..case.clone() };
        assert_equivalent(&plain, &Case { x: matrix(t), c: case.c / t, ..plain.clone() }, 1.0 / t, |f, i| f[i])
    });
}

#[test]
fn shifting_x_under_a_distance_kernel_changes_nothing() {
    for_cases(0.65, coarsen, |case, dice| {
        matches!(case.kernel, KernelSpec::Rbf { .. } | KernelSpec::Laplacian { .. } | KernelSpec::Matern { .. })
            .then_some(())?;
        // A linear bias of huge features has too few digits left for its constant.
        let shift = if case.bias == Bias::Linear { 4.0 } else { dice.pick(&[4.0, 2000.0, 1.7e9]) };
        let x = case.x.iter().map(|row| row.iter().map(|value| value + shift).collect()).collect();
        assert_equivalent(case, &Case { x, ..case.clone() }, 1.0, |f, i| f[i])
    });
}

#[test]
fn a_constant_bias_absorbs_a_shift_of_y() {
    let prepare = |case: &mut Case| {
        coarsen(case);
        case.bias = Bias::Constant;
    };
    for_cases(0.5, prepare, |case, dice| {
        let shift = (case.loss.name().task() == Task::Regression).then(|| dice.pick(&[-3.0, 100.0, 1e5]))?;
        assert_equivalent(case, &Case { y: case.y.iter().map(|y| y + shift).collect(), ..case.clone() }, 1.0, |f, i| {
            f[i] - shift
        })
    });
}
