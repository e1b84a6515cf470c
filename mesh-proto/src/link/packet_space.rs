//! A connection's packets: its keys, its packet numbers, and what has been sent and received.

use super::LinkParams;
use super::cipher::Cipher;
use super::received::ReceivedPackets;
use super::recovery::Recovery;
use crate::base::Span;
use crate::wire::{Flags, HEADER, Header, Level, RELAY_ROOM, TAG};

/// Keeps the nonces of bulk datagrams apart from those of packets.
const BULK: u64 = 1 << 63;

/// Why a packet was not opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rejected {
    Replayed,
    Forged,
}

#[derive(Clone, Debug)]
pub(crate) struct PacketSpace {
    cipher: Cipher,
    /// The label on packets to us.
    pub label: u16,
    their_label: u16,
    /// The same at both ends, and different for each handshake.
    pub name: [u8; 4],
    /// The start of the peer's handshake randomness, by which a repeat of its Hello is known.
    pub began_with: [u8; 4],
    datagram_bytes: u16,
    /// The peer's level.
    pub level: Level,
    pub received: ReceivedPackets,
    pub recovery: Recovery,
}

impl PacketSpace {
    pub fn new(cipher: Cipher, ours: &LinkParams, theirs: &LinkParams, rtt: Span) -> Self {
        PacketSpace {
            cipher,
            label: u16::from_le_bytes(ours.label),
            their_label: u16::from_le_bytes(theirs.label),
            name: core::array::from_fn(|at| ours.random[at] ^ theirs.random[at]),
            began_with: core::array::from_fn(|at| theirs.random[at]),
            datagram_bytes: theirs.datagram_bytes.max(250).min(ours.datagram_bytes),
            level: theirs.level,
            received: ReceivedPackets::new(),
            recovery: Recovery::new(rtt),
        }
    }

    /// The bytes of frames in one packet, on any path and in any security mode.
    pub const fn frame_room_in(datagram_bytes: u16) -> usize {
        (datagram_bytes as usize).saturating_sub(RELAY_ROOM + HEADER + TAG)
    }

    /// The longest datagram that both ends take.
    pub fn datagram_bytes(&self) -> u16 {
        self.datagram_bytes
    }

    pub fn tag_len(&self) -> usize {
        self.cipher.tag_len()
    }

    pub fn frame_room(&self) -> usize {
        Self::frame_room_in(self.datagram_bytes)
    }

    /// Checks and decrypts a packet, and returns its number and frames. Nothing is recorded yet.
    pub fn open<'a>(&self, header: Header, datagram: &'a mut [u8]) -> Result<(u64, &'a mut [u8]), Rejected> {
        let number = header.expand(self.received.expected).ok_or(Rejected::Forged)?;
        if !self.received.is_new(number) {
            return Err(Rejected::Replayed);
        }
        Ok((number, self.cipher.open(number, datagram).ok_or(Rejected::Forged)?))
    }

    /// Checks and decrypts a bulk datagram, and returns its body. It may be a repeat.
    pub fn open_bulk<'a>(&self, header: Header, datagram: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let (sealed, high) = datagram.split_last_chunk_mut()?;
        self.cipher.open(BULK | u64::from(u32::from_le_bytes(*high)) << 16 | u64::from(header.number), sealed)
    }

    /// Seals the `len` bytes at `out[HEADER..]` under a `number` of 48 bits, which must never have been used.
    pub fn seal_bulk(&self, number: u64, len: usize, out: &mut [u8]) -> Option<usize> {
        let datagram = out.get_mut(..len + self.around_bulk()).filter(|_| number >> 48 == 0)?;
        let (sealed, high) = datagram.split_last_chunk_mut()?;
        *high = ((number >> 16) as u32).to_le_bytes();
        *sealed.first_chunk_mut()? =
            Header { flags: Flags::BULK, label: self.their_label, number: number as u16 }.to_bytes();
        self.cipher.seal(BULK | number, sealed)?;
        Some(datagram.len())
    }

    /// What a bulk datagram takes beside its body: a header, a tag, and the high bits of its number.
    pub fn around_bulk(&self) -> usize {
        HEADER + self.tag_len() + size_of::<u32>()
    }

    /// Puts header and tag around the `frames` bytes at `out[HEADER..]`, and returns the length.
    /// The caller follows it with [`Recovery::on_sent`], which uses up the packet number.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn seal(&self, flags: Flags, frames: usize, out: &mut [u8]) -> Option<usize> {
        let number = self.recovery.next_number;
        let datagram = out.get_mut(..HEADER + frames + self.cipher.tag_len())?;
        *datagram.first_chunk_mut()? =
            Header { flags, label: self.their_label, number: number as u16 }.to_bytes();
        self.cipher.seal(number, datagram)?;
        Some(datagram.len())
    }
}
