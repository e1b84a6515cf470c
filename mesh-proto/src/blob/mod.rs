//! Blobs: long runs of bytes that pass from one game to another through a window of fixed size.
//!
//! A transfer lives in bulk datagrams, with acknowledgements and a pace of its own. It belongs to a pair of peers and
//! not to their connection, so it goes on when that is made afresh.

mod flights;
mod incoming;
mod message;
mod outgoing;
mod pace;
mod transfers;
mod window;

pub use message::BlobOutcome;
pub use transfers::{Blob, BlobId};
pub(crate) use transfers::{BlobNews, Transfers};
