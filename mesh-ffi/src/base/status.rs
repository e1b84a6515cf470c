//! The status for each of the core's errors, and each status in words.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use mesh_proto::Error;

use crate::MeshStatus;
use crate::boundary::enum_value;

from_core!(MeshStatus = Error {
    Full, TooLarge, BufferTooSmall, MemoryTooSmall, BadLimit, BadTiming, NotInSession, AlreadyInSession,
    NotHost, NoHost, UnknownPeer, Unresponsive, UnknownChannel, UnknownGroup, UnknownEntity, NotOwner,
    NotFinite, OutOfRange, Encoding, NoCapacity, UnknownComponent, UnknownCommand, UnknownBlob, Locked, Forgotten,
    HasCharacter, HasIdentities,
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
    BadKey => c"MESH_SECURITY_KEY takes a key of 32 bytes and the other modes none; an identity is 32 random bytes",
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
    Encoding => c"the text is not UTF-8, or not an identity",
    NoCapacity => c"a capacity that this needs is zero in the limits",
    UnknownComponent => c"no such component",
    UnknownCommand => c"the command is not waiting to be resolved",
    UnknownBlob => c"no such blob",
    Locked => c"the entity is locked",
    Forgotten => c"that time is before the oldest update that is kept",
    HasCharacter => c"the client has a character already",
    Busy => c"the handle is in use, by the call that runs this callback or by a background thread",
    Lent => c"that call is for the driver or the simulation that owns this machine",
    System => c"the operating system refused",
    SwitchedOff => c"the simulated node has crashed",
    BadScenario => c"not a scenario",
    HasIdentities => c"a session with identities cannot broadcast",
});

/// A status in words. The text is never null, ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_status_message(status: MaybeUninit<MeshStatus>) -> *const c_char {
    arguments!(status);
    enum_value(status).map_or(c"an unknown status", MeshStatus::text).as_ptr()
}

/// The library's version, such as "0.2.0". The text ends in a zero and lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn mesh_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
