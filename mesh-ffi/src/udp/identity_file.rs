//! The file in which a device keeps its identity.

use std::io;

use mesh_std::load_or_create_identity;

use super::system::status_of;
use crate::boundary::{Out, status};
use crate::{MeshBytes, MeshStatus};

/// Reads the 32-byte `secret` for a machine's `identity` from the file at `path`, and makes that file if there is none. One that
/// cannot be used is left as it is, and gives `MESH_STATUS_SYSTEM`: `mesh_udp_system_error` says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_identity_load_or_create(path: MeshBytes, secret: *mut u8) -> MeshStatus {
    let secret = secret.cast::<[u8; 32]>();
    arguments!(path, secret);
    status(|| {
        let (out, identity) = (Out::new(secret)?, load_or_create_identity(path.text()?));
        out.put(identity.map_err(|error| status_of(io::Error::other(error)))?.to_bytes())
    })
}
