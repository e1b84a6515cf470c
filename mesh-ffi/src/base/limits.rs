//! Capacities.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;

use mesh_proto::{Error, Limit, Limits};

use crate::MeshStatus;
use crate::boundary::{Arg, OutRecord, Result, enum_value, fill, read, read_optional, status};

/// The capacities of a session. Start from a preset, such as `mesh_limits_default`, and change fields.
///
/// The fields up to `log_bytes`, those from `components` to `blobs`, `identities` and `listing_bytes` are set for
/// everyone by the founder: a peer with a smaller value is refused by name. If any of the latter is above zero,
/// peers of release 0.1 cannot join. Small datagrams lower the limits on bytes to what fits; `mesh_session_limits`
/// gives the values in force.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MeshLimits {
    /// `sizeof(MeshLimits)`.
    pub size: u32,
    /// Members, this one included: 2 to 64.
    pub members: u32,
    /// Entities: up to 8,192.
    pub entities: u32,
    /// Keys in the shared table: up to 8,192.
    pub keys: u32,
    /// Groups and ready barriers together: up to 255.
    pub groups: u32,
    /// Reliable channels, and as many latest-only ones: 1 to 8.
    pub channels: u32,
    /// The longest datagram: 250 to 1,200 bytes.
    pub datagram_bytes: u32,
    /// The longest message: 32 to 60,000 bytes. An unreliable one must also fit a datagram.
    pub message_bytes: u32,
    /// The longest key: up to 64 bytes.
    pub key_bytes: u32,
    /// The longest value: up to 960 bytes.
    pub value_bytes: u32,
    /// The longest profile, and the longest data in a join request or its answer: up to 480 bytes.
    pub profile_bytes: u32,
    /// The longest description of an entity: up to 960 bytes.
    pub spawn_bytes: u32,
    /// Recent ledger entries, and as much again for this peer's unresolved writes: up to 65,535,
    /// and at least twice the longest entry, which is its data and 96 bytes.
    pub log_bytes: u32,
    /// Joiners that are dealt with at once: 1 to 32. More wait their turn.
    pub joiners: u32,
    /// Messages that may wait for one member on one reliable channel, and on all the others
    /// together: 1 to 4,096.
    pub queue: u32,
    /// Outgoing messages for all members together: from twice `message_bytes` to 256 MiB. One member
    /// may hold half of it.
    pub pool_bytes: u32,
    /// Unread messages from one member on one channel: up to 64,000. The longest message always fits.
    pub window_bytes: u32,
    /// Unacknowledged datagrams to one member: 8, 16, 32 or 64.
    pub in_flight: u32,
    /// Datagrams waiting to be relayed for others: up to 64,000. The longest datagram always fits.
    pub relay_bytes: u32,
    /// Updates kept for each entity, for interpolation: 1 to 32. With 1, views extrapolate.
    pub history: u32,
    /// Further addresses that are tried for each member: up to 6. This peer may offer two fewer of its own.
    pub addresses: u32,
    /// Components on each entity: up to 16.
    pub components: u32,
    /// The longest component: up to 960 bytes.
    pub component_bytes: u32,
    /// Transient entities that each member may have at once: up to 4,096.
    pub transients: u32,
    /// The longest description of a transient entity: up to 255 bytes.
    pub transient_bytes: u32,
    /// Entities that may be attached to others at once: up to 8,192.
    pub attachments: u32,
    /// The longest transaction: up to 960 bytes, and at least 64 with `commands` or `locks`. Each of its steps takes
    /// its keys and data, and up to 32 bytes more.
    pub transaction_bytes: u32,
    /// Each member's commands whose answers it has not read: up to 255.
    pub commands: u32,
    /// The longest command, and the longest answer: up to 928 bytes. It is lowered to 32 below `transaction_bytes`.
    pub command_bytes: u32,
    /// Entities that may be locked at once: up to 8,192.
    pub locks: u32,
    /// How many of the reliable channels, from 0 up, take messages that wait for a write: up to `channels`.
    pub ordered_channels: u32,
    /// Blobs that a member may be sending and receiving at once, counting one for each receiver: up to 128.
    pub blobs: u32,
    /// The part of a blob that may be on its way or unread: with `blobs`, from 4,096 bytes to 16 MiB. About this
    /// much moves in each round trip, and each of `blobs` takes this much memory.
    pub blob_window_bytes: u32,
    /// Updates kept for each entity, for `pose_at`: up to 128. An entity has at most one for each time that it is moved.
    pub rewind: u32,
    /// The longest datagram that a shared medium carries: 100 to 1,200 bytes, or 0 for a peer that never calls
    /// `mesh_session_use_broadcast`. If it is below `datagram_bytes`, longer packets travel in up to 16 pieces, and all
    /// peers must set it. The packet buffer must still hold `datagram_bytes`.
    pub medium_bytes: u32,
    /// Identities that are banned or invited: up to 8,192, or 0 in a library without identities. A peer with an identity
    /// needs at least 1.
    pub identities: u32,
    /// A public room's code and tags, with one byte more for each tag: up to 160. A peer needs it to list such rooms too.
    pub listing_bytes: u32,
}

