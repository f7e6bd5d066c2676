//! The second stage: proximal-point steps, each solved by semismooth Newton. It takes any loss and
//! any bias, from any start.

mod direction;
mod smoothed;
mod system;

use super::{Context, Goal, Proposal, balance};
use crate::certificate::Certificate;
use crate::gram::Precision;
use crate::numeric::{Sum, dot, gather, max_abs, non_zeros};
use direction::Directions;
use smoothed::{Direction, Image, Smoothed};

const MAX_STEPS: usize = 500;
/// No slope times its row's `K_ii` may exceed this, or the factorisation would lose the diagonal.
const MAX_STIFFNESS: f64 = 1e13;
/// The first and the last slope of `S` on a kink, in units of a typical coefficient per unit of `u`.
const FIRST_SHARPNESS: f64 = 10.0;
const MAX_SHARPNESS: f64 = 1e13;
/// Changes of `f` this small, relative to its size, are rounding.
const RESOLUTION: f64 = 1e-14;

fn knob(name: &str, default: f64) -> f64 { std::env::var(name).map_or(default, |v| v.parse().unwrap()) }
fn verbose() -> usize { knob("V", 0.0) as usize }

/// How much care a round takes.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub precision: Precision,
    /// A row is held fixed unless its coefficient would change within this many units of `u`.
    pub reach: f64,
}

impl Effort {
    pub fn first(is_exact: bool) -> Self {
        if is_exact {
            Self { precision: Precision::Double, reach: f64::INFINITY }
        } else {
            Self { precision: Precision::Single, reach: knob("NREACH", 0.1) }
        }
    }

    /// Far from the optimum, any row may have to move.
    pub fn given(self, certificate: &Certificate) -> Self {
        let is_near = certificate.relative_gap() < 0.02 && self.reach < 2.0;
        Self { reach: if is_near { self.reach } else { f64::INFINITY }, ..self }
    }
}

/// Works towards the goal, and says whether it did all that this stage can do.
pub(super) fn improve(context: Context<'_>, proposal: &mut Proposal, residuals: &[f64], goal: Goal, effort: Effort) -> bool {
    let part = context.part;
    let reach = effort.reach * part.unit;
    let may_move = |&i: &usize| {
        let stays = |shift: f64| {
            let optimal = part.optimal_at(i, residuals[i] + shift);
            optimal.low == proposal.a[i] && optimal.high == proposal.a[i]
        };
        !(reach.is_finite() && stays(-reach) && stays(reach))
    };
    let rows: Vec<usize> = (0..part.len()).filter(may_move).collect();
    let is_full_effort = rows.len() == part.len() && effort.precision != Precision::Single;
    let mut newton = Newton::new(context, proposal, Smoothed::new(part, rows, &proposal.a, residuals), goal, effort);
    let t0 = std::time::Instant::now();
    let a = newton.run();
    if verbose() > 0 { eprintln!("newton rows {} {:?}", newton.state.rows.len(), t0.elapsed()); }
    let bias_step = newton.state.bias_step;
    if a.iter().chain(&bias_step).all(|value| value.is_finite()) {
        proposal.a = a;
        part.span.move_bias(&mut proposal.b, &bias_step);
    }
    is_full_effort
}

struct Newton<'a> {
    context: Context<'a>,
    goal: Goal,
    /// The coefficients and residuals of all the part's rows at the start.
    start: Vec<f64>,
    start_residuals: Vec<f64>,
    state: Smoothed<'a>,
    directions: Directions<'a>,
    /// The slope of `S` on a kink is this, times the row's `c`, times `slope_unit`.
    sharpness: f64,
    slope_unit: f64,
    max_stiffness: f64,
    /// Each row's greatest slope.
    max_slopes: Vec<f64>,
}

