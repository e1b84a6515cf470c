//! Packets that are too long for their path: cutting one, and putting a peer's together again (G11).
//!
//! This lies below the frames, so no layer cuts anything twice. Each piece travels sealed, in a packet of its own,
//! so nobody else can spoil one. None is repeated: the packet that they make up is lost like any other.

use serde::{Deserialize, Serialize};

use super::link::Path;
use super::path_size::LEAST;
use crate::base::{Arena, Limits, Table};
use crate::link::LinkId;
use crate::wire::{HEADER, Kind, Packet, TAG, decode_prefix, encode};

/// What a piece's own packet adds to it.
const OVERHEAD: u16 = (HEADER + 3 + 6 + TAG) as u16;

/// How many places a link can count on, and take from others.
const SHARE: usize = 8;

/// The head of a Piece frame, which the piece follows. All but the last of a packet's pieces have one length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Piece {
    /// The low bits of the whole packet's number.
    packet: [u8; 2],
    total: u16,
    count: u8,
    index: u8,
}

impl Piece {
    fn range(self) -> Option<core::ops::Range<usize>> {
        let each = usize::from(self.total.div_ceil(self.count.max(1).into()));
        let start = usize::from(self.index) * each;
        (self.index < self.count).then_some(start..usize::from(self.total).min(start + each))
    }
}

/// A packet of which some pieces have come. Bit `n` of `missing` is piece `n`; with none, the place is free.
#[derive(Clone, Copy, Debug, Default)]
struct Arrival {
    link: LinkId,
    /// In place of an index it has more bits of the packet's number, so that what is left of an old one spoils no other.
    first: Piece,
    missing: u16,
}

/// How many pieces a packet of `len` bytes makes, where a datagram may have `limit`.
pub(super) fn count_of(len: u16, limit: u16) -> u16 {
    if len <= limit { 0 } else { len.div_ceil(limit - OVERHEAD) }
}

/// The longest datagram that it makes.
pub(super) fn longest_datagram(len: u16, limit: u16) -> u16 {
    if len <= limit { len } else { len.div_ceil(count_of(len, limit)) + OVERHEAD }
}

#[derive(Default)]
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Pieces<'m> {
    /// Room for a packet for each arrival, and then for the one that is being sent.
    bytes: Table<'m, u8>,
    arrivals: Table<'m, Arrival>,
    /// The arrival that last made way.
    oldest: u16,
    /// The next piece to send.
    sending: Option<(LinkId, Option<LinkId>, Piece)>,
}

impl<'m> Pieces<'m> {
    /// How many packets may be arriving at once, and the bytes for them. Only a short medium cuts short datagrams.
    const fn shape(limits: &Limits, links: usize) -> (usize, usize) {
        let count = if limits.datagram_bytes > LEAST { 16 + links / 8 } else { 2 + links / 2 };
        if limits.datagram_bytes > LEAST || limits.short_medium().is_some() {
            (count, (count + 1) * limits.datagram_bytes as usize)
        } else {
            (0, 0)
        }
    }

    pub const fn memory(limits: &Limits, links: usize) -> usize {
        let (count, bytes) = Self::shape(limits, links);
        Table::<Arrival>::memory(count) + Table::<u8>::memory(bytes)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, links: usize) -> Self {
        let (count, bytes) = Self::shape(limits, links);
        Pieces { bytes: arena.table(bytes), arrivals: arena.table(count), ..Pieces::default() }
    }

    fn place(&mut self, at: usize) -> &mut [u8] {
        let each = self.bytes.len() / (self.arrivals.len() + 1);
        &mut self.bytes[at * each..][..each]
    }

    /// Keeps a sealed packet, to be sent by `path` in datagrams of at most `limit` bytes.
    pub fn cut(&mut self, link: LinkId, path: Path, sealed: &[u8], limit: u16) -> Option<()> {
        self.place(self.arrivals.len()).get_mut(..sealed.len())?.copy_from_slice(sealed);
        let (packet, total) = (*sealed.get(..HEADER)?.last_chunk()?, sealed.len() as u16);
        let piece = Piece { packet, total, count: total.div_ceil(limit - OVERHEAD) as u8, index: 0 };
        self.sending = Some((link, if let Path::Via(relay) = path { Some(relay) } else { None }, piece));
        Some(())
    }

    /// The link for which a piece waits, and its relay if it has one.
    pub fn next(&self) -> Option<(LinkId, Option<LinkId>)> {
        self.sending.map(|(link, via, _)| (link, via))
    }

    /// Writes the piece that waits, and moves on to the next whether or not it fits.
    pub fn write(&mut self, packet: &mut Packet<'_>) -> Option<()> {
        let (link, via, piece) = self.sending.take()?;
        self.sending = Some((link, via, Piece { index: piece.index + 1, ..piece }))
            .filter(|it| it.2.index < piece.count);
        let (bytes, body) = (self.place(self.arrivals.len()).get(piece.range()?)?, packet.body());
        let at = encode(&piece, body)?;
        body.get_mut(at..at + bytes.len())?.copy_from_slice(bytes);
        packet.commit(Kind::PIECE, at + bytes.len());
        Some(())
    }

    /// The next place in turn. A link that has its share takes one of its own, so that it cannot push others out.
    fn make_way(&mut self, link: LinkId) -> Option<usize> {
        let has_share = self.arrivals.iter().filter(|it| it.link == link).count() >= SHARE;
        let next = usize::from(self.oldest) + 1;
        let at = (next..self.arrivals.len())
            .chain(0..next.min(self.arrivals.len()))
            .find(|&at| !has_share || self.arrivals[at].link == link)?;
        self.oldest = at as u16;
        Some(at)
    }

