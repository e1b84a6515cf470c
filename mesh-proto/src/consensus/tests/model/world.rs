//! The state of all peers together, and what each action does to it.

use core::hash::{Hash, Hasher};
use std::vec::Vec;

use super::bounds::{ANY, Bounds, Budget, Sight};
use super::node::{Input, Node, PEERS};
use super::states::{Cause, Known, PacketId, StateId, States};
use crate::consensus::Role;
use crate::ledger::Term;

/// The first number is the peer that acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A packet and its reply. A joiner's request goes before them.
    Exchange(u8, u8),
    /// A packet whose reply is lost.
    Send(u8, u8),
    /// An exchange whose packet has room for only one entry.
    Trickle(u8, u8),
    /// A packet is held back, until `Release`.
    Delay(u8, u8),
    Release,
    Suspect(u8, u8),
    /// Both forget all that was said on their link.
    Reconnect(u8, u8),
    /// These peers, as bits, lose their host and say so to one that hears only them, which then stands.
    Claim(u8, u8),
    HandOver(u8, u8),
    Write(u8),
    Remove(u8, u8),
    /// To the peer's own seat, to its device's, or to a free one. It may not know yet that it needs one.
    Admit(u8, u8),
    /// The peer is gone, and its device is a joiner under the next free number.
    Reboot(u8),
    Goodbye(u8),
    /// One of two learns that the other is gone.
    Notice(u8, u8),
}

/// What the last action showed. It is no part of the state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sights(pub u16);

impl PartialEq for Sights {
    fn eq(&self, _: &Sights) -> bool {
        true
    }
}

impl Hash for Sights {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct World {
    pub peers: [Option<StateId>; PEERS],
    /// How many numbers have been given out, and the first peer that ran on each one's device.
    pub count: u8,
    pub devices: [u8; PEERS],
    pub budget: Budget,
    /// The link on which a packet was held back, and the packet until it arrives.
    pub delayed: Option<(u8, u8, Option<PacketId>)>,
    /// From entry 2 on: the hash of what was first applied there, and in which term.
    pub history: Vec<(u64, Term)>,
    pub hosts: Vec<(Term, u8)>,
    /// The last term taken out of `hosts`, because one of two went on without its host and never heard of it.
    pub unheard: Option<Term>,
    pub has_diverged: bool,
    pub sights: Sights,
}

/// A world that is being changed.
pub struct Play<'a> {
    pub world: World,
    pub states: &'a mut States,
    pub bounds: &'a Bounds,
}

impl Budget {
    /// What an action is paid from, unless it is free.
    pub fn purse(&mut self, action: Action) -> Option<&mut u8> {
        Some(match action {
            Action::Exchange(..) | Action::Release | Action::Notice(..) => return None,
            Action::Send(..) | Action::Trickle(..) => &mut self.losses,
            Action::Delay(..) => &mut self.delays,
            Action::Suspect(..) | Action::Reconnect(..) => &mut self.suspicions,
            Action::Claim(..) => &mut self.claims,
            Action::HandOver(..) => &mut self.handovers,
            Action::Write(_) => &mut self.writes,
            Action::Remove(..) => &mut self.removals,
            Action::Admit(..) => &mut self.admissions,
            Action::Reboot(_) => &mut self.reboots,
            Action::Goodbye(_) => &mut self.goodbyes,
        })
        .filter(|left| **left != ANY)
    }
}

impl World {
    /// A session at rest, in which all hear all, and then the opening.
    pub fn new(states: &mut States, bounds: &Bounds) -> World {
        let mut play = Play { world: World::default(), states, bounds };
        (0..bounds.seats + bounds.joiners).for_each(|device| play.boot(device));
        play.world.hosts.push((play.node(0).unwrap().consensus.election.term, 0));
        for last in 1..bounds.seats {
            play.act(Action::Admit(0, last)).unwrap();
            for (a, b) in (0..5).flat_map(|_| (0..=last).flat_map(|a| (a + 1..=last).map(move |b| (a, b)))) {
                play.act(Action::Exchange(a, b)).unwrap();
            }
        }
        let seated = (0..bounds.seats).map(|peer| play.node(peer).unwrap().consensus.present().len());
        assert!(seated.eq((0..bounds.seats).map(|_| usize::from(bounds.seats))));
        for &action in bounds.opening {
            play.act(action).unwrap_or_else(|| panic!("{action:?} is refused"));
        }
        World { budget: bounds.budget, sights: Sights(0), ..play.world }
    }

    pub fn living<'a>(&self, states: &'a States) -> impl Iterator<Item = &'a Known> + Clone + use<'a> {
        self.peers.into_iter().flatten().map(|state| &states.known[state as usize])
    }
}

