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
    // Even a sound model gains a little from the best constant.
    helps(evidence.gap(shift), REMAINDER * evidence.gap(0.0)).then_some(Cause::WrongBias { shift })
}

pub(super) fn wrong_settings(evidence: &Evidence<'_>) -> Vec<Cause> {
    let Evidence { part, a, known, residuals } = evidence;
    let side = |i: usize| usize::from(part.sign(i) > 0.0);
    let implied = [0, 1].map(|wanted| cost_factor(evidence, known.iter().copied().filter(|&i| side(i) == wanted)));
    let stated = part.loss.spec();
    let tube = implied_epsilon(evidence, |i| implied[side(i)].unwrap_or(1.0));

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
    let is_other = |factor: &f64| (factor - 1.0).abs() > SAME;
    let overflows = known.iter().any(|&i| a[i] * part.sign(i) > 0.0 && !part.bounds(i).contains(a[i] / (1.0 + SAME)));
    let tube = tube.filter(|_| matches!(stated, Some(LossSpec::EpsilonInsensitive { .. })));
    let tube = tube.filter(|_| helps(gap_with(implied, tube), gap_with(implied, None)));

    let mut causes = Vec::new();
    if implied.iter().flatten().any(is_other)
        && (overflows || helps(gap_with(implied, tube), gap_with([None; 2], tube)))
    {
        causes = wrong_costs(evidence, implied, is_other);
    }
    causes.extend(tube.map(|implied| Cause::WrongEpsilon { implied }));
    causes
}

/// By what factor these rows' costs in training differed from the stated ones, if that can be told.
fn cost_factor(evidence: &Evidence<'_>, rows: impl Iterator<Item = usize>) -> Option<f64> {
    let Evidence { part, a, residuals, .. } = evidence;
    let (has_kinks, slopes) = (!kinks(part.loss).is_empty(), part.loss.dual_box());
    let factor = |i: usize| {
        let t = part.sign(i) * a[i] / part.c[i];
        let end = if t > 0.0 { slopes.high } else { slopes.low };
        let expected = if has_kinks { end } else { part.loss.derivatives(part.sign(i) * residuals[i]).high };
        Some((t / expected, t.abs())).filter(|(factor, _)| factor.is_normal() && *factor > 0.0)
    };
    let factors: Vec<(f64, f64)> = rows.filter_map(factor).collect();
    if !has_kinks {
        return median(factors.into_iter());
    }
    // A bound shows as a largest value that several rows share, or that the stated one cannot hold.
    let largest = factors.iter().map(|pair| pair.0).fold(0.0, f64::max);
    let is_shared = factors.iter().filter(|pair| pair.0 >= (1.0 - 1e-12) * largest).count() > 1;
    (is_shared || largest > 1.0 + SAME).then_some(largest)
}

/// The usual size of the residual on rows that are off their bounds.
fn implied_epsilon(evidence: &Evidence<'_>, factor: impl Fn(usize) -> f64) -> Option<f64> {
    let Evidence { part, a, known, residuals } = evidence;
    let is_free = |&&i: &&usize| a[i] != 0.0 && a[i].abs() < (1.0 - 1e-12) * factor(i) * part.c[i];
    median(known.iter().filter(is_free).map(|&i| (residuals[i].abs(), 1.0)))
}

fn wrong_costs(evidence: &Evidence<'_>, factors: [Option<f64>; 2], is_other: impl Fn(&f64) -> bool) -> Vec<Cause> {
    let formulation = evidence.part.problem.formulation();
    match (factors, evidence.part.classes.zip(formulation.classes.as_ref())) {
        ([Some(negative), Some(positive)], Some((pair, classes))) if is_other(&(negative / positive)) => {
            let blamed = |(class, factor): (usize, f64)| Cause::WrongClassWeight {
                class: classes.name(class),
                implied: factor * formulation.c * classes.weights()[class],
            };
            pair.into_iter().zip([negative, positive]).filter(|pair| is_other(&pair.1)).map(blamed).collect()
        }
        ([negative, positive], _) => {
            positive.or(negative).map(|factor| Cause::WrongC { implied: factor * formulation.c }).into_iter().collect()
        }
    }
}
