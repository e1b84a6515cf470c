//! Who is in the session, and how it stands.

use core::time::Duration;

use crate::base::{Error, Limits, PeerId, SessionTime, Slot, SlotSet};
use crate::ledger::{HostPreference, Op, Rules, SessionId};
use crate::log::WriteId;
use crate::route::{PeerStats, Stats};
use crate::session::{Presence, Session};

/// One member of the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Member<'a> {
    /// Its id.
    pub id: PeerId,
    /// Its seat.
    pub slot: Slot,
    /// What it says about itself: a name, a colour.
    pub profile: &'a [u8],
    /// Whether it can be counted on right now.
    pub presence: Presence,
    /// Its place in the line of succession.
    pub host_preference: HostPreference,
}

impl Session<'_> {
    /// This peer's id.
    pub fn id(&self) -> PeerId {
        self.state.me
    }

    /// This peer's seat, while it is a member.
    pub fn slot(&self) -> Option<Slot> {
        self.state.is_member().then_some(self.state.seating.slot)
    }

    /// The session's id, while this peer is a member.
    pub fn session_id(&self) -> Option<SessionId> {
        self.state.is_member().then_some(self.state.ledger.charter.session)
    }

    /// The host; `None` before a join, and while one is being elected. A host that has only just
    /// fallen silent is still named.
    pub fn host(&self) -> Option<PeerId> {
        self.state.host_slot().and(self.state.election.host)
    }

    /// Whether this peer is host.
    pub fn is_host(&self) -> bool {
        self.state.election.is_hosting()
    }

    /// Whether enough members are responsive for writes to be confirmed.
    pub fn has_majority(&self) -> bool {
        self.state.is_member() && self.state.seating.stranded_since.is_none()
    }

    /// Whether the session is closed to newcomers.
    pub fn is_closed(&self) -> bool {
        self.state.is_member() && self.state.ledger.charter.closed
    }

    pub(super) fn seats(&self) -> SlotSet {
        if self.state.is_member() { self.state.ledger.roster.taken } else { SlotSet::EMPTY }
    }

    fn member_in(&self, slot: Slot) -> Option<Member<'_>> {
        let roster = &self.state.ledger.roster;
        let (seat, presence) = (roster.seat(slot)?, self.state.presence(slot));
        Some(Member {
            id: seat.id,
            slot,
            profile: roster.profile(slot),
            presence,
            host_preference: seat.preference,
        })
    }

    /// All members, this one included, in host order: the host, and then who would succeed it.
    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        let (mut rest, roster) = (self.seats(), &self.state.ledger.roster);
        let host = self.state.host_slot().unwrap_or(roster.host);
        core::iter::from_fn(move || {
            let next = roster.first(Some(host), rest)?;
            rest.set(next, false);
            self.member_in(next)
        })
    }

    /// One member, which may be this one.
    pub fn member(&self, id: PeerId) -> Option<Member<'_>> {
        self.member_in(self.seat_of(id).ok()?)
    }

    /// The member that last took a turn, under token pacing.
    pub fn token_holder(&self) -> Option<PeerId> {
        let turn = Some(self.state.ring.seen).filter(|turn| turn.round > 0 && self.state.has_ring())?;
        self.state.ledger.roster.id(turn.slot)
    }

    /// Sets what others see of this peer: a name, a colour. Before a join it travels with the
    /// request and there is no write.
    ///
    /// # Errors
    /// [`Error::TooLarge`] beyond `profile_bytes`, or [`Error::Full`].
    pub fn set_profile(&mut self, profile: &[u8]) -> Result<Option<WriteId>, Error> {
        Error::check_len(profile.len(), self.limits().profile_bytes.into())?;
        let write = self.state.is_member().then(|| self.propose(&Op::Profile(profile))).transpose()?;
        self.state.joiner.set_profile(profile);
        Ok(write)
    }

    /// Sets this peer's place in the line of succession. Before a join there is no write.
    ///
    /// # Errors
    /// [`Error::Full`].
    pub fn set_host_preference(&mut self, preference: HostPreference) -> Result<Option<WriteId>, Error> {
        let write = self.state.is_member().then(|| self.propose(&Op::Prefer(preference))).transpose()?;
        self.state.joiner.preference = preference;
        Ok(write)
    }

    /// The limits in force: the session's while this peer is a member, and otherwise its own.
    pub fn limits(&self) -> &Limits {
        if self.state.is_member() { &self.state.ledger.limits } else { &self.state.capacity }
    }

    /// The rules in force: the session's while this peer is a member, and otherwise its own.
    pub fn rules(&self) -> &Rules {
        if self.state.is_member() { &self.state.ledger.charter.rules } else { &self.state.rules }
    }

    /// The time that all members share; zero while this peer is not one. It is continuous across a change
    /// of host, and only a merge can make it jump back.
    pub fn time(&self) -> SessionTime {
        if self.state.is_member() { self.state.session_time() } else { SessionTime::ZERO }
    }

    /// How far [`Self::time`] may be from the host's. It allows for a path that takes all of its
    /// round trip in one direction, so the true error is usually far smaller.
    pub fn time_uncertainty(&self) -> Duration {
        self.state.clock.uncertainty(self.state.wall).into()
    }

    /// How the link to another member is doing.
    pub fn peer_stats(&self, member: PeerId) -> Option<PeerStats> {
        let link = self.state.mates[self.seat_of_other(member).ok()?.index()].link?;
        Some(self.router.peer_stats(link))
    }

    /// Totals over this peer's life, with the counts of bad datagrams.
    pub fn stats(&self) -> Stats {
        self.router.stats()
    }
}
