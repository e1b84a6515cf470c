//! Whoever is at the other end of each link, from its request until the game has read that it left.
//!
//! A seat is taken at `accept` and freed when the game reads `ClientLeft`, so the game never knows of
//! more clients than there are seats.

#[cfg(feature = "cluster")]
mod visits;

use super::pacing::Pacer;
use crate::base::{
    Address, Arena, ByteColumn, Error, GameLimits, Instant, Limits, Lists, PeerId, SessionTime, Span, Table,
    lend, warm,
};
use crate::clock::Asked;
use crate::ledger::LeaveReason;
use crate::link::{AckReport, Delivery, LinkId};
use crate::membership::{DECIDE_WITHIN, JoinFailure};
use crate::route::PacketContext;
use crate::wire::{Kind, Level, Packet};
use crate::world::ClientId;
use crate::world::frames::{ClientLimits, Enter, Verdict, lacking};

/// How long a link is kept for its client to ask, or to hear that it is not wanted.
const GRACE: Span = Span::millis(3000);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Vacant,
    /// It has yet to ask.
    Linked,
    /// The game is to decide, and has been `asked` to.
    Screening {
        asked: bool,
    },
    Member,
    Refused(JoinFailure),
    Kicked,
    /// It has asked for another server, or to go on with a stay that is not here yet.
    #[cfg(feature = "cluster")]
    Asking,
    /// It has been handed to another server, and is still being sent our last messages.
    #[cfg(feature = "cluster")]
    Departed,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Client {
    pub id: ClientId,
    pub stage: Stage,
    /// When a link in any stage but `Member` is closed.
    deadline: Instant,
    /// A departure that the game has not read. Until it has, the seat is not given to another.
    pub left: Option<LeaveReason>,
    seated: bool,
    granted: ClientLimits,
    /// Where its contacts have been told that it is.
    pub address: Option<Address>,
    pub verdict: Delivery,
    time_asked: Asked,
    #[cfg(feature = "cluster")]
    pub visit: super::visit::Visit,
}

impl Client {
    /// Whether it knows that it is a member, and so takes what a member is told.
    pub fn is_settled(&self) -> bool {
        #[cfg(feature = "cluster")]
        if self.visit.is_away {
            return false;
        }
        self.stage == Stage::Member && self.verdict == Delivery::Acked
    }

    /// Whether its link must not be given to another, even with no connection.
    pub fn keeps_link(&self) -> bool {
        #[cfg(feature = "cluster")]
        if self.visit.is_mate {
            return true;
        }
        self.left.is_some()
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Clients<'m> {
    rows: Table<'m, Client>,
    /// Each client's request, and then the game's answer to it.
    texts: ByteColumn<'m>,
    /// One list: the links about which the game may have something to hear.
    news: Lists<'m>,
    free_seats: usize,
    /// How many rows are not vacant.
    linked: usize,
    /// Once the game has closed the world: until when queued messages may still arrive.
    closes_at: Option<Instant>,
}

impl<'m> Clients<'m> {
    pub const fn memory(limits: &Limits, links: usize) -> usize {
        Table::<Client>::memory(links)
            + ByteColumn::memory(links, limits.profile_bytes as usize)
            + Lists::memory(1, links)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, links: usize, free_seats: usize) -> Self {
        let (texts, news) =
            (ByteColumn::new(arena, links, limits.profile_bytes.into()), Lists::new(arena, 1, links));
        Clients { rows: arena.table(links), texts, news, free_seats, linked: 0, closes_at: None }
    }

    pub fn get(&self, link: LinkId) -> &Client {
        &self.rows[link.index()]
    }

    pub fn warm(&self, link: LinkId) {
        warm(self.get(link));
    }

    pub fn is_member(&self, link: LinkId) -> bool {
        self.get(link).stage == Stage::Member
    }

    pub fn is_empty(&self) -> bool {
        self.linked == 0
    }

    pub fn is_open(&self) -> bool {
        self.closes_at.is_none()
    }

    pub fn close(&mut self, now: Instant) {
        self.closes_at.get_or_insert(now + GRACE);
    }

    pub fn time_asked(&mut self, link: LinkId) -> &mut Asked {
        &mut self.rows[link.index()].time_asked
    }

    /// Notes where a client is now; true if it has moved.
    pub fn readdress(&mut self, link: LinkId, address: Option<Address>) -> bool {
        core::mem::replace(&mut self.rows[link.index()].address, address) != address
    }

    /// A connection has opened to `peer`, or with `None` has closed. Any member has been removed first.
    pub fn on_connection(&mut self, link: LinkId, peer: Option<PeerId>, reason: LeaveReason) {
        let Client { id, stage, left, seated, .. } = self.rows[link.index()];
        debug_assert!(stage != Stage::Member);
        self.linked = self.linked + usize::from(peer.is_some()) - usize::from(stage != Stage::Vacant);
        let (id, stage) = peer.map_or((id, Stage::Vacant), |peer| (ClientId::of(peer), Stage::Linked));
        // A new connection has discarded whatever a client that left had still to say.
        let left = left.map(|left| if peer.is_some() && left == LeaveReason::Left { reason } else { left });
        let fresh = Client { id, stage, deadline: Instant::NEVER, left, seated, ..Client::default() };
        #[cfg(feature = "cluster")]
        let fresh = match *self.get(link) {
            Client { visit, address, .. } if visit.is_mate => Client { visit, address, ..fresh },
            _ => fresh,
        };
        self.rows[link.index()] = fresh;
    }

