//! A device's key pair, and its public half as text.

use core::ffi::c_char;

#[cfg(feature = "identity")]
use mesh_proto::Identity;
use mesh_proto::PublicIdentity;
use zeroize::Zeroizing;

use crate::boundary::{Arg, Out, Result, borrow, put_text, status};
use crate::{MeshBytes, MeshStatus};

/// Room for a public identity or a fingerprint as text, with its final zero.
pub const MESH_IDENTITY_TEXT_BYTES: usize = 65;

/// What others know a device by, from one run to the next. Calls that prove or judge identities are
/// `MESH_STATUS_UNSUPPORTED` in a library that was built without `MESH_IDENTITY`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MeshPublicIdentity {
    /// Its public X25519 key.
    pub bytes: [u8; 32],
}

plain_struct!(MeshPublicIdentity { bytes });

impl MeshPublicIdentity {
    pub(super) fn at(place: Arg<*const Self>) -> Result<PublicIdentity> {
        Ok(PublicIdentity::from_bytes(borrow(&place)?.bytes))
    }

    /// `None` for null.
    pub(super) fn optional(place: Arg<*const Self>) -> Result<Option<PublicIdentity>> {
        (!place.raw().is_null()).then(|| Self::at(place)).transpose()
    }
}

impl From<PublicIdentity> for MeshPublicIdentity {
    fn from(identity: PublicIdentity) -> Self {
        MeshPublicIdentity { bytes: identity.to_bytes() }
    }
}

/// The identity in a machine's settings, if there is one. All zeros were never filled.
#[cfg(feature = "identity")]
pub(crate) fn identity_from(secret: Arg<MeshBytes>) -> Result<Option<Identity>> {
    let Some(bytes) = Some(secret.get()?).filter(|it| !it.is_empty()) else { return Ok(None) };
    let bytes = Zeroizing::new(<[u8; 32]>::try_from(bytes).map_err(|_| MeshStatus::BadKey)?);
    if *bytes == [0; 32] { Err(MeshStatus::BadKey) } else { Ok(Some(Identity::from_bytes(*bytes))) }
}

/// Refuses an identity, so that the game cannot believe that it is being proven.
#[cfg(not(feature = "identity"))]
pub(crate) fn refuse_identity(secret: Arg<MeshBytes>) -> Result {
    if secret.raw().len == 0 { Ok(()) } else { Err(MeshStatus::Unsupported) }
}

/// The public half of an identity, whose `secret` is 32 random bytes that the device keeps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_identity_public(
    secret: MeshBytes,
    identity: *mut MeshPublicIdentity,
) -> MeshStatus {
    arguments!(secret, identity);
    with_identities!(status(
        || Out::new(identity)?.put(identity_from(secret)?.ok_or(MeshStatus::BadKey)?.public().into())
    ))
}

/// Writes 64 hexadecimal digits, in the way of `mesh_address_format`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_identity_format(
    identity: *const MeshPublicIdentity,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(identity, text[capacity], len);
    status(|| put_text(MeshPublicIdentity::at(identity)?, text, len))
}

/// Reads those digits, whatever their letter case, spaces and hyphens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_identity_parse(
    text: MeshBytes,
    identity: *mut MeshPublicIdentity,
) -> MeshStatus {
    arguments!(text, identity);
    status(|| Out::new(identity)?.put(text.text()?.parse::<PublicIdentity>()?.into()))
}

/// Writes a short form for people to compare, such as `7f3a-91c2-0b4e-55d8-a0c1`, in the way of
/// `mesh_address_format`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_identity_fingerprint(
    identity: *const MeshPublicIdentity,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(identity, text[capacity], len);
    status(|| put_text(MeshPublicIdentity::at(identity)?.fingerprint(), text, len))
}
