//! The second stage: proximal-point steps, each solved by semismooth Newton. It takes any loss and
//! any bias, from any start.

mod direction;
mod inverter;
mod ledger;
mod ray;
mod schedule;
mod smoothed;

use super::{Context, Goal, Proposal};
use crate::certificate::Certificate;
use crate::gram::Precision;
use crate::numeric::{Interval, max_abs};
use crate::problem::Part;
use direction::Directions;
use ledger::Ledger;
use ray::Ray;
use schedule::Schedule;
use smoothed::{Image, Smoothed};

const MAX_STEPS: usize = 500;
const MAX_SETBACKS: usize = 4;
/// Changes of `f` this small, in units of `u`, are rounding.
const RESOLUTION: f64 = 1e-14;
/// On a stiff problem, rounding can reach this size.
const TINY: f64 = 1e-8;

/// How much care a round takes.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    precision: Precision,
    /// A row is held fixed unless its coefficient would change within this many units of `u`.
    reach: f64,
}

impl Effort {
    pub const FIRST: Self = Self { precision: Precision::Single, reach: 0.1 };
    /// For a fit that is close already.
    pub const POLISH: Self = Self { precision: Precision::Double, reach: 0.02 };
    pub const FULL: Self = Self { precision: Precision::Double, reach: f64::INFINITY };

    pub fn raised(self) -> Self {
        if self.precision == Precision::Single { Self { precision: Precision::Double, reach: 1.0 } } else { Self::FULL }
    }

    pub fn is_full(self) -> bool {
        self.precision == Precision::Double && self.reach.is_infinite()
    }

    /// Far from the optimum, any row may have to move.
    pub fn given(self, certificate: &Certificate) -> Self {
        if certificate.relative_gap() < 0.02 { self } else { Self { reach: f64::INFINITY, ..self } }
    }
}

/// Works towards the goal, and leaves feasible coefficients in `proposal`.
pub(super) fn improve(context: Context<'_>, proposal: &mut Proposal, residuals: &[f64], goal: Goal, effort: Effort) {
    let part = context.part;
    let is_near = |&i: &usize| may_move(part, i, proposal.a[i], residuals[i], effort.reach * part.unit);
    let mut state = Smoothed::new(part, (0..part.len()).filter(is_near).collect(), &proposal.a, residuals);
    let mut schedule = Schedule::new(context, &proposal.a, goal.gap);
    schedule.begin(&mut state);
    let mut newton = Newton {
        context,
        tol: goal.tol,
        may_narrow: effort.precision == Precision::Single,
        swing: f64::INFINITY,
        ledger: Ledger::new(context, &proposal.a, residuals, goal.scale),
        directions: Directions::new(context, effort.precision),
        state,
        schedule,
    };
    newton.run(&proposal.b);
    newton.ledger.write_best(proposal);
}

/// Whether row `i` would want another coefficient if its residual moved by up to `reach`.
fn may_move(part: &Part<'_>, i: usize, a: f64, residual: f64, reach: f64) -> bool {
    let moves_at = |shift: f64| part.optimal_at(i, residual + shift) != Interval::point(a);
    reach.is_infinite() || moves_at(-reach) || moves_at(reach)
}

struct Newton<'a> {
    context: Context<'a>,
    tol: f64,
    may_narrow: bool,
    /// How far the last whole step would have moved a row, over its `√K_ii`.
    swing: f64,
    state: Smoothed<'a>,
    schedule: Schedule<'a>,
    directions: Directions<'a>,
    ledger: Ledger<'a>,
}