    /// Takes a request to join, and returns the limits that the client gets if the game is to be asked.
    pub fn on_enter(
        &mut self,
        cx: &PacketContext<'_>,
        (enter, game): (&Enter<'_>, GameLimits),
        limits: &Limits,
        pacer: &mut Pacer<'_>,
    ) -> Option<ClientLimits> {
        let client = Some(&mut self.rows[cx.link.index()]).filter(|client| client.stage == Stage::Linked)?;
        let refusal = match lacking(limits, game)
            .map_or(ClientLimits::of(limits).granted_to(enter.capacity), Err)
        {
            _ if limits.has_game() && cx.level < Level::TWO => JoinFailure::WrongVersion,
            Err(limit) => JoinFailure::TooSmall(limit),
            Ok(_) if enter.data.len() > limits.profile_bytes.into() => JoinFailure::TooLarge,
            Ok(_) if self.free_seats == 0 && !client.seated => JoinFailure::Full,
            Ok(granted) => {
                (client.granted, client.address) = (granted, cx.address);
                (client.stage, client.deadline) = (Stage::Screening { asked: false }, cx.now + DECIDE_WITHIN);
                self.texts.set(cx.link.index(), enter.data);
                self.news.push(0, cx.link.index());
                return Some(granted);
            }
        };
        self.decide(cx.now, cx.link, Stage::Refused(refusal), &[], pacer);
        None
    }

    /// Gives a client a seat, or tells it that the last has gone.
    pub fn accept(
        &mut self,
        now: Instant,
        link: LinkId,
        welcome: &[u8],
        pacer: &mut Pacer<'_>,
    ) -> Result<(), Error> {
        let Some(free_seats) = self.free_seats.checked_sub(1) else {
            self.decide(now, link, Stage::Refused(JoinFailure::Full), &[], pacer);
            return Err(Error::Full);
        };
        (self.free_seats, self.rows[link.index()].seated) = (free_seats, true);
        self.decide(now, link, Stage::Member, welcome, pacer);
        Ok(())
    }

    /// Puts a client in a stage of which it is to be told, with the game's `text`.
    pub fn decide(&mut self, now: Instant, link: LinkId, stage: Stage, text: &[u8], pacer: &mut Pacer<'_>) {
        let client = &mut self.rows[link.index()];
        (client.stage, client.verdict, client.deadline) = (stage, Delivery::Pending, now + GRACE);
        self.texts.set(link.index(), text);
        pacer.wake(link);
    }

    pub fn remove(&mut self, link: LinkId, reason: LeaveReason) {
        debug!("client {:?} is out: {:?}", self.get(link).id, reason);
        (self.rows[link.index()].stage, self.rows[link.index()].left) = (Stage::Kicked, Some(reason));
        self.news.push(0, link.index());
    }

    /// Whether the world is closing, and a client is to be told so: a member once it has `caught_up`,
    /// or has had its time.
    pub fn is_dismissed(&self, now: Instant, link: LinkId, caught_up: bool) -> bool {
        self.closes_at.is_some_and(|at| match self.get(link).stage {
            Stage::Member => caught_up || now >= at,
            stage => matches!(stage, Stage::Linked | Stage::Screening { .. }),
        })
    }

    /// Times out a client that is not a member; true if its link is to be closed.
    pub fn expire(&mut self, now: Instant, link: LinkId, pacer: &mut Pacer<'_>) -> bool {
        let client = &mut self.rows[link.index()];
        match client.stage {
            Stage::Linked if client.deadline == Instant::NEVER => client.deadline = now + GRACE,
            Stage::Screening { .. } if now >= client.deadline => {
                self.decide(now, link, Stage::Refused(JoinFailure::TimedOut), &[], pacer)
            }
            Stage::Refused(_) | Stage::Kicked if client.verdict == Delivery::Acked => return true,
            Stage::Vacant | Stage::Member => {}
            #[cfg(feature = "cluster")]
            Stage::Asking | Stage::Departed => {}
            _ => return now >= client.deadline,
        }
        false
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.rows[link.index()].verdict.on_acks(acks);
    }

    pub fn write_verdict(
        &mut self,
        link: LinkId,
        (now, limits): (SessionTime, &Limits),
        packet: &mut Packet<'_>,
    ) {
        let (text, client) = (self.texts.get(link.index()), &mut self.rows[link.index()]);
        let verdict = match client.stage {
            #[cfg(feature = "cluster")]
            Stage::Member if client.visit.resumed.is_some() => {
                Verdict::Resumed { has_lost_messages: client.visit.resumed == Some(true) }
            }
            Stage::Member => Verdict::Admitted { granted: client.granted, now, welcome: text },
            Stage::Refused(reason) => Verdict::Refused(reason, text),
            _ => Verdict::Kicked(text),
        };
        if packet.put_trailed(
            Kind::VERDICT,
            &verdict,
            limits.game_if_any().filter(|_| client.stage == Stage::Member),
        ) {
            client.verdict.sent(packet);
        }
    }

    /// A link whose client has left or has asked to join, without the game having heard.
    pub fn next_news(&mut self) -> Option<LinkId> {
        while let Some(at) = self.news.first(0) {
            if self.rows[at].left.is_some() || self.rows[at].stage == (Stage::Screening { asked: false }) {
                return Some(LinkId(at as u16));
            }
            self.news.remove(at);
        }
        None
    }

    /// The game is being told that a client has left, which frees its seat.
    pub fn report_departure(&mut self, link: LinkId) {
        (self.rows[link.index()].left, self.rows[link.index()].seated) = (None, false);
        self.free_seats += 1;
    }

    /// The game is being asked about a client: this lends it the request's data.
    pub fn report_request<'b>(&mut self, link: LinkId, buffer: &'b mut [u8]) -> Result<&'b [u8], Error> {
        let (data, _) = lend(buffer, self.texts.get(link.index()), &[])?;
        self.rows[link.index()].stage = Stage::Screening { asked: true };
        Ok(data)
    }
}
