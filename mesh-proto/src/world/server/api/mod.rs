//! What the server's game calls, by subject.

mod admission;
mod entities;
mod events;
mod extras;
mod groups;
mod messages;
mod sight;

pub use events::ServerEvent;
pub use messages::Audience;
