//! Watches each session after every change, and each event that its game reads.

use std::time::Duration;

use mesh_proto::testing::{Inside, Part, Step};
use mesh_proto::{EntityId, Event, JoinFailure, LeaveReason, PeerId, Session, SessionTime};
use rustc_hash::{FxHashMap, FxHashSet};

use super::event_view::EventView;
use crate::node::Node;
use crate::violation::{Guarantee, RarePaths, Violation};

/// A branch, and a term within it.
type BranchTerm = (u32, (u32, u8));

/// What the checker remembers of one boot of one node.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeRecord {
    id: PeerId,
    inside: Option<Inside>,
    time: SessionTime,
    /// One bit for each node from which a datagram has arrived, and the peers ever linked to.
    heard: u128,
    linked: FxHashSet<PeerId>,
    epochs: FxHashMap<EntityId, u64>,
    /// The members that it has been told of, which it would search for after a split.
    pub known_members: FxHashSet<PeerId>,
    /// Whether its last merge failed because the other branch was full.
    pub merge_was_full: bool,
    /// Whether an earlier join ended with no answer, and so may have been admitted unawares.
    maybe_admitted: bool,
    round: u64,
    relayed: u64,
    /// The count of takeovers when its join began, to tell whether one happened during it.
    takeovers_at_join: Option<u64>,
    pub event_view: EventView,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Checker {
    pub now: Duration,
    pub violations: Vec<Violation>,
    pub rare_paths: RarePaths,
    pub records: Vec<NodeRecord>,
    /// Recent turns, with their rounds.
    pub turns: Vec<(Node, u64)>,
    nodes: FxHashMap<PeerId, Node>,
    entries: FxHashMap<(u32, u64), u64>,
    hosts: FxHashMap<BranchTerm, PeerId>,
    /// Who has said, in which branch and under which term number, that the host is lost.
    said_lost: FxHashSet<(u32, u32, PeerId)>,
    handed_over: FxHashSet<(u32, u32)>,
    refused: FxHashSet<PeerId>,
    /// Empty between observations, and kept for its capacity.
    steps: Vec<Step>,
}

impl Checker {
    pub fn add(&mut self, violation: Violation) {
        if self.violations.len() < 8 && self.violations.iter().all(|known| known.detail != violation.detail) {
            self.violations.push(violation);
        }
    }

    pub fn report(&mut self, guarantee: Guarantee, nodes: &[Node], detail: String) {
        self.add(Violation { at: self.now, ..Violation::of(guarantee, nodes, detail) });
    }

    pub fn node_of(&self, id: PeerId) -> Option<Node> {
        self.nodes.get(&id).copied()
    }

    /// Starts watching a node afresh.
    pub fn on_start(&mut self, node: Node, session: &mut Session<'_>) {
        self.records.resize(self.records.len().max(node.0 + 1), NodeRecord::default());
        self.records[node.0] = NodeRecord { id: session.id(), ..NodeRecord::default() };
        self.nodes.insert(session.id(), node);
        session.drain_steps().for_each(drop);
    }

    pub fn on_delivery(&mut self, sender: Option<Node>, to: Node) {
        self.records[to.0].heard |= sender.map_or(0, |sender| 1 << (sender.0 % 128));
    }

    /// Looks at a session that may have changed.
    pub fn observe(&mut self, node: Node, session: &mut Session<'_>) {
        let (inside, record) = (session.inside(), &mut self.records[node.0]);
        let before = std::mem::replace(&mut record.inside, inside);
        let relayed = session.stats().relayed;
        self.rare_paths.relayed += relayed - std::mem::replace(&mut record.relayed, relayed);
        if !session.is_idle() && inside.is_none_or(|inside| inside.merging) {
            record.linked.extend(session.linked());
            record.takeovers_at_join.get_or_insert(self.rare_paths.takeovers);
            self.refused.remove(&session.id());
        }
        // One whose join failed may go on to found a session of its own.
        if before.is_none() && inside.is_some_and(|it| it.part == Part::Hosting && it.admitted == 1) {
            self.refused.remove(&session.id());
        }
        let seating = |inside: Inside| (inside.admitted, inside.seatings);
        let same_seating = before.map(seating) == inside.map(seating);
        if !same_seating {
            record.epochs.clear();
        }
        let time = session.time();
        if time < std::mem::replace(&mut record.time, time) && same_seating {
            self.report(Guarantee::Events, &[node], "session time ran backwards".into());
        }
        self.steps.extend(session.drain_steps());
        for at in 0..self.steps.len() {
            self.on_step(node, session, self.steps[at]);
        }
        self.steps.clear();
        if let Some(inside) = inside.filter(|_| before != inside) {
            if before.is_some_and(|before| same_seating && inside.applied < before.applied) {
                self.report(Guarantee::G4, &[node], "an applied entry was undone".into());
            }
            self.on_election(node, session, before.filter(|_| same_seating), inside);
        }
    }

    fn on_step(&mut self, node: Node, session: &Session<'_>, step: Step) {
        match step {
            Step::Applied { branch, index, entry } => {
                if *self.entries.entry((branch, index)).or_insert(entry) != entry {
                    self.report(Guarantee::G4, &[node], format!("entry {index} differs within a branch"));
                }
            }
            Step::CaughtUp => self.rare_paths.snapshots += 1,
            Step::Updated { entity, epoch, .. } => {
                if self.records[node.0].epochs.insert(entity, epoch).is_some_and(|latest| latest > epoch) {
                    self.report(Guarantee::G7, &[node], format!("{entity} took an earlier owner's update"));
                }
            }
            Step::Admitting { joiner } => self.on_admitting(node, session, joiner),
        }
    }

