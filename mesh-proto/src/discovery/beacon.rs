//! Finding sessions on the local network, with no address given.
//!
//! One datagram of one fixed length is both the question and the answer, so an answer is never
//! longer than what it answers (G9).

use serde::{Deserialize, Serialize};

use crate::base::{Address, Arena, Instant, Limits, PeerId, Secret, Span, Table};
use crate::ledger::{Rank, SessionId};
use crate::membership::Lobby;
use crate::wire::{Plain, VERSION, decode, encode};

const LEN: usize = 96;
const NAME: usize = 32;
const EVERY: Span = Span::millis(500);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Beacon<'a> {
    pub version: u8,
    pub application: [u8; 8],
    /// Whether every listed session is to answer.
    pub asks: bool,
    pub id: PeerId,
    /// The lobby that the sender gathers in, if it does.
    pub lobby: Option<Lobby>,
    /// Its peak is zero while the sender is in no session.
    pub rank: Rank,
    pub session: SessionId,
    pub members: u8,
    pub capacity: u8,
    pub door: Door,
    pub name: &'a [u8],
    pub hints: Hints,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Door {
    pub closed: bool,
    pub locked: bool,
}

/// Release 0.1 leaves zeros in the place of these.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hints {
    /// Whether every member is responsive, so that no seat waits for its device.
    pub is_whole: bool,
    /// Whether it calls those whose beacons it hears, one at a time, and is not to be called.
    pub calls_back: bool,
}

impl<'a> Beacon<'a> {
    /// The beacon in a datagram, and whether its sender holds `key`. Anyone may read one.
    pub fn parse(datagram: &'a [u8], key: &Secret) -> Option<(Beacon<'a>, bool)> {
        let (signed, mac) = datagram.split_last_chunk::<16>().filter(|_| datagram.len() == LEN)?;
        let beacon: Beacon<'a> = decode(&signed[1..])?;
        (beacon.version == VERSION).then(|| (beacon, key.verifies(&[b"beacon", signed], mac)))
    }

    pub fn write(&self, key: &Secret, out: &mut [u8]) -> Option<usize> {
        let (signed, mac) = out.get_mut(..LEN)?.split_last_chunk_mut::<16>()?;
        signed.fill(0);
        signed[0] = Plain::BEACON;
        let name = &self.name[..self.name.len().min(NAME)];
        encode(&Beacon { version: VERSION, name, ..*self }, &mut signed[1..])?;
        *mac = key.derive(&[b"beacon", signed]);
        Some(LEN)
    }
}

/// A session that answered a search of the local network. Nothing in it is authenticated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Listing {
    /// Tells one session from another across answers.
    pub session: SessionId,
    /// A member to join through.
    pub address: Address,
    /// How many members it has.
    pub members: u8,
    /// How many it may have.
    pub capacity: u8,
    /// Whether it is closed to newcomers.
    pub closed: bool,
    /// Whether it takes a key.
    pub locked: bool,
    pub(crate) name: heapless::Vec<u8, NAME, u8>,
}

impl Listing {
    /// The first 32 bytes of its host's profile.
    pub fn name(&self) -> &[u8] {
        &self.name
    }
}

/// What is broadcast, what is owed, and what has been found.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct LanDiscovery<'m> {
    /// Where our own beacons go, and where our questions do.
    pub announce_to: Option<Address>,
    pub ask: Option<Address>,
    announce_at: Instant,
    ask_at: Instant,
    asker: Option<Address>,
    /// This round's answers, each with whether the game has read it.
    found: Table<'m, Option<(Listing, bool)>>,
}

impl<'m> LanDiscovery<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Option<(Listing, bool)>>::memory(Self::places(limits))
    }

    const fn places(limits: &Limits) -> usize {
        limits.joiners as usize * limits.joiners as usize
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let found = arena.table(Self::places(limits));
        LanDiscovery {
            announce_to: None,
            ask: None,
            announce_at: Instant::ZERO,
            ask_at: Instant::ZERO,
            asker: None,
            found,
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.announce_to.is_none() && self.ask.is_none() && self.asker.is_none()
    }

    pub fn on_question(&mut self, from: Address) {
        self.asker = Some(from);
    }

    pub fn on_answer(&mut self, from: Address, beacon: &Beacon<'_>) {
        let Beacon { session, members, capacity, door: Door { closed, locked }, name, .. } = *beacon;
        let known = self.found.iter().flatten().any(|(listing, _)| listing.session == session);
        let spare = self.found.iter_mut().filter(|place| place.as_ref().is_none_or(|&(_, read)| read));
        if let (Some(place), Ok(name), false) =
            (spare.min_by_key(|place| place.is_some()), name.try_into(), known)
        {
            *place =
                Some((Listing { session, address: from, members, capacity, closed, locked, name }, false));
        }
    }

    pub fn next_listing(&mut self) -> Option<Listing> {
        let (listing, read) = self.found.iter_mut().flatten().find(|(_, read)| !read)?;
        *read = true;
        Some(listing.clone())
    }

    /// Where a beacon is due and whether it asks; or else when one will be. The next comes early by `jitter`.
    pub fn poll(
        &mut self,
        now: Instant,
        announces: bool,
        jitter: impl FnOnce() -> Span,
    ) -> Result<(Address, bool), Instant> {
        let due = |to: Option<Address>, at: Instant| if to.is_some() { at } else { Instant::NEVER };
        let announce_to = self.announce_to.filter(|_| announces);
        if let Some(asker) = self.asker.take() {
            Ok((asker, false))
        } else if let Some(to) = self.ask.filter(|_| now >= self.ask_at) {
            self.ask_at = now + EVERY;
            self.found.iter_mut().for_each(|place| _ = place.take_if(|&mut (_, read)| read));
            Ok((to, true))
        } else if let Some(to) = announce_to.filter(|_| now >= self.announce_at) {
            self.announce_at = now + (EVERY - jitter());
            Ok((to, false))
        } else {
            Err(due(self.ask, self.ask_at).min(due(announce_to, self.announce_at)))
        }
    }
}
