//! Fits along a sequence of `C`.

use crate::certificate::Certified;
use crate::error::Error;
use crate::loss::kinks;
use crate::model::{Machine, Model};
use crate::problem::Problem;
use crate::solver::{FitError, Options};

/// [`Problem::fit_without_slack`] raises `C` by this factor, this many times.
const GROWTH: f64 = 1000.0;
const RAISES: i32 = 4;

impl Problem {
    /// The fit at an infinite `C`, such as the hinge's hard margin. `C` is raised until no
    /// coefficient is at its bound, since from there on the fit is the same. The model holds that `C`.
    ///
    /// # Errors
    ///
    /// As for [`Problem::fit_with`], under a loss with no kink, and if 10¹² times this problem's `C` still leaves slack.
    pub fn fit_without_slack(&self, options: &Options) -> Result<Certified, FitError> {
        if kinks(self.formulation().loss.as_ref()).is_empty() {
            return Err(Error::Settings("an infinite C needs a loss with a kink; use a finite C".into()).into());
        }
        let slopes = self.formulation().loss.dual_box();
        let steepest = if slopes.low < 0.0 { slopes.high.min(-slopes.low) } else { slopes.high };
        for fit in self.c_path((1..=RAISES).map(|k| self.formulation().c * GROWTH.powi(k)), options) {
            let model = fit.as_ref().map(Certified::model);
            let has_slack = model.is_ok_and(|model| {
                let bound = |j: usize| model.formulation().c * self.weights()[model.support_rows()[j]] * steepest;
                model.machines().iter().flat_map(Machine::terms).any(|(j, a)| a.abs() >= 0.99 * bound(j))
            });
            if !has_slack {
                return fit;
            }
        }
        Err(Error::Settings(
            "an infinite C needs a fit with no loss, and this kernel gives none; use a finite C".into(),
        )
        .into())
    }

    /// A fit for each `C` in turn, each starting from the last that was certified. Rising values,
    /// a few times apart, gain the most.
    ///
    /// ```
    /// use representer::{Options, Problem};
    ///
    /// let problem = Problem::builder(&[[0.0], [1.0], [2.0]], [0.5, 2.2, 1.0]).build()?;
    /// let path: Vec<_> = problem.c_path([0.1, 1.0, 10.0], &Options::default()).collect::<Result<_, _>>()?;
    /// assert!(path.is_sorted_by_key(|fit| fit.certificate().objective()));
    /// # Ok::<(), representer::FitError>(())
    /// ```
    pub fn c_path(
        &self,
        values: impl IntoIterator<Item = f64>,
        options: &Options,
    ) -> impl Iterator<Item = Result<Certified, FitError>> {
        let mut last: Option<Model> = None;
        values.into_iter().map(move |c| {
            let problem = self.with_c(c)?;
            let fit =
                last.as_ref().map_or_else(|| problem.fit_with(options), |last| problem.fit_from(last, options))?;
            last = Some(fit.model().clone());
            Ok(fit)
        })
    }
}
