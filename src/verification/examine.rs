//! Submits one machine of a model to the checker, and looks at its rows.

use std::collections::BTreeSet;

use serde::Serialize;

use super::LISTED_ROWS;
use super::placement::{Matching, Placement};
use crate::certificate::{Certificate, Checked, Checker};
use crate::data::{Row, SparseRows};
use crate::gram;
use crate::model::{Coefficients, Machine, Model};
use crate::numeric::Sum;
use crate::problem::{Part, Problem};
use crate::solver::repair;

/// How a model's coefficients differ from the feasible dual point that bounds the optimum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Feasibility {
    /// Whether each coefficient was in its box and `Ψᵀa` was zero to rounding, with no repair.
    pub feasible: bool,
    /// How many coefficients were outside their boxes, and were clipped.
    pub outside_box: usize,
    /// Whether `Ψᵀa = 0` held. If not, the coefficients were moved until it did.
    pub balanced: bool,
    /// The size of the repair: `‖a′ − a‖₁/‖a‖₁`, at its largest over the machines.
    pub repair: f64,
    /// How many support vectors match a row only to 8 digits.
    pub rounded_support_vectors: usize,
    /// How many support vectors match no row that has weight and is of their machine's classes.
    pub unmatched_support_vectors: usize,
}

/// A row that is not optimal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Violation {
    /// The row's position. Equal rows count as one, under the first of them.
    pub row: usize,
    /// The negative and the positive class of the machine.
    pub classes: Option<[usize; 2]>,
    /// The machine's value on the row.
    pub fitted: f64,
    /// The row's coefficient.
    pub coefficient: f64,
    /// The row's part of the duality gap.
    pub gap: f64,
}

pub(super) struct Examination<'a> {
    pub problem: &'a Problem,
    pub model: &'a Model,
    pub tol: f64,
    matching: Matching<'a>,
}

/// What is kept of one machine's check.
pub(super) struct Examined {
    pub certificate: Certificate,
    pub fixed_point_residual: f64,
    pub worst_rows: Vec<Violation>,
    /// The repaired coefficients, on the problem's rows.
    dual: Machine,
    feasibility: Feasibility,
    rounded: Vec<usize>,
    unmatched: Vec<usize>,
}

impl Examined {
    pub fn dual(&self, problem: &Problem) -> Coefficients {
        self.dual.by_row(problem.y().len(), |row| row)
    }
}

/// The nearest feasible point that is easy to find.
pub(super) fn repaired(part: &Part<'_>, a: &[f64]) -> Vec<f64> {
    let mut dual: Vec<f64> = a.iter().enumerate().map(|(i, &a)| part.bounds(i).clamp(a)).collect();
    if !part.is_feasible(&dual) {
        repair(part, &mut dual);
    }
    if part.is_feasible(&dual) { dual } else { vec![0.0; a.len()] }
}

pub(super) fn keep_worst(rows: &mut Vec<Violation>) {
    rows.retain(|row| row.gap > 0.0);
    rows.sort_unstable_by(|one, other| other.gap.total_cmp(&one.gap).then(one.row.cmp(&other.row)));
    rows.truncate(LISTED_ROWS);
    rows.shrink_to_fit();
}

impl<'a> Examination<'a> {
    pub fn new(problem: &'a Problem, model: &'a Model, tol: f64) -> Self {
        Self { problem, model, tol, matching: Matching::new(problem, model) }
    }

    pub fn place(&self, index: usize) -> (Part<'a>, Placement) {
        let part = self.problem.part(index);
        let placement = self.matching.place(&part, &self.model.machines()[index]);
        (part, placement)
    }

