//! Bounds on the objective that hold whatever the rounding. Proof: `proofs-notes/rigorous.md`.
//!
//! Plain loops over the rows as they were given, in interval arithmetic. Of the rest of the crate
//! this uses the input and the parameters, and no formula.

mod enclosure;
mod kernels;
mod losses;
mod split;

#[cfg(test)]
mod tests;

use rayon::prelude::*;

use crate::bias::Bias;
use crate::data::Row;
use crate::error::{Error, Result};
use crate::kernel::KernelSpec;
use crate::model::{Machine, Model};
use crate::numeric::Interval;
use crate::problem::Problem;
use enclosure::{Enclosure, HALF, ONE, ZERO, exact};
use losses::Formula;
use split::Split;

/// Encloses objectives of one problem.
pub(crate) struct Prover<'a> {
    problem: &'a Problem,
    loss: Formula,
    kernel: KernelSpec,
    has_constant: bool,
}

/// A row that has weight, and belongs to the pair of classes if there is one.
struct Observation {
    row: usize,
    y: f64,
    sign: f64,
    cost: Enclosure,
}

/// `a_j·K(·, z_j)`, with `z_j` as the kernel's first and as its second argument.
struct Term<'a> {
    a: f64,
    row: Row<'a>,
    centre: Row<'a>,
}

impl<'a> Prover<'a> {
    pub fn new(problem: &'a Problem) -> Result<Self> {
        let formulation = problem.formulation();
        let refusal =
            |what: &str| Error::Settings(format!("the rigorous check does not cover {what}; the ordinary check does"));
        let loss = formulation.loss.spec().ok_or_else(|| refusal("a loss of your own"))?;
        let loss = Formula::new(loss).ok_or_else(|| refusal("the ultraflat loss"))?;
        let kernel = formulation.kernel.spec().ok_or_else(|| refusal("a kernel of your own"))?;
        match formulation.bias.spec() {
            Some(bias @ (Bias::None | Bias::Constant)) => {
                Ok(Self { problem, loss, kernel, has_constant: bias == Bias::Constant })
            }
            _ => Err(refusal("a bias with more than a constant")),
        }
    }

    /// Holds the exact objective of one of the model's machines.
    pub fn objective(&self, model: &Model, machine: &Machine) -> Interval {
        let term = |(j, a): (usize, f64)| {
            let centre = model.support_vectors().row(j);
            Term { a, row: self.problem.row_of_centre(centre), centre }
        };
        let terms: Vec<Term<'_>> = machine.terms().map(term).collect();
        let b = machine.bias().first().copied().unwrap_or(0.0);
        let loss = |at: &Observation| {
            let excess = self.evaluate(&terms, self.problem.x().row(at.row)) + b.into() + (-at.y).into();
            at.cost * self.loss.value(exact(-at.sign) * excess.enclosure())
        };
        let losses: Vec<Enclosure> = self.observations(machine.classes()).par_iter().map(loss).collect();
        (losses.into_iter().sum::<Enclosure>() + HALF * self.squared_norm(&terms)).into()
    }

    /// No function has a smaller objective. The bound is tight if `a`, one value for each row, is
    /// nearly optimal, and loses least to rounding if `b` is near the constant of the fit.
    pub fn lower_bound(&self, classes: Option<[usize; 2]>, a: &[f64], b: &[f64]) -> f64 {
        let observations = self.observations(classes);
        let slopes = self.feasible_slopes(&observations, a);
        // Since Σ a′ = 0, any constant may be taken from the targets.
        let offset = exact(b.first().copied().unwrap_or(0.0));
        let (mut value, mut drift, mut terms) = (ZERO, ZERO, Vec::new());
        for (at, t) in observations.iter().zip(slopes) {
            let feasible = exact(at.sign) * at.cost * t;
            value = value + feasible * (exact(at.y) - offset) - at.cost * self.loss.at_least_conjugate(t);
            let term = Term {
                a: feasible.middle(),
                row: self.problem.x().row(at.row),
                centre: self.problem.centres().row(at.row),
            };
            drift = drift
                + (feasible - exact(term.a)).abs()
                    * kernels::value(self.kernel, term.row, term.centre).enclosure().sqrt();
            terms.extend((term.a != 0.0).then_some(term));
        }
        let norm = self.squared_norm(&terms).sqrt() + drift;
        // Every loss here is non-negative.
        (value - HALF * norm.squared()).max(ZERO).low()
    }

