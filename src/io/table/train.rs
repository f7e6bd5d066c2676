//! Reads a training table: gives each column its role and its kind.

use std::collections::BTreeMap;

use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::cells::Reader;
use super::encode::{View, by_name};
use super::numbers::looks_numeric;
use super::schema::{Column, Kind, TableSchema, default_missing_marks};
use crate::data::statistics;
use crate::error::{Place, Result};
use crate::io::limits::Limit;
use crate::io::source::{Source, quoted};
use crate::io::{DataOptions, Dataset, Missing, Origin, Schema};
use crate::names::counted;
use crate::numeric::gather;

/// A text column with more categories than this must be asked for by name.
const MANY_CATEGORIES: usize = 1000;
/// So must one with more than this, if most rows have a category to themselves.
const FEW_CATEGORIES: usize = 20;
/// More than this are pointed out.
const NOTED_CATEGORIES: usize = 50;

struct Roles {
    target: usize,
    weight: Option<usize>,
    dropped: Vec<usize>,
    features: Vec<usize>,
    categorical: Vec<usize>,
}

/// With `known`, the features are those columns, encoded as they were before.
pub(in crate::io) fn read_training(
    source: Source,
    options: &DataOptions,
    known: Option<&TableSchema>,
) -> Result<Dataset> {
    let given_names = options.target.iter().chain(&options.weight).map(String::as_str);
    let known_names: Vec<&str> = given_names.filter(|name| name.parse::<f64>().is_err()).collect();
    let mut reader = Reader::new(source, options, &known_names)?;
    let cells = reader.read(Limit::NONE)?;
    if cells.len() == 0 {
        return Err(reader.place.error("the table has no rows below its header"));
    }
    let missing_marks = options.missing_marks.clone().unwrap_or_else(default_missing_marks);
    let view = View { reader: &reader, cells: &cells, missing_marks: &missing_marks };
    let mut notes = Vec::new();
    let mut roles = assign_roles(view, options, &mut notes)?;
    if let Some(known) = known {
        (roles.features, notes) = (by_name(&reader, known)?, Vec::new());
    }

    let missing = options.missing.unwrap_or(Missing::Error);
    let rows = usable_rows(view, &roles, missing, &mut notes)?;
    let numbers = |column: usize| {
        rows.iter().map(|&row| Ok(view.number(row, column)?.unwrap_or(0.0))).collect::<Result<Vec<f64>>>()
    };
    let weights = roles.weight.map(numbers).transpose()?;
    let counted = Counted { view, rows: &rows, weights: weights.as_deref() };
    let is_declared = |column: usize| roles.categorical.contains(&column);
    let (y, class_names) = if counted.is_numeric(roles.target) && !is_declared(roles.target) {
        (numbers(roles.target)?, None)
    } else {
        let names: Vec<&str> =
            counted.plausible_categories(roles.target, is_declared(roles.target))?.into_keys().collect();
        notes.extend(note_on_spelling(&reader.names[roles.target], names.iter().copied()));
        let label = |&row: &usize| names.partition_point(|&name| name < cells.get(row, roles.target)) as f64;
        (rows.iter().map(label).collect(), Some(names.iter().map(|&name| name.to_owned()).collect()))
    };

    let name = |k: usize| reader.names[k].clone();
    let column = |&k: &usize| Ok(Column { name: name(k), kind: counted.kind(k, is_declared(k))? });
    let columns: Vec<Result<Column>> = match known {
        Some(known) => known.columns.iter().cloned().map(Ok).collect(),
        None => roles.features.par_iter().map(column).collect(),
    };
    let schema = TableSchema {
        has_header: reader.has_header,
        target: name(roles.target),
        weight: roles.weight.map(name),
        drop: roles.dropped.iter().copied().map(name).collect(),
        missing,
        missing_marks: missing_marks.clone(),
        columns: columns.into_iter().collect::<Result<_>>()?,
    };
    for Column { name, kind } in &schema.columns {
        if let Kind::Text { categories, .. } = kind {
            notes.extend(note_on_spelling(name, categories.iter().map(String::as_str)));
            notes.extend((categories.len() > NOTED_CATEGORIES && known.is_none()).then(|| {
                format!(
                    "the column {} makes {} features, one for each of its texts; --drop leaves it out",
                    quoted(name),
                    categories.len()
                )
            }));
        }
    }
    let x = view.encode(&schema, &roles.features, &rows, None)?;
    let origin = Origin { file: reader.place.clone(), lines: gather(&cells.lines, &rows) };
    Ok(Dataset { x, y, class_names, weights, schema: Schema::Table(schema), origin, notes })
}

fn assign_roles(view: View<'_>, options: &DataOptions, notes: &mut Vec<String>) -> Result<Roles> {
    let View { reader, cells, .. } = view;
    let find_all = |names: &[String]| names.iter().map(|name| reader.find(name)).collect::<Result<Vec<_>>>();
    let find = |name: &Option<String>| name.as_deref().map(|name| reader.find(name)).transpose();
    let (mut dropped, categorical) = (find_all(&options.drop)?, find_all(&options.categorical)?);
    dropped.sort_unstable();
    dropped.dedup();
    let (target, weight) = (find(&options.target)?, find(&options.weight)?);
    if !reader.has_header && options.header.is_none() {
        notes.push(
            "the first row is taken as data, and the columns are named 1, 2, …; pass --header yes if it names them"
                .into(),
        );
    }

    let mut features = Vec::new();
    for (k, name) in reader.names.iter().enumerate() {
        let is_blank = || (0..cells.len()).all(|row| cells.get(row, k).is_empty());
        let roles = [target == Some(k), weight == Some(k), dropped.contains(&k)].into_iter().filter(|&has| has).count();
        if roles > 1 {
            return Err(reader.place.column(name).error("it is in more than one of --target, --weight and --drop"));
        } else if roles == 1 || ((name.is_empty() || !reader.has_header) && is_blank()) {
            continue;
        } else if k == 0 && (name.is_empty() || name == "Unnamed: 0") {
            notes.push("the first column has no name, so it is left out as a row index".into());
        } else if name.is_empty() {
            return Err(reader.place.error(format!("column {} has no name in the header; give it one", k + 1)));
        } else {
            features.push(reader.find(name)?);
        }
    }
    let target = target.or_else(|| {
        let last = features.pop()?;
        notes.push(format!(
            "the target is the last column, {}; choose another with --target",
            quoted(&reader.names[last])
        ));
        Some(last)
    });
    match target {
        Some(target) if !features.is_empty() => Ok(Roles { target, weight, dropped, features, categorical }),
        _ => Err(reader.place.error(
            "a table needs a target and at least one more column, separated by commas, semicolons, tabs or bars",
        )),
    }
}

