//! Hands proposals to the checker, each with its best constant.

use super::{Proposal, intercept};
use crate::certificate::{Checked, Checker};
use crate::gram::Gram;
use crate::numeric::max_abs;
use crate::problem::Part;

const TEXTBOOK_ROWS: usize = 32;
/// Tidying may move `f` by this many units of `u`. The gap cannot judge that: its allowance hides far more.
const UNNOTICED: f64 = 1e-13;

pub(super) fn submit(part: &Part<'_>, checker: &mut Checker<'_>, proposal: &mut Proposal) -> Checked {
    checker.propose(&proposal.a);
    if part.span.has_constant {
        let constant = proposal.b[0] + intercept::best_shift(part, &checker.residuals(&proposal.b));
        // The search for it does not resolve anything this small.
        proposal.b[0] = if constant.abs() < f64::EPSILON * part.unit { 0.0 } else { constant };
    }
    checker.check(&proposal.b)
}

/// Rounds off the last bits where that does no harm. A textbook problem then gets its textbook
/// answer, and the same one whichever form its kernel has.
pub(super) fn tidied(part: &Part<'_>, checker: &mut Checker<'_>, best: &Checked) -> Option<Checked> {
    let largest = max_abs(best.a());
    if part.len() > TEXTBOOK_ROWS || part.loss.max_curvature().is_finite() || !largest.is_normal() {
        return None;
    }
    let grain = (largest.log2().round() - 46.0).exp2();
    let tidy = |(i, &a): (usize, &f64)| match part.bounds(i) {
        bounds if a == bounds.low || a == bounds.high => a,
        bounds => bounds.clamp((a / grain).round() * grain),
    };
    let mut proposal = Proposal { a: best.a().iter().enumerate().map(tidy).collect(), b: best.b().to_vec() };
    if part.span.has_constant {
        proposal.b[0] = 0.0;
    }
    let checked = submit(part, checker, &mut proposal);
    let is_unmoved = |(new, old): (&f64, &f64)| (new - old).abs() <= UNNOTICED * part.unit;
    let is_as_good =
        checked.certificate().is_certified() && checked.certificate().gap() <= 1.5 * best.certificate().gap();
    (is_as_good && checked.residuals().iter().zip(best.residuals()).all(is_unmoved)).then_some(checked)
}

/// Where the bias alone fits, the coefficients only tend to 0, and their relative gap does not.
pub(super) fn try_without_kernel(part: &Part<'_>, gram: &dyn Gram, tol: f64, b: &[f64]) -> Option<Checked> {
    let mut checker = Checker::new(part, gram, tol);
    let mut bare = Proposal { a: vec![0.0; part.len()], b: b.to_vec() };
    Some(submit(part, &mut checker, &mut bare)).filter(|checked| checked.certificate().is_certified())
}
