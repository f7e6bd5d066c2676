//! Rows made ready for the vector loop: shifted, scaled, and with their zeros left out.

use crate::data::{Selection, UsedColumns};

/// The median of this many rows is central enough.
const SAMPLE: usize = 255;

/// What a row's size is measured by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Norm {
    Squared,
    Manhattan,
}

impl Norm {
    fn term(self, value: f64) -> f64 {
        match self {
            Self::Squared => value * value,
            Self::Manhattan => value.abs(),
        }
    }
}

/// The map `x ↦ (x − origin)·scale` onto the columns that the centres use.
pub(super) struct Frame {
    used: UsedColumns,
    /// The positions at which the origin is not zero, with its values there.
    origin: Vec<(usize, f64)>,
    /// A power of two, so that scaling is exact.
    scale: f64,
    norm: Norm,
}

impl Frame {
    pub fn new(centres: Selection<'_>, scale: f64, norm: Norm) -> Self {
        Self { used: UsedColumns::of(centres), origin: Vec::new(), scale, norm }
    }

    /// Moves the origin to each column's median. That removes large offsets as a mean would, but
    /// keeps sparse columns sparse, and makes a column sparse if most of its values are equal.
    pub fn centred(self, centres: Selection<'_>) -> Self {
        let sample = (0..centres.len()).step_by(centres.len().div_ceil(SAMPLE).max(1));
        let size = sample.len();
        let mut entries: Vec<(usize, f64)> = sample.flat_map(|j| self.used.entries(centres.row(j))).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let median = |column: &[(usize, f64)]| {
            let (negatives, zeros) = (column.partition_point(|entry| entry.1 < 0.0), size - column.len());
            match size / 2 {
                middle if middle < negatives => Some(column[middle]),
                middle if middle < negatives + zeros => None,
                middle => Some(column[middle - zeros]),
            }
        };
        Self { origin: entries.chunk_by(|a, b| a.0 == b.0).filter_map(median).collect(), ..self }
    }

    pub fn width(&self) -> usize {
        self.used.len()
    }

    /// About how many entries these rows will have, from a sample.
    fn expected_entries(&self, rows: Selection<'_>) -> usize {
        let step = rows.len().div_ceil(SAMPLE).max(1);
        let sizes = (0..rows.len()).step_by(step).map(|i| rows.row(i).non_zeros().count() + self.origin.len());
        (step * sizes.sum::<usize>()).min(rows.len() * self.width())
    }

    pub fn place(&self, rows: Selection<'_>) -> Points {
        let (capacity, mut points) = (self.expected_entries(rows), Points { starts: vec![0], ..Points::default() });
        points.positions.reserve(capacity);
        points.values.reserve(capacity);
        let mut origin = vec![0.0; self.width()];
        self.origin.iter().for_each(|&(position, centre)| origin[position] = centre);

        let mut shifted = Vec::new();
        for row in rows.iter() {
            let (mut count, mut terms, mut outside) = (0, self.origin.len(), 0.0);
            shifted.resize(shifted.len().max(row.stored() + terms), (0, 0.0));
            // Zeros are written and then overwritten: to test for them costs more.
            let mut keep = |position: usize, value: f64| {
                shifted[count] = (position as u32, (value - origin[position]) * self.scale);
                count += usize::from(value != origin[position]);
            };
            let is_full = row.stored() == rows.n_columns() && self.used.columns().last() < Some(&row.stored());
            let mut unmet = if is_full { &[][..] } else { &self.origin };
            for (column, value) in row.entries() {
                terms += usize::from(value != 0.0);
                let Some(position) = self.used.position(column) else {
                    outside += self.norm.term(value * self.scale);
                    continue;
                };
                while let [(passed, _), rest @ ..] = unmet
                    && *passed <= position
                {
                    if *passed < position {
                        keep(*passed, 0.0);
                    }
                    unmet = rest;
                }
                keep(position, value);
            }
            unmet.iter().for_each(|&(position, _)| keep(position, 0.0));

            let kept = &shifted[..count];
            points.positions.extend(kept.iter().map(|entry| entry.0));
            points.values.extend(kept.iter().map(|entry| entry.1));
            points.starts.push(points.values.len());
            points.norms.push(kept.iter().fold(0.0, |norm, entry| norm + self.norm.term(entry.1)) + outside);
            points.outside_norms.push(outside);
            points.most_terms = points.most_terms.max(terms);
        }
        points
    }
}

#[derive(Default)]
pub(super) struct Points {
    starts: Vec<usize>,
    positions: Vec<u32>,
    values: Vec<f64>,
    pub norms: Vec<f64>,
    /// The part of each norm from columns that no centre uses.
    pub outside_norms: Vec<f64>,
    /// No row has more non-zero values.
    pub most_terms: usize,
}

impl Points {
    #[inline(always)]
    pub fn entries(&self, i: usize) -> impl ExactSizeIterator<Item = (u32, f64)> {
        let span = self.starts[i]..self.starts[i + 1];
        self.positions[span.clone()].iter().copied().zip(self.values[span].iter().copied())
    }

    pub fn mean_entries(&self) -> f64 {
        self.values.len() as f64 / self.norms.len().max(1) as f64
    }
}
