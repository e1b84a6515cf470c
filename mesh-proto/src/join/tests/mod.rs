//! Each side of a join against a scripted other, and what comes before one.

mod door;
mod failures;
mod joiner;
mod meeting;
mod network;
mod room;

use crate::base::{Address, Arena, Instant, Limits, PeerId, Random, Security, Seed, Slot, SlotSet, Span};
use crate::link::{Identity, LinkId, Rtt};
use crate::liveness::Timing;
use crate::route::{Over, Router, Sizes, Topology};

const START: Instant = Instant::from_millis(1_000_000);

fn id(number: u8) -> PeerId {
    PeerId::from_bytes([number; 8])
}

fn address(number: u8) -> Address {
    Address::opaque(&[number]).unwrap()
}

fn slots(numbers: impl IntoIterator<Item = u8>) -> SlotSet {
    numbers.into_iter().fold(SlotSet::EMPTY, |set, number| set.or(SlotSet::only(Slot(number))))
}

/// Calls `act` with a link to a peer that is 10 ms away.
fn over<T>(now: Instant, peer: u8, act: impl FnOnce(&Over<'_>) -> T) -> T {
    let rtt = &Rtt::new(Span::millis(20));
    act(&Over { now, link: LinkId(0), peer: id(peer), address: Some(address(peer)), responsive: true, rtt })
}

fn router(peer: u8) -> Router<'static> {
    let limits = Limits { addresses: 4, ..Limits::SMALL };
    let sizes = Sizes { links: 8, calls: 1, replies: 1, topology: Topology::Mesh };
    let identity =
        (Identity::new(id(peer), [0; 8], &Security::Open), Random::new(Seed::from_bytes([peer; 32])));
    Router::new(&mut Arena::Heap, &limits, sizes, identity, Timing::DEFAULT.spans().unwrap(), u32::MAX)
}

fn bytes<T: serde::Serialize>(value: &T) -> std::vec::Vec<u8> {
    let mut bytes = std::vec![0; crate::wire::encoded_len(value)];
    crate::wire::encode(value, &mut bytes).unwrap();
    bytes
}
