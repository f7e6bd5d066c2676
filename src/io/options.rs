//! How to read a data file.

use crate::names::named_enum;

/// How to read a data file. What is left out is found from the file, or from the model.
#[derive(Clone, Debug, Default)]
pub struct DataOptions {
    /// The kind of file.
    pub format: Option<Format>,
    /// Whether a table's first row names its columns.
    pub header: Option<Header>,
    /// The decimal mark of a table.
    pub decimal: Option<Decimal>,
    /// The column to predict; by default the last.
    pub target: Option<String>,
    /// The column of row weights.
    pub weight: Option<String>,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Columns to treat as categories, whatever they hold.
    pub categorical: Vec<String>,
    /// What to do about missing cells; by default they are an error.
    pub missing: Option<Missing>,
    /// The words that mark a cell as missing, besides an empty cell.
    pub missing_marks: Option<Vec<String>>,
    /// What to do in prediction about a category that training did not have; by default, an error.
    pub unseen: Option<Unseen>,
    /// Whether the features are a kernel matrix, which LIBSVM files lay out in their own way.
    pub precomputed: bool,
}

named_enum! {
    /// The kinds of data file.
    Format, "format" {
        /// Cells separated by commas, semicolons, tabs or bars
        Table = "table",
        /// Lines of `label index:value …`
        Libsvm = "libsvm",
    }
}

named_enum! {
    /// Whether a table has a header.
    Header, "header choice" {
        /// The first row names the columns
        Yes = "yes",
        /// The first row is data, and the columns are named 1, 2, …
        No = "no",
    }
}

named_enum! {
    /// The decimal mark.
    Decimal, "decimal mark" {
        /// 1.5
        Point = "point",
        /// 1,5
        Comma = "comma",
    }
}

named_enum! {
    /// What to do about missing cells.
    Missing, "rule for missing cells" {
        /// Stop, and name the first
        Error = "error",
        /// Leave such rows out of training, and their predictions empty
        Drop = "drop",
        /// Fill in the training median, or the commonest category
        Impute = "impute",
    }
}

named_enum! {
    /// What to do about a category that training did not have.
    Unseen, "rule for unseen categories" {
        /// Stop, and name the first
        Error = "error",
        /// Treat it as none of the known categories
        Ignore = "ignore",
    }
}
