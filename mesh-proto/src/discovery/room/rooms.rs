//! A session's room. Its code and token are agreed state, so whoever is host can hold it.

use super::client::{RoomAddress, RoomClient, RoomFailure};
use super::datagrams::{Purpose, Tell};
use crate::base::{Address, Instant, Secret, Span};
use crate::consensus::Consensus;
use crate::ledger::Booking;
use crate::membership::{JoinFailure, Joiner};
use crate::route::{CallPurpose, Polled, Router};
use crate::wire::Envelope;

#[derive(Clone, Debug, Default)]
pub(crate) struct Rooms {
    client: RoomClient,
    /// The room that the game asked to join. Our own name for its server is the one that works here.
    sought: Option<RoomAddress>,
    /// How the room last stood, and whether the game has yet to be told.
    holding: Option<Result<(), RoomFailure>>,
    unreported: bool,
}

impl Rooms {
    pub fn seek(&mut self, room: RoomAddress) {
        self.sought = Some(room);
    }

    /// Where a rendezvous last saw us.
    pub fn observed(&self) -> Option<Address> {
        self.client.observed
    }

    /// Whether the rendezvous holds our room, if that has changed since the game was told.
    pub fn take_news(&mut self) -> Option<Result<(), RoomFailure>> {
        self.holding.filter(|_| core::mem::take(&mut self.unreported))
    }

    /// The datagram inside one that our rendezvous has relayed.
    pub fn unwrap_relayed<'d>(
        &self,
        router: &Router<'_>,
        from: Address,
        datagram: &'d [u8],
    ) -> Option<&'d [u8]> {
        let (Envelope { pass, .. }, inner) = Envelope::parse(datagram)?;
        (Some(pass) == self.client.pass(from) || router.rendezvous() == Some((from, pass))).then_some(inner)
    }

    /// Takes a datagram if it is an answer of our rendezvous, and says whether it was.
    pub fn on_answer(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        key: &Secret,
        from: Address,
        datagram: &[u8],
    ) -> bool {
        let tell = Tell::parse(datagram).filter(|tell| Some(tell.pass) == self.client.pass(from));
        router.count_received(datagram, tell.is_some());
        tell.map(|tell| self.client.on_tell(now, router, key, &tell)).is_some()
    }

    /// Decides what to ask the rendezvous, and returns when to be called again.
    ///
    /// # Errors
    /// We are `joining` by a room's code, and that has failed.
    pub fn update(
        &mut self,
        now: Instant,
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        joiner: &mut Joiner<'_>,
        joining: bool,
    ) -> Result<Instant, JoinFailure> {
        let booking = consensus.ledger().config.booking.filter(|_| consensus.is_member());
        let place = match (booking, self.sought) {
            (Some(Booking { room, .. }), Some(sought)) if sought.room == room => Some(sought),
            (Some(Booking { server, room, .. }), _) => Some(RoomAddress { server, room }),
            (None, sought) => sought.filter(|_| joining),
        };
        let (token, mut deadline) = (booking.map_or([0; 16], |booking| booking.token), Instant::NEVER);
        match (place.filter(|&place| !self.client.is_elsewhere(place, token)), booking) {
            // The host holds the room. A member that misses anyone has itself introduced to the holder again,
            // which is how peers behind routers find each other after a change of address or a split. If the
            // server has lost the room it becomes the holder, since it may take the server to elect a host.
            (Some(place), Some(_)) => {
                let missing = consensus.responsive() != consensus.ledger().roster.taken
                    || router.calls.iter().any(|call| matches!(call.purpose, CallPurpose::Lost(_)));
                // A host with no majority may have a successor, and leaves the room to it.
                let hold = Purpose::Hold {
                    proof: [0; 8],
                    displaces: consensus.is_host() && consensus.has_quorum(),
                    token: None,
                };
                let purpose = if consensus.is_host() || missing { hold } else { Purpose::Stay };
                self.client.keep_asking(now, place, purpose, token, missing);
            }
            (Some(place), None) if joiner.is_active() => {
                self.client.keep_asking(now, place, Purpose::Stay, token, false)
            }
            (Some(place), None) => {
                self.client.keep_asking(now, place, Purpose::Knock, token, true);
                match self.client.contact(now, router)? {
                    None => deadline = now + Span::millis(100),
                    holder => joiner.start(now, holder),
                }
            }
            (None, _) => {
                self.client.stop(now, router);
                (self.holding, self.sought) = (None, self.sought.filter(|_| place.is_some()));
                deadline = place.map_or(deadline, |_| now + Span::millis(10));
            }
        }
        if !consensus.is_host() {
            self.holding = None;
        } else if let Some(holding) = self.client.holding(now) {
            self.unreported |= self.holding.replace(holding) != Some(holding);
        }
        Ok(deadline.min(self.client.gives_up_at(now)))
    }

    /// Writes a question to the rendezvous if one is due; or else says when to wake, at most `until`.
    pub fn poll(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        key: &Secret,
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        match self.client.poll(now, router, key, out) {
            Ok(ask) => ask.map_or(Polled::Worked, |(to, len)| router.count_sent(to, len)),
            Err(ask_at) => Polled::Idle(until.min(ask_at)),
        }
    }
}