/// Names one field of `MeshLimits`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshLimit {
    /// No limit.
    None = 0,
    /// `members`
    Members = 1,
    /// `entities`
    Entities = 2,
    /// `keys`
    Keys = 3,
    /// `groups`
    Groups = 4,
    /// `channels`
    Channels = 5,
    /// `datagram_bytes`
    DatagramBytes = 6,
    /// `message_bytes`
    MessageBytes = 7,
    /// `key_bytes`
    KeyBytes = 8,
    /// `value_bytes`
    ValueBytes = 9,
    /// `profile_bytes`
    ProfileBytes = 10,
    /// `spawn_bytes`
    SpawnBytes = 11,
    /// `log_bytes`
    LogBytes = 12,
    /// `joiners`
    Joiners = 13,
    /// `queue`
    Queue = 14,
    /// `pool_bytes`
    PoolBytes = 15,
    /// `window_bytes`
    WindowBytes = 16,
    /// `in_flight`
    InFlight = 17,
    /// `relay_bytes`
    RelayBytes = 18,
    /// `history`
    History = 19,
    /// `addresses`
    Addresses = 20,
    /// `components`
    Components = 21,
    /// `component_bytes`
    ComponentBytes = 22,
    /// `transients`
    Transients = 23,
    /// `transient_bytes`
    TransientBytes = 24,
    /// `attachments`
    Attachments = 25,
    /// `transaction_bytes`
    TransactionBytes = 26,
    /// `commands`
    Commands = 27,
    /// `command_bytes`
    CommandBytes = 28,
    /// `locks`
    Locks = 29,
    /// `ordered_channels`
    OrderedChannels = 30,
    /// `blobs`
    Blobs = 31,
    /// `blob_window_bytes`
    BlobWindowBytes = 32,
    /// `rewind`
    Rewind = 33,
    /// `medium_bytes`
    MediumBytes = 34,
    /// `identities`
    Identities = 35,
    /// `listing_bytes`
    ListingBytes = 36,
}

/// A limit that is out of its range.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MeshBadLimit {
    /// `sizeof(MeshBadLimit)`.
    pub size: u32,
    /// Which limit.
    pub limit: MeshLimit,
    /// Its least value, given the others.
    pub min: u32,
    /// Its greatest value.
    pub max: u32,
}

record!(MeshBadLimit);

macro_rules! limits {
    ($($field:ident $variant:ident,)*) => {
        record!(MeshLimits (first_size = 84) { $($field),* });
        c_enum!(MeshLimit { None, $($variant),* });
        from_core!(MeshLimit = Limit { $($variant),* } else None);

        impl MeshLimit {
            fn name(self) -> &'static CStr {
                let name = match self {
                    MeshLimit::None => "none\0",
                    $(MeshLimit::$variant => concat!(stringify!($field), "\0"),)*
                };
                CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default()
            }
        }

        impl From<Limits> for MeshLimits {
            fn from(limits: Limits) -> Self {
                MeshLimits { size: size_of::<Self>() as u32, $($field: limits.$field.into()),* }
            }
        }

        impl MeshLimits {
            /// The fields are wider here, so that C cannot cut a number short without being told.
            fn narrowed(&self) -> core::result::Result<Limits, Error> {
                let (mut limits, mut too_wide) = (Limits::DEFAULT, None);
                $(limits.$field = self.$field.try_into().unwrap_or(!0);)*
                limits.check()?;
                $(if u32::from(limits.$field) != self.$field {
                    too_wide = too_wide.or(Some((Limit::$variant, limits.$field.into())));
                    limits.$field = 0;
                })*
                let Some((limit, max)) = too_wide else { return Ok(limits) };
                // The greatest value is that of the core's type. With the field at zero, `check` gives the least.
                let min = match limits.check() {
                    Err(Error::BadLimit { limit: named, min, .. }) if named == limit => min,
                    _ => 0,
                };
                Err(Error::BadLimit { limit, min, max })
            }
        }
    };
}

