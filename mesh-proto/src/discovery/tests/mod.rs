//! Beacons, ranks, and a peer's side of a rendezvous.

mod gathering;
mod meeting;
mod room;
