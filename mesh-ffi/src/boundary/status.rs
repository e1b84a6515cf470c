//! How a call ended.

/// How a call ended. `mesh_status_message` puts it into words.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshStatus {
    /// The call did what was asked.
    Ok = 0,
    /// There is nothing to give: no event, no such key, no pose yet. This is not a fault.
    None = 1,
    /// A pointer that is needed is null.
    NullPointer = 2,
    /// A pointer is not aligned for its type, or memory not to `MESH_ALIGNMENT`.
    Misaligned = 3,
    /// A struct's `size` is not that of any version of it.
    BadSize = 4,
    /// An enum, or a bool in a struct, holds none of its values.
    BadEnum = 5,
    /// The handle has been dropped, or its memory has been moved or overwritten.
    BadHandle = 6,
    /// The address is of no kind, has the wrong length, or could not be parsed.
    BadAddress = 7,
    /// The seed is all zero, so it was never filled.
    BadSeed = 8,
    /// A key or an identity is not 32 bytes long, an identity is all zero, or a key is given with a security mode
    /// that takes none.
    BadKey = 9,
    /// This build of the library lacks what was asked for, such as a field of a newer header.
    Unsupported = 10,
    /// The core gave a reason for which there is no other status.
    Refused = 11,
    /// There is no room now. A queue gets some as the machine is driven and its events are read; a table
    /// of entities, groups or seats, when something is removed from it.
    Full = 12,
    /// The data can never fit its limit.
    TooLarge = 13,
    /// Call again with a longer buffer. An event stays queued.
    BufferTooSmall = 14,
    /// The memory is shorter than these limits need.
    MemoryTooSmall = 15,
    /// A limit lies outside its range. `mesh_limits_check` says which.
    BadLimit = 16,
    /// Timing is not ordered as 0 < probe_every <= keep_alive <= probe_after < suspect_after < drop_after.
    BadTiming = 17,
    /// This peer is not a member of a session, or not in a world.
    NotInSession = 18,
    /// This peer is already in a session or a world, or on its way into one.
    AlreadyInSession = 19,
    /// Only the host may do this.
    NotHost = 20,
    /// No host is known yet.
    NoHost = 21,
    /// The peer is not one of the members, or not one that is waiting for this answer.
    UnknownPeer = 22,
    /// The member is not responsive.
    Unresponsive = 23,
    /// The channel's number is beyond the limit.
    UnknownChannel = 24,
    /// There is no such group.
    UnknownGroup = 25,
    /// There is no such entity.
    UnknownEntity = 26,
    /// Only the entity's owner may do this.
    NotOwner = 27,
    /// A number is NaN or infinite.
    NotFinite = 28,
    /// A number lies outside its documented range.
    OutOfRange = 29,
    /// Text is not UTF-8, or not an identity.
    Encoding = 30,
    /// The call needs a capacity that is zero in the limits in force. Each call names its own.
    NoCapacity = 31,
    /// The component's number is beyond the limit.
    UnknownComponent = 32,
    /// The command has been resolved already, or its sender has left.
    UnknownCommand = 33,
    /// There is no such blob, or it is not at the stage for this call.
    UnknownBlob = 34,
    /// The entity is locked, so it can only be requested.
    Locked = 35,
    /// The time is before the oldest update that is kept.
    Forgotten = 36,
    /// The client has a character already.
    HasCharacter = 37,
    /// The handle cannot be used from inside this callback, or while its driver runs in the background.
    Busy = 38,
    /// The machine belongs to a UDP driver or a simulation, and this call is that one's to make.
    Lent = 39,
    /// The operating system refused. `mesh_udp_system_error` has its words.
    System = 40,
    /// The simulated node has crashed.
    SwitchedOff = 41,
    /// The text is not a scenario. `mesh_scenario_error` says why.
    BadScenario = 42,
    /// A session with identities does not broadcast.
    HasIdentities = 43,
}

pub(crate) type Result<T = ()> = core::result::Result<T, MeshStatus>;

/// Runs a call that may use `?`, and gives its result as C takes it.
pub(crate) fn status(call: impl FnOnce() -> Result) -> MeshStatus {
    call().err().unwrap_or(MeshStatus::Ok)
}
