//! Who a device is, from one run to the next.

use core::fmt;
use core::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{DeviceId, Error, Secret};

/// A key pair that a device keeps. Whoever has its bytes is that device, in every session.
#[cfg(feature = "identity")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Identity {
    secret: Secret,
    public: PublicIdentity,
}

#[cfg(feature = "identity")]
impl Identity {
    /// The identity whose private X25519 key is `secret`: 32 bytes of a cryptographic generator. This takes one
    /// X25519.
    pub fn from_bytes(secret: [u8; 32]) -> Identity {
        let public = x25519_dalek::x25519(secret, x25519_dalek::X25519_BASEPOINT_BYTES);
        Identity { secret: Secret(secret), public: PublicIdentity(public) }
    }

    /// What a replay has of an identity.
    #[cfg(all(feature = "record", feature = "alloc"))]
    pub(crate) fn without_secret(public: PublicIdentity) -> Identity {
        Identity { secret: Secret::default(), public }
    }

    /// The private key, for storing it.
    pub const fn to_bytes(&self) -> [u8; 32] {
        self.secret.0
    }

    /// What others know this identity by.
    pub const fn public(&self) -> PublicIdentity {
        self.public
    }
}

/// What others know a device by: its public X25519 key. It prints and parses as 64 hexadecimal digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct PublicIdentity(#[serde(deserialize_with = "super::read_array")] [u8; 32]);

impl PublicIdentity {
    /// The identity with this public key.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        PublicIdentity(bytes)
    }

    /// The public key.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    /// A short form, for people to compare.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(Secret(self.0).derive(&[b"fingerprint"]))
    }

    /// The identity with which `bytes` start.
    pub(crate) fn leading(bytes: &[u8]) -> Option<PublicIdentity> {
        bytes.first_chunk().copied().map(PublicIdentity)
    }

    pub(crate) fn device(&self) -> DeviceId {
        DeviceId::new(&Secret(self.0).derive::<16>(&[b"device"]))
    }

    /// The id of one run, which only this identity can claim.
    #[cfg(feature = "identity")]
    pub(crate) fn peer_id(&self, salt: &[u8; 16]) -> super::PeerId {
        super::PeerId::from_bytes(Secret(self.0).derive(&[b"run", salt]))
    }
}

impl fmt::Display for PublicIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for PublicIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Letter case, spaces and hyphens are ignored. Anything but 64 digits is [`Error::Encoding`].
impl FromStr for PublicIdentity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut digits = text.chars().filter(|&c| !c.is_whitespace() && c != '-');
        let mut digit = || digits.next().and_then(|c| c.to_digit(16)).ok_or(Error::Encoding);
        let mut bytes = [0; 32];
        for byte in &mut bytes {
            *byte = (digit()? << 4 | digit()?) as u8;
        }
        digits.next().map_or(Ok(PublicIdentity(bytes)), |_| Err(Error::Encoding))
    }
}

/// Eighty bits of a hash of a [`PublicIdentity`]. It prints as `7f3a-91c2-0b4e-55d8-a0c1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Fingerprint([u8; 10]);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chunks(2).enumerate().try_for_each(|(at, pair)| {
            write!(f, "{}{:02x}{:02x}", if at > 0 { "-" } else { "" }, pair[0], pair[1])
        })
    }
}