impl Play<'_> {
    fn known(&self, peer: u8) -> Option<&Known> {
        Some(&self.states.known[self.world.peers[usize::from(peer)]? as usize])
    }

    fn node(&self, peer: u8) -> Option<&Node> {
        self.known(peer).map(|known| &known.node)
    }

    fn term(&self, peer: u8) -> Option<Term> {
        self.node(peer).map(|node| node.consensus.election.term)
    }

    fn boot(&mut self, device: u8) {
        let number = self.world.count;
        self.world.peers[usize::from(number)] =
            Some(self.states.add(Node::new(number, self.bounds), self.bounds));
        self.world.devices[usize::from(number)] = device;
        self.world.count += 1;
    }

    fn step(&mut self, peer: u8, cause: Cause) -> Option<()> {
        let world = &mut self.world;
        let (state, effects) = self.states.step(world.peers[usize::from(peer)]?, cause, self.bounds)?;
        world.peers[usize::from(peer)] = Some(state);
        world.sights.0 |= effects.sights;
        for (index, entry, term) in effects.applied {
            match world.history.get(index as usize - 2) {
                Some(&(first, _)) => world.has_diverged |= first != entry,
                None => world.history.push((entry, term)),
            }
        }
        if let Some(term) = effects.won {
            world.sights.0 |= u16::from(world.unheard == Some(term)) << Sight::TermUsedAgain as u16;
            world.hosts.push((term, peer));
            world.hosts.sort();
        }
        Some(())
    }

    fn input(&mut self, peer: u8, input: Input) -> Option<()> {
        self.step(peer, Cause::Input(input))
    }

    fn packet(&self, from: u8, to: u8) -> Option<PacketId> {
        self.known(from).map(|known| known.outbox[usize::from(to)])
    }

    fn deliver(&mut self, from: u8, to: u8, packet: PacketId) -> Option<()> {
        let overtakes = self.world.delayed.is_some_and(|(a, b, _)| (a, b) == (from, to));
        self.step(to, Cause::Packet { packet, overtakes, is_late: false })
    }

    fn send(&mut self, from: u8, to: u8) -> Option<()> {
        self.deliver(from, to, self.packet(from, to)?)
    }

    /// Returns `None` if the action is not possible.
    pub fn act(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Exchange(a, b) => {
                if !self.node(b)?.consensus.is_seated() {
                    self.send(b, a)?;
                }
                self.send(a, b)?;
                self.send(b, a)
            }
            Action::Send(a, b) => self.send(a, b),
            Action::Trickle(a, b) => {
                let packet = self.states.cut_short(self.packet(a, b)?)?;
                self.deliver(a, b, packet)?;
                self.send(b, a)
            }
            Action::Delay(a, b) => {
                self.world.delayed.replace((a, b, self.packet(a, b))).is_none().then_some(())
            }
            Action::Release => {
                let (_, to, packet) = self.world.delayed.as_mut()?;
                let (to, packet) = (*to, packet.take()?);
                self.step(to, Cause::Packet { packet, overtakes: false, is_late: true })
            }
            Action::Suspect(a, b) => self.input(a, Input::Suspect(1 << b)),
            Action::Reconnect(a, b) => {
                self.world.delayed.take_if(|&mut (from, to, _)| [(a, b), (b, a)].contains(&(from, to)));
                self.input(a, Input::Reconnect(b))?;
                self.input(b, Input::Reconnect(a))
            }
            Action::Claim(a, voters) => self.claim(a, voters),
            Action::HandOver(a, b) => self.input(a, Input::HandOver(b)),
            Action::Write(a) => self.input(a, Input::Write),
            Action::Remove(a, b) => self.input(a, Input::Remove(b)),
            Action::Admit(a, b) => self.admit(a, b),
            Action::Reboot(a) => {
                self.boot(self.world.devices[usize::from(a)]);
                self.act(Action::Goodbye(a))
            }
            Action::Goodbye(a) => self.world.peers[usize::from(a)].take().map(drop),
            Action::Notice(a, b) => {
                let known = self.term(a)?;
                let unheard = self.world.hosts.extract_if(.., |&mut (term, host)| host == b && term > known);
                self.world.unheard = self.world.unheard.max(unheard.last().map(|(term, _)| term));
                self.input(a, Input::Gone(b))
            }
        }
    }

    fn claim(&mut self, claimant: u8, voters: u8) -> Option<()> {
        let voters = (0..self.world.count).filter(|peer| voters >> peer & 1 != 0);
        let before = self.term(claimant)?;
        let has_stood = |play: &Self| {
            let it = &play.node(claimant).unwrap().consensus.election;
            it.term > before && matches!(it.role, Role::Candidate | Role::Host(_))
        };
        self.input(claimant, Input::Suspect(u8::MAX))?;
        for voter in voters.clone() {
            let it = &self.node(voter)?.consensus;
            let leaders = it
                .peers
                .iter()
                .enumerate()
                .filter(|(_, peer)| peer.state.is_some_and(|state| state.slot == it.election.term.slot));
            self.input(voter, Input::Suspect(leaders.map(|(peer, _)| 1 << peer).sum()))?;
            self.send(voter, claimant)?;
        }
        for voter in voters {
            if !has_stood(self) && self.term(voter) < self.term(claimant) {
                self.act(Action::Exchange(claimant, voter))?;
            }
        }
        if !has_stood(self) {
            self.input(claimant, Input::Timeout)?;
        }
        has_stood(self).then_some(())
    }

    fn admit(&mut self, host: u8, peer: u8) -> Option<()> {
        let (attempt, it, devices) = (self.node(peer)?.attempt, self.node(host)?, self.world.devices);
        let roster = &it.consensus.ledger.roster;
        let mut on_device =
            (0..self.world.count).filter(|&it| devices[usize::from(it)] == devices[usize::from(peer)]);
        let Some((former, slot)) = on_device.find_map(|former| Some((former, it.slot_of(former)?))) else {
            return self.input(host, Input::Admit { peer, attempt, slot: roster.free_seat(5)? });
        };
        if former != peer {
            self.input(host, Input::Suspect(1 << former))?;
        } else if roster.seat(slot)?.attempt == attempt {
            return None;
        }
        self.input(host, Input::Admit { peer, attempt, slot })
    }
}