    /// A link has a new connection, whose numbers start afresh.
    pub fn forget(&mut self, link: LinkId) {
        self.arrivals.iter_mut().filter(|it| it.link == link).for_each(|it| it.missing = 0);
    }

    /// Takes the Piece frame of packet `number`, and says where its own packet lies if that is now whole; `None` if it
    /// is malformed.
    pub fn on_piece(&mut self, link: LinkId, number: u64, body: &[u8]) -> Option<Option<usize>> {
        let (piece, bytes) = decode_prefix::<Piece>(body)?;
        let index = ((number as u32).wrapping_sub(u16::from_le_bytes(piece.packet).into()) >> 16) as u8;
        let (first, all) =
            (Piece { index, ..piece }, u16::try_from(1u32.checked_shl(piece.count.into())? - 1).ok()?);
        let range = piece.range().filter(|range| range.len() == bytes.len())?;
        let known =
            self.arrivals.iter().position(|it| (it.link, it.first) == (link, first) && it.missing != 0);
        let free = || self.arrivals.iter().position(|it| it.missing == 0);
        let at = known.or_else(free).or_else(|| self.make_way(link))?;
        let missing = if known.is_some() { self.arrivals[at].missing } else { all } & !(1 << piece.index);
        self.place(at).get_mut(..piece.total.into())?.get_mut(range)?.copy_from_slice(bytes);
        *self.arrivals.get_mut(at)? = Arrival { link, first, missing };
        Some((missing == 0).then_some(at))
    }

    /// Copies out the packet that has just become whole.
    pub fn take<'o>(&mut self, at: usize, out: &'o mut [u8]) -> Option<&'o mut [u8]> {
        let out = out.get_mut(..self.arrivals[at].first.total.into())?;
        out.copy_from_slice(self.place(at).get(..out.len())?);
        Some(out)
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use proptest::prelude::*;

    use super::*;
    use crate::base::tests::{seeded, written};

    fn pieces() -> Pieces<'static> {
        Pieces::new(&mut Arena::Heap, &Limits::DEFAULT, 2)
    }

    fn cut(sealed: &[u8], limit: u16) -> Vec<Vec<u8>> {
        let mut sender = pieces();
        sender.cut(LinkId(0), Path::Via(LinkId(1)), sealed, limit).unwrap();
        let next = || written(1200, 0, |packet| _ = sender.write(packet)).pop().map(|(_, body)| body);
        core::iter::from_fn(next).collect()
    }

    #[test]
    fn a_flood_of_pieces_on_one_link_does_not_push_out_those_of_another() {
        let (mut receiver, bodies) = (pieces(), cut(&[7; 900], 512));
        let whole = bodies.iter().map(|body| {
            (0..=255).for_each(|number| {
                _ = receiver.on_piece(LinkId(1), 300, &[number, body[5], 2, 2, 0, 9]).unwrap()
            });
            receiver.on_piece(LinkId(0), 2000, body).unwrap().is_some()
        });
        assert_eq!(whole.collect::<Vec<_>>(), [false, true]);
    }

    #[test]
    fn a_piece_that_is_left_over_is_no_part_of_a_later_packet_with_the_same_low_bits() {
        let bodies = cut(&[7; 900], 512);
        let completes = |is_new_connection: bool, number: u64| {
            let mut receiver = pieces();
            receiver.on_piece(LinkId(0), 0x0708, &bodies[0]).unwrap();
            is_new_connection.then(|| receiver.forget(LinkId(0)));
            receiver.on_piece(LinkId(0), number, &bodies[1]).unwrap().is_some()
        };
        assert_eq!([completes(false, 0x0709), completes(true, 0x0709)], [true, false]);
        assert!(!completes(false, 0x1_0709));
    }

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn packets_come_whole_from_pieces_that_fit_in_whichever_order(
            lengths in prop::collection::vec(481..=1168u16, 1..16),
            limit in 480..1168u16,
            order in prop::collection::vec(any::<u8>(), 48),
        ) {
            let packets = (0..).zip(&lengths).map(|(number, &len)| (0..len).map(|at| at as u8 ^ number).collect());
            let mut packets: Vec<Vec<u8>> = packets.filter(|it: &Vec<u8>| it.len() > limit.into()).collect();
            let mut bodies: Vec<_> = order.into_iter().zip(packets.iter().flat_map(|it| cut(it, limit))).collect();
            bodies.sort();

            let (mut receiver, mut whole) = (pieces(), Vec::new());
            for (_, body) in bodies {
                assert!(HEADER + 3 + body.len() + TAG <= limit.into());
                let at = receiver.on_piece(LinkId(0), 1 << 16, &body).unwrap();
                whole.extend(at.map(|at| receiver.take(at, &mut [0; 1200]).unwrap().to_vec()));
            }

            [&mut packets, &mut whole].into_iter().for_each(|list| list.sort());
            assert_eq!(whole, packets);
        }

        #[test]
        fn no_frame_panics(bodies in prop::collection::vec(prop::collection::vec(0..20u8, 0..12), 0..200)) {
            for mut receiver in [pieces(), Pieces::default()] {
                for at in bodies.iter().filter_map(|body| receiver.on_piece(LinkId(0), 0, body)?).collect::<Vec<_>>() {
                    assert!(receiver.take(at, &mut [0; 1200]).is_some());
                }
            }
        }
    }
}
