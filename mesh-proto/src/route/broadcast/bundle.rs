//! The body of a broadcast: the packets of several links, with each frame that they have in common written once.
//!
//! It is a list of items. An item is the set of links that a frame is for, the frame's kind and length, the bytes that
//! differ from link to link, and then the rest of the frame. Each link's frames keep their order.

use core::ops::Range;

use crate::link::LinkId;
use crate::wire::{Frames, Kind};

/// How many bytes at the start of a frame's body each link has for itself.
fn own_bytes(kind: Kind) -> usize {
    match kind {
        Kind::STAND_IN => 3,
        Kind::HIGH_BITS => 4,
        _ if kind.is_chunk() => 2,
        _ => 0,
    }
}

/// Where one item's parts lie.
struct Item {
    links: u64,
    kind: Kind,
    /// The frame's kind and length.
    prefix: Range<usize>,
    common: Range<usize>,
}

impl Item {
    fn parse(body: &[u8], at: usize, width: usize) -> Option<Item> {
        let mut links = [0; 8];
        links.get_mut(..width)?.copy_from_slice(body.get(at..at + width)?);
        let (links, rest) = (u64::from_le_bytes(links), &body[at + width..]);
        let (kind, frame) = Frames(rest).next()?;
        let (own, prefix) = (own_bytes(kind), at + width..at + width + if rest[1] < 0x80 { 2 } else { 3 });
        let start = prefix.end + own * links.count_ones() as usize;
        let common = start..start + frame.len().checked_sub(own)?;
        (links != 0 && common.end <= body.len()).then_some(Item { links, kind, prefix, common })
    }

    /// Where a link's own bytes are, or belong.
    fn own_at(&self, link: LinkId) -> usize {
        self.prefix.end + own_bytes(self.kind) * (self.links & ((1 << link.0) - 1)).count_ones() as usize
    }
}

/// A body that is being written. Links are numbered below 8 times `width`, the bytes of a set.
#[derive(Clone, Copy)]
pub(super) struct Bundle {
    pub len: usize,
    pub width: usize,
}

impl Bundle {
    fn items<'a>(&self, body: &'a [u8], from: usize) -> impl Iterator<Item = Item> + use<'a> {
        let (body, width) = (&body[..self.len], self.width);
        core::iter::successors(Item::parse(body, from, width), move |it| {
            Item::parse(body, it.common.end, width)
        })
    }

    fn find(&self, body: &[u8], from: usize, (kind, frame): (Kind, &[u8])) -> Option<Item> {
        let common = frame.get(own_bytes(kind)..)?;
        self.items(body, from).find(|item| item.kind == kind && body[item.common.clone()] == *common)
    }

    fn insert(&mut self, body: &mut [u8], at: usize, bytes: &[u8]) {
        body.copy_within(at..self.len, at + bytes.len());
        body[at..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Adds a link's frames, among the items from `start` on. If `body` is too short for them, it changes nothing and
    /// is false.
    pub fn add(&mut self, body: &mut [u8], start: usize, link: LinkId, frames: &[u8]) -> bool {
        let (mut len, mut from) = (self.len, start);
        for (frame, whole) in each(frames) {
            let found = self.find(body, from, frame);
            len += if found.is_some() { own_bytes(frame.0) } else { self.width + whole.len() };
            from = found.map_or(from, |item| item.common.end);
        }
        if len > body.len() {
            return false;
        }
        from = start;
        for (frame, whole) in each(frames) {
            if let Some(item) = self.find(body, from, frame) {
                let own = &frame.1[..own_bytes(frame.0)];
                self.insert(body, item.own_at(link), own);
                body[item.prefix.start - self.width + link.index() / 8] |= 1 << (link.0 % 8);
                from = item.common.end + own.len();
            } else {
                self.insert(body, from, whole);
                self.insert(body, from, &(1u64 << link.0).to_le_bytes()[..self.width]);
                from += self.width + whole.len();
            }
        }
        debug_assert_eq!(self.len, len);
        true
    }
}

/// Each frame, and all of its bytes.
fn each(frames: &[u8]) -> impl Iterator<Item = ((Kind, &[u8]), &[u8])> {
    let mut rest = Frames(frames);
    core::iter::from_fn(move || {
        let (before, frame) = (rest.0, rest.next()?);
        Some((frame, &before[..before.len() - rest.0.len()]))
    })
}

/// Leaves only one link's frames in a body, and returns them; `None` if it is malformed.
pub(super) fn extract(body: &mut [u8], width: usize, link: LinkId) -> Option<&[u8]> {
    let (mut at, mut len) = (0, 0);
    while at < body.len() {
        let item = Item::parse(body, at, width)?;
        at = item.common.end;
        if item.links.checked_shr(link.0.into())? & 1 == 1 {
            let own = item.own_at(link);
            for part in [item.prefix, own..own + own_bytes(item.kind), item.common] {
                body.copy_within(part.clone(), len);
                len += part.len();
            }
        }
    }
    Some(&body[..len])
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use proptest::prelude::*;

    use super::*;
    use crate::base::tests::seeded;
    use crate::wire::Packet;

    fn packet(frames: &[(Kind, Vec<u8>)]) -> Vec<u8> {
        let mut bytes = [0; 2000];
        let mut packet = Packet::new(&mut bytes, 0);
        frames.iter().for_each(|(kind, body)| packet.frame(*kind, body.len()).unwrap().copy_from_slice(body));
        let len = packet.len();
        bytes[..len].to_vec()
    }

    /// Few enough kinds and bodies that links often have them in common.
    fn any_frame() -> impl Strategy<Value = (Kind, Vec<u8>)> {
        let kinds =
            prop::sample::select(&[Kind::TURN, Kind::UNRELIABLE, Kind::RELIABLE_END, Kind::STAND_IN][..]);
        (kinds, 0..3u8, prop::sample::select(&[4, 5, 130][..])).prop_map(|(kind, first, len)| {
            (kind, core::iter::once(first).chain(core::iter::repeat_n(7, len)).collect())
        })
    }

    #[test]
    fn a_chunk_for_seven_links_is_written_once_with_seven_positions() {
        let (mut bundle, mut body) = (Bundle { len: 0, width: 1 }, [0; 100]);
        for link in [3, 0, 6, 1, 2, 5, 4] {
            let frames = packet(&[(Kind::RELIABLE_END, [link, 0, b'h', b'i'].into())]);
            assert!(bundle.add(&mut body, 0, LinkId(link.into()), &frames));
        }

        assert_eq!(body[..bundle.len], [0x7f, 0x50, 4, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, b'h', b'i']);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn each_link_gets_back_its_frames_in_order_or_was_refused(
            packets in prop::collection::hash_map(0..16u16, prop::collection::vec(any_frame(), 0..6), 0..10),
            room in 0..900usize,
        ) {
            let (mut bundle, mut body) = (Bundle { len: 0, width: 2 }, std::vec![0; room]);
            let mut add = |link, frames: Vec<u8>| {
                (link, if bundle.add(&mut body, 0, link, &frames) { frames } else { Vec::new() })
            };
            let expected: Vec<_> = packets.iter().map(|(&link, frames)| add(LinkId(link), packet(frames))).collect();

            for (link, frames) in expected {
                assert_eq!(extract(&mut body[..bundle.len].to_vec(), 2, link), Some(&frames[..]));
            }
        }

        #[test]
        fn no_body_panics(mut body in prop::collection::vec(0..0x0fu8, 0..60), width in 0..10usize, link in 0..80u16) {
            let len = body.len();
            assert!(extract(&mut body, width, LinkId(link)).is_none_or(|frames| frames.len() <= len));
        }
    }
}
