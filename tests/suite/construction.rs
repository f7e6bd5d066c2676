//! What is derived for a loss that gives only the five methods that define it.

use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use representer::Interval;
use representer::loss::{Logistic, Loss, LossSpec, Mapped, Piecewise, Task, constructed_map};
use representer::oracle::{Dice, random_loss};

use crate::support::Bare;

#[test]
fn a_smooth_loss_is_likened_to_the_nearest_piecewise_one() {
    let shape = |spec: LossSpec| spec.build().unwrap().dual_shape();
    // Far from 0 the slope is a sigmoid around ε, whose quartiles are ±ln 3.
    let wide = shape(LossSpec::SymmetricLogistic { epsilon: 50.0 }).unwrap();
    approx::assert_relative_eq!(
        [wide.epsilon, wide.softness][..],
        [50.0 - 2.0 * 3_f64.ln(), 4.0 * 3_f64.ln()][..],
        max_relative = 1e-12
    );
    assert_eq!((shape(LossSpec::Logistic), shape(LossSpec::Exponential)), (None, None));
}

#[test]
fn what_is_derived_from_five_methods_matches_the_closed_forms() {
    for mut dice in (0..300).map(Dice::from_seed) {
        let spec = random_loss(&mut dice, 1.0);
        let (loss, bare) = (spec.build().unwrap(), Bare::new(spec.build().unwrap()));
        assert_eq!((bare.dual_box(), bare.max_curvature()), (loss.dual_box(), f64::INFINITY), "{spec:?}");
        assert_eq!(bare.attains_minimum(), !matches!(spec, LossSpec::Logistic | LossSpec::Exponential), "{spec:?}");
        let beside_knots = loss.knots().into_iter().flat_map(|knot| [knot - 1e-9, knot + 1e-9]);
        for u in beside_knots.chain([3.0 * dice.signed()]) {
            approx::assert_relative_eq!(bare.curvature(u), loss.curvature(u), max_relative = 1e-4, epsilon = 1e-6);
        }
        let is_piecewise = !matches!(spec, LossSpec::SymmetricLogistic { .. } | LossSpec::Ultraflat { .. });
        if let Some((found, known)) = bare.dual_shape().zip(loss.dual_shape()).filter(|_| is_piecewise) {
            approx::assert_abs_diff_eq!(
                [found.epsilon, found.softness][..],
                [known.epsilon, known.softness][..],
                epsilon = 1e-9
            );
        }
        assert_eq!(
            bare.dual_shape().is_some(),
            loss.dual_shape().is_some() && loss.dual_box().is_bounded(),
            "{spec:?}"
        );
    }
}

/// A loss known by its slopes and knots, which counts how often it is asked for a slope.
#[derive(Debug)]
struct Slopes(fn(f64) -> Interval, Vec<f64>, AtomicUsize);

fn slopes(of: fn(f64) -> Interval, knots: &[f64]) -> Slopes {
    Slopes(of, knots.to_vec(), AtomicUsize::new(0))
}

impl Loss for Slopes {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn value(&self, _: f64) -> f64 {
        unreachable!("the construction needs only slopes")
    }

    fn derivatives(&self, u: f64) -> Interval {
        self.2.fetch_add(1, Ordering::Relaxed);
        self.0(u)
    }

    fn knots(&self) -> Vec<f64> {
        self.1.clone()
    }

    fn conjugate(&self, _: f64) -> f64 {
        unreachable!("the construction needs only slopes")
    }
}

#[test]
fn the_map_of_a_kink_between_curved_pieces_takes_few_steps() {
    // |u − 2| + 1.5·u², so that with ρ = 2 and c = 5 the kink covers v from 52 to 72.
    let loss = slopes(
        |u| Interval::new(3.0 * u + if u > 2.0 { 1.0 } else { -1.0 }, 3.0 * u + if u < 2.0 { -1.0 } else { 1.0 }),
        &[2.0],
    );
    let curved = 1.0 / (2.0 + 1.0 / 15.0);
    for (v, u, slope) in [
        (-103.0, -3.0, curved),
        (44.25, 1.75, curved),
        (52.0, 2.0, 0.5),
        (72.0, 2.0, 0.5),
        (79.75, 2.25, curved),
        (227.0, 7.0, curved),
    ] {
        let found = loss.map(v, 2.0, 5.0);
        assert_relative_eq!(found.alpha, (v - u) / 2.0, max_relative = 1e-14);
        assert_relative_eq!(found.slope, slope, max_relative = 1e-8);
    }
    assert!(loss.2.into_inner() <= 66);
}

#[test]
fn a_knot_that_is_no_kink_has_no_stretch_of_its_own() {
    assert!(constructed_map(&Piecewise::huber(1.0).unwrap(), 7.0, 2.0, 3.0).slope < 0.5);
}

#[test]
fn with_little_or_no_rho_the_map_is_the_slope_of_the_loss() {
    let (slope, curvature) = (Logistic.derivatives(3.0).low, Logistic.curvature(3.0));
    assert_eq!(Logistic.map(3.0, 0.0, 5.0), Mapped { alpha: 5.0 * slope, slope: 5.0 * curvature });
    for rho in [1e-30, 1e-15, 1e-13] {
        assert_relative_eq!(
            Logistic.map(3.0, rho, 5.0).alpha,
            5.0 * Logistic.derivatives(3.0 - 5.0 * rho * slope).low,
            max_relative = 2e-15
        );
    }
}

#[test]
fn a_slope_that_creeps_up_for_ever_has_no_bound() {
    let creeping = slopes(|u| Interval::point(1e-3 * u.asinh()), &[]);
    assert_eq!(creeping.dual_box(), Interval::new(f64::NEG_INFINITY, f64::INFINITY));
    let falling = slopes(|u| Interval::point(-1.0 / (1.0 + u.exp())), &[]);
    assert!(creeping.attains_minimum() && !falling.attains_minimum() && falling.dual_shape().is_none());
}

#[test]
fn a_likeness_is_found_at_any_scale_if_the_slope_starts_near_zero() {
    let shapes = [
        slopes(|u| Interval::point((u + 0.27).clamp(0.0, 3.0)), &[]),
        slopes(|u| Interval::point((u + 0.33).clamp(0.0, 3.0)), &[]),
        slopes(|u| Interval::point((1e12 * u - 2.0).clamp(0.0, 1.0)), &[]),
        slopes(|u| Interval::point((1e-9 * u - 2.0).clamp(0.0, 1.0)), &[]),
        slopes(|u| Interval::point((u - 1e10).clamp(0.0, 1.0)), &[]),
    ];
    let expected = [Some([0.0, 1.0]), None, Some([2e-12, 1e-12]), Some([2e9, 1e9]), Some([1e10, 0.0])];
    for (loss, expected) in shapes.iter().zip(expected) {
        let found = loss.dual_shape().map(|shape| [shape.epsilon, shape.softness]);
        assert_eq!(found.is_some(), expected.is_some());
        assert_relative_eq!(
            found.unwrap_or_default()[..],
            expected.unwrap_or_default()[..],
            max_relative = 1e-9,
            epsilon = 0.0
        );
    }
}
