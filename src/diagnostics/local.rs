//! Where each row of a fit lies on its loss. That decides how the fit answers a small change.

use faer::Mat;

use crate::certificate::Checked;
use crate::gram::{Gram, Precision};
use crate::loss::kinks;
use crate::names::named_enum;
use crate::numeric::linalg::{self, Spectrum};
use crate::numeric::{Interval, add_scaled, gather, max_abs};
use crate::problem::Part;

/// A row this close to a knot of `S`, in units of `u`, is on it.
const ON_KNOT: f64 = 1e-9;
/// A row is not active if its slope of `S` is under this share of a kink's. No fit resolves its pull.
const NEGLIGIBLE_SLOPE: f64 = 1e-10;
/// The active rows fix a direction of the bias if they hold this share of its squared length.
const SEEN: f64 = 1e-12;

named_enum! {
    /// Where a row lies on its loss.
    State, "state" {
        /// Where the loss is flat: the row has no effect on the fit
        Inside = "inside",
        /// On a kink: the fit follows the row's target exactly
        Kink = "kink",
        /// Where the loss is curved: the fit follows the target in part
        Curved = "curved",
        /// Where the loss is linear: the row pulls with a fixed force
        Saturated = "saturated",
    }
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub state: State,
    /// `R = 1/(c·U″)`: 0 on a kink, and infinite where the loss is linear.
    pub resistance: f64,
    /// The row is between two pieces, and is given the one on which `S` is flatter.
    pub is_on_knot: bool,
    /// A `ρ` that puts the coefficient on the scale of the residual.
    pub rho: f64,
}

pub(crate) struct Local<'a> {
    pub(super) part: &'a Part<'a>,
    pub(super) gram: &'a dyn Gram,
    pub(super) fit: &'a Checked,
    pub(super) diagonal: Vec<f64>,
    pub(super) pieces: Vec<Piece>,
    /// The rows on which `S` has a slope, in ascending order.
    pub(super) active: Vec<usize>,
    /// On every row, the directions of the bias that the active rows fix, at the size of the kernel.
    pub(super) basis: Mat<f64>,
    /// Whether those directions make up all of a row's bias.
    pub(super) is_seen: Vec<bool>,
}

impl<'a> Local<'a> {
    /// Each `R` is raised to `least_resistance` times the row's `K_ii`. A rough fit needs some, as it
    /// can have more rows on kinks than the kernel has room for.
    pub fn new(part: &'a Part<'a>, gram: &'a dyn Gram, fit: &'a Checked, least_resistance: f64) -> Self {
        let diagonal = gram.diagonal();
        let mut pieces = pieces(part, fit, &diagonal);
        for (piece, k) in pieces.iter_mut().zip(&diagonal) {
            piece.resistance = piece.resistance.max(least_resistance * k);
        }
        let active: Vec<usize> =
            (0..part.len()).filter(|&i| NEGLIGIBLE_SLOPE * pieces[i].resistance < pieces[i].rho).collect();
        let (basis, is_seen) = seen_bias(part, &active, &diagonal);
        Self { part, gram, fit, diagonal, pieces, active, basis, is_seen }
    }

    /// `ψ` in [`Local::basis`], with a column for each of these rows.
    pub(super) fn bias_columns(&self, rows: &[usize]) -> Mat<f64> {
        Mat::from_fn(self.basis.ncols(), rows.len(), |j, k| self.basis[(rows[k], j)])
    }
}

fn pieces(part: &Part<'_>, fit: &Checked, diagonal: &[f64]) -> Vec<Piece> {
    let (loss, kinks, knots) = (part.loss, kinks(part.loss), part.loss.knots());
    let slopes: Vec<f64> = fit.a().iter().enumerate().map(|(i, &a)| part.slope_of(i, a)).collect();
    let steepest = Some(max_abs(&slopes)).filter(|&steepest| steepest > 0.0).unwrap_or(1.0);
    let doubt = ON_KNOT * part.unit + 2.0 * fit.largest_error();
    let piece = |i: usize| {
        let (u, t, c) = (part.sign(i) * fit.residuals()[i], slopes[i], part.c[i]);
        let rho = diagonal[i].max(part.unit / (c * steepest));
        // How far `v = u + ρα` lies inside the stretch of `S` that a kink covers.
        let depth = |&(kink, ends): &(f64, Interval)| {
            (u - kink + rho * c * (t - ends.low)).min(kink - u + rho * c * (ends.high - t))
        };
        let depth = kinks.iter().map(depth).fold(f64::NEG_INFINITY, f64::max);
        if depth > doubt {
            return Piece { state: State::Kink, resistance: 0.0, is_on_knot: false, rho };
        }
        let sides = match knots.iter().find(|&knot| (u - knot).abs() <= doubt) {
            Some(knot) => Interval::between(loss.curvature(knot - doubt), loss.curvature(knot + doubt)),
            None => Interval::point(loss.curvature(u)),
        };
        let state = match sides.low > 0.0 {
            true => State::Curved,
            false if rho * c * t.abs() <= doubt => State::Inside,
            false => State::Saturated,
        };
        let is_on_knot = depth >= -doubt || sides.low < 0.99 * sides.high;
        Piece { state, resistance: 1.0 / (c * sides.low), is_on_knot, rho }
    };
    (0..part.len()).map(piece).collect()
}

fn seen_bias(part: &Part<'_>, active: &[usize], diagonal: &[f64]) -> (Mat<f64>, Vec<bool>) {
    let whole = part.span.orthonormal.as_ref();
    let spectrum =
        Spectrum::new(linalg::cross_product(linalg::scaled_rows(whole, active, |_| 1.0).as_ref()).as_ref(), SEEN);
    let unseen = linalg::product(whole, spectrum.null_space());
    let is_seen = |i: usize| unseen.row(i).squared_norm_l2() <= SEEN * whole.row(i).squared_norm_l2();

    let mut sizes: Vec<f64> = gather(diagonal, active).into_iter().filter(|&size| size > 0.0).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    let whitening = spectrum.whitening();
    let scale = sizes.get(sizes.len() / 2).unwrap_or(&1.0) * active.len() as f64 / whitening.ncols().max(1) as f64;
    (linalg::product(whole, whitening.as_ref()) * scale.sqrt(), (0..part.len()).map(is_seen).collect())
}

impl Local<'_> {
    /// How `f` moves on every row, as the coefficients of some `rows` move by `a` and the bias by `b` along its basis.
    pub(super) fn change(&self, rows: &[usize], a: &[f64], b: &[f64]) -> Vec<f64> {
        let all: Vec<usize> = (0..self.part.len()).collect();
        let mut change = self.gram.product(&all, rows, a, Precision::Double).values;
        add_scaled(&mut change, 1.0, &linalg::apply(self.basis.as_ref(), b));
        change
    }
}
