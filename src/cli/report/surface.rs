//! The fitted function itself, over one feature or two.

use maud::Markup;

use super::axis::Axis;
use super::chart::{Chart, INK, LEVELS, Point, category};
use crate::cli::diagnose::Findings;
use crate::cli::text::rounded;
use crate::data::Features;
use crate::data::statistics::weighted_rows;
use crate::io::Schema;
use crate::kernel::KernelSpec;

const CURVE_POINTS: usize = 300;
const CELLS: usize = 150;
const MAX_LEGEND: usize = 8;

pub(super) fn figure(findings: &Findings<'_>, target: &str) -> Option<Markup> {
    let (problem, x) = (&findings.loaded.problem, findings.loaded.drawable.as_ref()?);
    let name = |k: usize| match &findings.loaded.schema {
        Schema::Table(table) if table.columns().len() == x.n_columns() => {
            table.columns().nth(k).unwrap_or_default().to_owned()
        }
        _ => format!("feature {}", k + 1),
    };
    let surface = Surface { findings, x, rows: weighted_rows(problem.weights()), target };
    let axis = |k: usize| Axis::linear(name(k), surface.rows.iter().map(|&row| x.row(row).get(k)));
    match x.n_columns() {
        _ if problem.formulation().kernel.spec() == Some(KernelSpec::Precomputed) => None,
        1 => surface.curve(axis(0)),
        _ => surface.regions(axis(0), axis(1)),
    }
}

struct Surface<'a> {
    findings: &'a Findings<'a>,
    x: &'a Features,
    rows: Vec<usize>,
    target: &'a str,
}

impl Surface<'_> {
    fn predict(&self, values: Vec<f64>) -> Option<Vec<f64>> {
        self.findings.diagnosis.fit.model().predict(&Features::dense(values, self.x.n_columns()).ok()?).ok()
    }

    fn y(&self) -> impl Iterator<Item = f64> {
        self.rows.iter().map(|&row| self.findings.loaded.problem.y()[row])
    }

    fn class_of(&self, label: f64) -> Option<usize> {
        self.findings.loaded.problem.formulation().classes.as_ref()?.position(label)
    }

    fn class_legend(&self) -> Option<Vec<(&'static str, String)>> {
        let classes = self.findings.loaded.problem.formulation().classes.as_ref()?;
        Some((0..classes.labels().len().min(MAX_LEGEND)).map(|class| (category(class), classes.name(class))).collect())
    }

    fn curve(&self, x: Axis) -> Option<Markup> {
        let grid: Vec<f64> = (0..=CURVE_POINTS).map(|k| x.at(k as f64 / CURVE_POINTS as f64)).collect();
        let height = |value: f64| self.class_of(value).map_or(value, |class| class as f64);
        let curve: Vec<f64> = self.predict(grid.clone())?.into_iter().map(height).collect();
        let point = |(&row, y): (&usize, f64)| Point {
            x: self.x.row(row).get(0),
            y: height(y),
            colour: category(self.class_of(y).unwrap_or(0)),
        };
        let points: Vec<Point> = self.rows.iter().zip(self.y()).map(point).collect();
        let chart = Chart::new(x, Axis::linear(self.target, self.y().map(height).chain(curve.iter().copied())));
        let legend = self.class_legend().unwrap_or_default().into_iter().chain([(INK, "prediction".into())]);
        Some(
            chart
                .scatter(&points)
                .line(grid.into_iter().zip(curve))
                .legend(legend)
                .figure("The fitted curve", "The points are the training rows."),
        )
    }

    fn regions(&self, x: Axis, y: Axis) -> Option<Markup> {
        let centre = |k: usize| (k as f64 + 0.5) / CELLS as f64;
        let grid = (0..CELLS * CELLS).flat_map(|k| [x.at(centre(k % CELLS)), y.at(centre(k / CELLS))]).collect();
        let levels = Axis::linear("", self.y());
        let colour = |value: f64| {
            self.class_of(value).map_or_else(
                || LEVELS[((levels.share(value) * LEVELS.len() as f64) as usize).min(LEVELS.len() - 1)],
                category,
            )
        };
        let cells: Vec<&str> = self.predict(grid)?.into_iter().map(colour).collect();
        let point = |(&row, y): (&usize, f64)| Point {
            x: self.x.row(row).get(0),
            y: self.x.row(row).get(1),
            colour: colour(y),
        };
        let points: Vec<Point> = self.rows.iter().zip(self.y()).map(point).collect();
        let level = |k: usize| (LEVELS[k], rounded(levels.at((k as f64 + 0.5) / LEVELS.len() as f64), 3));
        let (title, legend) = match self.class_legend() {
            Some(legend) => ("The fitted boundary", legend),
            None => ("The fitted surface", (0..LEVELS.len()).map(level).collect()),
        };
        let chart = Chart::new(x, y).shade(&cells.chunks(CELLS).collect::<Vec<_>>()).scatter(&points).legend(legend);
        Some(chart.figure(
            title,
            &format!("The shading is the predicted {}, and the points are the training rows.", self.target),
        ))
    }
}
