//! What a world's server and clients are built from.

use core::time::Duration;

use super::ClientId;
use crate::base::{Limits, Security, fingerprint};
use crate::liveness::Timing;
use crate::motion::Viewing;

impl Limits {
    /// For each client of a world, at both ends: 128 entities in view, 47 other clients to be
    /// linked to, 8 groups and 2 kB messages.
    ///
    /// In a world, `entities` is how many a client sees at once, `members` is the client and those
    /// that it links to, and `groups` is how many it can be in, up to 16: for these the lesser of the
    /// client's and the server's holds. `pool_bytes` is for each link, which may hold half of it.
    /// `channels`, `datagram_bytes`, `message_bytes`, `spawn_bytes` and `profile_bytes` are the
    /// server's, and a client with less is refused by name.
    pub const WORLD: Limits = Limits {
        members: 48,
        entities: 128,
        keys: 0,
        groups: 8,
        channels: 2,
        message_bytes: 2048,
        key_bytes: 0,
        value_bytes: 0,
        profile_bytes: 128,
        spawn_bytes: 64,
        queue: 8,
        pool_bytes: 4096,
        window_bytes: 0,
        in_flight: 32,
        history: 4,
        addresses: 0,
        ..Limits::DEFAULT
    };

    /// [`Self::WORLD`] with 8 components of 64 bytes, 128 transient entities in view, 256 attached entities and
    /// 32 updates of rewind.
    ///
    /// `components`, `component_bytes` and `transient_bytes` are the server's, and a client with less is refused by
    /// name. `transients` is how many a client sees at once, and how many it may have itself; `attachments` is for the
    /// whole world at the server. For these two the lesser holds at a client, but it must have some if the server has.
    pub const WORLD_GAME: Limits = Limits {
        components: 8,
        component_bytes: 64,
        transients: 128,
        transient_bytes: 16,
        attachments: 256,
        rewind: 32,
        ..Limits::WORLD
    };

    /// Fitted to a datagram, and without what only sessions have.
    pub(super) const fn for_world(&self) -> Limits {
        let (transaction_bytes, commands, command_bytes, locks, ordered_channels, blobs) = (0, 0, 0, 0, 0, 0);
        Limits {
            addresses: 0,
            transaction_bytes,
            commands,
            command_bytes,
            locks,
            ordered_channels,
            blobs,
            identities: (self.identities > 0) as u16,
            listing_bytes: 0,
            ..self.fitted()
        }
    }
}

impl Timing {
    /// Worlds, where nothing fails over: two idle datagrams a second, and dropped after 12 s.
    pub const WORLD: Timing = Timing::of(500, 750, 100, 2000, 10_000);
}

/// A session and a world of one game must not take each other for their own kind.
const fn application(name: &str) -> [u8; 8] {
    (!u64::from_le_bytes(fingerprint(name.as_bytes()))).to_le_bytes()
}

/// What a [`WorldServer`](super::WorldServer) is built from. Start from [`ServerSettings::new`] and
/// change fields.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ServerSettings {
    pub(super) application: [u8; 8],
    /// How links are protected. A key is the server's own, from which [`ClientId::key`] derives the
    /// clients'. Without one, anybody can join under any id.
    pub security: Security,
    /// With this, every link proves an identity at both ends, and clients must have one. It needs a
    /// [`Limits::identities`] of at least 1.
    #[cfg(feature = "identity")]
    pub identity: Option<crate::base::Identity>,
    /// Capacities for each client: see [`Limits::WORLD`].
    pub limits: Limits,
    /// How patient to be with silence.
    pub timing: Timing,
    /// The most clients: 1 to 32,000.
    pub clients: u16,
    /// The most entities beyond one for each client: up to 32,000.
    pub extra_entities: u16,
    /// The most transient entities in the whole world, if the limits allow any: up to 32,000.
    pub transients: u16,
    /// The most groups.
    pub groups: u16,
    /// An entity appears within this distance, and disappears a tenth further out. It is above zero,
    /// and may be infinite.
    pub view_radius: f32,
    /// Whether the game has the last word on who sees what, by calling
    /// [`review`](super::WorldServer::review) each tick.
    pub custom_rule: bool,
    /// The least time between a client's packets of updates.
    pub update_every: Duration,
    /// The most bytes a second of messages and motion to each client, and as much again that each
    /// may have relayed: at least 1,000. With less than its view needs, the nearest entities go first.
    pub max_rate: u32,
    /// Whether owners send updates straight to their viewers: see [the module](super#mixed-phase-delivery).
    #[cfg(feature = "mixed-phase")]
    pub mixed_phase: bool,
    /// With this, the server is one of several that share a world. The crate `mesh-cluster` joins it to the others.
    /// `clients` and `extra_entities` are then its own share, and `groups` is for the whole world.
    #[cfg(feature = "cluster")]
    pub cluster: Option<ClusterSettings>,
}

