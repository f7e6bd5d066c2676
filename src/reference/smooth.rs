//! The smooth reformulation of Theorem 2: minimise, without constraints,
//!
//! ```text
//! φ(z, b) = Σ ∫₀^{z_i} S_i + ½·(z + Ψb)ᵀ(K − δD)⁻¹(z + Ψb),    then take a = S(z).
//! ```
//!
//! `K − δD` must be positive definite, which rules out duplicate rows and kernels of low rank.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::acceptance::accept;
use super::declined::require;
use super::fixed_point::map;
use super::matrices::{largest, scaled_spectrum, stacked};
use super::orthonormal::Orthonormal;
use super::{Declined, Instance, Solution};

/// The most rows that this solver takes.
pub const MAX_ROWS: usize = 500;
/// The largest relative gap of an answer, beyond what rounding `f` explains.
pub const TOLERANCE: f64 = 1e-8;

/// Below this least eigenvalue of the scaled kernel matrix, `S` magnifies rounding beyond use.
const SINGULAR: f64 = 1e-10;
const MAX_STEPS: usize = 300;
const MAX_BISECTIONS: usize = 100;
/// Newton's method has run into rounding after a few steps shorter than this share of `z`.
const SHORT: f64 = 1e-11;
const MAX_SHORT_STEPS: usize = 5;
/// The least slope of `S`, times `ρ`, that the Hessian is given: `φ` can be flat along the bias.
const DAMPING: f64 = 1e-14;

/// Minimises `φ` at half of [`delta_limit`].
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], if `K` is singular, or if the minimiser misses [`TOLERANCE`].
pub fn solve(instance: &Instance) -> Result<Solution, Declined> {
    Phi::new(instance, delta_limit(instance)? / 2.0)?.minimise()
}

/// The theorem holds for `δ` below this: the least eigenvalue of `D^(−½)·K·D^(−½)`.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], or if `K` is singular or nearly so.
pub fn delta_limit(instance: &Instance) -> Result<f64, Declined> {
    instance.admit(MAX_ROWS)?;
    let [least, _] = scaled_spectrum(&instance.kernel);
    require(least > SINGULAR, "Theorem 2 needs a positive definite kernel matrix, and this one is singular")?;
    Ok(least)
}

/// The function `φ` of one instance at one `δ`.
#[derive(Clone, Debug)]
pub struct Phi<'a> {
    instance: &'a Instance,
    rho: DVector<f64>,
    /// The factors of `K − δD`.
    shifted: Cholesky<f64, Dyn>,
}

impl<'a> Phi<'a> {
    /// Declines as [`delta_limit`] does, or if `delta` is not strictly between 0 and that limit.
    pub fn new(instance: &'a Instance, delta: f64) -> Result<Self, Declined> {
        let limit = delta_limit(instance)?;
        let out_of_range = || Declined::NotApplicable(format!("Theorem 2 needs 0 < delta < {limit:e}, not {delta:e}"));
        let rho = instance.kernel.diagonal() * delta;
        let shifted = (&instance.kernel - DMatrix::from_diagonal(&rho)).cholesky().filter(|_| delta > 0.0);
        Ok(Self { instance, rho, shifted: shifted.ok_or_else(out_of_range)? })
    }

    /// The paper's `V^eq` of row `i`, which is `∫₀^z S_i / c_i`.
    ///
    /// No quadrature is needed: `S_i` is the derivative of the Moreau envelope `c·U(u) + ρα²/2`.
    pub fn equivalent_loss(&self, i: usize, z: f64) -> f64 {
        let (instance, rho) = (self.instance, self.rho[i]);
        let envelope = |z: f64| {
            let (a, _) = map(instance, i, z, rho);
            instance.loss.value(instance.sign(i) * (instance.y[i] + z - rho * a)) + rho * a * a / (2.0 * instance.c[i])
        };
        envelope(z) - envelope(0.0)
    }

