//! One peer's time in one session, in Godot's terms: numbered peers, packets and transfer modes.

mod bodies;
mod connection;
mod despawns;
mod dial;
mod inbox;
mod notice;
mod outbox;
mod roster;
mod wire;

pub use bodies::{Key, Report};
pub use connection::Connection;
pub use dial::Options;
pub use notice::Notice;
pub use roster::FOUNDER;
pub use wire::{CHANNELS, Lane, MAX_RELIABLE_BYTES, Mode};
