//! Messages under loss, reordering and duplication, for any limits.

use std::collections::VecDeque;
use std::vec::Vec;
use std::{iter, vec};

use proptest::prelude::*;

use super::{End, LINK};
use crate::base::tests::{Path, Weather, any_limits, any_weather, seeded, ticks};
use crate::base::{Error, Limits, Span};
use crate::link::{Channel, Channels, Payload};
use crate::wire::{Kind, Packet};

type Message = (Channel, Vec<u8>);

/// Bytes that differ from those of any nearby message, and from themselves shifted.
fn body(serial: usize, len: usize) -> Vec<u8> {
    (0..len).map(|at| (serial + at + at / 251) as u8).collect()
}

/// Sends `messages` as fast as they are taken, to a game that reads every `read_every`
/// milliseconds, and returns what it read.
fn carry(mut ends: [End; 2], messages: &[Message], weather: Weather, read_every: usize) -> Vec<Message> {
    let (mut path, mut unsent, mut read) = (Path::new(weather), messages, Vec::new());
    let mut buffer = vec![0; 60_000];
    for (millis, now) in ticks(0..300_000).enumerate() {
        path.arrivals(now).into_iter().for_each(|(to, bytes): (usize, _)| ends[to].receive(now, bytes));
        while let [(channel, bytes), rest @ ..] = unsent {
            match ends[0].channels.send(now, [LINK].into_iter(), *channel, Payload::Bytes(bytes), |_| ()) {
                Ok(()) => unsent = rest,
                Err(Error::Full) => break,
                Err(error) => panic!("{error}"),
            }
        }
        for (from, end) in ends.iter_mut().enumerate() {
            while let Some(bytes) = end.transmit(now, |_| ()) {
                path.send(now, (1 - from, bytes));
            }
        }
        if millis % read_every == 0 {
            while let Some(message) = ends[1].channels.read(LINK, &mut buffer).unwrap() {
                read.push((message.channel, buffer[..message.len].to_vec()));
            }
            if unsent.is_empty() && ends[0].channels.backlog(LINK) == 0 {
                assert_eq!(ends[0].channels.queued_bytes(LINK).0, 0, "blocks have leaked");
                return read;
            }
        }
    }
    panic!("stuck with {} messages unsent and {} read", unsent.len(), read.len());
}

fn on(messages: &[Message], channels: &[Channel]) -> Vec<Vec<u8>> {
    messages.iter().filter(|(it, _)| channels.contains(it)).map(|(_, bytes)| bytes.clone()).collect()
}

/// A kind of channel, its number, and a share of the longest message in 256ths.
fn any_plan() -> impl Strategy<Value = Vec<(u8, u8, usize)>> {
    let share = prop_oneof![0..3usize, 0..=256usize, Just(256)];
    prop::collection::vec((0..5u8, any::<u8>(), share), 1..40)
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn each_channel_keeps_its_promise(
        (sender, receiver) in (any_limits(), any_limits()),
        plan in any_plan(),
        weather in any_weather(),
        read_every in 1..60usize,
    ) {
        // The two share what a founder sets, and nothing else.
        let Limits { channels, datagram_bytes, message_bytes, pool_bytes, .. } = sender;
        let receiver = Limits { channels, datagram_bytes, message_bytes, pool_bytes, ..receiver };
        let ends = End::pair([&sender, &receiver], 65_500);
        let message = |(serial, &(kind, number, share)): (usize, &(u8, u8, usize))| {
            let channel = match kind {
                0 => Channel::Unreliable,
                1 => Channel::Latest(number % channels),
                2 => Channel::Urgent(number % channels),
                _ => Channel::Reliable(number % channels),
            };
            (channel, body(serial, ends[0].channels.max_len(channel) * share / 256))
        };
        let sent: Vec<Message> = plan.iter().enumerate().map(message).collect();
        let read = carry(ends, &sent, weather, read_every);

        for number in 0..channels {
            let reliable = [Channel::Reliable(number), Channel::Urgent(number)];
            assert!(on(&read, &reliable[..1]) == on(&sent, &reliable), "reliable channel {number} differs");
            let mut latest = on(&sent, &[Channel::Latest(number)]).into_iter();
            assert!(on(&read, &[Channel::Latest(number)]).iter().all(|bytes| latest.any(|it| it == *bytes)));
        }
        let mut unreliable = on(&sent, &[Channel::Unreliable]);
        for bytes in on(&read, &[Channel::Unreliable]) {
            let at = unreliable.iter().position(|it| *it == bytes).expect("read more often than it was sent");
            unreliable.swap_remove(at);
        }
    }
}

