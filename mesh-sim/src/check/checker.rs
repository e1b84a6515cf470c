//! Watches each session after every change, and each event that its game reads.

use std::time::Duration;

use mesh_proto::testing::{Inside, Part, Step};
use mesh_proto::{EntityId, Event, JoinFailure, LeaveReason, PeerId, Session, SessionTime, Settings};
use rustc_hash::{FxHashMap, FxHashSet};

use super::absences::Absences;
use super::admissions::Reach;
use super::elections::{Elections, Exceptions};
use super::event_view::EventView;
use super::identities::Identities;
use super::observation::Observation;
use crate::node::Node;
use crate::violation::{Guarantee, RarePaths, Violation};

/// A running member is driven more often than this, so a longer gap is a stall.
const STALL: Duration = Duration::from_millis(300);

/// What the checker remembers of one boot of one node.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeRecord {
    /// The members that it has been told of, which it would search for after a split.
    pub known_members: FxHashSet<PeerId>,
    /// Whether the other branch turned down its last merge, as full, closed or unwanted.
    pub merge_was_refused: bool,
    pub event_view: EventView,
    /// Whether its game has left events unread, so that the next ones may be old.
    pub reads_late: bool,
    id: PeerId,
    drop_after: Duration,
    /// `None` while it is no member.
    last: Option<Observation>,
    observed_at: Option<Duration>,
    /// The sum of its stalls.
    stalled: Duration,
    minority_since: Option<Duration>,
    /// How often its game has had it become a member.
    memberships: u32,
    time: SessionTime,
    reach: Reach,
    epochs: FxHashMap<EntityId, u64>,
    /// Whether an earlier join ended with no answer, and so may have been admitted unawares.
    maybe_admitted: bool,
    /// When a host first appended its admission.
    admitted_at: Option<Duration>,
    /// The branch in which one last did.
    admitted_in: Option<u32>,
    round: u64,
    relayed: u64,
    /// The count of takeovers when its join began, to tell whether one happened during it.
    takeovers_at_join: Option<u64>,
}

