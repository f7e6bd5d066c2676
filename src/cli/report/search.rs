//! Figures of a search.

use maud::Markup;

use super::axis::Axis;
use super::chart::{Chart, LEVELS, Point, category};
use crate::cli::text::{Fact, rounded};
use crate::tune::{Criterion, Parameter, Trial};

pub(in crate::cli) struct Searched<'a> {
    pub criterion: Criterion,
    pub trials: &'a [Trial],
    pub facts: Vec<Fact>,
}

fn value_of(trial: &Trial, parameter: Parameter) -> Option<f64> {
    trial.parameters.iter().find(|entry| entry.0 == parameter).map(|entry| entry.1)
}

fn tip(trial: &Trial) -> String {
    let values: Vec<String> =
        trial.parameters.iter().map(|(name, value)| format!("{name} {}", rounded(*value, 3))).collect();
    format!("{}: {}", values.join(", "), rounded(trial.score, 5))
}

impl Searched<'_> {
    pub(super) fn figures(&self) -> Vec<Markup> {
        // Worst first, so that the best are drawn on top.
        let sorted = |trials: &'_ [Trial]| {
            let mut usable: Vec<Trial> = trials.iter().filter(|trial| trial.score.is_finite()).cloned().collect();
            usable.sort_by(|a, b| a.is_chosen.cmp(&b.is_chosen).then(b.score.total_cmp(&a.score)));
            usable
        };
        let samples: Vec<_> =
            self.trials.chunk_by(|a, b| a.rows == b.rows).map(sorted).filter(|trials| !trials.is_empty()).collect();
        let against_df = samples.iter().filter(|trials| trials[0].df.is_some()).map(|trials| {
            self.against(
                trials,
                Axis::linear("degrees of freedom", trials.iter().filter_map(|trial| trial.df)),
                |trial| trial.df,
                "df",
            )
        });
        against_df.chain(samples.iter().map(|trials| self.over_the_grid(trials))).collect()
    }

    fn against(&self, trials: &[Trial], x: Axis, of: impl Fn(&Trial) -> Option<f64>, name: &str) -> Markup {
        let (label, scores) = (format!("criterion ({})", self.criterion), trials.iter().map(|trial| trial.score));
        let y = Axis::suiting(label, scores);
        let mark = |chart: Chart, trial: &Trial| {
            chart.mark(
                Point { x: of(trial).unwrap_or(f64::NAN), y: trial.score, colour: category(0) },
                &tip(trial),
                trial.is_chosen,
            )
        };
        trials.iter().fold(Chart::new(x, y), mark).figure(&format!("Criterion against {name}"), &caption(trials))
    }

    fn over_the_grid(&self, trials: &[Trial]) -> Markup {
        let axis = |parameter: Parameter| {
            Axis::suiting(parameter.as_str(), trials.iter().filter_map(|trial| value_of(trial, parameter)))
        };
        let varies = |&parameter: &Parameter| {
            trials.iter().any(|trial| value_of(trial, parameter) != value_of(&trials[0], parameter))
        };
        let Some(other) = Parameter::ALL[1..].iter().copied().find(varies) else {
            return self.against(trials, axis(Parameter::C), |trial| value_of(trial, Parameter::C), "C");
        };
        let mark = |chart: Chart, trial: &Trial| {
            let better = trials.iter().filter(|other| other.score < trial.score).count();
            let [x, y] = [Parameter::C, other].map(|parameter| value_of(trial, parameter).unwrap_or(f64::NAN));
            chart.mark(
                Point { x, y, colour: LEVELS[better * LEVELS.len() / trials.len()] },
                &tip(trial),
                trial.is_chosen,
            )
        };
        let chart = trials.iter().fold(Chart::new(axis(Parameter::C), axis(other)), mark);
        chart
            .legend([(LEVELS[0], "best".into()), (LEVELS[LEVELS.len() - 1], "worst".into())])
            .figure("Criterion over the grid", &caption(trials))
    }
}

fn caption(trials: &[Trial]) -> String {
    let choice = match trials.iter().find(|trial| trial.is_chosen) {
        None => "This sample narrowed the search.",
        Some(chosen) if trials.iter().any(|trial| trial.score < chosen.score) => {
            "The ring marks the choice, which refits made among the best."
        }
        Some(_) => "The ring marks the choice.",
    };
    let is_by_folds = trials.iter().all(|trial| trial.validation.is_some() && trial.df.is_some());
    format!(
        "Each point is one setting, tried on {} rows{}. {choice}",
        trials[0].rows,
        if is_by_folds { ", with df from four fifths of them" } else { "" }
    )
}
