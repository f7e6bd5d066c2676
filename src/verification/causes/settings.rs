//! Other settings that the coefficients would suit.

use super::{Cause, Evidence};
use crate::data::statistics::median;
use crate::loss::{LossSpec, Piecewise, kinks};
use crate::numeric::Sum;
use crate::solver::best_shift;

/// Other settings are blamed if they leave less than this share of the gap.
const REMAINDER: f64 = 0.1;
/// Factors this near each other are the same.
const SAME: f64 = 1e-3;

fn helps(new_gap: f64, old_gap: f64) -> bool {
    new_gap < REMAINDER * old_gap
}

pub(super) fn wrong_bias(evidence: &Evidence<'_>) -> Option<Cause> {
    let shift = evidence.part.span.has_constant.then(|| best_shift(evidence.part, &evidence.residuals))?;
    // A small shift is just where a solver stopped, unless all else is exact.
    let remainder = if shift.abs() > 0.01 * evidence.part.unit { REMAINDER } else { 1e-5 };
    helps(evidence.gap(shift), remainder * evidence.gap(0.0)).then_some(Cause::WrongBias { shift })
}

/// By what factor some rows' costs in training differed from the stated ones.
#[derive(Clone, Copy)]
struct Factor {
    value: f64,
    /// Whether it may have been larger.
    at_least: bool,
}

fn is_other(factor: f64) -> bool {
    (factor - 1.0).abs() > SAME
}

pub(super) fn wrong_settings(evidence: &Evidence<'_>) -> Vec<Cause> {
    let Evidence { part, a, known, residuals } = evidence;
    let side = |i: usize| usize::from(part.sign(i) > 0.0);
    let found = [0, 1].map(|wanted| cost_factor(evidence, |i| side(i) == wanted));
    let implied = found.map(|factor| factor.map(|factor| factor.value));
    let gap_with = |factors: [Option<f64>; 2], epsilon: Option<f64>| {
        let other = epsilon.and_then(|epsilon| Piecewise::epsilon_insensitive(epsilon).ok());
        let loss = other.as_ref().map_or(part.loss, |other| other);
        let share = |&i: &usize| {
            let factor = factors[side(i)].or(factors[1 - side(i)].filter(|&other| other > 1.0)).unwrap_or(1.0);
            let t = loss.dual_box().clamp(part.slope_of(i, a[i] / factor));
            // Against the stated costs, or a smaller C would seem better just for being smaller.
            part.c[i] * loss.fenchel_gap(part.sign(i) * residuals[i], t)
        };
        Sum::of(known.iter().map(share))
    };
    let has_tube = matches!(part.loss.spec(), Some(LossSpec::EpsilonInsensitive { .. }));
    let tube = has_tube.then(|| implied_epsilon(evidence, implied[1].unwrap_or(1.0))).flatten();
    let tube = tube.filter(|_| helps(gap_with(implied, tube), gap_with(implied, None)));

    let overflows = (0..a.len()).any(|i| overflow(evidence, i).is_some());
    let blames_costs = overflows || helps(gap_with(implied, tube), gap_with([None; 2], tube));
    let costs = if blames_costs { wrong_costs(evidence, found) } else { Vec::new() };
    costs.into_iter().chain(tube.map(|implied| Cause::WrongEpsilon { implied })).collect()
}

/// The factor by which row `i`'s coefficient exceeds its bound, if it does.
fn overflow(Evidence { part, a, .. }: &Evidence<'_>, i: usize) -> Option<f64> {
    Some(a[i] / part.bounds(i).clamp(a[i])).filter(|factor| factor.is_finite() && *factor > 1.0 + SAME)
}

fn cost_factor(evidence: &Evidence<'_>, includes: impl Fn(usize) -> bool) -> Option<Factor> {
    let Evidence { part, a, known, residuals } = evidence;
    let (has_kinks, slopes) = (!kinks(part.loss).is_empty(), part.loss.dual_box());
    let factor = |&i: &usize| {
        let t = part.sign(i) * a[i] / part.c[i];
        let end = if t > 0.0 { slopes.high } else { slopes.low };
        let expected = if has_kinks { end } else { part.loss.derivatives(part.sign(i) * residuals[i]).high };
        Some((t / expected, t.abs())).filter(|(factor, _)| includes(i) && factor.is_normal() && *factor > 0.0)
    };
    let factors: Vec<(f64, f64)> = known.iter().filter_map(factor).collect();
    if !has_kinks {
        return median(factors.into_iter()).map(|value| Factor { value, at_least: false });
    }
    // A bound shows as a largest value that several rows share.
    let value = factors.iter().map(|pair| pair.0).fold(0.0, f64::max);
    if factors.iter().filter(|pair| pair.0 >= (1.0 - 1e-12) * value).count() > 1 {
        return Some(Factor { value, at_least: false });
    }
    let overflows = (0..a.len()).filter(|&i| includes(i)).filter_map(|i| overflow(evidence, i));
    overflows.reduce(f64::max).map(|value| Factor { value, at_least: true })
}

/// The usual size of the residual on rows that are off their bounds, once those are widened by `factor`.
fn implied_epsilon(evidence: &Evidence<'_>, factor: f64) -> Option<f64> {
    let Evidence { part, a, residuals, .. } = evidence;
    let is_free = |&i: &usize| a[i] != 0.0 && a[i].abs() < (1.0 - 1e-12) * factor * part.c[i];
    median((0..a.len()).filter(is_free).map(|i| (residuals[i].abs(), 1.0)))
}

fn wrong_costs(evidence: &Evidence<'_>, factors: [Option<Factor>; 2]) -> Vec<Cause> {
    let formulation = evidence.part.problem.formulation();
    let exceeds = |one: Factor, other: Factor| !other.at_least && one.value > (1.0 + SAME) * other.value;
    match (factors, evidence.part.classes.zip(formulation.classes.as_ref())) {
        ([Some(one), Some(other)], Some((pair, classes))) if exceeds(one, other) || exceeds(other, one) => {
            let blamed = |(class, factor): (usize, f64)| Cause::WrongClassWeight {
                class: classes.name(class),
                implied: factor * formulation.c * classes.weights()[class],
            };
            pair.into_iter().zip([one.value, other.value]).filter(|pair| is_other(pair.1)).map(blamed).collect()
        }
        _ => {
            let largest = factors.into_iter().flatten().max_by(|one, other| one.value.total_cmp(&other.value));
            let blamed = |Factor { value, at_least }| Cause::WrongC { implied: value * formulation.c, at_least };
            largest.filter(|factor| is_other(factor.value)).map(blamed).into_iter().collect()
        }
    }
}
