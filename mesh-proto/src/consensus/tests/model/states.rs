//! Every state that any one peer has been in, and each step between two of them, worked out once.
//!
//! Peers have far fewer states than the session has, so the search is mostly look-ups.

use core::fmt::{self, Debug, Write};
use core::hash::{Hash, Hasher};
use std::collections::HashMap;
use std::hash::DefaultHasher;
use std::vec::Vec;

use super::bounds::Bounds;
use super::node::{Effects, Input, Node, PEERS};
use super::packet::Sent;
use crate::base::{Slot, fingerprint};
use crate::consensus::{Role, VoterState};
use crate::ledger::{Index, Term};

pub type StateId = u32;
pub type PacketId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Input(Input),
    /// `overtakes` if it was sent after a packet that was held back on its link.
    Packet {
        packet: PacketId,
        overtakes: bool,
        is_late: bool,
    },
}

pub struct Known {
    pub node: Node,
    pub outbox: [PacketId; PEERS],
    /// A hash of its ledger, and of each entry that it keeps.
    pub ledger: u64,
    pub entries: Vec<u64>,
}

#[derive(Default)]
pub struct States {
    pub known: Vec<Known>,
    packets: Vec<Sent>,
    state_ids: HashMap<u64, StateId>,
    packet_ids: HashMap<u64, PacketId>,
    steps: HashMap<(StateId, Cause), Option<(StateId, Effects)>>,
}

#[derive(Default)]
struct Digest(DefaultHasher);

impl Write for Digest {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write(text.as_bytes());
        Ok(())
    }
}

impl Digest {
    /// Goes by `Debug`, which reaches private fields, and any that are added later.
    fn show(&mut self, value: impl Debug) {
        write!(self, "{value:?}").unwrap();
    }

    fn add(&mut self, value: impl Hash) {
        value.hash(&mut self.0);
    }
}

impl States {
    pub fn add(&mut self, node: Node, bounds: &Bounds) -> StateId {
        let outbox = node.outbox(bounds.level).map(|sent| self.add_packet(sent));
        let (it, bytes) = (&node.consensus, &mut [0; 1024]);
        let len = it.ledger.save(Term::default(), Index::ZERO, bytes).unwrap();
        let mut digest = Digest::default();
        digest.add(&bytes[..len]);
        let ledger = digest.0.finish();
        digest.add(outbox);
        describe(&node, &mut digest);
        *self.state_ids.entry(digest.0.finish()).or_insert_with(|| {
            let log = &node.consensus.log;
            let kept = (log.base.index.0..log.end().0).map(|before| log.body(Index(before + 1)).unwrap());
            let entries = kept.map(|body| u64::from_le_bytes(fingerprint(body))).collect();
            self.known.push(Known { node, outbox, ledger, entries });
            self.known.len() as StateId - 1
        })
    }

    fn add_packet(&mut self, sent: Sent) -> PacketId {
        let mut digest = Digest::default();
        digest.add((sent.from, sent.number, sent.request, sent.removal));
        sent.frames.iter().for_each(|(kind, body)| digest.add((kind.0, body)));
        *self.packet_ids.entry(digest.0.finish()).or_insert_with(|| {
            self.packets.push(sent);
            self.packets.len() as PacketId - 1
        })
    }

    pub fn cut_short(&mut self, packet: PacketId) -> Option<PacketId> {
        self.packets[packet as usize].cut_short().map(|sent| self.add_packet(sent))
    }

    pub fn step(&mut self, from: StateId, cause: Cause, bounds: &Bounds) -> Option<(StateId, Effects)> {
        if let Some(step) = self.steps.get(&(from, cause)) {
            return step.clone();
        }
        let mut node = self.known[from as usize].node.clone();
        let effects = match cause {
            Cause::Input(input) => node.take(input, bounds),
            Cause::Packet { packet, overtakes, is_late } => {
                let sent = &self.packets[packet as usize];
                Some(node.receive(sent, sent.number + u64::from(overtakes), is_late, bounds))
            }
        };
        let step = effects.map(|effects| (self.add(node, bounds), effects));
        self.steps.insert((from, cause), step.clone());
        step
    }
}

/// All that bears on a peer's future, beside its ledger and its outbox, which shows the snapshots that it
/// serves. The quorum is left out, since each update counts it anew.
fn describe(node: &Node, digest: &mut Digest) {
    let (it, log) = (&node.consensus, &node.consensus.log);
    digest.add((node.number, node.hears, &node.gone, node.attempt, node.seatings));
    digest.add((log.base.term, log.base.index, log.committed, log.applied));
    (log.base.index.0..log.end().0).for_each(|before| digest.add(log.record(Index(before + 1))));
    digest.show((it.own.status, &it.election, it.receiver, it.snapshot.source(), it.unresolved()));
    if it.is_host() {
        digest.add((it.leader.first_entry(), it.leader.may_change_roster(log)));
        (0..5).for_each(|slot| digest.add(it.leader.unapplied(Slot(slot))));
    }
    for peer in it.peers.iter() {
        // The packet that makes a peer responsive again also says what it is doing by then.
        let silent = |state| VoterState { term: Term::default(), role: Role::Hostless, ..state };
        let state = if peer.responsive { peer.state } else { peer.state.map(silent) };
        digest.add(state.map(|state| (state.slot, state.admitted, state.term)));
        digest.show((state.map(|state| state.role), peer.state_packet, peer.seated_in));
        // Progress counts only in its own term.
        digest.show(peer.sender.progress(it.epoch()).map(|_| peer.sender));
        digest.show((peer.snapshot.need() != Default::default()).then_some(peer.snapshot));
    }
}
