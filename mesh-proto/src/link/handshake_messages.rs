//! The datagrams of the handshake.

use serde::{Deserialize, Serialize};

use crate::base::{PeerId, Secret};
use crate::wire::{Level, Plain, VERSION, decode, decode_prefix, encode};

/// The first eight bytes of a caller's randomness, which only someone on the path can repeat.
pub(crate) type Echo = [u8; 8];
type Mac = [u8; 16];

/// Asks whoever is at an address for its id and a cookie.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub version: u8,
    pub echo: Echo,
    pub application: [u8; 8],
    pub suite: u8,
    /// Makes the call as long as its answer.
    pub padding: [u8; 6],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cookie {
    pub echo: Echo,
    pub id: PeerId,
    pub cookie: [u8; 8],
}

/// What one end tells the other about its side of a new link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LinkParams {
    #[serde(deserialize_with = "crate::base::read_array")]
    pub random: [u8; 16],
    /// The label that packets to this end must carry.
    pub label: [u8; 2],
    pub datagram_bytes: u16,
    /// Each reliable channel's first credit, in words.
    pub window: u16,
    /// Whether this end has had an earlier link with the other, which the new one resets.
    pub resets: bool,
    /// On the wire it trails the Hello or the Accept.
    #[serde(skip)]
    pub level: Level,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub version: u8,
    pub params: LinkParams,
    pub application: [u8; 8],
    pub suite: u8,
    pub from: PeerId,
    pub to: PeerId,

    /// Wins when both ends dial at once; between equals the lower id does.
    pub leads: bool,
    /// The name of the sender's present link. A receiver that still has it ignores the Hello.
    pub resumes: Option<[u8; 4]>,
    pub cookie: Option<[u8; 8]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Accept {
    /// The Hello's label.
    pub label: [u8; 2],
    pub params: LinkParams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) enum Refusal {
    Version,
    Application,
    Key,
    Busy,
    /// It travels as `Key`, which release 0.1 knows, and then a 1.
    #[serde(skip)]
    NoIdentity,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Refuse {
    pub echo: Echo,
    pub reason: Refusal,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum HandshakeMessage {
    Call(Call),
    Cookie(Cookie),
    Hello(Hello),
    Accept(Accept),
    Refuse(Refuse),
}

impl HandshakeMessage {
    /// A Call or Hello of another version is read only as far as its echo, and comes back as the
    /// Call that it stands for.
    pub fn parse(datagram: &[u8]) -> Option<HandshakeMessage> {
        let (&kind, body) = datagram.split_first()?;
        let signed = || body.split_last_chunk::<16>().map(|(body, _)| body);
        Some(match kind {
            Plain::CALL | Plain::HELLO if *body.first()? != VERSION => {
                HandshakeMessage::Call(decode_prefix(body)?.0)
            }
            Plain::CALL => HandshakeMessage::Call(decode(body)?),
            Plain::COOKIE => HandshakeMessage::Cookie(decode(body)?),
            Plain::HELLO => {
                let (mut hello, rest) = decode_prefix::<Hello>(signed()?)?;
                hello.params.level = Level::trailing(rest);
                HandshakeMessage::Hello(hello)
            }
            Plain::ACCEPT => {
                let (mut accept, rest) = decode_prefix::<Accept>(signed()?)?;
                accept.params.level = Level::trailing(rest);
                HandshakeMessage::Accept(accept)
            }
            Plain::REFUSE => HandshakeMessage::Refuse(match decode_prefix(body)? {
                (Refuse { echo, reason: Refusal::Key }, [1, ..]) => {
                    Refuse { echo, reason: Refusal::NoIdentity }
                }
                (refuse, _) => refuse,
            }),
            _ => return None,
        })
    }

    /// Writes the datagram, without the MAC that a Hello or an Accept still needs.
    pub fn write(&self, out: &mut [u8]) -> Option<usize> {
        let (kind, body) = out.split_first_mut()?;
        let len;
        (*kind, len) = match self {
            HandshakeMessage::Call(call) => (Plain::CALL, encode(call, body)?),
            HandshakeMessage::Cookie(cookie) => (Plain::COOKIE, encode(cookie, body)?),
            HandshakeMessage::Hello(hello) => (Plain::HELLO, encode(&(hello, hello.params.level), body)?),
            HandshakeMessage::Accept(accept) => {
                (Plain::ACCEPT, encode(&(accept, accept.params.level), body)?)
            }
            #[cfg(feature = "identity")]
            HandshakeMessage::Refuse(Refuse { echo, reason: Refusal::NoIdentity }) => {
                (Plain::REFUSE, encode(&(echo, Refusal::Key, 1u8), body)?)
            }
            HandshakeMessage::Refuse(refuse) => (Plain::REFUSE, encode(refuse, body)?),
        };
        Some(1 + len)
    }

    /// Writes the datagram and its MAC. `context` is the Hello's randomness.
    pub fn write_signed(&self, key: &Secret, context: &[u8; 16], out: &mut [u8]) -> Option<usize> {
        Self::sign(key, context, self.write(out)?, out)
    }

    /// Adds the MAC to the first `len` bytes of `out`.
    pub fn sign(key: &Secret, context: &[u8; 16], len: usize, out: &mut [u8]) -> Option<usize> {
        let mac: Mac = key.derive(&[b"greeting", context, &out[..len]]);
        *out[len..].first_chunk_mut()? = mac;
        Some(len + mac.len())
    }

    pub fn is_signed(datagram: &[u8], key: &Secret, context: &[u8; 16]) -> bool {
        let parts = datagram.split_last_chunk::<16>();
        parts.is_some_and(|(signed, mac)| key.verifies(&[b"greeting", context, signed], mac))
    }
}

impl LinkParams {
    pub fn echo(&self) -> Echo {
        core::array::from_fn(|at| self.random[at])
    }
}
