//! One regression or two-class problem, on distinct rows: what the solver and the checker see.

use super::{Problem, Span};
use crate::data::{Selection, statistics};
use crate::kernel::Kernel;
use crate::loss::{Loss, Task};
use crate::numeric::{Interval, Sum, gather};

pub(crate) struct Part<'a> {
    pub problem: &'a Problem,
    pub loss: &'a dyn Loss,
    pub kernel: &'a dyn Kernel,
    /// The negative and the positive class.
    pub classes: Option<[usize; 2]>,
    /// The problem's rows that each of these rows stands for.
    pub members: Vec<&'a [usize]>,
    first_members: Vec<usize>,
    /// The target, or ±1.
    pub y: Vec<f64>,
    /// `C` times the total weight.
    pub c: Vec<f64>,
    pub span: Span,
    /// A typical size of `u`: the spread of the target, or 1 for a margin.
    pub unit: f64,
    dual_box: Interval,
}

impl<'a> Part<'a> {
    pub(super) fn new(problem: &'a Problem, classes: Option<[usize; 2]>) -> Self {
        let formulation = &problem.formulation;
        let labels = classes.zip(formulation.classes.as_ref()).map(|(pair, all)| pair.map(|k| all.labels()[k]));
        let members: Vec<&[usize]> = match labels {
            Some(labels) if problem.n_parts() > 1 => problem.groups.with_labels(&problem.y, labels),
            _ => problem.groups.iter().collect(),
        };
        let first_members: Vec<usize> = members.iter().map(|group| group[0]).collect();
        let total_weight = |group: &[usize]| Sum::of(group.iter().map(|&i| problem.weights[i]));
        let c: Vec<f64> = members.iter().map(|group| formulation.c * total_weight(group)).collect();
        let mut y = gather(&problem.y, &first_members);
        if let Some([_, positive]) = labels {
            y.iter_mut().for_each(|label| *label = if *label == positive { 1.0 } else { -1.0 });
        }
        Self {
            problem,
            loss: formulation.loss.as_ref(),
            kernel: formulation.kernel.as_ref(),
            classes,
            span: Span::new(formulation.bias.as_ref(), problem.x.select(&first_members)),
            unit: if classes.is_some() { 1.0 } else { statistics::spread(&y, &c) },
            dual_box: formulation.loss.dual_box(),
            members,
            first_members,
            y,
            c,
        }
    }

    pub fn len(&self) -> usize {
        self.y.len()
    }

    pub fn rows(&self) -> Selection<'_> {
        self.problem.x.select(&self.first_members)
    }

    pub fn centres(&self) -> Selection<'_> {
        self.problem.centres().select(&self.first_members)
    }

    pub fn task(&self) -> Task {
        if self.classes.is_some() { Task::Classification } else { Task::Regression }
    }

    /// `s_i`, which turns a residual into `u` and a coefficient into `α`.
    #[inline]
    pub fn sign(&self, i: usize) -> f64 {
        if self.classes.is_some() { self.y[i] } else { 1.0 }
    }

    /// Where the signed coefficient `a_i` must lie.
    #[inline]
    pub fn bounds(&self, i: usize) -> Interval {
        self.dual_box.scaled(self.sign(i) * self.c[i])
    }

    /// Whether each coefficient is in its box, and `Ψᵀa` is zero to rounding.
    pub fn is_feasible(&self, a: &[f64]) -> bool {
        a.iter().enumerate().all(|(i, &a)| self.bounds(i).contains(a)) && self.span.is_balanced(a)
    }

    /// Adds up coefficients that are given for the problem's rows, and keeps them within bounds.
    pub fn merged(&self, by_row: &[f64]) -> Vec<f64> {
        let merged = |(i, rows): (usize, &&[usize])| self.bounds(i).clamp(Sum::of(rows.iter().map(|&row| by_row[row])));
        self.members.iter().enumerate().map(merged).collect()
    }

    /// The share of row `i`'s weight that one of its members has.
    pub fn share(&self, i: usize, member: usize) -> f64 {
        match self.members[i] {
            [_] => 1.0,
            _ => self.problem.formulation.c * self.problem.weights[member] / self.c[i],
        }
    }

    /// `t = α/c`. A coefficient at its bound gives the end of the dual box exactly.
    #[inline]
    pub fn slope_of(&self, i: usize, a: f64) -> f64 {
        let (alpha, c) = (self.sign(i) * a, self.c[i]);
        let Interval { low, high } = self.dual_box;
        [low, high].into_iter().find(|&end| alpha == c * end).unwrap_or(alpha / c)
    }

    /// Row `i`'s share of the duality gap, at the residual `y − f` and the coefficient `a`.
    #[inline]
    pub fn gap_of(&self, i: usize, residual: f64, a: f64) -> f64 {
        self.c[i] * self.loss.fenchel_gap(self.sign(i) * residual, self.slope_of(i, a))
    }

    /// The coefficients that would be optimal for row `i` at this residual.
    #[inline]
    pub fn optimal_at(&self, i: usize, residual: f64) -> Interval {
        let sign = self.sign(i);
        self.loss.derivatives(sign * residual).scaled(sign * self.c[i])
    }
}