impl<'a> Newton<'a> {
    fn new(context: Context<'a>, proposal: &Proposal, state: Smoothed<'a>, goal: Goal, effort: Effort) -> Self {
        let part = context.part;
        // Under a huge C the coefficients stay far below it.
        let used = (0..part.len()).map(|i| proposal.a[i].abs() / part.c[i]).fold(0.0, f64::max);
        let typical = if used > 0.0 && part.loss.max_curvature().is_infinite() { used.min(1.0) } else { 1.0 };
        let mut newton = Self {
            context,
            goal,
            start: proposal.a.clone(),
            start_residuals: state.residuals.clone(),
            state,
            directions: Directions::new(context, effort.precision),
            sharpness: if used > 0.0 { knob("SHARP", 100.0) } else { FIRST_SHARPNESS },
            slope_unit: typical / part.unit,
            max_stiffness: MAX_STIFFNESS,
            max_slopes: Vec::new(),
        };
        newton.set_steps();
        newton
    }

    /// Smooths each row just enough to keep its slope within bounds: not at all, if the loss does.
    fn set_steps(&mut self) {
        let Context { part, diagonal, .. } = self.context;
        let steps = self.state.rows.iter().map(|&i| {
            let own = 1.0 / (part.c[i] * part.loss.max_curvature());
            let least = (1.0 / (self.sharpness * self.slope_unit * part.c[i])).max(diagonal[i] / self.max_stiffness);
            let rho = if own >= 0.1 * least { 0.0 } else { least };
            (rho, 1.0 / (rho + own))
        });
        (self.state.rho, self.max_slopes) = steps.unzip();
    }

    /// Returns feasible coefficients for all the part's rows.
    fn run(&mut self) -> Vec<f64> {
        let (mut setbacks, mut idle_centres, mut last_pull) = (0, 0, f64::INFINITY);
        let mut image = self.state.image();
        for step in 0..MAX_STEPS {
            let Some((pinned, seen)) = self.state.pin_bias().filter(|_| self.context.control.stop().is_none()) else {
                break;
            };
            let scale = self.scale();
            let direction = self.directions.find(&self.state, &pinned, seen.as_ref(), 0.2 * self.goal.tol * scale);
            let Some((length, direction)) = direction.and_then(|d| Some((self.step_length(&d)?, d))) else {
                setbacks += 1;
                if verbose() > 1 { eprintln!("setback"); }
                if setbacks > 4 {
                    break;
                }
                self.take_more_care();
                continue;
            };
            self.state.advance(&direction, length);
            image = self.state.image();

            let (gap, scale) = (self.gap(&self.state.a, &self.state.residuals), self.scale());
            self.context.control.report((gap / scale).min(1.0));
            let is_still = max_abs(&direction.f) <= self.resolution();
            let is_solved = is_still || self.is_nearly_solved(&image);
            if verbose() > 1 { eprintln!("step {step} active {} len {length:.2e} df {:.1e} gap {:.1e} sharp {:.0e} solved {is_solved}", pinned.active().len(), max_abs(&direction.f), gap / scale, self.sharpness); }
            if gap <= self.goal.tol * scale && self.goal.tol > 0.0 {
                let settled = self.settled(&image);
                if self.gap_after(&settled) <= self.goal.tol * scale {
                    return settled;
                }
            }
            if is_solved {
                let pull = self.recentre(&image);
                idle_centres = if pull > 0.5 * last_pull && self.sharpness >= MAX_SHARPNESS { idle_centres + 1 } else { 0 };
                if (pull <= self.resolution() && is_still) || idle_centres >= 5 {
                    break;
                }
                if pull > 0.01 * last_pull.min(1e300) || last_pull.is_infinite() {
                    self.sharpness = (knob("GROW", 10.0) * self.sharpness).min(MAX_SHARPNESS);
                    self.set_steps();
                }
                last_pull = pull;
            }
        }
        self.settled(&image)
    }

    fn step_length(&self, direction: &Direction) -> Option<f64> {
        let roots: Vec<f64> = self.state.rows.iter().map(|&i| self.context.diagonal[i].sqrt()).collect();
        let size: f64 = direction.a.iter().zip(&roots).map(|(a, root)| a.abs() * root).sum();
        // Where `f` moves by no more than rounding, the objective cannot judge the step.
        let noise = self.resolution() + 4.0 * f64::EPSILON * size * max_abs(&roots);
        let is_finite = direction.f.iter().all(|f| f.is_finite());
        if is_finite && max_abs(&direction.f) <= noise { Some(1.0) } else { self.state.line_search(direction) }
    }

