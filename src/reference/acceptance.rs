//! The test that an answer has to pass, whichever solver found it.

use super::matrices::largest;
use super::orthonormal::Orthonormal;
use super::{Declined, Instance, Solution};

/// Returns the solution if its relative gap and its relative `Ψᵀa` are within `tolerance`.
pub(super) fn accept(instance: &Instance, found: Solution, tolerance: f64) -> Result<Solution, Declined> {
    let judge = |solution: Solution| {
        let (gap, objective) = (instance.gap(&solution), instance.objective(&solution));
        let imbalance = Orthonormal::new(&instance.psi).q.tr_mul(&solution.a).norm();
        let is_tight = gap <= tolerance * objective.abs() + rounding_at_kinks(instance, &solution);
        if gap.is_finite() && is_tight && imbalance <= tolerance * solution.a.norm() {
            return Ok(solution);
        }
        Err(Declined::NotConverged(format!(
            "the gap is {gap:.1e} on an objective of {objective:.1e}, and the imbalance is {imbalance:.1e}"
        )))
    };
    // If the bias alone fits every row, `a` is noise around 0, which passes no relative test.
    let bias_alone = Solution { a: instance.per_row(|_| 0.0), b: found.b.clone() };
    judge(found).or_else(|declined| judge(bias_alone).map_err(|_| declined))
}

/// The gap that comes of missing a kink by a rounding error in `f`, which no solver can avoid.
fn rounding_at_kinks(instance: &Instance, solution: &Solution) -> f64 {
    let (loss, error) = (&instance.loss, 64.0 * f64::EPSILON * largest(&instance.y));
    let jump = |u: f64| loss.derivatives(u + error).high - loss.derivatives(u - error).low;
    error * instance.c.dot(&instance.arguments(solution).map(jump))
}

#[cfg(test)]
mod tests {
    use nalgebra::{dmatrix, dvector};

    use super::*;
    use crate::loss::LossSpec;

    #[test]
    fn a_zero_gap_does_not_excuse_unbalanced_coefficients() {
        let (one, loss) = (dvector![1.0], LossSpec::Hinge.build().unwrap());
        let instance =
            Instance { kernel: dmatrix![1.0], psi: dmatrix![1.0], y: one.clone(), c: one, loss, rows: vec![0] };
        let unbalanced = Solution { a: dvector![0.5], b: dvector![0.5] };
        assert_eq!(instance.gap(&unbalanced), 0.0);
        assert!(matches!(accept(&instance, unbalanced, 1e-8), Err(Declined::NotConverged(_))));
    }
}