    /// Holds `t = α/c` for a point `a′` that is exactly in its boxes and exactly balanced.
    fn feasible_slopes(&self, observations: &[Observation], a: &[f64]) -> Vec<Enclosure> {
        let clipped = |at: &Observation| self.loss.clip(at.sign * a[at.row] / at.cost.middle());
        let slopes: Vec<f64> = observations.iter().map(clipped).collect();
        let side = |at: &Observation, t: f64| usize::from(at.sign * t > 0.0);
        let mut masses = [ZERO; 2];
        for (at, &t) in observations.iter().zip(&slopes) {
            masses[side(at, t)] = masses[side(at, t)] + at.cost * exact(t.abs());
        }
        // The heavier sign shrinks to the mass of the lighter. Every box holds 0, so none is left.
        let factors = match masses {
            _ if !self.has_constant => [ONE; 2],
            [negative, positive] if negative.low() > 0.0 && positive.low() > 0.0 => {
                [positive / negative, negative / positive].map(|ratio| ratio.max(ZERO).min(ONE))
            }
            _ => [ZERO; 2],
        };
        let shrunk = |(at, t): (&Observation, f64)| (factors[side(at, t)] * exact(t)).between(0.0, t);
        observations.iter().zip(slopes).map(shrunk).collect()
    }

    fn observations(&self, classes: Option<[usize; 2]>) -> Vec<Observation> {
        let formulation = self.problem.formulation();
        let labels = classes.zip(formulation.classes.as_ref()).map(|(pair, all)| pair.map(|k| all.labels()[k]));
        let observation = |(row, (&y, &weight)): (usize, (&f64, &f64))| {
            let (y, sign) = match labels {
                None => (y, 1.0),
                Some([negative, _]) if y == negative => (-1.0, -1.0),
                Some([_, positive]) if y == positive => (1.0, 1.0),
                Some(_) => return None,
            };
            (weight > 0.0).then(|| Observation { row, y, sign, cost: exact(formulation.c) * exact(weight) })
        };
        self.problem.y().iter().zip(self.problem.weights()).enumerate().filter_map(observation).collect()
    }

    /// `h(x)`.
    fn evaluate(&self, terms: &[Term<'_>], x: Row<'_>) -> Split {
        terms.iter().map(|term| kernels::value(self.kernel, x, term.centre) * term.a.into()).sum()
    }

    /// `‖h‖² = Σ a_j·(a_j·K_jj + 2·Σ a_k·K_jk)`, over `k < j`.
    fn squared_norm(&self, terms: &[Term<'_>]) -> Enclosure {
        let part = |(j, term): (usize, &Term<'_>)| {
            let earlier = self.evaluate(&terms[..j], term.row);
            (self.evaluate(&terms[j..=j], term.row) + earlier + earlier) * term.a.into()
        };
        let parts: Vec<Split> = terms.par_iter().enumerate().map(part).collect();
        parts.into_iter().sum::<Split>().enclosure().max(ZERO)
    }
}

/// Holds the sum of any numbers that lie in these intervals.
pub(crate) fn total(intervals: impl Iterator<Item = Interval>) -> Interval {
    intervals.map(Enclosure::from).sum::<Enclosure>().into()
}

/// At least `(objective − bound)/objective`, or 0 for an objective of exactly 0. It is infinite if
/// the bound is the higher, which refutes an assumption.
pub(crate) fn relative_gap(objective: Interval, bound: f64) -> f64 {
    if !(bound..f64::INFINITY).contains(&objective.high) {
        return f64::INFINITY;
    }
    if objective.high == 0.0 { 0.0 } else { (ONE - exact(bound) / exact(objective.high)).high() }
}
