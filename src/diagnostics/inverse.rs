//! What the inverse `G` of the bordered matrix `M` says of each row.
//!
//! Proofs: `proofs-notes/degrees-of-freedom.md` and `proofs-notes/leave-one-out.md`.

use super::approximation::Approximation;
use super::factor::Factor;
use super::local::{Local, State};
use crate::numeric::{Interval, Sum, increasing_root};
use crate::solver::Control;

/// Above this many active rows, a kernel of much lower rank is handled through its own factor.
const MANY_ROWS: usize = 1500;

/// How freely the fit can move at one row.
#[derive(Clone, Copy, Default)]
pub(super) struct Freedom {
    /// `h`, which is 0 unless the row is active.
    pub leverage: f64,
    /// `p = K_ii − k_iᵀ·G·k_i`.
    pub variance: f64,
    /// `G_ii`, if the row is active.
    pub compliance: Option<f64>,
    /// Whether the other active rows fix the bias here.
    pub is_pinned: bool,
}

impl Freedom {
    fn with_q_times(self, factor: f64) -> Self {
        let rest = 1.0 - self.leverage + factor * self.leverage;
        Self {
            leverage: self.leverage * (factor / rest),
            variance: self.variance * (factor / rest),
            compliance: self.compliance.map(|compliance| compliance / rest),
            ..self
        }
    }
}

pub(super) enum Method<'a> {
    Exact(Box<Factor<'a>>),
    Approximate(Box<Approximation<'a>>),
}

pub(crate) struct Inverse<'a> {
    pub(super) local: &'a Local<'a>,
    pub(super) method: Method<'a>,
}

impl<'a> Inverse<'a> {
    /// Factors `M`, if two matrices of its size fit in `memory`. `None` if the numbers overflow.
    pub fn new(local: &'a Local<'a>, memory: usize) -> Option<Self> {
        let size = local.active.len();
        let has_low_rank = size > MANY_ROWS && local.gram.rank_bound() <= size / 3;
        let can_factor = size <= Factor::max_rows(memory);
        let approximation = (has_low_rank || !can_factor).then(|| Approximation::new(local, memory)).flatten();
        let method = match approximation.filter(|approximation| approximation.is_exact() || !can_factor) {
            Some(approximation) => Method::Approximate(Box::new(approximation)),
            None => Method::Exact(can_factor.then(|| Box::new(Factor::new(local)))?),
        };
        Some(Self { local, method })
    }

    /// For every row of the part. Those that are not active are left blank unless `is_wanted`.
    pub(super) fn freedoms(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<Freedom> {
        let mut freedoms = match &self.method {
            Method::Exact(factor) => factor.freedoms(is_wanted),
            Method::Approximate(approximation) => approximation.freedoms(),
        };
        freedoms.iter_mut().zip(&self.local.is_seen).for_each(|(freedom, is_seen)| freedom.is_pinned &= is_seen);
        freedoms
    }

    /// Whether the figures rest on a low-rank likeness of the kernel.
    pub(super) fn is_estimate(&self) -> bool {
        matches!(&self.method, Method::Approximate(approximation) if !approximation.is_exact())
    }

    /// The sum of the leverages, and its standard error if it is an estimate. They are then adjusted to it.
    pub(super) fn df_from(&self, freedoms: &mut [Freedom], control: &Control<'_>) -> (f64, Option<f64>) {
        let sum = Sum::of(freedoms.iter().map(|freedom| freedom.leverage));
        match &self.method {
            Method::Approximate(approximation) if self.is_estimate() => {
                let (df, error) = approximation.corrected_df(sum, control);
                self.calibrate(freedoms, df);
                (df, Some(error))
            }
            _ => (sum, None),
        }
    }

    /// The likeness takes its remainder for independent noise, which makes every row seem freer than
    /// it is. So each `q = R·h/(1 − h)` is multiplied by the one factor that gives this `df`.
    fn calibrate(&self, freedoms: &mut [Freedom], df: f64) {
        let pieces = &self.local.pieces;
        let scaled = |i: usize, freedom: Freedom, factor: f64| {
            if pieces[i].state == State::Kink { freedom } else { freedom.with_q_times(factor) }
        };
        let total =
            |factor: f64| Sum::of(freedoms.iter().enumerate().map(|(i, &freedom)| scaled(i, freedom, factor).leverage));
        let excess = |power: f64| (total(power.exp()) - df, f64::NAN);
        let factor = increasing_root(excess, Interval::new(-20.0, 20.0), 0.0, 1e-12 * df).exp();
        freedoms.iter_mut().enumerate().for_each(|(i, freedom)| *freedom = scaled(i, *freedom, factor));
    }

    pub fn df(&self, control: &Control<'_>) -> f64 {
        self.df_from(&mut self.freedoms(|_| false), control).0
    }

    /// How `f` moves on every row if each active row's target moves by its entry of `push`.
    /// `None` if iteration fails to find out.
    pub(super) fn response(&self, push: &[f64], control: &Control<'_>) -> Option<Vec<f64>> {
        match &self.method {
            Method::Exact(factor) => Some(factor.response(push)),
            Method::Approximate(approximation) => approximation.response(push, control),
        }
    }
}
