//! What a fit says of itself: degrees of freedom, leverages, leave-one-out values and derivatives.
//!
//! All come from one factorisation of the Jacobian of `a = S(z)`, `Ψᵀa = 0`, after the fit has been
//! finished exactly. So none depends on the tolerance.
//!
//! ```
//! use representer::diagnostics::Request;
//! use representer::loss::Piecewise;
//! use representer::{Options, Problem};
//!
//! let (x, y) = ([[0.0], [1.0], [2.0], [3.0], [4.0]], [0.1, 0.8, 0.9, 0.1, -0.7]);
//! let problem = Problem::builder(&x, y).loss(Piecewise::squared()).c(10.0).build()?;
//! let diagnosis = problem.diagnose(&Request::default(), &Options::default())?;
//! assert!(1.0 < diagnosis.df() && diagnosis.df() < 5.0);
//! assert!(diagnosis.is_loo_exact.iter().all(|&is_exact| is_exact));
//! # Ok::<(), representer::FitError>(())
//! ```

mod approximation;
mod criteria;
mod deletion;
mod derivatives;
mod exactness;
mod factor;
mod inverse;
mod local;
mod machine;
mod refit;

use nalgebra::DMatrix;
use rayon::prelude::*;

pub use criteria::Criteria;
pub(crate) use deletion::Deletion;
pub use derivatives::{Derivative, Variable};
pub(crate) use inverse::Inverse;
pub(crate) use local::Local;
pub use local::State;
pub use machine::{MachineDiagnosis, RowDiagnosis};

use crate::certificate::Certified;
use crate::error::{Error, Result};
use crate::gram;
use crate::loss::kinks;
use crate::model::Model;
use crate::problem::{Part, Problem};
use crate::solver::{Control, Finish, FitError, Options, Stop, conclude};

/// What to find out, beyond the usual.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// A fit of this problem to start from. It changes the time, not the result.
    pub start: Option<&'a Model>,
    /// Refit for each row whose leave-one-out value is only an estimate.
    pub exact_loo: bool,
    /// Regression rows by whose targets the whole fit is to be differentiated.
    pub targets: &'a [usize],
}

/// The diagnosis of a problem's optimum. Each vector has an entry for every row of the input.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The finished fit that these figures describe.
    pub fit: Certified,
    /// One for regression or two classes; else one for each pair of classes.
    pub machines: Vec<MachineDiagnosis>,
    /// The predicted value or label.
    pub prediction: Vec<f64>,
    /// The same from the model that is fitted without the row.
    pub loo_prediction: Vec<f64>,
    /// The decision values behind that, as [`Model::decision`] lays them out.
    pub loo_decision: DMatrix<f64>,
    /// Whether those are what a refit gives. If not they are estimates, which can be far off.
    pub is_loo_exact: Vec<bool>,
    /// The leverage, summed over the row's machines.
    pub leverage: Vec<f64>,
    /// The most that leaving the row out moves one of its machines there.
    pub influence: Vec<f64>,
    /// For regression.
    pub criteria: Option<Criteria>,
    /// What cut the refits or the estimate of `df` short, if anything did.
    pub stopped: Option<Stop>,
}

impl Problem {
    /// Solves exactly, and diagnoses the solution.
    ///
    /// # Errors
    ///
    /// As for [`Problem::fit_with`], and if a requested target is not a row of a regression.
    pub fn diagnose(&self, request: &Request<'_>, options: &Options) -> Result<Diagnosis, FitError> {
        options.validate()?;
        self.require_memory(options)?;
        if let Some(&row) =
            request.targets.iter().find(|&&row| row >= self.y().len() || self.formulation().classes.is_some())
        {
            return Err(
                Error::Row { row, cause: "only the target of a row in a regression has a derivative".into() }.into()
            );
        }
        options.with_threads(|options| self.diagnose_parts(request, &Control::new(options, self.n_parts())))?
    }

