//! The envelope: what a datagram looks like before any layer reads its frames.
//!
//! `docs/protocol.md` specifies every byte.

mod envelope;
mod frame;
mod header;
mod level;
mod packet;
mod reader;

pub(crate) use envelope::Envelope;
pub(crate) use frame::{Frames, Kind, LONGEST_VALUE, decode_value, encode, encode_value, encoded_len};
pub(crate) use header::{Flags, HEADER, Header, IP_AND_UDP, Plain, RELAY_ROOM, TAG, VERSION};
pub(crate) use level::Level;
pub(crate) use packet::Packet;
pub(crate) use reader::{decode, decode_prefix};

#[cfg(test)]
mod tests;