#[test]
fn a_reliable_channel_goes_on_when_its_positions_wrap() {
    let sent: Vec<Message> =
        (0..300).map(|serial| (Channel::Reliable(0), body(serial, 2000 + serial))).collect();
    let weather = Weather { seed: 1, loss: 10, duplication: 10, jitter: 10 };
    assert!(carry(End::pair([&Limits::DEFAULT; 2], 0), &sent, weather, 16) == sent);
}

/// Sends 50 messages over 250 ms each way, among `others` packets a second that are not tracked, as a relay's are. Every
/// seventh packet with messages is lost. Returns how many of those there were.
fn carry_among(others: usize, in_flight: u8) -> usize {
    let mut ends = End::pair([&Limits { in_flight, ..Limits::DEFAULT }; 2], 0);
    let (mut under_way, mut carriers, mut read) = (VecDeque::new(), 0, 0);
    for (millis, now) in ticks(0..40_000).enumerate() {
        while under_way.front().is_some_and(|(due, _, _)| *due <= now) {
            let (_, to, bytes) = under_way.pop_front().unwrap();
            End::receive(&mut ends[usize::from(to)], now, bytes);
        }
        if millis % 100 == 0 && millis < 5000 {
            let payload = Payload::Bytes(&[0; 200]);
            ends[0].channels.send(now, [LINK].into_iter(), Channel::Reliable(0), payload, |_| ()).unwrap();
        }
        let due = now + Span::millis(250);
        under_way.extend((millis % (1000 / others) == 0).then(|| (due, true, ends[0].untracked(now))));
        if let Some(bytes) = ends[0].transmit(now, |_| ()) {
            carriers += 1;
            under_way.extend((carriers % 7 != 0).then_some((due, true, bytes)));
        }
        let keep_alive = |packet: &mut Packet<'_>| packet.leaving |= millis % 200 == 0;
        under_way.extend(ends[1].transmit(now, keep_alive).map(|bytes| (due, false, bytes)));
        read += iter::from_fn(|| ends[1].channels.read(LINK, &mut [0; 200]).unwrap()).count();
    }
    assert_eq!((read, ends[0].channels.backlog(LINK)), (50, 0), "{others} a second, {in_flight} records");
    // Motion is sent again for any packet that is reported lost, whether or not it has been acknowledged.
    let late = ends[0].acks.iter().filter(|(_, acks)| acks.lost >> 63 == 1).count();
    assert!(
        late <= 40 * others / 1000 + 5 || others > 200,
        "{late} reports of all older packets, among {others} a second"
    );
    carriers
}

#[test]
fn messages_are_acknowledged_and_not_repeated_however_many_other_packets_a_link_carries() {
    for others in [20, 50, 100, 125, 200, 500, 1000] {
        for in_flight in [8, 16, 64] {
            let carriers = carry_among(others, in_flight);
            assert!(carriers < 100, "{carriers} packets, among {others} a second with {in_flight} records");
        }
    }
}

#[test]
fn overlapping_chunks_cannot_read_what_an_earlier_peer_left_in_the_ring() {
    let [mut end, _] = End::pair([&Limits::DEFAULT; 2], 0);
    let (channels, mut read) = (&mut end.channels, [0; 64]);
    let chunk = |channels: &mut Channels<'_>, position: u8, bytes: &[u8]| {
        channels.on_frame(LINK, 0, Kind::RELIABLE_END, &[&[position, 0], bytes].concat()).unwrap();
    };
    chunk(channels, 0, &[0xee; 60]);
    channels.clear_inbound(LINK);
    // A forged head at word 2 claims the words after it, which empty chunks leave half unwritten.
    chunk(channels, 1, &[0, 0, 18, 0x80]);
    (3..8).for_each(|position| chunk(channels, position, &[]));
    chunk(channels, 0, &[0; 6]);
    let mut lengths = Vec::new();
    while let Some(message) = channels.read(LINK, &mut read).unwrap() {
        assert!(!read[..message.len].contains(&0xee));
        lengths.push(message.len);
    }
    assert_eq!(lengths[..2], [6, 18]);
}
