//! Puts the rigorous bounds on a model's machines together.

use super::examine::{Examination, Examined};
use crate::certificate::rigorous::{Prover, relative_gap, total};
use crate::model::Model;
use crate::numeric::Interval;

/// Bounds with every rounding directed outward. `proofs-notes/rigorous.md` lists what they assume.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Proof {
    /// Holds the optimum's objective.
    pub optimum: Interval,
    /// Holds the model's objective.
    pub objective: Interval,
    /// At least the model's distance from the optimum, over its objective. With several machines it
    /// is the largest.
    pub relative_gap: f64,
}

impl Proof {
    /// `solution` is our own, if the problem had to be solved.
    pub(super) fn new(
        prover: &Prover<'_>,
        examination: &Examination<'_>,
        own: &[Examined],
        solution: Option<&Model>,
    ) -> Self {
        let Examination { problem, model, .. } = *examination;
        let one_machine = |(index, examined): (usize, &Examined)| {
            let machine = &model.machines()[index];
            let objective = prover.objective(model, machine);
            let better = solution.map(|solution| (solution, &solution.machines()[index]));
            let dual = better.map_or_else(
                || examined.dual(problem),
                |(solution, machine)| machine.by_row(problem.y().len(), |j| solution.support_rows()[j]),
            );
            let low = prover.lower_bound(machine.classes(), &dual.a, &dual.b);
            let high = better.map_or(f64::INFINITY, |(solution, machine)| prover.objective(solution, machine).high);
            let relative_gap = relative_gap(objective, low);
            Self { optimum: Interval::new(low, high.min(objective.high)), objective, relative_gap }
        };
        let proofs: Vec<Self> = own.iter().enumerate().map(one_machine).collect();
        Self {
            optimum: total(proofs.iter().map(|proof| proof.optimum)),
            objective: total(proofs.iter().map(|proof| proof.objective)),
            relative_gap: proofs.iter().map(|proof| proof.relative_gap).fold(0.0, f64::max),
        }
    }
}
