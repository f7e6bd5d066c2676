//! The first stage: SMO on working sets, in `f32`, for the losses that have a [`DualShape`].
//!
//! Each set holds the free rows of the last one and the worst violators. The other rows are updated
//! by one product over the coefficients that changed. Rows far from violating are dropped; the
//! checker's residuals bring them back.

mod block;
mod choice;
mod lean;
mod pace;
mod penalty;
mod smo;
mod survey;
mod variable;

use faer::MatMut;

use super::{Context, Goal, Proposal};
use crate::certificate::Checked;
use crate::gram::low_rank::MAX_RANK;
use crate::gram::{Block, Cache, FETCH_TERMS, Precision};
use crate::loss::DualShape;
use crate::numeric::{max_abs, non_zeros};
use block::KernelBlock;
use pace::Pace;
use penalty::Penalty;
use survey::Survey;
use variable::Variable;

/// At or below this rank Newton's method is cheap, and SMO is slow.
const LOW_RANK: usize = 300;
/// A set is solved until its violation is this share of the one over all live rows.
const SET_TOLERANCE: f64 = 0.12;
/// Up to this many live rows, steps cost less than the work between sets, so a set does that of two.
const FEW_ROWS: usize = 300;
const STEPS_PER_ROW: usize = 20;
/// The relative gap at which a start for Newton's method is good enough.
const WARM_START: f64 = 1e-4;
/// A start with this relative gap is as good as one from a mere likeness of the problem.
const CLOSE: f64 = 0.02;
/// Within this many times the tolerance, the coefficients change little more.
const SETTLED: f64 = 100.0;

pub(super) struct WorkingSets<'a> {
    context: Context<'a>,
    shape: DualShape,
    block: KernelBlock,
    cache: Option<Cache<'a>>,
    variables: Vec<Variable>,
    /// The rows that have not been dropped.
    live: Vec<usize>,
    /// False for every row, but while a set is chosen.
    is_chosen: Vec<bool>,
    /// The dual objective, from the gains so far.
    dual: f64,
    /// Kernel entries computed, plus rows scanned by SMO: each takes about the same time.
    work: f64,
    n_support: usize,
    /// How many sets SMO has failed to solve in its steps.
    stiff_sets: usize,
    /// A row stays live within this many times the violation.
    reach: f64,
}

impl<'a> WorkingSets<'a> {
    pub fn if_suited(context: Context<'a>, start: &Checked) -> Option<Self> {
        let shape = context.part.loss.dual_shape()?;
        let fits_f32 = (1e-15..1e15).contains(&max_abs(context.diagonal));
        let (is_cold, certificate) = (start.a().iter().all(|&a| a == 0.0), start.certificate());
        let stage = Self {
            context,
            shape,
            block: KernelBlock::default(),
            cache: None,
            variables: Vec::new(),
            live: Vec::new(),
            is_chosen: vec![false; context.part.len()],
            dual: if is_cold { 0.0 } else { certificate.dual_objective() },
            work: 0.0,
            n_support: 0,
            stiff_sets: 0,
            reach: 1.0,
        };
        let is_needless = certificate.is_certified() || (stage.is_only_a_start() && certificate.relative_gap() < CLOSE);
        let cache = || Cache::if_useful(context.gram, context.part.len(), context.memory / 10 * 9);
        (fits_f32 && context.gram.rank_bound() > LOW_RANK && !is_needless).then(|| Self { cache: cache(), ..stage })
    }

