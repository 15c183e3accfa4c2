//! A dictionary codec: phrases are defined once, and messages name them by number.

mod book;
mod decode;

pub use book::Book;
pub use decode::{decode, Error};
