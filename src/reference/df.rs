//! The degrees of freedom of a regression fit, `Σ ∂f_i/∂y_i`: by refitting, and by the paper's formulas.

use nalgebra::{DMatrix, DVector};

use super::declined::require;
use super::fixed_point::map;
use super::matrices::{largest, positive_diagonal, scaled_spectrum};
use super::{Declined, Instance, Solution};
use crate::loss::Task;

/// The most rows that these functions take. Finite differences refit twice for each.
pub const MAX_ROWS: usize = 200;

/// A row counts as on a knot of `S` if it is closer than this share of the targets' range.
const ON_KNOT: f64 = 1e-7;
/// The least eigenvalue, after scaling, at which `B` counts as nonsingular.
const SINGULAR: f64 = 1e-10;

/// The sums of the one-sided derivatives. They differ where the fit is not differentiable in `y`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OneSided {
    /// From lowering each target in turn.
    pub left: f64,
    /// From raising each target in turn.
    pub right: f64,
}

/// Moves each target by `step` either way, and refits.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], for classification, if `step` does not move every target, or if
/// `refit` declines.
pub fn finite_differences(
    instance: &Instance,
    step: f64,
    refit: impl Fn(&Instance) -> Result<Solution, Declined>,
) -> Result<OneSided, Declined> {
    admit(instance)?;
    require(
        step.is_finite() && instance.y.iter().all(|&y| y - step < y && y < y + step),
        "the step must move every target",
    )?;
    let fitted = instance.fitted(&refit(instance)?);
    let quotient = |i: usize, step: f64| -> Result<f64, Declined> {
        let mut moved = instance.clone();
        moved.y[i] += step;
        Ok((moved.fitted(&refit(&moved)?)[i] - fitted[i]) / (moved.y[i] - instance.y[i]))
    };
    let sum = |step: f64| (0..instance.n()).map(|i| quotient(i, step)).sum::<Result<f64, Declined>>();
    Ok(OneSided { left: sum(-step)?, right: sum(step)? })
}

/// [`theorem_3`] without a bias, and [`theorem_4`] with one.
///
/// # Errors
///
/// Declines as they do.
pub fn by_formula(instance: &Instance, solution: &Solution) -> Result<f64, Declined> {
    if instance.psi.ncols() == 0 { theorem_3(instance, solution) } else { theorem_4(instance, solution) }
}

/// `tr[K·Λ·B⁻¹]`, where `Λ` holds the slopes of `S` at the solution and `B = I + (K − D)·Λ`.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], for classification, with a bias, if a row is on a knot of `S`, or if
/// `B` is singular.
pub fn theorem_3(instance: &Instance, solution: &Solution) -> Result<f64, Declined> {
    require(instance.psi.ncols() == 0, "Theorem 3 is for fits without a bias")?;
    let response = response(instance, solution)?;
    Ok((&instance.kernel * response).trace())
}

/// `tr[K·W] + 1 − 1ᵀ·W·K·W·1 / 1ᵀ·W·1`, where `W` is the `Λ·B⁻¹` of [`theorem_3`].
///
/// # Errors
///
/// Declines as [`theorem_3`] does, but unless the bias is a constant; and if `Λ = 0`.
pub fn theorem_4(instance: &Instance, solution: &Solution) -> Result<f64, Declined> {
    require(instance.has_constant_bias(), "Theorem 4 is for a constant bias")?;
    let response = response(instance, solution)?;
    require(response.sum() > 0.0, "S is flat at every row, so the formula of Theorem 4 is 0/0")?;
    let smoother = &instance.kernel * &response;
    Ok(smoother.trace() + 1.0 - (&response * smoother).sum() / response.sum())
}

fn admit(instance: &Instance) -> Result<(), Declined> {
    instance.admit(MAX_ROWS)?;
    require(instance.loss.task() == Task::Regression, "degrees of freedom are defined for regression")
}

/// `Λ·B⁻¹`, which is `∂a/∂y` at a fixed bias.
fn response(instance: &Instance, solution: &Solution) -> Result<DMatrix<f64>, Declined> {
    admit(instance)?;
    let (n, diagonal) = (instance.n(), positive_diagonal(&instance.kernel));
    require(solution.a.len() == n && solution.b.len() == instance.psi.ncols(), "the solution has another size")?;
    let z = diagonal.component_mul(&solution.a) - instance.fitted(solution);
    require(largest(&z).is_finite(), "the solution is not finite")?;
    require(!touches_knot(instance, &z, &diagonal), "a row is on a knot of S, where it has no slope")?;
    let slopes = instance.per_row(|i| map(instance, i, z[i], diagonal[i]).1);
    let (identity, coupling) = (DMatrix::identity(n, n), &instance.kernel - DMatrix::from_diagonal(&diagonal));

    // This has the eigenvalues of `B`, and is symmetric.
    let similar = coupling.map_with_location(|i, j, entry| entry * (slopes[i] * slopes[j]).sqrt()) + &identity;
    let is_regular = similar.diagonal().min() > SINGULAR && scaled_spectrum(&similar)[0] > SINGULAR;
    let lambda = DMatrix::from_diagonal(&slopes);
    let inverse = (identity + coupling * &lambda).lu().try_inverse().filter(|_| is_regular);
    let singular = || Declined::NotApplicable("B is singular: the kernel rows on kinks are dependent".into());
    Ok(lambda * inverse.ok_or_else(singular)?)
}

fn touches_knot(instance: &Instance, z: &DVector<f64>, diagonal: &DVector<f64>) -> bool {
    let clearance = ON_KNOT * (instance.y.max() - instance.y.min());
    instance.loss.knots().into_iter().any(|knot| {
        let slopes = instance.loss.derivatives(knot);
        let distance = |i: usize, slope: f64| (instance.y[i] + z[i] - knot - diagonal[i] * instance.c[i] * slope).abs();
        (0..instance.n()).any(|i| distance(i, slopes.low).min(distance(i, slopes.high)) <= clearance)
    })
}
