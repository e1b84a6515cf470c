//! A timeline of a real session, as one member saw it.

use std::fmt::Display;
use std::time::Duration;

use mesh_proto::{Event, PeerId, Presence};

use super::html::Page;
use super::record::{Fault, Role, Timeline};
use crate::clock::micros;
use crate::node::Node;

/// Draws a session as [`Sim::timeline`](crate::Sim::timeline) does, from one member's events and traffic: those of a
/// recording, say. Give it both in order of time. It stops at its [limits](Self::LIMITS).
#[derive(Clone, Debug)]
pub struct MemberTimeline {
    timeline: Timeline,
    /// By lane, the member's own first: each id, and whether it is in the session.
    members: Vec<(PeerId, bool)>,
    names: Vec<String>,
    host: Option<Node>,
    from: Duration,
    /// The microseconds from there to the latest that has been drawn.
    now: u64,
    marks: usize,
    is_full: bool,
}

impl MemberTimeline {
    /// What it holds, in words.
    pub const LIMITS: &str = "2 hours, 256 members and 500,000 marks";
    const LONGEST: Duration = Duration::from_secs(2 * 3600);
    const LANES: usize = 256;
    const MARKS: usize = 500_000;

    /// An empty timeline of the member `me`, whose zero is the time `from`. What came before only sets the scene.
    pub fn new(me: PeerId, from: Duration) -> MemberTimeline {
        let mut timeline = Timeline::default();
        timeline.switch_on();
        timeline.on_role(0, Node(0), Role::Idle);
        let (members, names) = (vec![(me, false)], vec!["0: this member".into()]);
        MemberTimeline { timeline, members, names, host: None, from, now: 0, marks: 0, is_full: false }
    }

    /// Whether something has been left out for its [limits](Self::LIMITS).
    pub fn is_full(&self) -> bool {
        self.is_full
    }

    fn advance(&mut self, at: Duration) -> Option<()> {
        let at = at.saturating_sub(self.from);
        self.is_full |= at > Self::LONGEST || self.marks >= Self::MARKS;
        (!self.is_full).then(|| self.now = self.now.max(micros(at)))
    }

    fn known(&self, id: PeerId) -> Option<Node> {
        self.members.iter().position(|&(member, _)| member == id).map(Node)
    }

    fn lane(&mut self, id: PeerId) -> Option<Node> {
        self.known(id).or_else(|| {
            // Until the zero nothing has been drawn, so the lane of a member that has gone is free.
            let free = (1..self.members.len()).find(|&lane| self.now == 0 && !self.members[lane].1);
            let lane = free.unwrap_or(self.members.len());
            self.is_full |= lane == Self::LANES;
            (!self.is_full).then(|| {
                self.members.resize(self.members.len().max(lane + 1), (id, false));
                self.names.resize(self.members.len(), String::new());
                (self.members[lane], self.names[lane]) = ((id, false), format!("{lane}: {id}"));
                Node(lane)
            })
        })
    }

    /// Notes bytes that this member has sent, or has received from another.
    pub fn on_traffic(&mut self, at: Duration, sender: PeerId, len: usize) {
        if let Some(lane) = self.advance(at).and(self.known(sender)).filter(|_| at >= self.from) {
            self.timeline.on_send(self.now, lane, len);
        }
    }

    /// Notes what this member was told.
    pub fn on_event(&mut self, at: Duration, event: &Event<'_>) {
        if self.advance(at).is_some() {
            let step = self.draw(event).filter(|_| at >= self.from);
            // Members come and go in a few steps, so there are far fewer of those than of marks.
            self.marks += step.as_ref().map_or(0, |_| 10);
            step.into_iter().for_each(|step| self.timeline.on_step(self.now, step));
        }
    }

