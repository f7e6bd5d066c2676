//! Which leave-one-out estimates are exact: those whose moved fit is optimal without the row.

use faer::Mat;

use super::deletion::Deletion;
use super::factor::{Factor, Moves};
use super::inverse::{Inverse, Method};
use super::local::{Local, State};
use crate::loss::LossSpec;
use crate::numeric::{gather, linalg};

/// How far from optimal a row may be, in units of `u`.
const SLACK: f64 = 1e-10;
/// Deletions are tested this many at a time, against this many rows at a time.
const BATCH: usize = 128;
const ROWS: usize = 1024;
/// After this many multiplications, the deletions that are left stay marked as estimates.
const BUDGET: usize = 3_000_000_000;
/// Testing one row costs about as much as this many multiplications.
const TEST_COST: usize = 100;

pub(super) fn find_exact(inverse: &Inverse<'_>, deletions: &[Deletion]) -> Vec<bool> {
    let local = inverse.local;
    let is_quadratic = local.part.loss.spec() == Some(LossSpec::Squared) && !inverse.is_estimate();
    let is_plain = |deletion: &Deletion| deletion.push.is_some_and(|push| push == 0.0 || is_quadratic);
    let mut is_exact: Vec<bool> = deletions.iter().map(is_plain).collect();
    let Method::Exact(factor) = &inverse.method else {
        return is_exact;
    };

    // The smallest moves are the likeliest to leave every row on its piece.
    let energy = |k: usize| {
        let Deletion { index, value, .. } = deletions[k];
        (local.fit.a()[index] * (local.part.y[index] - local.fit.residuals()[index] - value)).abs()
    };
    let mut open: Vec<usize> = (0..deletions.len()).filter(|&k| !is_exact[k] && deletions[k].push.is_some()).collect();
    open.sort_by(|&k, &l| energy(k).total_cmp(&energy(l)));
    let others = (0..local.part.len()).filter(|&i| factor.places[i].is_none()).collect();
    let mut test = Test { local, factor, others, work: 0 };
    for batch in open.chunks(BATCH) {
        test.survivors(&gather(deletions, batch)).into_iter().for_each(|k| is_exact[batch[k]] = true);
        if test.work > BUDGET {
            break;
        }
    }
    is_exact
}

struct Test<'a> {
    local: &'a Local<'a>,
    factor: &'a Factor<'a>,
    /// The rows that are not in the factor.
    others: Vec<usize>,
    work: usize,
}

impl Test<'_> {
    /// The positions of the deletions that leave every row optimal.
    fn survivors(&mut self, deletions: &[Deletion]) -> Vec<usize> {
        let (local, active) = (self.local, &self.factor.rows);
        let indices: Vec<usize> = deletions.iter().map(|deletion| deletion.index).collect();
        let Moves { a, b } = self.factor.moves(&indices);
        self.work += deletions.len() * active.len() * (active.len() + TEST_COST);
        let holds_on_active = |&k: &usize| {
            let holds =
                |(&i, &step): (&usize, &f64)| self.holds(deletions[k], i, step, -local.pieces[i].resistance * step);
            active.iter().zip(a.col_as_slice(k)).all(holds)
        };
        let mut alive: Vec<usize> = (0..deletions.len()).filter(holds_on_active).collect();

        for rows in self.others.chunks(ROWS) {
            if alive.is_empty() {
                break;
            }
            self.work += alive.len() * rows.len() * (active.len() + TEST_COST);
            let of_alive = |moves: &Mat<f64>| Mat::from_fn(moves.nrows(), alive.len(), |i, k| moves[(i, alive[k])]);
            let mut rise = linalg::product(local.gram.matrix(rows, active).as_ref(), of_alive(&a).as_ref());
            linalg::add_product(rise.as_mut(), 1.0, local.bias_columns(rows).transpose(), of_alive(&b).as_ref());
            let own = local.gram.matrix(rows, &gather(&indices, &alive));
            let holds_on_rows = |&(column, k): &(usize, usize)| {
                let lost = f64::from(self.factor.places[indices[k]].is_none());
                let holds = |(r, &i): (usize, &usize)| {
                    self.holds(
                        deletions[k],
                        i,
                        -f64::from(i == indices[k]),
                        rise[(r, column)] - lost * own[(r, column)],
                    )
                };
                rows.iter().enumerate().all(holds)
            };
            alive = alive.iter().copied().enumerate().filter(holds_on_rows).map(|(_, k)| k).collect();
        }
        alive
    }

    /// Whether row `i` is optimal once its `a` and its `f` have moved by the push times these steps.
    fn holds(&self, deletion: Deletion, i: usize, a_step: f64, f_step: f64) -> bool {
        let (Local { part, fit, pieces, .. }, push) = (self.local, deletion.push.unwrap_or(f64::NAN));
        let (mut a, mut residual) = (fit.a()[i] + push * a_step, fit.residuals()[i] - push * f_step);
        if i == deletion.index {
            let rest = 1.0 - part.share(i, deletion.row);
            // Equal rows on a kink end at their bound, and move off it on that side.
            if rest <= 0.0 || pieces[i].state == State::Kink {
                return true;
            }
            (a, residual) = (a / rest, part.y[i] - deletion.value);
        }
        let doubt = SLACK * part.unit + 2.0 * fit.largest_error();
        let ([below, above], slack) =
            ([-doubt, doubt].map(|shift| part.optimal_at(i, residual + shift)), doubt / pieces[i].rho);
        // An active row must stay clear of a knot, beyond which the bias might not be unique.
        let is_curved = |shift: f64| part.loss.curvature(part.sign(i) * residual + shift) > 0.0;
        match self.factor.places[i].map(|_| pieces[i].state) {
            Some(State::Kink) => (below.low + slack..above.high - slack).contains(&a),
            Some(_) if !(is_curved(-doubt) && is_curved(doubt)) => false,
            _ => (below.low - slack..=above.high + slack).contains(&a),
        }
    }
}