    fn on_admitting(&mut self, host: Node, session: &Session<'_>, id: PeerId) {
        let (Some(joiner), Some(inside)) = (self.node_of(id), session.inside()) else { return };
        let record = &self.records[joiner.0];
        // A joiner that has rebooted since its report has left no trace to check.
        if record.id != id {
            return;
        }
        let may_relay = session.rules().join_over_relay || record.inside.is_some();
        let missed = session.members().find(|member| {
            let direct = self.node_of(member.id).is_some_and(|node| record.heard >> (node.0 % 128) & 1 == 1);
            let reached = record.linked.contains(&member.id) && (direct || may_relay);
            inside.responsive >> member.slot.index() & 1 == 1 && member.id != id && !reached
        });
        if let Some(member) = missed {
            self.report(
                Guarantee::G1,
                &[host, joiner],
                format!("admitted without a round trip with {}", member.id),
            );
        }
    }

    fn on_election(&mut self, node: Node, session: &Session<'_>, before: Option<Inside>, now: Inside) {
        let (me, number) = (session.id(), now.term.0);
        if matches!(now.part, Part::Lost | Part::Yielding) {
            self.said_lost.insert((now.branch, number, me));
        }
        if now.part == Part::Yielding {
            self.handed_over.insert((now.branch, number));
        }
        if now.part == Part::Hosting && *self.hosts.entry((now.branch, now.term)).or_insert(me) != me {
            self.report(Guarantee::G3, &[node], format!("term {:?} has two hosts", now.term));
        }
        let Some(before) = before else { return };
        let forked = now.branch != before.branch;
        if now.part == Part::Hosting {
            self.rare_paths.branches += u64::from(forked);
            self.rare_paths.takeovers += u64::from(before.part != Part::Hosting);
        }
        if now.term == before.term || !matches!(now.part, Part::Claiming | Part::Hosting) || forked {
            return;
        }
        let said = |id: PeerId| id == me || self.said_lost.contains(&(now.branch, number - 1, id));
        let roster = session.members().count();
        let present = || session.members().filter(|member| now.present >> member.slot.index() & 1 == 1);
        // With no majority, a claim can only lead to a fork, or to the host of a pair whose other is gone.
        let enough = 2 * present().count() > roster || now.part == Part::Claiming || roster <= 2;
        let justified = self.handed_over.contains(&(now.branch, number - 1))
            || (enough && present().all(|it| said(it.id)));
        if !justified {
            self.report(Guarantee::G3, &[node], format!("claimed term {number} while a member had a host"));
        }
    }

    pub fn on_event(&mut self, node: Node, session: &Session<'_>, event: &Event<'_>) {
        let record = &mut self.records[node.0];
        let coherent = record.event_view.apply(session.id(), event);
        match *event {
            Event::Joined { .. } | Event::StateReplaced => {
                let overtaken =
                    record.takeovers_at_join.take().is_some_and(|since| since != self.rare_paths.takeovers);
                self.rare_paths.takeovers_during_join += u64::from(overtaken);
                self.rare_paths.merges += u64::from(*event == Event::StateReplaced);
                record.merge_was_full = false;
            }
            Event::JoinFailed { reason, .. } if session.is_idle() => {
                record.takeovers_at_join = None;
                // A joiner that lost touch or gave up cannot know what the host went on to do.
                let unanswered = [
                    JoinFailure::NoAnswer,
                    JoinFailure::NoHost,
                    JoinFailure::TimedOut,
                    JoinFailure::Cancelled,
                ];
                if !unanswered.contains(&reason) && record.known_members.is_empty() && !record.maybe_admitted
                {
                    self.refused.insert(session.id());
                }
                record.maybe_admitted |= unanswered.contains(&reason);
                if session.linked().next().is_some() {
                    self.report(Guarantee::G1, &[node], "a failed join left a link open".into());
                }
            }
            Event::MergeFailed { reason } => record.merge_was_full = reason == JoinFailure::Full,
            Event::MemberJoined { member, .. } => {
                record.known_members.insert(member);
                if self.refused.contains(&member) {
                    self.report(Guarantee::G1, &[node], format!("{member} was refused and is in the roster"));
                }
            }
            Event::MemberLeft { reason: LeaveReason::Rebooted, .. } => self.rare_paths.reclaimed_seats += 1,
            Event::MemberLeft { member, reason: LeaveReason::Left | LeaveReason::Kicked } => {
                _ = record.known_members.remove(&member)
            }
            Event::Left { .. } => {
                (record.known_members, record.maybe_admitted) = (FxHashSet::default(), true)
            }
            Event::LinkReset { .. } => self.rare_paths.link_resets += 1,
            Event::Turn { round } => {
                let last = std::mem::replace(&mut record.round, round);
                self.rare_paths.skipped_turns += u64::from(last > 0 && round > last + 1);
                if self.turns.len() >= 4096 {
                    self.turns.drain(..2048);
                }
                self.turns.push((node, round));
                if round <= last {
                    self.report(Guarantee::G6, &[node], format!("round {round} came after {last}"));
                }
            }
            _ => {}
        }
        if let Err(detail) = coherent {
            self.report(Guarantee::Events, &[node], format!("{detail}: {event:?}"));
        }
    }
}
