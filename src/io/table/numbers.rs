//! Numbers with either decimal mark.

use super::cells::Cells;
use crate::error::{Place, Result};
use crate::io::Decimal;
use crate::io::source::quoted;

pub(super) fn parse(cell: &str, mark: Decimal) -> Option<f64> {
    match mark {
        Decimal::Point => cell.parse().ok(),
        Decimal::Comma if cell.contains('.') => None,
        Decimal::Comma => cell.replacen(',', ".", 1).parse().ok(),
    }
}

/// Whether a cell is a number, perhaps dressed up as in `$1,200` or `5 %`.
pub(super) fn looks_numeric(cell: &str, mark: Decimal) -> bool {
    let is_dressing = |c: char| c.is_whitespace() || "$€£¥%+-−()".contains(c);
    let bare = || cell.trim_matches(is_dressing);
    parse(cell, mark).is_some()
        || (bare().starts_with(|c: char| c.is_ascii_digit())
            && bare().chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || ".,'".contains(c)))
}

/// Whether the mark in this number could as well be a thousands separator.
fn could_group_thousands(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+']).split_once(['.', ',']).is_some_and(|(whole, fraction)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && fraction.len() == 3
            && fraction.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// The decimal mark that the cells use, or `None` if no cell has one.
pub(super) fn decimal_mark(cells: &Cells, delimiter: u8, place: &Place) -> Result<Option<Decimal>> {
    if delimiter == b',' {
        return Ok(Some(Decimal::Point));
    }
    let customary = if delimiter == b';' { Decimal::Comma } else { Decimal::Point };
    let (mut points, mut commas, mut doubtful, mut any) = (0, 0, None, false);
    for (row, cell) in (0..cells.len()).flat_map(|row| (0..cells.width).map(move |k| (row, cells.get(row, k)))) {
        let mark = if cell.contains(',') { Decimal::Comma } else { Decimal::Point };
        if !cell.contains(['.', ',']) || parse(cell, mark).is_none() {
            continue;
        }
        any = true;
        match mark {
            _ if could_group_thousands(cell) => doubtful = doubtful.or((mark != customary).then_some((row, cell))),
            Decimal::Point => points += 1,
            Decimal::Comma => commas += 1,
        }
    }
    match doubtful {
        _ if points + commas > 0 => Ok(Some(if commas > points { Decimal::Comma } else { Decimal::Point })),
        None => Ok(any.then_some(customary)),
        Some((row, cell)) => Err(place.line(cells.lines[row]).error(format!(
            "{} could be a fraction or a whole number with a thousands separator; \
             pass --decimal point or --decimal comma, and write numbers without separators",
            quoted(cell)
        ))),
    }
}
