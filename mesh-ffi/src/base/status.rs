//! How a call ended.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use mesh_proto::Error;

use crate::boundary::chosen;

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
    /// The key is not 32 bytes long, or is given with a security mode that takes none.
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
    /// Text is not UTF-8.
    Encoding = 30,
}

mirror!(MeshStatus = Error {
    Full, TooLarge, BufferTooSmall, MemoryTooSmall, BadLimit, BadTiming, NotInSession, AlreadyInSession,
    NotHost, NoHost, UnknownPeer, Unresponsive, UnknownChannel, UnknownGroup, UnknownEntity, NotOwner,
    NotFinite, OutOfRange, Encoding,
} else Refused);

texts!(MeshStatus {
    Ok => c"done",
    None => c"there is nothing to give",
    NullPointer => c"a pointer is null",
    Misaligned => c"a pointer is misaligned",
    BadSize => c"a struct's `size` is not set to its size",
    BadEnum => c"an enum or a bool holds none of its values",
    BadHandle => c"the handle was dropped, moved or never made",
    BadAddress => c"not an address",
    BadSeed => c"the seed is all zero",
    BadKey => c"MESH_SECURITY_KEY takes a key of 32 bytes, and the other modes take none",
    Unsupported => c"this build of the library cannot do that",
    Refused => c"the call was refused",
    Full => c"there is no room now",
    TooLarge => c"the data is larger than its limit",
    BufferTooSmall => c"the buffer is too small",
    MemoryTooSmall => c"the memory is too small for these limits",
    BadLimit => c"a limit is out of its range",
    BadTiming => c"timing needs 0 < probe_every <= keep_alive <= probe_after < suspect_after < drop_after",
    NotInSession => c"not in a session",
    AlreadyInSession => c"already in a session",
    NotHost => c"only the host may do this",
    NoHost => c"no host is known yet",
    UnknownPeer => c"no such peer",
    Unresponsive => c"the member is not responsive",
    UnknownChannel => c"no such channel",
    UnknownGroup => c"no such group",
    UnknownEntity => c"no such entity",
    NotOwner => c"only the entity's owner may do this",
    NotFinite => c"a number is NaN or infinite",
    OutOfRange => c"a number is out of range",
    Encoding => c"the text is not UTF-8",
});

/// A status in words. The text is never null, ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_status_message(status: MaybeUninit<MeshStatus>) -> *const c_char {
    unsafe { chosen(status) }.map_or(c"an unknown status", MeshStatus::text).as_ptr()
}

/// The library's version, such as "0.1.0". The text ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn mesh_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
