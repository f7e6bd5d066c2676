//! Numbers the columns that rows really use, so that a huge index allocates nothing.

use super::Selection;

/// Up to this width a table over all columns is cheaper than a search.
const TABLE_WIDTH: usize = 1 << 20;
const UNUSED: u32 = u32::MAX;

/// The columns in which some row is not zero, in ascending order.
pub(crate) struct UsedColumns {
    columns: Vec<usize>,
    table: Option<Vec<u32>>,
}

impl UsedColumns {
    pub fn of(rows: Selection<'_>) -> Self {
        if rows.n_columns() > TABLE_WIDTH {
            let mut columns: Vec<usize> =
                rows.iter().flat_map(|row| row.non_zeros()).map(|(column, _)| column).collect();
            columns.sort_unstable();
            columns.dedup();
            return Self { columns, table: None };
        }
        let mut table = vec![UNUSED; rows.n_columns()];
        for (count, row) in rows.iter().enumerate() {
            // Dense rows soon use every column.
            if count.is_power_of_two() && !table.contains(&UNUSED) {
                break;
            }
            row.entries().for_each(|(column, value)| table[column] &= if value == 0.0 { UNUSED } else { 0 });
        }
        let columns: Vec<usize> = (0..table.len()).filter(|&column| table[column] != UNUSED).collect();
        columns.iter().zip(0..).for_each(|(&column, position)| table[column] = position);
        Self { columns, table: Some(table) }
    }

    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub fn position(&self, column: usize) -> Option<usize> {
        match &self.table {
            Some(table) => table.get(column).filter(|&&position| position != UNUSED).map(|&p| p as usize),
            None => self.columns.binary_search(&column).ok(),
        }
    }

    /// The non-zero entries of `row` that lie in used columns, with their positions.
    #[inline]
    pub fn entries<'a>(&'a self, row: super::Row<'a>) -> impl Iterator<Item = (usize, f64)> + 'a {
        row.non_zeros().filter_map(|(column, value)| Some((self.position(column)?, value)))
    }
}
