//! A peer's dealings with a rendezvous: when to ask what, and dialling whom it introduces.

use core::fmt;

use super::datagrams::{Ask, CARD_BYTES, Extra, Purpose, RoomState, RoomTag, Tell, Visitor, proof};
use super::public::{Audience, Notice};
use crate::base::{Address, Instant, PeerId, Secret, Span};
use crate::ledger::RoomId;
use crate::link::{LocalPeer, Refusal};
use crate::membership::{HOLD, JoinFailure};
use crate::route::Router;
use crate::wire::VERSION;

/// How often a settled peer asks. Routers keep an idle mapping for several times as long.
const REFRESH: Span = Span::millis(5000);
/// The longest pause while someone is missing, or the server is.
const URGENT: Span = Span::millis(2000);
/// A joiner gives up after this long, whatever the cause.
pub(super) const PATIENCE: Span = Span::millis(4500);
/// A room that is unknown may be about to open, and a refusal may be forged.
const GRACE: Span = Span::millis(1000);
/// How long the relay is still used once we have stopped asking, so that our last words get through.
const LINGER: Span = Span::millis(2000);

/// Why a rendezvous does not hold a session's room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum RoomFailure {
    /// It does not answer.
    NoAnswer,
    /// It speaks another version of the protocol.
    WrongVersion,
    /// Another session has the code.
    Taken,
    /// It holds as many rooms as it can, or as many as it allows this address.
    Full,
}

impl RoomFailure {
    /// A short name in snake case, for scripts and logs.
    pub const fn name(&self) -> &'static str {
        match self {
            RoomFailure::NoAnswer => "no_answer",
            RoomFailure::WrongVersion => "wrong_version",
            RoomFailure::Taken => "taken",
            RoomFailure::Full => "full",
        }
    }
}

impl fmt::Display for RoomFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            RoomFailure::NoAnswer => "the rendezvous does not answer",
            RoomFailure::WrongVersion => "the rendezvous speaks another protocol version",
            RoomFailure::Taken => "another session has this room code",
            RoomFailure::Full => "the rendezvous is full",
        })
    }
}

impl core::error::Error for RoomFailure {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RoomAddress {
    pub server: Address,
    pub room: RoomId,
}

#[derive(Clone, Copy, Debug)]
struct Request {
    place: RoomAddress,
    /// Its proof is filled in when it is sent.
    purpose: Purpose,
    token: [u8; 16],
    /// Whether someone is waiting, or missing, so that it is repeated quickly at first.
    urgent: bool,
    since: Instant,
    /// What the server last said of the room.
    state: Option<RoomState>,
    unanswered_since: Option<Instant>,
    ask_at: Instant,
}

/// How far the server has been moved from the former token to the present one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Handover {
    /// As far as we know, it has the present one.
    #[default]
    Done,
    /// Each Hold carries the present one, and proves the former.
    Offering,
    /// That was refused, as a server of release 0.1 does. We give the room up, so as to open it anew.
    Releasing,
    Released,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RoomClient {
    pass: Option<[u8; 8]>,
    cookie: [u8; 8],
    /// When a new cookie last made us ask again at once.
    hurried_at: Instant,
    relay_ends_at: Option<Instant>,
    pub observed: Option<Address>,
    request: Option<Request>,
    /// The token before the last kick, which the server may still have.
    former: Option<[u8; 16]>,
    handover: Handover,
    /// Whom we were last introduced to; or that the holder's card was under another key.
    found: Option<Result<PeerId, JoinFailure>>,
}

fn card_mac(
    key: &Secret,
    local: LocalPeer,
    room: RoomId,
    who: (PeerId, Address),
    addresses: &[u8],
) -> [u8; 8] {
    let (id, observed) = (who.0.to_bytes(), who.1.wire());
    let len = [observed.len() as u8];
    key.derive(&[b"card", &[local.suite], &room.0, &id, &len, observed, addresses])
}

impl RoomClient {
    /// Asks about `place` from now on, unless that is what it is already doing.
    pub fn keep_asking(
        &mut self,
        now: Instant,
        place: RoomAddress,
        purpose: Purpose,
        token: [u8; 16],
        urgent: bool,
    ) {
        if let Some(old) = self.request.filter(|it| it.token != token && it.token != [0; 16]) {
            let holds = matches!(purpose, Purpose::Hold { .. });
            (self.former, self.handover) =
                (Some(old.token), if holds { Handover::Offering } else { Handover::Done });
        }
        let earlier = self.request.filter(|it| (it.purpose, it.token) == (purpose, token));
        if earlier.is_none_or(|it| it.urgent != urgent) {
            let (since, ask_at, state) = (now, now, earlier.and_then(|it| it.state));
            let unanswered_since = earlier.and_then(|it| it.unanswered_since);
            self.request =
                Some(Request { place, purpose, token, urgent, since, state, unanswered_since, ask_at });
            self.found = None;
        }
    }

