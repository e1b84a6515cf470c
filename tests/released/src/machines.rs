//! A release's machines, in types that belong to neither release. `glue` implements these traits.
//!
//! A call that a game would simply try again in a later frame says whether it was taken, or nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

/// A member, a client, an entity or a write.
pub type Id = u64;
/// Stands for a world's server where a client's id could be.
pub const SERVER: Id = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Security {
    Key,
    Open,
    TrustTransport,
}

/// What all the machines of one story are built with.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub security: Security,
    /// `Limits::SMALL`, as on a board, in place of the default.
    pub small: bool,
    pub token: bool,
    pub join_over_relay: bool,
    pub mixed_phase: bool,
}

/// One start of one device.
#[derive(Clone, Copy)]
pub struct Boot {
    pub device: usize,
    pub seed: u64,
    pub now: Duration,
}

pub trait Library {
    fn peer(&self, setup: Setup, boot: Boot) -> Box<dyn Peer>;
    fn rendezvous(&self, setup: Setup, boot: Boot) -> Box<dyn Machine>;
    fn server(&self, setup: Setup, boot: Boot) -> Box<dyn Server>;
    fn client(&self, setup: Setup, boot: Boot, id: Id) -> Box<dyn Client>;
}

pub enum Output {
    Datagram(SocketAddr, Vec<u8>),
    SleepUntil(Duration),
}

pub trait Machine {
    fn receive(&mut self, now: Duration, from: SocketAddr, bytes: &[u8]);
    fn poll(&mut self, now: Duration) -> Output;
}

/// The first channel of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Reliable,
    Urgent,
    Latest,
    Unreliable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub position: [f64; 3],
    pub velocity: [f32; 3],
    pub heading: f32,
    pub state: u8,
}

/// The events that the stories act on, from any kind of machine.
#[derive(Debug)]
pub enum Event {
    Joined,
    JoinFailed(String),
    Left(String),
    JoinRequested(Id),
    OtherLeft(Id),
    LinkReset(Id),
    Message { from: Id, lane: Lane, bytes: Vec<u8> },
    Confirmed(Id),
    Branched,
    StateReplaced,
    Turn,
    Placed,
    GroupChanged,
}

/// All that the members of a session must agree on.
#[derive(Debug, PartialEq)]
pub struct Ledger {
    pub host: Option<Id>,
    /// In host order, with slot and profile.
    pub roster: Vec<(Id, usize, Vec<u8>)>,
    pub table: BTreeMap<String, Vec<u8>>,
    pub group: Option<BTreeSet<Id>>,
    pub ready: BTreeSet<Id>,
    /// With owner and data.
    pub entities: BTreeMap<Id, (Id, Vec<u8>)>,
}

pub trait Peer: Machine {
    fn id(&self) -> Id;
    fn found(&mut self, room_at: Option<SocketAddr>);
    fn join(&mut self, member: SocketAddr);
    fn join_room(&mut self, rendezvous: SocketAddr);
    fn leave(&mut self);
    fn hand_over(&mut self, member: Id) -> bool;
    fn kick(&mut self, member: Id) -> bool;
    fn event(&mut self) -> Option<Event>;

    fn send(&mut self, to: Id, lane: Lane, bytes: &[u8]) -> bool;
    fn longest_message(&self, lane: Lane) -> usize;
    fn set(&mut self, key: &str, value: &[u8]) -> Option<Id>;
    fn longest_value(&self) -> usize;
    fn log_bytes(&self) -> usize;
    /// Makes one of the other kinds of write, whose only check is that all members apply it alike.
    fn write_something(&mut self, rng: &mut fastrand::Rng);
    /// Moves all its entities to where `path` says, and spawns one if it has none.
    fn move_entities(&mut self, path: &dyn Fn(Id) -> Pose);

    fn others(&self) -> Vec<Id>;
    fn host(&self) -> Option<Id>;
    fn ledger(&self) -> Ledger;
    fn pose(&self, entity: Id) -> Option<Pose>;
    fn is_relayed_to(&self, member: Id) -> bool;
    fn datagrams_relayed(&self) -> u64;
}

/// A world has one group in these stories.
pub trait Server: Machine {
    fn event(&mut self) -> Option<Event>;
    /// Accepts a client and spawns its character, unless it has gone again.
    fn admit(&mut self, client: Id, at: Pose);
    fn kick(&mut self, client: Id);
    fn set_grouped(&mut self, client: Id, grouped: bool);
    fn teleport(&mut self, client: Id, to: Pose);
    fn move_own_entity(&mut self, to: Pose);
    fn send(&mut self, to: Id, lane: Lane, bytes: &[u8]) -> bool;
    fn longest_message(&self, lane: Lane) -> usize;
    fn clients(&self) -> BTreeSet<Id>;
}

pub trait Client: Machine {
    fn join(&mut self, server: SocketAddr);
    fn leave(&mut self);
    fn event(&mut self) -> Option<Event>;
    fn move_character(&mut self, to: Pose);
    fn send(&mut self, to: Id, lane: Lane, bytes: &[u8]) -> bool;
    fn longest_message(&self, lane: Lane) -> usize;
    fn group(&self) -> BTreeSet<Id>;
    /// The entities in view, by owner.
    fn view(&self) -> BTreeMap<Id, Pose>;
    fn age_of_update_from(&self, owner: Id) -> Option<Duration>;
    fn is_relayed_to(&self, client: Id) -> bool;
}
