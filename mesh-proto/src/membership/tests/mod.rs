//! Each side of a join against a scripted other, and what comes before one.

mod absence;
mod admissions;
mod answers;
mod bans;
mod branches;
mod doubts;
mod failures;
mod joiner;
mod local;
mod members;
mod neighbours;
pub mod network;
mod relief;
mod standing;
mod strangers;
mod trust;

use crate::base::{Address, Arena, Instant, Limits, PeerId, Random, Security, Seed, Slot, SlotSet, Span};
use crate::link::{LinkId, LocalPeer, Rtt};
use crate::liveness::Timing;
use crate::route::{PacketContext, Router, Sizes, Topology};
use crate::wire::Level;

pub const START: Instant = Instant::from_millis(1_000_000);

pub fn id(number: u8) -> PeerId {
    PeerId::from_bytes([number; 8])
}

pub fn address(number: u8) -> Address {
    Address::opaque(&[number]).unwrap()
}

pub fn slots(numbers: impl IntoIterator<Item = u8>) -> SlotSet {
    numbers.into_iter().fold(SlotSet::EMPTY, |set, number| set.or(SlotSet::only(Slot(number))))
}

/// Calls `act` with a link to a peer that is 10 ms away.
pub fn cx<T>(now: Instant, peer: u8, act: impl FnOnce(&PacketContext<'_>) -> T) -> T {
    let rtt = &Rtt::new(Span::millis(20));
    act(&PacketContext {
        now,
        link: LinkId(0),
        peer: id(peer),
        address: Some(address(peer)),
        responsive: true,
        level: Level::OURS,
        rtt,
    })
}

pub fn router(peer: u8) -> Router<'static> {
    let limits = Limits { addresses: 4, ..Limits::SMALL };
    let sizes = Sizes { links: 8, calls: 1, replies: 1, topology: Topology::Mesh };
    let local = (
        LocalPeer::new(id(peer), [0; 8], &Security::Open, limits.datagram_bytes),
        Random::new(Seed::from_bytes([peer; 32])),
    );
    Router::new(&mut Arena::Heap, &limits, sizes, local, Timing::DEFAULT.timeouts().unwrap(), u32::MAX)
}

pub fn bytes<T: serde::Serialize>(value: &T) -> std::vec::Vec<u8> {
    let mut bytes = std::vec![0; crate::wire::encoded_len(value)];
    crate::wire::encode(value, &mut bytes).unwrap();
    bytes
}
