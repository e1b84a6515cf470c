//! The machine that a game drives: the public calls, and the wiring between the layers below.
//!
//! An input only records what it says (`dispatch`). `update` then derives whatever follows, and
//! datagrams are encoded when the adapter asks for them.

#[macro_use]
mod recorded;

mod addressing;
mod api;
mod dispatch;
mod events;
mod game;
#[cfg(feature = "identity")]
mod identity;
#[cfg(not(feature = "identity"))]
mod no_identity;
mod protocol;
#[cfg(feature = "record")]
pub mod record;
#[cfg(feature = "rendezvous")]
mod rooms;
mod seat;
mod settings;
mod sharing;
mod state;
#[cfg(feature = "testing")]
pub mod testing;
mod update;

use core::fmt;
use core::mem::MaybeUninit;

pub use addressing::{After, To};
pub use api::{Entity, Member, Transaction};
use game::Game;
pub use settings::Settings;
use state::{Sharing, State};

use crate::base::{
    Arena, Command, Error, Input, Instant, Limits, Machine, PeerId, Random, Seed, Table, Timebase,
};
use crate::engine::Engine;
use crate::link::LocalPeer;
use crate::ring::Gate;
use crate::route::{Router, Sizes, Topology};

/// One peer's part in a session: see the [crate's front page](crate) for how to drive it.
///
/// A new session is idle. [`found`](Self::found), [`join`](Self::join),
/// [`add_participant`](Self::add_participant) or [`gather`](Self::gather) starts it, and after
/// [`Event::Left`](crate::Event::Left) or [`Event::JoinFailed`](crate::Event::JoinFailed) it is idle again.
pub struct Session<'m> {
    engine: Engine<'m, State<'m>>,
}

const fn sizes(limits: &Limits) -> Sizes {
    Sizes {
        links: limits.links(),
        calls: limits.members as usize,
        replies: 4 * limits.joiners as usize,
        topology: Topology::Mesh,
    }
}

impl<'m> Session<'m> {
    /// The bytes that [`Self::new_in`] needs for these limits, at any alignment.
    pub const fn memory(limits: &Limits) -> usize {
        Self::base_memory(limits) + if limits.has_game() { Game::memory(&limits.fitted()) } else { 0 }
    }

    const fn base_memory(limits: &Limits) -> usize {
        let limits = limits.fitted();
        let sharing = Router::broadcast_memory(&limits) + Table::<Sharing>::memory(1);
        let sharing = if limits.medium_bytes > 0 { sharing } else { 0 };
        Arena::SLACK + Router::memory(&limits, sizes(&limits)) + State::memory(&limits) + sharing
    }

    /// Builds an idle session in the caller's memory. It never allocates, then or later.
    ///
    /// # Errors
    /// [`Error::BadLimit`], [`Error::BadTiming`], [`Error::OutOfRange`] for a `max_rate` below 1,000
    /// or a `branch_after` beyond a day,
    /// [`Error::NoCapacity`] for an identity with no `identities`, or [`Error::MemoryTooSmall`] with the size that is needed.
    pub fn new_in(
        memory: &'m mut [MaybeUninit<u8>],
        settings: &Settings,
        seed: Seed,
        now: Instant,
    ) -> Result<Self, Error> {
        settings.limits.check()?;
        Self::build(&mut Arena::new(memory, Self::memory(&settings.limits))?, settings, seed, now)
    }

    fn build(arena: &mut Arena<'m>, settings: &Settings, seed: Seed, now: Instant) -> Result<Self, Error> {
        #[cfg(feature = "identity")]
        let settings = &Settings {
            limits: settings.limits.for_identity(settings.identity.is_some())?,
            ..settings.clone()
        };
        let (limits, timing) = (settings.limits.fitted(), settings.timing.timeouts()?);
        let max_rate = Some(settings.max_rate.unwrap_or(u32::MAX))
            .filter(|&rate| rate >= 1000)
            .ok_or(Error::OutOfRange)?;
        let (time, mut random) = (Timebase::new(now), Random::new(seed));
        if settings.rules.branch_after.is_some_and(|after| after.as_secs() > 24 * 3600) {
            return Err(Error::OutOfRange);
        }
        let id = PeerId::from_bytes(random.bytes());
        #[cfg(feature = "identity")]
        let identity = settings.identity.as_ref().map(|identity| (identity, random.bytes()));
        #[cfg(feature = "identity")]
        let id = identity.map_or(id, |(identity, salt)| identity.public().peer_id(&salt));
        let local = LocalPeer::new(id, settings.application, &settings.security, limits.datagram_bytes);
        let mut state = State::new(arena, settings, timing.suspect_after, id, time.wall());
        if limits.has_game() {
            state.add_game(arena);
        }
        let mut router = Router::new(arena, &limits, sizes(&limits), (local, random), timing, max_rate);
        #[cfg(feature = "identity")]
        if let Some((identity, salt)) = identity {
            router.add_identity(arena, identity, Some(salt));
            state.add_identity(arena, identity.public());
        }
        if limits.medium_bytes > 0 {
            let gate = Gate::new(limits.medium_bytes.min(limits.datagram_bytes), &timing);
            state.turns.sharing = Some(arena.boxed(Sharing { gate, entries: None }));
            router.add_broadcast(arena, &limits);
        }
        Ok(Session { engine: Engine { time, router, state } })
    }
}

#[cfg(feature = "alloc")]
impl Session<'static> {
    /// Builds an idle session that owns its memory. It allocates here and never again.
    ///
    /// # Errors
    /// As [`Self::new_in`].
    pub fn new(settings: &Settings, seed: Seed, now: Instant) -> Result<Self, Error> {
        settings.limits.check()?;
        Self::build(&mut Arena::Heap, settings, seed, now)
    }
}

impl Machine for Session<'_> {
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn handle(&mut self, now: Instant, input: Input<'_>) {
        record!(self, of_input(now, input));
        self.engine.handle(now, input);
        #[cfg(all(feature = "record", feature = "identity"))]
        if self.is_recording() {
            self.record_exchange();
        }
        // What a datagram has set off takes effect at once, so that the next one meets it.
        if !matches!(input, Input::Wake) && self.engine.state.timers.next() == Instant::ZERO {
            self.engine.run_timers();
        }
    }

    fn poll_command(&mut self, now: Instant, packet: &mut [u8]) -> Command {
        record!(self, PollCommand { now, has_room: packet.len() >= self.datagram_bytes() });
        let command = self.engine.poll_command(now, packet);
        #[cfg(feature = "record")]
        if self.is_recording() {
            self.engine.router.plaintext.recorder.on_command(command, packet);
        }
        command
    }

    fn datagram_bytes(&self) -> usize {
        self.engine.router.datagram_bytes()
    }

    fn transmit_bytes(&self) -> usize {
        match self.limits().medium_bytes {
            0 => self.datagram_bytes(),
            medium_bytes => self.datagram_bytes().min(medium_bytes.into()),
        }
    }

    fn hop_limit(&self) -> Option<u8> {
        self.engine.router.hop_limit()
    }
}

impl fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id()).field("host", &self.host()).finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Session<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Session {{ id: {}, host: {} }}", self.id(), self.host());
    }
}

#[cfg(test)]
mod tests;
