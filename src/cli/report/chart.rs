//! One figure, as inline SVG.

use maud::{Markup, html};

use super::axis::Axis;

const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 310.0;
const TOP: f64 = 8.0;
const RIGHT: f64 = WIDTH - 14.0;
const BOTTOM: f64 = HEIGHT - 42.0;
/// About the width of a digit.
const DIGIT: f64 = 7.5;
const MAX_LABEL: usize = 36;
/// More points than this are thinned out.
const MAX_POINTS: usize = 2500;
pub(super) const INK: &str = "#1c2430";

/// Okabe and Ito's colours, which tell apart under any colour vision. Later classes repeat them.
const CATEGORIES: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#b8a800"];
/// From low to high.
pub(super) const LEVELS: [&str; 8] =
    ["#3b1d6e", "#3c4a94", "#2f72a0", "#22969a", "#3cb583", "#80c95c", "#c5d13c", "#f2d338"];

pub(super) fn category(index: usize) -> &'static str {
    CATEGORIES[index % CATEGORIES.len()]
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
    pub colour: &'static str,
}

pub(super) struct Chart {
    pub x: Axis,
    pub y: Axis,
    left: f64,
    layers: Vec<Markup>,
    legend: Vec<(&'static str, String)>,
    is_thinned: bool,
}

fn tidy(position: f64) -> String {
    format!("{position:.1}")
}

impl Chart {
    pub fn new(x: Axis, y: Axis) -> Self {
        let digits = y.ticks().iter().map(|mark| mark.1.len()).max().unwrap_or(0).max(4);
        Self { x, y, left: 26.0 + DIGIT * digits as f64, layers: Vec::new(), legend: Vec::new(), is_thinned: false }
    }

    /// Linear axes that hold all the points.
    pub fn around(points: &[Point], x_label: impl Into<String>, y_label: impl Into<String>) -> Self {
        Self::new(
            Axis::linear(x_label, points.iter().map(|point| point.x)),
            Axis::linear(y_label, points.iter().map(|point| point.y)),
        )
    }

    fn across(&self, share: f64) -> f64 {
        self.left + share * (RIGHT - self.left)
    }

    fn down(share: f64) -> f64 {
        BOTTOM - share * (BOTTOM - TOP)
    }

    fn place(&self, x: f64, y: f64) -> Option<[f64; 2]> {
        let [x, y] = [self.x.share(x), self.y.share(y)];
        (x.is_finite() && y.is_finite()).then(|| [self.across(x.clamp(0.0, 1.0)), Self::down(y.clamp(0.0, 1.0))])
    }

    /// Of very many points, keeps one of each colour in each small square, so that no stray one is lost.
    pub fn scatter(mut self, points: &[Point]) -> Self {
        let mut placed: Vec<_> =
            points.iter().filter_map(|point| Some((self.place(point.x, point.y)?, point.colour))).collect();
        self.is_thinned = placed.len() > MAX_POINTS;
        if self.is_thinned {
            let mut taken = std::collections::BTreeSet::new();
            placed.retain(|&(at, colour)| taken.insert((at.map(|at| (at / 4.0) as i32), colour)));
        }
        let radius = if placed.len() > 400 { 1.9 } else { 2.9 };
        self.layers.push(html! {
            g fill-opacity="0.7" { @for ([x, y], colour) in placed { circle cx=(tidy(x)) cy=(tidy(y)) r=(radius) fill=(colour) {} } }
        });
        self
    }

    /// A large point that says `tip` under the pointer, with a ring if it is chosen.
    pub fn mark(mut self, Point { x, y, colour }: Point, tip: &str, is_chosen: bool) -> Self {
        self.layers.extend(self.place(x, y).map(|[x, y]| html! {
            circle cx=(tidy(x)) cy=(tidy(y)) r="5.5" fill=(colour) { title { (tip) } }
            @if is_chosen { circle cx=(tidy(x)) cy=(tidy(y)) r="10" fill="none" stroke=(category(1)) stroke-width="2.5" {} }
        }));
        self
    }

    pub fn line(mut self, points: impl Iterator<Item = (f64, f64)>) -> Self {
        let corners: Vec<String> =
            points.filter_map(|(x, y)| self.place(x, y)).map(|at| at.map(tidy).join(",")).collect();
        self.layers.push(html! { polyline points=(corners.join(" ")) fill="none" stroke=(INK) stroke-width="1.5" {} });
        self
    }

    /// Fills the frame with rows of equal cells, from the bottom up.
    pub fn shade(mut self, rows: &[&[&'static str]]) -> Self {
        let mut strips = Vec::new();
        for (j, row) in rows.iter().enumerate() {
            let ([bottom, top], mut start) = ([j, j + 1].map(|j| Self::down(j as f64 / rows.len() as f64)), 0);
            for run in row.chunk_by(|a, b| a == b) {
                let [left, right] = [start, start + run.len()].map(|i| self.across(i as f64 / row.len() as f64));
                strips.push(html! { path d=(format!("M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}z")) fill=(run[0]) {} });
                start += run.len();
            }
        }
        self.layers.push(html! { g opacity="0.25" shape-rendering="crispEdges" { @for strip in strips { (strip) } } });
        self
    }

    pub fn legend(self, entries: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        Self { legend: entries.into_iter().collect(), ..self }
    }

    pub fn figure(self, title: &str, caption: &str) -> Markup {
        let cut = |label: &str| match label.char_indices().nth(MAX_LABEL) {
            Some((end, _)) => format!("{}…", &label[..end]),
            None => label.to_owned(),
        };
        html! {
            figure {
                h3 { (title) }
                svg viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) role="img" aria-label=(title) font-size="13" fill=(INK) text-anchor="middle" {
                    @for (share, text) in self.x.ticks() {
                        @let x = tidy(self.across(share));
                        path d=(format!("M{x} {TOP}V{BOTTOM}")) stroke="#e6e9ee" {}
                        text x=(x) y=(BOTTOM + 16.0) { (text) }
                    }
                    @for (share, text) in self.y.ticks() {
                        @let y = tidy(Self::down(share));
                        path d=(format!("M{} {y}H{RIGHT}", self.left)) stroke="#e6e9ee" {}
                        text x=(self.left - 5.0) y=(y) dy="4.5" text-anchor="end" { (text) }
                    }
                    @for layer in &self.layers { (layer) }
                    path d=(format!("M{} {TOP}V{BOTTOM}H{RIGHT}", self.left)) fill="none" stroke="#8a94a3" {}
                    text x=(self.across(0.5)) y=(HEIGHT - 6.0) { (cut(&self.x.label)) }
                    text transform=(format!("translate(13 {}) rotate(-90)", Self::down(0.5))) { (cut(&self.y.label)) }
                }
                figcaption {
                    ul.legend { @for (colour, name) in &self.legend { li { i style=(format!("background:{colour}")) {} (name) } } }
                    p { (caption) @if self.is_thinned { " Points that would cover each other are left out." } }
                }
            }
        }
    }
}
