//! Entities on the wire, for sessions and worlds alike: whose update goes to whom, and when.
//!
//! `motion` does the sums for one entity. [`Tracks`] is a table of them, with the one heartbeat, and
//! [`choose_updates`] fills a packet. [`Replicator`] joins those to a session's ledger.
//!
//! `details` adds components and attachment to such a table, `transients` is a table of its own, and `debts` says who
//! is owed what of either. [`Spreader`] joins those to a session.

mod components;
mod debts;
mod details;
mod priority;
mod replicator;
mod spreader;
#[cfg(test)]
mod tests;
mod tracks;
mod transients;
mod updates;
mod viewers;

#[cfg(feature = "cluster")]
pub(crate) use components::Version;
pub(crate) use components::{ATTACHMENT, field_of};
pub(crate) use debts::Fields;
pub(crate) use replicator::Replicator;
pub(crate) use spreader::Spreader;
pub(crate) use transients::{Transient, TransientNews};
pub(crate) use updates::Refresh;
#[cfg(feature = "world")]
pub(crate) use {
    components::{Components, Record},
    debts::Debts,
    details::{Carried, Details},
    priority::{SendPriority, choose_updates, pending_places},
    tracks::Tracks,
    transients::{Announcement, Transients},
};

/// How often riders are carried along, and transient entities are looked at, while there are any.
pub(crate) const TICK: crate::base::Span = crate::base::Span::millis(25);
