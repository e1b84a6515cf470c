//! The machines that have events for a game.

#[cfg(feature = "world")]
use mesh_proto::world::{ClientEvent, ServerEvent, WorldClient, WorldServer};
use mesh_proto::{Error, Event, Machine, Session};

/// A [`Machine`] that a [`Peer`](crate::Peer) can drive: a session, a world's server or client, or a
/// rendezvous. Only this crate implements it.
pub trait EventSource: Machine + Sealed {
    /// An event whose data is in a borrowed buffer.
    type Event<'a>;

    #[doc(hidden)]
    fn poll_event<'a>(&mut self, buffer: &'a mut [u8]) -> Result<Option<Self::Event<'a>>, Error>;

    #[doc(hidden)]
    fn may_have_event(&mut self) -> bool;
}

pub trait Sealed {}

macro_rules! event_source {
    ($machine:ident, $event:ident) => {
        impl Sealed for $machine<'_> {}

        impl EventSource for $machine<'_> {
            type Event<'a> = $event<'a>;

            fn poll_event<'a>(&mut self, buffer: &'a mut [u8]) -> Result<Option<$event<'a>>, Error> {
                $machine::poll_event(self, buffer)
            }

            fn may_have_event(&mut self) -> bool {
                $machine::may_have_event(self)
            }
        }
    };
}

event_source!(Session, Event);
#[cfg(feature = "world")]
event_source!(WorldClient, ClientEvent);
#[cfg(feature = "world")]
event_source!(WorldServer, ServerEvent);

#[cfg(feature = "rendezvous")]
impl Sealed for mesh_proto::Rendezvous<'_> {}

/// A rendezvous has no events.
#[cfg(feature = "rendezvous")]
impl EventSource for mesh_proto::Rendezvous<'_> {
    type Event<'a> = std::convert::Infallible;

    fn poll_event<'a>(&mut self, _: &'a mut [u8]) -> Result<Option<Self::Event<'a>>, Error> {
        Ok(None)
    }

    fn may_have_event(&mut self) -> bool {
        false
    }
}
