//! The step `S(z) − a`, weighted so that it converges for every `δ` and moves `b` too:
//!
//! ```text
//! (K + ρ)·Δa + Ψ·Δb = ρ·(S(z) − a),    Ψᵀ(a + Δa) = 0,    where ρ = δD.
//! ```
//!
//! This is Douglas-Rachford splitting, and its fixed points are those of system (8). Theorem 1 allows
//! each row its own `ρ_i > 0`, and the iteration is fastest where `S_i` has slope `1/(2ρ_i)`. So each
//! round moves `ρ_i` towards that, judging the slope over the stretch that the next steps may cover.

use nalgebra::DVector;

use super::{MAX_ROWS, TOLERANCE, map};
use crate::reference::acceptance::accept;
use crate::reference::matrices::{bordered, largest, stacked};
use crate::reference::orthonormal::Orthonormal;
use crate::reference::{Declined, Instance, Solution};

/// The steps in each round of each attempt. Longer rounds are slower, but closer to the fixed `ρ`
/// for which convergence is proved.
const STEPS_PER_ROUND: [usize; 2] = [3, 20];
const MAX_ROUNDS: usize = 300;
/// The most that one round multiplies or divides a `ρ_i` by.
const MAX_CHANGE: f64 = 5.0;
/// How many steps ahead the slope of `S` is judged.
const LOOK_AHEAD: f64 = 3.0;
/// How far `ρ_i` may go from its first value, either way, before `K + ρ` loses `K` or `ρ` to rounding.
const MAX_DRIFT: f64 = 1e13;
/// A step below this share of the numbers that it came from is close to their rounding.
const NEAR_ROUNDING: f64 = 1e-13;
/// This many rounds close to rounding take off the remaining digits.
const FINAL_ROUNDS: usize = 4;

/// Solves any instance that has a minimiser, usually to rounding.
///
/// # Errors
///
/// Declines above [`MAX_ROWS`], or if a fixed number of steps does not reach [`TOLERANCE`].
pub fn solve(instance: &Instance) -> Result<Solution, Declined> {
    instance.admit(MAX_ROWS)?;
    let bias = Orthonormal::new(&instance.psi);
    let attempt = |steps| Splitting::new(instance, &bias).run(steps);
    let [quick, patient] = STEPS_PER_ROUND;
    attempt(quick).or_else(|_| attempt(patient))
}

struct Splitting<'a> {
    instance: &'a Instance,
    bias: &'a Orthonormal,
    first_rho: DVector<f64>,
    rho: DVector<f64>,
    a: DVector<f64>,
    beta: DVector<f64>,
}

impl<'a> Splitting<'a> {
    fn new(instance: &'a Instance, bias: &'a Orthonormal) -> Self {
        let rho = instance.per_row(|i| instance.kernel[(i, i)].abs() + 1.0 / instance.c[i]);
        let (a, beta) = (DVector::zeros(instance.n()), DVector::zeros(bias.rank()));
        Self { instance, bias, first_rho: rho.clone(), rho, a, beta }
    }

    fn run(mut self, steps_per_round: usize) -> Result<Solution, Declined> {
        let mut calm_rounds = 0;
        for _ in 0..MAX_ROUNDS {
            if self.round(steps_per_round).is_none() {
                break;
            }
            let (z, magnitudes) = (self.z(), self.magnitudes());
            let pull = self.pull(&z);
            if pull.iter().zip(&magnitudes).all(|(pull, magnitude)| pull.abs() <= NEAR_ROUNDING * magnitude) {
                calm_rounds += 1;
            }
            if calm_rounds == FINAL_ROUNDS {
                // A tiny `ρ_i` can hide a long way still to go, so the gap has the last word.
                if let Ok(solution) = self.answer() {
                    return Ok(solution);
                }
                calm_rounds = 0;
            }
            self.adapt(&z, &pull, &magnitudes);
        }
        self.answer()
    }

    fn z(&self) -> DVector<f64> {
        self.rho.component_mul(&self.a) - &self.instance.kernel * &self.a - &self.bias.q * &self.beta
    }

    /// `ρ·(S(z) − a)`.
    fn pull(&self, z: &DVector<f64>) -> DVector<f64> {
        self.instance.per_row(|i| self.rho[i] * (map(self.instance, i, z[i], self.rho[i]).0 - self.a[i]))
    }