impl Newton<'_> {
    fn run(&mut self, b: &[f64]) {
        let (Context { control, .. }, unit) = (self.context, self.context.part.unit);
        let (mut setbacks, mut last_move, mut forecast) = (0, f64::INFINITY, None);
        let (mut image, mut scale) = (self.state.image(), self.ledger.scale(&self.state));
        for _ in 0..MAX_STEPS {
            let is_forecast = forecast.is_some();
            let start = self.state.pin_bias(forecast.take().unwrap_or(image));
            let Some((pinned, seen)) = start.filter(|_| setbacks <= MAX_SETBACKS && self.context.stop().is_none())
            else {
                break;
            };
            let moved = self.step(&pinned, seen.as_ref(), scale);
            self.context.count_iterations(1);
            if moved.is_none() && !is_forecast {
                setbacks += 1;
                self.take_more_care(&pinned);
            }
            image = self.state.image();
            let Some(moved) = moved else { continue };

            self.context.checkpoint(|| self.ledger.current(&self.state, b));
            scale = self.ledger.scale(&self.state);
            let gap = self.ledger.estimated_gap(&self.state);
            control.report((gap / scale).min(1.0));
            if self.tol > 0.0 && gap <= self.tol * scale && self.offer(&image) <= self.tol * scale {
                return;
            }
            // A forecast that is wrong can leave everything as it was, far from the optimum.
            let is_still = (moved <= RESOLUTION * unit || (moved <= TINY * unit && moved > 0.5 * last_move))
                && (!is_forecast || gap <= RESOLUTION * scale);
            last_move = moved;
            if is_still || self.schedule.is_nearly_solved(&self.state, &image) {
                if gap <= TINY * scale {
                    self.offer(&image);
                }
                if self.may_narrow && self.narrow(moved) {
                    image = self.state.image();
                }
                let (pull, anchors) = self.state.recentre(&image);
                if (is_still && pull <= RESOLUTION * unit) || !self.schedule.advance(pull) {
                    break;
                }
                self.schedule.apply(&mut self.state);
                // Rows now lie outside their narrower windows, but most will be back after one step.
                (forecast, last_move) = (Some(self.state.tangent_image(&anchors)), f64::INFINITY);
            }
        }
        self.offer(&self.state.image());
    }

    /// Returns how far the whole step would move `f`, or `None` if there is no way down.
    fn step(&mut self, image: &Image, seen: faer::MatRef<'_, f64>, scale: f64) -> Option<f64> {
        let small_gap = 0.2 * self.tol * scale;
        let direction = self.directions.find(&self.state, image, seen, small_gap)?;
        if !direction.f.iter().chain(&direction.a).all(|value| value.is_finite()) {
            return None;
        }
        let (moved, unit) = (max_abs(&direction.f), self.context.part.unit);
        let roots: Vec<f64> = self.state.rows.iter().map(|&i| self.context.diagonal[i].sqrt()).collect();
        let size: f64 = direction.a.iter().zip(&roots).map(|(a, root)| a.abs() * root).sum();
        // Where `f` moves by little more than rounding, the objective cannot judge the step.
        let length = if moved <= RESOLUTION * unit + 4.0 * f64::EPSILON * size * max_abs(&roots) {
            1.0
        } else {
            Ray::new(&self.state, &direction, 1.0).search().or((moved <= TINY * unit).then_some(1.0))?
        };
        self.state.advance(&direction, length);
        self.swing = direction.f.iter().zip(&roots).map(|(f, root)| f.abs() / root).fold(0.0, f64::max);
        self.directions.remember(direction, length);
        Some(moved)
    }

    fn offer(&mut self, image: &Image) -> f64 {
        self.ledger.offer(&self.state, image, self.directions.precision)
    }

    fn take_more_care(&mut self, image: &Image) {
        if self.directions.precision == Precision::Single && self.directions.is_iterating() {
            self.directions.precision = Precision::Double;
        } else {
            self.schedule.soften(&self.state);
            self.state.recentre(image);
            self.schedule.apply(&mut self.state);
        }
    }

    /// Holds fixed the rows that steps like the last will not bring to a knot, if they are the majority.
    fn narrow(&mut self, moved: f64) -> bool {
        let (Context { part, diagonal, .. }, state) = (self.context, &self.state);
        let reach = |i: usize| (2.0 * moved.min(self.swing * diagonal[i].sqrt())).max(1e-3 * part.unit);
        let is_near = |&k: &usize| may_move(part, state.rows[k], state.a[k], state.residuals[k], reach(state.rows[k]));
        let kept: Vec<usize> = (0..state.rows.len()).filter(is_near).collect();
        if 2 * kept.len() > state.rows.len() {
            return false;
        }
        self.ledger.rebase(state);
        self.state.narrow(&kept);
        self.directions.forget_rows();
        true
    }
}
