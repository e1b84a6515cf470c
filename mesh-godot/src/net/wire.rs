//! Godot's packets as mesh's messages. A packet of any mode is cut into pieces that fit its channel.
//!
//! | bytes | of each piece |
//! | --- | --- |
//! | 1 | Godot's channel in the low three bits, then the flags `LAST`, `CLAIM` and `ORDERED` |
//! | 4 | the id of the host that the sender's scene follows |
//! | 2 | the packet's serial number on its lane |
//! | 1 | the piece's index |

use std::collections::HashMap;

use mesh_std::Channel;

pub const CHANNELS: u8 = 8;
pub const MAX_RELIABLE_BYTES: usize = 4_000_000;

/// One lost piece loses an unreliable packet, so a longer one would seldom arrive.
const MAX_UNRELIABLE_BYTES: usize = 16_384;
/// How far behind the newest an ordered packet can be. Any other serial number is a later one, which may have wrapped.
const REORDER_WINDOW: u16 = 8192;
const HEADER_BYTES: usize = 8;
const LAST: u8 = 8;
const CLAIM: u8 = 16;
const ORDERED: u8 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Unreliable,
    Ordered,
    Reliable,
}

/// A transfer mode, and a channel below [`CHANNELS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub mode: Mode,
    pub channel: u8,
}

impl Lane {
    /// Where Godot sends spawns. A claim goes here too, so that it follows them.
    pub const SYSTEM: Lane = Lane { mode: Mode::Reliable, channel: 0 };

    /// `Channel::Latest` would not do for ordered packets, since it replaces one that is still queued.
    pub fn carrier(self) -> Channel {
        match self.mode {
            Mode::Unreliable | Mode::Ordered => Channel::Unreliable,
            Mode::Reliable => Channel::Reliable(self.channel),
        }
    }

    pub fn max_bytes(self) -> usize {
        if self.mode == Mode::Reliable { MAX_RELIABLE_BYTES } else { MAX_UNRELIABLE_BYTES }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub lane: Lane,
    /// The host that the sender's scene followed.
    pub host: i32,
    /// Whether this is a host's own word that the scene is now its, in which case `bytes` lists the former hosts.
    pub is_claim: bool,
    pub bytes: Vec<u8>,
}

impl Packet {
    pub fn claim(host: i32, former: &[i32]) -> Packet {
        let bytes = former.iter().flat_map(|id| id.to_le_bytes()).collect();
        Packet { lane: Lane::SYSTEM, host, is_claim: true, bytes }
    }

    pub fn former_hosts(&self) -> Vec<i32> {
        self.bytes.as_chunks().0.iter().map(|&id| i32::from_le_bytes(id)).collect()
    }

    /// Cuts a packet that is not empty into messages of at most `message_bytes`.
    pub fn pieces(&self, serial: u16, message_bytes: usize) -> impl Iterator<Item = Vec<u8>> {
        let chunks = self.bytes.chunks(message_bytes - HEADER_BYTES);
        let count = chunks.len();
        debug_assert!((1..=256).contains(&count));
        chunks.enumerate().map(move |(index, chunk)| {
            let last = if index + 1 == count { LAST } else { 0 };
            let ordered = if self.lane.mode == Mode::Ordered { ORDERED } else { 0 };
            let flags = self.lane.channel | last | ordered | if self.is_claim { CLAIM } else { 0 };
            [&[flags][..], &self.host.to_le_bytes(), &serial.to_le_bytes(), &[index as u8], chunk].concat()
        })
    }
}

/// Puts one sender's packets together again.
#[derive(Default)]
pub struct Assembly {
    unfinished: HashMap<Lane, Unfinished>,
    /// The serial number of the last ordered packet on each channel.
    newest: [Option<u16>; CHANNELS as usize],
}

struct Unfinished {
    serial: u16,
    next_index: u16,
    bytes: Vec<u8>,
}

impl Assembly {
    /// Takes a message, and gives the packet that it completes. A piece that is out of turn loses its packet.
    pub fn add(&mut self, carrier: Channel, message: &[u8]) -> Option<Packet> {
        let (&[flags, h0, h1, h2, h3, s0, s1, index], chunk) = message.split_first_chunk::<HEADER_BYTES>()?;
        let mode = match carrier {
            Channel::Unreliable if flags & ORDERED != 0 => Mode::Ordered,
            Channel::Unreliable => Mode::Unreliable,
            _ => Mode::Reliable,
        };
        let (lane, serial) = (Lane { mode, channel: flags % CHANNELS }, u16::from_le_bytes([s0, s1]));
        let mut bytes = match index {
            0 => Vec::new(),
            _ => {
                self.unfinished
                    .remove(&lane)
                    .filter(|it| (it.serial, it.next_index) == (serial, index.into()))?
                    .bytes
            }
        };
        bytes.extend_from_slice(chunk);
        if flags & LAST == 0 {
            self.unfinished.insert(lane, Unfinished { serial, next_index: u16::from(index) + 1, bytes });
            return None;
        }
        if mode == Mode::Ordered {
            let newest = &mut self.newest[usize::from(lane.channel)];
            if newest.is_some_and(|newest| newest.wrapping_sub(serial) < REORDER_WINDOW) {
                return None;
            }
            *newest = Some(serial);
        }
        Some(Packet { lane, host: i32::from_le_bytes([h0, h1, h2, h3]), is_claim: flags & CLAIM != 0, bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the pieces with these serial numbers and indices to a receiver, and lists the packets that come out.
    fn arriving(mode: Mode, pieces: &[(u16, usize)]) -> Vec<u16> {
        let (lane, mut assembly) = (Lane { mode, channel: 5 }, Assembly::default());
        let packet =
            |serial: u16| Packet { lane, host: 7, is_claim: false, bytes: serial.to_le_bytes().into() };
        let completes = |&&(serial, index): &&(u16, usize)| {
            let piece = packet(serial).pieces(serial, HEADER_BYTES + 1).nth(index).unwrap();
            assembly.add(lane.carrier(), &piece).inspect(|whole| assert_eq!(*whole, packet(serial))).is_some()
        };
        pieces.iter().filter(completes).map(|&(serial, _)| serial).collect()
    }

    #[test]
    fn an_overtaken_packet_is_dropped_only_if_ordered() {
        let pieces = [65535, 1, 0, 2].map(|serial| [(serial, 0), (serial, 1)]).concat();
        assert_eq!(arriving(Mode::Ordered, &pieces), [65535, 1, 2]);
        assert_eq!(arriving(Mode::Unreliable, &pieces), [65535, 1, 0, 2]);
    }

    #[test]
    fn pieces_of_two_packets_are_never_joined() {
        assert_eq!(arriving(Mode::Unreliable, &[(1, 0), (2, 1), (3, 0), (3, 1)]), [3]);
    }
}
