//! Turns cells into features, in training and in prediction alike.

use super::cells::{Cells, Reader};
use super::numbers::parse;
use super::schema::{Kind, TableSchema};
use crate::data::{Features, SparseRows, unusable};
use crate::error::{Error, Result};
use crate::io::limits::Limit;
use crate::io::source::{Source, quoted};
use crate::io::{DataOptions, Missing, Unseen};

/// The cells of a table, with the words that mark one as missing.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub reader: &'a Reader,
    pub cells: &'a Cells,
    pub missing_marks: &'a [String],
}

impl<'a> View<'a> {
    /// `None` if the cell is missing.
    pub fn text(self, row: usize, column: usize) -> Option<&'a str> {
        let cell = self.cells.get(row, column);
        (!cell.is_empty() && !self.missing_marks.iter().any(|mark| mark.eq_ignore_ascii_case(cell))).then_some(cell)
    }

    /// `None` if the cell is missing.
    pub fn number(self, row: usize, column: usize) -> Result<Option<f64>> {
        let Some(cell) = self.text(row, column) else {
            return Ok(None);
        };
        let cause = match parse(cell, self.cells.decimal) {
            Some(value) => match unusable(value) {
                None => return Ok(Some(value)),
                Some(fault) => format!("the value {fault}"),
            },
            None => format!(
                "{} is not a number, in a column of numbers; correct it, list it in --na if it marks a missing cell, \
                 or fit with the column in --categorical or --drop",
                quoted(cell)
            ),
        };
        Err(self.error(row, column, cause))
    }

    pub fn error(self, row: usize, column: usize, cause: impl Into<String>) -> Error {
        self.reader.place_of(self.cells, row, column).error(cause)
    }

    /// The rows to use: under [`Missing::Drop`], those with no missing cell in these columns.
    pub fn usable_rows(self, mut rows: Vec<usize>, columns: &[usize], rule: Missing) -> Result<Vec<usize>> {
        let gap =
            |row: usize| columns.iter().find(|&&column| self.text(row, column).is_none()).map(|&column| (row, column));
        match rule {
            Missing::Impute => {}
            Missing::Drop => rows.retain(|&row| gap(row).is_none()),
            Missing::Error => {
                let mut gaps = rows.iter().filter_map(|&row| gap(row));
                if let Some((row, column)) = gaps.next() {
                    let cell = self.cells.get(row, column);
                    let what = if cell.is_empty() {
                        "empty".into()
                    } else {
                        format!("{}, which marks it as missing", quoted(cell))
                    };
                    let others = match gaps.count() {
                        0 => String::new(),
                        more => format!(" ({} rows have missing cells)", more + 1),
                    };
                    return Err(self.error(
                        row,
                        column,
                        format!("the cell is {what}{others}; pass --missing drop or --missing impute"),
                    ));
                }
            }
        }
        Ok(rows)
    }

    /// `positions` says where each of the schema's columns is in this table. Training data has no rule
    /// for `unseen` categories.
    pub fn encode(
        self,
        schema: &TableSchema,
        positions: &[usize],
        rows: &[usize],
        unseen: Option<Unseen>,
    ) -> Result<Features> {
        let width = schema.n_features();
        let is_dense = width == schema.columns.len();
        let (mut dense, mut sparse, mut entries) = (Vec::new(), SparseRows::default(), Vec::new());
        for &row in rows {
            let mut feature = 0;
            for (column, &position) in schema.columns.iter().zip(positions) {
                entries.push(match &column.kind {
                    Kind::Number { fill } => (
                        feature,
                        self.number(row, position)?.or(*fill).ok_or_else(|| {
                            self.error(
                                row,
                                position,
                                "the cell is missing, and this model holds no medians to fill in; pass --missing drop",
                            )
                        })?,
                    ),
                    Kind::Text { categories, fill } => {
                        let category = self.category(categories, *fill, (row, position), unseen)?;
                        category.map_or((feature, 0.0), |category| (feature + category, 1.0))
                    }
                });
                feature += column.kind.width();
            }
            if is_dense {
                dense.extend(entries.drain(..).map(|entry| entry.1));
            } else {
                sparse.push(entries.drain(..));
            }
        }
        if is_dense { Features::dense(dense, width) } else { Ok(sparse.finish(width)) }
    }

    fn category(
        self,
        categories: &[String],
        fill: usize,
        (row, column): (usize, usize),
        unseen: Option<Unseen>,
    ) -> Result<Option<usize>> {
        let Some(cell) = self.text(row, column) else {
            return Ok(Some(fill));
        };
        match categories.binary_search_by(|category| category.as_str().cmp(cell)) {
            Err(_) if unseen != Some(Unseen::Ignore) => {
                let remedy = if unseen.is_some() { "pass --unseen ignore" } else { "give the file of training" };
                let cause =
                    format!("the category {} was not in the training data; correct it, or {remedy}", quoted(cell));
                Err(self.error(row, column, cause))
            }
            found => Ok(found.ok()),
        }
    }
}

