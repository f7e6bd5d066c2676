//! One self-contained HTML page on a fit, and on the search that led to it.
//!
//! It has no scripts and loads nothing. Every text from the data goes through maud, which escapes it.

mod axis;
mod chart;
mod rows;
mod search;
mod surface;

use std::io::Write;
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(super) use search::Searched;

use super::diagnose::Findings;
use super::summary::Summary;
use super::text::Fact;
use crate::error::Result;
use crate::io::{Schema, write_atomically};

pub(super) struct Report<'a> {
    pub summary: &'a Summary<'a>,
    pub findings: &'a Findings<'a>,
    pub searched: Option<Searched<'a>>,
}

impl Report<'_> {
    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |out| out.write_all(self.page().into_string().as_bytes()))
    }

    fn page(&self) -> Markup {
        let Self { summary, findings, searched } = self;
        let target = match &findings.loaded.schema {
            Schema::Table(table) => table.target(),
            Schema::Libsvm(_) => "target",
        };
        let of_search = searched.iter().flat_map(|searched| searched.facts.clone());
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (summary.heading()) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (summary.heading()) }
                    .panels.wide { (facts(summary.facts())) (facts(of_search.chain(findings.facts()).collect())) }
                    p { (summary.promise()) }
                    @for remark in findings.remarks() { p.remark { (remark) } }
                    @if let Some(searched) = searched { (section("The search", searched.figures())) }
                    (section("The fit", surface::figure(findings, target).into_iter().chain(rows::figures(findings, target)).collect()))
                    h2 { "What the fit depends on" }
                    .panels.wide { @for (title, rows) in findings.tables() { (table(title, &rows)) } }
                }
            }
        }
    }
}

fn facts(facts: Vec<Fact>) -> Markup {
    html! { dl { @for (name, value) in facts { dt { (name) } dd { (value) } } } }
}

fn section(title: &str, figures: Vec<Markup>) -> Markup {
    html! { h2 { (title) } .panels { @for figure in figures { (figure) } } }
}

fn table(title: &str, rows: &[Vec<String>]) -> Markup {
    html! {
        figure {
            h3 { (title) }
            .scroll { table {
                thead { tr { @for cell in &rows[0] { th { (cell) } } } }
                @for row in &rows[1..] { tr { @for cell in row { td { (cell) } } } }
            } }
        }
    }
}
