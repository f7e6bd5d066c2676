//! Fits along a sequence of `C`.

use crate::certificate::Certified;
use crate::model::Model;
use crate::problem::Problem;
use crate::solver::{FitError, Options};

impl Problem {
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
