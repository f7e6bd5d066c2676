//! Why a model is not optimal. Each guess is tested on the model where that can be done.

mod arithmetic;
mod settings;
mod wording;

use serde::Serialize;

use super::examine::{Examination, repaired};
use super::placement::Placement;
use crate::certificate::Certificate;
use crate::data::statistics::median;
use crate::numeric::{Sum, max_abs};
use crate::problem::Part;

/// LIBSVM and scikit-learn stop at this violation, whatever the size of the target.
const USUAL_TOLERANCE: f64 = 1e-3;
/// Coefficients that are out of balance by more than this share did not drift there.
const DRIFT: f64 = 1e-6;

/// A likely reason why a model is not optimal. It displays as a sentence with a remedy.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "cause", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The solver stopped early.
    LooseTolerance {
        /// The most that `f` would have to move for a row's coefficient to be optimal.
        violation: f64,
    },
    /// The model is much nearer to optimal for the kernel rounded to `f32`.
    SinglePrecision,
    /// A column is far larger than a kernel of inner products can bear.
    UnscaledColumns {
        /// The widest column.
        column: usize,
        /// Its standard deviation.
        deviation: f64,
    },
    /// A column lies far from 0, for its spread.
    OffsetColumns {
        /// The furthest column.
        column: usize,
        /// Its mean.
        mean: f64,
        /// Its standard deviation.
        deviation: f64,
    },
    /// Saving the support vectors with 8 digits changed the function.
    RoundedSupportVectors {
        /// The most that this moved `f` on a training row.
        change: f64,
    },
    /// The coefficients suit another `C`.
    WrongC {
        /// The `C` that they suit.
        implied: f64,
        /// Whether no bound shows among them, so that it may have been larger.
        at_least: bool,
    },
    /// The coefficients of one class suit another weight.
    WrongClassWeight {
        /// The class's name.
        class: String,
        /// `C` times the weight that they suit.
        implied: f64,
    },
    /// The support vectors lie on the edge of another tube.
    WrongEpsilon {
        /// Its half-width.
        implied: f64,
    },
    /// The coefficients are nearly optimal, but the constant is not.
    WrongBias {
        /// What should be added to it.
        shift: f64,
    },
    /// The model was fitted on other rows or targets.
    WrongData {
        /// How many support vectors are not among the rows.
        unmatched: usize,
        /// How many rows contradict the model.
        contradicting: usize,
    },
    /// `Ψᵀa` is far from 0.
    ChangedCoefficients,
}

/// One machine as it was trained: with its support vectors on their rows.
struct Evidence<'a> {
    part: &'a Part<'a>,
    a: Vec<f64>,
    /// The rows whose own coefficient is known.
    known: Vec<usize>,
    residuals: Vec<f64>,
}

impl Evidence<'_> {
    /// How far row `i`'s residual would have to move for its coefficient to be optimal.
    fn violation(&self, i: usize, residual: f64) -> f64 {
        // Under a huge ρ the map moves α by that distance over ρ, and hardly ever to a bound.
        let (part, rho) = (self.part, 1e6 * self.part.unit / self.part.c[i]);
        let alpha = part.sign(i) * part.bounds(i).clamp(self.a[i]);
        rho * (part.loss.map(part.sign(i) * residual + rho * alpha, rho, part.c[i]).alpha - alpha).abs()
    }

    fn is_free(&self, i: usize) -> bool {
        let bounds = self.part.bounds(i);
        self.a[i] != 0.0 && bounds.low < self.a[i] && self.a[i] < bounds.high
    }

    /// The gap, with each residual less `shift`.
    fn gap(&self, shift: f64) -> f64 {
        Sum::of((0..self.a.len()).map(|i| self.part.gap_of(i, self.residuals[i] - shift, self.a[i])))
    }

    /// How many rows are far from optimal although the solver was thorough, if they hold the gap.
    fn contradicting(&self, violations: &[f64]) -> usize {
        let free = self.known.iter().filter(|&&i| self.is_free(i));
        let usual = median(free.map(|&i| (violations[i], 1.0))).map_or(0.5 * USUAL_TOLERANCE, |usual| 30.0 * usual);
        let limit = (3.0 * usual).max(0.01 * self.part.unit);
        let share = |&i: &usize| self.part.gap_of(i, self.residuals[i], self.part.bounds(i).clamp(self.a[i]));
        let (far, near): (Vec<usize>, Vec<usize>) = (0..self.a.len()).partition(|&i| violations[i] > limit);
        let has_wrong_sign = |&&i: &&usize| self.part.classes.is_some() && self.part.sign(i) * self.a[i] < 0.0;
        let holds_the_gap = Sum::of(far.iter().map(share)) > 3.0 * Sum::of(near.iter().map(share));
        self.known.iter().filter(has_wrong_sign).count().max(if holds_the_gap { far.len() } else { 0 })
    }
}