/// Encodes a new table as the training table was encoded.
pub(in crate::io) struct Encoder {
    pub reader: Reader,
    schema: TableSchema,
    positions: Vec<usize>,
    unseen: Unseen,
}

impl Encoder {
    pub fn new(source: Source, schema: &TableSchema, options: &DataOptions) -> Result<Self> {
        let known_names: Vec<&str> = schema.columns().filter(|_| schema.has_header).collect();
        let reader = Reader::new(source, options, &known_names)?;
        if schema.has_header && !reader.has_header {
            return Err(reader.place.error(format!(
                "the table has no header, but columns are matched by name; add one, starting as the training file did with {}",
                quoted(known_names.first().copied().unwrap_or_default())
            )));
        }
        let positions = if schema.has_header { by_name(&reader, schema) } else { by_position(&reader, schema) }?;
        let mut schema = schema.clone();
        schema.missing = options.missing.unwrap_or(schema.missing);
        schema.missing_marks = options.missing_marks.clone().unwrap_or(schema.missing_marks);
        Ok(Self { reader, schema, positions, unseen: options.unseen.unwrap_or(Unseen::Error) })
    }

    /// The features of the next usable rows, those rows' lines, and for each row whether it is usable.
    pub fn read(&mut self, limit: Limit) -> Result<(Features, Vec<u64>, Vec<bool>)> {
        let cells = self.reader.read(limit)?;
        let view = View { reader: &self.reader, cells: &cells, missing_marks: &self.schema.missing_marks };
        let rows = view.usable_rows((0..cells.len()).collect(), &self.positions, self.schema.missing)?;
        let is_usable = (0..cells.len()).map(|row| rows.binary_search(&row).is_ok()).collect();
        let lines = crate::numeric::gather(&cells.lines, &rows);
        Ok((view.encode(&self.schema, &self.positions, &rows, Some(self.unseen))?, lines, is_usable))
    }
}

pub(super) fn by_name(reader: &Reader, schema: &TableSchema) -> Result<Vec<usize>> {
    let positions: Vec<usize> = schema.columns().map(|name| reader.find(name)).collect::<Result<_>>()?;
    let mut sorted = positions.clone();
    sorted.sort_unstable();
    match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        None => Ok(positions),
        Some(pair) => Err(reader.place.error(format!(
            "the model has two columns that differ from {} in letter case alone; the table needs both",
            quoted(&reader.names[pair[0]])
        ))),
    }
}

/// Without names a table must have all the training columns, or just those that give features.
fn by_position(reader: &Reader, schema: &TableSchema) -> Result<Vec<usize>> {
    let (found, used) = (reader.names.len(), schema.columns.len());
    let all = used + schema.drop.len() + usize::from(schema.weight.is_some()) + 1;
    let position = |name: &str| name.parse::<usize>().ok()?.checked_sub(1).filter(|&position| position < found);
    let positions = match found {
        _ if found == used => Some((0..used).collect()),
        _ if found == all => schema.columns().map(position).collect(),
        _ => None,
    };
    positions.ok_or_else(|| {
        reader.place.error(format!(
            "the table has {found} columns; the model has no names for its columns, so it needs all {all} of those of training, or the {used} features alone"
        ))
    })
}
