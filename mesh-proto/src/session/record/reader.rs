//! Cuts a recording's bytes into steps: a call or a setting, and the entries that followed from it.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use crate::recorder::{Class, FORMAT, LONGEST_STEP, MAGIC};

const LONGEST_HEADING: usize = 80;

/// Why a recording cannot be read. One that is only cut short can.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplayError<E> {
    /// The source of its bytes failed.
    Source(E),
    /// It does not start as a recording does.
    NotARecording,
    /// Its line ends have been changed, as if it were text.
    SavedAsText,
    /// It is in a later format than this release knows.
    LaterFormat {
        /// The release that wrote it.
        release: String,
    },
    /// It ends before its settings do.
    CutInSettings,
    /// A call and what followed from it take more than 32 MB, which no session writes.
    StepTooLong,
}

impl<E: fmt::Display> fmt::Display for ReplayError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ReplayError::Source(error) => error.fmt(f),
            ReplayError::NotARecording => {
                write!(f, "this is no recording of a session: those start with `{MAGIC}`")
            }
            ReplayError::SavedAsText => {
                f.write_str("the recording's line ends were changed: copy it as a binary file")
            }
            ReplayError::LaterFormat { release } => {
                write!(f, "the recording needs release {release} or a later one")
            }
            ReplayError::CutInSettings => f.write_str("the recording ends before its settings do"),
            ReplayError::StepTooLong => {
                write!(f, "the recording is damaged: one call is limited to {} MB", LONGEST_STEP >> 20)
            }
        }
    }
}

impl<E: fmt::Debug + fmt::Display> core::error::Error for ReplayError<E> {}

/// The entries in some bytes, up to the first that is cut short.
#[derive(Clone)]
pub(super) struct Entries<'a>(pub &'a [u8]);

impl<'a> Iterator for Entries<'a> {
    type Item = (Class, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let ((class, body), rest) = postcard::take_from_bytes(self.0).ok()?;
        self.0 = rest;
        Some((Class(class), body))
    }
}

pub(super) struct Reader<B> {
    bytes: B,
    /// The class of the next entry, which has been read ahead. `None` at the end.
    next: Option<Class>,
    is_cut: bool,
}

impl<B: Iterator<Item = Result<u8, E>>, E> Reader<B> {
    /// Reads the heading, and also returns the release that it names.
    pub fn new(bytes: B) -> Result<(Self, String), ReplayError<E>> {
        let (mut reader, mut heading) = (Reader { bytes, next: None, is_cut: false }, String::new());
        while let Some(byte) = reader.byte()?.filter(|&byte| byte != b'\n' && heading.len() < LONGEST_HEADING)
        {
            heading.push(byte.into());
        }
        let [MAGIC, format, release] = heading.split(' ').collect::<Vec<_>>()[..] else {
            return Err(ReplayError::NotARecording);
        };
        if release.ends_with('\r') {
            return Err(ReplayError::SavedAsText);
        } else if !release.chars().all(|c| c.is_ascii_graphic()) {
            return Err(ReplayError::NotARecording);
        } else if format != FORMAT {
            return Err(ReplayError::LaterFormat { release: release.into() });
        }
        reader.read_class()?;
        Ok((reader, release.into()))
    }

    fn byte(&mut self) -> Result<Option<u8>, ReplayError<E>> {
        self.bytes.next().transpose().map_err(ReplayError::Source)
    }

    /// Zeros are what a file system leaves where a write did not get through.
    fn read_class(&mut self) -> Result<(), ReplayError<E>> {
        let byte = self.byte()?;
        (self.next, self.is_cut) = (byte.filter(|&byte| byte != 0).map(Class), byte == Some(0));
        Ok(())
    }

    /// Puts the next step's bytes in place of the last one's. There are none after the end.
    pub fn read_step(&mut self, step: &mut Vec<u8>) -> Result<(), ReplayError<E>> {
        step.clear();
        while let Some(class) =
            self.next.take_if(|&mut it| step.is_empty() || ![Class::CALL, Class::SETTING].contains(&it))
        {
            let start = step.len();
            step.push(class.0);
            if self.read_body(step)? {
                self.read_class()?;
            } else {
                step.truncate(start);
                self.is_cut = true;
            }
        }
        Ok(())
    }

    /// False if the bytes end first.
    fn read_body(&mut self, step: &mut Vec<u8>) -> Result<bool, ReplayError<E>> {
        let start = step.len();
        let len = loop {
            let Some(byte) = self.byte()? else { return Ok(false) };
            step.push(byte);
            match postcard::from_bytes::<u32>(&step[start..]) {
                Err(postcard::Error::DeserializeUnexpectedEnd) => {}
                len => break len.map_or(usize::MAX, |len| len as usize),
            }
        };
        let end = Some(step.len().saturating_add(len)).filter(|&end| end <= LONGEST_STEP + 8);
        let end = end.ok_or(ReplayError::StepTooLong)?;
        for byte in self.bytes.by_ref().take(len) {
            step.push(byte.map_err(ReplayError::Source)?);
        }
        Ok(step.len() == end)
    }

    /// Whether the step that was read last is the last. More may have followed from its call than was written.
    pub fn is_at_end(&self) -> bool {
        self.next.is_none()
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut
    }
}
