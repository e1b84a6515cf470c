//! Questions about who agrees with whom, and who could.

use std::time::Duration;

use mesh_proto::{OnSplit, PeerId, Presence, Session, Standing};

use super::game::Game;
use super::state::Sim;
use crate::node::Node;

pub(super) fn host_order(session: &Session<'_>) -> Vec<PeerId> {
    session.members().map(|member| member.id).collect()
}

impl<G: Game> Sim<G> {
    /// The nodes that are running and in a session.
    pub fn members(&self) -> impl Iterator<Item = Node> {
        self.running().filter(|(_, session)| session.slot().is_some()).map(|(node, _)| node)
    }

    /// The host, if every running member names the same one, and that one is running and hosts.
    pub fn agreed_host(&self) -> Option<Node> {
        let host = self.session(self.members().next()?).host()?;
        let (node, _) = self.running().find(|(_, session)| session.id() == host && session.is_host())?;
        self.members().all(|member| self.session(member).host() == Some(host)).then_some(node)
    }

    /// Whether these members are in one branch, and agree on a running host, the roster and its order.
    pub fn agree(&self, nodes: &[Node]) -> bool {
        let view = |node: Node| {
            let session = self.session(node);
            let inside = session.inside().filter(|inside| !inside.out)?;
            Some((inside.branch, session.host()?, host_order(session)))
        };
        let Some(first) = nodes.first().and_then(|&node| view(node)) else { return false };
        nodes.iter().all(|&node| view(node).as_ref() == Some(&first))
            && self.running().any(|(_, session)| session.id() == first.1 && session.is_host())
    }

    /// Whether the roster that `nodes` agree on is exactly them, and all are responsive.
    pub(super) fn are_complete(&self, nodes: &[Node]) -> bool {
        let hears_all = |&node: &Node| {
            self.session(node).inside().is_some_and(|it| it.present.count_ones() as usize == nodes.len())
        };
        self.agree(nodes)
            && self.session(nodes[0]).members().count() == nodes.len()
            && nodes.iter().all(hears_all)
    }

    /// Whether these members, as they stand, are a majority of one branch that seats them all.
    pub(super) fn have_quorum(&self, nodes: &[Node]) -> bool {
        let inside = |node: Node| self.session(node).inside();
        let branch = inside(nodes[0]).map(|inside| inside.branch);
        nodes.iter().all(|&node| {
            let roster = host_order(self.session(node));
            let sound = inside(node).is_some_and(|it| Some(it.branch) == branch && !it.out);
            // One whose seat is held has no vote until it is admitted again.
            let voters = self.voters(node, nodes);
            sound
                && 2 * nodes.iter().filter(|&&it| voters.contains(&self.id(it))).count() > voters.len()
                && nodes.iter().all(|&other| roster.contains(&self.id(other)))
        })
    }

    /// Whether two members' branches are too large or too closed to merge, and one of their members has been told.
    fn cannot_merge(&self, a: Node, b: Node) -> bool {
        let (mine, theirs) = (self.session(a), self.session(b));
        let both =
            || self.members().filter(|&it| mine.member(self.id(it)).or(theirs.member(self.id(it))).is_some());
        let closed = mine.session_id() != theirs.session_id() && (mine.is_closed() || theirs.is_closed());
        let bans = |ours: &Session<'_>, others: &Session<'_>| {
            let mut identities = others.members().filter_map(|it| others.identity_of(it.id));
            identities.any(|it| ours.standing(it) == Some(Standing::Banned))
        };
        // With identities a branch does not listen to one that it has banned, nor a closed lobby to strangers, so it
        // neither tries nor is refused.
        (closed && mine.identity_of(mine.id()).is_some())
            || bans(mine, theirs)
            || bans(theirs, mine)
            || (closed || both().count() > mine.limits().members.into())
                && both().any(|node| self.checker.told_of_refusal.contains(&self.id(node)))
    }

