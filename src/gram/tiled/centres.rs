//! The centres of one call, in the precision and the order in which the inner loop reads them.

use rayon::prelude::*;

use super::layout::{Layout, RARE};
use super::points::Points;
use super::real::Real;
use super::recipe::Metric;

/// The most centres whose sums are built up together. Each stage walks the index again, so an index wants more.
const STAGE: usize = 512;
const INDEXED_STAGE: usize = 1280;

/// Lists of `(index, value)`, end to end.
#[derive(Default)]
pub(super) struct Lists<T> {
    entries: Vec<(u32, T)>,
    starts: Vec<usize>,
}

impl<T> Lists<T> {
    #[inline(always)]
    pub fn get(&self, k: usize) -> &[(u32, T)] {
        &self.entries[self.starts[k]..self.starts[k + 1]]
    }
}

pub(super) struct Centres<T> {
    pub columns: Vec<usize>,
    pub stage_size: usize,
    /// The lines and values of common columns: in each stage, a list for each band and centre, in that order.
    pub stages: Vec<Lists<T>>,
    /// For each rare column, the centres that use it and their values.
    pub rare: Lists<T>,
    pub initial: Vec<T>,
}

impl<T: Real> Centres<T> {
    pub fn new(points: &Points, columns: &[usize], metric: Metric, layout: &Layout) -> Self {
        let most = match (layout.is_staged(), layout.has_rare()) {
            (false, _) => usize::MAX,
            (true, false) => STAGE,
            (true, true) => INDEXED_STAGE,
        };
        let stage_size = columns.len().div_ceil(columns.len().div_ceil(most).max(1)).max(1);
        let packer = Packer { points, metric, layout };
        let (stages, rare) =
            (|| columns.par_chunks(stage_size).map(|stage| packer.bands(stage)).collect(), || packer.index(columns));
        let (stages, rare) = if layout.has_rare() { rayon::join(stages, rare) } else { (stages(), Lists::default()) };
        let initial = columns.iter().map(|&j| T::of(packer.initial(j))).collect();
        Self { columns: columns.to_vec(), stage_size, stages, rare, initial }
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }
}

struct Packer<'a> {
    points: &'a Points,
    metric: Metric,
    layout: &'a Layout,
}

impl Packer<'_> {
    fn value<T: Real>(&self, value: f64) -> T {
        T::of(if self.metric == Metric::ExpandedSquares { -2.0 * value } else { value })
    }

    fn rare_entries(&self, j: usize) -> impl Iterator<Item = (u32, f64)> {
        self.points.entries(j).filter(|entry| self.layout.line_of[entry.0 as usize] == RARE)
    }

    /// What a centre adds to the sum of every row.
    fn initial(&self, j: usize) -> f64 {
        match self.metric {
            Metric::Dot => 0.0,
            Metric::ExpandedSquares => self.points.norms[j],
            Metric::ExpandedManhattan if self.layout.has_rare() => {
                self.points.outside_norm(j) + self.rare_entries(j).map(|entry| entry.1.abs()).sum::<f64>()
            }
            _ => self.points.outside_norm(j),
        }
    }

    fn bands<T: Real>(&self, stage: &[usize]) -> Lists<T> {
        let Layout { line_of, n_lines, band_ends, .. } = self.layout;
        let mut rests: Vec<_> = stage.iter().map(|&j| self.points.row(j)).collect();
        let size = |rest: &(&[u32], &[f64])| if self.metric.is_direct() { *n_lines } else { rest.0.len() };
        let mut entries = vec![(0, T::default()); rests.iter().map(size).sum()];
        let (mut starts, mut count, mut band_start) = (vec![0], 0, 0);
        for &band_end in band_ends {
            for (positions, values) in &mut rests {
                let taken = positions.partition_point(|&position| position < band_end);
                let in_band = positions[..taken].iter().zip(*values);
                if self.metric.is_direct() {
                    let list = &mut entries[count..count + (band_end - band_start) as usize];
                    list.iter_mut().zip(band_start..).for_each(|(entry, line)| entry.0 = line);
                    in_band.for_each(|(position, &value)| list[(position - band_start) as usize].1 = T::of(value));
                    count += list.len();
                } else {
                    // Rare entries are written and then overwritten: to test for them costs more.
                    for (&position, &value) in in_band {
                        entries[count] = (line_of[position as usize], self.value(value));
                        count += usize::from(line_of[position as usize] != RARE);
                    }
                }
                starts.push(count);
                (*positions, *values) = (&positions[taken..], &values[taken..]);
            }
            band_start = band_end;
        }
        Lists { entries, starts }
    }

    /// A counting sort of the rare entries by column.
    fn index<T: Real>(&self, columns: &[usize]) -> Lists<T> {
        let mut starts = vec![0; self.layout.line_of.len() + 1];
        columns.iter().flat_map(|&j| self.rare_entries(j)).for_each(|entry| starts[entry.0 as usize] += 1);
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        let mut entries = vec![(0, T::default()); total];
        for (k, &j) in columns.iter().enumerate().rev() {
            for (position, value) in self.rare_entries(j) {
                starts[position as usize] -= 1;
                entries[starts[position as usize]] = (k as u32, self.value(value));
            }
        }
        Lists { entries, starts }
    }
}
