//! The machines that [`Peer::bind`](crate::Peer::bind) can build, each named by its settings.

#[cfg(feature = "world")]
use mesh_proto::world::{ClientSettings, ServerSettings, WorldClient, WorldServer};
use mesh_proto::{Error, Instant, Seed, Session, Settings};
#[cfg(feature = "rendezvous")]
use mesh_proto::{Rendezvous, RendezvousSettings};

use crate::events::EventSource;
use crate::socket::BufferSize;

/// Settings from which [`Peer::bind`](crate::Peer::bind) builds a machine. Only this crate implements it.
pub trait Blueprint<M: EventSource>: Build<M> {}

pub trait Build<M> {
    const BUFFERS: BufferSize;

    fn build(&self, seed: Seed, now: Instant) -> Result<M, Error>;
}

macro_rules! blueprint {
    ($settings:ident => $machine:ident, $buffers:ident) => {
        impl Blueprint<$machine<'static>> for $settings {}

        impl Build<$machine<'static>> for $settings {
            const BUFFERS: BufferSize = BufferSize::$buffers;

            fn build(&self, seed: Seed, now: Instant) -> Result<$machine<'static>, Error> {
                $machine::new(self, seed, now)
            }
        }
    };
}

blueprint!(Settings => Session, PLAYER);
#[cfg(feature = "world")]
blueprint!(ClientSettings => WorldClient, PLAYER);
#[cfg(feature = "world")]
blueprint!(ServerSettings => WorldServer, SERVER);
#[cfg(feature = "rendezvous")]
blueprint!(RendezvousSettings => Rendezvous, SERVER);
