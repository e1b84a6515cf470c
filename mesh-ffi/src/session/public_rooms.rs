//! Rooms that anyone may find.

use mesh_proto::{Page, PublicRoom};

use super::propose;
use crate::boundary::{Arg, Result, copy_each, get_value, mutate};
use crate::{MeshAddress, MeshBytes, MeshSession, MeshStatus, MeshWriteId};

/// The most tags of a public room.
pub const MESH_MAX_TAGS: usize = 8;

/// A room that anyone may find. Its text is a stranger's, so escape it for whatever shows it. It keeps its size.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MeshPublicRoom {
    /// What to pass to `mesh_session_join_room`.
    pub code: MeshBytes,
    /// Its tags, as its host gave them.
    pub tags: [MeshBytes; MESH_MAX_TAGS],
    /// How many of those are in use.
    pub tag_count: u32,
    /// How many seats are taken.
    pub members: u32,
    /// How many seats there are.
    pub capacity: u32,
    /// Whether it is closed to newcomers, or for the invited only.
    pub closed: bool,
    /// Whether it has a key.
    pub locked: bool,
    /// Whether a joiner needs an identity.
    pub has_identities: bool,
    /// Zero.
    pub reserved: [u8; 17],
}

impl From<PublicRoom<'_>> for MeshPublicRoom {
    fn from(room: PublicRoom<'_>) -> Self {
        let PublicRoom { code, members, capacity, closed, locked, has_identities, .. } = room;
        let (code, members, capacity) = (code.into(), members.into(), capacity.into());
        let mut it =
            MeshPublicRoom { code, members, capacity, closed, locked, has_identities, ..Self::default() };
        for (place, tag) in it.tags.iter_mut().zip(room.tags()) {
            *place = tag.into();
            it.tag_count += 1;
        }
        it
    }
}

/// Lends the tags of an array as text.
fn with_tags<T>(array: Arg<(*const MeshBytes, usize)>, call: impl FnOnce(&[&str]) -> Result<T>) -> Result<T> {
    let (mut copies, mut texts) = ([const { None }; MESH_MAX_TAGS], [""; MESH_MAX_TAGS]);
    let texts = texts.get_mut(..array.raw().1).ok_or(MeshStatus::TooLarge)?;
    for ((text, copy), tag) in texts.iter_mut().zip(&mut copies).zip(copy_each(&array)?) {
        *text = copy.insert(tag?).text()?;
    }
    call(texts)
}

/// As `mesh_session_open_room`, and has the rendezvous show anyone the room's code, its seats and `len` tags, such
/// as a map or a region. This needs `listing_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_open_public_room(
    session: *mut MeshSession,
    server: *const MeshAddress,
    code: MeshBytes,
    tags: *const MeshBytes,
    len: usize,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, server, code, tags[len], write);
    propose(session, write, |it| {
        with_tags(tags, |tags| Ok(it.open_public_room(MeshAddress::at(server)?, code.text()?, tags)?))
    })
}

/// The session's room while it is public, or `MESH_STATUS_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_public_room(
    session: *const MeshSession,
    room: *mut MeshPublicRoom,
) -> MeshStatus {
    arguments!(session, room);
    get_value(&session, room, |it| Ok(it.public_room().ok_or(MeshStatus::None)?.into()))
}

/// Asks for one `page`, from 0, of this application's public rooms that have all of `tags`. Each is a
/// `MESH_EVENT_KIND_ROOM_LISTED`, and then comes `MESH_EVENT_KIND_PAGE_ENDED` or `MESH_EVENT_KIND_PAGE_FAILED`.
/// This needs `listing_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_list_rooms(
    session: *mut MeshSession,
    server: *const MeshAddress,
    tags: *const MeshBytes,
    len: usize,
    page: u32,
) -> MeshStatus {
    arguments!(session, server, tags[len]);
    mutate(session, |it| {
        with_tags(tags, |tags| Ok(it.list_rooms(MeshAddress::at(server)?, tags, Page::from_bits(page))?))
    })
}

/// Joins a public room that has all of `tags` and a free seat, or else founds a session and lists it under those
/// tags. This needs `listing_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_quick_match(
    session: *mut MeshSession,
    server: *const MeshAddress,
    tags: *const MeshBytes,
    len: usize,
    data: MeshBytes,
) -> MeshStatus {
    arguments!(session, server, tags[len], data);
    mutate(session, |it| {
        with_tags(tags, |tags| Ok(it.quick_match(MeshAddress::at(server)?, tags, data.get()?)?))
    })
}
