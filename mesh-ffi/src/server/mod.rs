//! A world server's calls.

mod clients;
mod driving;
mod entities;
mod event;
mod extras;
mod messages;
mod settings;
mod visibility;

pub use clients::*;
pub use driving::*;
pub use entities::*;
pub use event::*;
pub use extras::*;
use mesh_proto::world::WorldServer;
pub use messages::*;
pub use settings::*;
pub use visibility::*;

use crate::boundary::Handle;

/// A world's server. It lives in the engine's memory, which must stay where it is.
pub struct MeshWorldServer {
    _opaque: (),
}

impl Handle for MeshWorldServer {
    type Machine = WorldServer<'static>;
    const KIND: usize = 0x3071_5e4f;
}