    /// Asks again at once, because there is news for the server.
    pub fn hurry(&mut self, now: Instant) {
        self.request.iter_mut().for_each(|request| request.ask_at = now);
    }

    /// Whether the server has said that we hold the room, since our token last changed.
    pub fn is_held(&self) -> bool {
        self.request.as_ref().is_some_and(|it| it.state == Some(RoomState::Held))
    }

    /// Stops asking. A room that we still hold is given up, so that its code is free at once.
    pub fn stop(&mut self, now: Instant, router: &Router<'_>) {
        (self.former, self.handover) = Default::default();
        self.relay_ends_at = router.rendezvous().and(self.relay_ends_at.or(Some(now + LINGER)));
        match &mut self.request {
            Some(request @ Request { purpose: Purpose::Hold { .. }, .. }) => {
                (request.purpose, request.ask_at) = (Purpose::Release { proof: [0; 8] }, now);
            }
            Some(Request { purpose: Purpose::Release { .. }, .. }) => {}
            _ => self.request = None,
        }
    }

    /// Whether we are busy with another room, or hold one that is no longer `booked`, which is to be wound up first.
    pub fn is_elsewhere(&self, place: RoomAddress, booked: bool) -> bool {
        self.request.is_some_and(|request| match request.purpose {
            Purpose::Hold { .. } => request.place != place || !booked,
            Purpose::Release { .. } => true,
            Purpose::Stay | Purpose::Knock => request.place != place,
        })
    }

    pub fn pass(&self, from: Address) -> Option<[u8; 8]> {
        self.pass.filter(|_| self.request.is_some_and(|request| request.place.server == from))
    }

