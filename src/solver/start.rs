//! Where a fit begins.

use super::{Proposal, balance};
use crate::model::Coefficients;
use crate::problem::Part;

impl Coefficients {
    /// Carries coefficients that were optimal under another `C` over to this part. Those at their
    /// bounds mostly stay there, and the others mostly keep their size, so the majority decides.
    pub fn rescaled(mut self, old_c: f64, part: &Part<'_>) -> Self {
        let (ratio, slopes) = (part.problem.formulation().c / old_c, part.loss.dual_box());
        let is_at_bound = |&(a, weight): &(&f64, &f64)| {
            [slopes.low, slopes.high].iter().any(|&end| end != 0.0 && a.abs() >= 0.99 * old_c * weight * end.abs())
        };
        let at_bounds: f64 = self.a.iter().zip(part.problem.weights()).filter(is_at_bound).map(|(a, _)| a.abs()).sum();
        let factor = if 2.0 * at_bounds > self.a.iter().map(|a| a.abs()).sum() { ratio } else { 1.0 };
        self.a.iter_mut().for_each(|a| *a *= factor);
        self
    }
}

impl Proposal {
    /// Zero, or the given coefficients moved into their boxes and balanced.
    pub(super) fn starting(part: &Part<'_>, start: Option<Coefficients>) -> Self {
        let Some(Coefficients { a, b }) = start.filter(|start| start.a.iter().chain(&start.b).all(|x| x.is_finite()))
        else {
            return Self { a: vec![0.0; part.len()], b: vec![0.0; part.span.psi().ncols()] };
        };
        let mut a = part.merged(&a);
        balance::repair(part, &mut a);
        Self { a, b }
    }
}
