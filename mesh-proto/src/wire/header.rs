//! The first bytes of a datagram.

pub(crate) const VERSION: u8 = 1;
pub(crate) const HEADER: usize = 5;
pub(crate) const TAG: usize = 16;
/// What IPv4 and UDP add to each datagram on its way.
pub(crate) const IP_AND_UDP: u32 = 28;
/// What a relay's wrapper adds: a header, a frame's kind and length, a peer id and a tag.
pub(crate) const RELAY_ROOM: usize = HEADER + 3 + 8 + TAG;

/// The first byte of a datagram that belongs to no link.
pub(crate) struct Plain;

impl Plain {
    pub const CALL: u8 = 1;
    pub const COOKIE: u8 = 2;
    pub const HELLO: u8 = 3;
    pub const ACCEPT: u8 = 4;
    pub const REFUSE: u8 = 5;
    pub const BEACON: u8 = 6;
    #[cfg(feature = "rendezvous")]
    pub const ASK: u8 = 7;
    #[cfg(feature = "rendezvous")]
    pub const TELL: u8 = 8;
    pub const RELAY: u8 = 9;
    #[cfg(feature = "identity")]
    pub const REPLY: u8 = 10;
    #[cfg(feature = "identity")]
    pub const PROOF: u8 = 11;
    #[cfg(feature = "rendezvous")]
    pub const QUERY: u8 = 12;
    #[cfg(feature = "rendezvous")]
    pub const PAGE: u8 = 13;
    /// Any datagram between two servers of a world follows this.
    #[cfg(feature = "cluster")]
    pub const BACKBONE: u8 = 14;
    /// The six bits below this one are a broadcast's own.
    pub const BROADCAST: u8 = 0x40;
}

/// The first byte of a packet on a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(u8);

impl Flags {
    const LINK: u8 = 0x80;
    pub const NONE: Flags = Flags(0);
    /// Acknowledge this packet soon.
    pub const ACK_SOON: Flags = Flags(0x01);
    /// Acknowledge this packet at once.
    pub const ACK_NOW: Flags = Flags(0x02);
    /// The sender hears the receiver, by some path.
    pub const HEARS: Flags = Flags(0x04);
    /// The sender hears the receiver directly.
    pub const HEARS_DIRECT: Flags = Flags(0x08);
    /// The datagram is part of a blob's transfer, and is numbered apart from the link's packets.
    pub const BULK: Flags = Flags(0x10);

    /// The flags that a broadcast carries for each link, in the top three bits of a byte.
    pub fn to_top_bits(self) -> u8 {
        self.0 << 7 | (self.0 & 0x0c) << 3
    }

    pub fn from_top_bits(byte: u8) -> Flags {
        Flags(byte >> 7 | byte >> 3 & 0x0c)
    }

    pub fn has(self, flag: Flags) -> bool {
        self.0 & flag.0 != 0
    }

    pub fn with(self, flag: Flags, on: bool) -> Flags {
        Flags(self.0 | if on { flag.0 } else { 0 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub flags: Flags,
    /// The receiver's name for the link.
    pub label: u16,
    /// The low bits of the packet number.
    pub number: u16,
}

impl Header {
    pub fn parse(datagram: &[u8]) -> Option<Header> {
        let &[flags, a, b, c, d] = datagram.first_chunk::<HEADER>()?;
        (flags & Flags::LINK != 0).then_some(Header {
            flags: Flags(flags & !Flags::LINK),
            label: u16::from_le_bytes([a, b]),
            number: u16::from_le_bytes([c, d]),
        })
    }

    pub fn to_bytes(self) -> [u8; HEADER] {
        let ([a, b], [c, d]) = (self.label.to_le_bytes(), self.number.to_le_bytes());
        [self.flags.0 | Flags::LINK, a, b, c, d]
    }

    /// The full packet number nearest to `expected` that has this header's low bits.
    pub fn expand(self, expected: u64) -> Option<u64> {
        let ahead = self.number.wrapping_sub(expected as u16) as i16;
        expected.checked_add_signed(ahead.into())
    }
}
