//! What a prediction of a row that was left out costs, when settings are compared.

use crate::data::Features;
use crate::data::statistics::{column_moments, spread, weighted_rows};
use crate::loss::{LossSpec, SharedLoss, Task};
use crate::names::named_enum;
use crate::numeric::Interval;
use crate::problem::Problem;

/// A narrow kernel shrinks `f` on new rows, which costs it much loss and few labels. So a classifier
/// is charged for the best of these multiples of `f`.
const STRETCHES: [f64; 5] = [1.0, 1.5, 2.0, 3.0, 4.5];
/// It pays this much more for each wrong label, as labels are what it is for.
const MISTAKE: f64 = 2.0;
/// Under a robust loss a squared error goes on as a line from this many spreads of the target, and
/// any error stops growing at this many. Otherwise a few wild targets would decide.
const STRAIGHT_FROM: f64 = 2.0;
const LEVEL_FROM: f64 = 100.0;
const LONG_TAILS: f64 = 1.5;

named_enum! {
    /// How errors are measured. It follows from the loss.
    Measure, "measure" {
        /// The share of wrong labels
        ErrorRate = "error-rate",
        /// For the squared loss and those with an epsilon
        RootMeanSquaredError = "rmse",
        /// For the Huber loss
        MeanAbsoluteError = "mae",
        /// For the pinball loss, and a regression loss of your own
        MeanLoss = "mean-loss",
    }
}

/// Weighted sums of costs, one for each of [`STRETCHES`].
#[derive(Clone, Copy, Default)]
pub(super) struct Costs {
    sums: [f64; STRETCHES.len()],
    weight: f64,
}

impl Costs {
    pub fn total(parts: impl IntoIterator<Item = Self>) -> Self {
        let add = |total: Self, part: Self| Self {
            sums: std::array::from_fn(|k| total.sums[k] + part.sums[k]),
            weight: total.weight + part.weight,
        };
        parts.into_iter().fold(Self::default(), add)
    }

    pub fn mean(self) -> f64 {
        self.sums.into_iter().fold(f64::INFINITY, f64::min) / self.weight
    }
}

pub(super) struct Scorer {
    loss: SharedLoss,
    pub measure: Measure,
    pub scales: Scales,
}

/// What a scorer takes from the targets of the whole problem.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Scales {
    range: [f64; 2],
    /// Infinite if large errors are to count in full.
    spread: f64,
}

impl Scorer {
    pub fn new(problem: &Problem, is_tempered: bool) -> Self {
        let (loss, y) = (problem.formulation().loss.clone(), problem.y());
        let measure = match (loss.task(), loss.spec()) {
            (Task::Classification, _) => Measure::ErrorRate,
            (_, Some(LossSpec::Huber { .. })) => Measure::MeanAbsoluteError,
            (_, Some(LossSpec::Pinball { .. }) | None) => Measure::MeanLoss,
            _ => Measure::RootMeanSquaredError,
        };
        let widen = |range: Interval, row: usize| Interval::new(range.low.min(y[row]), range.high.max(y[row]));
        let range =
            weighted_rows(problem.weights()).into_iter().fold(Interval::new(f64::INFINITY, f64::NEG_INFINITY), widen);
        let spread =
            if is_tempered && loss.dual_box().is_bounded() { spread(y, problem.weights()) } else { f64::INFINITY };
        Self { loss, measure, scales: Scales { range: [range.low, range.high], spread } }
    }

    pub fn with_scales(self, scales: Scales) -> Self {
        Self { scales, ..self }
    }

    /// A regression's error by the [`Measure`], before any root.
    pub fn error(&self, residual: f64) -> f64 {
        match self.measure {
            Measure::RootMeanSquaredError => residual * residual,
            Measure::MeanAbsoluteError => residual.abs(),
            _ => self.loss.value(residual),
        }
    }

    fn tempered_error(&self, residual: f64) -> f64 {
        let (residual, knee) = (
            residual.clamp(-LEVEL_FROM * self.scales.spread, LEVEL_FROM * self.scales.spread),
            STRAIGHT_FROM * self.scales.spread,
        );
        let is_straight = self.measure == Measure::RootMeanSquaredError && residual.abs() > knee;
        if is_straight { knee * (2.0 * residual.abs() - knee) } else { self.error(residual) }
    }

    /// Counts the value `f` of one machine, where the target is `y` or the class is ±1.
    pub fn add(&self, costs: &mut Costs, weight: f64, y: f64, f: f64) {
        let sums = match self.measure {
            // Its `f` is a log-odds, whose size matters.
            Measure::ErrorRate if self.loss.spec() == Some(LossSpec::Logistic) => [self.loss.value(1.0 - y * f); _],
            Measure::ErrorRate => {
                STRETCHES.map(|stretch| self.loss.value(1.0 - stretch * y * f) + MISTAKE * f64::from(y * f <= 0.0))
            }
            _ => [self.tempered_error(y - f); _],
        };
        *costs = Costs::total([*costs, Costs { sums: sums.map(|cost| weight * cost), weight }]);
    }

    /// An estimate can overshoot a thousandfold, so one for a regression is kept within the targets' range.
    pub fn add_estimate(&self, costs: &mut Costs, weight: f64, y: f64, f: f64) {
        let [low, high] = self.scales.range;
        self.add(
            costs,
            weight,
            y,
            if self.measure == Measure::ErrorRate { f } else { Interval::new(low, high).clamp(f) },
        );
    }
}

/// The target's standard deviation in spreads, if it has long tails that a robust loss would cut short.
pub(super) fn tail_length(problem: &Problem) -> Option<f64> {
    let (loss, y, weights) = (&problem.formulation().loss, problem.y(), problem.weights());
    (loss.task() == Task::Regression && loss.dual_box().is_bounded()).then_some(())?;
    let moments = column_moments(&Features::dense(y, 1).ok()?, weights);
    Some(moments.first()?.variance.sqrt() / spread(y, weights)).filter(|&length| length > LONG_TAILS)
}
