//! Getting into a session and out of it, and letting others in.

use core::time::Duration;

use crate::base::{Address, Error, PeerId, Slot};
use crate::consensus::WriteId;
use crate::discovery::{CALL_PARTICIPANT_FOR, Search};
use crate::ledger::{LeaveReason, Op};
use crate::membership::{CALL_CONTACT_FOR, JoinFailure, Lobby};
use crate::route::CallPurpose;
use crate::session::Session;

impl Session<'_> {
    /// Checks that a join may start with this `data`.
    pub(super) fn require_joinable(&self, data: &[u8]) -> Result<(), Error> {
        self.require_idle()?;
        Error::check_len(data.len(), self.limits().profile_bytes.into())
    }

    fn require_not_joining(&self) -> Result<(), Error> {
        let joining = self.engine.state.discovery.gathering.search() == Some(Search::Joining);
        if joining { Err(Error::AlreadyInSession) } else { Ok(()) }
    }

    fn require_idle(&self) -> Result<(), Error> {
        if self.is_idle() { Ok(()) } else { Err(Error::AlreadyInSession) }
    }

    /// Whether this peer is neither in a session nor on its way into one.
    pub fn is_idle(&self) -> bool {
        self.engine.state.is_idle()
    }

    /// Founds a session under this peer's limits and rules, with this peer as host.
    ///
    /// # Errors
    /// [`Error::AlreadyInSession`].
    pub fn found(&mut self) -> Result<(), Error> {
        record!(self, Found);
        self.require_idle()?;
        self.engine.state.found(&mut self.engine.router, 0);
        self.changed();
        Ok(())
    }

    /// Joins the session of any member at `address`. The host's game sees `data` if it screens
    /// joiners. This ends in [`Event::Joined`](crate::Event::Joined) or
    /// [`Event::JoinFailed`](crate::Event::JoinFailed).
    ///
    /// # Errors
    /// [`Error::AlreadyInSession`], or [`Error::TooLarge`] beyond `profile_bytes`.
    pub fn join(&mut self, address: impl Into<Address>, data: &[u8]) -> Result<(), Error> {
        let address: Address = address.into();
        record!(self, Join { address: address.into(), data });
        self.require_joinable(data)?;
        self.engine.router.call(self.engine.now(), address, CallPurpose::Contact, CALL_CONTACT_FOR)?;
        self.engine.state.membership.joiner.set_data(data);
        self.engine.state.membership.joiner.start(self.engine.time.waking(), None);
        self.engine.state.discovery.gathering.start_joining();
        self.changed();
        Ok(())
    }

    fn seek(&mut self, lobby: Option<Lobby>) {
        if self.is_idle() {
            self.engine.state.membership.joiner.set_data(&[]);
            self.engine.state.discovery.gathering.start_seeking(self.engine.time.waking());
        }
        self.engine.state.discovery.gathering.enter(lobby);
        self.changed();
    }

    /// Adds a peer from a matchmaking list, with no host agreed. Call it for each; the list may
    /// include this peer.
    ///
    /// The participant that has been running longest founds the session and the others join it, so
    /// nobody hears of a host until it is settled. If some are in a session already, the rest join
    /// that. With no answer from anyone in 30 s this ends in
    /// [`Event::JoinFailed`](crate::Event::JoinFailed).
    ///
    /// # Errors
    /// [`Error::Full`] beyond `members` addresses, or [`Error::AlreadyInSession`] during a `join`.
    pub fn add_participant(&mut self, address: impl Into<Address>) -> Result<(), Error> {
        let address: Address = address.into();
        record!(self, AddParticipant { address: address.into() });
        self.require_not_joining()?;
        self.engine.router.call(
            self.engine.now(),
            address,
            CallPurpose::Participant,
            CALL_PARTICIPANT_FOR,
        )?;
        self.seek(None);
        Ok(())
    }

    /// Restarts this peer's age, so that time spent playing alone does not make it host. Call it
    /// just before entering a lobby.
    ///
    /// # Errors
    /// [`Error::AlreadyInSession`] once this peer has met another.
    pub fn reset_host_calculation(&mut self) -> Result<(), Error> {
        record!(self, ResetHostCalculation);
        let alone = self.members().nth(1).is_none();
        let state = &mut self.engine.state;
        (alone && state.discovery.gathering.restart_age(state.wall))
            .then_some(())
            .ok_or(Error::AlreadyInSession)
    }

    /// Finds or founds the session of `lobby` on the local network, by beacons to `local_network`.
    /// Devices with the same application, key and lobby end up in one session, in whatever order
    /// they are switched on. Once that is full, the rest make another. All must listen on the port in `local_network`.
    ///
    /// A peer that is already a member makes its session that of the lobby.
    ///
    /// # Errors
    /// [`Error::AlreadyInSession`] during a `join`.
    pub fn gather(&mut self, lobby: &str, local_network: impl Into<Address>) -> Result<(), Error> {
        let local_network: Address = local_network.into();
        record!(self, Gather { lobby, local_network: local_network.into() });
        self.require_not_joining()?;
        self.engine.state.discovery.lan.announce_to = Some(local_network);
        self.seek(Some(Lobby::named(lobby)));
        Ok(())
    }

    /// Asks `local_network` for [listed](crate::Settings::listed) sessions twice a second, until
    /// [`Self::stop_search`]. Each answer is an [`Event::SessionFound`](crate::Event::SessionFound).
    pub fn search(&mut self, local_network: impl Into<Address>) {
        let local_network: Address = local_network.into();
        record!(self, Search { local_network: local_network.into() });
        self.engine.state.discovery.lan.ask = Some(local_network);
    }

    /// Ends a [`Self::search`].
    pub fn stop_search(&mut self) {
        record!(self, StopSearch);
        self.engine.state.discovery.lan.ask = None;
    }

    /// Leaves the session, or gives up joining one. Keep driving it until it is
    /// [idle](Self::is_idle) and sleeps.
    ///
    /// A host hands over at once. Reliable messages and writes are first given time to arrive, until
    /// none has for 5 s.
    pub fn leave(&mut self) {
        record!(self, Leave);
        let (now, state) = (self.engine.now(), &mut self.engine.state);
        if state.consensus.is_member() {
            state.membership.absence.leave();
        } else if !state.is_idle() {
            state.end(now, &mut self.engine.router, Err(JoinFailure::Cancelled));
        } else {
            return;
        }
        self.changed();
    }

    /// Says that this member may be silent for up to `duration`, as when it loads a level. It hands
    /// over the host role and keeps its seat. Drive the session for a round trip more, so that the
    /// others hear of it.
    ///
    /// # Errors
    /// [`Error::NotInSession`], or [`Error::OutOfRange`] for zero or beyond 18 hours.
    pub fn away(&mut self, duration: Duration) -> Result<(), Error> {
        record!(self, Away { duration });
        self.require_member()?;
        self.engine.state.membership.absence.go_away(self.engine.state.wall, duration.into())?;
        self.changed();
        Ok(())
    }

    /// Ends an absence before its time is up.
    pub fn back(&mut self) {
        record!(self, Back);
        self.engine.state.membership.absence.come_back();
        self.changed();
    }

    fn decide(&mut self, peer: PeerId, accepted: bool, data: &[u8]) -> Result<(), Error> {
        self.require_host()?;
        Error::check_len(data.len(), self.limits().profile_bytes.into())?;
        let state = &mut self.engine.state;
        state.membership.admissions.decide(peer, accepted, data, &state.consensus.ledger().limits)?;
        self.changed();
        Ok(())
    }

    /// As host: lets a joiner go on. It gets the last `welcome` with its `Joined` event.
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`], [`Error::TooLarge`] beyond `profile_bytes`, or [`Error::UnknownPeer`] if
    /// the joiner is not waiting for an answer, which it does for up to 30 s.
    pub fn accept(&mut self, peer: PeerId, welcome: &[u8]) -> Result<(), Error> {
        record!(self, Accept { peer, welcome });
        self.decide(peer, true, welcome)
    }

    /// As host: refuses a joiner, which gets `data` with its `JoinFailed` event.
    ///
    /// # Errors
    /// As [`Self::accept`].
    pub fn reject(&mut self, peer: PeerId, data: &[u8]) -> Result<(), Error> {
        record!(self, Reject { peer, data });
        self.decide(peer, false, data)
    }

    /// As host: removes a member. It does not come back by itself, though its game may ask to join
    /// again. Messages that were sent to it before are given time to arrive first. If the host changes
    /// before `MemberLeft`, the kick may have to be repeated. One that has yet to learn that it had a seat fails to join, with
    /// [`JoinFailure::Kicked`](crate::JoinFailure::Kicked); but if its link breaks or the host changes first, it is a newcomer again.
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::UnknownPeer`].
    pub fn kick(&mut self, member: PeerId) -> Result<(), Error> {
        self.kick_with(member, &[])
    }

    /// The same, with a `reason` that the member reads from [`Self::kick_reason`]. The kick does not wait for a member that is
    /// out of reach or whose queue on channel 0 is full, and that one gets no reason.
    ///
    /// # Errors
    /// As [`Self::kick`], or [`Error::TooLarge`] beyond `profile_bytes` or `message_bytes`.
    #[inline]
    pub fn kick_with(&mut self, member: PeerId, reason: &[u8]) -> Result<(), Error> {
        record!(self, KickWith { member, reason });
        let slot = self.kickable(member, reason)?;
        self.send_reason(slot, reason);
        let state = &mut self.engine.state;
        state.membership.members.mark_leaving(slot, LeaveReason::Kicked);
        state
            .membership
            .members
            .link(slot)
            .into_iter()
            .for_each(|link| state.links[link.index()].was_kicked = true);
        self.changed();
        Ok(())
    }

    pub(super) fn kickable(&self, member: PeerId, reason: &[u8]) -> Result<Slot, Error> {
        self.require_host()?;
        Error::check_len(reason.len(), self.limits().profile_bytes.min(self.limits().message_bytes).into())?;
        self.seat_of_other(member)
    }

    #[inline]
    pub(super) fn send_reason(&mut self, slot: Slot, reason: &[u8]) {
        if let Some(link) = self.engine.state.membership.members.link(slot).filter(|_| !reason.is_empty()) {
            self.engine.router.send_reason(self.engine.now(), link, reason);
        }
    }

    /// What the host gave as its reason, after [`Event::Left`](crate::Event::Left) with
    /// [`LeaveReason::Kicked`]; empty if it gave none.
    pub fn kick_reason(&self) -> &[u8] {
        self.engine.state.membership.joiner.refusal_data()
    }

    /// As host: hands the role to a member.
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`], [`Error::UnknownPeer`] or [`Error::Unresponsive`].
    pub fn hand_over(&mut self, member: PeerId) -> Result<(), Error> {
        record!(self, HandOver { member });
        self.require_host()?;
        let slot = self.seat_of_other(member)?;
        if !self.consensus().present().has(slot) {
            return Err(Error::Unresponsive);
        }
        self.engine.state.consensus.hand_over(slot);
        self.engine.state.clock.on_new_host(self.engine.state.wall, false);
        self.changed();
        Ok(())
    }

    /// As host: closes the session to newcomers, or opens it again. Members that were dropped can
    /// come back, and so can a rebooted device for as long as its seat is kept.
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::Full`].
    pub fn set_closed(&mut self, closed: bool) -> Result<WriteId, Error> {
        record!(self, SetClosed { closed });
        self.require_host()?;
        self.propose(&Op::Close(closed))
    }
}
