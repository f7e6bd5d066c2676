//! The arithmetic against exact, or 200-bit, results.

use dashu_float::FBig;

use super::enclosure::{Enclosure, exact};
use super::split::Split;

/// Enough for the exact sum of any two floats.
const EXACT: usize = 4400;

fn big(value: f64, bits: usize) -> FBig {
    FBig::try_from(value).unwrap().with_precision(bits).value()
}

#[track_caller]
fn assert_holds(found: Enclosure, truth: FBig) {
    let is_above = found.low() == f64::NEG_INFINITY || big(found.low(), EXACT) <= truth;
    assert!(is_above && (found.high() == f64::INFINITY || truth <= big(found.high(), EXACT)), "{found:?}");
}

fn values() -> Vec<f64> {
    let special =
        [0.0, 1.0, 0.5, 3.0, 0.1, 5e-324, 3e-308, 1e-160, 1e-141, 1e154, 699.9, 700.1, 746.0, 1e300, f64::MAX];
    let ordinary = (1..40).map(|k| (f64::from(k) * 12.9898).sin() * 10_f64.powi(k % 13 - 9));
    special.into_iter().chain(ordinary).flat_map(|value| [value, -value]).collect()
}

#[test]
fn each_operation_encloses_its_exact_result() {
    for x in values() {
        for y in values() {
            let (left, right) = (big(x, EXACT), big(y, EXACT));
            assert_holds(exact(x) + exact(y), &left + &right);
            assert_holds(exact(x) * exact(y), &left * &right);
            assert_holds((exact(x) - exact(y)).squared(), (&left - &right).sqr());
            assert_holds(
                (exact(x) + exact(0.1)) * (exact(y) - exact(0.3)),
                (&left + big(0.1, EXACT)) * (&right - big(0.3, EXACT)),
            );
            if y != 0.0 {
                assert_holds(exact(x) / exact(y), &left / &right);
            }
            let (product, rounded) = (Split::from(x) * y.into(), (x * y).clamp(f64::MIN, f64::MAX));
            assert_holds((product + (-rounded).into()).enclosure(), &left * &right - big(rounded, EXACT));
            assert_holds(
                ((product + 0.1.into()) * product).enclosure(),
                (&left * &right + big(0.1, EXACT)) * &left * &right,
            );
        }
        if x.abs() < 1e3 {
            assert_holds(exact(x).exp(), big(x, 200).exp());
            assert_holds((exact(x) + exact(1e16) - exact(1e16)).exp(), big(x, 200).exp());
        }
        if x > 0.0 {
            assert_holds(exact(x).ln(), big(x, 200).ln());
            assert_holds(exact(x).sqrt(), big(x, 200).sqrt());
        }
    }
}

#[test]
fn exp_and_ln_are_narrow() {
    for x in [1e-9, 0.3, 1.0, 2.5] {
        for found in [exact(-x).exp(), exact(x).ln()] {
            assert!(found.high() - found.low() < 1e-14 * found.high().abs().max(1.0), "{found:?}");
        }
    }
}