    /// The running members, in groups that must become one session each.
    ///
    /// Without beacons, two branches can only find each other if a member of one knows a member of the other,
    /// and that member has not changed its address.
    pub(super) fn components(&self, beacons: bool) -> Vec<Vec<Node>> {
        let seeks = |a: Node, b: Node| {
            let (record, other) = (&self.checker.records[a.0], &self.checker.records[b.0]);
            // One that has only ever been reached through a relay may have no known address.
            let has_address = self.driver.links.was_addressed(a.0, b.0) && self.driver.process(b).moves == 0;
            let knows = record.known_members.contains(&self.id(b)) && has_address;
            let (mine, theirs) = (self.session(a), self.session(b));
            // With identities, a branch only gives way to a peer that it knows.
            let knows =
                knows && (mine.identity_of(mine.id()).is_none() || other.known_members.contains(&mine.id()));
            let together = mine.member(theirs.id()).is_some() && theirs.member(mine.id()).is_some();
            let related = beacons || (knows && mine.session_id() == theirs.session_id());
            let refused = || record.merge_was_refused || other.merge_was_refused || self.cannot_merge(a, b);
            together || (related && !refused())
        };
        let mut components: Vec<Vec<Node>> = Vec::new();
        for node in self.members() {
            let (joined, apart) = components
                .into_iter()
                .partition(|component| component.iter().any(|&it| seeks(it, node) || seeks(node, it)));
            components = apart;
            components.push(Vec::into_iter(joined).flatten().chain([node]).collect());
        }
        // Under `OnSplit::Wait`, G2 promises nothing to a side with no majority.
        components.retain(|component| {
            self.session(component[0]).rules().on_split == OnSplit::Branch
                || (self.have_quorum(component)
                    && (beacons || component.iter().any(|&node| self.driver.process(node).moves == 0)))
        });
        components
    }

    /// Whether these members are still a majority of their rosters, which a joiner or a leaver may end.
    pub(super) fn keep_majority(&self, nodes: &[Node]) -> bool {
        nodes.iter().all(|&node| {
            let roster = host_order(self.session(node));
            2 * self.members().filter(|&it| roster.contains(&self.id(it))).count()
                > self.voters(node, nodes).len()
        })
    }

    /// The roster that these members count a majority of. A removal that they all hold counts as
    /// done, since whichever of them is elected will confirm it, unless it leaves fewer than three. A host that has yet
    /// to link to every member must allow for release 0.1, and needs the full majority.
    fn voters(&self, node: Node, nodes: &[Node]) -> Vec<PeerId> {
        let removed = |&node: &Node| {
            let inside = self.session(node).inside().filter(|it| it.seating == 0);
            inside.map_or(0, |it| it.unseating)
        };
        let own =
            nodes.iter().filter_map(|&it| self.session(it).slot()).fold(0, |own, it| own | 1 << it.index());
        let removed = nodes.iter().map(removed).fold(u64::MAX, |all, one| all & one);
        let held = self.session(node).inside().map_or(0, |it| it.held);
        let voters = self.session(node).members().count() - held.count_ones() as usize;
        let is_mixed = |&it: &Node| self.session(it).inside().is_some_and(|it| it.is_mixed);
        let is_host_mixed =
            nodes.iter().all(is_mixed) || nodes.iter().any(|it| is_mixed(it) && self.session(*it).is_host());
        let left_out = held | if removed & own == 0 && voters >= 4 && !is_host_mixed { removed } else { 0 };
        self.session(node)
            .members()
            .filter(|it| left_out >> it.slot.index() & 1 == 0)
            .map(|it| it.id)
            .collect()
    }

    /// Until when some running member may rightly wait for absent ones, because their return would give it a majority.
    pub(super) fn waits_for_absent_until(&self) -> Duration {
        let running: Vec<PeerId> = self.members().map(|node| self.id(node)).collect();
        let until = |node: Node| {
            let roster = self.voters(node, &[node]);
            let absent = || roster.iter().filter_map(|&id| self.checker.absences.due_back(id));
            let may_come =
                |id: &&PeerId| running.contains(id) || self.checker.absences.due_back(**id).is_some();
            absent().max().filter(|_| 2 * roster.iter().filter(may_come).count() > roster.len())
        };
        self.members().filter_map(until).max().unwrap_or_default()
    }

    pub(super) fn forget_ended_absences(&mut self) {
        let (now, mut absences) = (self.now(), std::mem::take(&mut self.checker.absences));
        absences.forget_returned(now, |id| {
            self.running().all(|(node, session)| {
                session.member(id).is_none_or(|it| it.presence == Presence::Responsive && self.is_awake(node))
            })
        });
        self.checker.absences = absences;
    }
}
