//! What each reference solver answers, and what it declines.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use representer::bias::Bias;
use representer::loss::LossSpec;
use representer::reference::linear_programs::has_minimiser;
use representer::reference::vardeman::{self, Form};
use representer::reference::{Declined, Instance, Solution, dual_qp, fixed_point, smooth};

use super::{Draws, LOSSES, instances, on_rows, reason};
use crate::reference_cases::Case;

/// Checks every answer, and returns the cases that the solver declines.
fn declined_cases(
    solve: impl Fn(&Instance) -> Result<Solution, Declined>,
    objective_tolerance: f64,
    tolerance: f64,
) -> Vec<(Case, Instance, Declined)> {
    let mut declines = Vec::new();
    for (case, instance) in instances() {
        println!("{}", case.name);
        let (expected, solution) = match solve(&instance) {
            Ok(solution) => (&case.expected, solution),
            Err(declined) => {
                declines.push((case, instance, declined));
                continue;
            }
        };
        for value in [instance.objective(&solution), instance.dual_objective(&solution)] {
            assert_relative_eq!(value, expected.objective, max_relative = objective_tolerance, epsilon = 1e-14);
        }
        if let Some(fitted) = &expected.fitted {
            assert_abs_diff_eq!(instance.fitted(&solution), on_rows(&instance, fitted), epsilon = tolerance);
        }
        if let Some(a) = &expected.coefficients {
            assert_abs_diff_eq!(solution.a, on_rows(&instance, a), epsilon = tolerance * case.choices.c);
        }
        if let Some(b) = &expected.bias_coefficients {
            assert_abs_diff_eq!(solution.b.as_slice(), &b[..], epsilon = tolerance);
        }
    }
    declines
}

fn names(declines: &[(Case, Instance, Declined)]) -> Vec<String> {
    declines.iter().map(|(case, _, declined)| format!("{}: {declined}", case.name)).collect()
}

#[test]
fn fixed_point_answers_every_case() {
    assert_eq!(names(&declined_cases(fixed_point::solve, 1e-8, 1e-8)), [""; 0]);
}

#[test]
fn smooth_answers_every_case_with_a_definite_kernel_matrix() {
    let declines = declined_cases(smooth::solve, 1e-8, 1e-6);
    for (_, instance, declined) in &declines {
        let eigenvalues = instance.kernel.symmetric_eigenvalues();
        assert!(eigenvalues.min() < 1e-8 * eigenvalues.max());
        assert!(reason::<()>(Err(declined.clone())).contains("positive definite"));
    }
    assert_eq!(declines.len(), 41);
}

#[test]
fn dual_qp_answers_every_case_but_the_ultraflat() {
    let declines = declined_cases(dual_qp::solve, 1e-7, 1e-5);
    assert!(
        names(&declines).iter().all(|name| name.ends_with("ultraflat loss has no conic form")),
        "{:#?}",
        names(&declines)
    );
    assert_eq!(declines.len(), 4);
}

#[test]
fn vardeman_answers_every_hinge_case_in_both_forms() {
    for form in [Form::Dual, Form::Rescaled] {
        let declines = declined_cases(|instance| vardeman::solve(instance, form), 1e-7, 1e-5);
        assert!(declines.iter().all(|(case, ..)| case.choices.loss["name"] != "hinge"), "{:#?}", names(&declines));
        assert_eq!(declines.len(), 73 - 9);
    }
}

#[test]
fn vardemans_forms_differ_by_a_factor_of_lambda() {
    let mut draws = Draws(1);
    for lambda in [0.01, 0.3, 7.0] {
        let instance = draws.instance(15, LossSpec::Hinge, true, Bias::Constant, 1.0 / lambda);
        let [dual, rescaled] = [Form::Dual, Form::Rescaled].map(|form| vardeman::maximise(&instance, form).unwrap());
        assert_abs_diff_eq!(rescaled.multipliers / lambda, dual.multipliers, epsilon = 1e-7);
        assert_abs_diff_eq!(dual.solution.a * lambda, dual.multipliers.component_mul(&instance.y), epsilon = 1e-9);
        let objective = instance.objective(&fixed_point::solve(&instance).unwrap());
        assert_relative_eq!(dual.value, lambda * objective, max_relative = 1e-8);
        assert_relative_eq!(rescaled.value, lambda * lambda * objective, max_relative = 1e-8);
    }
}

#[test]
fn the_solvers_agree_on_random_problems_and_seldom_decline() {
    let (mut draws, mut answers) = (Draws(2), [0; 4]);
    for round in 0..720 {
        let (bias, is_definite) = ([Bias::None, Bias::Constant, Bias::Linear][round / 12 % 3], round / 36 % 2 == 0);
        let (n, c) = (2 + (draws.uniform() * 20.0) as usize, 10f64.powf(12.0 * draws.uniform() - 6.0));
        let instance = draws.instance(n, LOSSES[round % 12], is_definite, bias, c);
        if !has_minimiser(&instance).unwrap() {
            continue;
        }
        let found = [fixed_point::solve, smooth::solve, dual_qp::solve].map(|solve| solve(&instance).ok());
        answers[0] += 1;
        (0..3).for_each(|k| answers[k + 1] += usize::from(found[k].is_some()));
        let objectives: Vec<f64> = found.iter().flatten().map(|solution| instance.objective(solution)).collect();
        for pair in objectives.windows(2) {
            assert_relative_eq!(pair[0], pair[1], max_relative = 2e-7, epsilon = 1e-12 * c);
        }
    }
    let [posed, fixed_point, smooth, dual_qp] = answers;
    assert!(posed > 690 && fixed_point * 100 >= posed * 98 && smooth >= 340 && dual_qp >= 600, "{answers:?}");
}

#[test]
fn a_bias_that_fits_every_row_leaves_nothing_to_the_kernel() {
    let mut draws = Draws(5);
    for c in [1e-5, 1e-2, 10.0, 1e5] {
        for loss in
            [LossSpec::Squared, LossSpec::SymmetricLogistic { epsilon: 0.3 }, LossSpec::Pinball { quantile: 0.3 }]
        {
            let instance = draws.instance(3, loss, true, Bias::Linear, c);
            for solve in [fixed_point::solve, dual_qp::solve] {
                let solution = solve(&instance).unwrap();
                assert_abs_diff_eq!(&instance.psi * solution.b, instance.y, epsilon = 1e-12);
            }
        }
    }
}
