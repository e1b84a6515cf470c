//! What the servers of one world tell each other, in order and without loss.
//!
//! A server skips a variant that it does not know and bytes that trail one, so both may be added at the end.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::directory::Listing;
use super::keys::Traveller;
use super::posts::{Heard, Post};
use super::record::{EntityRecord, Field, Record, Term};
use crate::base::SessionTime;
use crate::interest::Point;
use crate::ledger::EntityId;
use crate::world::ClientId;

/// How a server is doing. It says so several times a second.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Beat {
    /// `None` until it serves.
    pub time: Option<SessionTime>,
    pub term: Term,
    /// The number of its latest post.
    pub posts: u64,
    pub load: u32,
    /// How many more clients and entities it takes, which is none unless it serves and means to go on.
    pub seats: u32,
    pub rows: u32,
}

/// A cube of the grid by which servers ask for copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Cell(pub [i32; 3]);

/// Tells one try at a crossing from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Attempt(pub u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Transfer {
    pub who: Traveller,
    pub record: Record,
    pub term: Term,
    /// The posts that it has had, and the messages that its link has yet to take.
    pub heard: Heard,
    pub backlog: Vec<Post>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum News<'a> {
    Beat(Beat),

    /// Whether the sender wants copies of what is in a cell, or of a client's character.
    Watch(Cell, bool),
    Follow(ClientId, bool),
    /// A copy, whole; and then its updates, its components and what it fires.
    Show(EntityRecord),
    Move(EntityId, &'a [u8]),
    Write(EntityId, Field),
    Transient(EntityId, Option<ClientId>, &'a [u8]),
    Hide(EntityId),
    /// The sender will say no more of this entity, or with `None` of any that it has shown. Another may.
    Unshow(Option<EntityId>),
    /// The sender has no room for this copy.
    Crowded(EntityId),

    /// A client of the sender's, one that has left the world, and one that it has handed over.
    List(Listing),
    Gone(ClientId),
    Unlist(ClientId),
    Post(Post),
    /// A sealed datagram from one client to another.
    Relay(ClientId, ClientId, &'a [u8]),

    /// The sender would hand this over: for a client, with its stay and where it looks from.
    Offer(Traveller, Attempt, Option<(Term, Option<Point>)>),
    Answer(Traveller, Attempt, bool),
    Withdraw(Traveller),
    Transfer(alloc::boxed::Box<Transfer>),
}
