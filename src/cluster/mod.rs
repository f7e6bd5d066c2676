//! Fits on rows that other machines hold.
//!
//! Each machine holds a [`Shard`] of the rows and answers messages about it. The usual solver and
//! checker run on the client, with vectors of one number for each row. They fetch only the rows of
//! the working set and the support vectors, but for the sample of a search, and all of them under a
//! bias beyond a constant. The transport is yours, as a [`Cluster`]: the Python
//! package has one for Dask, and [`Nearby`] keeps the shards in this process.
//!
//! ```
//! use std::sync::Arc;
//!
//! use representer::cluster::{HeldRows, Nearby};
//! use representer::{Features, Options, Settings};
//!
//! let blocks = [Features::from(&[[0.0], [1.0]]), Features::from(&[[2.0], [3.0]])];
//! let rows = HeldRows::new(Arc::new(Nearby::new(blocks)));
//! let problem = rows.pose(vec![0.0, 0.8, 0.9, 0.1], Settings::default(), |builder| builder)?;
//! assert!(problem.fit(None, &Options::default())?.certificate().is_certified());
//! # Ok::<(), representer::FitError>(())
//! ```

mod factor;
mod kernel;
mod link;
mod matrix;
mod message;
mod nearby;
mod problem;
mod rows;
mod search;
mod shard;

use std::io;

pub use nearby::Nearby;
pub use problem::Distributed;
pub use rows::HeldRows;
pub use shard::Shard;

/// Names one state of the shards. The rows as they were given are generation 0.
pub type Generation = u64;

/// Bytes for one shard, with its position in its generation.
pub type Letter = (usize, Vec<u8>);

/// Carries messages to shards. No message changes a shard, so lost work can be done again.
///
/// A failure unwinds the fit's stack, so a cluster cannot be used under `panic = "abort"`.
pub trait Cluster: Send + Sync {
    /// The number of rows in each shard of generation 0, in the order of the rows.
    fn sizes(&self) -> Vec<usize>;

    /// The number of features.
    fn n_columns(&self) -> usize;

    /// [`Shard::answer`] for each letter. Letters to a generation of one shard may go to copies of it.
    fn ask(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Vec<Vec<u8>>>;

    /// Keeps [`Shard::derive`] for each letter, in their order, as a new generation.
    fn derive(&self, generation: Generation, letters: Vec<Letter>) -> io::Result<Generation>;

    /// Lets a derived generation go.
    fn release(&self, generation: Generation);
}
