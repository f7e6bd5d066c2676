//! Numbers and tables for a person to read.

use super::console::harmless;
pub(super) use crate::names::counted;
pub(super) use crate::numeric::rounded;
use crate::numeric::to_digits;

/// A name and its value, as a line of a summary.
pub(super) type Fact = (&'static str, String);

/// To two digits, and never less than it is.
pub(super) fn upper_bound(value: f64) -> String {
    let nearest = to_digits(value, 2);
    let last_digit = 10_f64.powf(nearest.log10().floor() - 1.0);
    format!("{:.1e}", if nearest < value { nearest + last_digit } else { nearest })
}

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

#[test]
fn a_bound_is_rounded_up_by_no_more_than_its_last_digit() {
    let shown = [8.8286e-5, 8.86e-5, 9.91e3, 1.001, 2e-7, 0.0].map(upper_bound);
    assert_eq!(shown, ["8.9e-5", "8.9e-5", "1.0e4", "1.1e0", "2.0e-7", "0.0e0"]);
}
