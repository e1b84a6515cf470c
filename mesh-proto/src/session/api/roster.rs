//! Who is in the session, and how it stands.

use core::time::Duration;

use crate::base::{Error, Limits, PeerId, SessionTime, Slot, SlotSet};
use crate::consensus::WriteId;
use crate::ledger::{HostPreference, Op, Rules, SessionId};
use crate::membership::Presence;
use crate::route::{PeerStats, Stats, UplinkStats};
use crate::session::Session;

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
        self.engine.router.local.id
    }

    /// This peer's seat, while it is a member.
    pub fn slot(&self) -> Option<Slot> {
        self.ledger().map(|_| self.consensus().slot())
    }

    /// The session's id, while this peer is a member.
    pub fn session_id(&self) -> Option<SessionId> {
        self.ledger().map(|ledger| ledger.config.session)
    }

    /// The host; `None` before a join, and while one is being elected. A host that has only just
    /// fallen silent is still named.
    pub fn host(&self) -> Option<PeerId> {
        self.consensus().host_slot().and(self.consensus().host())
    }

    /// Whether this peer is host.
    ///
    /// A new host inherits entities about a round trip later, with [`Event::OwnerChanged`](crate::Event::OwnerChanged).
    /// So move those whose `owner` is this peer, not those that a host should have.
    pub fn is_host(&self) -> bool {
        self.consensus().is_host()
    }

    /// Whether enough members are responsive for writes to be confirmed.
    pub fn has_majority(&self) -> bool {
        self.consensus().is_member() && !self.consensus().is_in_minority()
    }

    /// Whether the session is closed to newcomers.
    pub fn is_closed(&self) -> bool {
        self.ledger().is_some_and(|ledger| ledger.config.closed)
    }

    fn member_in(&self, slot: Slot) -> Option<Member<'_>> {
        let roster = &self.consensus().ledger().roster;
        let (seat, presence) =
            (roster.seat(slot)?, self.engine.state.membership.members.presence(self.consensus(), slot));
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
        let (mut rest, roster) =
            (self.ledger().map_or(SlotSet::EMPTY, |it| it.roster.taken), &self.consensus().ledger().roster);
        let host = self.consensus().host_slot().unwrap_or(roster.host);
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
        let turn = Some(self.engine.state.turns.ring.seen)
            .filter(|turn| turn.round > 0 && self.engine.state.has_ring())?;
        self.consensus().ledger().roster.id(turn.slot)
    }

    /// Sets what others see of this peer: a name, a colour. Before a join it travels with the
    /// request and there is no write.
    ///
    /// # Errors
    /// [`Error::TooLarge`] beyond `profile_bytes`, or [`Error::Full`].
    pub fn set_profile(&mut self, profile: &[u8]) -> Result<Option<WriteId>, Error> {
        record!(self, SetProfile { profile });
        Error::check_len(profile.len(), self.limits().profile_bytes.into())?;
        let write = self.consensus().is_member().then(|| self.propose(&Op::Profile(profile))).transpose()?;
        self.engine.state.membership.joiner.set_profile(profile);
        Ok(write)
    }

    /// Sets this peer's place in the line of succession. Before a join there is no write.
    ///
    /// # Errors
    /// [`Error::Full`].
    pub fn set_host_preference(&mut self, preference: HostPreference) -> Result<Option<WriteId>, Error> {
        record!(self, SetHostPreference { preference });
        let write =
            self.consensus().is_member().then(|| self.propose(&Op::Prefer(preference))).transpose()?;
        self.engine.state.membership.joiner.preference = preference;
        Ok(write)
    }

    /// The limits in force: the session's while this peer is a member, and otherwise its own.
    pub fn limits(&self) -> &Limits {
        self.ledger().map_or(&self.consensus().ledger().capacity, |ledger| &ledger.limits)
    }

    /// The rules in force: the session's while this peer is a member, and otherwise its own.
    pub fn rules(&self) -> &Rules {
        self.ledger().map_or(&self.engine.state.discovery.gathering.rules, |ledger| &ledger.config.rules)
    }

    /// The time that all members share; zero while this peer is not one. It is continuous across a change
    /// of host, and only a merge can make it jump back.
    pub fn time(&self) -> SessionTime {
        if self.consensus().is_member() { self.engine.state.time() } else { SessionTime::ZERO }
    }

    /// How far [`Self::time`] may be from the host's. It allows for a path that takes all of its
    /// round trip in one direction, so the true error is usually far smaller.
    pub fn time_uncertainty(&self) -> Duration {
        self.engine.state.clock.uncertainty(self.engine.state.wall).into()
    }

    /// How the link to another member is doing.
    pub fn peer_stats(&self, member: PeerId) -> Option<PeerStats> {
        let link = self.link_of(self.seat_of_other(member).ok()?)?;
        Some(self.engine.router.peer_stats(link))
    }

    /// How this device's way out to the network is doing. [`Event::UplinkFull`](crate::Event::UplinkFull) says when to
    /// send less.
    pub fn uplink_stats(&self) -> UplinkStats {
        self.engine.router.uplink_stats()
    }

    /// Totals over this peer's life, with the counts of bad datagrams.
    pub fn stats(&self) -> Stats {
        self.engine.router.stats()
    }
}
