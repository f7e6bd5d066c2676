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

    fn on_one_row(y: f64, c: f64) -> Instance {
        let loss = LossSpec::EpsilonInsensitive { epsilon: 0.0 }.build().unwrap();
        Instance {
            kernel: dmatrix![1.0],
            psi: nalgebra::DMatrix::zeros(1, 0),
            y: dvector![y],
            c: dvector![c],
            loss,
            rows: vec![0],
        }
    }

    #[test]
    fn the_gap_may_be_the_tolerance_of_the_objective_plus_the_rounding_at_kinks() {
        let passes = |c: f64, shortfall: f64, tolerance: f64| {
            accept(&on_one_row(4.0, c), Solution { a: dvector![4.0 - shortfall], b: dvector![] }, tolerance).is_ok()
        };
        // The gap is about (c − 4) times the shortfall, on an objective of 8.
        assert_eq!([7.9e-6, 8.1e-6].map(|shortfall| passes(5.0, shortfall, 1e-6)), [true, false]);
        // The slope jumps by 2 within 64 roundings of the target.
        assert_eq!([60.0, 68.0].map(|roundings| passes(1e9, 4.0 * roundings * f64::EPSILON, 1e-9)), [true, false]);
        let on_kink = Solution { a: dvector![4.0], b: dvector![] };
        assert_eq!(rounding_at_kinks(&on_one_row(4.0, 3.0), &on_kink), 3.0 * 2.0 * 64.0 * 4.0 * f64::EPSILON);
    }

    #[test]
    fn the_imbalance_may_be_the_tolerance_of_the_coefficients() {
        let (kernel, psi) = (nalgebra::DMatrix::identity(2, 2), dmatrix![1.0; 1.0]);
        let passes = |excess: f64| {
            let a = dvector![50.0, excess - 50.0];
            let instance = Instance {
                kernel: kernel.clone(),
                psi: psi.clone(),
                y: a.clone(),
                c: dvector![99.0, 99.0],
                ..on_one_row(0.0, 1.0)
            };
            accept(&instance, Solution { a, b: dvector![0.0] }, 1e-6).is_ok()
        };
        assert_eq!([0.99e-4, 1.01e-4].map(passes), [true, false]);
    }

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
