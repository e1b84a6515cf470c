//! Room codes: what a peer and a rendezvous say to each other, and the peer's side of it.
//!
//! There is no connection. A peer repeats one question, and the server answers with where things
//! stand. The answer also shows the peer its own address, and keeps its router's mapping alive.

mod browser;
mod client;
mod datagrams;
mod label;
mod public;
mod query;
mod rooms;

pub(crate) use browser::{Browser, BrowserNews, Placement};
pub(crate) use client::RoomAddress;
#[cfg(test)]
pub(crate) use client::RoomClient;
pub use client::RoomFailure;
pub(crate) use datagrams::{Ask, CARD_BYTES, Purpose, RoomState, RoomTag, Tell, Visitor, proof, room_id};
pub(crate) use label::{LABEL_BYTES, Label};
pub(crate) use public::{Audience, Notice};
pub use public::{Page, PublicRoom};
pub(crate) use query::{Found, Query, Want};
pub(crate) use rooms::{Rooms, new_booking};
