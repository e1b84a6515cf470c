//! A world's server: its owners, the wiring between them (`state`, `dispatch`, `sweep`, `whole`), and its calls.

mod ahead;
mod api;
mod clients;
#[cfg(feature = "cluster")]
pub(super) mod cluster;
mod contacts;
mod dispatch;
mod encodings;
mod entities;
mod event;
mod extras;
mod groups;
#[cfg(feature = "mixed-phase")]
mod mixed;
mod pacing;
mod round;
#[cfg(feature = "cluster")]
mod sharing;
mod state;
mod sweep;
#[cfg(test)]
mod tests;
mod views;
mod visibility;
#[cfg(feature = "cluster")]
mod visit;
mod whole;

use core::mem::MaybeUninit;

pub use api::Audience;
pub use event::ServerEvent;
use state::State;
pub use visibility::Sight;
use whole::Whole;

use super::ServerSettings;
use super::frames::MAX_GROUPS;
use super::machine::machine;
use crate::base::{Arena, Error, Instant, Limit, Limits, PeerId, Random, Seed, SessionTime, Timebase};
use crate::engine::Engine;
use crate::link::LocalPeer;
use crate::replication::Details;
use crate::route::{Router, Stats};

/// Links to every client, holds every entity, and works out who sees whom: see [the module](super).
pub struct WorldServer<'m> {
    engine: Engine<'m, Whole<'m>>,
}

machine!(WorldServer);

/// The most clients, and the most other entities, so that each is numbered in 16 bits.
const MOST: u16 = 32_000;

impl ServerSettings {
    /// Somewhat more than [`WorldServer::memory`], which a 32-bit `usize` may be too small for.
    fn rough_memory(&self) -> u64 {
        let least =
            ServerSettings { clients: 0, extra_entities: 0, groups: 0, transients: 0, ..self.clone() };
        #[cfg(feature = "cluster")]
        let least = ServerSettings { cluster: None, ..least };
        let each = WorldServer::memory(&least).div_ceil(least.links());
        let entity = Details::memory(&self.fitted(), 1, 0) - Details::memory(&self.fitted(), 0, 0)
            + 64 * usize::from(self.limits.rewind);
        each as u64 * self.links() as u64 + entity as u64 * self.entities() as u64 + (1 << 27)
    }

    fn check(&self) -> Result<(), Error> {
        self.limits.check()?;
        if self.limits.groups > MAX_GROUPS {
            return Err(Error::BadLimit { limit: Limit::Groups, min: 0, max: MAX_GROUPS.into() });
        } else if self.limits.entities == 0 {
            return Err(Error::BadLimit { limit: Limit::Entities, min: 1, max: 8192 });
        } else if self.view_radius.is_nan() {
            return Err(Error::NotFinite);
        }
        #[cfg(feature = "cluster")]
        if let Some(cluster) = self.cluster {
            #[cfg(feature = "mixed-phase")]
            (!self.mixed_phase).then_some(()).ok_or(Error::OutOfRange)?;
            (cluster.zone_size > 0.0 && self.entities() <= u16::MAX.into())
                .then_some(())
                .ok_or(Error::OutOfRange)?;
        }
        let in_range = (1..=MOST).contains(&self.clients)
            && self.extra_entities <= MOST
            && self.transients <= MOST
            && self.view_radius > 0.0
            && self.max_rate >= 1000
            && Arena::can_hold(self.rough_memory());
        if in_range { Ok(()) } else { Err(Error::OutOfRange) }
    }
}

impl<'m> WorldServer<'m> {
    /// The bytes that [`Self::new_in`] needs for these settings, at any alignment.
    pub const fn memory(settings: &ServerSettings) -> usize {
        Arena::SLACK + Router::memory(&settings.fitted(), settings.sizes()) + State::memory(settings)
    }

    /// Builds a server in the caller's memory. It listens at once and never allocates, unless it is one of several.
    ///
    /// # Errors
    /// [`Error::BadLimit`], [`Error::BadTiming`], [`Error::OutOfRange`] or [`Error::NotFinite`] for a
    /// setting or for more memory than can exist, or [`Error::MemoryTooSmall`] with the size that is needed.
    pub fn new_in(
        memory: &'m mut [MaybeUninit<u8>],
        settings: &ServerSettings,
        seed: Seed,
        now: Instant,
    ) -> Result<Self, Error> {
        settings.check()?;
        Self::build(&mut Arena::new(memory, Self::memory(settings))?, settings, seed, now)
    }

    fn build(
        arena: &mut Arena<'m>,
        settings: &ServerSettings,
        seed: Seed,
        now: Instant,
    ) -> Result<Self, Error> {
        #[cfg(feature = "identity")]
        let settings = &ServerSettings {
            limits: settings.limits.for_identity(settings.identity.is_some())?,
            ..settings.clone()
        };
        let (timing, time, mut random) = (settings.timing.timeouts()?, Timebase::new(now), Random::new(seed));
        let (id, limits) = (PeerId::from_bytes(random.bytes()), settings.fitted());
        let local = LocalPeer::new(id, settings.application, &settings.security, limits.datagram_bytes);
        let state = State::new(arena, settings, &mut random, time.wall());
        #[allow(unused_mut)]
        let mut router =
            Router::new(arena, &limits, settings.sizes(), (local, random), timing, settings.max_rate);
        #[cfg(feature = "identity")]
        settings.identity.iter().for_each(|identity| router.add_identity(arena, identity, None));
        Ok(WorldServer { engine: Engine { time, router, state: Whole::new(state, settings) } })
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.engine.state.world.config.limits
    }

    /// The time that the server and its clients share. It starts when the server is built.
    pub fn time(&self) -> SessionTime {
        self.engine.state.world.time()
    }

    /// Totals over the server's life, with the counts of bad datagrams.
    pub fn stats(&self) -> Stats {
        self.engine.router.stats()
    }
}

#[cfg(feature = "alloc")]
impl WorldServer<'static> {
    /// Builds a server that owns its memory. It allocates here and never again, unless it is one of several.
    ///
    /// # Errors
    /// As [`Self::new_in`].
    pub fn new(settings: &ServerSettings, seed: Seed, now: Instant) -> Result<Self, Error> {
        settings.check()?;
        Self::build(&mut Arena::Heap, settings, seed, now)
    }
}
