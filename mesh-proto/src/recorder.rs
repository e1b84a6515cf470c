//! Writes a recording's entries to the caller's sink, under the `record` feature.
//!
//! An entry is its [`Class`], the length of its body, and the body in postcard. A *call* is all that can change a session,
//! and is written before it takes effect. The entries up to the next call are what followed from it. The router and the
//! session write them; `session/record` says what a call holds, and reads recordings back.

#[cfg(feature = "alloc")]
use alloc::{boxed::Box, vec::Vec};

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use crate::base::PeerId;

/// The first words of a recording. The format's version follows, then the release that wrote it, and a line feed.
pub(crate) const MAGIC: &str = "mesh-recording";
/// It is raised only if an entry changes its meaning. New classes, calls, settings and events leave it as it is.
pub(crate) const FORMAT: &str = "1";
/// The most bytes of a call and all that follows from it. A blob's whole window takes half of this.
pub(crate) const LONGEST_STEP: usize = 32 << 20;

/// Where a recording goes: a file, a serial port, a region of flash. It is given the recording's bytes in order.
///
/// Once either method returns false, the recording has ended and neither is called again. The session plays on.
pub trait Sink: Send + Sync + 'static {
    /// Takes the next few bytes, or returns false if it cannot.
    fn write(&mut self, bytes: &[u8]) -> bool;

    /// Makes what it has taken outlast a crash, or returns false if it cannot. This is called whenever the session goes
    /// to sleep, and before the game is given an event.
    fn flush(&mut self) -> bool {
        true
    }
}

/// What an entry is. A reader passes over a class that it does not know, and takes zero for the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class(pub u8);

impl Class {
    pub const SETTING: Class = Class(1);
    pub const CALL: Class = Class(2);
    pub const EVENT: Class = Class(3);
    pub const SENT: Class = Class(4);
    pub const PACKET: Class = Class(5);
    #[cfg(feature = "identity")]
    pub const EXCHANGE: Class = Class(6);
}

/// The result of the X25519 between our identity's private key and a peer's ephemeral key, on its way to or from a
/// recording. It opens that one link, and unlike the key proves nothing to anyone else. A datagram leads to at most one.
#[cfg(feature = "identity")]
#[derive(Clone, Default)]
pub(crate) enum Exchange {
    #[default]
    Unrecorded,
    Recording(Option<crate::base::Secret>),
    #[cfg(feature = "alloc")]
    Replaying(Option<crate::base::Secret>),
}

/// How a [`Packet`] travelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Passage {
    /// From the peer, by any path.
    Received,
    /// To the peer, on its link.
    Sent,
    /// To the peer, as its part of a broadcast.
    Broadcast,
    /// From the peer, as part of a blob's transfer.
    BlobReceived,
    /// To the peer, as part of a blob's transfer.
    BlobSent,
}

/// What a sealed datagram held for one link.
///
/// It is for tools that show or count traffic. A later release may put frames of new kinds in `bytes`, and may cut the
/// same traffic into other packets. Its serde encoding, and that of [`Passage`], is the recorder's own and may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Packet<'a> {
    /// How it travelled.
    pub passage: Passage,
    /// The peer at the link's other end.
    pub peer: PeerId,
    /// Its number. Of a blob's datagram that was received, these are the low 16 bits.
    pub number: u64,
    /// Its frames, or a blob's message, as the manual's page on the protocol specifies them.
    pub bytes: &'a [u8],
}

#[derive(Default)]
pub(crate) enum Recorder<'m> {
    #[default]
    Off,
    Borrowed(&'m mut (dyn Sink + 'static)),
    #[cfg(feature = "alloc")]
    Owned(Box<dyn Sink>),
    /// A replay keeps what follows from each call, to compare that with the recording.
    #[cfg(feature = "alloc")]
    Replaying(Box<Replayed>),
}

#[cfg(feature = "alloc")]
#[derive(Default)]
pub(crate) struct Replayed {
    pub entries: Vec<u8>,
}

#[cfg(feature = "alloc")]
impl Sink for Replayed {
    fn write(&mut self, bytes: &[u8]) -> bool {
        self.entries.extend(bytes);
        true
    }
}

/// A fork of a session is not recorded.
#[cfg(feature = "testing")]
impl Clone for Recorder<'_> {
    fn clone(&self) -> Self {
        Recorder::Off
    }
}

/// Gathers bytes for a sink, or with none only counts them. One type for both means one copy of each serialiser in flash.
struct Chunks<'a> {
    sink: Option<&'a mut dyn Sink>,
    chunk: [u8; 64],
    len: usize,
}

impl Flavor for Chunks<'_> {
    type Output = usize;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.chunk[self.len % self.chunk.len()] = byte;
        self.len += 1;
        let is_full = self.len.is_multiple_of(self.chunk.len());
        let is_taken = !is_full || self.sink.as_mut().is_none_or(|sink| sink.write(&self.chunk));
        is_taken.then_some(()).ok_or(postcard::Error::SerializeBufferFull)
    }

    fn finalize(self) -> postcard::Result<usize> {
        let is_taken = self.sink.is_none_or(|sink| sink.write(&self.chunk[..self.len % self.chunk.len()]));
        is_taken.then_some(self.len).ok_or(postcard::Error::SerializeBufferFull)
    }
}

type Writer<'a> = postcard::Serializer<Chunks<'a>>;

fn writer(sink: Option<&mut dyn Sink>) -> Writer<'_> {
    postcard::Serializer { output: Chunks { sink, chunk: [0; 64], len: 0 } }
}

impl Recorder<'_> {
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        !matches!(self, Recorder::Off)
    }

    /// Lets `write` use the sink, and ends the recording if that fails.
    fn with_sink(&mut self, write: impl FnOnce(&mut dyn Sink) -> bool) {
        let is_written = match self {
            Recorder::Off => return,
            Recorder::Borrowed(sink) => write(*sink),
            #[cfg(feature = "alloc")]
            Recorder::Owned(sink) => write(&mut **sink),
            #[cfg(feature = "alloc")]
            Recorder::Replaying(sink) => write(&mut **sink),
        };
        if !is_written {
            *self = Recorder::Off;
        }
    }

    pub fn write_heading(&mut self) {
        let words = [MAGIC, " ", FORMAT, " ", env!("CARGO_PKG_VERSION"), "\n"];
        self.with_sink(|sink| words.iter().all(|word| sink.write(word.as_bytes())));
    }

    pub fn write<T: Serialize>(&mut self, class: Class, body: &T) {
        self.write_with(class, &|writer| body.serialize(writer));
    }

    fn write_with(&mut self, class: Class, body: &dyn Fn(&mut Writer<'_>) -> postcard::Result<()>) {
        let mut counter = writer(None);
        // Only a call with more data than any limit allows is this long, and the session refuses that.
        if body(&mut counter).is_ok() && counter.output.len < LONGEST_STEP {
            self.with_sink(|sink| {
                let mut writer = writer(Some(sink));
                let written =
                    (class.0, counter.output.len).serialize(&mut writer).and_then(|()| body(&mut writer));
                written.and_then(|()| writer.output.finalize()).is_ok()
            });
        }
    }

    #[inline(always)]
    pub fn write_packet(
        &mut self,
        passage: Passage,
        peer: Option<PeerId>,
        number: u64,
        bytes: Option<&[u8]>,
    ) {
        if let (true, Some(peer), Some(bytes)) = (self.is_on(), peer, bytes) {
            self.write(Class::PACKET, &Packet { passage, peer, number, bytes });
        }
    }

    pub fn flush(&mut self) {
        self.with_sink(|sink| sink.flush());
    }
}