    /// The size of the terms that `y_i + z_i` is summed from.
    fn magnitudes(&self) -> DVector<f64> {
        let (a, shared) = (self.a.abs(), largest(&self.instance.y) + largest(&self.beta));
        (self.instance.kernel.abs() * &a + self.rho.component_mul(&a)).add_scalar(shared)
    }

    /// Takes some steps at one `ρ`. Gives `None` if they cannot be computed.
    fn round(&mut self, steps: usize) -> Option<()> {
        let (n, q) = (self.instance.n(), &self.bias.q);
        let mut top = self.instance.kernel.clone();
        top.set_diagonal(&(top.diagonal() + &self.rho));
        // The `ρ_i` span many orders of magnitude, which would mislead the pivoting.
        let scale = stacked(&top.diagonal().map(|entry| entry.sqrt().recip()), &self.beta.map(|_| 1.0));
        let factors = bordered(&top, q, &q.transpose()).map_with_location(|i, j, m| scale[i] * m * scale[j]).lu();
        for _ in 0..steps {
            let right = stacked(&self.pull(&self.z()), &-q.tr_mul(&self.a));
            let change = factors.solve(&right.component_mul(&scale)).filter(|change| largest(change).is_finite())?;
            let change = change.component_mul(&scale);
            self.a += change.rows(0, n);
            self.beta += change.rows(n, q.ncols());
        }
        Some(())
    }

    fn adapt(&mut self, z: &DVector<f64>, pull: &DVector<f64>, magnitudes: &DVector<f64>) {
        // At a fixed `ρ`, no later step is longer than this in the norm that `ρ` defines.
        let length = pull.dot(&pull.component_div(&self.rho)).sqrt();
        for (i, rho) in self.rho.iter_mut().enumerate() {
            let reach = LOOK_AHEAD * length * rho.sqrt() + NEAR_ROUNDING * magnitudes[i];
            let [below, above] = [-reach, reach].map(|shift| map(self.instance, i, z[i] + shift, *rho).0);
            // A slope of `1/(ρ + R)` is `1/(2ρ)` at `ρ = R`.
            let ideal = 2.0 * reach / (above - below).abs() - *rho;
            *rho = within_factor(within_factor(ideal, *rho, MAX_CHANGE), self.first_rho[i], MAX_DRIFT);
        }
    }

    /// Where `S` is flat it gives `a_i` exactly. Elsewhere it would magnify rounding by `1/ρ_i`.
    fn answer(&self) -> Result<Solution, Declined> {
        let z = self.z();
        let a = self.instance.per_row(|i| match map(self.instance, i, z[i], self.rho[i]) {
            (exact, 0.0) => exact,
            _ => self.a[i],
        });
        accept(self.instance, self.bias.solution(self.instance.clamped(&a), &self.beta), TOLERANCE)
    }
}

fn within_factor(value: f64, centre: f64, factor: f64) -> f64 {
    value.max(centre / factor).min(centre * factor)
}

#[cfg(test)]
mod tests {
    use nalgebra::{dmatrix, dvector};

    use super::*;
    use crate::loss::LossSpec;

    fn instance(y: DVector<f64>) -> Instance {
        let (kernel, loss) =
            (dmatrix![2.0, -0.7; -0.7, 3.0], LossSpec::EpsilonInsensitive { epsilon: 0.3 }.build().unwrap());
        Instance { kernel, psi: dmatrix![1.0; 1.0], y, c: dvector![0.5, 0.25], loss, rows: vec![0, 1] }
    }

    #[test]
    fn the_magnitudes_add_up_every_term_of_y_plus_z() {
        let instance = instance(dvector![-9.0, 4.0]);
        let bias = Orthonormal::new(&instance.psi);
        let splitting = Splitting { a: dvector![-3.0, 10.0], beta: dvector![-5.0], ..Splitting::new(&instance, &bias) };
        assert_eq!(
            (splitting.magnitudes(), splitting.rho),
            (dvector![13.0 + 12.0 + 14.0, 32.1 + 70.0 + 14.0], dvector![4.0, 7.0])
        );
    }

    #[test]
    fn where_the_map_is_flat_the_answer_is_its_value() {
        let instance = Instance { psi: nalgebra::DMatrix::zeros(2, 0), ..instance(dvector![9.0, -0.3]) };
        let bias = Orthonormal::new(&instance.psi);
        let nearly = Splitting { a: dvector![0.5 - 1e-12, 1e-12], ..Splitting::new(&instance, &bias) };
        assert_eq!(nearly.answer().unwrap().a, dvector![0.5, 0.0]);
    }
}
