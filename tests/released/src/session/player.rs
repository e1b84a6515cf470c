//! The game that each member plays: it joins, writes, sends and moves, and reports what it is told.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;

use fastrand::Rng;

use super::writes::Writes;
use crate::Verdict;
use crate::machines::{Event, Id, Peer, Setup};
use crate::mail::{self, LANES, Mail};
use crate::network::Node;
use crate::path::Paths;
use crate::release::Release;
use crate::stage::require;
use crate::tally::Tally;

/// What the players of one story share.
pub struct Game<'t> {
    pub setup: Setup,
    pub rng: Rng,
    pub tally: &'t Tally,
    pub mail: Mail,
    pub writes: Writes,
    pub paths: Paths,
    /// The release of every peer that there has been.
    pub releases: BTreeMap<Id, Release>,
    /// While this is set nothing has gone wrong, so no event may excuse a loss.
    pub is_calm: bool,
    /// Whether to write as much as the session takes, so that its log moves on quickly.
    pub is_flooding: bool,
}

#[derive(Clone, Copy)]
pub enum Entrance {
    Member(SocketAddr),
    Room(SocketAddr),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Outside,
    Joining,
    Seated,
    /// It is leaving or being kicked.
    Departing,
    Gone,
}

pub struct Player {
    pub node: Node,
    pub release: Release,
    pub peer: Box<dyn Peer>,
    pub phase: Phase,
    pub last_refusal: Option<String>,
    pub turns: u64,
    pub replacements: u64,
}

impl Player {
    pub fn new(node: Node, release: Release, peer: Box<dyn Peer>) -> Player {
        Player { node, release, peer, phase: Phase::Outside, last_refusal: None, turns: 0, replacements: 0 }
    }

    pub fn join(&mut self, entrance: Entrance) {
        match entrance {
            Entrance::Member(address) => self.peer.join(address),
            Entrance::Room(rendezvous) => self.peer.join_room(rendezvous),
        }
        self.phase = Phase::Joining;
    }

    pub fn read_events(&mut self, game: &mut Game<'_>) -> Verdict {
        while let Some(event) = self.peer.event() {
            self.on_event(game, &event).map_err(|cause| format!("{self} {cause}"))?;
        }
        Ok(())
    }

    fn on_event(&mut self, game: &mut Game<'_>, event: &Event) -> Verdict {
        let me = self.peer.id();
        let unprovoked = || format!("was told {event:x?} for no reason");
        match *event {
            Event::Joined => self.phase = Phase::Seated,
            Event::JoinFailed(ref reason) => {
                (self.phase, self.last_refusal) = (Phase::Outside, Some(reason.clone()));
                game.mail.excuse(me, |_| true);
            }
            Event::Left(ref reason) => {
                require(self.phase == Phase::Departing, || format!("is out of the session: {reason}"))?;
                self.phase = Phase::Gone;
            }
            Event::OtherLeft(member) | Event::LinkReset(member) => {
                require(!game.is_calm, unprovoked)?;
                game.mail.excuse(me, |other| other == member);
            }
            Event::Branched => {
                require(!game.is_calm, unprovoked)?;
                game.writes.on_branched();
            }
            Event::StateReplaced => {
                require(!game.is_calm, unprovoked)?;
                self.replacements += 1;
                game.mail.excuse(me, |_| true);
                game.writes.on_state_replaced(me);
            }
            Event::Message { from, lane, ref bytes } => {
                game.mail.receive((from, me, lane), bytes)?;
                game.tally.count(mail::delivery(lane), &[game.releases[&from], self.release]);
            }
            Event::Confirmed(write) => game.writes.on_confirmed(me, write),
            Event::Turn => self.turns += 1,
            Event::JoinRequested(_) | Event::Placed | Event::GroupChanged => unreachable!("only in worlds"),
        }
        Ok(())
    }

    pub fn play_frame(&mut self, game: &mut Game<'_>) {
        let (peer, rng) = (&mut *self.peer, &mut game.rng);
        peer.move_entities(&|entity| game.paths.pose(entity));
        if !game.paths.playing {
            return;
        }
        if let Some(to) = rng.choice(peer.others()).filter(|_| rng.bool()) {
            let lane = LANES[rng.usize(..LANES.len())];
            let len = mail::any_length(rng, peer.longest_message(lane));
            game.mail.post((peer.id(), to, lane), len, |bytes| peer.send(to, lane, bytes));
        }
        if game.is_flooding || rng.u8(..5) == 0 {
            // `Limits::SMALL` has room for one key for each member, and one to fight over.
            let key = format!("{}/{}", self.node, if game.setup.small { 0 } else { rng.u8(..16) });
            let len = if game.is_flooding { peer.longest_value() } else { rng.usize(4..=16) };
            game.writes.make(peer, key, len);
        }
        if rng.u8(..10) == 0 {
            peer.write_something(rng);
        }
    }
}

impl fmt::Display for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node {} ({}, {:x})", self.node, self.release, self.peer.id())
    }
}
