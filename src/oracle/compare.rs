//! Judges solutions on the references' own kernel matrix, apart from the production checker.

use super::{Case, Tally, Violation, expect};
use crate::reference::{Instance, Solution};

/// An answer whose relative gap is above this is wrong, not rough.
const ROUGH: f64 = 1e-5;
/// How far `Ψᵀa` may be from 0, relative to its terms.
const IMBALANCE: f64 = 1e-7;

/// How good one solution is.
#[derive(Clone, Debug)]
pub struct Standing {
    /// The solution.
    pub solution: Solution,
    /// Its objective.
    pub objective: f64,
    /// Its duality gap.
    pub gap: f64,
    /// How far plain `f64` arithmetic can have moved those two figures.
    pub rounding: f64,
}

impl Standing {
    /// Evaluates a solution.
    pub fn of(instance: &Instance, solution: Solution) -> Self {
        let (sizes, fitted) = (solution.a.abs(), instance.fitted(&solution));
        let terms = instance.kernel.abs() * &sizes + instance.psi.abs() * solution.b.abs() + instance.y.abs();
        let share = |i: usize| {
            let doubt = (16.0 + sizes.len() as f64) * f64::EPSILON * terms[i];
            let u = instance.sign(i) * (instance.y[i] - fitted[i]);
            let steepest =
                instance.loss.derivatives(u - doubt).low.abs().max(instance.loss.derivatives(u + doubt).high.abs());
            doubt * (sizes[i] + instance.c[i] * steepest)
        };
        let rounding = (0..sizes.len()).map(share).sum();
        Self { objective: instance.objective(&solution), gap: instance.gap(&solution), rounding, solution }
    }

    /// The objective, or a floor where the optimum is 0.
    pub fn scale(&self, instance: &Instance) -> f64 {
        self.objective.max(1e-6 * instance.c.min().min(1.0) * instance.y.amax().max(f64::MIN_POSITIVE).powi(2))
    }

    /// Fails unless the solution is feasible and its relative gap is under 1e-5.
    pub fn require_optimal(&self, instance: &Instance) -> Result<(), Violation> {
        let (Solution { a, .. }, allowed) = (&self.solution, ROUGH * self.scale(instance) + self.rounding);
        let imbalance = instance.psi.tr_mul(a).amax();
        let is_balanced = imbalance <= IMBALANCE * instance.psi.amax() * a.lp_norm(1)
            || imbalance * instance.y.amax() <= IMBALANCE * allowed;
        expect(is_balanced, "the coefficients satisfy Ψᵀa = 0", || format!("an entry is {imbalance:e}"))?;
        expect(self.gap <= allowed, "the answer is optimal", || {
            format!("its gap is {:e}, at an objective of {:e}", self.gap, self.objective)
        })
    }

    /// The gap, with all that rounding and a small imbalance could add to it.
    fn slack(&self, other: &Self, instance: &Instance) -> f64 {
        let imbalance = instance.psi.tr_mul(&self.solution.a).dot(&(&self.solution.b - &other.solution.b));
        self.gap.max(0.0) + imbalance.abs() + self.rounding + other.rounding
    }

    /// Fails unless the two objectives, and the two functions `h`, are as close as the gaps imply.
    pub fn require_agreement(&self, other: &Self, instance: &Instance) -> Result<(), Violation> {
        let (own, others) = (self.slack(other, instance), other.slack(self, instance));
        let excess = self.objective - other.objective;
        expect(excess <= own && -excess <= others, "the objectives agree within the gaps", || {
            format!("they are {:e} and {:e}, with gaps {own:e} and {others:e}", self.objective, other.objective)
        })?;
        let step = &self.solution.a - &other.solution.a;
        let (distance, bound) = (step.dot(&(&instance.kernel * &step)), (own.sqrt() + others.sqrt()).powi(2));
        expect(distance <= bound, "the functions agree within the gaps", || {
            format!("‖h − h′‖² is {distance:e}, above {bound:e}")
        })
    }
}

/// Holds a solver of your own to the production solver, on the cases with these seeds.
///
/// `solve` returns `None` to skip a case that it is not meant for.
pub fn check_solver(
    seeds: std::ops::Range<u64>,
    solve: impl Fn(&Case, &Instance) -> Option<Solution>,
) -> Result<Tally, Violation> {
    let mut tally = Tally::default();
    for case in seeds.map(Case::from_seed) {
        let answers = || {
            let (problem, instance) = (case.problem().ok()?, case.instance()?);
            let theirs = Standing::of(&instance, solve(&case, &instance)?);
            let ours = Standing::of(&instance, Solution::of(problem.fit().ok()?.model(), &instance));
            Some(theirs.require_optimal(&instance).and_then(|()| theirs.require_agreement(&ours, &instance)))
        };
        let verdict = answers()
            .transpose()
            .map_err(|found| Violation { evidence: format!("{}, on {case:?}", found.evidence), ..found })?;
        tally.count(verdict.is_some());
    }
    Ok(tally)
}
