//! The last digits for the losses with exponential cones.
//!
//! On those cones an interior point gives only half as many digits of `a` as of the dual objective,
//! and the primal objective magnifies the error by `C`. Newton's method on `α = c·U′(u)` removes it.

use nalgebra::{DMatrix, DVector};

use crate::loss::LossSpec;
use crate::reference::Instance;
use crate::reference::matrices::{bordered, stacked};

const STEPS: usize = 4;
/// The longest step, as a share of `a`. The answer has to be the conic program's, not Newton's.
const MAX_STEP: f64 = 0.01;
/// A step below this share of `c` is allowed even if `a` is 0, as it is when the bias fits every row.
const NEGLIGIBLE: f64 = 1e-12;

/// Improves `a` and the coefficients `beta` of the bias basis `q`. Other losses pass through.
pub(super) fn polish(
    instance: &Instance,
    spec: LossSpec,
    q: &DMatrix<f64>,
    mut a: DVector<f64>,
    mut beta: DVector<f64>,
) -> (DVector<f64>, DVector<f64>) {
    let n = instance.n();
    for _ in 0..STEPS {
        let residuals = &instance.y - &instance.kernel * &a - q * &beta;
        let at_row = |i: usize| slope_and_curvature(spec, instance.sign(i) * residuals[i]);
        let Some(rows) = (0..n).map(at_row).collect::<Option<Vec<_>>>() else { break };
        let weighted =
            |matrix: &DMatrix<f64>| matrix.map_with_location(|i, _, entry| instance.c[i] * rows[i].1 * entry);
        let jacobian = bordered(&(weighted(&instance.kernel) + DMatrix::identity(n, n)), &weighted(q), &q.transpose());
        let shortfall = instance.per_row(|i| instance.sign(i) * instance.c[i] * rows[i].0 - a[i]);
        let change = jacobian.lu().solve(&stacked(&shortfall, &-q.tr_mul(&a)));
        let longest = MAX_STEP * a.norm() + NEGLIGIBLE * instance.c.norm();
        let Some(change) = change.filter(|change| change.rows(0, n).norm() <= longest) else { break };
        a += change.rows(0, n);
        beta += change.rows(n, q.ncols());
    }
    (a, beta)
}

fn slope_and_curvature(spec: LossSpec, u: f64) -> Option<(f64, f64)> {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    let bell = |x: f64| sigmoid(x) * sigmoid(-x);
    match spec {
        LossSpec::Exponential => Some(((u - 1.0).exp(), (u - 1.0).exp())),
        LossSpec::Logistic => Some((sigmoid(u - 1.0), bell(u - 1.0))),
        LossSpec::SymmetricLogistic { epsilon } => {
            Some((sigmoid(u - epsilon) - sigmoid(-u - epsilon), bell(u - epsilon) + bell(u + epsilon)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use approx::{assert_abs_diff_eq, assert_relative_eq};
    use nalgebra::{dmatrix, dvector};

    use super::*;
    use crate::reference::fixed_point;

    const SMOOTH: [LossSpec; 3] =
        [LossSpec::Logistic, LossSpec::Exponential, LossSpec::SymmetricLogistic { epsilon: 1.5 }];

    #[test]
    fn its_own_derivatives_are_those_of_the_losses() {
        for (spec, u) in SMOOTH.into_iter().flat_map(|spec| [-2.3, 0.4, 3.1].map(|u| (spec, u))) {
            let (loss, (slope, curvature)) = (spec.build().unwrap(), slope_and_curvature(spec, u).unwrap());
            assert_relative_eq!(
                [slope, curvature][..],
                [loss.derivatives(u).low, loss.curvature(u)][..],
                max_relative = 1e-14
            );
        }
    }

    #[test]
    fn it_finishes_a_close_answer_and_leaves_a_distant_one() {
        for spec in SMOOTH {
            let instance = Instance {
                kernel: dmatrix![2.0, 0.5, 0.1; 0.5, 1.0, 0.3; 0.1, 0.3, 1.5],
                psi: dmatrix![1.0; 1.0; 1.0],
                y: dvector![1.0, -1.0, 1.0],
                c: dvector![50.0, 200.0, 30.0],
                loss: spec.build().unwrap(),
                rows: vec![0, 1, 2],
            };
            let best = fixed_point::solve(&instance).unwrap();
            let polished = |factor: f64| {
                polish(&instance, spec, &instance.psi, (&best.a * factor).add_scalar(1e-4), best.b.add_scalar(1e-3))
            };
            let (a, b) = polished(1.007);
            assert_abs_diff_eq!(stacked(&a, &b), stacked(&best.a, &best.b), epsilon = 1e-13);
            assert_eq!(polished(1.013).0, (&best.a * 1.013).add_scalar(1e-4));
        }
    }
}
