//! The first bytes of a broadcast, and the frame that stands in for each link's own header.

use crate::link::ShortAck;
use crate::wire::{Flags, HEADER, Kind, Plain};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Heading {
    /// Whether it is part of its sender's turn, so that its acknowledgements have waited for nothing else.
    pub(super) is_turn: bool,
    /// Whether the channel is about to be used again, by the same member or the next.
    pub is_followed: bool,
    /// Which of its sender's two keys seals it.
    pub(super) key: bool,
    /// The bytes of a set of links: 1 to 8.
    pub(super) width: usize,
    pub(super) number: u32,
}

impl Heading {
    pub fn parse(datagram: &[u8]) -> Option<Heading> {
        let &[first, ref number @ ..] = datagram.first_chunk::<HEADER>()?;
        (first & 0xc0 == Plain::BROADCAST).then_some(Heading {
            is_turn: first & 0x20 != 0,
            is_followed: first & 0x10 != 0,
            key: first & 0x08 != 0,
            width: usize::from(first & 7) + 1,
            number: u32::from_le_bytes(*number),
        })
    }

    pub(super) fn to_bytes(self) -> [u8; HEADER] {
        let bits = u8::from(self.is_turn) << 5 | u8::from(self.is_followed) << 4 | u8::from(self.key) << 3;
        let [a, b, c, d] = self.number.to_le_bytes();
        [Plain::BROADCAST | bits | (self.width - 1) as u8, a, b, c, d]
    }
}

/// Makes a broadcast one of a link's packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct StandIn {
    /// The low bits of the packet's number. They count on from the last broadcast, unless the high bits follow.
    pub number: u8,
    pub flags: Flags,
    pub ack: ShortAck,
}

impl StandIn {
    pub fn parse(frames: &[u8]) -> Option<(StandIn, &[u8])> {
        let (&[kind, len, number, largest, bits], rest) = frames.split_first_chunk()?;
        let ack = ShortAck { largest, earlier: bits & 0x1f };
        ((Kind(kind), len) == (Kind::STAND_IN, 3))
            .then_some((StandIn { number, flags: Flags::from_top_bits(bits), ack }, rest))
    }

    /// The whole frame, which is as long as the header that it stands in for.
    pub fn to_bytes(self) -> [u8; HEADER] {
        [Kind::STAND_IN.0, 3, self.number, self.ack.largest, self.ack.earlier | self.flags.to_top_bits()]
    }
}

/// The frame with bits 8 to 39 of a packet's number. It comes last.
pub(super) fn high_bits(number: u64) -> [u8; 6] {
    let [_, a, b, c, d, ..] = number.to_le_bytes();
    [Kind::HIGH_BITS.0, 4, a, b, c, d]
}
