//! What a world's server and client have in common: a clock, a router, and some state above it.

use crate::base::{Command, Input, Instant, Span, Timebase};
use crate::route::{Polled, Router, Upper};

pub(super) trait Tend: Upper {
    fn set_wall(&mut self, wall: Instant);

    /// Lets inputs, calls and deadlines take effect, and returns when that is next needed.
    fn tend(&mut self, now: Instant, router: &mut Router<'_>) -> Instant;
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Engine<'m, S> {
    pub time: Timebase,
    pub router: Router<'m>,
    pub state: S,
}

impl<S: Tend> Engine<'_, S> {
    pub fn now(&self) -> Instant {
        self.time.waking()
    }

    fn advance(&mut self, now: Instant) -> Instant {
        let now = self.time.advance(now);
        self.state.set_wall(self.time.wall());
        now
    }

    pub fn tend(&mut self) -> Instant {
        self.state.tend(self.time.waking(), &mut self.router)
    }

    pub fn handle(&mut self, now: Instant, input: Input<'_>) {
        let now = self.advance(now);
        match input {
            Input::Datagram { from, bytes } => self.router.receive(now, from, bytes, &mut self.state),
            Input::Unreachable { address } => self.router.on_unreachable(now, address, &mut self.state),
            Input::Wake => {}
        }
    }

    pub fn poll_command(&mut self, now: Instant, packet: &mut [u8]) -> Command {
        let now = self.advance(now);
        let mut deadline = now + Span::millis(100);
        if let Some(packet) = packet.get_mut(..self.router.datagram_bytes()) {
            deadline = now;
            for _ in 0..self.router.most_work() {
                let tend_at = self.tend();
                match self.router.poll(now, packet, &mut self.state) {
                    Polled::Transmit(to, len) => return Command::Transmit { to, len },
                    Polled::Worked => {}
                    Polled::Idle(until) => {
                        deadline = until.min(tend_at);
                        break;
                    }
                }
            }
        }
        Command::Sleep { until: self.time.promise(deadline.max(now + Span::micros(100))) }
    }
}

/// Implements what makes a type that holds an `engine` a machine.
macro_rules! machine {
    ($name:ident) => {
        impl crate::base::Machine for $name<'_> {
            fn handle(&mut self, now: crate::base::Instant, input: crate::base::Input<'_>) {
                self.engine.handle(now, input);
            }

            fn poll_command(&mut self, now: crate::base::Instant, packet: &mut [u8]) -> crate::base::Command {
                self.engine.poll_command(now, packet)
            }

            fn datagram_bytes(&self) -> usize {
                self.engine.router.datagram_bytes()
            }
        }

        impl core::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }

        #[cfg(feature = "defmt")]
        impl defmt::Format for $name<'_> {
            fn format(&self, f: defmt::Formatter<'_>) {
                defmt::write!(f, "{=str}", stringify!($name));
            }
        }

        #[cfg(feature = "testing")]
        impl $name<'_> {
            /// An exact copy. Driving both repeats nonces.
            pub fn fork(&self) -> Self {
                $name { engine: self.engine.clone() }
            }

            /// Seals any `frames` as the next packet to a client, or with `None` from a client to
            /// its server, as a hostile peer would.
            #[doc(hidden)]
            pub fn forge(
                &mut self,
                to: Option<crate::world::ClientId>,
                frames: &[u8],
            ) -> Option<(crate::base::Address, alloc::vec::Vec<u8>)> {
                let (now, router) = (self.engine.now(), &mut self.engine.router);
                let peer = match (to, router.topology) {
                    (None, crate::route::Topology::Spoke(server)) => router.link(server?).peer?,
                    _ => to?.peer(),
                };
                router.forge(now, peer, frames)
            }
        }
    };
}
pub(super) use machine;
