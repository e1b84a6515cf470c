//! Building a session that is recorded, and recording what it gives its adapter and its game.

use core::mem::MaybeUninit;

use super::setting;
use super::values::Zoned;
use crate::base::{Command, Error, Instant, Seed};
use crate::recorder::{Class, Recorder, Sink};
use crate::reporting::Event;
use crate::session::{Session, Settings};

impl<'m> Session<'m> {
    /// As [`Self::new_in`], and the session is [recorded](crate::record) to `sink`. That takes no more memory.
    ///
    /// # Errors
    /// As [`Self::new_in`]. Nothing has then been written.
    pub fn new_recorded_in(
        memory: &'m mut [MaybeUninit<u8>],
        settings: &Settings,
        seed: Seed,
        now: Instant,
        sink: &'m mut dyn Sink,
    ) -> Result<Self, Error> {
        let mut session = Self::new_in(memory, settings, seed, now)?;
        session.start_recording(Recorder::Borrowed(sink), settings, now);
        Ok(session)
    }

    fn start_recording(&mut self, mut recorder: Recorder<'m>, settings: &Settings, now: Instant) {
        recorder.write_heading();
        setting::write_all(&mut recorder, settings, (self.engine.router.random.private(), self.id()), now);
        recorder.flush();
        self.engine.router.plaintext.recorder = recorder;
        #[cfg(feature = "identity")]
        self.engine
            .router
            .exchange()
            .into_iter()
            .for_each(|it| *it = crate::recorder::Exchange::Recording(None));
    }

    /// Records the X25519 that a datagram has led to, if it has.
    #[cfg(feature = "identity")]
    #[cold]
    pub(in crate::session) fn record_exchange(&mut self) {
        if let Some(crate::recorder::Exchange::Recording(result)) = self.engine.router.exchange()
            && let Some(result) = result.take()
        {
            self.engine.router.plaintext.recorder.write(Class::EXCHANGE, &result.0);
        }
    }

    /// Whether the session is recorded, and its sink has taken everything so far.
    pub fn is_recording(&self) -> bool {
        self.engine.router.plaintext.recorder.is_on()
    }
}

#[cfg(feature = "alloc")]
impl Session<'static> {
    /// As [`Self::new`], and the session is [recorded](crate::record) to `sink`.
    ///
    /// # Errors
    /// As [`Self::new`]. Nothing has then been written.
    pub fn new_recorded(
        settings: &Settings,
        seed: Seed,
        now: Instant,
        sink: alloc::boxed::Box<dyn Sink>,
    ) -> Result<Self, Error> {
        let mut session = Self::new(settings, seed, now)?;
        session.start_recording(Recorder::Owned(sink), settings, now);
        Ok(session)
    }
}

impl Recorder<'_> {
    /// When the session sleeps until is left out, so that a later release may choose otherwise and still not differ.
    #[cold]
    pub(in crate::session) fn on_command(&mut self, command: Command, packet: &[u8]) {
        match command {
            Command::Transmit { to, len } => {
                self.write(Class::SENT, &(Zoned::from(to), packet.get(..len).unwrap_or_default()));
            }
            Command::Sleep { .. } => self.flush(),
        }
    }

    /// The event may be the one that crashes the game, so it is flushed first.
    #[cold]
    pub(in crate::session) fn on_event(&mut self, event: &Event<'_>) {
        self.write_event(event);
        self.flush();
    }
}