/// The causes for one machine, whose `certificate` is for the model as it was saved.
pub(super) fn find(examination: &Examination<'_>, index: usize, certificate: &Certificate) -> Vec<Cause> {
    let (part, placement) = examination.place(index);
    let Placement { restored, is_shared, unmatched, .. } = placement.clone();
    if !unmatched.is_empty() {
        return vec![Cause::WrongData { unmatched: unmatched.len(), contradicting: 0 }];
    }
    let dual = repaired(&part, &restored);
    let trained = examination.check(&part, &placement.as_trained(), dual.clone());
    let mut causes = Vec::new();
    if (certificate.objective() - trained.certificate().objective()).abs() > 0.1 * certificate.gap() {
        let saved = examination.check(&part, &placement, dual);
        let changes: Vec<f64> =
            saved.residuals().iter().zip(trained.residuals()).map(|(one, other)| one - other).collect();
        causes.push(Cause::RoundedSupportVectors { change: max_abs(&changes) });
        // Rows that rounding made alike hide what the solver gave them.
        if is_shared.contains(&true) || trained.certificate().is_certified() {
            causes.extend(arithmetic::awkward_columns(&part));
            return causes;
        }
    }
    let known = (0..part.len()).filter(|&i| !is_shared[i]).collect();
    causes.extend(in_training(&Evidence { part: &part, a: restored, known, residuals: trained.residuals().to_vec() }));
    causes
}

fn in_training(evidence: &Evidence<'_>) -> Vec<Cause> {
    let Evidence { part, a, residuals, .. } = evidence;
    if !part.span.is_balanced_within(a, DRIFT) {
        return vec![Cause::ChangedCoefficients];
    }
    let wrong_settings =
        settings::wrong_bias(evidence).map_or_else(|| settings::wrong_settings(evidence), |cause| vec![cause]);
    if !wrong_settings.is_empty() {
        return wrong_settings;
    }
    let violations: Vec<f64> =
        residuals.iter().enumerate().map(|(i, &residual)| evidence.violation(i, residual)).collect();
    let (violation, contradicting) = (max_abs(&violations), evidence.contradicting(&violations));
    let columns = arithmetic::awkward_columns(part);
    if arithmetic::suits_single_precision(evidence, &violations) {
        std::iter::once(Cause::SinglePrecision).chain(columns).collect()
    } else if contradicting > 0 {
        vec![Cause::WrongData { unmatched: 0, contradicting }]
    } else if violation > 10.0 * USUAL_TOLERANCE && !columns.is_empty() {
        columns
    } else if violation <= part.unit.max(USUAL_TOLERANCE) {
        vec![Cause::LooseTolerance { violation }]
    } else {
        // No solver stops this far off.
        let contradicting = violations.iter().filter(|&&violation| violation > 0.1 * part.unit).count();
        vec![Cause::WrongData { unmatched: 0, contradicting }]
    }
}
