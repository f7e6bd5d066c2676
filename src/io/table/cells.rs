//! Reads a table's names and cells as text.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, Chain, Cursor, Read};

use super::layout::{Layout, composed, is_header, most_cells, tidy};
use super::numbers::decimal_mark;
use crate::error::{Place, Result};
use crate::io::limits::{Limit, MAX_COLUMNS};
use crate::io::source::{Source, as_text, quoted, unreadable};
use crate::io::{DataOptions, Decimal, Header};
use crate::memory::Growth;
use crate::names::abridged;

/// Some rows of a table.
pub(in crate::io) struct Cells {
    text: String,
    ends: Vec<usize>,
    pub width: usize,
    /// The line on which each row starts.
    pub lines: Vec<u64>,
    pub decimal: Decimal,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..]) + size_of_val(&self.lines[..])
    }

    pub fn get(&self, row: usize, column: usize) -> &str {
        let index = row * self.width + column;
        &self.text[self.ends[index]..self.ends[index + 1]]
    }
}

type Stream = Chain<Box<dyn BufRead + Send + Sync>, Cursor<[u8; 1]>>;

pub(in crate::io) struct Reader {
    pub place: Place,
    /// Empty for a column that the header leaves unnamed.
    pub names: Vec<String>,
    /// The columns of each name, in lower case.
    by_name: HashMap<String, Vec<usize>>,
    pub has_header: bool,
    csv: csv::Reader<Stream>,
    record: csv::ByteRecord,
    records_read: u64,
    layout: Layout,
    decimal: Option<Decimal>,
}

impl Reader {
    /// A first row that holds one of `known_names` is a header, whatever it looks like.
    pub fn new(source: Source, options: &DataOptions, known_names: &[&str]) -> Result<Self> {
        if most_cells(&source.head, source.line_end) > MAX_COLUMNS {
            return Err(source
                .place
                .error(format!("a row has more than the limit of {MAX_COLUMNS} columns; use the LIBSVM format")));
        }
        let layout = Layout::of(&source.head, source.line_end);
        let sample = layout.sample(&source.head);
        let titles = sample.iter().take_while(|row| layout.is_title(row)).count();
        let Some((first, rest)) = sample[titles..].split_first() else {
            return Err(source.place.error("there is no table in the file"));
        };
        let known_names: HashSet<&str> = known_names.iter().copied().collect();
        let is_known = || first.iter().any(|cell| known_names.contains(cell.as_str()));
        let has_header =
            options.header.map_or_else(|| is_known() || is_header(first, rest), |header| header == Header::Yes);
        let names: Vec<String> =
            if has_header { first.clone() } else { (1..=first.len()).map(|k| k.to_string()).collect() };
        let mut by_name = HashMap::<String, Vec<usize>>::new();
        names.iter().enumerate().for_each(|(k, name)| by_name.entry(name.to_lowercase()).or_default().push(k));
        // A final line end lets every row's line be counted back from the one after it.
        let csv = layout.reader(source.stream.chain(Cursor::new([layout.line_end])));
        let (place, record, decimal) = (source.place, csv::ByteRecord::new(), options.decimal);
        let mut reader = Self { place, names, by_name, has_header, csv, record, records_read: 0, layout, decimal };
        for skipped in 0..titles + usize::from(has_header) {
            if let Some(line) = reader.next_record()?.filter(|_| skipped == titles) {
                as_text(reader.record.as_slice(), &reader.place, line)?;
            }
        }
        Ok(reader)
    }

    /// Moves to the next row that is not blank, and returns its line.
    fn next_record(&mut self) -> Result<Option<u64>> {
        while self.csv.read_byte_record(&mut self.record).map_err(|error| unreadable(&self.place, error.into()))? {
            self.records_read += 1;
            if self.record.iter().any(|cell| !tidy(&String::from_utf8_lossy(cell)).is_empty()) {
                let line_ends = 1 + self.record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
                return Ok(Some(self.csv.position().line().saturating_sub(line_ends).max(self.records_read)));
            }
        }
        Ok(None)
    }

    /// The next rows, up to the `limit`.
    pub fn read(&mut self, limit: Limit) -> Result<Cells> {
        let width = self.names.len();
        let mut cells = Cells { text: String::new(), ends: vec![0], width, lines: Vec::new(), decimal: Decimal::Point };
        let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut growth = Growth::default();
        while limit.allows(cells.len(), cells.bytes())
            && let Some(line) = self.next_record()?
        {
            growth.reach(cells.bytes(), || format!("reading {}", self.place))?;
            if self.record.len() < named || self.record.iter().skip(width).any(|cell| !cell.trim_ascii().is_empty()) {
                return Err(self.place.line(line).error(format!(
                    "the {1} has {width} cells, but this row has {0}; look for a missing or stray {2:?}, or an unclosed quote",
                    self.record.len(),
                    if self.has_header { "header" } else { "first row" },
                    char::from(self.layout.delimiter),
                )));
            }
            for column in 0..width {
                cells.text.push_str(&composed(tidy(as_text(
                    self.record.get(column).unwrap_or_default(),
                    &self.place,
                    line,
                )?)));
                cells.ends.push(cells.text.len());
            }
            cells.lines.push(line);
        }
        if self.decimal.is_none() {
            self.decimal = decimal_mark(&cells, self.layout.delimiter, &self.place)?;
        }
        Ok(Cells { decimal: self.decimal.unwrap_or(Decimal::Point), ..cells })
    }

    /// The column of this name: in the same letter case if there is one, else in any.
    pub fn find(&self, name: &str) -> Result<usize> {
        let name = &*composed(name.trim());
        let alike = self.by_name.get(&name.to_lowercase()).cloned().unwrap_or_default();
        let exact: Vec<usize> = alike.iter().copied().filter(|&k| self.names[k] == name).collect();
        let found = if exact.is_empty() { alike } else { exact };
        match found[..] {
            [column] => Ok(column),
            [] => Err(self.place.error(format!(
                "there is no column {}; the columns are {}",
                quoted(name),
                abridged(self.names.iter().map(|name| quoted(name)), 20)
            ))),
            _ => {
                Err(self.place.error(format!("{} columns are named {}; rename all but one", found.len(), quoted(name))))
            }
        }
    }

    pub fn place_of(&self, cells: &Cells, row: usize, column: usize) -> Place {
        self.place.line(cells.lines[row]).column(&self.names[column])
    }
}