fn usable_rows(view: View<'_>, roles: &Roles, missing: Missing, notes: &mut Vec<String>) -> Result<Vec<usize>> {
    let total = view.cells.len();
    let essential: Vec<usize> = roles.weight.into_iter().chain([roles.target]).collect();
    let mut used = [essential.as_slice(), &roles.features].concat();
    used.sort_unstable();
    let mut rows = view.usable_rows((0..total).collect(), &used, missing)?;
    if missing == Missing::Impute {
        // A target or a weight is never made up.
        rows = view.usable_rows(rows, &essential, Missing::Drop)?;
        let complete = view.usable_rows(rows.clone(), &roles.features, Missing::Drop)?.len();
        notes.extend(
            (complete < rows.len())
                .then(|| format!("missing cells are filled in on {}", counted(rows.len() - complete, "row"))),
        );
    }
    if rows.is_empty() {
        return Err(view.reader.place.error("every row has a missing cell; leave out the empty columns with --drop"));
    }
    notes.extend(
        (rows.len() < total).then(|| format!("{} of {total} rows are left out for missing cells", total - rows.len())),
    );
    Ok(rows)
}

/// Points out two categories that may be one, typed in two ways.
fn note_on_spelling<'a>(column: &str, mut categories: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut seen = BTreeMap::new();
    let (one, other) = categories.find_map(|text| {
        Some((seen.insert(text.trim_end_matches('.').nfkc().collect::<String>().to_lowercase(), text)?, text))
    })?;
    Some(format!("in the column {}, {} and {} count as different", quoted(column), quoted(one), quoted(other)))
}

/// The rows in use, with their weights.
#[derive(Clone, Copy)]
struct Counted<'a> {
    view: View<'a>,
    rows: &'a [usize],
    weights: Option<&'a [f64]>,
}

impl<'a> Counted<'a> {
    fn weighted(self) -> impl Iterator<Item = (usize, f64)> {
        self.rows.iter().enumerate().map(move |(k, &row)| (row, self.weights.map_or(1.0, |weights| weights[k])))
    }

    fn texts(self, column: usize) -> impl Iterator<Item = (&'a str, f64)> {
        self.weighted().filter_map(move |(row, weight)| Some((self.view.text(row, column)?, weight)))
    }

    fn categories(self, column: usize) -> BTreeMap<&'a str, f64> {
        let mut totals = BTreeMap::new();
        self.texts(column).for_each(|(cell, weight)| *totals.entry(cell).or_insert(0.0) += weight);
        totals
    }

    /// Stray text in such a column is an error, not a reason to see categories.
    fn is_numeric(self, column: usize) -> bool {
        let is_number = |cell: &str| looks_numeric(cell, self.view.cells.decimal);
        let (mut numbers, mut cells) = (0, 0);
        for (cell, _) in self.texts(column) {
            numbers += usize::from(is_number(cell));
            cells += 1;
            if 2 * numbers >= self.rows.len() {
                return true;
            }
        }
        2 * numbers >= cells
            || (numbers > 0 && self.categories(column).keys().filter(|cell| is_number(cell)).count() > FEW_CATEGORIES)
    }

    /// The categories, unless they are too many to have been meant as such.
    fn plausible_categories(self, column: usize, is_declared: bool) -> Result<BTreeMap<&'a str, f64>> {
        let totals = self.categories(column);
        let count = totals.len();
        let are_too_many = count > MANY_CATEGORIES || (count > FEW_CATEGORIES && 2 * count > self.rows.len());
        match totals.keys().next().filter(|_| are_too_many && !is_declared) {
            None => Ok(totals),
            Some(example) => Err(self.place(column).error(format!(
                "{count} different texts such as {} look like identifiers, dates or formatted numbers, not categories; \
                 make them plain numbers, or list the column in --drop or --categorical",
                quoted(example)
            ))),
        }
    }

    fn place(self, column: usize) -> Place {
        self.view.reader.place.column(&self.view.reader.names[column])
    }

    fn kind(self, column: usize, is_declared_text: bool) -> Result<Kind> {
        if self.texts(column).next().is_none() {
            return Err(self.place(column).error("every cell is missing; leave the column out with --drop"));
        }
        if !is_declared_text && self.is_numeric(column) {
            let mut values = Vec::with_capacity(self.rows.len());
            for (row, weight) in self.weighted() {
                values.extend(self.view.number(row, column)?.map(|value| (value, weight)));
            }
            return Ok(Kind::Number { fill: statistics::median(values.into_iter()).or(Some(0.0)) });
        }
        let totals = self.plausible_categories(column, is_declared_text)?;
        let commonest = totals.values().enumerate().rev().max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(k, _)| k);
        Ok(Kind::Text { categories: totals.into_keys().map(String::from).collect(), fill: commonest })
    }
}
