//! How a run of working sets has gone since its residuals were exact.

use super::survey::Survey;

/// The residuals are off by about this, times the length of the path so far.
const SINGLE_NOISE: f64 = 2e-7;

pub(super) struct Pace {
    least_gap: f64,
    /// How many sets have passed since the gap fell by a tenth.
    idle_sets: usize,
    /// The sum of the squares of every step in a coefficient, each times its `K_ii`.
    pub squared_steps: f64,
    pub has_leant: bool,
}

impl Pace {
    pub fn new() -> Self {
        Self { least_gap: f64::INFINITY, idle_sets: 0, squared_steps: 0.0, has_leant: false }
    }

    pub fn note(&mut self, gap: f64) {
        (self.least_gap, self.idle_sets) =
            if gap < 0.9 * self.least_gap { (gap, 0) } else { (self.least_gap, self.idle_sets + 1) };
    }

    pub fn is_idle(&self, n_live: usize) -> bool {
        self.idle_sets > 30 + n_live / 100
    }

    pub fn is_in_noise(&self, survey: &Survey) -> bool {
        survey.violation.high - survey.violation.low < SINGLE_NOISE * self.squared_steps.sqrt()
    }
}
