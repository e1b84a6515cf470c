//! What makes a world's server and its client machines.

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

            fn hop_limit(&self) -> Option<u8> {
                self.engine.router.hop_limit()
            }
        }

        impl $name<'_> {
            /// How this device's way out to the network is doing.
            pub fn uplink_stats(&self) -> crate::route::UplinkStats {
                self.engine.router.uplink_stats()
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
                let peer = match (to, router.topology()) {
                    (None, crate::route::Topology::Spoke(server)) => router.link(server?).peer?,
                    _ => to?.peer(),
                };
                router.forge(now, peer, frames)
            }
        }
    };
}
pub(super) use machine;
