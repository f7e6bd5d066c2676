//! The scalar laws, on every built-in loss, and on planted faults to show that each law can fail.

use quickcheck::{Arbitrary, Gen, QuickCheck};
use representer::Interval;
use representer::loss::{Loss, Mapped, Piecewise, Task};
use representer::oracle::laws::{self, Law, Probe};
use representer::oracle::{Dice, random_loss};

use crate::support::problem_count;

/// Quickcheck's own floats are special values or huge, so choices are made from bytes.
#[derive(Clone, Debug)]
struct Choices(Vec<u8>);

impl Arbitrary for Choices {
    fn arbitrary(source: &mut Gen) -> Self {
        // The middle of a word, since whole bytes are drawn with a liking for 0, 1 and 255.
        Self((0..64).map(|_| (u32::arbitrary(source).wrapping_mul(0x9e37_79b9) >> 24) as u8).collect())
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let whole = self.0.clone();
        Box::new((0..whole.len()).filter(move |&k| whole[k] != 0).map({
            let whole = self.0.clone();
            move |k| Self([&whole[..k], &[0], &whole[k + 1..]].concat())
        }))
    }
}

fn quickcheck(property: fn(Choices) -> Result<bool, String>) {
    let tests = 10 * problem_count() as u64;
    QuickCheck::new().rng(Gen::from_size_and_seed(100, 1)).tests(tests).max_tests(tests).quickcheck(property);
}

fn try_law(law: Law, Choices(bytes): Choices) -> Result<bool, String> {
    let mut dice = Dice::from_bytes(&bytes);
    let loss = random_loss(&mut dice, 4.0).build().unwrap();
    law(loss.as_ref(), &Probe::new(loss.as_ref(), &mut dice)).map(|()| true).map_err(|violation| violation.to_string())
}

#[test]
fn losses_are_convex() {
    quickcheck(|choices| try_law(laws::is_convex, choices));
}

#[test]
fn fenchel_young_holds_and_is_tight() {
    quickcheck(|choices| try_law(laws::fenchel_young_holds_and_is_tight, choices));
}

#[test]
fn the_curvature_is_the_second_derivative() {
    quickcheck(|choices| try_law(laws::curvature_is_the_second_derivative, choices));
}

#[test]
fn the_map_solves_the_inclusion() {
    quickcheck(|choices| try_law(laws::map_solves_the_inclusion, choices));
}

#[test]
fn the_map_is_monotone_and_lipschitz() {
    quickcheck(|choices| try_law(laws::map_is_monotone_and_lipschitz, choices));
}

#[test]
fn the_map_is_continuous_at_its_knots() {
    quickcheck(|choices| try_law(laws::map_is_continuous_at_its_knots, choices));
}

#[test]
fn the_map_equals_its_construction() {
    quickcheck(|choices| try_law(laws::map_equals_its_construction, choices));
}

#[test]
fn the_map_has_a_dead_zone_and_saturates() {
    quickcheck(|choices| try_law(laws::map_has_a_dead_zone_and_saturates, choices));
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Value,
    Conjugate,
    Curvature,
    MapWithoutC,
    MapTooSteep,
    MapLeaks,
}

/// The soft ε-insensitive loss with one thing wrong.
#[derive(Debug)]
struct Planted(Piecewise, Fault);

impl Planted {
    fn factor(&self, fault: Fault) -> f64 {
        if self.1 == fault { 1.05 } else { 1.0 }
    }
}

impl Loss for Planted {
    fn task(&self) -> Task {
        Task::Regression
    }

    fn value(&self, u: f64) -> f64 {
        self.0.value(u) * self.factor(Fault::Value)
    }

    fn derivatives(&self, u: f64) -> Interval {
        self.0.derivatives(u)
    }

    fn knots(&self) -> Vec<f64> {
        self.0.knots()
    }

    fn conjugate(&self, t: f64) -> f64 {
        self.0.conjugate(t) / self.factor(Fault::Conjugate)
    }

    fn curvature(&self, u: f64) -> f64 {
        self.0.curvature(u) * self.factor(Fault::Curvature)
    }

    fn map(&self, v: f64, rho: f64, c: f64) -> Mapped {
        let right = self.0.map(v, rho, c);
        match self.1 {
            // The slope that the paper prints in its equation 27.
            Fault::MapWithoutC if right.slope > 0.0 => {
                Mapped { alpha: right.alpha / right.slope / (rho + 0.5), ..right }
            }
            Fault::MapTooSteep => self.0.map(v, rho / 2.0, c),
            Fault::MapLeaks if right.alpha == 0.0 => Mapped { alpha: 1e-9 * c * v, ..right },
            _ => right,
        }
    }
}

#[test]
fn each_law_catches_a_planted_fault() {
    let cases: [(Law, Fault); 8] = [
        (laws::is_convex, Fault::Value),
        (laws::fenchel_young_holds_and_is_tight, Fault::Conjugate),
        (laws::curvature_is_the_second_derivative, Fault::Curvature),
        (laws::map_solves_the_inclusion, Fault::MapWithoutC),
        (laws::map_is_monotone_and_lipschitz, Fault::MapTooSteep),
        (laws::map_is_continuous_at_its_knots, Fault::MapWithoutC),
        (laws::map_equals_its_construction, Fault::MapTooSteep),
        (laws::map_has_a_dead_zone_and_saturates, Fault::MapLeaks),
    ];
    let planted = |fault| Planted(Piecewise::soft_epsilon_insensitive(0.3, 2.0).unwrap(), fault);
    laws::check_loss(&planted(Fault::None), 2000).unwrap();
    for (law, fault) in cases {
        let loss = planted(fault);
        assert!((0..500).any(|seed| law(&loss, &Probe::new(&loss, &mut Dice::from_seed(seed))).is_err()), "{fault:?}");
    }
}

#[test]
fn the_hinge_bounds_the_zero_one_loss() {
    quickcheck(|Choices(bytes)| {
        let mut dice = Dice::from_bytes(&bytes);
        let margin = dice.signed() * dice.magnitude(-12.0, 12.0);
        Ok(Piecewise::hinge().value(1.0 - margin) >= f64::from(margin <= 0.0))
    });
}

#[test]
fn the_bayes_rule_minimises_the_expected_hinge() {
    quickcheck(|Choices(bytes)| {
        let mut dice = Dice::from_bytes(&bytes);
        let (p, f, hinge) = (dice.share(), dice.signed() * dice.magnitude(-2.0, 2.0), Piecewise::hinge());
        let risk = |f: f64| p * hinge.value(1.0 - f) + (1.0 - p) * hinge.value(1.0 + f);
        Ok(risk((p - 0.5).signum()) <= risk(f) + 1e-15)
    });
}