    /// Works towards the goal. Returns false if Newton's method should take over.
    pub fn improve(&mut self, proposal: &mut Proposal, residuals: &[f64], goal: Goal) -> bool {
        let (part, control) = (self.context.part, self.context.control);
        let variable = |(i, residual)| Variable::new(part, self.shape, i, proposal.a[i], residual);
        self.variables = residuals.iter().copied().enumerate().map(variable).collect();
        self.live = (0..part.len()).collect();
        self.n_support = proposal.a.iter().filter(|&&a| a != 0.0).count();
        let mut penalty = Penalty::if_needed(self.context, &proposal.a);
        let is_warm_start = self.is_only_a_start();
        let tol = if is_warm_start { goal.tol.max(WARM_START) } else { goal.tol };

        let (mut pace, mut may_refresh) = (Pace::new(), !is_warm_start);
        let (has_arrived, shift) = loop {
            let survey = Survey::of(part, self.shape, &self.variables, &self.live);
            let (gap, scale) =
                (survey.gap + penalty.as_ref().map_or(0.0, Penalty::value), goal.scale.min(self.dual.max(0.0)));
            // The gap over the primal objective, which falls from the first set on.
            control.report(1.0 / (1.0 + scale / gap));
            if gap <= tol * scale || pace.is_in_noise(&survey) {
                if !(may_refresh && self.refresh(&proposal.a, residuals, survey.n_free)) {
                    break (true, survey.shift);
                }
                (pace, may_refresh) = (Pace::new(), false);
                continue;
            }
            // The coefficients have settled near the end, or where this goes on from an earlier run.
            let is_settled = gap < SETTLED * tol * scale || (pace.squared_steps == 0.0 && self.work > 0.0);
            if is_settled && !pace.has_leant && !is_warm_start && self.shape.softness == 0.0 {
                lean::aim(&mut self.variables, 0.8 * tol * scale, tol * part.unit);
                pace.has_leant = true;
                continue;
            }
            pace.note(gap);
            if pace.is_idle(self.live.len()) || self.is_slower_than_newton(&survey) || self.context.stop().is_some() {
                break (false, survey.shift);
            }
            self.context.checkpoint(|| self.current(&proposal.b, survey.shift, penalty.as_ref()));
            pace.squared_steps += self.step(&survey, penalty.as_mut());
        };

        *proposal = self.current(&proposal.b, shift, penalty.as_ref());
        has_arrived && !is_warm_start
    }

    /// Chooses and solves one set. Returns what that adds to [`Pace::squared_steps`].
    fn step(&mut self, survey: &Survey, penalty: Option<&mut Penalty<'_>>) -> f64 {
        self.live = survey.unsettled(&self.variables, &self.live, self.reach);
        if let Some(set) = self.next_set(survey) {
            self.fill_block(set, penalty.as_deref());
        }
        let (changed, steps) = self.solve_set(survey);
        self.update_residuals(&changed, &steps, penalty);
        changed.iter().zip(&steps).map(|(&i, step)| (step * self.context.diagonal[i]).powi(2)).sum()
    }

    /// Recomputes the residuals from those at the start: the live ones in `f64`, and the others from the cache.
    /// That saves the checker a second pass over the free columns. Does nothing, and says so, if it would cost as much.
    fn refresh(&mut self, start: &[f64], residuals: &[f64], n_free: usize) -> bool {
        let Some(cache) = &mut self.cache else { return false };
        let (columns, steps) = non_zeros(self.variables.iter().zip(start).map(|(variable, start)| variable.a - start));
        let (n, uncached) = (start.len(), columns.iter().filter(|&&j| !cache.holds(j)).count());
        if 2 * self.live.len() * columns.len() + n * uncached >= n * n_free {
            return false;
        }
        let all: Vec<usize> = (0..n).collect();
        let mut rise = cache.product(&all, &columns, &steps);
        let exact = self.context.gram.product(&self.live, &columns, &steps, Precision::Double).values;
        self.live.iter().zip(exact).for_each(|(&i, exact)| rise[i] = exact);
        all.iter().for_each(|&i| self.variables[i].residual = residuals[i] - rise[i] + self.variables[i].lean);
        self.live = all;
        true
    }

    /// The coefficients, and the bias `b` after the penalty's steps and a `shift` of its constant.
    fn current(&self, b: &[f64], shift: f64, penalty: Option<&Penalty<'_>>) -> Proposal {
        let (span, mut b) = (&self.context.part.span, b.to_vec());
        b.iter_mut().take(usize::from(span.has_constant)).for_each(|constant| *constant += shift);
        if let Some(penalty) = penalty {
            let mut step = vec![0.0; usize::from(span.has_constant)];
            step.extend(&penalty.bias_step);
            span.move_bias(&mut b, &step);
        }
        Proposal { a: self.variables.iter().map(|variable| variable.a).collect(), b }
    }

    /// After a round that gained little, drops fewer rows. Returns false if that was tried enough.
    pub fn take_more_care(&mut self) -> bool {
        self.reach *= 8.0;
        self.reach < 100.0
    }

