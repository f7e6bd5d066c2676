//! Finds a table's delimiter, title and header from its first lines.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::numbers::parse;
use crate::io::Decimal;
use crate::io::source::HEAD_LINES;

/// Commas come last: in a tie, they are decimal commas.
const DELIMITERS: [u8; 4] = *b"\t;|,";

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub delimiter: u8,
    pub line_end: u8,
    /// How many cells most rows have.
    pub width: usize,
}

/// How many cells the widest of these lines can have.
pub(super) fn most_cells(head: &[u8], line_end: u8) -> usize {
    let cells = |line: &[u8]| DELIMITERS.map(|delimiter| 1 + line.iter().filter(|&&byte| byte == delimiter).count());
    head.split(|&byte| byte == line_end).flat_map(cells).max().unwrap_or(0)
}

impl Layout {
    pub fn of(head: &[u8], line_end: u8) -> Self {
        let candidate = |delimiter: u8| {
            let layout = Self { delimiter, line_end, width: 1 };
            let mut widths: Vec<usize> = layout.sample(head).iter().map(Vec::len).filter(|&width| width > 1).collect();
            widths.sort_unstable();
            let commonest = widths.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
            commonest.map_or((0, layout), |run| (run.len(), Self { width: run[0], ..layout }))
        };
        let single = Self { delimiter: b',', line_end, width: 1 };
        let rows = single.sample(head).len();
        let fitting = DELIMITERS.into_iter().rev().map(candidate).filter(|&(agreeing, _)| 3 * agreeing > rows);
        // A title may hold one delimiter by chance, so nearly all rows count as all.
        fitting.max_by_key(|&(agreeing, _)| agreeing.min(rows * 4 / 5)).map_or(single, |(_, layout)| layout)
    }

    pub fn reader<R: std::io::Read>(self, bytes: R) -> csv::Reader<R> {
        // With a fixed terminator the reader's line count is exact; trimming removes the CR of CRLF.
        let terminator = csv::Terminator::Any(self.line_end);
        csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .terminator(terminator)
            .has_headers(false)
            .flexible(true)
            .from_reader(bytes)
    }

    /// The rows of `head` that are not blank.
    pub fn sample(self, head: &[u8]) -> Vec<Vec<String>> {
        let tidied = |record: csv::ByteRecord| {
            record.iter().map(|cell| composed(tidy(&String::from_utf8_lossy(cell))).into_owned()).collect()
        };
        let rows = self.reader(head).into_byte_records().map_while(Result::ok).map(tidied);
        rows.filter(|row: &Vec<String>| row.iter().any(|cell| !cell.is_empty())).take(HEAD_LINES).collect()
    }

    /// Whether a row above the header is a title or a comment.
    pub fn is_title(self, row: &[String]) -> bool {
        let filled = row.iter().filter(|cell| !cell.is_empty()).count();
        let is_lone = filled == 1 && !row[0].is_empty() && self.width > 1;
        let is_short = row.len() != self.width && (row[0].starts_with('#') || 2 * row.len() < self.width);
        !is_number(&row[0]) && (is_lone || is_short)
    }
}

/// A cell without the spaces around it, nor the quotes that such spaces hid from the CSV reader.
pub(super) fn tidy(cell: &str) -> &str {
    let trimmed = cell.trim();
    let unquoted = || trimmed.strip_prefix('"')?.strip_suffix('"');
    if cell.starts_with(' ') { unquoted().unwrap_or(trimmed) } else { trimmed }
}

/// An accent can be part of its letter or follow it, and the two look the same.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

fn is_number(cell: &str) -> bool {
    Decimal::ALL.iter().any(|&mark| parse(cell, mark).is_some())
}

/// A first row is data if it has numbers, and no word, above the columns of numbers.
pub(super) fn is_header(first: &[String], rest: &[Vec<String>]) -> bool {
    let is_numeric =
        |&k: &usize| 2 * rest.iter().filter(|row| row.get(k).is_some_and(|cell| is_number(cell))).count() > rest.len();
    let numeric = (0..first.len()).filter(|k| rest.is_empty() || is_numeric(k));
    let above_numbers: Vec<&String> = numeric.map(|k| &first[k]).filter(|cell| !cell.is_empty()).collect();
    let named: Vec<&String> = first.iter().filter(|cell| !cell.is_empty()).collect();
    // Pandas names columns 0, 1, 2, …
    let counts_up = named.len() > 2 && named.iter().enumerate().all(|(k, cell)| **cell == k.to_string());
    counts_up || above_numbers.is_empty() || !above_numbers.iter().all(|cell| is_number(cell))
}