    fn diagnose_parts(&self, request: &Request<'_>, control: &Control<'_>) -> Result<Diagnosis, FitError> {
        let one_part = |index: usize| {
            let part = self.part(index);
            let gram = gram::between(part.kernel, part.rows(), part.centres());
            let start = request.start.and_then(|model| model.coefficients_for(&part));
            let (checked, stop) = control.solve(&part, gram.as_ref(), start, exact_finish(&part, control.options));
            let local = stop.is_none().then(|| Local::new(&part, gram.as_ref(), &checked, 0.0));
            let inverse = local.as_ref().and_then(|local| Inverse::new(local, control.memory(part.len())));
            ((checked.machine(&part), stop), inverse.map(|inverse| MachineDiagnosis::new(&inverse, request, control)))
        };
        let ((checked, stops), found): ((Vec<_>, Vec<_>), Vec<_>) =
            (0..self.n_parts()).into_par_iter().map(one_part).unzip();
        let stop = stops.into_iter().flatten().max();
        let fit = conclude(self, checked, stop)?;
        let found: Option<(Vec<_>, Vec<_>)> = found.into_iter().collect();
        let (mut machines, wanted) = found.ok_or_else(|| no_inverse(stop))?;
        refit::refit(self, &fit, &mut machines, &wanted, control);
        let is_cut_short = |(machine, wanted): (&MachineDiagnosis, &Vec<usize>)| {
            machine.df_standard_error.is_some() || wanted.iter().any(|&k| !machine.rows[k].is_loo_exact)
        };
        let stopped = control.stop().filter(|_| machines.iter().zip(&wanted).any(is_cut_short));
        Ok(Diagnosis::new(self, fit, machines, stopped)?)
    }
}

fn no_inverse(stop: Option<Stop>) -> Error {
    Error::Overflow(match stop {
        Some(why) => format!("{why} before the fit was finished exactly, so there are no diagnostics"),
        None => "the fit is too ill-conditioned to diagnose in this much memory; raise --memory, or lower C".into(),
    })
}

/// Kinks must be told from their neighbourhood. A smooth loss needs less, which saves many products.
fn exact_finish(part: &Part<'_>, options: &Options) -> Finish {
    let otherwise = match part.len() <= factor::Factor::max_rows(options.memory) {
        _ if !kinks(part.loss).is_empty() => 0.0,
        true => 1e-13,
        false => 1e-9,
    };
    let usual = Finish::usual(part, options.tol);
    Finish { polish: usual.polish.or(Some(otherwise)), ..usual }
}

impl Diagnosis {
    fn new(problem: &Problem, fit: Certified, machines: Vec<MachineDiagnosis>, stopped: Option<Stop>) -> Result<Self> {
        let (n, model) = (problem.y().len(), fit.model());
        let values = match fit.fitted_values().filter(|values| values.iter().all(|value| value.is_finite())) {
            Some(values) => DMatrix::from_column_slice(n, 1, values),
            None => model.values_on_scaled(problem.x())?,
        };
        // A machine that never saw a row is the same without it.
        let (mut loo, mut is_loo_exact, mut leverage, mut influence) =
            (values.clone(), vec![true; n], vec![0.0; n], vec![0.0_f64; n]);
        for (m, machine) in machines.iter().enumerate() {
            for found @ &RowDiagnosis { row, .. } in &machine.rows {
                loo[(row, m)] = found.loo;
                is_loo_exact[row] &= found.is_loo_exact;
                leverage[row] += found.leverage;
                influence[row] = influence[row].max(found.influence());
            }
        }
        let residuals = machines[0].rows.iter().map(|found| (found.residual, problem.weights()[found.row]));
        Ok(Self {
            criteria: machines[0].classes.is_none().then(|| Criteria::new(residuals, machines[0].df)),
            prediction: model.predictions_from(&values),
            loo_prediction: model.predictions_from(&loo),
            loo_decision: model.decisions_from(&loo),
            fit,
            machines,
            is_loo_exact,
            leverage,
            influence,
            stopped,
        })
    }

    /// The degrees of freedom, summed over the machines.
    pub fn df(&self) -> f64 {
        self.machines.iter().map(|machine| machine.df).sum()
    }

    /// The standard error of [`Diagnosis::df`], if that is an estimate.
    pub fn df_standard_error(&self) -> Option<f64> {
        self.machines.iter().filter_map(|machine| machine.df_standard_error).reduce(f64::hypot)
    }

    /// Up to `count` rows, by falling [`Diagnosis::influence`].
    pub fn most_influential(&self, count: usize) -> Vec<usize> {
        let mut rows: Vec<usize> = (0..self.influence.len()).filter(|&row| self.influence[row] > 0.0).collect();
        rows.sort_by(|&i, &j| self.influence[j].total_cmp(&self.influence[i]));
        rows.truncate(count);
        rows
    }
}
