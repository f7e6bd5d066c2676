//! Aims the rows on a kink a little to its cheaper side.
//!
//! Where a coefficient is far below its bound, an error on one side of the kink costs `C` and on the
//! other only the coefficient. Leaning away lets the errors be that much larger for the same gap. It
//! does as much for the checker's doubt, which would otherwise need slow arithmetic to narrow.

use super::Variable;

/// The logistic distribution of this slope is close to the standard normal one.
const NORMAL_SLOPE: f64 = 1.7;
/// In deviations of the error.
const MAX_LEAN: f64 = 3.0;

/// Sets each row at the quantile that costs least, for normal errors of the size that would leave this `gap`,
/// or at `most`.
pub(super) fn aim(variables: &mut [Variable], gap: f64, most: f64) {
    let quantile = |variable: &Variable| {
        let [above, below] = variable.stakes();
        ((above / below).ln() / NORMAL_SLOPE).clamp(-MAX_LEAN, MAX_LEAN)
    };
    let cost = |variable: &Variable| {
        let [above, below] = variable.stakes();
        above * below / (above + below) * (NORMAL_SLOPE + 0.6 * quantile(variable).abs())
    };
    let deviation = gap / variables.iter().filter(|variable| variable.is_free()).map(cost).sum::<f64>();
    if deviation > 0.0 {
        for variable in variables {
            let lean = deviation.min(most) * quantile(variable);
            (variable.residual, variable.lean) = (variable.residual + (lean - variable.lean), lean);
        }
    }
}
