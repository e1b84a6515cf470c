//! What a session's game has yet to be told: the difference between the state and what it knows of it.
//!
//! Nothing is queued. Every row of the ledger is stamped with the entry that last changed it, so a slow
//! reader sees changes merged, in log order, and never holds up the protocol.

mod event;
mod reporter;
#[cfg(test)]
mod tests;

pub use event::Event;
pub(crate) use reporter::{Change, Reporter};