    /// Writes a question if one is due; or else says when one will be.
    pub fn poll(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        (key, notice): (&Secret, Option<Notice<'_>>),
        out: &mut [u8],
    ) -> Result<Option<(Address, usize)>, Instant> {
        if self.relay_ends_at.take_if(|&mut at| now >= at).is_some() {
            router.set_rendezvous(None);
        }
        let request = self.request.as_mut().ok_or(self.relay_ends_at.unwrap_or(Instant::NEVER))?;
        if now < request.ask_at {
            return Err(request.ask_at);
        }
        let waited = now.since(*request.unanswered_since.get_or_insert(now));
        request.ask_at = now + (waited / 4).clamp(Span::millis(150), URGENT);
        let Request { place: RoomAddress { server, room }, purpose, token, state, .. } = *request;
        // A server that has lost the room must hear again that others may have an earlier token.
        let is_news = self.handover != Handover::Done || state == Some(RoomState::Unknown);
        let former = self.former.filter(|_| is_news).map(|it| proof(&it, &self.cookie));
        let (proof, mut extra) = (proof(&token, &self.cookie), Extra::default());
        let purpose = match purpose {
            Purpose::Hold { .. } if self.handover == Handover::Releasing => {
                (self.handover, request.ask_at) = (Handover::Released, now + Span::millis(10));
                Purpose::Release { proof: former.unwrap_or(proof) }
            }
            Purpose::Hold { displaces, .. } => {
                let unknown = matches!(state, Some(RoomState::Unknown | RoomState::Full)) || former.is_some();
                extra = Extra { former, public: notice.map(|it| (Audience::of(&router.local, key), it)) };
                Purpose::Hold { proof, displaces, token: unknown.then_some(token) }
            }
            Purpose::Release { .. } => {
                self.request = None;
                Purpose::Release { proof }
            }
            other => other,
        };
        let (mut card, id) = ([0; CARD_BYTES], router.local.id);
        let len = router.write_own_offers(self.observed, &mut card[8..]).unwrap_or(0);
        if let Some(observed) = self.observed {
            let mac = card_mac(key, router.local, room, (id, observed), &card[8..8 + len]);
            card[..8].copy_from_slice(&mac);
        }
        let pass = *self.pass.get_or_insert_with(|| router.random.bytes());
        let ask = Ask {
            version: VERSION,
            pass,
            cookie: self.cookie,
            room,
            id,
            purpose,
            card: &card[..8 + len],
            extra,
        };
        Ok(ask.write(out).map(|len| (server, len)))
    }

    /// Takes the server's word, whose pass has been checked.
    pub fn on_tell(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        key: &Secret,
        tell: &Tell<'_>,
    ) -> Option<()> {
        let request = self.request.as_mut()?;
        let renewed = core::mem::replace(&mut self.cookie, tell.cookie) != tell.cookie;
        self.observed = Some(tell.observed);
        router.set_own_offers(now, 0..1, &[tell.observed]);
        let stale = tell.room != RoomTag::of(request.place.room) && tell.state != RoomState::WrongVersion;
        // A release is never answered, and must not be put off by the answer to something earlier.
        if stale || matches!(request.purpose, Purpose::Release { .. }) {
            return Some(());
        }
        match tell.state {
            RoomState::Knocked => {}
            // A server that keeps asking for a retry is not answering, and is not hurried.
            RoomState::Retry if renewed && now >= self.hurried_at + GRACE => {
                (request.ask_at, self.hurried_at) = (now, now)
            }
            RoomState::Retry => {}
            // This answers what we asked before we were host.
            RoomState::Open if matches!(request.purpose, Purpose::Hold { displaces: true, .. }) => {}
            RoomState::Taken if self.former.is_some() && self.handover != Handover::Released => {
                self.handover =
                    if self.handover == Handover::Done { Handover::Offering } else { Handover::Releasing };
                request.ask_at = now;
            }
            state => {
                if matches!(state, RoomState::Held | RoomState::Open) {
                    self.handover = Handover::Done;
                }
                let needs_token = state == RoomState::Unknown
                    && request.state != Some(state)
                    && matches!(request.purpose, Purpose::Hold { .. });
                let pause = match request.urgent {
                    _ if needs_token => Span::ZERO,
                    true => (now.since(request.since) / 8).clamp(Span::millis(200), URGENT),
                    false => REFRESH,
                };
                (request.state, request.unanswered_since, request.ask_at) = (Some(state), None, now + pause);
                router.set_rendezvous(tell.relays.then_some((request.place.server, tell.pass)));
                self.relay_ends_at = None;
            }
        }
        let place = request.place;
        if let Some(visitor) = tell.visitor.filter(|visitor| visitor.id != router.local.id) {
            self.found = Some(Self::dial(now, router, key, place, &visitor));
        }
        Some(())
    }

    /// Dials a peer at all of its addresses, if its card shows that it holds our key (G9).
    fn dial(
        now: Instant,
        router: &mut Router<'_>,
        key: &Secret,
        place: RoomAddress,
        visitor: &Visitor<'_>,
    ) -> Result<PeerId, JoinFailure> {
        let Visitor { id, address, card } = *visitor;
        let (mac, addresses) = card.split_first_chunk::<8>().ok_or(JoinFailure::WrongKey)?;
        // As numbers, the two are compared in one step.
        let is_from = |local| {
            u64::from_le_bytes(*mac)
                == u64::from_le_bytes(card_mac(key, local, place.room, (id, address), addresses))
        };
        if !is_from(router.local) {
            return Err(if is_from(router.local.with_identity()) {
                JoinFailure::NoIdentity
            } else {
                JoinFailure::WrongKey
            });
        }
        router.introduce(now, id, address.as_told_by(Some(place.server)), addresses, now + HOLD);
        Ok(id)
    }

    /// For a joiner: the member that has been reached, if one has yet.
    pub fn contact(&self, now: Instant, router: &Router<'_>) -> Result<Option<PeerId>, JoinFailure> {
        let Some(request) = &self.request else { return Ok(None) };
        let (reason, patience) = match (self.found, request.state) {
            (Some(Ok(holder)), _) if router.responsive(holder).is_some() => return Ok(Some(holder)),
            // Its card vouches for its key, so any other refusal is from whoever has its local address here.
            (Some(Ok(holder)), _) => match router.find(holder).and_then(|link| router.link(link).refusal) {
                Some(Refusal::Busy) => (Refusal::Busy.into(), PATIENCE),
                _ => (JoinFailure::Unreachable(holder), PATIENCE),
            },
            (Some(Err(reason)), _) => (reason, GRACE),
            (None, Some(RoomState::WrongVersion)) => (JoinFailure::WrongVersion, GRACE),
            (None, Some(_)) => (JoinFailure::UnknownRoom, GRACE * 2),
            (None, None) => (JoinFailure::NoRendezvous, PATIENCE),
        };
        if now.since(request.since) < patience { Ok(None) } else { Err(reason) }
    }

    /// For a host: whether the server holds the room, once that is known.
    pub fn holding(&self, now: Instant) -> Option<Result<(), RoomFailure>> {
        let request =
            self.request.as_ref().filter(|request| matches!(request.purpose, Purpose::Hold { .. }))?;
        match request.state {
            _ if request.unanswered_since.is_some_and(|since| now >= since + PATIENCE) => {
                Some(Err(RoomFailure::NoAnswer))
            }
            Some(RoomState::Open | RoomState::Held) => Some(Ok(())),
            Some(RoomState::WrongVersion) => Some(Err(RoomFailure::WrongVersion)),
            Some(RoomState::Taken) => Some(Err(RoomFailure::Taken)),
            Some(RoomState::Full) => Some(Err(RoomFailure::Full)),
            _ => None,
        }
    }

    /// When [`Self::holding`] would change if no answer came.
    pub fn gives_up_at(&self, now: Instant) -> Instant {
        let since = self.request.map(|request| request.unanswered_since.unwrap_or(request.ask_at));
        since.map(|since| since + PATIENCE).filter(|&at| at > now).unwrap_or(Instant::NEVER)
    }
}
