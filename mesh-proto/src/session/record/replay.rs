//! Going through a recording, with the real core beside it.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use core::time::Duration;

use super::call::Call;
use super::entry::{Difference, Entry};
use super::reader::{Entries, Reader, ReplayError};
use super::rerun::Rerun;
use super::setting::Setting;
use crate::base::{Error, Instant, PeerId, Security, Seed};
use crate::recorder::Class;
use crate::session::{Session, Settings};

/// An entry of a recording, with the session as it then was.
#[derive(Debug)]
#[non_exhaustive]
pub struct Moment<'a> {
    /// The time since the session was built.
    pub at: Duration,
    /// What happened.
    pub entry: Entry<'a>,
    /// The session, just after the call that this entry is or follows from. `None` from a [`Difference`] on.
    pub session: Option<&'a Session<'static>>,
}

/// A recording that is being played. It reads its bytes as it goes, so it may be of any length.
///
/// Each recorded call is made on a real session, under a debugger if you like, and what follows is compared with the
/// recording. After the first [`Difference`] the recording is only read.
pub struct Replay<B> {
    reader: Reader<B>,
    release: String,
    id: PeerId,
    core: Result<Rerun, Difference>,
    is_difference_told: bool,
    /// The entries of the current step, and the part of them that is yet to be shown.
    step: Vec<u8>,
    unread: Range<usize>,
    /// What the current step's call gave.
    error: Option<Error>,
    /// From the session's start to the latest time that it was given.
    span: Range<Instant>,
}

impl<B: Iterator<Item = Result<u8, E>>, E> Replay<B> {
    /// Reads a recording's heading and settings, and builds its session. `bytes` may be those of a `std::io::BufReader`.
    ///
    /// # Errors
    /// Why this is no recording that can be read.
    pub fn new(bytes: B) -> Result<Self, ReplayError<E>> {
        let (mut reader, release) = Reader::new(bytes)?;
        let (mut step, mut settings, mut is_known) = (Vec::new(), Settings::new("", Security::Open), true);
        let (seed, now, id) = loop {
            reader.read_step(&mut step)?;
            let Some((Class::SETTING, body)) = Entries(&step).next() else {
                return Err(ReplayError::CutInSettings);
            };
            match postcard::from_bytes(body) {
                Ok(Setting::Start { seed, now, id }) => break (seed, now, id),
                setting => {
                    is_known &= setting.ok().and_then(|setting| setting.apply(&mut settings)).is_some()
                }
            }
        };
        Ok(Replay {
            reader,
            release,
            id,
            core: if is_known {
                Rerun::new(&settings, Seed::from_bytes(seed), now)
            } else {
                Err(Difference::unknown("a setting"))
            },
            is_difference_told: false,
            step,
            unread: 0..0,
            error: None,
            span: now..now,
        })
    }

    /// Goes on to the next entry. `None` at the end, or where the recording is cut.
    ///
    /// # Errors
    /// The source's, or [`ReplayError::StepTooLong`].
    pub fn step(&mut self) -> Result<Option<Moment<'_>>, ReplayError<E>> {
        let shown = loop {
            if self.core.is_err() && !core::mem::replace(&mut self.is_difference_told, true) {
                break None;
            }
            let (start, mut entries) = (self.unread.start, Entries(&self.step[self.unread.clone()]));
            if let Some(entry) = entries.next() {
                self.unread.start = self.unread.end - entries.0.len();
                if Entry::read(entry, None).is_some() {
                    break Some(start);
                }
            } else if self.reader.is_at_end() {
                return Ok(None);
            } else {
                self.unread = 0..0;
                self.reader.read_step(&mut self.step)?;
                self.run_step();
            }
        };
        let entry = match shown {
            Some(start) => {
                Entries(&self.step[start..]).next().and_then(|entry| Entry::read(entry, self.error))
            }
            None => self.difference().map(Entry::Difference),
        };
        Ok(entry.map(|entry| Moment { at: self.elapsed(), entry, session: self.session() }))
    }

    fn run_step(&mut self) {
        let mut entries = Entries(&self.step);
        (self.unread, self.error) = (0..self.step.len(), None);
        let Some((class, body)) = entries.next() else { return };
        let call = postcard::from_bytes(body).ok().filter(|_| class == Class::CALL);
        if let Some(
            Call::Datagram { now, .. }
            | Call::Wake { now }
            | Call::Unreachable { now, .. }
            | Call::PollCommand { now, .. },
        ) = call
        {
            self.span.end = self.span.end.max(now);
        }
        if let Ok(core) = &mut self.core {
            let call = call.ok_or_else(|| Difference::unknown("a call"));
            match call.and_then(|call| core.step(call, entries, !self.reader.is_at_end())) {
                Ok(error) => self.error = error,
                Err(difference) => self.core = Err(difference),
            }
        }
    }

    /// Goes through all that is left, so that [`Self::session`] is as it was at the end.
    ///
    /// # Errors
    /// As [`Self::step`].
    pub fn finish(&mut self) -> Result<(), ReplayError<E>> {
        while self.step()?.is_some() {}
        Ok(())
    }

    /// Whether the recording has turned out to end within an entry, as it may if its disk was full.
    pub fn is_cut(&self) -> bool {
        self.reader.is_cut()
    }
}

impl<B> Replay<B> {
    /// The release that wrote the recording.
    pub fn release(&self) -> &str {
        &self.release
    }

    /// The recorded member.
    pub fn id(&self) -> PeerId {
        self.id
    }

    /// How far the replay has come.
    pub fn elapsed(&self) -> Duration {
        self.span.end - self.span.start
    }

    /// The session as it is now. `None` once there is a [`Self::difference`].
    pub fn session(&self) -> Option<&Session<'static>> {
        self.core.as_ref().ok().map(Rerun::session)
    }

    /// Where this release has first acted otherwise than the recorded one, if it has so far.
    pub fn difference(&self) -> Option<&Difference> {
        self.core.as_ref().err()
    }
}

impl<B> fmt::Debug for Replay<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("id", &self.id)
            .field("elapsed", &self.elapsed())
            .finish_non_exhaustive()
    }
}
