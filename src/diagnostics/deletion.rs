//! The fit at a row, had that row been left out, if every other row stays on its piece.
//!
//! Proof: `proofs-notes/leave-one-out.md`.

use std::cell::LazyCell;

use super::inverse::{Freedom, Inverse};
use super::local::{Local, State};
use crate::gram::Precision;
use crate::numeric::Sum;

/// Equal rows on a kink hold the bias in place if they keep this share of their box free.
const ROOM: f64 = 1e-9;
const SOME_ROWS: usize = 64;

/// Leaving out one of the problem's rows. Any rows equal to it stay.
#[derive(Clone, Copy)]
pub(crate) struct Deletion {
    /// The problem's row.
    pub row: usize,
    /// The part's row that stands for it.
    pub index: usize,
    /// The estimate of `f` there.
    pub value: f64,
    /// The multiple of `G·e_i`, or for a row that is not active of `G·k_i`, that the fit moves by.
    /// `None` if the other rows do not fix the bias, so that only a refit can tell.
    pub(super) push: Option<f64>,
}

impl Inverse<'_> {
    /// A deletion for each of the problem's rows in the part, and the degrees of freedom.
    pub fn deletions(&self) -> (Vec<Deletion>, f64) {
        let freedoms = self.freedoms(|i| self.local.fit.a()[i] != 0.0);
        (deletions(self.local, &freedoms), Sum::of(freedoms.iter().map(|freedom| freedom.leverage)))
    }
}

pub(super) fn deletions(local: &Local<'_>, freedoms: &[Freedom]) -> Vec<Deletion> {
    let rows =
        local.part.members.iter().enumerate().flat_map(|(index, rows)| rows.iter().map(move |&row| (index, row)));
    let loose = LazyCell::new(|| loose_variances(local));
    rows.map(|(index, row)| deletion(local, freedoms[index], index, row, || loose[index])).collect()
}

/// How far a unit coefficient moves `f` at its own row, if no other row answers but to balance a
/// constant: the squared distance, in the kernel's space, from the mean of some rows.
fn loose_variances(&Local { part, gram, ref diagonal, .. }: &Local<'_>) -> Vec<f64> {
    if !part.span.has_constant {
        return diagonal.clone();
    }
    let (all, count) = ((0..part.len()).collect::<Vec<_>>(), part.len().min(SOME_ROWS));
    let to_mean = gram.product(&all, &all[..count], &vec![1.0 / count as f64; count], Precision::Double).values;
    let of_mean = to_mean[..count].iter().sum::<f64>() / count as f64;
    diagonal.iter().zip(&to_mean).map(|(own, to_mean)| own - 2.0 * to_mean + of_mean).collect()
}

fn deletion(local: &Local<'_>, freedom: Freedom, index: usize, row: usize, loose: impl Fn() -> f64) -> Deletion {
    let (part, piece, a) = (local.part, local.pieces[index], local.fit.a()[index]);
    let (share, fitted) = (part.share(index, row), part.y[index] - local.fit.residuals()[index]);
    // On a kink, equal rows take over as much of the coefficient as their boxes hold.
    let lost = match piece.state {
        State::Kink if share < 1.0 => a - part.bounds(index).scaled(1.0 - share).clamp(a),
        _ => share * a,
    };
    let (shift, push) = match (freedom.compliance, piece.state) {
        (None, _) => (lost * freedom.variance, lost),
        (Some(_), State::Kink) if lost == 0.0 => (0.0, 0.0),
        (Some(compliance), State::Kink) => (lost / compliance, -lost / compliance),
        (Some(compliance), _) => {
            // This is 1 − share·h, in a form that does not cancel.
            let rest = 1.0 - share + share * piece.resistance * compliance;
            (lost * freedom.variance / rest, -lost * piece.resistance / rest)
        }
    };
    let has_room = || part.bounds(index).scaled((1.0 - share) * (1.0 - ROOM)).contains(a);
    let has_twin_in_place = share < 1.0 && freedom.compliance.is_some() && (piece.state != State::Kink || has_room());
    if (freedom.is_pinned || has_twin_in_place) && shift.is_finite() {
        Deletion { row, index, value: fitted - shift, push: Some(push) }
    } else {
        Deletion { row, index, value: fitted - lost * loose(), push: None }
    }
}