    /// Checks the placed function against a `dual` point.
    pub fn check(&self, part: &Part<'_>, placement: &Placement, dual: Vec<f64>) -> Checked {
        let Placement { a, strays, inexact, .. } = placement;
        let b = Machine::find(self.model.machines(), part.classes).map_or(&[][..], Machine::bias);
        let check = |gram: &dyn gram::Gram| {
            let mut checker = Checker::new(part, gram, self.tol).with_inexact(inexact.clone());
            checker.propose(a);
            checker.check_against(dual, b)
        };
        if strays.is_empty() {
            return check(gram::between(part.kernel, part.rows(), part.centres()).as_ref());
        }
        let stacked = |rows: &mut dyn Iterator<Item = Row<'_>>| {
            let mut stack = SparseRows::default();
            rows.for_each(|row| stack.push(row.entries()));
            stack.finish(0)
        };
        let rows = stacked(&mut part.rows().iter().chain(strays.iter().map(|&j| self.matching.vector(j))));
        let stray_centres = strays.iter().map(|&j| self.model.support_vectors().row(j));
        let numbers = self
            .problem
            .formulation()
            .is_precomputed()
            .then(|| stacked(&mut part.centres().iter().chain(stray_centres)));
        let all: Vec<usize> = (0..rows.n_rows()).collect();
        check(gram::between(part.kernel, rows.select(&all), numbers.as_ref().unwrap_or(&rows).select(&all)).as_ref())
    }

    pub fn part(&self, index: usize) -> Examined {
        let (part, placement) = self.place(index);
        let checked = self.check(&part, &placement, repaired(&part, &placement.restored));
        let Placement { restored, rounded, unmatched, .. } = placement;
        let (dual, residuals) = (checked.a(), checked.residuals());
        let (mut worst_rows, mut fixed_point_residual) = (Vec::new(), 0.0_f64);
        for (i, &coefficient) in restored.iter().enumerate() {
            let diagonal = part.kernel.value(part.rows().row(i), part.centres().row(i));
            let (rho, alpha) = (if diagonal > 0.0 { diagonal } else { 1.0 }, part.sign(i) * coefficient);
            let image = part.loss.map(part.sign(i) * residuals[i] + rho * alpha, rho, part.c[i]).alpha;
            fixed_point_residual = fixed_point_residual.max((alpha - image).abs());
            worst_rows.push(Violation {
                row: part.members[i][0],
                classes: part.classes,
                fitted: part.y[i] - residuals[i],
                coefficient,
                gap: part.gap_of(i, residuals[i], dual[i]) + 0.5 * diagonal * (coefficient - dual[i]).powi(2),
            });
        }
        keep_worst(&mut worst_rows);
        let moved = Sum::of(restored.iter().zip(dual).map(|(a, dual)| (a - dual).abs()));
        let feasibility = Feasibility {
            feasible: moved == 0.0,
            outside_box: (0..part.len()).filter(|&i| !part.bounds(i).contains(restored[i])).count(),
            balanced: part.span.is_balanced(&restored),
            repair: if moved == 0.0 { 0.0 } else { moved / Sum::of(restored.iter().map(|a| a.abs())) },
            ..Feasibility::default()
        };
        let (certificate, dual) = (*checked.certificate(), checked.machine(&part).into_machine());
        Examined { certificate, fixed_point_residual, worst_rows, dual, feasibility, rounded, unmatched }
    }
}

impl Feasibility {
    pub(super) fn of(parts: &[Examined]) -> Self {
        let distinct = |of: fn(&Examined) -> &Vec<usize>| parts.iter().flat_map(of).collect::<BTreeSet<_>>().len();
        let each = || parts.iter().map(|part| part.feasibility);
        let rounded_support_vectors = distinct(|part| &part.rounded);
        let unmatched_support_vectors = distinct(|part| &part.unmatched);
        Self {
            feasible: each().all(|part| part.feasible) && unmatched_support_vectors == 0,
            outside_box: each().map(|part| part.outside_box).sum(),
            balanced: each().all(|part| part.balanced),
            repair: each().map(|part| part.repair).fold(0.0, f64::max),
            rounded_support_vectors,
            unmatched_support_vectors,
        }
    }
}
