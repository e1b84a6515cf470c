//! What a world client is built from.

use mesh_proto::world::{ClientId, ClientSettings};
use mesh_proto::{Limits, Timing, Viewing};

use crate::boundary::{Arg, Out, Result, fill, read_optional, read_with_pointers, status};
use crate::{
    MeshBytes, MeshClientId, MeshLimits, MeshSecurity, MeshStatus, MeshTiming, MeshViewing, key_from,
};

/// What a world client is built from. Set `application`, `id`, and `security` or `key`; elsewhere zero or
/// null is the default.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshClientSettings {
    /// `sizeof(MeshClientSettings)`.
    pub size: u32,
    /// How links are protected.
    pub security: MeshSecurity,
    /// Who this client is.
    pub id: MeshClientId,
    /// The same text as the server's.
    pub application: MeshBytes,
    /// With `MESH_SECURITY_KEY`, this client's own 32 bytes, from the game's login service.
    pub key: MeshBytes,
    /// Capacities. The default is `mesh_limits_world`.
    pub limits: *const MeshLimits,
    /// How patient to be with silence. The default is `mesh_timing_world`.
    pub timing: *const MeshTiming,
    /// How other entities are shown.
    pub viewing: *const MeshViewing,
    /// For mixed-phase delivery: the most bytes a second of updates that go straight to viewers, such as
    /// 32,000. With zero, this client takes no part. Anything else is `MESH_STATUS_UNSUPPORTED` unless the
    /// library was built with that feature.
    pub uplink: u32,
    /// The 32 random bytes that this device keeps as its identity, or empty. With one, every link proves an identity at
    /// both ends and is sealed. All peers must choose alike, and `identities` must be at least 1.
    pub identity: MeshBytes,
}

record!(MeshClientSettings (first_size = core::mem::offset_of!(MeshClientSettings, identity)) {
    security, id, application, key, limits, timing, viewing, uplink, identity,
});

impl MeshClientSettings {
    pub(crate) fn at(place: Arg<*const MeshClientSettings>) -> Result<ClientSettings> {
        let record = read_with_pointers(place)?;
        let given = record.raw();
        let mut settings = ClientSettings::new(
            field!(record.application).text()?,
            ClientId(given.id),
            given.security.with(field!(record.key))?,
        );
        settings.limits = MeshLimits::at(field!(record.limits), Limits::WORLD)?;
        settings.timing = MeshTiming::at(field!(record.timing), Timing::WORLD)?;
        settings.viewing = read_optional(field!(record.viewing))?.map_or(Viewing::DEFAULT, Into::into);
        #[cfg(feature = "mixed-phase")]
        {
            settings.uplink = given.uplink;
        }
        if given.uplink > 0 && !cfg!(feature = "mixed-phase") {
            return Err(MeshStatus::Unsupported);
        }
        #[cfg(feature = "identity")]
        {
            settings.identity = crate::identity_from(field!(record.identity))?;
        }
        #[cfg(not(feature = "identity"))]
        crate::refuse_identity(field!(record.identity))?;
        Ok(settings)
    }
}

/// Limits for a world client: 128 entities in view, 47 other clients to be linked to, 8 groups and 2 kB
/// messages. For `entities`, `members` and `groups`, the lesser of the client's and the server's holds. A
/// client with less of `channels` or of a length in bytes than the server is refused by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_world(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::WORLD.into())
}

/// The same, with components, transient entities, attachment and rewind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_world_game(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::WORLD_GAME.into())
}

/// Timing for worlds, where nothing fails over: two idle datagrams a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_timing_world(timing: *mut MeshTiming) -> MeshStatus {
    arguments!(timing);
    fill(timing, Timing::WORLD.into())
}

/// For the login service: writes a client's own 32-byte `key`, given the server's. It is good for this id
/// alone. Never put the server's key in a client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_client_id_key(id: MeshClientId, server: MeshBytes, key: *mut u8) -> MeshStatus {
    let key = key.cast::<[u8; 32]>();
    arguments!(server, key);
    status(|| Out::new(key)?.put(ClientId(id).key(&key_from(server)?).to_bytes()))
}
