//! Agreement: who is host, which entries the log holds, and when they are committed and applied.
//!
//! [`Consensus`] is one member's part in it. It knows peers only by number, takes frames and writes
//! them, and is told who is responsive, so a test can drive it with no link and no session.
//!
//! | file | decides |
//! | --- | --- |
//! | `quorum` | which sets of members may elect a host or commit an entry |
//! | `election`, `electing` | who is host; when to hand over |
//! | `leader`, `commit` | what the host appends; when an entry is committed |
//! | `apply` | how entries and snapshots become the ledger, and a seat begins and ends |
//! | `branch` | when a side with no majority goes on alone |
//! | `append`, `snapshot`, `proposals`, `frames` | what is sent to whom |
//!
//! # Invariants
//!
//! - Within a branch, members apply prefixes of one sequence, and nothing applied is undone (G4).
//! - A member's term only rises while it holds one seat, and it takes entries only in that term.
//! - The roster changes one seat at a time, and any two quorums in a row overlap: `quorum` has the rules.
//!
//! The manual's *confirmed* is Raft's *committed*, which the code uses.

mod append;
mod apply;
mod branch;
mod commit;
mod electing;
mod election;
mod frames;
mod leader;
mod log;
mod node;
mod peer;
mod proposals;
mod quorum;
mod snapshot;
#[cfg(test)]
pub(crate) mod tests;
mod voter;

pub(crate) use branch::Outlook;
pub(crate) use commit::HostStatus;
pub(crate) use node::{Consensus, Observer};
#[cfg(feature = "identity")]
pub(crate) use peer::Credit;
pub(crate) use peer::{Peer, Relation};
pub use proposals::WriteId;
pub(crate) use snapshot::SnapshotChunk;
#[cfg(feature = "testing")]
pub(crate) use voter::Role;
pub(crate) use voter::{Intent, UplinkClass, VoterState};
