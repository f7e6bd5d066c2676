//! The inclusion, the interval of intercepts and the existence of a minimiser.

use approx::assert_abs_diff_eq;
use nalgebra::{DMatrix, DVector, dmatrix, dvector};
use representer::Interval;
use representer::loss::LossSpec;
use representer::reference::Instance;
use representer::reference::linear_programs::{bias_interval, has_minimiser, inclusion_violation};

use super::{instances, on_rows, plain, reason, with_intercept};

#[test]
fn the_inclusion_holds_for_the_known_coefficients_and_no_others() {
    let mut checked = 0;
    for (case, instance) in instances() {
        let Some(a) = &case.expected.coefficients else { continue };
        let a = on_rows(&instance, a);
        let violation = inclusion_violation(&instance, &a, 1e-13).unwrap();
        assert!(violation < 1e-9, "{}: {violation}", case.name);
        if case.expected.objective > 0.0 {
            assert!(inclusion_violation(&instance, &(&a * 0.99), 1e-13).unwrap() > 1e-6, "{}", case.name);
        }
        if let Some(b) = case.expected.bias_coefficients.as_ref().filter(|_| case.choices.bias == "constant") {
            let interval = bias_interval(&instance, &a, 1e-13).unwrap();
            assert_abs_diff_eq!([interval.low, interval.high][..], [b[0]; 2][..], epsilon = 1e-7);
        }
        checked += 1;
    }
    assert_eq!(checked, 69);
}

#[test]
fn violations_and_bias_intervals_match_hand_calculation() {
    let tube = LossSpec::EpsilonInsensitive { epsilon: 0.5 };
    let pair = |y: [f64; 2], loss| with_intercept(plain(DMatrix::identity(2, 2), dvector![y[0], y[1]], loss, 1.0));
    let (zero, narrow, wide) = (DVector::zeros(2), pair([3.0, 3.4], tube), pair([3.0, 4.4], tube));
    let interval = bias_interval(&narrow, &zero, 0.0).unwrap();
    assert_abs_diff_eq!([interval.low, interval.high][..], [2.9, 3.5][..], epsilon = 1e-12);
    assert_abs_diff_eq!(inclusion_violation(&wide, &zero, 0.0).unwrap(), 0.2, epsilon = 1e-12);
    assert_eq!(inclusion_violation(&wide, &dvector![-1.1, 1.1], 0.0), Ok(f64::INFINITY));
    // The bias 2 satisfies (2) here, but the coefficients sum to 1.
    let unbalanced = inclusion_violation(&pair([3.0, 3.0], tube), &dvector![0.5, 0.5], 0.0).unwrap();
    assert_abs_diff_eq!(unbalanced, 0.5, epsilon = 1e-12);
    assert!(reason(bias_interval(&wide, &zero, 0.0)).contains("no intercept"));
    assert!(reason(bias_interval(&Instance { psi: dmatrix![1.0; 2.0], ..narrow }, &zero, 0.0)).contains("constant"));
    let one_class = bias_interval(&pair([-1.0, -1.0], LossSpec::Hinge), &zero, 0.0);
    assert_eq!(one_class, Ok(Interval::new(f64::NEG_INFINITY, -1.0)));
}

#[test]
fn a_minimiser_exists_unless_the_bias_separates_the_classes() {
    assert!(instances().iter().all(|(_, instance)| has_minimiser(instance) == Ok(true)));
    let line = |x: [f64; 4], y: [f64; 4], loss| Instance {
        psi: DMatrix::from_fn(4, 3, |i, j| [1.0, x[i], 2.0 * x[i]][j]),
        ..plain(DMatrix::identity(4, 4), DVector::from_column_slice(&y), loss, 1.0)
    };
    let labels = [-1.0, -1.0, 1.0, 1.0];
    for loss in [LossSpec::Logistic, LossSpec::Exponential, LossSpec::Hinge, LossSpec::SquaredHinge] {
        let reaches_zero = matches!(loss, LossSpec::Hinge | LossSpec::SquaredHinge);
        assert_eq!(has_minimiser(&line([0.0, 1.0, 2.0, 3.0], labels, loss)), Ok(reaches_zero));
        assert_eq!(has_minimiser(&line([0.0, 1.0, 1.0, 3.0], labels, loss)), Ok(reaches_zero));
        assert_eq!(has_minimiser(&line([0.0, 1.001, 1.0, 3.0], labels, loss)), Ok(true));
        let one_class = plain(DMatrix::identity(2, 2), dvector![1.0, 1.0], loss, 1.0);
        assert_eq!(has_minimiser(&one_class), Ok(true));
        assert_eq!(has_minimiser(&with_intercept(one_class)), Ok(reaches_zero));
    }
}

#[test]
fn the_interval_allows_a_millionth_of_the_targets_at_any_scale() {
    for unit in [1e-9, 1e9] {
        let tube = LossSpec::EpsilonInsensitive { epsilon: 0.5 * unit };
        let missed_by = |share: f64| {
            let instance =
                with_intercept(plain(DMatrix::identity(2, 2), dvector![3.0, 4.0 + 8.0 * share] * unit, tube, 1.0));
            bias_interval(&instance, &DVector::zeros(2), 0.0)
                .map(|interval| [interval.low, interval.high].map(|end| end / unit))
        };
        assert_abs_diff_eq!(missed_by(0.9e-6).unwrap()[..], [3.5 + 3.6e-6; 2][..], epsilon = 1e-9);
        assert!(reason(missed_by(1.1e-6)).contains("no intercept"));
    }
}

#[test]
fn slack_widens_the_slopes_on_both_sides() {
    let (instance, zero) = (with_intercept(plain(dmatrix![1.0], dvector![0.0], LossSpec::Squared, 1.0)), dvector![0.0]);
    assert_eq!(bias_interval(&instance, &zero, 0.25), Ok(Interval::new(-0.25, 0.25)));
    assert!(reason(inclusion_violation(&instance, &zero, -0.25)).contains("slack"));
    for a in [dvector![0.0, 0.0], dvector![f64::NAN]] {
        assert!(reason(inclusion_violation(&instance, &a, 0.0)).contains("one finite coefficient"));
    }
}
