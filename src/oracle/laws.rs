//! Theorems that every loss must obey. Proofs: `proofs-notes/fixed-point.md`.
//!
//! Each law compares a loss's methods with each other, never with a copy of their formulas.

use super::{Dice, Violation, expect};
use crate::loss::{Loss, Task, constructed_map};
use crate::numeric::{Interval, max_abs};

/// How far, relative to their terms, two values of a loss's functions may differ.
const RELATIVE: f64 = 1e-11;
/// How far rounding may move a point, relative to the numbers that it came from.
const BLUR: f64 = 32.0 * f64::EPSILON;
/// Below this, values have lost digits to underflow.
const UNDERFLOW: f64 = 1e-280;

/// A miss below this is more likely to be rounding than a wrong formula.
const CANCELLED: f64 = 1e-14;

/// A law: it fails with the figures that break it.
pub type Law = fn(&dyn Loss, &Probe) -> Result<(), Violation>;

/// Every law.
pub const ALL: [Law; 8] = [
    is_convex,
    fenchel_young_holds_and_is_tight,
    curvature_is_the_second_derivative,
    map_solves_the_inclusion,
    map_is_monotone_and_lipschitz,
    map_is_continuous_at_its_knots,
    map_equals_its_construction,
    map_has_a_dead_zone_and_saturates,
];

/// Where a law is tried.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// Two arguments of the loss.
    pub u: [f64; 2],
    /// Two arguments of the map.
    pub v: [f64; 2],
    /// A point of the dual box.
    pub t: f64,
    /// `δ·K_ii`.
    pub rho: f64,
    /// `C` times the weight.
    pub c: f64,
}

impl Probe {
    /// Aims at the loss's knots, the knots of its map, the ends of its box, and extreme scales.
    pub fn new(loss: &dyn Loss, dice: &mut Dice<'_>) -> Self {
        let (rho, c) = (dice.magnitude(-6.0, 6.0), dice.magnitude(-6.0, 6.0));
        let anchors = [loss.knots(), vec![0.0, 1.0]].concat();
        let point = |dice: &mut Dice<'_>| {
            let offsets =
                [0.0, dice.signed(), dice.signed() * width(loss), dice.signed() * dice.magnitude(-12.0, 12.0)];
            let mut u = dice.pick(&anchors) + dice.pick(&offsets);
            while loss.value(u) > 1e100 && u != 0.0 {
                u /= 2.0;
            }
            u
        };
        let u = [point(dice), point(dice)];
        let v = u.map(|u| {
            let slopes = loss.derivatives(u);
            u + rho * c * dice.pick(&[slopes.low, slopes.high, slopes.low.midpoint(slopes.high), 0.0])
        });
        let Interval { low, high } = loss.dual_box();
        let (low, high, tiny) = (low.max(-1e3), high.min(1e3), dice.magnitude(-15.0, 0.0));
        let inside =
            [low + (high - low) * dice.share(), low, high, 0.0, low + (high - low) * tiny, high - (high - low) * tiny];
        Self { u, v, t: dice.pick(&inside).clamp(low, high), rho, c }
    }
}

/// Tries every law at this many seeded probes.
pub fn check_loss(loss: &dyn Loss, probes: u64) -> Result<(), Violation> {
    (0..probes).try_for_each(|seed| check_probe(loss, &Probe::new(loss, &mut Dice::from_seed(seed))))
}

/// Tries every law at one probe.
pub fn check_probe(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    ALL.iter().try_for_each(|law| law(loss, at))
}

/// The size of the constants in a loss's formula, which limits how finely it resolves `u`.
fn width(loss: &dyn Loss) -> f64 {
    max_abs(&loss.knots()) + f64::from(loss.task() == Task::Classification)
}

fn blur(loss: &dyn Loss, size: f64) -> f64 {
    BLUR * (size.abs() + width(loss))
}

/// All slopes within `blur` of `u`, with room for their own rounding.
fn slopes_near(loss: &dyn Loss, u: f64, blur: f64) -> Interval {
    let (low, high) = (loss.derivatives(u - blur).low, loss.derivatives(u + blur).high);
    Interval::new(low - RELATIVE * low.abs() - UNDERFLOW, high + RELATIVE * high.abs() + UNDERFLOW)
}

/// How far rounding may move `U(u)`.
fn value_slack(loss: &dyn Loss, u: f64) -> f64 {
    let (blur, slopes) = (blur(loss, u), slopes_near(loss, u, blur(loss, u)));
    RELATIVE * loss.value(u).abs() + blur * slopes.low.abs().max(slopes.high.abs()) + UNDERFLOW
}

fn at_most(claim: &'static str, left: f64, right: f64, loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    expect(left <= right, claim, || format!("{left:e} is above {right:e} for {loss:?} at {at:?}"))
}