    /// `φ(z, b)`.
    pub fn value(&self, z: &DVector<f64>, b: &DVector<f64>) -> f64 {
        let shifted_z = z + &self.instance.psi * b;
        let losses = self.instance.per_row(|i| self.equivalent_loss(i, z[i]));
        self.instance.c.dot(&losses) + shifted_z.dot(&self.shifted.solve(&shifted_z)) / 2.0
    }

    /// The derivatives of `φ` by `z`, followed by those by `b`.
    pub fn gradient(&self, z: &DVector<f64>, b: &DVector<f64>) -> DVector<f64> {
        self.gradient_in(&self.instance.psi, &stacked(z, b))
    }

    /// Newton's method with a line search. Declines if the result misses [`TOLERANCE`].
    pub fn minimise(&self) -> Result<Solution, Declined> {
        let (n, bias) = (self.instance.n(), Orthonormal::new(&self.instance.psi));
        let size = n + bias.rank();
        let sum = DMatrix::from_fn(n, size, |i, j| if j < n { f64::from(i == j) } else { bias.q[(i, j - n)] });
        let quadratic = sum.tr_mul(&self.shifted.solve(&sum));
        let (mut point, mut short_steps) = (DVector::zeros(size), 0);
        for _ in 0..MAX_STEPS {
            let mut hessian = quadratic.clone();
            for (i, &rho) in self.rho.iter().enumerate() {
                hessian[(i, i)] += map(self.instance, i, point[i], rho).1.max(DAMPING / rho);
            }
            let Some(direction) = hessian.lu().solve(&-self.gradient_in(&bias.q, &point)) else { break };
            let slope = |length: f64| self.gradient_in(&bias.q, &(&point + &direction * length)).dot(&direction);
            let Some(length) = line_search(slope) else { break };
            point += &direction * length;
            short_steps += usize::from(length * largest(&direction) <= SHORT * largest(&point));
            if short_steps == MAX_SHORT_STEPS {
                break;
            }
        }
        let beta = point.rows(n, bias.rank()).into_owned();
        accept(self.instance, bias.solution(self.coefficients(&point), &beta), TOLERANCE)
    }

    /// `S(z)`, for the `z` that `point` begins with.
    fn coefficients(&self, point: &DVector<f64>) -> DVector<f64> {
        self.instance.per_row(|i| map(self.instance, i, point[i], self.rho[i]).0)
    }

    fn gradient_in(&self, basis: &DMatrix<f64>, point: &DVector<f64>) -> DVector<f64> {
        let (n, m) = basis.shape();
        let solved = self.shifted.solve(&(point.rows(0, n) + basis * point.rows(n, m)));
        stacked(&(self.coefficients(point) + &solved), &basis.tr_mul(&solved))
    }
}

/// A length up to 1 near the minimum of a convex function, or `None` if it does not fall at 0.
/// Only slopes are compared, because values lose half of their digits near a minimum.
fn line_search(slope: impl Fn(f64) -> f64) -> Option<f64> {
    let level = Some(-0.01 * slope(0.0)).filter(|&level| level > 0.0)?;
    if slope(1.0) <= level {
        return Some(1.0);
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..MAX_BISECTIONS {
        let middle = f64::midpoint(low, high);
        match slope(middle) {
            found if found < -level => low = middle,
            found if found <= 0.0 => return Some(middle),
            _ => high = middle,
        }
    }
    Some(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_search_stops_just_short_of_the_minimum() {
        for minimum in [0.003, 0.3, 0.5, 0.98] {
            let length = line_search(|length| 7.0 * (length - minimum)).unwrap();
            assert!((0.99 * minimum..=minimum).contains(&length), "{length} for {minimum}");
        }
        assert_eq!(
            [0.995, 2.0, 0.0, -1.0].map(|minimum| line_search(|length| length - minimum)),
            [Some(1.0), Some(1.0), None, None]
        );
    }
}