    fn take_more_care(&mut self) {
        if self.directions.precision == Precision::Single && self.directions.is_iterating() {
            self.directions.precision = Precision::Double;
        } else {
            let stiffness = self.state.rows.iter().zip(&self.max_slopes).map(|(&i, slope)| slope * self.context.diagonal[i]);
            self.max_stiffness = 0.01 * stiffness.fold(1.0, f64::max).min(self.max_stiffness);
            self.set_steps();
        }
    }

    fn resolution(&self) -> f64 {
        RESOLUTION * self.context.part.unit
    }

    /// The checker's scale, less what this run has taken off the objective since.
    fn scale(&self) -> f64 {
        let (part, state) = (self.context.part, &self.state);
        let (mut change, bias_rise) = (Sum::default(), crate::numeric::linalg::apply(state.basis.as_ref(), &state.bias_step));
        for (k, &i) in state.rows.iter().enumerate() {
            let loss = |residual: f64| part.c[i] * part.loss.value(part.sign(i) * residual);
            let (before, now) = (self.start_residuals[k], state.residuals[k]);
            change.add(loss(now) - loss(before) + 0.5 * (state.a[k] + self.start[i]) * (before - now - bias_rise[k]));
        }
        if state.rows.len() < part.len() { self.goal.scale } else { (self.goal.scale + change.value()).clamp(1e-12 * self.goal.scale, self.goal.scale) }
    }

    fn gap(&self, a: &[f64], residuals: &[f64]) -> f64 {
        let part = self.context.part;
        self.state.rows.iter().enumerate().map(|(k, &i)| part.gap_of(i, residuals[k], part.bounds(i).clamp(a[k]))).sum()
    }

    /// Whether what is left of the smoothed problem is small beside the proximal step itself.
    fn is_nearly_solved(&self, image: &Image) -> bool {
        let state = &self.state;
        let (mut left, mut moved) = (0.0, 0.0);
        for (k, &value) in image.values.iter().enumerate() {
            left += (value - state.a[k]).powi(2) / self.max_slopes[k];
            moved += (value - state.centre[k]).powi(2) * state.rho[k];
        }
        let imbalance = state.imbalance(&image.values);
        left + dot(&imbalance, &imbalance) / max_abs(&self.max_slopes) < knob("INEX", 0.05) * moved
    }

    /// Moves the centre to the image, and returns how far the old one was pulling `f` off.
    fn recentre(&mut self, image: &Image) -> f64 {
        let mut pull = 0.0_f64;
        for (k, &i) in self.state.rows.iter().enumerate() {
            let centre = if image.slopes[k] > 0.0 { self.context.part.bounds(i).clamp(self.state.a[k]) } else { image.values[k] };
            pull = pull.max(self.state.rho[k] * (centre - self.state.centre[k]).abs());
            self.state.centre[k] = centre;
        }
        pull
    }

    /// The current coefficients made feasible, with exact zeros and bounds on the flat pieces.
    fn settled(&self, image: &Image) -> Vec<f64> {
        let (part, mut a) = (self.context.part, self.start.clone());
        for (k, &i) in self.state.rows.iter().enumerate() {
            a[i] = if image.slopes[k] > 0.0 { part.bounds(i).clamp(self.state.a[k]) } else { image.values[k] };
        }
        balance::restore(part, &mut a);
        a
    }

    fn gap_after(&self, settled: &[f64]) -> f64 {
        let (rows, negligible) = (&self.state.rows, 1e-13 * max_abs(settled));
        let a = gather(settled, rows);
        let step = |(new, old): (&f64, &f64)| if (new - old).abs() > negligible { new - old } else { 0.0 };
        let (moved, steps) = non_zeros(a.iter().zip(&self.state.a).map(step));
        let rise = self.context.gram.product(rows, &gather(rows, &moved), &steps, self.directions.precision).values;
        self.gap(&a, &self.state.residuals.iter().zip(rise).map(|(residual, rise)| residual - rise).collect::<Vec<_>>())
    }
}
