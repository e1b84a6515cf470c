//! What must hold once faults stop.

use std::collections::BTreeSet;
use std::time::Duration;

use mesh_proto::{OnSplit, Pacing, PeerId, Presence, Session};

use super::game::Game;
use super::state::Sim;
use crate::check::EventView;
use crate::node::Node;
use crate::start::Start;
use crate::violation::{Guarantee, Violation};

/// G2: how soon members that are a majority of their roster agree.
const AGREE_WITHIN: Duration = Duration::from_secs(2);
/// G2: what merging may take beyond `drop_after`, and for each member that has to move.
const MERGE_WITHIN: Duration = Duration::from_secs(5);
const MERGE_EACH: Duration = Duration::from_millis(500);
/// G6: how soon one token circulates, and G7: how soon a resting entity is shown where it is.
const REST_WITHIN: Duration = Duration::from_secs(2);
const WRITES_WITHIN: Duration = Duration::from_secs(15);
const NOTICED_WITHIN: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(50);

fn host_order(session: &Session<'_>) -> Vec<PeerId> {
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
    fn are_complete(&self, nodes: &[Node]) -> bool {
        let hears_all = |&node: &Node| {
            self.session(node).inside().is_some_and(|it| it.present.count_ones() as usize == nodes.len())
        };
        self.agree(nodes)
            && self.session(nodes[0]).members().count() == nodes.len()
            && nodes.iter().all(hears_all)
    }

    /// Whether these members, as they stand, are a majority of one branch that seats them all.
    fn have_quorum(&self, nodes: &[Node]) -> bool {
        let inside = |node: Node| self.session(node).inside();
        let branch = inside(nodes[0]).map(|inside| inside.branch);
        nodes.iter().all(|&node| {
            let roster = host_order(self.session(node));
            let sound = inside(node).is_some_and(|it| Some(it.branch) == branch && !it.out);
            sound
                && 2 * nodes.len() > roster.len()
                && nodes.iter().all(|&other| roster.contains(&self.id(other)))
        })
    }

    /// The running members, in groups that must become one session each.
    ///
    /// Without beacons, two branches can only find each other if a member of one knows a member of the other,
    /// and that member has not changed its address.
    fn components(&self, beacons: bool) -> Vec<Vec<Node>> {
        let seeks = |a: Node, b: Node| {
            let (record, other) = (&self.checker.records[a.0], &self.checker.records[b.0]);
            let knows = record.known_members.contains(&self.id(b)) && self.driver.process(b).moves == 0;
            let (mine, theirs) = (self.session(a), self.session(b));
            let together = mine.member(theirs.id()).is_some() && theirs.member(mine.id()).is_some();
            let related = beacons || (knows && mine.session_id() == theirs.session_id());
            together || (related && !record.merge_was_full && !other.merge_was_full)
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

    fn holds_within(&mut self, limit: Duration, holds: impl Fn(&Self) -> bool) -> bool {
        let end = self.now() + limit;
        while !holds(self) && self.now() < end {
            self.run_for(LOOK_EVERY);
        }
        holds(self)
    }

    fn fail(&mut self, violation: Violation) {
        self.checker.add(Violation { at: self.now(), ..violation });
    }

    fn report_disagreement(&mut self, components: &[Vec<Node>], what: &str) {
        let nodes =
            components.iter().find(|component| !self.are_complete(component)).cloned().unwrap_or_default();
        let views = nodes.iter().map(|&node| {
            let (session, name) = (self.session(node), |id| self.node_of(id).map_or(usize::MAX, Node::index));
            let roster: Vec<usize> = host_order(session).into_iter().map(name).collect();
            format!("\n  {node}: host {:?} of {roster:?}, {:x?}", session.host().map(name), session.inside())
        });
        let detail = format!("{what}{}", views.collect::<String>());
        self.fail(Violation::of(Guarantee::G2, &nodes, detail));
    }

    /// Runs on, with no more faults, and checks that everything converges in time: G2, then G6, G7
    /// and the game's own [`Game::check_at_rest`]. The caller has ended every fault.
    ///
    /// `start` is how the nodes came together. Those that gather must all find one another, whereas other
    /// branches owe a merge only if they know where to look.
    pub fn converge(&mut self, start: Start) {
        let beacons = start == Start::Gather;
        let drop_after =
            self.devices.iter().map(|device| device.settings.timing.drop_after).max().unwrap_or_default();
        let (start, branches, members) =
            (self.now(), self.rare_paths().branches, self.members().collect::<Vec<_>>());
        let reachable = members.iter().filter(|&&node| self.driver.process(node).moves > 0).count() <= 1;
        if !members.is_empty() && reachable && self.have_quorum(&members) {
            let still = |sim: &Self| sim.members().filter(|node| members.contains(node)).collect::<Vec<_>>();
            let excused = |sim: &Self| {
                sim.rare_paths().branches > branches
                    || still(sim).is_empty()
                    || !sim.keep_majority(&still(sim))
            };
            if !self.holds_within(AGREE_WITHIN, |sim| excused(sim) || sim.agree(&still(sim))) {
                return self.report_disagreement(&[still(self)], "a majority did not agree in time");
            }
        }
        let bound = drop_after + MERGE_WITHIN + MERGE_EACH * self.devices.len() as u32;
        let agreed = |sim: &Self| sim.components(beacons).iter().all(|component| sim.agree(component));
        if !self.holds_within((start + bound).saturating_sub(self.now()), agreed) {
            return self.report_disagreement(&self.components(beacons), "members did not agree in time");
        }
        // Two members that have just lost touch for good still agree until they notice the silence, so wait for that.
        self.run_for((start + NOTICED_WITHIN).saturating_sub(self.now()));
        // Joins that were under way end, and members that are gone lose their seats.
        let whole = |sim: &Self| {
            let settled = sim
                .running()
                .all(|(_, it)| it.is_idle() || it.inside().is_some_and(|inside| !inside.leaving));
            // The end of an absence may bring a handover.
            let settled = settled
                && sim.running().all(|(_, it)| it.members().all(|member| member.presence != Presence::Away));
            let components = sim.components(beacons);
            let some_wait = components.iter().flatten().count() < sim.members().count();
            let settled = if some_wait { sim.now() > start + bound } else { settled };
            settled && components.iter().all(|component| sim.are_complete(component))
        };
        if !self.holds_within(bound + Duration::from_secs(45), whole) {
            return self.report_disagreement(
                &self.components(beacons),
                "the roster did not become the running members",
            );
        }
        self.game.on_rest();
        // Writes that piled up during the faults go through a short log a few at a time.
        let drained = |sim: &Self| {
            sim.components(beacons)
                .concat()
                .iter()
                .all(|&it| sim.session(it).inside().is_none_or(|it| it.unresolved < 4))
        };
        // A branch that was refused as full retries by itself. If it merges during the wait, wait again.
        for _ in 0..self.devices.len() {
            let merges = self.rare_paths().merges;
            self.holds_within(WRITES_WITHIN, drained);
            self.run_for(REST_WITHIN);
            self.checker.turns.clear();
            self.run_for(REST_WITHIN / 2);
            if self.rare_paths().merges == merges {
                break;
            }
        }
        for component in self.components(beacons) {
            if let Err(violation) = self.check_component(&component) {
                self.fail(violation);
            }
        }
        self.check_game(G::check_at_rest);
    }

    /// Whether these members are still a majority of their rosters, which a joiner or a leaver may end.
    fn keep_majority(&self, nodes: &[Node]) -> bool {
        nodes.iter().all(|&node| {
            let roster = host_order(self.session(node));
            2 * self.members().filter(|&it| roster.contains(&self.id(it))).count() > roster.len()
        })
    }

    fn check_component(&mut self, component: &[Node]) -> Result<(), Violation> {
        let require = |holds: bool, guarantee, nodes: &[Node], detail: &str| {
            if holds { Ok(()) } else { Err(Violation::of(guarantee, nodes, detail.into())) }
        };
        require(self.are_complete(component), Guarantee::G2, component, "agreement did not last")?;
        component.iter().for_each(|&node| _ = self.session_mut(node));
        let first = self.session(component[0]);
        for &node in component {
            let (session, pair) = (self.session(node), [component[0], node]);
            require(
                session.ledger_hash() == first.ledger_hash(),
                Guarantee::G4,
                &pair,
                "their ledgers differ",
            )?;
            let (told, truth) = (&self.checker.records[node.0].event_view, EventView::of(session));
            require(
                *told == truth,
                Guarantee::Events,
                &[node],
                &format!("events tell {told:?}, and getters {truth:?}"),
            )?;
        }
        if first.rules().pacing == Pacing::Token {
            let turns = self.checker.turns.iter().filter(|(node, _)| component.contains(node));
            let turns: Vec<_> = turns.map(|&(node, round)| (round, self.session(node).slot())).collect();
            let slots: BTreeSet<_> = component.iter().map(|&node| self.session(node).slot()).collect();
            let next = |&(round, slot): &(u64, _)| match slots.range(slot..).nth(1) {
                Some(&later) => Some((round, later)),
                None => Some((round + 1, *slots.first()?)),
            };
            let in_order = turns.len() >= 2 && turns.windows(2).all(|pair| next(&pair[0]) == Some(pair[1]));
            require(in_order, Guarantee::G6, component, &format!("turns went {turns:?}"))?;
        }
        Ok(())
    }
}
