//! A session's room. Its code and token are agreed state, so whoever is host can hold it.

use super::Event;
use super::state::{Phase, State};
use crate::base::{Address, Instant, Span};
use crate::join::{Concierge, Purpose, RoomFailure, Tell, Venue};
use crate::ledger::Booking;
use crate::route::{Errand, Polled, Router};
use crate::wire::{Envelope, Plain};

#[derive(Clone, Debug, Default)]
pub(super) struct Rooms {
    pub concierge: Concierge,
    /// The room that the game asked to join. Our own name for its server is the one that works here.
    pub sought: Option<Venue>,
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
