//! Properties of the envelope.

use std::vec::Vec;

use proptest::prelude::*;

use super::{Flags, Frames, Header, Kind, decode_prefix, encode, encoded_len};
use crate::base::tests::{seeded, written};

/// Bodies on both sides of the length that needs a second byte.
fn any_frames() -> impl Strategy<Value = Vec<(Kind, Vec<u8>)>> {
    let len = prop_oneof![0..4usize, 126..130usize, 0..600usize];
    let body = len.prop_flat_map(|len| prop::collection::vec(any::<u8>(), len));
    prop::collection::vec((any::<u8>().prop_map(Kind), body), 0..8)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn frames_that_fit_are_read_back_and_the_rest_are_noted(
        frames in any_frames(),
        room in 0..1200usize,
        in_place: bool,
    ) {
        let mut taken = Vec::new();
        let read = written(room, 0, |packet| {
            for (kind, body) in &frames {
                let fits = packet.len() + 3 + body.len() <= room;
                let fill = |place: &mut [u8]| place.copy_from_slice(body);
                let put = if in_place {
                    let len = packet.body().get_mut(..body.len()).map(fill).map(|()| body.len());
                    packet.finish(*kind, len)
                } else {
                    packet.frame(*kind, body.len()).map(fill).is_some()
                };
                assert_eq!(put, fits);
                taken.extend(put.then(|| (*kind, body.clone())));
            }
            assert_eq!(packet.overflowed, taken.len() < frames.len());
        });
        assert_eq!(read, taken);
    }

    #[test]
    fn a_packet_that_is_cut_short_yields_only_its_whole_frames(
        frames in any_frames(),
        cut: prop::sample::Index,
    ) {
        let (mut bytes, mut ends) = (Vec::new(), Vec::new());
        for (kind, body) in &frames {
            // A relay's wrapper spends two bytes on any length.
            bytes.extend([kind.0, body.len() as u8 | 0x80, (body.len() >> 7) as u8]);
            bytes.extend(body);
            ends.push(bytes.len());
        }
        let len = cut.index(bytes.len() + 1);
        let read: Vec<_> = Frames(&bytes[..len]).map(|(kind, body)| (kind, body.to_vec())).collect();
        assert_eq!(read, frames[..ends.partition_point(|&end| end <= len)]);
    }

    #[test]
    fn a_packet_number_survives_truncation_on_either_side_of_a_wrap(
        lap in prop_oneof![0..3u64, Just(1 << 16), Just(1 << 47)],
        low in prop_oneof![0..70u64, 65_470..65_536u64, 0..65_536u64],
        ahead in prop_oneof![-70..70i16, Just(i16::MIN), Just(i16::MAX), any::<i16>()],
        label: u16,
    ) {
        let expected = lap << 16 | low;
        let number = (expected as u16).wrapping_add_signed(ahead);
        let sent = Header { flags: Flags::ACK_SOON.with(Flags::HEARS, true), label, number };
        let received = Header::parse(&sent.to_bytes()).unwrap();
        assert_eq!(received, sent);
        assert_eq!(received.expand(expected), u64::try_from(i128::from(expected) + i128::from(ahead)).ok());
    }

    #[test]
    fn a_value_is_encoded_exactly_when_its_measured_length_fits(
        value: (u64, Option<u32>, bool),
        room in 0..20usize,
    ) {
        let (mut ours, mut theirs) = ([0; 20], [0; 20]);
        let expected = postcard::to_slice(&value, &mut theirs).unwrap();
        assert_eq!(encoded_len(&value), expected.len());
        let encoded = encode(&value, &mut ours[..room]).map(|len| &ours[..len]);
        assert_eq!(encoded, (expected.len() <= room).then_some(&*expected));
    }

    #[test]
    fn any_bytes_are_read_as_postcard_reads_them(
        bytes in prop::collection::vec(prop_oneof![8 => 0..2u8, 1 => any::<u8>()], 0..24),
    ) {
        type Value<'a> = (Option<u16>, Result<u64, &'a str>, bool, [u8; 2], &'a [u8], u32);
        prop_assert_eq!(decode_prefix::<Value<'_>>(&bytes), postcard::take_from_bytes(&bytes).ok());
    }
}
