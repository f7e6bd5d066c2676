//! The first stage: SMO on working sets, in `f32`, for the losses that have a [`DualShape`].
//!
//! Each set holds the free rows of the last one and the worst violators. The other rows are updated
//! by one product over the coefficients that changed. Rows far from violating are dropped; the
//! checker's residuals bring them back.

mod penalty;
mod smo;
mod variable;

use super::{Context, Goal, Proposal};
use crate::gram::{Block, Precision};
use crate::loss::DualShape;
use crate::numeric::{Interval, max_abs};
use penalty::Penalty;
use smo::KernelBlock;
use variable::Variable;

/// At or below this rank Newton's method is cheap, and SMO is slow.
const LOW_RANK: usize = 300;

fn knob(name: &str, default: f64) -> f64 { std::env::var(name).map_or(default, |v| v.parse().unwrap()) }

pub(super) struct WorkingSets<'a> {
    context: Context<'a>,
    shape: DualShape,
    block: KernelBlock,
    /// The rows that `block` holds, oldest first.
    set: Vec<usize>,
    variables: Vec<Variable>,
    /// The rows that have not been dropped.
    live: Vec<usize>,
    /// The dual objective, from the gains so far.
    dual: f64,
    /// Steps of SMO times the rows that each one scanned.
    work: f64,
}

/// The state of the live rows.
struct Survey {
    /// From the least [`Variable::down`] to the greatest [`Variable::up`].
    violation: Interval,
    /// The likely change of the constant.
    shift: f64,
    gap: f64,
    n_free: usize,
}

impl<'a> WorkingSets<'a> {
    pub fn if_suited(context: Context<'a>) -> Option<Self> {
        let shape = context.part.loss.dual_shape()?;
        let has_idle_rows = shape.softness == 0.0 || shape.epsilon > 0.0 || shape.bounds.low == 0.0 || knob("ALLSMO", 0.0) > 0.0;
        let fits_f32 = (1e-15..1e15).contains(&max_abs(context.diagonal));
        (has_idle_rows && fits_f32 && context.gram.rank_bound() > LOW_RANK && knob("NOSMO", 0.0) == 0.0).then(|| Self {
            context,
            shape,
            block: KernelBlock::default(),
            set: Vec::new(),
            variables: Vec::new(),
            live: Vec::new(),
            dual: 0.0,
            work: 0.0,
        })
    }

    /// Works towards the goal. Returns false if Newton's method should take over.
    pub fn improve(&mut self, proposal: &mut Proposal, residuals: Vec<f64>, goal: Goal) -> bool {
        let (part, control) = (self.context.part, self.context.control);
        let variable = |(i, residual)| Variable::new(part, self.shape, i, proposal.a[i], residual);
        self.variables = residuals.into_iter().enumerate().map(variable).collect();
        self.live = (0..part.len()).collect();
        let mut penalty = Penalty::if_needed(self.context, &proposal.a);
        let is_first = self.work == 0.0;
        let tol = goal.tol.max(if penalty.is_some() { 1e-4 } else if is_first { knob("T1", 1e-6) } else { 1e-8 });

        let (mut least_gap, mut idle_sets) = (f64::INFINITY, 0);
        let t0 = std::time::Instant::now(); let (mut sets, mut entries) = (0, 0.0);
        let has_arrived = loop {
            let survey = self.survey();
            let gap = survey.gap + penalty.as_ref().map_or(0.0, Penalty::value);
            let relative_gap = gap / goal.scale.min(self.dual);
            control.report(relative_gap.min(1.0));
            if knob("V", 0.0) > 1.0 { eprintln!("{sets} live {} free {} viol {:.1e} gap {relative_gap:.1e} work {:.1e} {:?}", self.live.len(), survey.n_free, survey.violation.high - survey.violation.low, self.work, t0.elapsed()); }
            if relative_gap <= tol || gap == 0.0 {
                break true;
            }
            (least_gap, idle_sets) = if gap < 0.9 * least_gap { (gap, 0) } else { (least_gap, idle_sets + 1) };
            if idle_sets > 30 + self.live.len() / 100 || self.is_slower_than_newton(&survey) || control.stop().is_some() {
                break false;
            }
            self.drop_settled_rows(&survey);
            self.choose_set(&survey, penalty.as_ref());
            let (changed, steps) = self.solve_set(&survey);
            sets += 1; entries += (changed.len() * self.live.len()) as f64;
            self.update_residuals(&changed, &steps, penalty.as_mut());
        };
        if knob("V", 0.0) > 0.0 { eprintln!("smo: {sets} sets, entries {entries:.1e} work {:.1e} live {} free {} arrived {has_arrived} {:?}", self.work, self.live.len(), self.survey().n_free, t0.elapsed()); }

        proposal.a = self.variables.iter().map(|variable| variable.a).collect();
        if let Some(penalty) = &penalty {
            let mut step = vec![0.0; usize::from(part.span.has_constant)];
            step.extend(&penalty.bias_step);
            part.span.move_bias(&mut proposal.b, &step);
        }
        has_arrived && penalty.is_none() && tol <= goal.tol.max(1e-6)
    }

