//! Figures with a point for each training row.

use maud::{Markup, html};

use super::chart::{Chart, Point, category};
use crate::cli::diagnose::Findings;
use crate::diagnostics::{MachineDiagnosis, RowDiagnosis, State};
use crate::problem::Classes;

/// Above this many classes their table is left out.
const MAX_CLASSES: usize = 30;

fn colour(state: State) -> &'static str {
    match state {
        State::Inside => "#9aa3b0",
        State::Kink => category(1),
        State::Curved => category(2),
        State::Saturated => category(0),
    }
}

/// The first machine stands for all.
struct Shown<'a> {
    findings: &'a Findings<'a>,
    machine: &'a MachineDiagnosis,
}

pub(super) fn figures(findings: &Findings<'_>, target: &str) -> Vec<Markup> {
    let shown = Shown { findings, machine: &findings.diagnosis.machines[0] };
    let first = match &findings.loaded.problem.formulation().classes {
        Some(classes) => confusion(findings, classes).into_iter().chain([shown.margins()]).collect(),
        None => vec![shown.fitted(target)],
    };
    [first, vec![shown.residuals(), shown.leverages(), shown.map()]].concat()
}

impl Shown<'_> {
    fn points(&self, place: impl Fn(&RowDiagnosis) -> [f64; 2]) -> Vec<Point> {
        let point = |row: &RowDiagnosis| Point { x: place(row)[0], y: place(row)[1], colour: colour(row.state) };
        self.machine.rows.iter().map(point).collect()
    }

    fn finish(&self, chart: Chart, points: &[Point], title: &str, caption: &str) -> Markup {
        let is_present = |state: &&State| self.machine.rows.iter().any(|row| row.state == **state);
        let legend = State::ALL.iter().filter(is_present).map(|&state| (colour(state), state.to_string()));
        let pair = self.machine.classes.zip(self.findings.loaded.problem.formulation().classes.as_ref());
        let scope = pair.map(|([negative, positive], all)| {
            format!(" The classes are {} (−1) and {} (1).", all.name(negative), all.name(positive))
        });
        chart.scatter(points).legend(legend).figure(title, &format!("{caption}{}", scope.unwrap_or_default()))
    }

    fn with_diagonal(chart: Chart) -> Chart {
        let ends = [chart.x.at(0.0).max(chart.y.at(0.0)), chart.x.at(1.0).min(chart.y.at(1.0))];
        chart.line(ends.into_iter().filter(|_| ends[0] < ends[1]).map(|end| (end, end)))
    }

    fn fitted(&self, target: &str) -> Markup {
        let points = self.points(|row| [row.fitted + row.residual, row.fitted]);
        let chart = Self::with_diagonal(Chart::around(&points, format!("observed {target}"), "fitted"));
        self.finish(chart, &points, "Fitted against observed", "A perfect fit would lie on the line.")
    }

    fn margins(&self) -> Markup {
        let points = self.points(|row| [row.fitted, row.loo].map(|f| f * (row.fitted + row.residual).signum()));
        let chart = Self::with_diagonal(Chart::around(&points, "margin", "margin if left out"));
        self.finish(
            chart,
            &points,
            "Margins",
            "A row under 0 is on the wrong side. Far below the line, it holds up its own fit.",
        )
    }

    fn residuals(&self) -> Markup {
        let points = self.points(|row| [row.fitted, row.residual]);
        let caption = if self.machine.classes.is_some() {
            "Each class lies on a line."
        } else {
            "A trend or a funnel is something that the model misses."
        };
        self.finish(Chart::around(&points, "fitted", "observed − fitted"), &points, "Residuals", caption)
    }

    fn leverages(&self) -> Markup {
        let points = self.points(|row| [self.findings.loaded.origin.lines[row.row] as f64, row.leverage]);
        let caption = "How far the fit follows each row's target. They add up to the degrees of freedom.";
        self.finish(Chart::around(&points, "line of the file", "leverage"), &points, "Leverages", caption)
    }

    /// Theorem 1 holds for any `ρ`. With one value of `ρ·c` for all, every row lies on the same curve.
    fn map(&self) -> Markup {
        let problem = &self.findings.loaded.problem;
        let (loss, is_regression) = (&problem.formulation().loss, self.machine.classes.is_none());
        let sign = |row: &RowDiagnosis| if is_regression { 1.0 } else { (row.fitted + row.residual).signum() };
        let slope =
            |row: &RowDiagnosis| sign(row) * row.coefficient / (problem.formulation().c * problem.weights()[row.row]);
        let (size, start) = (
            |of: &dyn Fn(&RowDiagnosis) -> f64| self.machine.rows.iter().map(|row| of(row).abs()).sum::<f64>(),
            f64::from(!is_regression),
        );
        let step = Some(size(&|row| row.residual) / size(&slope)).filter(|step| step.is_normal()).unwrap_or(1.0);
        let points = self.points(|row| [sign(row) * row.residual + step * slope(row) - start, slope(row)]);
        let chart = Chart::around(
            &points,
            if is_regression { "pseudo-residual" } else { "pseudo-margin" },
            "coefficient / (C × weight)",
        );
        let curve: Vec<_> = (0..=400)
            .map(|k| chart.x.at(f64::from(k) / 400.0))
            .map(|eta| (eta, loss.map(eta + start, step, 1.0).alpha))
            .collect();
        let caption = "At the optimum every row lies on this curve. Where it is level, a row's pull does not change.";
        self.finish(chart.line(curve.into_iter()), &points, "The map S̃", caption)
    }
}

fn confusion(findings: &Findings<'_>, classes: &Classes) -> Option<Markup> {
    let (count, problem) =
        (Some(classes.labels().len()).filter(|&count| count <= MAX_CLASSES)?, &findings.loaded.problem);
    let mut counts = vec![vec![0; count]; count];
    for row in (0..problem.y().len()).filter(|&row| problem.weights()[row] > 0.0) {
        counts[classes.position(problem.y()[row])?][classes.position(findings.diagnosis.prediction[row])?] += 1;
    }
    Some(html! {
        figure {
            h3 { "Fitted against observed" }
            .scroll { table {
                thead { tr { th {} @for class in 0..count { th { (classes.name(class)) } } } }
                @for (class, row) in counts.iter().enumerate() { tr { th { (classes.name(class)) } @for count in row { td { (count) } } } }
            } }
            figcaption { p { "Training rows, by their class (down) and the model's (across)." } }
        }
    })
}
