//! Clients coming and going.

use super::WorldServer;
use super::state::{Client, Stage, State};
use crate::base::{Error, Instant, PeerId, Span};
use crate::join::{DECIDE_WITHIN, JoinFailure};
use crate::ledger::LeaveReason;
use crate::link::{LinkId, Notice};
use crate::route::{Over, PeerStats};
use crate::wire::{Kind, Packet};
use crate::world::ClientId;
use crate::world::frames::{Enter, Verdict};

/// How long a link is kept for its client to ask, or to hear that it is not wanted.
const GRACE: Span = Span::millis(3000);

impl State<'_> {
    /// A line has opened to `peer`, or with `None` has closed. Either ends any membership.
    pub(super) fn on_line(&mut self, link: LinkId, peer: Option<PeerId>, reason: LeaveReason) {
        self.depart(link, reason);
        let client = &mut self.clients[link.index()];
        self.linked = self.linked + usize::from(peer.is_some()) - usize::from(client.stage != Stage::Vacant);
        *client = Client {
            id: peer.map_or(client.id, ClientId::of),
            stage: if peer.is_some() { Stage::Linked } else { Stage::Vacant },
            deadline: Instant::NEVER,
            // A new line has discarded whatever a client that left had still to say.
            left: client
                .left
                .map(|left| if peer.is_some() && left == LeaveReason::Left { reason } else { left }),
            seated: client.seated,
            ..Client::default()
        };
    }

    /// Gives a link that has just opened its time to ask.
    pub(super) fn await_request(&mut self, now: Instant, link: LinkId) {
        let client = &mut self.clients[link.index()];
        if client.stage == Stage::Linked {
            client.deadline = client.deadline.min(now + GRACE);
        }
    }

    /// Takes a member out of the world.
    pub(super) fn depart(&mut self, link: LinkId, reason: LeaveReason) {
        if self.clients[link.index()].stage != Stage::Member {
            return;
        }
        self.forget_views(link);
        self.abandon_character(link);
        self.leave_groups(link);
        self.forget_contacts(link);
        let client = &mut self.clients[link.index()];
        (client.stage, client.left) = (Stage::Kicked, Some(reason));
        self.news.push(0, link.index());
    }

    /// In a world that is closing, tells a client so once it has `caught_up`, or has had its time.
    pub(super) fn dismiss(&mut self, now: Instant, link: LinkId, caught_up: bool) {
        let due = match self.clients[link.index()].stage {
            Stage::Member => self.closes_at.is_some_and(|at| caught_up || now >= at),
            Stage::Linked | Stage::Asking { .. } => self.closes_at.is_some(),
            Stage::Vacant | Stage::Refused(_) | Stage::Kicked => false,
        };
        if due {
            self.depart(link, LeaveReason::Closed);
            self.pronounce(now, link, Stage::Refused(JoinFailure::Closed), &[]);
        }
    }

    pub(super) fn on_enter(&mut self, over: &Over<'_>, enter: &Enter<'_>) {
        let at = over.link.index();
        if self.clients[at].stage != Stage::Linked {
            return;
        }
        let refusal = match self.terms.granted_to(enter.terms) {
            Err(limit) => JoinFailure::TooSmall(limit),
            Ok(_) if enter.data.len() > self.limits.profile_bytes.into() => JoinFailure::TooLarge,
            Ok(_) if self.free_seats == 0 && !self.clients[at].seated => JoinFailure::Full,
            Ok(terms) => {
                let client = &mut self.clients[at];
                (client.terms, client.mixes, client.address) =
                    (terms, enter.mixes && self.mixes, over.address);
                (client.stage, client.deadline) = (Stage::Asking { put: false }, over.now + DECIDE_WITHIN);
                self.texts.set(at, enter.data);
                return self.news.push(0, at);
            }
        };
        self.pronounce(over.now, over.link, Stage::Refused(refusal), &[]);
    }

    pub(super) fn pronounce(&mut self, now: Instant, link: LinkId, stage: Stage, text: &[u8]) {
        let client = &mut self.clients[link.index()];
        (client.stage, client.verdict, client.deadline) = (stage, Notice::Owed, now + GRACE);
        self.texts.set(link.index(), text);
        self.waking.push(0, link.index());
    }

    pub(super) fn write_verdict(&mut self, link: LinkId, packet: &mut Packet<'_>) {
        let (now, text, client) =
            (self.time(), self.texts.get(link.index()), &mut self.clients[link.index()]);
        let verdict = match client.stage {
            Stage::Member => Verdict::Admitted { terms: client.terms, now, welcome: text },
            Stage::Refused(reason) => Verdict::Refused(reason, text),
            _ => Verdict::Kicked(text),
        };
        if packet.put(Kind::VERDICT, &verdict) {
            client.verdict.sent(packet);
        }
    }
}