    /// Returns the words for an event that is worth a numbered step.
    fn draw(&mut self, event: &Event<'_>) -> Option<String> {
        let (me, now) = (Node(0), self.now);
        let step = match *event {
            Event::Turn { .. } if now > 0 => {
                self.marks += 1;
                self.timeline.on_turn(now, me);
                return None;
            }
            Event::Joined { .. } => {
                self.members[0].1 = true;
                "joined".into()
            }
            Event::Left { reason } => {
                self.members.iter_mut().for_each(|member| member.1 = false);
                self.host = None;
                format!("left: {reason}")
            }
            Event::MemberJoined { member, profile, .. } => {
                let Node(lane) = self.lane(member)?;
                let name = String::from_utf8_lossy(&profile[..profile.len().min(32)]);
                (self.members[lane].1, self.names[lane]) = (true, format!("{lane}: {}", name.escape_debug()));
                format!("{} is here, as {member}", self.names[lane])
            }
            Event::MemberLeft { member, reason } => {
                let Node(lane) = self.known(member)?;
                self.members[lane].1 = false;
                self.host.take_if(|host| host.0 == lane);
                format!("{} is gone: {reason}", self.names[lane])
            }
            Event::HostChanged { host, .. } => {
                let lane = self.lane(host)?;
                self.host = Some(lane);
                format!("{} is host", self.names[lane.0])
            }
            Event::PresenceChanged { member, presence } => {
                let fault = if presence == Presence::Away { Fault::Away } else { Fault::Unresponsive };
                return self
                    .set_fault(self.known(member)?, (presence != Presence::Responsive).then_some(fault));
            }
            Event::MajorityLost => return self.set_fault(me, Some(Fault::NoMajority)),
            Event::MajorityRegained => return self.set_fault(me, None),
            Event::LinkReset { member } => {
                format!("the link to {} was reset", self.names[self.known(member)?.0])
            }
            Event::JoinFailed { reason, .. } => format!("the join failed: {reason}"),
            Event::MergeFailed { reason } => format!("a merge failed: {reason}"),
            Event::Branched => "branched".into(),
            Event::StateReplaced => "merged".into(),
            _ => return None,
        };
        self.draw_roles();
        Some(step)
    }

    fn set_fault(&mut self, lane: Node, fault: Option<Fault>) -> Option<String> {
        self.marks += usize::from(self.now > 0);
        self.timeline.on_only_fault(self.now, lane, fault);
        None
    }

    fn draw_roles(&mut self) {
        for lane in (0..self.members.len()).map(Node) {
            let role = match self.host {
                _ if !self.members[lane.0].1 => {
                    self.timeline.on_only_fault(self.now, lane, None);
                    Role::Idle
                }
                Some(host) if host == lane => Role::Host,
                Some(host) => Role::Following(host),
                None => Role::Electing,
            };
            self.marks += usize::from(self.timeline.on_role(self.now, lane, role) && self.now > 0);
        }
    }

    /// A self-contained HTML page, with a lane for each member and then `notes`.
    pub fn page<'a>(&'a self, title: &'a str, notes: &'a str) -> impl Display {
        Page {
            title,
            notes,
            timeline: &self.timeline,
            violations: &[],
            end: self.now.max(1),
            names: &self.names,
        }
    }
}

#[cfg(test)]
mod tests {
    use mesh_proto::{LeaveReason, Slot};

    use super::*;

    fn id(number: u16) -> PeerId {
        PeerId::from_bytes(u64::from(number).to_be_bytes())
    }

    fn arrival(number: u16, profile: &[u8]) -> Event<'_> {
        Event::MemberJoined { member: id(number), slot: Slot::default(), profile }
    }

    #[test]
    fn a_lost_host_is_drawn_and_its_name_is_harmless() {
        let mut timeline = MemberTimeline::new(id(0), Duration::from_secs(10));
        for (second, event) in [
            (1, Event::Joined { slot: Slot::default(), welcome: b"" }),
            (1, arrival(1, b"<script>")),
            (1, Event::HostChanged { host: id(1), previous: None }),
            (12, Event::PresenceChanged { member: id(1), presence: Presence::Unresponsive }),
            (13, Event::HostChanged { host: id(0), previous: Some(id(1)) }),
            (15, Event::MemberLeft { member: id(1), reason: LeaveReason::Dropped }),
        ] {
            timeline.on_event(Duration::from_secs(second), &event);
        }
        timeline.on_traffic(Duration::from_secs(16), id(0), 100);

        let page = timeline.page("title", "").to_string();
        for bar in
            ["host: 0.000 s to 3.000 s", "unresponsive: 2.000 s to 5.000 s", "host: 3.000 s to 6.000 s"]
        {
            assert!(page.contains(bar), "{bar}");
        }
        assert!(page.contains("1: &lt;script&gt;") && !page.contains("<script>"));
    }

    #[test]
    fn it_stops_at_its_limits_which_do_not_count_what_came_before_its_start() {
        let is_full = |from: u64, at: u64| {
            let mut timeline = MemberTimeline::new(id(0), Duration::from_secs(from));
            for number in 1..300 {
                timeline.on_event(Duration::from_secs(at), &arrival(number, b""));
                let departure = Event::MemberLeft { member: id(number), reason: LeaveReason::Left };
                timeline.on_event(Duration::from_secs(at), &departure);
            }
            timeline.is_full()
        };
        assert!(is_full(0, 1) && !is_full(2, 1));

        let mut timeline = MemberTimeline::new(id(0), Duration::ZERO);
        timeline.on_traffic(Duration::MAX, id(0), 1);
        assert!(timeline.is_full());
    }
}
