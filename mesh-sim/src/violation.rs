//! A broken promise, as a value.

use std::fmt;
use std::time::Duration;

use crate::node::Node;

/// What was promised. The manual's page on guarantees gives each in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Guarantee {
    /// A joiner has reached every member, and a refused one never gets in.
    G1,
    /// Once faults stop, members agree on host, roster and host order in time.
    G2,
    /// Nobody claims the host role before a majority has lost the host.
    G3,
    /// Members of a branch apply one sequence, and confirmed writes last.
    G4,
    /// A reliable message arrives once and in order, or both ends are told.
    G5,
    /// Turns strictly increase, and one token circulates in slot order.
    G6,
    /// No update from an earlier owner is applied, and resting entities are shown where they are.
    G7,
    /// A world's client is told that each entity appears and disappears in turn, and ends with the server's set.
    G8,
    /// No input makes the core spin, or amplify.
    G9,
    /// Events tell a coherent story, and session time does not run backwards.
    Events,
    /// One of the game's own invariants.
    Game,
    /// A command takes effect at most once and its sender learns how it ended; a transaction applies whole or not at all.
    G12,
    /// Each member is known by its own identity, a banned one is not seated, and no ban is forgotten.
    G13,
    /// Among a world's servers, a zone has one holder and an entity one writer, and none is lost or doubled.
    G14,
}

/// A guarantee that was broken, by whom, and when.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// Which guarantee.
    pub guarantee: Guarantee,
    /// The nodes concerned.
    pub nodes: Vec<Node>,
    /// Virtual time since the start.
    pub at: Duration,
    /// What was seen.
    pub detail: String,
}

impl Violation {
    /// A broken invariant of the game's own. The simulation fills in the time.
    pub fn new(nodes: &[Node], detail: impl Into<String>) -> Violation {
        Violation::of(Guarantee::Game, nodes, detail.into())
    }

    pub(crate) fn of(guarantee: Guarantee, nodes: &[Node], detail: String) -> Violation {
        Violation { guarantee, nodes: nodes.to_vec(), at: Duration::ZERO, detail }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {:.3} s", self.guarantee, self.at.as_secs_f64())?;
        self.nodes.iter().try_for_each(|node| write!(f, ", {node}"))?;
        write!(f, ": {}", self.detail)
    }
}

impl std::error::Error for Violation {}

macro_rules! rare_paths {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// How often the rare paths have run. A run of seeds in which one stays at zero has not tested it.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct RarePaths {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl RarePaths {
            /// Each count with its name.
            pub fn named(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$((stringify!($name), self.$name),)*].into_iter()
            }
        }

        impl std::ops::AddAssign for RarePaths {
            fn add_assign(&mut self, other: RarePaths) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

rare_paths! {
    /// Datagrams forwarded by a relay.
    relayed,
    /// Members that caught up by snapshot.
    snapshots,
    /// Hosts that took over.
    takeovers,
    /// Joins that began under one host and ended under another.
    takeovers_during_join,
    /// Branches made.
    branches,
    /// Members admitted again, into their own branch or a better one.
    merges,
    /// Rounds in which a member's turn was passed over.
    skipped_turns,
    /// Links made afresh.
    link_resets,
    /// Seats taken back by a rebooted device.
    reclaimed_seats,
}
