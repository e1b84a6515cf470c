//! The machine that a game drives. It wires the layers together and holds no protocol of its own
//! beyond who is asked what, and in which order.
//!
//! Inputs only record what they say (`dispatch`). `settle` then derives from the whole state
//! whatever follows, and datagrams are encoded when the adapter asks for them.

mod api;
mod applying;
mod dispatch;
mod entities;
mod event;
mod gathering;
mod hosting;
mod reports;
#[cfg(feature = "rendezvous")]
mod rooms;
mod settings;
mod settle;
mod state;
mod survey;
mod telling;
#[cfg(feature = "testing")]
pub mod testing;
mod tracks;

use core::fmt;
use core::mem::MaybeUninit;

pub use api::{Entity, Member, To};
pub use event::{Event, Presence};
pub use settings::Settings;
use state::State;

use crate::base::{
    Arena, Command, Error, Input, Instant, Limits, Machine, PeerId, Random, Seed, Span, Timebase,
};
use crate::join::Beacon;
use crate::link::Identity;
use crate::route::{Polled, Router, Sizes, Topology};

/// One peer's part in a session: see the [crate's front page](crate) for how to drive it.
///
/// A new session is idle. [`found`](Self::found), [`join`](Self::join),
/// [`add_participant`](Self::add_participant) or [`gather`](Self::gather) starts it, and after
/// [`Event::Left`] or [`Event::JoinFailed`] it is idle again.
pub struct Session<'m> {
    time: Timebase,
    router: Router<'m>,
    state: State<'m>,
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
        let limits = limits.fitted();
        Arena::SLACK + Router::memory(&limits, sizes(&limits)) + State::memory(&limits)
    }

    /// Builds an idle session in the caller's memory. It never allocates, then or later.
    ///
    /// # Errors
    /// [`Error::BadLimit`], [`Error::BadTiming`], [`Error::OutOfRange`] for a `max_rate` below 1,000,
    /// or [`Error::MemoryTooSmall`] with the size that is needed.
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
        let (limits, timing) = (settings.limits.fitted(), settings.timing.spans()?);
        let max_rate = Some(settings.max_rate.unwrap_or(u32::MAX))
            .filter(|&rate| rate >= 1000)
            .ok_or(Error::OutOfRange)?;
        let (time, mut random) = (Timebase::new(now), Random::new(seed));
        let identity =
            Identity::new(PeerId::from_bytes(random.bytes()), settings.application, &settings.security);
        Ok(Session {
            state: State::new(arena, settings, &limits, timing, identity.id, time.wall()),
            router: Router::new(arena, &limits, sizes(&limits), (identity, random), timing, max_rate),
            time,
        })
    }

    fn advance(&mut self, now: Instant) -> Instant {
        let now = self.time.advance(now);
        self.state.wall = self.time.wall();
        now
    }

    /// Lets whatever an input, a call or a deadline has changed take effect.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn settle(&mut self) {
        let now = self.time.waking();
        if now >= self.state.due.any {
            self.state.catch_up(now, &mut self.router);
        }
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
    fn handle(&mut self, now: Instant, input: Input<'_>) {
        let now = self.advance(now);
        match input {
            Input::Datagram { from, bytes } if Beacon::is_one(bytes) => {
                self.state.on_beacon(now, &mut self.router, from, bytes);
            }
            #[cfg(feature = "rendezvous")]
            Input::Datagram { from, bytes } if rooms::Rooms::is_for_us(bytes) => {
                self.state.on_room_datagram(now, &mut self.router, from, bytes);
            }
            Input::Datagram { from, bytes } => self.router.receive(now, from, bytes, &mut self.state),
            Input::Unreachable { address } => self.router.on_unreachable(now, address, &mut self.state),
            // Timers wait for the poll, so that datagrams which are already queued come first.
            Input::Wake => return,
        }
        if self.state.due.is_prompted() {
            self.settle();
        }
    }

    fn poll_command(&mut self, now: Instant, packet: &mut [u8]) -> Command {
        let now = self.advance(now);
        let mut deadline = now + Span::millis(100);
        if let Some(packet) = packet.get_mut(..self.router.datagram_bytes()) {
            for _ in 0..self.router.most_work() {
                self.settle();
                deadline = now;
                let polled = match self.router.poll(now, packet, &mut self.state) {
                    Polled::Idle(until) if !self.state.lan.is_quiet() => {
                        self.state.poll_beacon(now, &mut self.router, packet, until)
                    }
                    polled => polled,
                };
                #[cfg(feature = "rendezvous")]
                let polled = match polled {
                    Polled::Idle(until) => self.state.poll_room(now, &mut self.router, packet, until),
                    polled => polled,
                };
                match polled {
                    Polled::Transmit(to, len) => return Command::Transmit { to, len },
                    Polled::Worked => {}
                    Polled::Idle(until) => {
                        deadline = until.min(self.state.due.any);
                        break;
                    }
                }
            }
        }
        Command::Sleep { until: self.time.promise(deadline.max(now + Span::micros(100))) }
    }

    fn datagram_bytes(&self) -> usize {
        self.router.datagram_bytes()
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
