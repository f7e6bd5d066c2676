//! Tables: delimited text, with text columns one-hot encoded and columns matched by name.

mod cells;
mod encode;
mod layout;
mod numbers;
mod schema;
mod train;

pub(super) use encode::Encoder;
pub use schema::TableSchema;
pub(super) use train::read_training;
