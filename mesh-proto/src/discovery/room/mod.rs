//! Room codes: what a peer and a rendezvous say to each other, and the peer's side of it.
//!
//! There is no connection. A peer repeats one question, and the server answers with where things
//! stand. The answer also shows the peer its own address, and keeps its router's mapping alive.

mod client;
mod datagrams;
mod rooms;

pub(crate) use client::RoomAddress;
#[cfg(test)]
pub(crate) use client::RoomClient;
pub use client::RoomFailure;
pub(crate) use datagrams::{Ask, CARD_BYTES, Purpose, RoomState, RoomTag, Tell, Visitor, proof, room_id};
pub(crate) use rooms::Rooms;
