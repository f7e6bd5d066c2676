//! The centres of one call, in the precision and the order in which the inner loop reads them.
//!
//! A tile of wide rows does not fit the fastest cache. So centres are taken a stage at a time, and
//! within a stage a band of columns at a time. Rare columns go through an inverted index instead.

use super::points::Points;
use super::real::Real;
use super::recipe::Metric;

/// How many centres have their sums built up together.
pub(super) const STAGE: usize = 512;
/// A band has at least this many columns, and this many non-zeros of the average centre.
const BAND_COLUMNS: usize = 56;
const BAND_ENTRIES: f64 = 16.0;
/// A column is rare if under this share of the centres use it.
const RARE_SHARE: f64 = 0.025;
/// An index pays once the average centre has this many non-zeros in rare columns.
const RARE_ENTRIES: f64 = 4.0;
const RARE: u32 = u32::MAX;

/// Which band each column is in.
pub(super) struct Layout {
    band_of: Vec<u32>,
    n_bands: usize,
    has_rare: bool,
}

impl Layout {
    pub fn new(centres: &Points, metric: Metric, width: usize) -> Self {
        let (n, mut counts) = (centres.norms.len(), vec![0; width]);
        if metric.is_direct() || width <= BAND_COLUMNS {
            counts.fill(n);
        } else {
            (0..n).flat_map(|j| centres.entries(j)).for_each(|(position, _)| counts[position as usize] += 1);
        }
        let mean_entries = |counts: &mut dyn Iterator<Item = &usize>| counts.sum::<usize>() as f64 / n.max(1) as f64;
        let is_scarce = |count: usize| (count as f64) < RARE_SHARE * n as f64;
        let has_rare = matches!(metric, Metric::Dot | Metric::ExpandedSquares)
            && mean_entries(&mut counts.iter().filter(|&&count| is_scarce(count))) >= RARE_ENTRIES;
        let is_common = |count: usize| !(has_rare && is_scarce(count));

        let common = || counts.iter().filter(|&&count| is_common(count));
        let (n_common, mut passed) = (common().count(), 0);
        let n_bands = (n_common / BAND_COLUMNS).min((mean_entries(&mut common()) / BAND_ENTRIES) as usize).max(1);
        let band = |&count: &usize| {
            passed += usize::from(is_common(count));
            if is_common(count) { ((passed - 1) * n_bands / n_common) as u32 } else { RARE }
        };
        Self { band_of: counts.iter().map(band).collect(), n_bands, has_rare }
    }

    #[inline(always)]
    pub fn is_rare(&self, position: u32) -> bool {
        self.has_rare && self.band_of[position as usize] == RARE
    }

    #[inline(always)]
    pub fn is_staged(&self) -> bool {
        self.has_rare || self.n_bands > 1
    }

    #[inline(always)]
    pub fn n_bands(&self) -> usize {
        self.n_bands
    }
}

/// Lists of `(index, value)`, end to end.
pub(super) struct Lists<T> {
    pub entries: Vec<(u32, T)>,
    pub starts: Vec<usize>,
}

impl<T> Lists<T> {
    fn with_capacity(entries: usize) -> Self {
        Self { entries: Vec::with_capacity(entries), starts: vec![0] }
    }

    fn push(&mut self, list: impl Iterator<Item = (u32, T)>) {
        self.entries.extend(list);
        self.starts.push(self.entries.len());
    }

    #[inline(always)]
    pub fn get(&self, k: usize) -> &[(u32, T)] {
        &self.entries[self.starts[k]..self.starts[k + 1]]
    }
}

pub(super) struct Centres<'a, T> {
    pub layout: &'a Layout,
    /// The positions and values in common columns: a list for each stage, band and centre, in that order.
    pub common: Lists<T>,
    /// For each rare column, the centres that use it and their values.
    pub rare: Lists<T>,
    pub initial: Vec<T>,
}

impl<'a, T: Real> Centres<'a, T> {
    pub fn new(points: &Points, columns: &[usize], metric: Metric, layout: &'a Layout) -> Self {
        let (is_expanded, width) = (metric == Metric::ExpandedSquares, layout.band_of.len());
        let factor = if is_expanded { -2.0 } else { 1.0 };
        let size = |&j: &usize| if metric.is_direct() { width } else { points.entries(j).len() };
        let mut whole = Lists::with_capacity(columns.iter().map(size).sum());
        for (k, &j) in columns.iter().enumerate() {
            if metric.is_direct() {
                whole.push((0..width as u32).map(|position| (position, T::default())));
                let row = &mut whole.entries[k * width..];
                points.entries(j).for_each(|(position, value)| row[position as usize].1 = T::of(value));
            } else {
                whole.push(points.entries(j).map(|(position, value)| (position, T::of(factor * value))));
            }
        }
        let initial = columns.iter().map(|&j| T::of(if is_expanded { points.norms[j] } else { 0.0 })).collect();
        let rare = if layout.has_rare { index(&whole, layout) } else { Lists::with_capacity(0) };
        Self { layout, common: if layout.is_staged() { in_bands(&whole, layout) } else { whole }, rare, initial }
    }

    pub fn len(&self) -> usize {
        self.initial.len()
    }
}

fn in_bands<T: Real>(whole: &Lists<T>, layout: &Layout) -> Lists<T> {
    let mut lists = Lists::with_capacity(whole.entries.len());
    let mut rests: Vec<&[(u32, T)]> = (0..whole.starts.len() - 1).map(|j| whole.get(j)).collect();
    for stage in rests.chunks_mut(STAGE) {
        for band in 0..layout.n_bands as u32 {
            let is_later = |entry: &(u32, T)| (band + 1..RARE).contains(&layout.band_of[entry.0 as usize]);
            for rest in &mut *stage {
                let (taken, left) = rest.split_at(rest.iter().position(is_later).unwrap_or(rest.len()));
                lists.push(taken.iter().copied().filter(|entry| !layout.is_rare(entry.0)));
                *rest = left;
            }
        }
    }
    lists
}

/// A counting sort of the rare entries by column.
fn index<T: Real>(whole: &Lists<T>, layout: &Layout) -> Lists<T> {
    let rare_of = |j: usize| whole.get(j).iter().filter(|entry| layout.is_rare(entry.0));
    let (n, mut starts) = (whole.starts.len() - 1, vec![0; layout.band_of.len() + 1]);
    (0..n).flat_map(rare_of).for_each(|entry| starts[entry.0 as usize] += 1);
    let mut total = 0;
    for end in &mut starts {
        total += *end;
        *end = total;
    }
    let mut entries = vec![(0, T::default()); total];
    for j in (0..n).rev() {
        for &(position, value) in rare_of(j) {
            starts[position as usize] -= 1;
            entries[starts[position as usize]] = (j as u32, value);
        }
    }
    Lists { entries, starts }
}
