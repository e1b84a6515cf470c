//! The two datagrams with which a peer finds a public room.

use serde::{Deserialize, Serialize};

use super::datagrams::RoomTag;
use super::public::{Audience, Notice, Page};
use crate::ledger::RoomId;
use crate::wire::{Plain, decode, decode_prefix, encode};

/// How many failed rooms a match passes by, before it opens its own.
pub(crate) const AVOIDED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Want {
    /// Rooms from this page on, in a datagram of up to so many bytes.
    List(Page, u16),
    /// A seat in any room but these.
    Seat([RoomTag; AVOIDED]),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Query<'a> {
    pub version: u8,
    /// Fresh for each question, and repeated in its answer.
    pub pass: [u8; 8],
    pub cookie: [u8; 8],
    pub audience: Audience,
    pub want: Want,
    /// The room that the asker would open. Its tags are those that it looks for.
    #[serde(borrow)]
    pub notice: Notice<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Found {
    /// Ask again with this cookie.
    Retry([u8; 8]),
    WrongVersion,
    /// Notices follow. The page after them has four bytes, so that it can be filled in last; all ones is none.
    Rooms([u8; 4]),
    /// A seat is kept here for a few seconds. If it is the asker's own room, the asker is to open it.
    Seat(RoomId),
}

impl<'a> Query<'a> {
    pub fn parse(datagram: &'a [u8]) -> Option<Self> {
        decode(datagram.strip_prefix(&[Plain::QUERY])?)
    }

    pub fn write(&self, out: &mut [u8]) -> Option<usize> {
        encode(&(Plain::QUERY, self), out)
    }
}

impl Found {
    pub fn rooms(next: Option<Page>) -> Found {
        Found::Rooms(next.map_or(u32::MAX, Page::to_bits).to_le_bytes())
    }

    /// A datagram's pass, its answer, and what follows.
    pub fn parse(datagram: &[u8]) -> Option<([u8; 8], Found, &[u8])> {
        decode_prefix(datagram.strip_prefix(&[Plain::PAGE])?).map(|((pass, found), rest)| (pass, found, rest))
    }

    pub fn write(&self, pass: [u8; 8], out: &mut [u8]) -> Option<usize> {
        encode(&(Plain::PAGE, pass, self), out)
    }
}
