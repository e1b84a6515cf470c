//! What a world's server is built from.

use core::time::Duration;

use mesh_proto::world::ServerSettings;
use mesh_proto::{Limits, Security, Timing};

use crate::boundary::{Arg, Result, fill, read_with_pointers};
use crate::{MeshBytes, MeshDuration, MeshLimits, MeshSecurity, MeshStatus, MeshTiming, micros};

/// What a world's server is built from. Start from `mesh_server_settings_default`, and set `application`, and `security`
/// or `key`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshServerSettings {
    /// `sizeof(MeshServerSettings)`.
    pub size: u32,
    /// How links are protected. Without a key, anybody can join under any id.
    pub security: MeshSecurity,
    /// The least time between a client's packets of updates.
    pub update_every: MeshDuration,
    /// The same text as the clients'.
    pub application: MeshBytes,
    /// With `MESH_SECURITY_KEY`, the server's own 32 bytes, from which `mesh_client_id_key` derives the clients'.
    pub key: MeshBytes,
    /// The 32 random bytes that this device keeps as its identity, or empty. With one, every link proves an identity at
    /// both ends and is sealed. All peers must choose alike, and `identities` must be at least 1.
    pub identity: MeshBytes,
    /// Capacities for each client. Null is `mesh_limits_world`.
    pub limits: *const MeshLimits,
    /// How patient to be with silence. Null is `mesh_timing_world`.
    pub timing: *const MeshTiming,
    /// The most clients: 1 to 32,000.
    pub clients: u32,
    /// The most entities beyond one for each client: up to 32,000.
    pub extra_entities: u32,
    /// The most transient entities in the whole world, if the limits allow any: up to 32,000.
    pub transients: u32,
    /// The most groups: up to 65,535.
    pub groups: u32,
    /// An entity appears within this distance, and disappears a tenth further out. It may be infinite.
    pub view_radius: f32,
    /// The most bytes a second of messages and motion to each client: at least 1,000.
    pub max_rate: u32,
    /// Whether the game has the last word on who sees what, by calling `mesh_world_server_review` each tick.
    pub custom_rule: bool,
    /// Whether owners send updates straight to their viewers. It is `MESH_STATUS_UNSUPPORTED` unless the library was built
    /// with that feature.
    pub mixed_phase: bool,
    /// Zero.
    pub reserved: [u8; 6],
}

record!(MeshServerSettings {
    security,
    update_every,
    application,
    key,
    identity,
    limits,
    timing,
    clients,
    extra_entities,
    transients,
    groups,
    view_radius,
    max_rate,
    custom_rule,
    mixed_phase,
    reserved,
});

impl MeshServerSettings {
    pub(crate) fn at(place: Arg<*const MeshServerSettings>) -> Result<ServerSettings> {
        let record = read_with_pointers(place)?;
        let given = record.raw();
        if given.reserved != [0; 6] || given.mixed_phase && !cfg!(feature = "mixed-phase") {
            return Err(MeshStatus::Unsupported);
        }
        let narrow = |count: u32| u16::try_from(count).map_err(|_| MeshStatus::OutOfRange);
        let mut settings =
            ServerSettings::new(field!(record.application).text()?, given.security.with(field!(record.key))?);
        settings.limits = MeshLimits::at(field!(record.limits), Limits::WORLD)?;
        settings.timing = MeshTiming::at(field!(record.timing), Timing::WORLD)?;
        (settings.clients, settings.extra_entities) = (narrow(given.clients)?, narrow(given.extra_entities)?);
        (settings.transients, settings.groups) = (narrow(given.transients)?, narrow(given.groups)?);
        (settings.view_radius, settings.custom_rule) = (given.view_radius, given.custom_rule);
        (settings.update_every, settings.max_rate) =
            (Duration::from_micros(given.update_every), given.max_rate);
        #[cfg(feature = "mixed-phase")]
        {
            settings.mixed_phase = given.mixed_phase;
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

/// Settings for 1,000 clients that see 50 units far, at 20 Hz and up to 32 kB a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_server_settings_default(settings: *mut MeshServerSettings) -> MeshStatus {
    arguments!(settings);
    let it = ServerSettings::new("", Security::Open);
    fill(
        settings,
        MeshServerSettings {
            update_every: micros(it.update_every),
            clients: it.clients.into(),
            extra_entities: it.extra_entities.into(),
            transients: it.transients.into(),
            groups: it.groups.into(),
            view_radius: it.view_radius,
            max_rate: it.max_rate,
            ..Default::default()
        },
    )
}
