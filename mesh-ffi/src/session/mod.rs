//! A session's calls, by subject as in the core.

mod blobs;
mod driving;
mod entities;
mod event;
mod extras;
mod medium;
mod membership;
mod messages;
mod public_rooms;
mod reasons;
mod recording;
mod rooms;
mod roster;
mod rules;
mod settings;
mod shared;
mod transactions;

pub use blobs::*;
pub use driving::*;
pub use entities::*;
pub use event::*;
pub use extras::*;
pub use medium::*;
pub use membership::*;
pub use messages::*;
pub use public_rooms::*;
pub use reasons::*;
pub use recording::*;
pub use rooms::*;
pub use roster::*;
pub use rules::*;
pub use settings::*;
pub use shared::*;
pub use transactions::*;

use mesh_proto::{Session, WriteId};

use crate::MeshStatus;
use crate::boundary::{Arg, Handle, Out, Result, mutate};

/// One peer's part in a session. It lives in the engine's memory, which must stay where it is.
pub struct MeshSession {
    _opaque: (),
}

impl Handle for MeshSession {
    type Machine = Session<'static>;
    const KIND: usize = 0x5e55_1015;
}

/// Names one of this peer's writes: a change that takes effect on every member in one agreed order, and
/// ends in `MESH_EVENT_KIND_WRITE_RESOLVED`. Zero is no write. A call's `write` may be null.
pub type MeshWriteId = u64;

fn write_number(write: WriteId) -> MeshWriteId {
    write.to_bits() + 1
}

/// A call that makes a write, or may make one.
pub(crate) fn propose<W: Into<Option<WriteId>>>(
    session: Arg<*mut MeshSession>,
    write: Arg<*mut MeshWriteId>,
    call: impl FnOnce(&mut Session<'static>) -> Result<W>,
) -> MeshStatus {
    mutate(session, |it| Out::optional(write)?.put(call(it)?.into().map_or(0, write_number)))
}