impl NodeRecord {
    /// Its hidden state when it was last driven.
    pub fn inside(&self) -> Option<&Inside> {
        self.last.as_ref().map(|it| &it.inside)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Checker {
    pub now: Duration,
    /// How many times longer than by default a game has members wait for one that is silent.
    pub slowness: f64,
    pub violations: Vec<Violation>,
    pub rare_paths: RarePaths,
    /// Those that have had a merge turned down, however their retries have ended.
    pub told_of_refusal: FxHashSet<PeerId>,
    pub records: Vec<NodeRecord>,
    /// Recent turns, with their rounds.
    pub turns: Vec<(Node, u64)>,
    /// When each branch was made.
    pub forks: Vec<Duration>,
    pub absences: Absences,
    pub identities: Identities,
    /// Whether the scenario bans, and so no game is taken to lift a ban.
    pub keeps_bans: bool,
    nodes: FxHashMap<PeerId, Node>,
    entries: FxHashMap<(u32, u64), u64>,
    elections: Elections,
    refused: FxHashSet<PeerId>,
    /// Who was kicked from which branch, during its first membership.
    kicked: FxHashSet<(PeerId, u32)>,
    /// Everyone that was kicked at all.
    pub ever_kicked: FxHashSet<PeerId>,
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
    pub fn on_start(&mut self, node: Node, session: &mut Session<'_>, settings: &Settings) {
        let drop_after = settings.timing.drop_after;
        self.records.resize(self.records.len().max(node.0 + 1), NodeRecord::default());
        self.records[node.0] = NodeRecord { id: session.id(), drop_after, ..NodeRecord::default() };
        self.nodes.insert(session.id(), node);
        self.identities.on_start(session);
        session.drain_steps().for_each(drop);
    }

    pub fn on_delivery(&mut self, sender: Option<Node>, to: Node) {
        if let Some(sender) = sender {
            self.records[to.0].reach.on_datagram(sender, self.now);
        }
    }

    /// Looks at a session that may have changed.
    pub fn observe(&mut self, node: Node, session: &mut Session<'_>) {
        let inside = session.inside();
        self.records[node.0].maybe_admitted |= inside.is_none() && self.asks_elsewhere(node, session);
        let record = &mut self.records[node.0];
        let before = record.inside().copied();
        let gap = self.now - record.observed_at.replace(self.now).unwrap_or(self.now);
        if gap > STALL {
            record.stalled += gap;
        }
        let relayed = session.stats().relayed;
        self.rare_paths.relayed += relayed - std::mem::replace(&mut record.relayed, relayed);
        if !session.is_idle() && inside.is_none_or(|inside| inside.merging) {
            record.reach.on_joining(self.now, inside.is_some(), session.linked());
            record.takeovers_at_join.get_or_insert(self.rare_paths.takeovers);
            self.refused.remove(&session.id());
        } else {
            record.reach.on_not_joining(self.now);
        }
        // One whose join failed may go on to found a session of its own.
        if before.is_none() && inside.is_some_and(|it| it.part == Part::Hosting && it.admitted == 1) {
            self.refused.remove(&session.id());
        }
        record.memberships += u32::from(before.is_none() && inside.is_some());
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
        if before != inside {
            if let Err(detail) = self.identities.observe(session) {
                self.report(Guarantee::G13, &[node], detail);
            }
            let now = inside.map(|inside| Observation::of(session, inside, self.now));
            let before = self.records[node.0].last.take().filter(|_| same_seating);
            if let Some(now) = &now {
                self.on_change(node, session, before.as_ref(), now);
            }
            self.records[node.0].last = now;
        }
        let since = &mut self.records[node.0].minority_since;
        *since = (inside.is_some() && !session.has_majority()).then(|| since.unwrap_or(self.now));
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
            Step::Admitting { joiner } => {
                if let Err(detail) = self.identities.on_admitting(session, joiner) {
                    self.report(Guarantee::G13, &[node], detail);
                }
                self.on_admitting(node, session, joiner);
            }
        }
    }

    fn on_admitting(&mut self, host: Node, session: &Session<'_>, id: PeerId) {
        let (Some(joiner), Some(inside)) = (self.node_of(id), session.inside()) else { return };
        let record = &self.records[joiner.0];
        // A joiner that has rebooted since its report has left no trace to check.
        if record.id != id {
            return;
        }
        let may_relay = session.rules().join_over_relay;
        let remembers_all = self.ever_kicked.len() < session.limits().members.into();
        let was_kicked =
            record.last.is_some() && record.memberships == 1 && self.kicked.contains(&(id, inside.branch));
        let admitting = Observation::of(session, inside, self.now);
        let others = admitting.members_in(inside.responsive).filter(|&member| member != id);
        let others: Vec<_> = others.map(|member| (member, self.node_of(member))).collect();
        if !record.reach.covers(&others, may_relay, (self.now, self.records[host.0].stalled)) {
            self.report(
                Guarantee::G1,
                &[host, joiner],
                "admitted without a round trip with every member".into(),
            );
        }
        if was_kicked && remembers_all {
            self.report(Guarantee::G1, &[host, joiner], "a kicked member came back by itself".into());
        }
        self.records[joiner.0].admitted_at.get_or_insert(self.now);
        self.records[joiner.0].admitted_in = Some(inside.branch);
    }

    /// Whether a joiner has lost touch with the session that admitted it, and now asks another, as `participate` does.
    fn asks_elsewhere(&self, node: Node, session: &Session<'_>) -> bool {
        let mut linked = session.linked().filter_map(|peer| self.records[self.node_of(peer)?.0].inside());
        let admitted_in = self.records[node.0].admitted_in;
        admitted_in.is_some_and(|branch| linked.any(|it| it.part == Part::Hosting && it.branch != branch))
    }

    /// Whether anything that a peer has done could make another member of `branch` think that it has left.
    fn may_have_left(records: &[NodeRecord], id: PeerId, branch: u32) -> bool {
        let inside = records.iter().find(|record| record.id == id).and_then(NodeRecord::inside);
        inside.is_none_or(|it| {
            it.branch != branch || it.parent.is_some() || it.seatings > 1 || it.leaving || it.out
        })
    }

    fn on_change(
        &mut self,
        node: Node,
        session: &Session<'_>,
        before: Option<&Observation>,
        now: &Observation,
    ) {
        let (records, record) = (&self.records, &self.records[node.0]);
        let exceptions = Exceptions {
            on_split: session.rules().on_split,
            branch_after: session.rules().branch_after.unwrap_or(record.drop_after),
            minority_since: record.minority_since,
            may_have_left: &|id, branch| Self::may_have_left(records, id, branch),
        };
        if let Err(detail) = self.elections.on_change(before, now, &exceptions) {
            self.report(Guarantee::G3, &[node], detail);
        }
        let Some((before, now)) = before.map(|before| (before.inside, now.inside)) else { return };
        if now.applied < before.applied {
            self.report(Guarantee::G4, &[node], "an applied entry was undone".into());
        }
        if now.part == Part::Hosting {
            self.rare_paths.takeovers += u64::from(before.part != Part::Hosting);
            if now.branch != before.branch {
                self.rare_paths.branches += 1;
                self.forks.push(self.now);
            }
        }
    }

    /// Notes a kick that a member has just applied. One of a peer that has joined twice may be of its first seat.
    fn on_kicked(&mut self, session: &Session<'_>, member: PeerId) {
        let record = self.records.iter().find(|record| record.id == member);
        if let Some((record, inside)) = record.zip(session.inside())
            && record.inside().is_some_and(|it| it.branch == inside.branch && it.admitted < inside.applied)
            && record.memberships == 1
        {
            self.kicked.insert((member, inside.branch));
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
                record.merge_was_refused = false;
                // With identities, only the ledger says who has had a seat.
                if session.identity_of(session.id()).is_some() {
                    record.known_members.retain(|&it| session.member(it).is_some());
                }
            }
            Event::JoinFailed { reason, .. } if session.is_idle() => {
                record.takeovers_at_join = None;
                // A joiner that lost touch or gave up cannot know what the host went on to do. One that was kicked had a seat.
                let unanswered = [
                    JoinFailure::Kicked,
                    JoinFailure::NoAnswer,
                    JoinFailure::NoHost,
                    JoinFailure::TimedOut,
                    JoinFailure::Cancelled,
                ];
                // Nor can one branch refuse it for another, which has inherited its admission.
                record.maybe_admitted |= record.admitted_at.is_some_and(|at| self.forks.last() >= Some(&at));
                if !unanswered.contains(&reason) && record.known_members.is_empty() && !record.maybe_admitted
                {
                    self.refused.insert(session.id());
                }
                record.maybe_admitted |= unanswered.contains(&reason);
                if session.linked().next().is_some() {
                    self.report(Guarantee::G1, &[node], "a failed join left a link open".into());
                }
            }
            Event::MergeFailed { reason } => {
                record.merge_was_refused = matches!(
                    reason,
                    JoinFailure::Full | JoinFailure::Closed | JoinFailure::Rejected | JoinFailure::Banned
                );
                self.told_of_refusal.extend(record.merge_was_refused.then(|| session.id()));
            }
            Event::MemberJoined { member, .. } => {
                // A fork may seat a member and drop it in one step, and so never learn where it is.
                if record.reads_late || session.member(member).is_some() {
                    record.known_members.insert(member);
                }
                // The fork that confirms an admission may also come after the other side's refusal.
                let admitted_at = self.node_of(member).and_then(|it| self.records[it.0].admitted_at);
                // A late reader may hear only now of a seat that was dropped before the refusal.
                let is_past = admitted_at.is_some() && session.member(member).is_none();
                if self.refused.contains(&member)
                    && !is_past
                    && admitted_at.is_none_or(|at| self.forks.last() < Some(&at))
                {
                    self.report(Guarantee::G1, &[node], format!("{member} was refused and is in the roster"));
                }
            }
            Event::MemberLeft { reason: LeaveReason::Rebooted, .. } => self.rare_paths.reclaimed_seats += 1,
            Event::MemberLeft { member, reason: reason @ (LeaveReason::Left | LeaveReason::Kicked) } => {
                record.known_members.remove(&member);
                self.ever_kicked.extend((reason == LeaveReason::Kicked).then_some(member));
                if reason == LeaveReason::Kicked && !record.reads_late {
                    self.on_kicked(session, member);
                }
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
