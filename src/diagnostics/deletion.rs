//! The fit at a row, had that row been left out, if every other row stays on its piece.
//!
//! Proof: `proofs-notes/leave-one-out.md`.

use super::inverse::{Freedom, Inverse};
use super::local::{Local, State};
use crate::numeric::Sum;

/// Equal rows on a kink hold the bias in place if they keep this share of their box free.
const ROOM: f64 = 1e-9;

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
    rows.map(|(index, row)| deletion(local, freedoms[index], index, row)).collect()
}

fn deletion(local: &Local<'_>, freedom: Freedom, index: usize, row: usize) -> Deletion {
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
        Deletion { row, index, value: fitted - lost * local.diagonal[index], push: None }
    }
}
