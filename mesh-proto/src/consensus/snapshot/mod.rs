//! Copying the agreed state to a joiner, or to a member that is behind the kept log.
//!
//! The source freezes a copy and streams it once, however far the log moves on. The receiver then asks
//! for what has changed since, until the log's tail reaches it. Each such delta is shorter than the last,
//! so long as the link is faster than the writers, and nobody waits for it.
//!
//! One buffer has one use at a time, so the live state is only ever replaced whole:
//!
//! | file | the buffer holds |
//! | --- | --- |
//! | `serve` | up to two frozen copies |
//! | `fetch` | a copy that is arriving, after those that a joiner has gathered so far |
//! | `early` | Append frames that have overtaken an earlier one |

mod buffer;
mod early;
mod fetch;
mod frames;
mod serve;

pub(super) use buffer::Snapshot;
pub(crate) use frames::SnapshotChunk;
pub(super) use frames::SnapshotId;
pub(super) use serve::{Need, SnapshotRequest};
