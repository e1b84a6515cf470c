//! Keys, seeds, and everything that is derived from them.

use core::fmt;

use ctutils::CtEq;
use hkdf::Hkdf;
use sha2::Sha256;
use zeroize::Zeroize;

/// Thirty-two secret bytes, wiped when dropped.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Secret(pub [u8; 32]);

impl Secret {
    /// HKDF-SHA-256 of this secret under the salt `mesh`, with `info` concatenated.
    ///
    /// The first part is a label; no label is a prefix of another.
    pub fn derive<const N: usize>(&self, info: &[&[u8]]) -> [u8; N] {
        let mut output = [0; N];
        self.fill(info, &mut output);
        output
    }

    fn fill(&self, info: &[&[u8]], output: &mut [u8]) {
        // HKDF only refuses outputs beyond 8,160 bytes; ours end at 64.
        let _ = Hkdf::<Sha256>::new(Some(b"mesh"), &self.0).expand_multi_info(info, output);
    }

    /// Whether `tag` is what [`Self::derive`] gives, in time that does not depend on the bytes.
    pub fn verifies<const N: usize>(&self, info: &[&[u8]], tag: &[u8; N]) -> bool {
        self.derive::<N>(info).ct_eq(tag).to_bool()
    }
}

impl Drop for Secret {
    #[cfg_attr(target_os = "none", inline(never))]
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Secret {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "..");
    }
}

/// The secret that everyone in a session shares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Key(pub(crate) Secret);

impl Key {
    /// A key from 32 random bytes. Stretch a password first, as `mesh-std` does.
    pub const fn from_bytes(bytes: [u8; 32]) -> Key {
        Key(Secret(bytes))
    }

    /// The key's bytes, for handing it to whoever is to hold it.
    pub const fn to_bytes(&self) -> [u8; 32] {
        self.0.0
    }
}

/// How links are protected. All peers must choose alike: it is never negotiated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Security {
    /// Only holders of the key can join, read or forge.
    Key(Key),
    /// Anyone may join. Datagrams are sealed, which stops whoever did not see the handshake.
    Open,
    /// Nothing is sealed, because the platform already secures its sockets.
    TrustTransport,
}

impl Security {
    /// The shared secret; all zero in the modes that have none.
    pub(crate) fn secret(&self) -> Secret {
        match self {
            Security::Key(key) => key.0.clone(),
            Security::Open | Security::TrustTransport => Secret::default(),
        }
    }
}

/// All the randomness of one run.
///
/// **Never use a seed twice.** A repeated seed repeats the peer's id and its handshake randomness,
/// and with them link keys and nonces, which exposes traffic to reading and forgery. The core
/// cannot tell.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Seed(Secret);

impl Seed {
    /// A seed from 32 bytes of a cryptographic generator, or fixed bytes in a test.
    pub const fn from_bytes(bytes: [u8; 32]) -> Seed {
        Seed(Secret(bytes))
    }

    /// A seed for a device without a generator. `secret` must be the device's own, and `boot` must
    /// be raised in lasting storage *before* each call.
    pub fn from_counter(secret: &[u8; 32], boot: u64) -> Seed {
        Seed(Secret(Secret(*secret).derive(&[b"seed", &boot.to_le_bytes()])))
    }
}

/// Unpredictable bytes drawn from the seed.
#[derive(Clone)]
pub(crate) struct Random {
    seed: Secret,
    draws: u64,
}

impl Random {
    pub fn new(seed: Seed) -> Random {
        Random { seed: seed.0, draws: 0 }
    }

    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        self.draws += 1;
        self.seed.derive(&[b"random", &self.draws.to_le_bytes()])
    }

    /// A secret that nobody else has, for cookies.
    pub fn private(&self) -> &Secret {
        &self.seed
    }
}
