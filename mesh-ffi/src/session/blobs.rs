//! Sending and receiving blobs.

use core::mem::MaybeUninit;

use mesh_proto::{BlobId, BlobOutcome};

use crate::boundary::{Out, get_list, mutate};
use crate::{MeshBytes, MeshPeerId, MeshSession, MeshStatus, MeshTo, peer_number};

/// Names a blob, at its sender and its receivers alike.
pub type MeshBlobId = u64;

/// How a blob's transfer ended.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshBlobOutcome {
    /// Nothing that this header has a name for.
    None = 0,
    /// The receiver's game has read all of it.
    Complete = 1,
    /// The receiver's game declined the offer.
    Refused = 2,
    /// One end gave it up.
    Cancelled = 3,
    /// The receiver was at its limit of blobs.
    Busy = 4,
    /// One end is no longer in the other's session.
    Left = 5,
}

from_core!(MeshBlobOutcome = BlobOutcome { Complete, Refused, Cancelled, Busy, Left } else None);

/// One blob on its way to or from one member. It keeps its size.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MeshBlob {
    /// Its id.
    pub id: MeshBlobId,
    /// The member at the other end.
    pub member: MeshPeerId,
    /// Its length.
    pub len: usize,
    /// How many bytes from its start the receiver has.
    pub done: usize,
    /// Whether that member is the sender.
    pub is_incoming: bool,
    /// Whether the receiver has accepted it.
    pub is_accepted: bool,
    /// Zero.
    pub reserved: [u8; 14],
}

/// Offers a blob of up to 1 GiB. `about` says what it is, in up to `profile_bytes`. For each receiver that accepts, this peer
/// gets `MESH_EVENT_KIND_BLOB_WANTED` whenever there is room for more. This needs `blobs`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_offer_blob(
    session: *mut MeshSession,
    to: MaybeUninit<MeshTo>,
    whom: u64,
    len: usize,
    about: MeshBytes,
    blob: *mut MeshBlobId,
) -> MeshStatus {
    arguments!(session, to, about, blob);
    mutate(session, |it| {
        Out::new(blob)?.put(it.offer_blob(MeshTo::naming(to, whom)?, len, about.get()?)?.to_bits())
    })
}

/// Hands over the `bytes` that lie at `offset` in a blob that this peer has offered. Only what is wanted is copied, so the
/// whole blob may be passed, at offset 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_supply_blob(
    session: *mut MeshSession,
    blob: MeshBlobId,
    offset: usize,
    bytes: MeshBytes,
) -> MeshStatus {
    arguments!(session, bytes);
    mutate(session, |it| Ok(it.supply_blob(BlobId::from_bits(blob), offset, bytes.get()?)?))
}

/// Accepts a blob from `offset` on: 0 for all of it, or as much as this peer kept of an earlier transfer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_accept_blob(
    session: *mut MeshSession,
    blob: MeshBlobId,
    offset: usize,
) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.accept_blob(BlobId::from_bits(blob), offset)?))
}

/// Refuses an offer, or gives up a blob at either end. As its sender, this does so for every receiver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_cancel_blob(session: *mut MeshSession, blob: MeshBlobId) -> MeshStatus {
    arguments!(session);
    mutate(session, |it| Ok(it.cancel_blob(BlobId::from_bits(blob))?))
}

/// Lists the transfers whose end the game has not been told of, with their progress.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_blobs(
    session: *const MeshSession,
    blobs: *mut MeshBlob,
    capacity: usize,
    count: *mut usize,
) -> MeshStatus {
    arguments!(session, blobs[capacity], count);
    get_list(&session, blobs, count, |it| {
        Ok(it.blobs().map(|blob| MeshBlob {
            id: blob.id.to_bits(),
            member: peer_number(blob.member),
            len: blob.len,
            done: blob.done.unwrap_or(0),
            is_incoming: blob.is_incoming,
            is_accepted: blob.done.is_some(),
            reserved: [0; 14],
        }))
    })
}
