//! Finds the training rows that a model's support vectors stand for.
//!
//! A poor match can only weaken the dual bound: the model's own function is always the one checked.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use crate::data::Row;
use crate::model::{Machine, Model};
use crate::numeric::{Interval, ROUNDING, Sum, fingerprint, max_abs, to_digits};
use crate::problem::{Part, Problem};

/// LIBSVM writes support vectors with this many digits.
const SAVED_DIGITS: usize = 8;
/// Sharing a coefficient among equal rows, and adding it up again, moves it by this much.
const SHARING_ERROR: f64 = 4.0 * ROUNDING;
/// Coefficients that cancel by more than this cannot be added up to within a rounding.
const MAX_CANCELLATION: f64 = 1e6;

/// Rows and support vectors with the same key have the same features, to the digits that were saved.
pub(super) struct Matching<'a> {
    vectors: Vec<Row<'a>>,
    vector_keys: Vec<u64>,
    row_keys: Vec<u64>,
}

/// One machine's coefficients, on the rows of its part.
#[derive(Clone)]
pub(super) struct Placement {
    /// The machine's function: a coefficient for each row, and then one for each of the `strays`.
    pub a: Vec<f64>,
    /// The support vectors that are not exactly a row.
    pub strays: Vec<usize>,
    /// A coefficient for each row, with the rounded support vectors put back and the unknown left out.
    pub restored: Vec<f64>,
    /// The rows that look alike, so that only the sum of their coefficients is known.
    pub is_shared: Vec<bool>,
    /// The rows whose coefficient took some arithmetic to find.
    pub inexact: Vec<usize>,
    /// The strays that match a row, if only once it is rounded.
    pub rounded: Vec<usize>,
    /// The other strays.
    pub unmatched: Vec<usize>,
}

impl Placement {
    /// The function as it was before its support vectors were rounded.
    pub fn as_trained(&self) -> Self {
        Self { a: self.restored.clone(), strays: Vec::new(), ..self.clone() }
    }
}

impl<'a> Matching<'a> {
    pub fn new(problem: &'a Problem, model: &'a Model) -> Self {
        let vectors: Vec<Row<'a>> =
            model.support_vectors().rows().map(|centre| problem.row_of_centre(centre)).collect();
        let is_short = |vector: &Row<'_>| vector.non_zeros().all(|(_, value)| to_digits(value, SAVED_DIGITS) == value);
        let are_short = vectors.par_iter().all(is_short);
        let row_key = |i: usize| {
            let as_saved =
                |(k, value): (usize, f64)| (k, if are_short { to_digits(value, SAVED_DIGITS) } else { value });
            fingerprint(0.0, problem.x().row(i).non_zeros().map(as_saved))
        };
        Self {
            vector_keys: vectors.iter().map(|vector| fingerprint(0.0, vector.non_zeros())).collect(),
            row_keys: (0..problem.y().len()).into_par_iter().map(row_key).collect(),
            vectors,
        }
    }

    /// A support vector as a row of features.
    pub fn vector(&self, j: usize) -> Row<'a> {
        self.vectors[j]
    }

    pub fn place(&self, part: &Part<'_>, machine: &Machine) -> Placement {
        let mut terms_by_key: BTreeMap<u64, Vec<(usize, f64)>> = BTreeMap::new();
        machine.terms().for_each(|term| terms_by_key.entry(self.vector_keys[term.0]).or_default().push(term));
        let mut rows_by_key: HashMap<u64, Vec<usize>> = HashMap::new();
        for (i, members) in part.members.iter().enumerate() {
            let key = self.row_keys[members[0]];
            if terms_by_key.contains_key(&key) {
                rows_by_key.entry(key).or_default().push(i);
            }
        }

        let zeros = vec![0.0; part.len()];
        let mut placed = Placement {
            a: zeros.clone(),
            strays: Vec::new(),
            restored: zeros,
            is_shared: vec![false; part.len()],
            inexact: Vec::new(),
            rounded: Vec::new(),
            unmatched: Vec::new(),
        };
        for (key, terms) in terms_by_key {
            let rows = rows_by_key.remove(&key).unwrap_or_default();
            let mut alike =
                terms.iter().map(|term| self.vectors[term.0]).chain(rows.iter().map(|&i| part.rows().row(i)));
            let shares = share_out(part, &rows, Sum::of(terms.iter().map(|term| term.1)));
            let cancellation = terms.iter().map(|term| term.1.abs()).sum::<f64>() / max_abs(&shares);
            let is_exact = cancellation <= MAX_CANCELLATION && alike.all(|row| row.equals(self.vectors[terms[0].0]));
            for (&i, a) in rows.iter().zip(shares) {
                (placed.restored[i], placed.is_shared[i]) = (a, rows.len() > 1);
                placed.a[i] = if is_exact { a } else { 0.0 };
                placed.inexact.extend((terms.len() + rows.len() > 2 || a != terms[0].1).then_some(i));
            }
            for (j, a) in terms.into_iter().filter(|_| !is_exact) {
                placed.a.push(a);
                placed.strays.push(j);
                if rows.is_empty() { &mut placed.unmatched } else { &mut placed.rounded }.push(j);
            }
        }
        placed
    }
}

