//! Solves one problem with every solver that applies, and compares the answers.

use super::solvers::solution_of;
use super::{Case, Solver, Standing, Violation, expect};
use crate::certificate::Certificate;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::problem::Problem;
use crate::reference::{Declined, Instance};
use crate::solver::{Options, unpacked};

/// What one solver made of the problem.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The solver.
    pub solver: Solver,
    /// Its answer, or its reason for giving none.
    pub outcome: Outcome,
}

/// A solver's answer, summed over the pairs of classes.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// It gave coefficients.
    Solved {
        /// Their objective.
        objective: f64,
        /// Their duality gap.
        gap: f64,
    },
    /// It declined, for this reason.
    Skipped(String),
}

/// The answers of all solvers, and how they compare.
#[derive(Clone, Debug)]
pub struct Crosscheck {
    /// One entry for each solver, the production solver first.
    pub entries: Vec<Entry>,
    /// What the checker found for the production solver's answer.
    pub certificate: Certificate,
    /// The largest difference between two objectives, relative to the larger.
    pub objective_difference: f64,
    /// The largest difference between two solvers' `h` on a training row.
    pub function_difference: f64,
    /// How far plain `f64` arithmetic can move the objective of the production solver's answer.
    pub rounding: f64,
    /// Each way in which the answers contradict each other, with the solvers concerned.
    pub disagreements: Vec<String>,
}

impl Crosscheck {
    /// Whether at least one reference answered.
    pub fn is_compared(&self) -> bool {
        self.entries[1..].iter().any(|entry| matches!(entry.outcome, Outcome::Solved { .. }))
    }

    /// Whether nothing contradicts.
    pub fn agree(&self) -> bool {
        self.disagreements.is_empty()
    }

    fn note(&mut self, who: &dyn std::fmt::Display, verdict: Result<(), Violation>) {
        self.disagreements.extend(verdict.err().map(|violation| format!("{who}: {violation}")));
    }
}

/// Runs the production solver and every reference that applies.
///
/// # Errors
///
/// Fails on a bad option, or an objective that overflows.
pub fn crosscheck(problem: &Problem, options: &Options) -> Result<Crosscheck> {
    let (model, certificate, _) = unpacked(problem.fit_with(options))?;
    let entry = |&solver: &Solver| Entry { solver, outcome: Outcome::Solved { objective: 0.0, gap: 0.0 } };
    let entries = Solver::ALL.iter().map(entry).collect();
    let mut check = Crosscheck {
        entries,
        certificate,
        objective_difference: 0.0,
        function_difference: 0.0,
        rounding: 0.0,
        disagreements: Vec::new(),
    };
    match compare_machines(problem, &model, &mut check) {
        Ok(verdict) => check.note(&"the certificate", verdict),
        Err(why) => check.entries[1..].iter_mut().for_each(|entry| entry.outcome = Outcome::Skipped(why.to_string())),
    }
    check.entries[0].outcome = Outcome::Solved { objective: certificate.objective(), gap: certificate.gap() };
    Ok(check)
}

/// Compares the solvers on each machine, and then the certificate with the references' arithmetic.
fn compare_machines(
    problem: &Problem,
    model: &Model,
    check: &mut Crosscheck,
) -> Result<Result<(), Violation>, Declined> {
    let (mut objective, mut gap, mut rounding) = (0.0, 0.0, 0.0);
    for machine in model.machines() {
        let instance = Instance::new(problem, machine.classes())?;
        let ours = Standing::of(&instance, solution_of(model, machine, &instance));
        (objective, gap, rounding) = (objective + ours.objective, gap + ours.gap, rounding + ours.rounding);
        let mut answers = vec![(Solver::Auto, ours)];
        for Entry { solver, outcome } in &mut check.entries {
            let (Some(solve), Outcome::Solved { objective, gap }) = (solver.reference(), &mut *outcome) else {
                continue;
            };
            match solve(&instance).map(|solution| Standing::of(&instance, solution)) {
                Ok(standing) => {
                    (*objective, *gap) = (*objective + standing.objective, *gap + standing.gap.max(0.0));
                    answers.push((*solver, standing));
                }
                Err(why) => *outcome = Outcome::Skipped(why.to_string()),
            }
        }
        compare_answers(&instance, &answers, check);
    }
    check.rounding = rounding;
    let claimed = check.certificate;
    let is_right = (claimed.objective() - objective).abs() <= rounding
        && (!claimed.is_feasible() || gap <= claimed.gap() + rounding);
    Ok(expect(is_right, "plain arithmetic bears it out", || {
        format!("that gives the objective {objective:e} and the gap {gap:e} for {claimed:?}")
    }))
}

fn compare_answers(instance: &Instance, answers: &[(Solver, Standing)], check: &mut Crosscheck) {
    for (k, (solver, standing)) in answers.iter().enumerate() {
        // The production solver's own claim is its certificate.
        if *solver != Solver::Auto {
            check.note(solver, standing.require_optimal(instance));
        }
        for (other_solver, other) in &answers[..k] {
            check.note(&format!("{solver} and {other_solver}"), standing.require_agreement(other, instance));
            let scale = standing.scale(instance).max(other.objective);
            check.objective_difference =
                check.objective_difference.max((standing.objective - other.objective).abs() / scale);
            let difference = &instance.kernel * (&standing.solution.a - &other.solution.a);
            check.function_difference = check.function_difference.max(difference.amax());
        }
    }
}

/// Whether a singular value is neither rounding nor large enough to compute with.
fn has_unclear_rank(psi: &nalgebra::DMatrix<f64>) -> bool {
    !psi.is_empty() && {
        let values = psi.singular_values();
        values.iter().any(|value| (1e-15..1e-8).contains(&(value / values.max())))
    }
}

/// Crosschecks one case. `None` if it has no minimiser, or if the fit stalls on a bias whose rank
/// is unclear in `f64`.
///
/// The production solver must certify it, unless its gap is within the rounding of its own terms.
pub fn check_agreement(case: &Case) -> Result<Option<Crosscheck>, Violation> {
    let check = match case.problem().and_then(|problem| crosscheck(&problem, &Options::default())) {
        Ok(check) => check,
        Err(Error::NoMinimiser { .. }) => return Ok(None),
        Err(error) => {
            return Err(Violation { claim: "a generated case is valid", evidence: format!("{error}, on {case:?}") });
        }
    };
    let certificate = check.certificate;
    if !certificate.is_certified() && case.instance().is_some_and(|instance| has_unclear_rank(&instance.psi)) {
        return Ok(None);
    }
    let is_done = certificate.is_certified() || certificate.gap() <= check.rounding;
    expect(is_done, "the production solver finishes", || format!("{certificate:?}, on {case:?}"))?;
    expect(check.agree(), "all solvers agree", || format!("{}, on {case:?}", check.disagreements.join("; ")))?;
    Ok(Some(check))
}
