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
pub(crate) use room::{
    Ask, Audience, Browser, BrowserNews, CARD_BYTES, Found, LABEL_BYTES, Label, Notice, Placement, Purpose,
    Query, RoomAddress, RoomState, RoomTag, Rooms, Tell, Visitor, Want, new_booking, proof, room_id,
};
#[cfg(feature = "rendezvous")]
pub use room::{Page, PublicRoom, RoomFailure};