    fn survey(&self) -> Survey {
        let part = self.context.part;
        let slack = if part.span.has_constant { f64::INFINITY } else { 0.0 };
        let (mut violation, mut free_total, mut n_free) = (Interval::new(slack, -slack), 0.0, 0);
        for variable in self.live.iter().map(|&i| &self.variables[i]) {
            violation = Interval::new(violation.low.min(variable.down()), violation.high.max(variable.up()));
            if variable.is_free() {
                free_total += variable.up();
                n_free += 1;
            }
        }
        let shift = match n_free {
            _ if !part.span.has_constant => 0.0,
            0 => Some(violation.low.midpoint(violation.high)).filter(|middle| middle.is_finite()).unwrap_or(0.0),
            _ => free_total / n_free as f64,
        };
        let share = |&i: &usize| part.gap_of(i, self.variables[i].residual - shift, self.variables[i].a);
        let gap = if violation.low < violation.high { self.live.iter().map(share).sum() } else { 0.0 };
        Survey { violation, shift, gap, n_free }
    }

    /// Whether SMO has already done about as much work as Newton's method would need.
    fn is_slower_than_newton(&self, survey: &Survey) -> bool {
        let (rows, free) = (self.variables.len() as f64, survey.n_free as f64);
        self.work > knob("BUD", 1.0) * (free * free * (0.5 * free + 300.0) + rows * rows.min(2000.0) * 20.0)
    }

    fn drop_settled_rows(&mut self, survey: &Survey) {
        let reach = knob("REACH", 1.0);
        let Interval { low, high } = survey.violation;
        let (low, high) = (survey.shift + reach * (low - survey.shift), survey.shift + reach * (high - survey.shift));
        self.live.retain(|&i| self.variables[i].up() >= low || self.variables[i].down() <= high);
    }

    fn choose_set(&mut self, survey: &Survey, penalty: Option<&Penalty<'_>>) {
        let affordable = (self.context.memory / 16).isqrt();
        let (keep, add) = ((knob("KEEP", 1000.0) as usize).min(affordable / 2), (knob("ADD", 192.0) as usize).min(affordable / 4));
        if self.live.len() <= (knob("WHOLE", 2000.0) as usize).min(affordable).min(4 * survey.n_free + 2 * add) {
            // The last block will do if it covers these rows and not many more.
            let mut is_held = vec![false; self.variables.len()];
            self.set.iter().for_each(|&i| is_held[i] = true);
            if self.live.iter().all(|&i| is_held[i]) && 5 * self.live.len() >= 4 * self.set.len() {
                return self.live.clone_from(&self.set);
            }
            self.set.clone_from(&self.live);
        } else {
            self.set.retain(|&i| self.variables[i].is_free() && self.live.binary_search(&i).is_ok());
            self.set.drain(..self.set.len().saturating_sub(keep));
            let mut is_chosen = vec![false; self.variables.len()];
            self.set.iter().for_each(|&i| is_chosen[i] = true);
            for urgency in [Variable::up, |variable: &Variable| -variable.down()] {
                let open = self.live.iter().filter(|&&i| !is_chosen[i]).map(|&i| (urgency(&self.variables[i]), i));
                let mut open: Vec<(f64, usize)> = open.filter(|entry| entry.0.is_finite()).collect();
                if open.len() > add {
                    open.select_nth_unstable_by(add, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
                    open.truncate(add);
                }
                open.iter().for_each(|&(_, i)| is_chosen[i] = true);
                self.set.extend(open.iter().map(|entry| entry.1));
            }
        }
        let mut block = self.block.reset(self.set.len());
        self.context.gram.block(&self.set, &self.set, Block::Single(block.as_mut()));
        if let Some(penalty) = penalty {
            penalty.add_to(&self.set, block);
        }
        self.live.sort_unstable();
    }

    /// The rows whose coefficients changed, and by how much.
    fn solve_set(&mut self, survey: &Survey) -> (Vec<usize>, Vec<f64>) {
        let mut local: Vec<Variable> = self.set.iter().map(|&i| self.variables[i]).collect();
        local.iter_mut().for_each(|variable| variable.residual -= survey.shift);
        if !self.context.part.span.has_constant {
            local.push(Variable::SLACK);
        }
        let violation = survey.violation.high - survey.violation.low;
        let run = smo::solve(&self.block, &mut local, violation, knob("INNER", 0.2) * violation, knob("STEPS", 20.0) as usize * self.set.len());
        self.dual += run.gain;
        self.work += ((run.steps + 1) * (self.set.len() + 100)) as f64;
        let step = |(&i, new): (&usize, Variable)| (i, new.a - std::mem::replace(&mut self.variables[i].a, new.a));
        self.set.iter().zip(local).map(step).filter(|&(_, step)| step != 0.0).unzip()
    }

    fn update_residuals(&mut self, changed: &[usize], steps: &[f64], penalty: Option<&mut Penalty<'_>>) {
        let rise = self.context.gram.product(&self.live, changed, steps, Precision::Single).values;
        self.live.iter().zip(rise).for_each(|(&i, rise)| self.variables[i].residual -= rise);
        if let Some(penalty) = penalty {
            let rise = penalty.absorb(changed, steps);
            self.live.iter().for_each(|&i| self.variables[i].residual -= rise[i]);
        }
    }
}
