//! A session's room. Its code and token are agreed state, so whoever is host can hold it.

use super::state::{Phase, State};
use super::{Event, Session};
use crate::base::{Address, Error, Instant, Span};
use crate::join::{Concierge, Purpose, RoomFailure, Tell, Venue, room_id};
use crate::ledger::{Booking, Op};
use crate::log::WriteId;
use crate::route::{Errand, OWN_ADDRESSES, Polled, Router};
use crate::wire::{Envelope, Plain};

#[derive(Clone, Debug, Default)]
pub(super) struct Rooms {
    concierge: Concierge,
    /// The room that the game asked to join. Our own name for its server is the one that works here.
    sought: Option<Venue>,
    /// How the room last stood, and whether the game has yet to be told.
    holding: Option<Result<(), RoomFailure>>,
    untold: bool,
}

impl Rooms {
    pub fn is_for_us(datagram: &[u8]) -> bool {
        matches!(datagram.first(), Some(&(Plain::TELL | Plain::RELAY)))
    }

    pub fn next_event(&mut self) -> Option<Event<'static>> {
        Some(match self.holding.filter(|_| core::mem::take(&mut self.untold))? {
            Ok(()) => Event::RoomOpened,
            Err(reason) => Event::RoomFailed { reason },
        })
    }
}

impl State<'_> {
    pub(super) fn on_room_datagram(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        from: Address,
        datagram: &[u8],
    ) {
        let pass = self.rooms.concierge.pass(from);
        match (Envelope::parse(datagram), Tell::parse(datagram)) {
            (Some((envelope, inner)), _)
                if Some(envelope.pass) == pass || router.rendezvous == Some((from, envelope.pass)) =>
            {
                router.receive_relayed(now, inner, self)
            }
            (_, Some(tell)) if Some(tell.pass) == pass => {
                router.count_received(datagram, true);
                self.rooms.concierge.on_tell(now, router, &self.key, &tell);
                self.due.settle_now();
            }
            _ => router.count_received(datagram, false),
        }
    }

    /// Joins through the room's holder once that is reached.
    fn knock(&mut self, now: Instant, router: &mut Router<'_>, venue: Venue) {
        let waiting = !self.joiner.is_active();
        self.rooms.concierge.pursue(
            now,
            venue,
            if waiting { Purpose::Knock } else { Purpose::Stay },
            [0; 16],
            waiting,
        );
        match self.rooms.concierge.contact(now, router) {
            _ if !waiting => {}
            Ok(None) => self.due.settle_by(now + Span::millis(100)),
            Ok(contact) => self.joiner.start(now, contact),
            Err(reason) => self.end(now, router, Err(reason)),
        }
    }

    /// The host holds the room. A member that misses anyone has itself introduced to the holder again,
    /// which is how peers behind routers find each other after a change of address or a split. If the
    /// server has lost the room it becomes the holder, since it may take the server to elect a host.
    fn attend(&mut self, now: Instant, router: &Router<'_>, venue: Venue, token: [u8; 16]) {
        let missing = self.seating.responsive != self.ledger.roster.taken
            || router.calls.iter().any(|call| matches!(call.errand, Errand::Lost(_)));
        let hosting = self.election.is_hosting();
        // A host with no majority may have a successor, and leaves the room to it.
        let displaces = hosting && self.has_quorum(self.seating.responsive);
        let purpose = if hosting || missing {
            Purpose::Hold { proof: [0; 8], displaces, token: None }
        } else {
            Purpose::Stay
        };
        self.rooms.concierge.pursue(now, venue, purpose, token, missing);
    }

    pub(super) fn tend_room(&mut self, now: Instant, router: &mut Router<'_>) {
        let booking = self.ledger.charter.booking.filter(|_| self.is_member());
        let venue = match (booking, self.rooms.sought) {
            (Some(Booking { room, .. }), Some(sought)) if sought.room == room => Some(sought),
            (Some(Booking { server, room, .. }), _) => Some(Venue { server, room }),
            (None, sought) => sought.filter(|_| self.phase == Phase::Joining),
        };
        let token = booking.map_or([0; 16], |booking| booking.token);
        match (venue.filter(|&venue| !self.rooms.concierge.is_elsewhere(venue, token)), booking) {
            (Some(venue), Some(_)) => self.attend(now, router, venue, token),
            (Some(venue), None) => self.knock(now, router, venue),
            (None, _) => {
                self.rooms.concierge.stop(now, router);
                self.rooms.holding = None;
                self.rooms.sought.take_if(|_| venue.is_none());
                venue.into_iter().for_each(|_| self.due.settle_by(now + Span::millis(10)));
            }
        }
        if !self.election.is_hosting() {
            self.rooms.holding = None;
        } else if let Some(holding) = self.rooms.concierge.holding(now) {
            self.rooms.untold |= self.rooms.holding.replace(holding) != Some(holding);
        }
        self.due.settle_by(self.rooms.concierge.gives_up_at(now));
    }

    /// Writes a question to the rendezvous if one is due; or else says when to wake, at most `until`.
    pub(super) fn poll_room(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        match self.rooms.concierge.poll(now, router, &self.key, out) {
            Ok(ask) => ask.map_or(Polled::Worked, |(to, len)| router.count_sent(to, len)),
            Err(ask_at) => Polled::Idle(until.min(ask_at)),
        }
    }
}

