//! The two datagrams of a rendezvous.

use serde::{Deserialize, Serialize};

use super::public::{Audience, Notice};
use crate::base::{Address, Error, PeerId, Secret};
use crate::ledger::RoomId;
use crate::route::{ADDRESS_BYTES, OWN_ADDRESSES};
use crate::wire::{Plain, decode, decode_prefix, encode};

/// The longest code, once its spaces are gone.
const CODE_BYTES: usize = 64;
/// A card is a MAC under the session's key and then a peer's addresses. The server only passes it on.
pub(crate) const CARD_BYTES: usize = 8 + OWN_ADDRESSES * ADDRESS_BYTES;

/// The room that a code names, whatever its letter case, spaces and hyphens.
pub(crate) fn room_id(application: [u8; 8], code: &str) -> Result<RoomId, Error> {
    let mut plain = heapless::String::<CODE_BYTES>::new();
    // Going by way of upper case also joins the letters that have two lower-case forms.
    let letters = code.chars().filter(|&c| !c.is_whitespace() && c != '-').flat_map(char::to_uppercase);
    for letter in letters.flat_map(char::to_lowercase) {
        plain.push(letter).map_err(|_| Error::TooLarge { max: CODE_BYTES })?;
    }
    if plain.is_empty() {
        return Err(Error::OutOfRange);
    }
    Ok(RoomId(Secret::default().derive(&[b"room", &application, plain.as_bytes()])))
}

/// Shows that a peer holds a room's token, and is of no use from another address or later on.
pub(crate) fn proof(token: &[u8; 16], cookie: &[u8; 8]) -> [u8; 8] {
    Secret::default().derive(&[b"proof", token, cookie])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// Only to learn our address, and to stay within reach of the relay.
    Stay,
    /// To be introduced to the room's holder.
    Knock,
    /// To be the room's holder. The token itself is only sent to a server that does not know the room.
    Hold {
        proof: [u8; 8],
        /// Whether to take it from another holder. If not, that one is only introduced.
        displaces: bool,
        token: Option<[u8; 16]>,
    },
    Release {
        proof: [u8; 8],
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ask<'a> {
    pub version: u8,
    /// A secret of the asker's, which the server repeats in all that it sends there.
    pub pass: [u8; 8],
    pub cookie: [u8; 8],
    pub room: RoomId,
    pub id: PeerId,
    pub purpose: Purpose,
    pub card: &'a [u8],
    /// On the wire it trails the Ask, unless it is empty.
    #[serde(skip)]
    pub extra: Extra<'a>,
}

/// What a Hold may add. A rendezvous of release 0.1 skips it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Extra<'a> {
    /// A proof of the room's last token, which the one in the Hold is to replace.
    pub former: Option<[u8; 8]>,
    #[serde(borrow)]
    pub public: Option<(Audience, Notice<'a>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RoomState {
    /// Ask again with this cookie.
    Retry,
    WrongVersion,
    Unknown,
    /// It is held under another token.
    Taken,
    /// The server has no place for it.
    Full,
    Open,
    /// It is open, and the receiver holds it.
    Held,
    /// This is no answer: someone has asked to be introduced to the receiver.
    Knocked,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Visitor<'a> {
    pub id: PeerId,
    pub address: Address,
    pub card: &'a [u8],
}

/// The start of a room's id, so that a late answer about one room is not taken for another's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RoomTag([u8; 2]);

impl RoomTag {
    pub fn of(RoomId([first, second, ..]): RoomId) -> RoomTag {
        RoomTag([first, second])
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Tell<'a> {
    pub pass: [u8; 8],
    pub state: RoomState,
    pub cookie: [u8; 8],
    pub room: RoomTag,
    /// Where the server sees the receiver.
    pub observed: Address,
    pub relays: bool,
    /// Someone to dial, who has been told to dial the receiver.
    #[serde(borrow)]
    pub visitor: Option<Visitor<'a>>,
}

impl<'a> Ask<'a> {
    pub fn parse(datagram: &'a [u8]) -> Option<Self> {
        let (ask, rest) = decode_prefix::<Self>(datagram.strip_prefix(&[Plain::ASK])?)?;
        (ask.card.len() <= CARD_BYTES).then(|| Ask { extra: decode(rest).unwrap_or_default(), ..ask })
    }

    pub fn write(&self, out: &mut [u8]) -> Option<usize> {
        let len = encode(&(Plain::ASK, self), out)?;
        if self.extra == Extra::default() {
            Some(len)
        } else {
            Some(len + encode(&self.extra, &mut out[len..])?)
        }
    }
}

impl<'a> Tell<'a> {
    pub fn parse(datagram: &'a [u8]) -> Option<Self> {
        decode(datagram.strip_prefix(&[Plain::TELL])?)
    }

    pub fn write(&self, out: &mut [u8]) -> Option<usize> {
        encode(&(Plain::TELL, self), out)
    }
}
