//! Maps values to positions, and chooses round values to mark.

use crate::cli::text::rounded;
use crate::numeric::Interval;

/// The share of the range that is left empty at each end.
const MARGIN: f64 = 0.05;
const MAX_TICKS: f64 = 6.0;

pub(super) struct Axis {
    pub label: String,
    is_logarithmic: bool,
    /// In logarithms, if the axis is.
    range: Interval,
}

impl Axis {
    pub fn linear(label: impl Into<String>, values: impl Iterator<Item = f64>) -> Self {
        let mut values = values.filter(|value| value.is_finite());
        let first = Interval::point(values.next().unwrap_or(0.0));
        let Interval { low, high } =
            values.fold(first, |range, value| Interval::new(range.low.min(value), range.high.max(value)));
        let margin =
            if high - low > 1e-12 * high.abs() { MARGIN * (high - low) } else { 0.5_f64.max(MARGIN * high.abs()) };
        Self { label: label.into(), is_logarithmic: false, range: Interval::new(low - margin, high + margin) }
    }

    pub fn logarithmic(label: impl Into<String>, values: impl Iterator<Item = f64>) -> Self {
        Self { is_logarithmic: true, ..Self::linear(label, values.map(f64::log10)) }
    }

    /// Logarithmic, unless that would hide a value.
    pub fn suiting(label: impl Into<String>, values: impl Iterator<Item = f64> + Clone) -> Self {
        if values.clone().all(|value| value > 0.0) {
            Self::logarithmic(label, values)
        } else {
            Self::linear(label, values)
        }
    }

    /// From 0 at one end to 1 at the other.
    pub fn share(&self, value: f64) -> f64 {
        (if self.is_logarithmic { value.log10() } else { value } - self.range.low) / (self.range.high - self.range.low)
    }

    /// The value at a share of a linear axis.
    pub fn at(&self, share: f64) -> f64 {
        self.range.low + share * (self.range.high - self.range.low)
    }

    /// The share and the text of each mark.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let Interval { low, high } = self.range;
        let values = match self.is_logarithmic {
            false => round_values(self.range),
            true if high - low < 0.7 => round_values(Interval::new(10_f64.powf(low), 10_f64.powf(high))),
            true => {
                let (multiples, stride): (&[f64], _) =
                    (if high - low < 2.5 { &[1.0, 3.0] } else { &[1.0] }, (high - low) / MAX_TICKS);
                let powers = (low.floor() as i32..=high.ceil() as i32).step_by(stride.ceil() as usize);
                powers.flat_map(|power| multiples.iter().map(move |multiple| multiple * 10_f64.powi(power))).collect()
            }
        };
        let marks = values.into_iter().map(|value| (self.share(value), short(value)));
        let mut marks: Vec<_> = marks.filter(|mark| (0.0..=1.0).contains(&mark.0)).collect();
        // Long numbers, such as timestamps, need more room.
        if marks.iter().any(|mark| mark.1.len() > 7) {
            marks = marks.into_iter().step_by(2).collect();
        }
        marks
    }
}

fn round_values(Interval { low, high }: Interval) -> Vec<f64> {
    let least = (high - low) / MAX_TICKS;
    let power = 10_f64.powf(least.log10().floor());
    let step = power * [1.0, 2.0, 5.0].into_iter().find(|multiple| multiple * power >= least).unwrap_or(10.0);
    (0..=MAX_TICKS as u32).map(|k| ((low / step).ceil() + f64::from(k)) * step + 0.0).collect()
}

fn short(value: f64) -> String {
    let plain = rounded(value, 13);
    let scientific = plain.parse::<f64>().map(|value| format!("{value:e}")).ok();
    scientific.filter(|scientific| plain.len() > 6 && scientific.len() < plain.len()).unwrap_or(plain)
}
