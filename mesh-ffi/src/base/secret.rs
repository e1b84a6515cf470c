//! Keys and seeds.

use mesh_proto::{Key, Security, Seed};
use zeroize::{Zeroize, Zeroizing};

use crate::boundary::{Arg, Result, read};
use crate::{MeshBytes, MeshStatus};

/// How links are protected. All peers must choose alike: it is never negotiated.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshSecurity {
    /// Only holders of the key can join, read or forge.
    Key = 0,
    /// Anyone may join. Datagrams are sealed, which stops whoever did not see the handshake.
    Open = 1,
    /// Nothing is sealed, because the platform already secures its sockets.
    TrustTransport = 2,
}

c_enum!(MeshSecurity { Key, Open, TrustTransport });

impl MeshSecurity {
    /// A key in a mode that takes none is refused, so that the game cannot believe that it is protected.
    pub(crate) fn with(self, key: Arg<MeshBytes>) -> Result<Security> {
        match self {
            MeshSecurity::Key => key_from(key).map(Security::Key),
            _ if key.raw().len > 0 => Err(MeshStatus::BadKey),
            MeshSecurity::Open => Ok(Security::Open),
            MeshSecurity::TrustTransport => Ok(Security::TrustTransport),
        }
    }
}

pub(crate) fn key_from(bytes: Arg<MeshBytes>) -> Result<Key> {
    let bytes = Zeroizing::new(bytes.get()?.try_into().map_err(|_| MeshStatus::BadKey)?);
    Ok(Key::from_bytes(*bytes))
}

/// All the randomness of one run.
///
/// NEVER USE A SEED TWICE. That repeats the peer's id, its link keys and its nonces, which exposes traffic
/// to reading and forgery. The library cannot tell.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MeshSeed {
    /// `sizeof(MeshSeed)`.
    pub size: u32,
    /// For a device with no generator: `bytes` are a lasting secret of its own, and `boot` sets this
    /// run apart.
    pub from_counter: bool,
    /// With `from_counter`: a number that was raised in lasting storage before this call.
    pub boot: u64,
    /// Bytes from a cryptographic generator, or fixed ones in a test.
    pub bytes: [u8; 32],
}

record!(MeshSeed { from_counter, boot, bytes });

impl MeshSeed {
    pub(crate) fn at(place: Arg<*const MeshSeed>) -> Result<Seed> {
        let mut given = read(place)?;
        let seed = match given.from_counter {
            _ if given.bytes == [0; 32] => Err(MeshStatus::BadSeed),
            true => Ok(Seed::from_counter(&given.bytes, given.boot)),
            false => Ok(Seed::from_bytes(given.bytes)),
        };
        given.bytes.zeroize();
        seed
    }
}
