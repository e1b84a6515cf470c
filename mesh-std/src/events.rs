//! Reading a machine's events without a buffer of the game's.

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

impl EventSource for Session<'_> {
    type Event<'a> = Event<'a>;

    fn poll_event<'a>(&mut self, buffer: &'a mut [u8]) -> Result<Option<Event<'a>>, Error> {
        Session::poll_event(self, buffer)
    }

    fn shorten<'a>(event: Event<'static>) -> Event<'a> {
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
