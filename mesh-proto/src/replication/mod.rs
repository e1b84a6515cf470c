//! Entities on the wire, for sessions and worlds alike: whose update goes to whom, and when.
//!
//! `motion` does the sums for one entity. [`Tracks`] is a table of them, with the one heartbeat, and
//! [`choose_updates`] fills a packet. [`Replicator`] joins those to a session's ledger.

mod priority;
mod replicator;
#[cfg(test)]
mod tests;
mod tracks;
mod updates;
mod viewers;

#[cfg(feature = "world")]
pub(crate) use priority::{SendPriority, UPDATE_BYTES, choose_updates};
pub(crate) use replicator::Replicator;
#[cfg(feature = "world")]
pub(crate) use tracks::Tracks;
pub(crate) use updates::Refresh;
