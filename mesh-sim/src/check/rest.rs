//! What must hold once faults stop.

use std::collections::BTreeSet;
use std::time::Duration;

use mesh_proto::{OnSplit, Pacing, PeerId, Presence, Session};

use super::story::Story;
use crate::{Game, Guarantee, Node, Sim, Start, Violation};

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

fn order(session: &Session<'_>) -> Vec<PeerId> {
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
            Some((inside.branch, session.host()?, order(session)))
        };
        let Some(first) = nodes.first().and_then(|&node| view(node)) else { return false };
        nodes.iter().all(|&node| view(node).as_ref() == Some(&first))
            && self.running().any(|(_, session)| session.id() == first.1 && session.is_host())
    }

    /// Whether the roster that `nodes` agree on is exactly them, and all are responsive.
    fn are_whole(&self, nodes: &[Node]) -> bool {
        let hears_all = |&node: &Node| {
            self.session(node).inside().is_some_and(|it| it.present.count_ones() as usize == nodes.len())
        };
        self.agree(nodes)
            && self.session(nodes[0]).members().count() == nodes.len()
            && nodes.iter().all(hears_all)
    }

    /// Whether these members, as they stand, are a majority of one branch that seats them all.
    fn can_decide(&self, nodes: &[Node]) -> bool {
        let inside = |node: Node| self.session(node).inside();
        let branch = inside(nodes[0]).map(|inside| inside.branch);
        nodes.iter().all(|&node| {
            let roster = order(self.session(node));
            let sound = inside(node).is_some_and(|it| Some(it.branch) == branch && !it.out);
            sound
                && 2 * nodes.len() > roster.len()
                && nodes.iter().all(|&other| roster.contains(&self.id(other)))
        })
    }

    /// The running members, in groups that must become one session each.
    ///
    /// Two branches that have no member who ever knew one of the other's at its present address
    /// cannot find each other, unless beacons tell them.
    fn parties(&self, beacons: bool) -> Vec<Vec<Node>> {
        let seeks = |a: Node, b: Node| {
            let (watch, other) = (&self.checker.watches[a.0], &self.checker.watches[b.0]);
            let knows = watch.has_known.contains(&self.id(b)) && self.devices[b.0].moves == 0;
            let (mine, theirs) = (self.session(a), self.session(b));
            let together = mine.member(theirs.id()).is_some() && theirs.member(mine.id()).is_some();
            let related = beacons || (knows && mine.session_id() == theirs.session_id());
            together || (related && !watch.crowded_out && !other.crowded_out)
        };
        let mut parties: Vec<Vec<Node>> = Vec::new();
        for node in self.members() {
            let (joined, apart) = parties
                .into_iter()
                .partition(|party| party.iter().any(|&it| seeks(it, node) || seeks(node, it)));
            parties = apart;
            parties.push(Vec::into_iter(joined).flatten().chain([node]).collect());
        }
        // A side that was told to wait for a majority owes nothing until it has one.
        parties.retain(|party| {
            self.session(party[0]).rules().on_split == OnSplit::Branch
                || (self.can_decide(party)
                    && (beacons || party.iter().any(|node| self.devices[node.0].moves == 0)))
        });
        parties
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

    fn disagreement(&mut self, parties: &[Vec<Node>], what: &str) {
        let nodes = parties.iter().find(|party| !self.are_whole(party)).cloned().unwrap_or_default();
        let views = nodes.iter().map(|&node| {
            let (session, name) = (self.session(node), |id| self.node_of(id).map_or(usize::MAX, Node::index));
            let roster: Vec<usize> = order(session).into_iter().map(name).collect();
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
        let reachable = members.iter().filter(|node| self.devices[node.0].moves > 0).count() <= 1;
        if !members.is_empty() && reachable && self.can_decide(&members) {
            let still = |sim: &Self| sim.members().filter(|node| members.contains(node)).collect::<Vec<_>>();
            let excused = |sim: &Self| {
                sim.rare_paths().branches > branches || still(sim).is_empty() || !sim.has_heirs(&still(sim))
            };
            if !self.holds_within(AGREE_WITHIN, |sim| excused(sim) || sim.agree(&still(sim))) {
                return self.disagreement(&[still(self)], "a majority did not agree in time");
            }
        }
        let bound = drop_after + MERGE_WITHIN + MERGE_EACH * self.devices.len() as u32;
        let agreed = |sim: &Self| sim.parties(beacons).iter().all(|party| sim.agree(party));
        if !self.holds_within((start + bound).saturating_sub(self.now()), agreed) {
            return self.disagreement(&self.parties(beacons), "members did not agree in time");
        }
        // A pair that has just lost touch for good looks well until its silence is noticed.
        self.run_for((start + NOTICED_WITHIN).saturating_sub(self.now()));
        // Joins that were under way end, and members that are gone lose their seats.
        let whole = |sim: &Self| {
            let settled = sim
                .running()
                .all(|(_, it)| it.is_idle() || it.inside().is_some_and(|inside| !inside.leaving));
            // The end of an absence may bring a handover.
            let settled = settled
                && sim.running().all(|(_, it)| it.members().all(|member| member.presence != Presence::Away));
            let parties = sim.parties(beacons);
            let some_wait = parties.iter().flatten().count() < sim.members().count();
            let settled = if some_wait { sim.now() > start + bound } else { settled };
            settled && parties.iter().all(|party| sim.are_whole(party))
        };
        if !self.holds_within(bound + Duration::from_secs(45), whole) {
            return self
                .disagreement(&self.parties(beacons), "the roster did not become the running members");
        }
        self.game.on_rest();
        // Writes that piled up during the faults go through a short log a few at a time.
        let drained = |sim: &Self| {
            sim.parties(beacons)
                .concat()
                .iter()
                .all(|&it| sim.session(it).inside().is_none_or(|it| it.unresolved < 4))
        };
        // A branch that found no room tries again by itself. If it gets in now, the rest starts afresh.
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
        for party in self.parties(beacons) {
            if let Err(violation) = self.check_party(&party) {
                self.fail(violation);
            }
        }
        self.check_game(G::check_at_rest);
    }

    /// Whether these members are still a majority of their rosters, which a joiner or a leaver may end.
    fn has_heirs(&self, nodes: &[Node]) -> bool {
        nodes.iter().all(|&node| {
            let roster = order(self.session(node));
            2 * self.members().filter(|&it| roster.contains(&self.id(it))).count() > roster.len()
        })
    }

    fn check_party(&mut self, party: &[Node]) -> Result<(), Violation> {
        let require = |holds: bool, guarantee, nodes: &[Node], detail: &str| {
            if holds { Ok(()) } else { Err(Violation::of(guarantee, nodes, detail.into())) }
        };
        require(self.are_whole(party), Guarantee::G2, party, "agreement did not last")?;
        party.iter().for_each(|&node| _ = self.session_mut(node));
        let first = self.session(party[0]);
        for &node in party {
            let (session, pair) = (self.session(node), [party[0], node]);
            require(
                session.ledger_hash() == first.ledger_hash(),
                Guarantee::G4,
                &pair,
                "their ledgers differ",
            )?;
            let (told, truth) = (&self.checker.watches[node.0].story, Story::of(session));
            require(
                *told == truth,
                Guarantee::Events,
                &[node],
                &format!("events tell {told:?}, and getters {truth:?}"),
            )?;
        }
        if first.rules().pacing == Pacing::Token {
            let turns = self.checker.turns.iter().filter(|(node, _)| party.contains(node));
            let turns: Vec<_> = turns.map(|&(node, round)| (round, self.session(node).slot())).collect();
            let slots: BTreeSet<_> = party.iter().map(|&node| self.session(node).slot()).collect();
            let next = |&(round, slot): &(u64, _)| match slots.range(slot..).nth(1) {
                Some(&later) => Some((round, later)),
                None => Some((round + 1, *slots.first()?)),
            };
            let in_order = turns.len() >= 2 && turns.windows(2).all(|pair| next(&pair[0]) == Some(pair[1]));
            require(in_order, Guarantee::G6, party, &format!("turns went {turns:?}"))?;
        }
        Ok(())
    }
}