/// The loss lies above both of its tangents at any point, and their slopes lie in the dual box.
pub fn is_convex(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    let ([u, w], slopes) = (at.u, loss.derivatives(at.u[0]));
    at_most("the left derivative is at most the right one", slopes.low, slopes.high, loss, at)?;
    for slope in [slopes.low, slopes.high] {
        expect(loss.dual_box().contains(slope), "slopes lie in the dual box", || {
            format!("{slope} for {loss:?} at {at:?}")
        })?;
    }
    let near = slopes_near(loss, u, blur(loss, u));
    let rise = (w - u) * if w > u { slopes.high } else { slopes.low };
    let doubt = if slopes.low < slopes.high { RELATIVE * rise.abs() } else { (w - u).abs() * (near.high - near.low) };
    let slack = value_slack(loss, u) + value_slack(loss, w) + doubt;
    at_most("the loss lies above its tangents", loss.value(u) + rise, loss.value(w) + slack, loss, at)
}

/// `U(u) + U*(t) ≥ t·u` on the whole box, with equality at a slope of `U`; `U*` is infinite outside;
/// and [`Loss::fenchel_gap`] is that difference. Certificates rest on this law.
pub fn fenchel_young_holds_and_is_tight(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    let (u, slopes, bounds) = (at.u[0], loss.derivatives(at.u[0]), loss.dual_box());
    for (t, is_slope) in [(at.t, false), (slopes.low, true), (slopes.high, true)] {
        let gap = loss.value(u) + loss.conjugate(t) - t * u;
        let slack =
            value_slack(loss, u) + RELATIVE * (loss.conjugate(t).abs() + (t * u).abs()) + t.abs() * blur(loss, u);
        if gap == f64::INFINITY && !is_slope && (t == bounds.low || t == bounds.high) {
            continue;
        }
        let evidence = || {
            let (value, conjugate) = (loss.value(u), loss.conjugate(t));
            let hint = if gap.abs() < CANCELLED { "; so small a miss suggests a formula that cancels" } else { "" };
            format!(
                "value({u:e}) + conjugate({t:e}) − u·t is {value:e} + {conjugate:e} − {:e} = {gap:e} for {loss:?}{hint}",
                t * u
            )
        };
        expect(-gap <= slack, "Fenchel–Young holds", evidence)?;
        expect(!is_slope || gap <= slack, "Fenchel–Young is tight at a slope", evidence)?;
        at_most("a row's gap is never negative", 0.0, loss.fenchel_gap(u, t), loss, at)?;
        at_most("a row's gap is U + U* − t·u", (loss.fenchel_gap(u, t) - gap).abs(), slack, loss, at)?;
    }
    let reach = 1e-9 * bounds.high.abs().max(bounds.low.abs()).min(1.0);
    for outside in [bounds.low - reach, bounds.high + reach].into_iter().filter(|t| !bounds.contains(*t)) {
        expect(loss.conjugate(outside) == f64::INFINITY, "the conjugate is infinite outside the box", || {
            format!("conjugate({outside}) is {} for {loss:?}, beyond its slopes {bounds:?}", loss.conjugate(outside))
        })?;
        at_most("a row's gap is infinite outside the box", f64::INFINITY, loss.fenchel_gap(u, outside), loss, at)?;
    }
    Ok(())
}

/// Between knots, `U′` rises at the rate [`Loss::curvature`], and the map at `1/(ρ + 1/(c·U″))`.
pub fn curvature_is_the_second_derivative(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    let (u, step) = (at.u[0], 1e-5 * width(loss).clamp(1e-3, 1.0));
    at_most("the curvature keeps to its bound", loss.curvature(u), loss.max_curvature() * (1.0 + RELATIVE), loss, at)?;
    let [low, high] = [u - step, u + step].map(|u| loss.derivatives(u).high);
    if blur(loss, u) > 1e-4 * step || loss.knots().iter().any(|knot| (u - knot).abs() <= 2.0 * step) {
        return Ok(());
    }
    let curvatures = [u - step, u, u + step].map(|u| loss.curvature(u));
    let (least, most) = (curvatures.into_iter().fold(f64::INFINITY, f64::min), max_abs(&curvatures));
    let (secant, noise) = ((high - low) / (2.0 * step), RELATIVE * (low.abs() + high.abs()) / step + UNDERFLOW);
    at_most("the curvature is the slope of U′", secant, 1.01 * most + noise, loss, at)?;
    at_most("the curvature is the slope of U′", 0.99 * least, secant + noise, loss, at)?;

    let v = u + at.rho * at.c * loss.derivatives(u).high;
    if blur(loss, v) > 0.1 * step {
        return Ok(());
    }
    let slope_for = |curvature: f64| 1.0 / (at.rho + 1.0 / (at.c * curvature));
    let slope = loss.map(v, at.rho, at.c).slope;
    at_most(
        "the map's slope follows from the curvature",
        slope * (1.0 - RELATIVE),
        slope_for(1.01 * most + noise),
        loss,
        at,
    )?;
    at_most(
        "the map's slope follows from the curvature",
        slope_for((0.99 * least - noise).max(0.0)),
        slope * (1.0 + RELATIVE),
        loss,
        at,
    )
}