impl WorldServer<'_> {
    fn link_in(&self, client: ClientId, stage: Stage) -> Result<LinkId, Error> {
        let link = self.engine.router.find(client.peer());
        link.filter(|link| self.engine.state.clients[link.index()].stage == stage).ok_or(Error::UnknownPeer)
    }

    pub(super) fn link_of(&self, client: ClientId) -> Result<LinkId, Error> {
        self.link_in(client, Stage::Member)
    }

    fn applicant(&self, client: ClientId, text: &[u8]) -> Result<LinkId, Error> {
        Error::check_len(text.len(), self.limits().profile_bytes.into())?;
        self.link_in(client, Stage::Asking { put: true })
    }

    /// Admits a client that has [asked](super::ServerEvent::JoinRequested). It gets `welcome` with its
    /// `Joined` event, and can at once be given a character, sent to and put in groups.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`] if it is not waiting for an answer, which it does for up to 30 s;
    /// [`Error::TooLarge`] beyond `profile_bytes`; or [`Error::Full`] if the last seat has gone since
    /// it asked, in which case it is told so.
    pub fn accept(&mut self, client: ClientId, welcome: &[u8]) -> Result<(), Error> {
        let (link, now, state) =
            (self.applicant(client, welcome)?, self.engine.now(), &mut self.engine.state);
        let Some(free_seats) = state.free_seats.checked_sub(1) else {
            state.pronounce(now, link, Stage::Refused(JoinFailure::Full), &[]);
            return Err(Error::Full);
        };
        (state.free_seats, state.clients[link.index()].seated) = (free_seats, true);
        state.pronounce(now, link, Stage::Member, welcome);
        self.engine.router.hold(now, client.peer(), None, Instant::NEVER, false);
        Ok(())
    }

    /// Refuses a client that has asked. It gets `data` with its `JoinFailed` event.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`] or [`Error::TooLarge`], as [`Self::accept`].
    pub fn reject(&mut self, client: ClientId, data: &[u8]) -> Result<(), Error> {
        let link = self.applicant(client, data)?;
        self.engine.state.pronounce(self.engine.now(), link, Stage::Refused(JoinFailure::Rejected), data);
        Ok(())
    }

    /// Removes a client, which gets `data` with its `Left` event. Messages that are still on their way
    /// may be lost. It may ask to join again.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`], or [`Error::TooLarge`] beyond `profile_bytes`.
    pub fn kick(&mut self, client: ClientId, data: &[u8]) -> Result<(), Error> {
        Error::check_len(data.len(), self.limits().profile_bytes.into())?;
        let link = self.link_of(client)?;
        self.engine.state.depart(link, LeaveReason::Kicked);
        self.engine.state.pronounce(self.engine.now(), link, Stage::Kicked, data);
        Ok(())
    }

    /// Closes the world for good. Reliable messages first get up to 3 s to arrive, and then each client
    /// leaves with [`LeaveReason::Closed`]. Keep driving the server until it is [idle](Self::is_idle).
    pub fn close(&mut self) {
        let now = self.engine.now();
        self.engine.state.closes_at.get_or_insert(now + GRACE);
    }

    /// Whether no client has a link, not even one that is being screened or told that it is out.
    pub fn is_idle(&self) -> bool {
        self.engine.state.linked == 0
    }

    /// Every client that has been accepted and has not left.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.engine
            .state
            .clients
            .iter()
            .filter(|client| client.stage == Stage::Member)
            .map(|client| client.id)
    }

    /// How the link to a client is doing.
    pub fn peer_stats(&self, client: ClientId) -> Option<PeerStats> {
        Some(self.engine.router.peer_stats(self.link_of(client).ok()?))
    }
}