impl Session<'_> {
    /// As host: has the rendezvous at `server` introduce whoever gives `code`, which ignores letter case,
    /// spaces and hyphens. The room stays open through changes of host. Whoever is host gets
    /// [`Event::RoomOpened`] or [`Event::RoomFailed`], and keeps trying in either case.
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::Full`]; [`Error::OutOfRange`] for an empty code, or
    /// [`Error::TooLarge`] beyond 64 bytes.
    pub fn open_room(&mut self, server: impl Into<Address>, code: &str) -> Result<WriteId, Error> {
        self.require_host()?;
        let room = room_id(self.router.identity.application, code)?;
        let charter = &self.state.ledger.charter;
        // A room that we open again keeps its token, in case the server missed that it was closed.
        let ours = || self.router.random.private().derive(&[b"token", &charter.session.0, &room.0]);
        let token = charter.booking.filter(|it| it.room == room).map_or_else(ours, |it| it.token);
        self.propose(&Op::Book(Some(Booking { server: server.into(), room, token })))
    }

    /// As host: gives up the room, and with it any relaying by the rendezvous. To keep newcomers out and
    /// the room open, use [`Self::set_closed`].
    ///
    /// # Errors
    /// [`Error::NotInSession`], [`Error::NotHost`] or [`Error::Full`].
    pub fn close_room(&mut self) -> Result<WriteId, Error> {
        self.require_host()?;
        self.propose(&Op::Book(None))
    }

    /// Joins the session that has opened the room `code` at the rendezvous `server`. Otherwise it is
    /// as [`Self::join`].
    ///
    /// # Errors
    /// As [`Self::join`]; or those of [`Self::open_room`] for the code.
    pub fn join_room(&mut self, server: impl Into<Address>, code: &str, data: &[u8]) -> Result<(), Error> {
        self.require_idle()?;
        Error::check_len(data.len(), self.state.capacity.profile_bytes.into())?;
        let room = room_id(self.router.identity.application, code)?;
        self.state.rooms.sought = Some(Venue { server: server.into(), room });
        self.state.joiner.set_data(data);
        self.state.phase = Phase::Joining;
        self.changed();
        Ok(())
    }

    /// Says at which other addresses this peer may be reached: local ones, IPv6, a port that its router
    /// has mapped. It replaces the earlier list. Peers try them all, and keep the nearest that works.
    ///
    /// # Errors
    /// [`Error::TooLarge`] with the most addresses allowed, which is two fewer than
    /// [`Limits::addresses`](crate::Limits::addresses).
    pub fn offer_addresses(&mut self, addresses: &[Address]) -> Result<(), Error> {
        Error::check_len(addresses.len(), self.router.room_for_offers())?;
        self.router.set_own_offers(self.time.waking(), 1..OWN_ADDRESSES, addresses);
        Ok(())
    }

    /// Where a rendezvous last saw this peer.
    pub fn observed_address(&self) -> Option<Address> {
        self.state.rooms.concierge.observed
    }
}
