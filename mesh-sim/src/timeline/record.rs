//! What each node was doing, and what was done to it, throughout a run.

use std::fmt::Display;

use mesh_proto::testing::Part;
use mesh_proto::{PeerId, Session};

use super::trail::Trail;
use crate::node::Node;

/// The microseconds over which traffic is summed.
pub(super) const BUCKET: u64 = 100_000;
/// The end of a span that has not ended.
const OPEN: u64 = u64::MAX;

/// Something that lasted, in microseconds of true time.
#[derive(Clone, Debug)]
pub(super) struct Span<T> {
    pub from: u64,
    pub until: u64,
    pub what: T,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Off,
    Idle,
    Joining,
    /// A member that knows of no host.
    Electing,
    Following(Node),
    Hosting {
        term: u32,
        branch: u32,
    },
    /// A host as another member sees it.
    Host,
}

impl Role {
    fn of(session: &Session<'_>, node_of: impl Fn(PeerId) -> Option<Node>) -> Role {
        match (session.inside(), session.host().and_then(node_of)) {
            (None, _) if session.is_idle() => Role::Idle,
            (None, _) => Role::Joining,
            (Some(it), _) if it.out => Role::Joining,
            (Some(it), _) if it.part == Part::Hosting => Role::Hosting { term: it.term.0, branch: it.branch },
            (Some(it), Some(host)) if it.part == Part::Following => Role::Following(host),
            (Some(_), _) => Role::Electing,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Stalled,
    NotReading,
    Parted { side: usize },
    CutTo(Node),
    Moved,
    Unresponsive,
    Away,
    NoMajority,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lane {
    pub roles: Vec<Span<Role>>,
    pub faults: Vec<Span<Fault>>,
    pub turns: Vec<u64>,
    /// The bytes sent in each bucket.
    pub sent: Vec<u64>,
}

impl Lane {
    fn take_role(&mut self, now: u64, role: Role) {
        match self.roles.last_mut() {
            Some(last) if last.what == role => return,
            Some(last) => last.until = now,
            None => {}
        }
        self.roles.push(Span { from: now, until: OPEN, what: role });
    }

    fn end_faults(&mut self, now: u64, ends: impl Fn(Fault) -> bool) {
        self.faults.iter_mut().filter(|it| ends(it.what)).for_each(|it| it.until = it.until.min(now));
    }
}

/// Records nothing until it is switched on, so that a run of seeds does not pay for it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    is_on: bool,
    pub(super) lanes: Vec<Lane>,
    pub(super) steps: Vec<(u64, String)>,
    pub trail: Trail,
}

impl Timeline {
    pub fn switch_on(&mut self) {
        self.is_on = true;
    }

    fn lane(&mut self, node: Node) -> Option<&mut Lane> {
        if self.is_on && self.lanes.len() <= node.0 {
            self.lanes.resize_with(node.0 + 1, Lane::default);
        }
        self.lanes.get_mut(node.0)
    }

    pub fn on_step(&mut self, now: u64, action: impl Display) {
        self.steps.extend(self.is_on.then(|| (now, action.to_string())));
    }

    pub fn on_driven(
        &mut self,
        now: u64,
        node: Node,
        session: &Session<'_>,
        node_of: impl Fn(PeerId) -> Option<Node>,
    ) {
        let Some(lane) = self.lane(node) else { return };
        lane.take_role(now, Role::of(session, node_of));
    }

    /// True if the role is new. One that has lasted no time is replaced.
    pub(super) fn on_role(&mut self, now: u64, node: Node, role: Role) -> bool {
        self.lane(node).is_some_and(|lane| {
            let is_new = lane.roles.last().is_none_or(|last| last.what != role);
            lane.roles.pop_if(|last| is_new && last.from == now);
            lane.roles.last_mut().into_iter().for_each(|last| last.until = OPEN);
            lane.take_role(now, role);
            is_new
        })
    }

    /// Ends a node's fault and starts the next, on a lane whose faults never overlap.
    pub(super) fn on_only_fault(&mut self, now: u64, node: Node, fault: Option<Fault>) {
        let Some(lane) = self.lane(node) else { return };
        lane.faults.pop_if(|last| last.from == now);
        lane.faults.last_mut().into_iter().for_each(|last| last.until = last.until.min(now));
        lane.faults.extend(fault.map(|what| Span { from: now, until: OPEN, what }));
    }

    pub fn on_crash(&mut self, now: u64, node: Node) {
        let Some(lane) = self.lane(node) else { return };
        lane.take_role(now, Role::Off);
        lane.end_faults(now, |fault| matches!(fault, Fault::Stalled | Fault::NotReading));
    }

    /// Starts a fault, and ends any earlier one of the same kind on that node.
    pub fn on_fault(&mut self, now: u64, node: Node, fault: Fault, until: Option<u64>) {
        let Some(lane) = self.lane(node) else { return };
        lane.end_faults(now, |it| {
            it == fault || matches!([it, fault], [Fault::Parted { .. }, Fault::Parted { .. }])
        });
        if until != Some(now) || fault == Fault::Moved {
            lane.faults.push(Span { from: now, until: until.unwrap_or(OPEN), what: fault });
        }
    }

    pub fn on_heal(&mut self, now: u64) {
        for lane in &mut self.lanes {
            lane.end_faults(now, |fault| matches!(fault, Fault::Parted { .. } | Fault::CutTo(_)));
        }
    }

    pub fn on_turn(&mut self, now: u64, node: Node) {
        let Some(lane) = self.lane(node) else { return };
        lane.turns.push(now);
    }

    pub fn on_send(&mut self, now: u64, node: Node, len: usize) {
        let Some(lane) = self.lane(node) else { return };
        let bucket = (now / BUCKET) as usize;
        lane.sent.resize(bucket + 1, 0);
        lane.sent[bucket] += len as u64;
    }
}
