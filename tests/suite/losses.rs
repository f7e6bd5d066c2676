//! The built-in losses against figures worked by hand.

use representer::loss::{Exponential, Logistic, Loss, LossSpec, Piecewise};

#[test]
fn losses_have_their_textbook_values() {
    let value = |spec: LossSpec, u: f64| spec.build().unwrap().value(u);
    let (epsilon, sharpness, softplus) = (0.5, 4.0, |x: f64| x.exp().ln_1p());
    assert_eq!(value(LossSpec::Huber { delta: 0.5 }, -2.0), 0.875);
    assert_eq!(value(LossSpec::SoftEpsilonInsensitive { epsilon, sharpness }, 0.625), 0.03125);
    assert_eq!(value(LossSpec::Pinball { quantile: 0.25 }, -2.0), 1.5);
    assert_eq!(value(LossSpec::SquaredHinge, 3.0), 9.0);
    assert_eq!(value(LossSpec::Ultraflat { epsilon, sharpness }, -2.0), 1.25);
    assert_eq!((Logistic.value(1.0), Exponential.value(1.0)), (2_f64.ln(), 1.0));
    for u in [0.5, 39.0, 41.0] {
        let expected = softplus(u - epsilon) + softplus(-u - epsilon) - 2.0 * softplus(-epsilon);
        approx::assert_relative_eq!(value(LossSpec::SymmetricLogistic { epsilon }, u), expected, max_relative = 1e-13);
    }
}

#[test]
fn the_gap_of_a_saturated_row_does_not_grow_with_its_residual() {
    let two_sided =
        [LossSpec::SymmetricLogistic { epsilon: 30.0 }, LossSpec::Ultraflat { epsilon: 30.0, sharpness: 0.25 }];
    for (spec, side) in
        two_sided.into_iter().flat_map(|spec| [(spec, -1.0), (spec, 1.0)]).chain([(LossSpec::Logistic, 1.0)])
    {
        let loss = spec.build().unwrap();
        assert!((0.0..4e-13).contains(&loss.fenchel_gap(side * 1e15, side)), "{spec:?}");
    }
}

#[test]
fn a_gap_by_its_definition_is_padded_for_what_cancels() {
    // U = t = e² and U* = 2e² at u = 3, so the terms are 6e² in all, and the gap is 0.
    let t = Exponential.value(3.0);
    approx::assert_relative_eq!(
        Exponential.fenchel_gap(3.0, t),
        8.0 * f64::EPSILON * 6.0 * t,
        max_relative = 0.1,
        epsilon = 0.0
    );
}

#[test]
fn the_map_has_no_slope_where_it_reaches_a_bound() {
    let tube = Piecewise::epsilon_insensitive(0.5).unwrap();
    assert_eq!(
        [-6.5, -6.25, -0.5, 0.25, 0.5, 6.25, 6.5].map(|v| tube.map(v, 2.0, 3.0).slope),
        [0.0, 0.5, 0.5, 0.0, 0.5, 0.5, 0.0]
    );
}

#[test]
fn each_loss_has_its_knots_and_attains_its_greatest_curvature() {
    let (epsilon, sharpness, kinked) = (0.5, 4.0, f64::INFINITY);
    let cases: [(LossSpec, &[f64], f64); 12] = [
        (LossSpec::Squared, &[], 0.0),
        (LossSpec::Huber { delta: 3.0 }, &[-3.0, 3.0], 0.0),
        (LossSpec::EpsilonInsensitive { epsilon }, &[-0.5, 0.5], kinked),
        (LossSpec::SoftEpsilonInsensitive { epsilon, sharpness }, &[-0.75, -0.5, 0.5, 0.75], 0.6),
        (LossSpec::SymmetricLogistic { epsilon: 0.0 }, &[], 0.0),
        (LossSpec::Ultraflat { epsilon, sharpness }, &[-1.0, -0.5, 0.5, 1.0], 0.75),
        (LossSpec::Pinball { quantile: 0.3 }, &[0.0], kinked),
        (LossSpec::Hinge, &[0.0], kinked),
        (LossSpec::SoftHinge { sharpness }, &[0.0, 0.25], 0.1),
        (LossSpec::SquaredHinge, &[0.0], 1.0),
        (LossSpec::Logistic, &[], 1.0),
        (LossSpec::Exponential, &[], kinked),
    ];
    for (spec, knots, most_curved) in cases {
        let loss = spec.build().unwrap();
        let greatest = if most_curved == kinked { f64::INFINITY } else { loss.curvature(most_curved) };
        assert_eq!((&loss.knots()[..], loss.max_curvature(), loss.spec()), (knots, greatest, Some(spec)));
    }
}

#[test]
fn a_quantile_lies_strictly_between_zero_and_one() {
    assert_eq!(
        [0.0, 1e-9, 1.0 - 1e-9, 1.0].map(|quantile| Piecewise::pinball(quantile).is_ok()),
        [false, true, true, false]
    );
}
