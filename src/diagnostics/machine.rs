//! The diagnosis of one regression, or of one contest between two classes.

use super::Request;
use super::deletion::{Deletion, deletions};
use super::derivatives::{Derivative, Variable, derivative};
use super::exactness::find_exact;
use super::inverse::{Inverse, Method};
use super::local::{Local, State};
use crate::loss::Task;
use crate::numeric::gather;
use crate::solver::Control;

/// Rows that have no estimate are refitted unasked, if their number times rows² is at most this.
const CHEAP_REFITS: usize = 200_000_000;

/// One training row in one machine.
#[derive(Clone, Copy, Debug)]
pub struct RowDiagnosis {
    /// The row's position in the input.
    pub row: usize,
    /// `f`.
    pub fitted: f64,
    /// `y − f`, where the two classes are −1 and 1.
    pub residual: f64,
    /// The paper's `η`: the pseudo-residual `y − f + K_ii·a`, or the pseudo-margin `K_ii·α − y·f`.
    pub pseudo_residual: f64,
    /// The signed coefficient `a`. It is also the derivative of the objective by the row's target.
    pub coefficient: f64,
    /// Where the row lies on its loss.
    pub state: State,
    /// Whether it lies between two states, where derivatives are one-sided. It is given the less active one.
    pub is_on_knot: bool,
    /// `∂f/∂y`, from 0 to 1. Equal or dependent rows on a kink share theirs by weight.
    pub leverage: f64,
    /// `f` here, if the row is left out.
    pub loo: f64,
    /// Whether that is what a refit gives. If not it is an estimate, which can be far off.
    pub is_loo_exact: bool,
}

impl RowDiagnosis {
    /// How far the row pulls the fit at itself.
    pub fn influence(&self) -> f64 {
        (self.fitted - self.loo).abs()
    }
}

/// The diagnosis of one machine.
#[derive(Clone, Debug)]
pub struct MachineDiagnosis {
    /// The negative and the positive class.
    pub classes: Option<[usize; 2]>,
    /// The machine's rows that have weight, in the order of the input.
    pub rows: Vec<RowDiagnosis>,
    /// The degrees of freedom: the sum of the leverages.
    pub df: f64,
    /// Present if `M` was too large to factor. `df` is then an estimate, and so are the leverages.
    pub df_standard_error: Option<f64>,
    /// Whether some rows on kinks are equal or dependent. They count by their rank, which lies
    /// between the left and the right derivative.
    pub has_tied_rows: bool,
    /// Whether the active rows fix the whole bias. If not, `df` leaves the rest of it out.
    pub is_bias_fixed: bool,
    /// By `C`, by `ε` and `γ` where they apply, and by the targets that were asked for.
    pub derivatives: Vec<Derivative>,
}

impl MachineDiagnosis {
    /// Also gives the positions in `rows` that are to be refitted.
    pub(super) fn new(inverse: &Inverse<'_>, request: &Request<'_>, control: &Control<'_>) -> (Self, Vec<usize>) {
        let local @ Local { part, fit, pieces, diagonal, .. } = inverse.local;
        let mut freedoms = inverse.freedoms(|i| fit.a()[i] != 0.0);
        let (df, df_standard_error) = inverse.df_from(&mut freedoms, control);
        let mut deletions = deletions(local, &freedoms);
        deletions.sort_unstable_by_key(|deletion| deletion.row);
        let is_exact = find_exact(inverse, &deletions);
        let one_row = |(&Deletion { row, index: i, value, .. }, &is_loo_exact): (&Deletion, &bool)| {
            let (share, residual) = (part.share(i, row), fit.residuals()[i]);
            let (fitted, coefficient) = (part.y[i] - residual, share * fit.a()[i]);
            let pseudo_residual = match part.task() {
                Task::Regression => residual + diagonal[i] * coefficient,
                Task::Classification => part.y[i] * (diagonal[i] * coefficient - fitted),
            };
            let (state, is_on_knot, leverage) = (pieces[i].state, pieces[i].is_on_knot, share * freedoms[i].leverage);
            RowDiagnosis {
                row,
                fitted,
                residual,
                pseudo_residual,
                coefficient,
                state,
                is_on_knot,
                leverage,
                loo: value,
                is_loo_exact,
            }
        };

        let indices: Vec<usize> = deletions.iter().map(|deletion| deletion.index).collect();
        let targets = request.targets.iter().map(|&row| Variable::Target(row));
        let derivatives =
            [Variable::C, Variable::Epsilon, Variable::Gamma].into_iter().chain(targets).filter_map(|by| {
                let found = derivative(inverse, by, control)?;
                Some(Derivative { fitted: gather(&found.fitted, &indices), ..found })
            });
        let has_dependents = matches!(&inverse.method, Method::Exact(factor) if !factor.dependents().is_empty());
        let diagnosis = Self {
            classes: part.classes,
            rows: deletions.iter().zip(&is_exact).map(one_row).collect(),
            df,
            df_standard_error,
            has_tied_rows: has_dependents
                || (0..part.len()).any(|i| pieces[i].state == State::Kink && part.members[i].len() > 1),
            is_bias_fixed: local.is_seen.iter().all(|&is_seen| is_seen),
            derivatives: derivatives.collect(),
        };

        let unknown = deletions.iter().filter(|deletion| deletion.push.is_none()).count();
        let is_cheap = unknown.saturating_mul(part.len().pow(2)) <= CHEAP_REFITS;
        let is_wanted = |&k: &usize| !is_exact[k] && (request.exact_loo || (is_cheap && deletions[k].push.is_none()));
        (diagnosis, (0..deletions.len()).filter(is_wanted).collect())
    }
}
