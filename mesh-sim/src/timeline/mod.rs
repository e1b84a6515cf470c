//! A record of a run, to be looked at.

mod html;

use mesh_proto::testing::Part;
use mesh_proto::{PeerId, Session};

use crate::{Action, Game, Node, Sim};

/// The microseconds over which traffic is summed.
const BUCKET: u64 = 100_000;
/// The end of a span that has not ended.
const OPEN: u64 = u64::MAX;

/// Something that lasted, in microseconds of true time.
#[derive(Clone, Debug)]
struct Span<T> {
    from: u64,
    until: u64,
    what: T,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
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
}

#[derive(Clone, Debug, Default)]
struct Lane {
    roles: Vec<Span<Role>>,
    faults: Vec<Span<Fault>>,
    turns: Vec<u64>,
    /// The bytes sent in each bucket.
    sent: Vec<u64>,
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
    lanes: Vec<Lane>,
    steps: Vec<(u64, Action)>,
}

impl Timeline {
    fn lane(&mut self, node: Node) -> Option<&mut Lane> {
        if self.is_on && self.lanes.len() <= node.0 {
            self.lanes.resize_with(node.0 + 1, Lane::default);
        }
        self.lanes.get_mut(node.0)
    }

    pub fn on_step(&mut self, now: u64, action: Action) {
        self.steps.extend(self.is_on.then_some((now, action)));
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

    pub fn on_crash(&mut self, now: u64, node: Node) {
        let Some(lane) = self.lane(node) else { return };
        lane.take_role(now, Role::Off);
        lane.end_faults(now, |fault| matches!(fault, Fault::Stalled | Fault::NotReading));
    }

    /// A fault takes the place of an earlier one of its kind.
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

impl<G: Game> Sim<G> {
    /// Records what happens from now on, for [`Self::timeline`].
    pub fn keep_timeline(&mut self) {
        self.timeline.is_on = true;
    }

    /// What has been recorded, as a self-contained HTML page: a lane for each node with its part
    /// in the election, its faults, its turns and its traffic, and then the violations and `notes`.
    pub fn timeline(&self, title: &str, notes: &str) -> String {
        let (timeline, violations) = (&self.timeline, self.violations());
        html::Page { title, notes, timeline, violations, end: self.now.max(1) }.to_string()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Scenario, Sim};

    fn page(steps: &str, title: &str) -> String {
        let scenario: Scenario = format!("mesh-scenario 1\nnodes 3\npacing token\n{steps}").parse().unwrap();
        let mut sim = Sim::new(0, ());
        sim.keep_timeline();
        scenario.play(&mut sim, &scenario.settings());
        sim.timeline(title, title)
    }

    #[test]
    fn a_takeover_and_its_cause_are_shown() {
        let (calm, stormy) = (page("", ""), page("after 1s stall host 2s\nafter 3s crash 2", ""));
        for text in ["no host:", "stalled:", "off:", "stall host 2s"] {
            assert!(stormy.contains(text) && !calm.contains(text), "{text}");
        }
        assert!(stormy.matches("class=\"hosting\"").count() > calm.matches("class=\"hosting\"").count());
    }

    #[test]
    fn text_cannot_become_markup() {
        let page = page("", "</title><img src=\"x\">&");
        assert!(!page.contains("<img"));
        assert!(page.contains("&lt;/title&gt;&lt;img src=&quot;x&quot;&gt;&amp;"));
    }
}
