//! Properties of the containers, and what the tests of every layer share.

use std::collections::VecDeque;
use std::format;
use std::net::SocketAddr;
use std::vec;
use std::vec::Vec;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Address, Arena, Error, Instant, Key, Limits, Records, Security, Seed, Span};
use crate::wire::{Frames, Kind, Packet};

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Usually a value up to `usual`, and often one of the two ends of the range.
fn edgy(least: u16, usual: u16, most: u16) -> impl Strategy<Value = u16> {
    prop_oneof![2 => Just(least), 6 => least..=usual, 1 => Just(most)]
}

prop_compose! {
    /// Any limits that pass [`Limits::check`].
    pub(crate) fn any_limits()(
        (members, joiners, history) in (edgy(2, 9, 64), edgy(1, 3, 32), edgy(1, 3, 32)),
        (entities, keys, groups) in (edgy(0, 9, 8192), edgy(0, 9, 8192), edgy(0, 5, 255)),
        (key_bytes, value_bytes) in (edgy(0, 20, 64), edgy(0, 200, 960)),
        (profile_bytes, spawn_bytes) in (edgy(0, 200, 480), edgy(0, 200, 960)),
        (datagram_bytes, message_bytes) in (edgy(250, 1200, 1200), edgy(32, 3000, 60_000)),
        (channels, queue, in_flight) in (edgy(1, 3, 8), edgy(1, 9, 4096), 3..=6),
        (window_bytes, relay_bytes) in (edgy(0, 5000, 64_000), edgy(0, 2000, 64_000)),
        (spare_log, spare_pool) in (edgy(0, 2000, 60_000), edgy(0, 5000, u16::MAX)),
        game in proptest::option::of(proptest::array::uniform12(0..5u8)),
    ) -> Limits {
        let least = |limits: &Limits| match limits.check() {
            Err(Error::BadLimit { min, .. }) => min,
            other => panic!("zero bytes were not refused: {other:?}"),
        };
        let [members, joiners, history, groups, key_bytes, channels] =
            [members, joiners, history, groups, key_bytes, channels].map(|value| value as u8);
        let mut limits = Limits {
            members, entities, keys, groups, channels, datagram_bytes, message_bytes, key_bytes, value_bytes,
            profile_bytes, spawn_bytes, joiners, queue, window_bytes, relay_bytes, history,
            in_flight: 1u8 << in_flight, log_bytes: 0, pool_bytes: 0, addresses: history % 7,
            ..Limits::DEFAULT
        };
        if let Some(game) = game {
            [limits.components, limits.transient_bytes, limits.commands, limits.blobs, limits.rewind] =
                [0, 1, 2, 3, 4].map(|at| game[at]);
            [limits.component_bytes, limits.transients, limits.attachments, limits.command_bytes, limits.locks] =
                [5, 6, 7, 8, 9].map(|at| u16::from(game[at]) * 7);
            limits.transaction_bytes = 64 + u16::from(game[10]) * 200;
            limits.blob_window_bytes = 4096 + u32::from(game[11]) * 1111;
            limits.ordered_channels = u8::from(queue > 1);
        }
        limits.log_bytes = least(&limits) as u16 + spare_log;
        limits.pool_bytes = least(&limits) + u32::from(spare_pool);
        limits
    }
}

/// The frames that `write` puts into a packet with this much room.
pub(crate) fn written(room: usize, number: u64, write: impl FnOnce(&mut Packet<'_>)) -> Vec<(Kind, Vec<u8>)> {
    let mut bytes = vec![0; room];
    let mut packet = Packet::new(&mut bytes, number);
    packet.budget = true;
    write(&mut packet);
    let len = packet.len();
    Frames(&bytes[..len]).map(|(kind, body)| (kind, body.to_vec())).collect()
}

/// How badly a [`Path`] behaves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Weather {
    pub seed: u64,
    /// In per cent.
    pub loss: u64,
    pub duplication: u64,
    /// The most milliseconds that are added to the least delay, which is one.
    pub jitter: u64,
}

prop_compose! {
    pub(crate) fn any_weather()(
        seed: u64,
        (loss, duplication, jitter) in (0..35u64, 0..30u64, 0..40u64),
    ) -> Weather {
        Weather { seed, loss, duplication, jitter }
    }
}

/// Carries things late, twice, out of order or not at all.
pub(crate) struct Path<T> {
    pub weather: Weather,
    under_way: Vec<(Instant, T)>,
}

impl<T: Clone> Path<T> {
    pub fn new(weather: Weather) -> Self {
        Path { weather, under_way: Vec::new() }
    }

