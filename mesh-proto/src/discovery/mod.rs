//! Finding a session, and finding each other again: beacons, matchmaking lists, rooms and merges.

mod beacon;
mod gathering;
#[cfg(feature = "rendezvous")]
mod room;
#[cfg(test)]
mod tests;

pub use beacon::Listing;
pub(crate) use beacon::{Beacon, LanDiscovery};
pub(crate) use gathering::{CALL_PARTICIPANT_FOR, Gathering, Listener, Next, Search};
#[cfg(feature = "rendezvous")]
pub use room::RoomFailure;
#[cfg(feature = "rendezvous")]
pub(crate) use room::{
    Ask, CARD_BYTES, Purpose, RoomAddress, RoomState, RoomTag, Rooms, Tell, Visitor, proof, room_id,
};
