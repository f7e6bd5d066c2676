//! Numbers and tables for a person to read.

use super::console::harmless;
pub(super) use crate::names::counted;
pub(super) use crate::numeric::rounded;

/// A bound is multiplied by this before it is shown to two digits, so that rounding cannot understate it.
pub(super) const UPWARDS: f64 = 1.05;

/// A name and its value, as a line of a summary.
pub(super) type Fact = (&'static str, String);

pub(super) fn with_parameters(name: &str, parameters: &[(&str, f64)]) -> String {
    parameters.iter().fold(name.to_owned(), |text, (name, value)| format!("{text}, {name} {}", rounded(*value, 6)))
}

pub(super) fn listing(facts: &[Fact]) -> String {
    columns(&facts.iter().map(|(name, value)| vec![(*name).to_owned(), value.clone()]).collect::<Vec<_>>())
}

/// Indented lines, with the cells aligned.
pub(super) fn columns(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| harmless(cell)).collect()).collect();
    let width = |k: usize| rows.iter().map(|row| row[k].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().enumerate().map(|(k, cell)| format!("  {cell:<0$}", width(k))).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