    fn roll(&mut self, sides: u64) -> u64 {
        self.weather.seed = self.weather.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.weather.seed >> 33) % sides
    }

    pub fn send(&mut self, now: Instant, item: T) {
        for _ in 0..1 + u8::from(self.roll(100) < self.weather.duplication) {
            if self.roll(100) >= self.weather.loss {
                let delay = Span::millis(1 + self.roll(self.weather.jitter + 1));
                self.under_way.push((now + delay, item.clone()));
            }
        }
    }

    pub fn arrivals(&mut self, now: Instant) -> Vec<T> {
        self.under_way.extract_if(.., |(due, _)| *due <= now).map(|(_, item)| item).collect()
    }
}

/// One instant for each millisecond, long after the clock's origin.
pub(crate) fn ticks(millis: core::ops::Range<u64>) -> impl Iterator<Item = Instant> {
    millis.map(|millis| Instant::from_millis(1_000_000 + millis))
}

#[derive(Clone, Debug)]
enum Step {
    Push(usize),
    DropFront(usize),
    Truncate(usize),
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..40usize).prop_map(Step::Push),
        1 => (0..70_000usize).prop_map(Step::Push),
        2 => (0..4usize).prop_map(Step::DropFront),
        1 => (0..20usize).prop_map(Step::Truncate),
    ]
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn records_are_a_queue_that_refuses_only_what_it_cannot_hold(
        capacity in edgy(0, 400, u16::MAX).prop_map(usize::from),
        steps in prop::collection::vec(any_step(), 0..200),
    ) {
        let mut records = Records::new(&mut Arena::Heap, capacity);
        let mut model = VecDeque::<Vec<u8>>::new();
        for (serial, step) in steps.into_iter().enumerate() {
            match step {
                Step::Push(len) => {
                    let bytes = model.iter().map(Vec::len).sum::<usize>() + len;
                    let place = records.push(len);
                    assert_eq!(place.is_some(), bytes <= capacity && (model.len() + 1) * 16 <= capacity);
                    if let Some(place) = place {
                        model.push_back((serial..serial + len).map(|byte| byte as u8).collect());
                        place.copy_from_slice(&model[model.len() - 1]);
                    }
                }
                Step::DropFront(count) => {
                    records.drop_front(count);
                    model.drain(..count.min(model.len()));
                }
                Step::Truncate(len) => {
                    records.truncate(len);
                    model.truncate(len);
                }
            }
            assert!((0..).map_while(|at| records.get(at)).eq(model.iter().map(Vec::as_slice)));
        }
    }

    #[test]
    fn a_peer_keeps_to_any_founder_that_it_can_hold_and_names_what_it_cannot(
        founder in any_limits(),
        other in any_limits(),
    ) {
        let (founder, other) = (founder.fitted(), other.fitted());
        assert_eq!(founder.under(founder.shared()).map(|it| it.with_game(founder.game())), Ok(founder));
        let lowered = other.under(founder.shared()).map(|limits| limits.shared());
        assert_eq!(lowered, founder.beyond(other.shared(), founder.game()).map_or(Ok(founder.shared()), Err));
    }
}

#[test]
fn no_secret_is_printed() {
    let printed = format!("{:?} {:?}", Security::Key(Key::from_bytes([77; 32])), Seed::from_bytes([77; 32]));
    assert_eq!(printed, "Key(Key(..)) Seed(..)");
}

fn address(text: &str) -> Address {
    text.parse::<SocketAddr>().unwrap().into()
}

#[test]
fn an_address_that_means_something_only_to_its_teller_is_translated() {
    for (named, teller, meant) in [
        ("127.0.0.1:7", "192.0.2.1:9", "192.0.2.1:7"),
        ("[::1]:7", "192.0.2.1:9", "192.0.2.1:7"),
        ("127.0.0.2:7", "127.0.0.1:9", "127.0.0.2:7"),
        ("[fe80::1%3]:7", "[fe80::2%5]:9", "[fe80::1%5]:7"),
        ("[2001:db8::1]:7", "[fe80::2%5]:9", "[2001:db8::1]:7"),
        ("192.0.2.2:7", "192.0.2.1:9", "192.0.2.2:7"),
    ] {
        assert_eq!(address(named).as_told_by(Some(address(teller))), address(meant), "{named} by {teller}");
    }
}

#[test]
fn only_an_ipv4_address_outside_the_private_ranges_is_public() {
    let public = ["192.0.2.1:7", "172.32.0.1:7"].map(address);
    let others =
        ["10.0.0.1:7", "127.0.0.1:7", "172.31.0.1:7", "192.168.0.1:7", "169.254.0.1:7", "[2001:db8::1]:7"];
    assert_eq!(public.map(Address::is_public_v4), [true; 2]);
    assert_eq!(others.map(|it| address(it).is_public_v4()), [false; 6]);
    assert!(!Address::opaque(&[1]).unwrap().is_public_v4());
}