limits! {
    members Members,
    entities Entities,
    keys Keys,
    groups Groups,
    channels Channels,
    datagram_bytes DatagramBytes,
    message_bytes MessageBytes,
    key_bytes KeyBytes,
    value_bytes ValueBytes,
    profile_bytes ProfileBytes,
    spawn_bytes SpawnBytes,
    log_bytes LogBytes,
    joiners Joiners,
    queue Queue,
    pool_bytes PoolBytes,
    window_bytes WindowBytes,
    in_flight InFlight,
    relay_bytes RelayBytes,
    history History,
    addresses Addresses,
    components Components,
    component_bytes ComponentBytes,
    transients Transients,
    transient_bytes TransientBytes,
    attachments Attachments,
    transaction_bytes TransactionBytes,
    commands Commands,
    command_bytes CommandBytes,
    locks Locks,
    ordered_channels OrderedChannels,
    blobs Blobs,
    blob_window_bytes BlobWindowBytes,
    rewind Rewind,
    medium_bytes MediumBytes,
    identities Identities,
    listing_bytes ListingBytes,
}

impl MeshLimits {
    /// Checked limits; `default` for null.
    pub(crate) fn at(place: Arg<*const MeshLimits>, default: Limits) -> Result<Limits> {
        Ok(read_optional(place)?.map_or(Ok(default), |limits| limits.narrowed())?)
    }
}

/// Limits for desktops and consoles: 16 members, 256 entities and 16 kB messages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_default(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::DEFAULT.into())
}

/// Limits for action games: the default ones with 512 entities, and with components, transient entities, attachment,
/// transactions, commands, locks, ordered messages, blobs and rewind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_game(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::GAME.into())
}

/// Limits for games among strangers: the default ones with public rooms, and with 1,024 bans and invitations. For a
/// library without identities, set `identities` to 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_public(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::PUBLIC.into())
}

/// Limits for handheld consoles: 8 members, 128 entities, 64 keys, 2 channels and 1 kB messages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_handheld(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::HANDHELD.into())
}

/// Limits for microcontrollers: 8 members and 32 entities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_small(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::SMALL.into())
}

/// Limits for microcontrollers that share a channel: the small ones with 250-byte datagrams, as on ESP-NOW, and with
/// `medium_bytes`. Lower that for a radio that carries less.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_radio(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::RADIO.into())
}

/// Limits for small radios: 4 members, 8 entities and 250-byte datagrams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_tiny(limits: *mut MeshLimits) -> MeshStatus {
    arguments!(limits);
    fill(limits, Limits::TINY.into())
}

/// Checks every limit against its range. With `MESH_STATUS_BAD_LIMIT`, `bad` describes the first that is
/// out of it. `bad` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limits_check(limits: *const MeshLimits, bad: *mut MeshBadLimit) -> MeshStatus {
    arguments!(limits, bad);
    status(|| {
        let out = (!bad.raw().is_null()).then(|| OutRecord::new(bad)).transpose()?;
        let checked = read(limits)?.narrowed();
        if let (Some(out), Err(Error::BadLimit { limit, min, max })) = (out, checked) {
            out.put(MeshBadLimit { limit: limit.into(), min, max, ..Default::default() })?;
        }
        Ok(checked.map(drop)?)
    })
}

/// The name of a limit's field. The text is never null, ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_limit_name(limit: MaybeUninit<MeshLimit>) -> *const c_char {
    arguments!(limit);
    enum_value(limit).map_or(c"unknown", MeshLimit::name).as_ptr()
}