/// How a world is shared among servers. Start from [`ClusterSettings::DEFAULT`] and change fields.
#[cfg(feature = "cluster")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ClusterSettings {
    /// The side of a zone, which is the least that moves between servers to even out their load. It is above zero.
    pub zone_size: f32,
    /// The most copies of other servers' entities. With `clients` and `extra_entities` it is at most 65,535.
    pub copies: u16,
}

#[cfg(feature = "cluster")]
impl ClusterSettings {
    /// Zones of 100 units, and 8,192 copies.
    pub const DEFAULT: ClusterSettings = ClusterSettings { zone_size: 100.0, copies: 8192 };
}

#[cfg(feature = "cluster")]
impl Default for ClusterSettings {
    fn default() -> Self {
        ClusterSettings::DEFAULT
    }
}

impl ServerSettings {
    /// The defaults: 1,000 clients that see 50 units far, at 20 Hz and up to 32 kB a second.
    pub const fn new(application_name: &str, security: Security) -> ServerSettings {
        ServerSettings {
            application: application(application_name),
            security,
            #[cfg(feature = "identity")]
            identity: None,
            limits: Limits::WORLD,
            timing: Timing::WORLD,
            clients: 1000,
            extra_entities: 1000,
            transients: 4096,
            groups: 1000,
            view_radius: 50.0,
            custom_rule: false,
            update_every: Duration::from_millis(50),
            max_rate: 32_000,
            #[cfg(feature = "mixed-phase")]
            mixed_phase: false,
            #[cfg(feature = "cluster")]
            cluster: None,
        }
    }
}

/// What a [`WorldClient`](super::WorldClient) is built from. Start from [`ClientSettings::new`] and
/// change fields.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ClientSettings {
    pub(super) application: [u8; 8],
    /// Who this client is.
    pub id: ClientId,
    /// How links are protected. A key is this client's own.
    pub security: Security,
    /// What this client proves to a server that has an identity. It needs a [`Limits::identities`] of at least 1.
    #[cfg(feature = "identity")]
    pub identity: Option<crate::base::Identity>,
    /// Capacities: see [`Limits::WORLD`].
    pub limits: Limits,
    /// How patient to be with silence.
    pub timing: Timing,
    /// How other entities are shown.
    pub viewing: Viewing,
    /// The most bytes a second of updates that go straight to viewers; the server carries the rest.
    /// With zero, this client takes no part, and only those in its groups learn its address.
    #[cfg(feature = "mixed-phase")]
    pub uplink: u32,
}

impl ClientSettings {
    /// The defaults.
    pub const fn new(application_name: &str, id: ClientId, security: Security) -> ClientSettings {
        ClientSettings {
            application: application(application_name),
            id,
            security,
            #[cfg(feature = "identity")]
            identity: None,
            limits: Limits::WORLD,
            timing: Timing::WORLD,
            viewing: Viewing::DEFAULT,
            #[cfg(feature = "mixed-phase")]
            uplink: 32_000,
        }
    }
}
