//! Weighted statistics, in which a weight of k counts as k copies of the row.

use super::{Features, UsedColumns};
use crate::numeric::{Interval, Sum};

/// Makes the median distance of Gaussian data its standard deviation.
const GAUSSIAN_CONSISTENCY: f64 = 1.48;

/// The rows whose weight is above 0.
pub(crate) fn weighted_rows(weights: &[f64]) -> Vec<usize> {
    (0..weights.len()).filter(|&i| weights[i] > 0.0).collect()
}

/// The median of `(value, weight)` pairs: the middle of the interval where there are several.
pub(crate) fn median(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let mut pairs: Vec<(f64, f64)> = pairs.filter(|&(_, weight)| weight > 0.0).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let half = Sum::of(pairs.iter().map(|pair| pair.1)) / 2.0;
    let first_to_reach = |level: f64| {
        let mut below = Sum::default();
        pairs.iter().find_map(|&(value, weight)| {
            below.add(weight);
            (below.value() >= level).then_some(value)
        })
    };
    // Weights such as 0.1 meet the half only to rounding.
    let slack = 4.0 * f64::EPSILON * half;
    Some(first_to_reach(half - slack)?.midpoint(first_to_reach(half + slack)?))
}

/// 1.48 times the median of the non-zero distances from the median, or 1 if there are none.
pub(crate) fn spread(values: &[f64], weights: &[f64]) -> f64 {
    let pairs = || values.iter().copied().zip(weights.iter().copied());
    let centre = median(pairs()).unwrap_or(0.0);
    let distances = pairs().map(|(value, weight)| ((value - centre).abs(), weight)).filter(|pair| pair.0 > 0.0);
    median(distances).map_or(1.0, |distance| GAUSSIAN_CONSISTENCY * distance)
}

/// The weighted mean, variance and range of one column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moments {
    pub column: usize,
    pub mean: f64,
    /// Exactly 0 for a constant column.
    pub variance: f64,
    pub range: Interval,
}

/// The moments of each column that is not zero throughout the rows of positive weight.
pub(crate) fn column_moments(x: &Features, weights: &[f64]) -> Vec<Moments> {
    #[derive(Clone)]
    struct Tally {
        count: usize,
        share: Sum,
        mean: Sum,
        variance: Sum,
        range: Interval,
    }

    let rows = weighted_rows(weights);
    let used = UsedColumns::of(x.select(&rows));
    let total = Sum::of(weights.iter().copied());
    let (zero, range) = (Sum::default(), Interval::new(f64::INFINITY, f64::NEG_INFINITY));
    let mut tallies = vec![Tally { count: 0, share: zero, mean: zero, variance: zero, range }; used.len()];
    let mut visit = |count: &dyn Fn(&mut Tally, f64, f64)| {
        for &i in &rows {
            let share = weights[i] / total;
            used.entries(x.row(i)).for_each(|(k, value)| count(&mut tallies[k], share, value));
        }
    };
    visit(&|tally, share, value| {
        tally.count += 1;
        tally.share.add(share);
        tally.mean.add(share * value);
        tally.range = Interval::new(tally.range.low.min(value), tally.range.high.max(value));
    });
    visit(&|tally, share, value| tally.variance.add(share * (value - tally.mean.value()).powi(2)));

    let finish = |(&column, tally): (&usize, Tally)| {
        let (mean, mut variance, mut range) = (tally.mean.value(), tally.variance.value(), tally.range);
        if tally.count < rows.len() {
            variance += (1.0 - tally.share.value()).max(0.0) * mean * mean;
            range = Interval::new(range.low.min(0.0), range.high.max(0.0));
        }
        Moments {
            column,
            mean: range.clamp(mean),
            variance: if range.low < range.high { variance } else { 0.0 },
            range,
        }
    };
    used.columns().iter().zip(tallies).map(finish).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_counts_as_repeats() {
        assert_eq!(median([(1.0, 1.0), (2.0, 1.0), (7.0, 2.0)].into_iter()), Some(4.5));
        assert_eq!(median([(1.0, 0.1), (2.0, 0.2), (7.0, 0.3), (9.0, 0.0)].into_iter()), Some(4.5));
        assert_eq!(spread(&[1.0, 2.0, 7.0], &[1.0, 3.0, 1.0]), 1.48 * 3.0);
        assert_eq!(spread(&[4.0, 4.0], &[1.0, 1.0]), 1.0);
    }

    #[test]
    fn moments_count_zeros_and_see_constants() {
        let x = Features::from(&[[0.1, 0.0, 0.0], [0.1, 0.0, 4.0], [5.0, 5.0, 5.0]]);
        let moments = column_moments(&x, &[3.0, 1.0, 0.0]);
        let found: Vec<_> = moments.iter().map(|m| (m.column, m.mean, m.variance, m.range.low)).collect();
        assert_eq!(found, [(0, 0.1, 0.0, 0.1), (2, 1.0, 3.0, 0.0)]);
    }
}
