//! What the founder decides for everyone.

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
}

record!(MeshRules { pacing, on_split, join_over_relay });

impl From<MeshRules> for Rules {
    fn from(given: MeshRules) -> Self {
        let mut rules = Rules::DEFAULT;
        rules.pacing = given.pacing.into();
        rules.on_split = given.on_split.into();
        rules.join_over_relay = given.join_over_relay;
        rules
    }
}

impl From<Rules> for MeshRules {
    fn from(Rules { pacing, on_split, join_over_relay, .. }: Rules) -> Self {
        MeshRules { pacing: pacing.into(), on_split: on_split.into(), join_over_relay, ..Self::default() }
    }
}
