//! What the server's game calls, by subject.

mod admission;
#[cfg(feature = "cluster")]
mod cluster;
mod entities;
mod events;
mod extras;
mod groups;
mod messages;
mod sight;

pub use messages::Audience;
