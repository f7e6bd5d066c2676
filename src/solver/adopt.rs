//! Submits another solver's coefficients to the checker.

use super::submit::{submit, try_without_kernel};
use super::{FitError, Options, Proposal, balance, conclude};
use crate::certificate::{Certified, Checked, Checker};
use crate::error::Result;
use crate::gram;
use crate::model::Coefficients;
use crate::numeric::max_abs;
use crate::problem::{Part, Problem};

/// Interior-point and iterative methods leave about this much on rows that should have nothing.
const DUST: f64 = 1e-7;

/// Certifies what `propose` gives for each pair of classes, after making it exactly feasible.
pub(crate) fn adopt(
    problem: &Problem,
    options: &Options,
    propose: impl Fn(Option<[usize; 2]>) -> Result<Coefficients>,
) -> Result<Certified, FitError> {
    options.validate()?;
    let check_part = |index: usize| {
        let part = problem.part(index);
        Ok(check(&part, propose(part.classes)?, options.tol).machine(&part))
    };
    conclude(problem, (0..problem.n_parts()).map(check_part).collect::<Result<_>>()?, None)
}

fn check(part: &Part<'_>, Coefficients { a, b }: Coefficients, tol: f64) -> Checked {
    let gram = gram::between(part.kernel, part.rows(), part.centres());
    let a = part.merged(&a);
    let attempt = |dust: f64| {
        let least = dust * max_abs(&a);
        let mut proposal =
            Proposal { a: a.iter().map(|&a| if a.abs() < least { 0.0 } else { a }).collect(), b: b.clone() };
        balance::restore(part, &mut proposal.a);
        submit(part, &mut Checker::new(part, gram.as_ref(), tol), &mut proposal)
    };
    let sparse = Some(attempt(DUST)).filter(|checked| checked.certificate().is_certified());
    sparse.or_else(|| try_without_kernel(part, gram.as_ref(), tol, &b)).unwrap_or_else(|| attempt(0.0))
}
