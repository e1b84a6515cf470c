//! Reading a machine's events without a buffer of the game's.

#[cfg(feature = "world")]
use mesh_proto::world::{ClientEvent, ServerEvent, WorldClient, WorldServer};
use mesh_proto::{Error, Event, Machine, Session};

/// A [`Machine`] that has events for its game. A [`Peer`](crate::Peer) drives any such machine.
pub trait EventSource: Machine {
    /// An event whose data is in a borrowed buffer.
    type Event<'a>;

    /// Takes the next event, and copies its data, at most 65,535 bytes, into `buffer`.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`], which leaves the event queued.
    fn poll_event<'a>(&mut self, buffer: &'a mut [u8]) -> Result<Option<Self::Event<'a>>, Error>;

    /// Returns `event`. Generic code cannot otherwise tell that its lifetime may be shortened.
    fn shorten<'a>(event: Self::Event<'static>) -> Self::Event<'a>;
}

macro_rules! event_source {
    ($machine:ident, $event:ident) => {
        impl EventSource for $machine<'_> {
            type Event<'a> = $event<'a>;

            fn poll_event<'a>(&mut self, buffer: &'a mut [u8]) -> Result<Option<$event<'a>>, Error> {
                $machine::poll_event(self, buffer)
            }

            fn shorten<'a>(event: $event<'static>) -> $event<'a> {
                event
            }
        }
    };
}

event_source!(Session, Event);
#[cfg(feature = "world")]
event_source!(WorldClient, ClientEvent);
#[cfg(feature = "world")]
event_source!(WorldServer, ServerEvent);

/// A rendezvous has no events.
#[cfg(feature = "rendezvous")]
impl EventSource for mesh_proto::Rendezvous<'_> {
    type Event<'a> = std::convert::Infallible;

    fn poll_event<'a>(&mut self, _: &'a mut [u8]) -> Result<Option<Self::Event<'a>>, Error> {
        Ok(None)
    }

    fn shorten<'a>(event: Self::Event<'static>) -> Self::Event<'a> {
        event
    }
}

/// The buffer that events borrow, and a look ahead, so that nobody sleeps on an unread event.
pub(crate) struct Inbox<M: EventSource> {
    buffer: Box<[u8]>,
    peeked: Option<M::Event<'static>>,
}

impl<M: EventSource> Inbox<M> {
    pub fn new() -> Self {
        Inbox { buffer: vec![0; u16::MAX.into()].into(), peeked: None }
    }

    /// Asks with no buffer: an event with data stays in the machine, and one without borrows nothing.
    pub fn has_event(&mut self, machine: &mut M) -> bool {
        if self.peeked.is_none() {
            let Ok(event) = machine.poll_event(&mut []) else { return true };
            self.peeked = event;
        }
        self.peeked.is_some()
    }

    pub fn next(&mut self, machine: &mut M) -> Option<M::Event<'_>> {
        match self.peeked.take() {
            Some(event) => Some(M::shorten(event)),
            None => machine.poll_event(&mut self.buffer).expect("an event is longer than 65,535 bytes"),
        }
    }
}
