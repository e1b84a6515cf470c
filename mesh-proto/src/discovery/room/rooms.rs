//! A session's room. Its code and token are agreed state, so whoever is host can hold it.

use heapless::Vec;

use super::client::{RoomAddress, RoomClient, RoomFailure};
use super::datagrams::{Purpose, Tell};
use super::label::LABEL_BYTES;
use super::public::Notice;
use crate::base::{Address, Instant, Secret, Span, fingerprint};
use crate::consensus::Consensus;
use crate::ledger::{Booking, LeaveReason, Ledger, Op, Standing};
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
    /// A hash of what a list was last to show of the room.
    shown: [u8; 4],
}

/// What a token ends in, once the session has kicked or banned someone: a hash of the latest of each.
fn kick_mark(ledger: &Ledger<'_>) -> Option<[u8; 4]> {
    let kicks = ledger.roster.departures().iter().filter(|it| it.reason == LeaveReason::Kicked);
    let kick = kicks.max_by_key(|it| it.at).map(|it| (u64::from_le_bytes(it.id.to_bytes()) ^ it.at.0) as u32);
    let rows = ledger.register().into_iter().flat_map(|register| register.listed());
    let ban = rows.filter(|it| it.standing == Some(Standing::Banned)).map(|it| it.changed.0).max();
    let mark =
        kick.into_iter().chain(ban.map(|at| (at as u32).rotate_left(16))).reduce(|kick, ban| kick ^ ban);
    mark.map(u32::to_le_bytes)
}

/// A booking of `place`, under a token that nobody who has been kicked knows.
pub(crate) fn new_booking(
    router: &Router<'_>,
    ledger: &Ledger<'_>,
    RoomAddress { server, room }: RoomAddress,
) -> Booking {
    let mark = kick_mark(ledger);
    let mark = mark.as_ref().map_or(&[][..], |it| it);
    // A room that we open again keeps its token, in case the server missed that it was closed.
    let mut ours: [u8; 16] =
        router.random.private().derive(&[b"token", &ledger.config.session.0, &room.0, mark]);
    ours[16 - mark.len()..].copy_from_slice(mark);
    let present = ledger.config.booking.filter(|it| it.room == room && it.token.ends_with(mark));
    Booking { server, room, token: present.map_or(ours, |it| it.token) }
}

impl Rooms {
    pub fn seek(&mut self, room: RoomAddress) {
        self.sought = Some(room);
    }

    pub fn stop_seeking(&mut self) {
        self.sought = None;
    }

    /// As host: proposes a new token if the present one dates from before the latest kick, and says whether it has. One
    /// replaces another only once the server has that, so that any successor knows the server's.
    pub fn replace_token(&self, router: &Router<'_>, consensus: &mut Consensus<'_>) -> bool {
        let ledger = consensus.ledger();
        let Some(Booking { server, room, token }) =
            ledger.config.booking.filter(|_| consensus.is_established())
        else {
            return false;
        };
        let is_due = kick_mark(ledger).is_some_and(|mark| !token.ends_with(&mark))
            && self.client.is_held()
            && !consensus.proposals().iter().any(|(_, op)| matches!(op, Op::Book(_) | Op::Publish(..)));
        is_due && {
            let booking = new_booking(router, ledger, RoomAddress { server, room });
            let label = Notice::of(&router.local, ledger)
                .and_then(|it| Vec::<u8, LABEL_BYTES>::from_slice(it.label).ok());
            consensus
                .propose_quietly(
                    &label.as_ref().map_or(Op::Book(Some(booking)), |it| Op::Publish(booking, it)),
                )
                .is_ok()
        }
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
        match (place.filter(|&place| !self.client.is_elsewhere(place, booking.is_some())), booking) {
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
                let notice = Notice::of(&router.local, consensus.ledger());
                let shown = notice.map_or([0; 4], |it| {
                    let [a, b, c, ..] = fingerprint(it.label);
                    [a, b, c, it.members | u8::from(it.closed) << 7]
                });
                if core::mem::replace(&mut self.shown, shown) != shown && consensus.is_host() {
                    self.client.hurry(now);
                }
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
        (key, ledger): (&Secret, &Ledger<'_>),
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        match self.client.poll(now, router, (key, Notice::of(&router.local, ledger)), out) {
            Ok(ask) => ask.map_or(Polled::Worked, |(to, len)| router.count_sent(to, len)),
            Err(ask_at) => Polled::Idle(until.min(ask_at)),
        }
    }
}
