//! LIBSVM data files: `label index:value …`, with absent features zero.

use std::io::BufRead;

use serde::{Deserialize, Serialize};

use crate::data::{Features, SparseRows, unusable};
use crate::error::{Place, Result};
use crate::io::limits::Limit;
use crate::io::source::{Source, as_text, quoted, unreadable};
use crate::memory::Growth;

/// The largest index that LIBSVM itself reads.
const MAX_INDEX: usize = i32::MAX as usize;

/// How the indices of a LIBSVM file map to columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LibsvmSchema {
    /// Whether the training file used index 0. If not, index 1 is the first column.
    zero_based: bool,
}

/// Whether the first lines hold `index:value` fields.
pub(in crate::io) fn is_libsvm(head: &[u8]) -> bool {
    let is_entry =
        |field: &str| field.split_once(':').is_some_and(|(index, _)| index == "qid" || index.parse::<u64>().is_ok());
    let text = String::from_utf8_lossy(head);
    let mut lines = text
        .split(['\n', '\r'])
        .map(|line| fields(line).take(2).collect::<Vec<_>>())
        .filter(|fields| !fields.is_empty());
    let is_label = |field: &str| field.replace(',', "").parse::<f64>().is_ok();
    // A line may hold a label alone, so the first one that holds more decides.
    lines.find(|fields| fields.len() > 1 || !is_label(fields[0])).is_some_and(|fields| match fields[..] {
        [first, second] => is_entry(second) && (is_label(first) || is_entry(first)),
        _ => is_entry(fields[0]) && !fields[0].contains([',', ';']),
    })
}

fn fields(line: &str) -> impl Iterator<Item = &str> {
    line.split('#').next().unwrap_or_default().split_ascii_whitespace()
}

/// Lines as they were written, with indices for columns.
pub(in crate::io) struct Lines {
    indexed: Features,
    pub labels: Vec<Option<f64>>,
    pub numbers: Vec<u64>,
    has_index_zero: bool,
    largest_index: usize,
}

pub(in crate::io) struct Reader {
    source: Source,
    line: u64,
    precomputed: bool,
}

impl Reader {
    pub fn new(source: Source, precomputed: bool) -> Self {
        Self { source, line: 0, precomputed }
    }

    pub fn place(&self) -> &Place {
        &self.source.place
    }

    /// The next rows, up to the `limit`.
    pub fn read(&mut self, limit: Limit) -> Result<Lines> {
        let (mut rows, mut labels, mut numbers) = (SparseRows::default(), Vec::new(), Vec::new());
        let (mut bytes, mut entries, mut has_index_zero, mut largest_index) = (Vec::new(), Vec::new(), false, 0);
        let mut growth = Growth::default();
        while limit.allows(labels.len(), rows.bytes()) {
            growth.reach(rows.bytes() + 32 * labels.len(), || format!("reading {}", self.place()))?;
            bytes.clear();
            if self
                .source
                .stream
                .read_until(self.source.line_end, &mut bytes)
                .map_err(|error| unreadable(self.place(), error))?
                == 0
            {
                break;
            }
            self.line += 1;
            // A comment may be in any encoding.
            let text = as_text(bytes.split(|&byte| byte == b'#').next().unwrap_or_default(), self.place(), self.line)?;
            if text.trim_ascii().is_empty() {
                continue;
            }
            labels.push(parse_line(text, &mut entries).map_err(|cause| self.place().line(self.line).error(cause))?);
            numbers.push(self.line);
            has_index_zero |= entries.first().is_some_and(|entry| entry.0 == 0);
            largest_index = entries.last().map_or(largest_index, |entry| entry.0.max(largest_index));
            rows.push(entries.iter().copied());
        }
        Ok(Lines { indexed: rows.finish(0), labels, numbers, has_index_zero, largest_index })
    }

    /// The schema of a training file, and its width.
    pub fn schema(&self, lines: &Lines) -> Result<(LibsvmSchema, usize)> {
        let is_misplaced = |&i: &usize| lines.indexed.row(i).get(0) != (i + 1) as f64;
        if self.precomputed
            && lines.has_index_zero
            && let Some(i) = (0..lines.numbers.len()).find(is_misplaced)
        {
            let cause =
                format!("a precomputed kernel's rows must be in order, so this one must start with 0:{}", i + 1);
            return Err(self.place().line(lines.numbers[i]).error(cause));
        }
        let zero_based = lines.has_index_zero && !self.precomputed;
        Ok((LibsvmSchema { zero_based }, lines.largest_index + usize::from(zero_based)))
    }

    /// The features, at least `width` wide.
    pub fn features(&self, lines: &Lines, schema: LibsvmSchema, width: usize) -> Features {
        schema.columns_of(&lines.indexed, self.precomputed, width)
    }
}

impl LibsvmSchema {
    pub(in crate::io) const ONE_BASED: Self = Self { zero_based: false };

    pub(super) const ZERO_BASED: Self = Self { zero_based: true };

    /// Turns rows with indices for columns into features, at least `width` wide.
    pub(super) fn columns_of(self, indexed: &Features, is_precomputed: bool, width: usize) -> Features {
        let mut rows = SparseRows::default();
        let first = usize::from(!self.zero_based);
        for row in indexed.rows() {
            // Index 0 is a precomputed row's number. Else, if training lacked it, it is one more
            // unseen feature, and goes after all that an index can name.
            let stray = (first == 1 && !is_precomputed).then(|| (MAX_INDEX, row.get(0)));
            rows.push(row.entries().filter_map(|(index, value)| Some((index.checked_sub(first)?, value))).chain(stray));
        }
        rows.finish(width)
    }

    /// The index that a column has in the file.
    pub(in crate::io) fn index_of(self, column: usize) -> usize {
        match self.zero_based {
            true => column,
            false if column == MAX_INDEX => 0,
            false => column + 1,
        }
    }
}

/// Fills `entries` in order of index, and returns the label if there is one.
fn parse_line(text: &str, entries: &mut Vec<(usize, f64)>) -> Result<Option<f64>, String> {
    let mut fields = text.split_ascii_whitespace().peekable();
    let label = fields
        .next_if(|field| !field.contains(':'))
        .map(|field| number(field).map_err(|fault| format!("the label {fault}")));
    parse_entries(fields.filter(|field| !field.starts_with("qid:")), entries)?;
    label.transpose()
}

/// Fills `entries` from `index:value` fields, in order of index.
pub(super) fn parse_entries<'a>(
    fields: impl Iterator<Item = &'a str>,
    entries: &mut Vec<(usize, f64)>,
) -> Result<(), String> {
    entries.clear();
    for field in fields {
        let parts = field.split_once(':').and_then(|(index, value)| Some((index.parse::<usize>().ok()?, value)));
        let Some((index, value)) = parts else {
            return Err(format!("{} is not of the form index:value; correct or remove it", quoted(field)));
        };
        if index > MAX_INDEX {
            return Err(format!("the index {index} is above the limit of {MAX_INDEX}; renumber the features"));
        }
        entries.push((index, number(value).map_err(|fault| format!("feature {index} {fault}"))?));
    }
    entries.sort_unstable_by_key(|entry| entry.0);
    match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(format!("the index {} is given twice; keep one", pair[0].0)),
        None => Ok(()),
    }
}

pub(super) fn number(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(value) => unusable(value).map_or(Ok(value), Err),
        Err(_) => Err(format!("is {}, which is not a number; write numbers as in 1.5 or 2e-3", quoted(text))),
    }
}