    /// Whether the bias is more than a constant, or the shape only a likeness of the loss. One point
    /// tells that; a wrong guess only delays Newton's method.
    fn is_only_a_start(&self) -> bool {
        let (part, u) = (self.context.part, self.shape.epsilon + 0.25 * self.shape.softness);
        part.span.orthonormal.ncols() > usize::from(part.span.has_constant)
            || part.loss.fenchel_gap(u, 0.0) != self.shape.gap(u, 0.0)
    }

    /// Whether SMO has already done about as much work as Newton's method would need.
    fn is_slower_than_newton(&self, survey: &Survey) -> bool {
        let (rows, free) = (self.variables.len() as f64, survey.n_free as f64);
        let factoring = 0.15 * free + 200.0;
        let iterating = if self.shape.softness > 0.0 { 10.0 + 2e5 / free } else { f64::INFINITY };
        let unavoidable = rows * (6.0 * self.n_support as f64 + 20.0 * rows.min(2000.0));
        // At a rank far below the rows few can be active, so Newton's method needs no good start.
        let has_low_rank = self.context.gram.rank_bound() <= MAX_RANK.min(self.variables.len() / 20);
        (has_low_rank && self.stiff_sets > 2) || self.work > unavoidable + free * free * factoring.min(iterating)
    }

    fn fill_block(&mut self, set: Vec<usize>, penalty: Option<&Penalty<'_>>) {
        let (gram, cache) = (self.context.gram, self.cache.as_ref());
        let fill = |rows: &[usize], columns: &[usize], mut out: MatMut<'_, f32>| {
            match cache {
                Some(cache) => cache.block(rows, columns, out.as_mut()),
                None => gram.block(rows, columns, Block::Single(out.as_mut())),
            }
            penalty.inspect(|penalty| penalty.add_to(rows, columns, out));
        };
        if gram.terms() + penalty.map_or(0, Penalty::width) as f64 > FETCH_TERMS {
            self.block.update(set, fill);
        } else {
            self.block.replace(set, fill);
        }
    }

    /// The rows whose coefficients changed, and by how much.
    fn solve_set(&mut self, survey: &Survey) -> (Vec<usize>, Vec<f64>) {
        let mut local: Vec<Variable> = self.block.set.iter().map(|&i| self.variables[i]).collect();
        local.iter_mut().for_each(|variable| variable.residual -= survey.shift);
        if !self.context.part.span.has_constant {
            local.push(Variable::SLACK);
        }
        let violation = survey.violation.high - survey.violation.low;
        let max_steps = (STEPS_PER_ROW * self.block.set.len()).min(self.context.iterations_left());
        let share = SET_TOLERANCE.powi(if self.live.len() <= FEW_ROWS { 2 } else { 1 });
        let run = smo::solve(&self.block, &mut local, violation, share * violation, max_steps);
        self.context.count_iterations(run.steps);
        self.dual += run.gain;
        self.stiff_sets += usize::from(run.steps == max_steps);
        self.work += ((run.steps + 1) * (self.block.set.len() + 100)) as f64;
        let step = |(&i, new): (&usize, Variable)| {
            let old = std::mem::replace(&mut self.variables[i].a, new.a);
            self.n_support = self.n_support + usize::from(new.a != 0.0) - usize::from(old != 0.0);
            (i, new.a - old)
        };
        self.block.set.iter().zip(local).map(step).filter(|&(_, step)| step != 0.0).unzip()
    }

    fn update_residuals(&mut self, changed: &[usize], steps: &[f64], penalty: Option<&mut Penalty<'_>>) {
        self.work += (changed.len() * self.live.len()) as f64;
        let rise = match &mut self.cache {
            Some(cache) => cache.product(&self.live, changed, steps),
            None => self.context.gram.product(&self.live, changed, steps, Precision::Single).values,
        };
        self.live.iter().zip(rise).for_each(|(&i, rise)| self.variables[i].residual -= rise);
        if let Some(penalty) = penalty {
            let rise = penalty.absorb(changed, steps);
            self.live.iter().for_each(|&i| self.variables[i].residual -= rise[i]);
        }
    }
}
