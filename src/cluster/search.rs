//! A search whose paths the workers follow.

use super::link::{Link, catching, or_unwind};
use super::message::{Change, Question, Sample, decode};
use super::problem::{Distributed, unwatched};
use crate::error::Result;
use crate::io::Description;
use crate::model::Coefficients;
use crate::numeric::gather;
use crate::problem::Problem;
use crate::solver::Options;
use crate::tune::{Dispatch, Farm, Means, Search, Start, Tuning, largest_sample};

impl Distributed {
    /// As [`Problem::tune`]. The largest sample that a search looks at is fetched, and copied to each
    /// worker; it is the result's `problem`. The chosen settings are fitted on all the rows.
    ///
    /// # Errors
    ///
    /// Fails as that does, on a loss of your own, and if the cluster fails.
    pub fn tune(&self, search: &Search, options: &Options) -> Result<Tuning> {
        let (keyed, rows) = (&self.keyed, largest_sample(&self.keyed));
        let on_all_rows = |Coefficients { a, b }| {
            let mut whole = vec![0.0; keyed.y().len()];
            rows.iter().zip(a).for_each(|(&row, a)| whole[row] = a);
            Coefficients { a: whole, b }
        };
        let fit = |chosen: &Problem, start: Start<'_>, options: &Options| {
            let problem = self.with(chosen.formulation().clone())?;
            problem.solve(|keyed| keyed.fit_starting(|part| start(part.classes).map(on_all_rows), options))
        };
        catching(|| {
            let (x, y, weights) =
                (self.register.rows.fetch(&rows), gather(keyed.y(), &rows), gather(keyed.weights(), &rows));
            let means = Means { farm: Some(self.register.rows.link.as_ref()), fit: &fit };
            Problem::of_checked_rows(self.formulation.clone(), x, y, weights)?.tune_by(
                means,
                search,
                &unwatched(options),
            )
        })
    }
}

impl Farm for Link {
    fn share(&self, sample: &Problem) -> Box<Dispatch> {
        let description = or_unwind(Description::of(sample.formulation(), Options::default().tol));
        let (x, y, weights) = (sample.x().clone(), sample.y().to_vec(), sample.weights().to_vec());
        let link = self.derive([Change::Sample(Box::new(Sample { description, x, y, weights }))]);
        Box::new(move |errands| {
            let answers = link.ask(errands.into_iter().map(|errand| (0, Question::Errand(Box::new(errand)))));
            answers.iter().map(|answer| or_unwind(decode(answer))).collect()
        })
    }
}
