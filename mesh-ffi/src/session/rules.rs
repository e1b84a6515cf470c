//! What the founder decides for everyone.

use core::time::Duration;

use mesh_proto::{OnSplit, Pacing, Rules};

/// Who may send updates, and when.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshPacing {
    /// Everyone sends as soon as there is something to say.
    Free = 0,
    /// Only the holder of a circulating token sends updates, at most 20 times a second. A round
    /// costs one hop for each member, so this suits a LAN or a shared radio.
    Token = 1,
}

c_enum!(MeshPacing = Pacing { Free, Token });

/// What a side of a split does when it has no majority.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshOnSplit {
    /// It goes on as a branch of its own. When branches meet, the lesser gives up its state.
    Branch = 0,
    /// It waits for a majority for ever, so no confirmed write is ever lost to a merge.
    Wait = 1,
}

c_enum!(MeshOnSplit = OnSplit { Branch, Wait });

/// What the founder decides for everyone. Zero is the default in each field.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MeshRules {
    /// `sizeof(MeshRules)`.
    pub size: u32,
    /// Who may send updates, and when.
    pub pacing: MeshPacing,
    /// What a side without a majority does.
    pub on_split: MeshOnSplit,
    /// Whether a newcomer may join although it reaches some members only through a relay.
    pub join_over_relay: bool,
    /// How many milliseconds a side without a majority waits before it branches, up to a day; zero follows
    /// `drop_after`. 1,000 suits two players. Peers of release 0.1 cannot join a session that sets it.
    pub branch_after_ms: u32,
}

record!(MeshRules (first_size = 16) { pacing, on_split, join_over_relay, branch_after_ms });

impl From<MeshRules> for Rules {
    fn from(given: MeshRules) -> Self {
        let mut rules = Rules::DEFAULT;
        rules.pacing = given.pacing.into();
        rules.on_split = given.on_split.into();
        rules.join_over_relay = given.join_over_relay;
        rules.branch_after =
            (given.branch_after_ms > 0).then(|| Duration::from_millis(given.branch_after_ms.into()));
        rules
    }
}

impl From<Rules> for MeshRules {
    fn from(Rules { pacing, on_split, join_over_relay, branch_after, .. }: Rules) -> Self {
        let branch_after_ms = branch_after.map_or(0, |after| after.as_millis().max(1) as u32);
        MeshRules {
            pacing: pacing.into(),
            on_split: on_split.into(),
            join_over_relay,
            branch_after_ms,
            ..Self::default()
        }
    }
}
