//! Causes that lie in the size of the numbers.

use super::{Cause, Evidence};
use crate::data::statistics::{Moments, column_moments};
use crate::gram;
use crate::kernel::KernelSpec;
use crate::numeric::{Sum, gather, non_zeros};
use crate::problem::Part;

/// The test of single precision looks at this many of the worst rows.
const TESTED_ROWS: usize = 64;
/// A column is offset if its mean is this many deviations from 0.
const FAR: f64 = 30.0;
/// A column is unscaled if its deviation is this large.
const WIDE: f64 = 5.0;

/// Whether most of the worst violations go once the kernel's values are rounded to `f32`.
pub(super) fn suits_single_precision(evidence: &Evidence<'_>, violations: &[f64]) -> bool {
    let Evidence { part, a, known, residuals } = evidence;
    let mut rows = known.clone();
    rows.sort_by(|&i, &j| violations[j].total_cmp(&violations[i]));
    rows.truncate(TESTED_ROWS);
    let (columns, a) = non_zeros(a.iter().copied());
    let block = gram::between(part.kernel, part.rows(), part.centres()).matrix(&rows, &columns);
    let when_rounded = |(k, &i): (usize, &usize)| {
        let change = block.row(k).iter().zip(&a).map(|(&value, a)| a * (f64::from(value as f32) - value));
        evidence.violation(i, residuals[i] - Sum::of(change))
    };
    Sum::of(rows.iter().enumerate().map(when_rounded)) < 0.5 * Sum::of(gather(violations, &rows))
}

/// The columns that make this kernel's values hard to compute or to solve with.
pub(super) fn awkward_columns(part: &Part<'_>) -> Vec<Cause> {
    let (kernel, x, weights) = match gram::Served::behind(part.kernel).map(gram::Server::likeness) {
        Some((kernel, x, weights)) => (Some(kernel), x, weights),
        None => (part.kernel.spec(), part.problem.x(), part.problem.weights()),
    };
    let has_inner_products = match kernel {
        Some(KernelSpec::Linear | KernelSpec::Polynomial { .. }) => true,
        Some(KernelSpec::Precomputed) => return Vec::new(),
        _ => false,
    };
    let columns = column_moments(x, weights);
    let most = |limit: f64, size: fn(&Moments) -> f64| {
        let varying = columns.iter().filter(|column| column.variance > 0.0 && size(column) > limit);
        varying.max_by(|one, other| size(one).total_cmp(&size(other))).copied()
    };
    let offset = most(FAR, |column| column.mean.abs() / column.variance.sqrt()).map(
        |Moments { column, mean, variance, .. }| Cause::OffsetColumns { column, mean, deviation: variance.sqrt() },
    );
    let unscaled = most(WIDE, |column| column.variance.sqrt())
        .filter(|_| has_inner_products)
        .map(|Moments { column, variance, .. }| Cause::UnscaledColumns { column, deviation: variance.sqrt() });
    offset.into_iter().chain(unscaled).collect()
}
