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

    pub fn place(&self, rows: Selection<'_>) -> Points {
        let mut points = Points { starts: vec![0], ..Points::default() };
        for row in rows.iter() {
            let mut origin = self.origin.iter().copied().peekable();
            let (mut inside, mut outside) = (0.0, 0.0);
            let mut keep = |position: usize, shifted: f64| {
                if shifted != 0.0 {
                    points.positions.push(position as u32);
                    points.values.push(shifted * self.scale);
                    inside += self.norm.term(shifted * self.scale);
                }
            };
            for (column, value) in row.non_zeros() {
                let Some(position) = self.used.position(column) else {
                    outside += self.norm.term(value * self.scale);
                    continue;
                };
                while let Some((passed, centre)) = origin.next_if(|entry| entry.0 < position) {
                    keep(passed, -centre);
                }
                keep(position, value - origin.next_if(|entry| entry.0 == position).map_or(0.0, |entry| entry.1));
            }
            origin.for_each(|(position, centre)| keep(position, -centre));
            points.starts.push(points.values.len());
            points.norms.push(inside + outside);
            points.outside_norms.push(outside);
            points.most_terms = points.most_terms.max(row.non_zeros().count() + self.origin.len());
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
    pub fn entries(&self, i: usize) -> impl Iterator<Item = (u32, f64)> {
        let span = self.starts[i]..self.starts[i + 1];
        self.positions[span.clone()].iter().copied().zip(self.values[span].iter().copied())
    }

    pub fn mean_entries(&self) -> f64 {
        self.values.len() as f64 / self.norms.len().max(1) as f64
    }
}