/// Theorem 1: `α = T(v)` lies in `c·∂U(v − ρα)`.
pub fn map_solves_the_inclusion(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    let (v, alpha) = (at.v[0], loss.map(at.v[0], at.rho, at.c).alpha);
    let slopes = slopes_near(loss, v - at.rho * alpha, blur(loss, v.abs() + (at.rho * alpha).abs()));
    at_most("the map solves the inclusion", slopes.low, alpha / at.c, loss, at)?;
    at_most("the map solves the inclusion", alpha / at.c, slopes.high, loss, at)
}

/// How far rounding may move `ρ·T(v)`.
fn map_slack(loss: &dyn Loss, v: f64, alpha: f64, at: &Probe) -> f64 {
    let blur = blur(loss, v.abs() + (at.rho * alpha).abs());
    let slopes = slopes_near(loss, v - at.rho * alpha, 2.0 * blur);
    RELATIVE * (at.rho * alpha).abs() + blur.min(at.rho * at.c * (slopes.high - slopes.low)) + UNDERFLOW
}

/// `T` never falls, and rises no faster than `1/ρ`.
pub fn map_is_monotone_and_lipschitz(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    let ends = [at.v[0].min(at.v[1]), at.v[0].max(at.v[1])];
    let [low, high] = ends.map(|v| loss.map(v, at.rho, at.c));
    let rise = at.rho * (high.alpha - low.alpha);
    let slack = map_slack(loss, ends[0], low.alpha, at) + map_slack(loss, ends[1], high.alpha, at);
    at_most("the map never falls", -rise, slack, loss, at)?;
    at_most("the map is Lipschitz", rise, ends[1] - ends[0] + slack, loss, at)?;
    at_most("the map's slope is from 0 to 1/ρ", (2.0 * at.rho * low.slope - 1.0).abs(), 1.0 + RELATIVE, loss, at)
}

/// On either side of `v = k + ρc·U′(k±)`, for each knot `k`, the map tends to `c·U′(k±)`.
pub fn map_is_continuous_at_its_knots(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    for knot in loss.knots() {
        for alpha in [at.c * loss.derivatives(knot).low, at.c * loss.derivatives(knot).high] {
            let v = knot + at.rho * alpha;
            for step in [-4.0, 0.0, 4.0].map(|steps| steps * blur(loss, v)) {
                let jump = at.rho * (loss.map(v + step, at.rho, at.c).alpha - alpha).abs();
                at_most(
                    "the map is continuous at its knots",
                    jump,
                    step.abs() + map_slack(loss, v, alpha, at),
                    loss,
                    at,
                )?;
            }
        }
    }
    Ok(())
}

/// A closed form of the map is the one that Theorem 1 constructs from the derivatives.
pub fn map_equals_its_construction(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    let (v, built) = (at.v[0], constructed_map(loss, at.v[0], at.rho, at.c).alpha);
    let difference = at.rho * (loss.map(v, at.rho, at.c).alpha - built).abs();
    at_most("the map equals its construction", difference, 2.0 * map_slack(loss, v, built, at), loss, at)
}

/// The map is exactly 0 where the loss is flat, exactly `c·U′` where it is linear, and stays in its box.
pub fn map_has_a_dead_zone_and_saturates(loss: &dyn Loss, at: &Probe) -> Result<(), Violation> {
    let (v, bounds) = (at.v[0], loss.dual_box());
    let alpha = loss.map(v, at.rho, at.c).alpha;
    expect(bounds.scaled(at.c).contains(alpha), "the map stays in its box", || {
        format!("{alpha:e} for {loss:?} at {at:?}")
    })?;
    for slope in [0.0, bounds.low, bounds.high].into_iter().filter(|slope| slope.is_finite()) {
        let (u, blur) = (v - at.rho * at.c * slope, blur(loss, v.abs() + (at.rho * at.c * slope).abs()));
        if [u - blur, u + blur].iter().all(|&u| loss.derivatives(u) == Interval::point(slope)) {
            let slack = BLUR * (at.c * slope).abs() + UNDERFLOW;
            at_most("the map is constant where the loss is linear", (alpha - at.c * slope).abs(), slack, loss, at)?;
        }
    }
    Ok(())
}
