//! A world's client: its owners, the wiring between them (`state`, `dispatch`), and its calls.

mod api;
mod character;
mod contacts;
mod dispatch;
mod event;
mod extras;
mod login;
#[cfg(feature = "mixed-phase")]
mod mixed;
mod roaming;
mod state;
#[cfg(test)]
mod tests;
mod views;

use core::mem::MaybeUninit;

pub use event::ClientEvent;
use state::State;

use super::machine::machine;
use super::{ClientId, ClientSettings};
use crate::base::{Arena, Error, Instant, Limits, Random, Seed, SessionTime, Timebase};
use crate::engine::Engine;
use crate::link::LocalPeer;
use crate::route::{PeerStats, Router, Sizes, Stats, Topology};

/// One player's part in a world: see [the module](super).
///
/// A new client is idle. [`join`](Self::join) starts it, and after [`ClientEvent::Left`] or
/// [`ClientEvent::JoinFailed`] it is idle again.
pub struct WorldClient<'m> {
    engine: Engine<'m, State<'m>>,
}

machine!(WorldClient);

/// A link to the server, one to each contact, and one that is closing or to another server.
const fn sizes(limits: &Limits) -> Sizes {
    Sizes { links: limits.members as usize + 1, calls: 1, replies: 4, topology: Topology::Spoke(None) }
}

/// A client relays for nobody, and is reached where the server sees it.
const fn fitted(limits: &Limits) -> Limits {
    Limits { relay_bytes: 0, ..limits.for_world() }
}

impl<'m> WorldClient<'m> {
    /// The bytes that [`Self::new_in`] needs for these limits, at any alignment.
    pub const fn memory(limits: &Limits) -> usize {
        let limits = fitted(limits);
        Arena::SLACK + Router::memory(&limits, sizes(&limits)) + State::memory(&limits, sizes(&limits).links)
    }

    /// Builds an idle client in the caller's memory. It never allocates, then or later.
    ///
    /// # Errors
    /// [`Error::BadLimit`], [`Error::BadTiming`], or [`Error::MemoryTooSmall`] with the size that is
    /// needed.
    pub fn new_in(
        memory: &'m mut [MaybeUninit<u8>],
        settings: &ClientSettings,
        seed: Seed,
        now: Instant,
    ) -> Result<Self, Error> {
        settings.limits.check()?;
        Self::build(&mut Arena::new(memory, Self::memory(&settings.limits))?, settings, seed, now)
    }

    fn build(
        arena: &mut Arena<'m>,
        settings: &ClientSettings,
        seed: Seed,
        now: Instant,
    ) -> Result<Self, Error> {
        #[cfg(feature = "identity")]
        let settings = &ClientSettings {
            limits: settings.limits.for_identity(settings.identity.is_some())?,
            ..settings.clone()
        };
        let (limits, timing, time) =
            (fitted(&settings.limits), settings.timing.timeouts()?, Timebase::new(now));
        let local = LocalPeer::new(
            settings.id.peer(),
            settings.application,
            &settings.security,
            limits.datagram_bytes,
        );
        let state = State::new(arena, settings, &limits, sizes(&limits).links, time.wall());
        #[allow(unused_mut)]
        let mut router =
            Router::new(arena, &limits, sizes(&limits), (local, Random::new(seed)), timing, u32::MAX);
        #[cfg(feature = "identity")]
        settings.identity.iter().for_each(|identity| router.add_identity(arena, identity, None));
        Ok(WorldClient { engine: Engine { time, router, state } })
    }

    /// This client's id.
    pub fn id(&self) -> ClientId {
        ClientId::of(self.engine.router.local.id)
    }

    /// Whether this client is neither in a world nor on its way into or out of one.
    pub fn is_idle(&self) -> bool {
        self.engine.state.login.is_idle()
    }

    /// Whether this client is in a world, and it and the server hear each other.
    pub fn is_connected(&self) -> bool {
        self.server().is_some_and(|server| self.engine.router.link(server).is_responsive())
    }

    /// The limits in force: those that the server has granted, and otherwise this client's own.
    pub fn limits(&self) -> &Limits {
        self.engine.state.login.limits()
    }

    /// The time that the server and its clients share; zero while this client is not in a world. If
    /// the server's clock has stood still, this runs at half speed until the two agree.
    pub fn time(&self) -> SessionTime {
        self.check_member().map_or(SessionTime::ZERO, |_| self.engine.state.time())
    }

    /// How the link to the server is doing.
    pub fn server_stats(&self) -> Option<PeerStats> {
        Some(self.engine.router.peer_stats(self.server()?))
    }

    /// How the link to another client is doing, if there is to be one.
    pub fn peer_stats(&self, client: ClientId) -> Option<PeerStats> {
        Some(self.engine.router.peer_stats(self.engine.state.contacts.find(client.peer())?.link?))
    }

    /// Totals over this client's life, with the counts of bad datagrams.
    pub fn stats(&self) -> Stats {
        self.engine.router.stats()
    }
}

#[cfg(feature = "alloc")]
impl WorldClient<'static> {
    /// Builds an idle client that owns its memory. It allocates here and never again.
    ///
    /// # Errors
    /// As [`Self::new_in`].
    pub fn new(settings: &ClientSettings, seed: Seed, now: Instant) -> Result<Self, Error> {
        settings.limits.check()?;
        Self::build(&mut Arena::Heap, settings, seed, now)
    }
}
