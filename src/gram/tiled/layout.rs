//! Where each column goes in a tile.
//!
//! A tile of wide rows does not fit the fastest cache, so its lines are taken a band at a time. Rare
//! columns get no line, and go through an inverted index instead.

use super::points::Points;
use super::recipe::Metric;

/// A band has at least this many columns, and this many non-zeros of the average centre.
const BAND_COLUMNS: usize = 56;
const BAND_ENTRIES: f64 = 16.0;
/// A column is rare if under this share of the centres use it.
const RARE_SHARE: f64 = 0.025;
/// An index pays once the average centre has this many non-zeros in rare columns, or there are this many of them.
const RARE_ENTRIES: f64 = 4.0;
const RARE_COLUMNS: usize = 256;
/// A non-zero in a rare column takes the time of this many in a common one.
const RARE_TERMS: f64 = 2.0;
/// In place of a line.
pub(super) const RARE: u32 = u32::MAX;

pub(super) struct Layout {
    pub line_of: Vec<u32>,
    pub n_lines: usize,
    /// The time of an entry, in terms of the vector loop.
    pub terms: f64,
    /// The position after each band's last.
    pub band_ends: Vec<u32>,
}

impl Layout {
    pub fn new(centres: &Points, metric: Metric, width: usize) -> Self {
        let n = centres.norms.len();
        let counts = if metric.is_direct() || width <= BAND_COLUMNS { vec![n; width] } else { centres.counts(width) };
        let mean_entries = |counts: &mut dyn Iterator<Item = &usize>| counts.sum::<usize>() as f64 / n.max(1) as f64;
        let is_scarce = |count: usize| (count as f64) < RARE_SHARE * n as f64;
        let scarce = || counts.iter().filter(|&&count| is_scarce(count));
        let has_rare = mean_entries(&mut scarce()) >= RARE_ENTRIES || scarce().count() >= RARE_COLUMNS;

        let common: Vec<usize> = (0..width).filter(|&position| !(has_rare && is_scarce(counts[position]))).collect();
        let mut line_of = vec![RARE; width];
        common.iter().zip(0..).for_each(|(&position, line)| line_of[position] = line);
        let entries = mean_entries(&mut common.iter().map(|&position| &counts[position]));
        let n_bands = (common.len() / BAND_COLUMNS).min((entries / BAND_ENTRIES) as usize).max(1);
        let end = |band: usize| *common.get(band * common.len() / n_bands).unwrap_or(&width) as u32;
        let terms = match metric.is_direct() {
            true => 2.0 * entries,
            false => entries.min(centres.mean_entries()) + RARE_TERMS * (centres.mean_entries() - entries).max(0.0),
        };
        Self { line_of, terms, n_lines: common.len(), band_ends: (1..=n_bands).map(end).collect() }
    }

    #[inline(always)]
    pub fn has_rare(&self) -> bool {
        self.n_lines < self.line_of.len()
    }

    /// Whether sums are built up in memory, for a stage of centres at a time.
    #[inline(always)]
    pub fn is_staged(&self) -> bool {
        self.has_rare() || self.band_ends.len() > 1
    }
}
