//! Rows made ready for the vector loop: shifted, scaled, and with their zeros left out.

use std::ops::Range;

use rayon::prelude::*;

use crate::data::{Row, Selection, UsedColumns};

/// The median of this many rows is central enough.
const SAMPLE: usize = 63;
/// Rows are placed and held this many at a time.
const PIECE_ROWS: usize = 2048;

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
        let mut origin = vec![0.0; self.width()];
        self.origin.iter().for_each(|&(position, centre)| origin[position] = centre);
        let place = |first: usize| self.place_piece(rows, first..rows.len().min(first + PIECE_ROWS), &origin);
        let pieces: Vec<Piece> = (0..rows.len()).into_par_iter().step_by(PIECE_ROWS).map(place).collect();
        Points {
            norms: pieces.iter().flat_map(|piece| &piece.norms).copied().collect(),
            most_terms: pieces.iter().map(|piece| piece.most_terms).max().unwrap_or(0),
            pieces,
        }
    }

    /// About how many entries these rows will have, from a sample.
    fn expected_entries(&self, rows: Selection<'_>, span: Range<usize>) -> usize {
        let (n, step) = (span.len(), span.len().div_ceil(32).max(1));
        let sizes = span.step_by(step).map(|i| rows.row(i).non_zeros().count() + self.origin.len());
        (step * sizes.sum::<usize>() * 9 / 8).min(n * self.width())
    }

    fn place_piece(&self, rows: Selection<'_>, span: Range<usize>, origin: &[f64]) -> Piece {
        let (capacity, mut piece) =
            (self.expected_entries(rows, span.clone()), Piece { starts: vec![0], ..Piece::default() });
        piece.positions.reserve(capacity);
        piece.values.reserve(capacity);

        let mut shifted = Vec::new();
        for row in span.map(|i| rows.row(i)) {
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
            piece.positions.extend(kept.iter().map(|entry| entry.0));
            piece.values.extend(kept.iter().map(|entry| entry.1));
            piece.starts.push(piece.values.len());
            piece.norms.push(kept.iter().fold(0.0, |norm, entry| norm + self.norm.term(entry.1)) + outside);
            piece.outside_norms.push(outside);
            piece.most_terms = piece.most_terms.max(terms);
        }
        piece
    }
}

#[derive(Default)]
struct Piece {
    starts: Vec<usize>,
    positions: Vec<u32>,
    values: Vec<f64>,
    norms: Vec<f64>,
    outside_norms: Vec<f64>,
    most_terms: usize,
}

pub(super) struct Points {
    pieces: Vec<Piece>,
    pub norms: Vec<f64>,
    /// No row has more non-zero values.
    pub most_terms: usize,
}

impl Points {
    /// The positions of a row's non-zeros, in ascending order, and their values.
    #[inline(always)]
    pub fn row(&self, i: usize) -> (&[u32], &[f64]) {
        let (piece, k) = (&self.pieces[i / PIECE_ROWS], i % PIECE_ROWS);
        let span = piece.starts[k]..piece.starts[k + 1];
        (&piece.positions[span.clone()], &piece.values[span])
    }

    #[inline(always)]
    pub fn entries(&self, i: usize) -> impl ExactSizeIterator<Item = (u32, f64)> {
        let (positions, values) = self.row(i);
        positions.iter().copied().zip(values.iter().copied())
    }

    /// The part of a row's norm from columns that the frame lacks.
    #[inline(always)]
    pub fn outside_norm(&self, i: usize) -> f64 {
        self.pieces[i / PIECE_ROWS].outside_norms[i % PIECE_ROWS]
    }

    /// From row `i` to a centre, by direct differences.
    pub fn squared_distance(&self, i: usize, centres: &Self, j: usize) -> f64 {
        let [x, z] = [self.row(i), centres.row(j)].map(|(positions, values)| Row::sparse(positions, values));
        x.squared_distance(z) + self.outside_norm(i) + centres.outside_norm(j)
    }

    /// How many rows use each position.
    pub fn counts(&self, width: usize) -> Vec<usize> {
        let mut counts = vec![0; width];
        self.pieces.iter().flat_map(|piece| &piece.positions).for_each(|&position| counts[position as usize] += 1);
        counts
    }

    pub fn mean_entries(&self) -> f64 {
        self.pieces.iter().map(|piece| piece.values.len()).sum::<usize>() as f64 / self.norms.len().max(1) as f64
    }
}
