//! What a simulation of sessions holds. The other files of this module are its methods.

use std::collections::BTreeMap;
use std::time::Duration;

use mesh_proto::{Address, Event, Rendezvous, RendezvousSettings, Session, Settings, WriteId};

use crate::check::Checker;
use crate::net::Driver;
use crate::node::Node;
use crate::timeline::Timeline;

/// Real sessions on a simulated network, in virtual time.
///
/// The checker watches every step: read [`Sim::violations`] at the end of a test.
pub struct Sim<G = ()> {
    pub(crate) seed: u64,
    pub(crate) driver: Driver,
    /// By node.
    pub(crate) devices: Vec<Device>,
    /// The nodes that run a rendezvous.
    pub(crate) servers: BTreeMap<Node, Server>,
    pub(crate) checker: Checker,
    pub(crate) timeline: Timeline,
    pub(super) game: G,
    /// The microseconds between the game's frames.
    pub(super) tick: Option<u64>,
    pub(super) keeps_events: bool,
    /// The buffer that events borrow.
    pub(super) payload: Vec<u8>,
    #[cfg(feature = "record")]
    pub(super) recordings: Option<Vec<(Node, crate::tape::Tape)>>,
}

/// A node's session, and what its game loop keeps.
pub(crate) struct Device {
    pub settings: Settings,
    /// `None` while it is switched off. It is boxed because it is taken out each time that it is driven.
    pub session: Option<Box<Session<'static>>>,
    pub boots: u64,
    /// The addresses that a scenario has it offer at each boot.
    pub offers: Vec<Address>,
    /// Answers joiners in the game's place, if a scenario screens them.
    pub screener: Option<Screener>,
    /// The writes that a scenario has made, such as opening a room. The game is not told how they end.
    pub scenario_writes: Vec<WriteId>,
    /// The true time, in microseconds, until which its game reads no events.
    pub reader_stalled_until: u64,
    pub events: Vec<(Duration, Event<'static>)>,
}

/// How a scenario answers joiners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Screener {
    RejectsSome,
    AcceptsAll,
}

impl Device {
    pub fn new(settings: &Settings) -> Device {
        Device {
            settings: settings.clone(),
            session: None,
            boots: 0,
            screener: None,
            offers: Vec::new(),
            scenario_writes: Vec::new(),
            reader_stalled_until: 0,
            events: Vec::new(),
        }
    }

    pub fn fork(&self) -> Device {
        Device {
            settings: self.settings.clone(),
            session: self.session.as_ref().map(|session| Box::new(session.fork())),
            offers: self.offers.clone(),
            scenario_writes: self.scenario_writes.clone(),
            events: self.events.clone(),
            ..*self
        }
    }
}

pub(crate) struct Server {
    pub settings: RendezvousSettings,
    /// `None` while it is switched off.
    pub machine: Option<Box<Rendezvous<'static>>>,
}

impl Clone for Server {
    fn clone(&self) -> Server {
        Server { settings: self.settings, machine: self.machine.as_ref().map(|it| Box::new(it.fork())) }
    }
}