/// Divides `total` among rows with equal features, in the way that gives the best dual objective:
/// each row gets what would be optimal for it at one common value of `f`.
fn share_out(part: &Part<'_>, rows: &[usize], total: f64) -> Vec<f64> {
    let mut shares = vec![total; rows.len()];
    if rows.len() > 1 {
        let f = common_value(part, rows, total);
        let choice = |&i: &usize| {
            Interval::new(part.optimal_at(i, part.y[i] - f.high).low, part.optimal_at(i, part.y[i] - f.low).high)
        };
        // From the smallest choices, since large ones that cancel would only add rounding.
        let smallest: Vec<f64> = rows.iter().map(|i| choice(i).clamp(0.0)).collect();
        let missing = total - Sum::of(smallest.iter().copied());
        let room =
            |(i, start): (&usize, &f64)| if missing > 0.0 { choice(i).high - start } else { choice(i).low - start };
        let rooms: Vec<f64> = rows.iter().zip(&smallest).map(room).collect();
        let blend = if missing == 0.0 { 0.0 } else { (missing / Sum::of(rooms.iter().copied())).abs().min(1.0) };
        shares = smallest.iter().zip(rooms).map(|(start, room)| start + blend * room).collect();
        // What the boxes cannot hold is still part of the function.
        let rest = Sum::of(shares.iter().map(|share| -share).chain([total]));
        if !rest.is_finite() {
            shares = vec![total / rows.len() as f64; rows.len()];
        } else if rest.abs() > SHARING_ERROR * shares.iter().map(|share| share.abs()).sum::<f64>() {
            let largest = (0..rows.len()).max_by(|&k, &l| (rest * shares[k]).total_cmp(&(rest * shares[l])));
            shares[largest.unwrap_or(0)] += rest;
        }
    }
    let snapped = |(&i, share): (&usize, f64)| {
        let Interval { low, high } = part.bounds(i);
        [low, high].into_iter().find(|end| (share - end).abs() <= SHARING_ERROR * share.abs()).unwrap_or(share)
    };
    rows.iter().zip(shares).map(snapped).collect()
}

/// A narrow bracket on the `f` at which the rows' optimal coefficients, which fall as it rises, add up to `total`.
fn common_value(part: &Part<'_>, rows: &[usize], total: f64) -> Interval {
    let is_low = |f: f64| Sum::of(rows.iter().map(|&i| part.optimal_at(i, part.y[i] - f).high)) >= total;
    let [mut low, mut high] = [-1.0, 1.0].map(|side: f64| {
        let mut ends = (0..30).map(|step| part.y[rows[0]] + side * part.unit * 64_f64.powi(step));
        ends.clone().find(|&f| is_low(f) == (side < 0.0)).or(ends.next_back()).unwrap_or(0.0)
    });
    loop {
        let middle = low.midpoint(high);
        if middle <= low || middle >= high || high - low <= ROUNDING * part.unit {
            return Interval::new(low, high);
        }
        *(if is_low(middle) { &mut low } else { &mut high }) = middle;
    }
}
