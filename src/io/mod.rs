//! Data files and model files.
//!
//! ```
//! use representer::io::{DataOptions, Dataset, ModelFile};
//!
//! let data = Dataset::read("data/concrete.csv".as_ref(), &DataOptions::default())?;
//! let schema = data.schema.clone();
//! let fit = data.into_problem(true).0.build()?.fit()?;
//!
//! let path = tempfile::tempdir().unwrap().keep().join("model.json");
//! ModelFile::certified(fit).with_schema(schema).save(&path)?;
//! assert!(ModelFile::load(&path)?.record().certified);
//! # std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
//! # Ok::<(), representer::FitError>(())
//! ```

mod atomic;
mod dataset;
mod description;
mod libsvm;
mod limits;
mod model_file;
mod options;
mod rows;
mod saved;
mod schema;
mod source;
mod table;

pub(crate) use atomic::write_atomically;
pub use dataset::{Dataset, Origin};
pub use description::{Description, Parameters};
pub use libsvm::{LibsvmExport, LibsvmFlags, LibsvmModel, LibsvmSchema};
pub use model_file::{ModelFile, Record};
pub use options::{DataOptions, Decimal, Format, Header, Missing, Unseen};
pub use rows::{Batch, NewRows};
pub use saved::{AnyModel, SavedModel};
pub use schema::Schema;
pub use table::TableSchema;
