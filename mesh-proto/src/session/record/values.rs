//! The values that a recording holds otherwise than the wire does.

use core::fmt;
use core::net::SocketAddr;

use serde::ser::SerializeTuple;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::base::Address;
use crate::motion::EntityState;

/// An address with its IPv6 zone, which does not travel but does tell addresses apart.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::session) struct Zoned(Address, u32);

impl From<Address> for Zoned {
    fn from(address: Address) -> Zoned {
        Zoned(address, if let Some(SocketAddr::V6(v6)) = address.as_socket() { v6.scope_id() } else { 0 })
    }
}

impl From<Zoned> for Address {
    fn from(Zoned(address, zone): Zoned) -> Address {
        match address.as_socket() {
            Some(SocketAddr::V6(mut v6)) if zone != 0 => {
                v6.set_scope_id(zone);
                v6.into()
            }
            _ => address,
        }
    }
}

impl fmt::Debug for Zoned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Address::from(*self).fmt(f)
    }
}

/// A room's tags, up to one more than it may have, so that too many are refused again.
#[derive(Serialize, Deserialize)]
pub(in crate::session) struct Tags<'a>(#[serde(borrow)] [Option<&'a str>; 9]);

impl<'a> Tags<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &'a str> {
        self.0.into_iter().flatten()
    }
}

impl<'a> From<&[&'a str]> for Tags<'a> {
    fn from(tags: &[&'a str]) -> Self {
        Tags(core::array::from_fn(|at| tags.get(at).copied()))
    }
}

impl fmt::Debug for Tags<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// Stands for a value of the game's own: it is written as these bytes, or with `None` it cannot be written.
#[derive(Deserialize)]
pub(in crate::session) struct Encoded<'a>(#[serde(borrow)] pub Option<&'a [u8]>);

impl Serialize for Encoded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = self.0.ok_or_else(|| ser::Error::custom("no encoding"))?;
        let mut tuple = serializer.serialize_tuple(bytes.len())?;
        bytes.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

impl fmt::Debug for Encoded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for EntityState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for EntityState {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        EntityState::new(<&[u8]>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
