//! What the servers of one world ask of the store that they share.
//!
//! It is a small part of etcd's API. An adapter takes each request from
//! [`poll_store`](crate::world::WorldServer::poll_store), tries it **once**, and gives the outcome to
//! [`on_store`](crate::world::WorldServer::on_store). Requests may be carried out at the same time, and answered in any order.

use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

/// Names a request, so that its reply can be told from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub(super) u64);

/// Names a lease. It is above zero, and the server chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LeaseId(pub i64);

/// The store's count of changes. A key has that of its last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub i64);

/// One thing for the store to do. An adapter must carry out all of them, so this list is complete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// Start a lease that lapses unless it is renewed within this time. Its keys go with it.
    Grant(LeaseId, Duration),
    /// Start a lease's time afresh. The reply is [`Reply::Refused`] if it has ended.
    Renew(LeaseId),
    /// End a lease now.
    Revoke(LeaseId),
    /// Read a range of keys, in order, as of one moment that is no earlier than the request.
    Read {
        /// The first key.
        from: String,
        /// The key before which to stop.
        to: String,
        /// The most entries to give.
        limit: u32,
    },
    /// Make all of the changes at once if all of the conditions hold, and otherwise none.
    Write {
        /// At most 128.
        conditions: Vec<Condition>,
        /// At most 128, each of another key.
        changes: Vec<Change>,
    },
}

/// What a [`Request::Write`] depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The key was last changed at this revision. One that does not exist has revision zero.
    Revision(String, Revision),
    /// The key exists, and its value sorts before these bytes.
    Below(String, Vec<u8>),
}

/// What a [`Request::Write`] does to one key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Gives it a value, for good or for as long as a lease lasts.
    Put(String, Vec<u8>, Option<LeaseId>),
    /// Removes it, if it exists.
    Delete(String),
}

/// A key as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its name.
    pub key: String,
    /// What it holds.
    pub value: Vec<u8>,
    /// When it was last changed.
    pub revision: Revision,
}

/// How a request ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// It was carried out.
    Done,
    /// It was not, and never will be: a condition failed, or the lease has ended.
    Refused,
    /// It failed or timed out. It may have been carried out, or may yet be.
    Unknown,
    /// What a [`Request::Read`] found, and the store's revision at that moment.
    Found(Vec<Entry>, Revision),
}
