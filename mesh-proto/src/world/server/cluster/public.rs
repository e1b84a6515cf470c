//! How a server of a spread world is doing, as its game sees it.

use core::fmt;
use core::time::Duration;

/// Where a server stands among the others of its world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ClusterState {
    /// It has yet to get a lease, and to meet the other servers.
    Starting,
    /// It serves its share.
    Serving,
    /// Its lease has lapsed, so it has let go of every client and entity. It serves again when the store answers.
    Suspended,
    /// It has been closed, and is handing everything over.
    Draining,
    /// It has been closed, and has nothing left.
    Closed,
    /// It cannot serve this world.
    Failed(ClusterFailure),
}

/// Why a server cannot serve a world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ClusterFailure {
    /// The world was founded with another value of this setting or limit.
    Differs(&'static str),
    /// The world is stored in this format, which is from a later release.
    LaterFormat(u8),
    /// What the store holds under the world's name is not a world.
    Damaged,
    /// The world has 64 servers already.
    TooManyServers,
}

impl fmt::Display for ClusterFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ClusterFailure::Differs(name) => write!(f, "the world's settings differ from ours in `{name}`"),
            ClusterFailure::LaterFormat(format) => {
                write!(f, "the world is stored in format {format}, which needs a later release")
            }
            ClusterFailure::Damaged => f.write_str("what is stored under the world's name is not a world"),
            ClusterFailure::TooManyServers => f.write_str("the world has 64 servers already"),
        }
    }
}

impl core::error::Error for ClusterFailure {}

/// What a server of a spread world has now, and totals over its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ClusterStats {
    /// The servers that hold a lease, this one included.
    pub servers: usize,
    /// The zones that this server holds.
    pub zones: usize,
    /// The clients that it serves.
    pub clients: usize,
    /// The entities that it keeps.
    pub entities: usize,
    /// The copies that it has of other servers' entities.
    pub copies: usize,
    /// How much would be undone if it died now.
    pub checkpoint_age: Duration,
    /// Clients, each with its character, and other entities that it has handed to another server.
    pub handed_over: u64,
    /// Those that it has been handed.
    pub taken_over: u64,
    /// Those that it has restored from checkpoints.
    pub restored: u64,
    /// How often it has passed over a checkpoint that is damaged or of a later format. That stays in the store.
    pub unreadable: u64,
    /// The transactions that it has asked of the store.
    pub store_writes: u64,
    /// The keys that those put or delete.
    pub store_keys: u64,
    /// The bytes of those keys and their values.
    pub store_bytes: u64,
}
