//! A world client's calls.

mod driving;
mod entities;
mod event;
mod extras;
mod membership;
mod messages;
mod settings;

pub use driving::*;
pub use entities::*;
pub use event::*;
pub use extras::*;
pub use membership::*;
use mesh_proto::world::{ClientId, WorldClient};
pub use messages::*;
pub use settings::*;

use crate::boundary::Handle;

/// One player's part in a world. It lives in the engine's memory, which must stay where it is.
pub struct MeshWorldClient {
    _opaque: (),
}

impl Handle for MeshWorldClient {
    type Machine = WorldClient<'static>;
    const KIND: usize = 0x3071_dc11;
}

/// A client's lasting name, which the game's login service chooses: an account number, say. Zero is a name
/// like any other.
pub type MeshClientId = u64;

/// Whether there is a client, and which.
pub(crate) fn optional(client: Option<ClientId>) -> (bool, MeshClientId) {
    (client.is_some(), client.unwrap_or_default().0)
}
