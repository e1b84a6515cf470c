//! What stands for `identity.rs` in a build without that feature.

use super::state::State;
use crate::base::{Instant, PeerId, PublicIdentity, SlotSet};
use crate::link::LinkId;
use crate::route::{PacketContext, Router};

impl State<'_> {
    pub(super) fn sender(&self, _: &PacketContext<'_>) -> Option<PublicIdentity> {
        None
    }

    pub(super) fn believes(&self, _: &PacketContext<'_>) -> bool {
        true
    }

    pub(super) fn note_leader(&mut self, _: LinkId, _: &[u8]) {}

    pub(super) fn weigh(&mut self, _: LinkId, _: PeerId) {}

    pub(super) fn enforce_bans(&mut self, _: Instant) {}

    pub(super) fn is_banning(&self) -> bool {
        false
    }

    pub(super) fn banned_seats(&self) -> SlotSet {
        SlotSet::EMPTY
    }

    pub(super) fn may_merge(&self) -> bool {
        true
    }

    pub(super) fn shun_banned(&mut self, _: &Router<'_>) {}

    pub(super) fn carry_bans(&mut self) {}

    pub(super) fn restart_trust(&mut self) {}
}
