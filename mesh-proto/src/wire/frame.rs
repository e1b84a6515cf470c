//! Frames: a kind, a length and a body. A receiver skips kinds that it does not know.

use serde::{Deserialize, Serialize};

use crate::base::Error;

/// No value, component or command is longer, whatever the limits.
pub(crate) const LONGEST_VALUE: usize = 960;

/// Every kind of frame, listed here so that no two layers take the same number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kind(pub u8);

impl Kind {
    pub const ACK: Kind = Kind(0x01);
    pub const CLOSE: Kind = Kind(0x02);
    pub const CREDIT: Kind = Kind(0x03);
    pub const FORWARD: Kind = Kind(0x04);
    pub const FORWARDED: Kind = Kind(0x05);
    pub const ADDRESSES: Kind = Kind(0x06);
    pub const WHERE: Kind = Kind(0x07);
    pub const TIME_ASK: Kind = Kind(0x08);
    pub const TIME_TELL: Kind = Kind(0x09);
    pub const PADDING: Kind = Kind(0x0a);
    pub const PIECE: Kind = Kind(0x0b);
    pub const GROUP_KEY: Kind = Kind(0x0c);
    /// These two are found only in broadcasts.
    pub const STAND_IN: Kind = Kind(0x0d);
    pub const HIGH_BITS: Kind = Kind(0x0e);
    pub const VOTER_STATE: Kind = Kind(0x10);
    pub const BRANCH_INFO: Kind = Kind(0x11);
    pub const APPEND: Kind = Kind(0x14);
    pub const PROGRESS: Kind = Kind(0x15);
    pub const PROPOSE: Kind = Kind(0x16);
    pub const SNAPSHOT: Kind = Kind(0x17);
    pub const FETCH: Kind = Kind(0x18);
    pub const STREAM: Kind = Kind(0x19);
    pub const REQUEST: Kind = Kind(0x1c);
    pub const REPORT: Kind = Kind(0x1d);
    pub const ANSWER: Kind = Kind(0x1e);
    pub const INTRODUCE: Kind = Kind(0x1f);
    pub const TURN: Kind = Kind(0x24);
    pub const TOKEN: Kind = Kind(0x25);
    pub const MOTION: Kind = Kind(0x28);
    pub const REFRESH: Kind = Kind(0x29);
    pub const COMPONENTS: Kind = Kind(0x2a);
    pub const TRANSIENT: Kind = Kind(0x2b);
    pub const UNRELIABLE: Kind = Kind(0x40);
    /// This and the next three have a channel's number in their low three bits.
    pub const LATEST: Kind = Kind(0x48);
    pub const RELIABLE_END: Kind = Kind(0x50);
    pub const RELIABLE_PART: Kind = Kind(0x58);
    pub const FENCE: Kind = Kind(0x60);
    /// It is queued and repeated like a chunk, and has no place in any stream.
    pub const REASON: Kind = Kind(0x68);

    pub fn on(self, channel: u8) -> Kind {
        Kind(self.0 | channel)
    }

    /// Whether the body starts with a position in its link's stream.
    pub fn is_chunk(self) -> bool {
        (Kind::RELIABLE_END.0..Kind::FENCE.0 + 8).contains(&self.0)
    }

    /// Splits a message frame's kind into its family and its channel.
    pub fn family(self) -> (Kind, u8) {
        (Kind(self.0 & !7), self.0 & 7)
    }
}

#[cfg(feature = "world")]
impl Kind {
    pub const ENTER: Kind = Kind(0x30);
    pub const VERDICT: Kind = Kind(0x31);
    pub const STATUS: Kind = Kind(0x32);
    pub const VIEW: Kind = Kind(0x33);
    pub const UPDATES: Kind = Kind(0x34);
    pub const MOVE: Kind = Kind(0x35);
    pub const CONTACT: Kind = Kind(0x36);
    #[cfg(feature = "mixed-phase")]
    pub const SERVING: Kind = Kind(0x37);
    pub const GOODBYE: Kind = Kind(0x38);
    pub const GUIDE: Kind = Kind(0x39);
    pub const RESUME: Kind = Kind(0x3a);
    pub const SWITCHED: Kind = Kind(0x3b);
}

/// The frames of an opened packet, up to the first that is cut short.
#[derive(Clone)]
pub(crate) struct Frames<'a>(pub &'a [u8]);

impl<'a> Iterator for Frames<'a> {
    type Item = (Kind, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let (kind, len, rest) = match *self.0 {
            [kind, len @ ..0x80, ref rest @ ..] => (kind, usize::from(len), rest),
            [kind, low, high, ref rest @ ..] => {
                (kind, usize::from(low & 0x7f) | usize::from(high) << 7, rest)
            }
            _ => return None,
        };
        let (body, rest) = rest.split_at_checked(len)?;
        self.0 = rest;
        Some((Kind(kind), body))
    }
}

/// Writes into a slice, and counts on past its end. One sink for both writing and measuring
/// means one copy of each type's serialiser in flash.
struct Sink<'a> {
    out: &'a mut [u8],
    len: usize,
}

impl postcard::ser_flavors::Flavor for Sink<'_> {
    type Output = usize;

    #[cfg_attr(target_os = "none", inline(never))]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        if let Some(place) = self.out.get_mut(self.len) {
            *place = byte;
        }
        self.len += 1;
        Ok(())
    }

    fn finalize(self) -> postcard::Result<usize> {
        Ok(self.len)
    }
}

fn write<T: Serialize + ?Sized>(value: &T, out: &mut [u8]) -> usize {
    postcard::serialize_with_flavor(value, Sink { out, len: 0 }).unwrap_or(usize::MAX)
}

/// Writes a postcard value and returns its length, or `None` if it does not fit.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T, out: &mut [u8]) -> Option<usize> {
    Some(write(value, out)).filter(|&len| len <= out.len())
}

/// Writes a value of the game's own, and returns the bytes that it takes.
pub(crate) fn encode_value<'a, T: Serialize + ?Sized>(
    value: &T,
    out: &'a mut [u8],
) -> Result<&'a [u8], Error> {
    match write(value, out) {
        usize::MAX => Err(Error::Encoding),
        len => out.get(..len).ok_or(Error::TooLarge { max: out.len() }),
    }
}

/// Reads bytes that are exactly one value of the game's own.
pub(crate) fn decode_value<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(Error::Encoding),
    }
}

pub(crate) fn encoded_len<T: Serialize + ?Sized>(value: &T) -> usize {
    write(value, &mut [])
}
