//! What must hold once faults stop.

use std::collections::BTreeSet;
use std::time::Duration;

use mesh_proto::{Pacing, Presence, Session};

use super::agreement::host_order;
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
const JOINS_END_WITHIN: Duration = Duration::from_secs(45);
const NOTICED_WITHIN: Duration = Duration::from_secs(1);
/// A side whose wait for a majority runs out this soon after the faults end has had no time to hear the rest.
const FORK_UNAWARES_WITHIN: Duration = Duration::from_secs(1);
/// The times above are for delays of up to the first of these. They grow in proportion as far as the second.
const NEAR: Duration = Duration::from_millis(50);
const FAR: Duration = Duration::from_millis(300);
const LOOK_EVERY: Duration = Duration::from_millis(50);

const STILL_WRITING: &str = "their ledgers differ in length: does the game stop writing in `Game::on_rest`?";

/// The time after the faults.
#[derive(Clone, Copy)]
struct Calm {
    since: Duration,
    /// Whether branches find each other by beacons.
    beacons: bool,
    /// See [`Sim::stretch`].
    stretch: f64,
    /// How much longer than `suspect_after` some member waits for one that is silent.
    extra_patience: Duration,
    /// G2's time for members that are no majority.
    merge_within: Duration,
}

impl Calm {
    fn stretched(self, time: Duration) -> Duration {
        time.mul_f64(self.stretch)
    }
}

impl<G: Game> Sim<G> {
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

    fn disagreement(&self, components: &[Vec<Node>], what: &str) -> Violation {
        let nodes =
            components.iter().find(|component| !self.are_complete(component)).cloned().unwrap_or_default();
        let views = nodes.iter().map(|&node| {
            let (session, name) = (self.session(node), |id| self.node_of(id).map_or(usize::MAX, Node::index));
            let roster: Vec<usize> = host_order(session).into_iter().map(name).collect();
            format!("\n  {node}: host {:?} of {roster:?}, {:x?}", session.host().map(name), session.inside())
        });
        let detail = format!("{what}{}", views.collect::<String>());
        Violation::of(Guarantee::G2, &nodes, detail)
    }

    /// Runs on, with no more faults, and checks that everything converges in time: G2, then G6, G7
    /// and the game's own [`Game::check_at_rest`]. The caller has ended every fault.
    ///
    /// The times grow in proportion to the delay that [`Self::set_weather`] set, from 50 ms up to 300 ms.
    ///
    /// `start` is how the nodes came together. Those that gather must all find one another, whereas other
    /// branches owe a merge only if they know where to look.
    pub fn converge(&mut self, start: Start) {
        let settings = self.devices.iter().map(|device| &device.settings);
        let drop_after =
            settings.map(|it| it.timing.drop_after.max(it.rules.branch_after.unwrap_or_default())).max();
        let stretch = self.stretch();
        let calm = Calm {
            since: self.now(),
            beacons: start == Start::Gather,
            stretch,
            extra_patience: self.extra_patience(),
            merge_within: drop_after.unwrap_or_default()
                + (MERGE_WITHIN + (MERGE_EACH + self.transfer_time()) * self.devices.len() as u32)
                    .mul_f64(stretch),
        };
        let agreed = self.await_majority(calm).and_then(|()| self.await_merges(calm));
        if let Err(violation) = agreed.and_then(|()| self.await_roster(calm)) {
            return self.fail(violation);
        }
        let kicked: Vec<_> =
            self.members().filter(|&it| self.checker.ever_kicked.contains(&self.id(it))).collect();
        self.come_to_rest(calm);
        // A merge that is refused for an old kick ends a membership. To those left behind, that is one more crash.
        if kicked.into_iter().any(|it| self.session(it).is_idle()) {
            return self.converge(start);
        }
        for component in self.components(calm.beacons) {
            if let Err(violation) = self.check_component(&component) {
                self.fail(violation);
            }
        }
        self.check_game(G::check_at_rest);
    }

    /// G2: what sending the largest table to one member may take, with its packets half full.
    fn transfer_time(&self) -> Duration {
        let round_trips = |(_, session): (Node, &Session<'_>)| {
            let bytes: usize = session.values().map(|(key, value)| key.len() + value.len()).sum();
            let limits = session.limits();
            2 * bytes / (usize::from(limits.in_flight) * usize::from(limits.datagram_bytes))
        };
        NEAR * 2 * self.running().map(round_trips).max().unwrap_or(0) as u32
    }

    /// G2: a member whose round trip was long, or that has been silent before, is given that much more time.
    fn extra_patience(&self) -> Duration {
        let extra = |(node, session): (Node, &Session<'_>)| {
            let timing = self.devices[node.0].settings.timing;
            let longest =
                session.members().filter_map(|it| session.peer_stats(it.id)).map(|it| it.patience).max()?;
            longest.checked_sub(timing.suspect_after)
        };
        self.running().filter_map(extra).max().unwrap_or_default()
    }

    /// G7: under a token, an entity's last update waits for its owner's turn.
    fn token_round(&self) -> Duration {
        let paced = self.running().filter(|(_, session)| session.rules().pacing == Pacing::Token);
        self.driver.links.weather.delay * paced.count() as u32
    }

    /// The factor by which the network's delay, and a game's slow timing, lengthen every deadline.
    pub(crate) fn stretch(&self) -> f64 {
        self.driver.links.weather.delay.clamp(NEAR, FAR).div_duration_f64(NEAR)
            * self.checker.slowness.max(1.0)
    }

    /// Members that are a majority of their roster agree soon.
    fn await_majority(&mut self, calm: Calm) -> Result<(), Violation> {
        let members: Vec<_> = self.members().collect();
        let reachable = members.iter().filter(|&&node| self.driver.process(node).moves > 0).count() <= 1;
        if members.is_empty() || !reachable || !self.have_quorum(&members) {
            return Ok(());
        }
        let (forks, unawares_until) =
            (self.checker.forks.len(), calm.since + calm.stretched(FORK_UNAWARES_WITHIN));
        // One that was dropped just then may find that a joiner has taken the last seat.
        let was_refused = |sim: &Self, node: Node| {
            sim.checker.records[node.0].merge_was_refused
                && sim.session(node).inside().is_some_and(|it| it.out)
        };
        let still = |sim: &Self| {
            sim.members()
                .filter(|&node| members.contains(&node) && !was_refused(sim, node))
                .collect::<Vec<_>>()
        };
        let excused = |sim: &Self| {
            let forked_unawares = sim.checker.forks.get(forks).is_some_and(|&at| at <= unawares_until);
            forked_unawares || still(sim).is_empty() || !sim.keep_majority(&still(sim))
        };
        if self.holds_within(calm.stretched(AGREE_WITHIN) + calm.extra_patience, |sim| {
            excused(sim) || sim.agree(&still(sim))
        }) {
            return Ok(());
        }
        Err(self.disagreement(&[still(self)], "a majority did not agree in time"))
    }

    /// Every side has a host, and branches that can find each other have merged.
    fn await_merges(&mut self, calm: Calm) -> Result<(), Violation> {
        let agreed = |sim: &Self| sim.components(calm.beacons).iter().all(|component| sim.agree(component));
        let mut since = calm.since;
        while !agreed(self) {
            // A removal that is still on its way may yet let the absent make a majority.
            since = since.max(self.waits_for_absent_until());
            if self.now() >= since + calm.merge_within {
                return Err(
                    self.disagreement(&self.components(calm.beacons), "members did not agree in time")
                );
            }
            self.run_for(LOOK_EVERY);
        }
        Ok(())
    }

    /// Joins that were under way end, and members that are gone lose their seats.
    fn await_roster(&mut self, calm: Calm) -> Result<(), Violation> {
        // Two members that have just lost touch for good still agree until they notice the silence, so wait for that.
        let noticed_at = calm.since + calm.stretched(NOTICED_WITHIN) + calm.extra_patience;
        self.run_for(noticed_at.saturating_sub(self.now()));
        let complete = |sim: &Self| {
            let settled = sim
                .running()
                .all(|(_, it)| it.is_idle() || it.inside().is_some_and(|inside| !inside.leaving));
            // The end of an absence may bring a handover.
            let settled = settled
                && sim.running().all(|(_, it)| it.members().all(|member| member.presence != Presence::Away));
            let components = sim.components(calm.beacons);
            // An admission that was held up is yet to show in the roster.
            let is_changing = |&node: &Node| sim.session(node).inside().is_some_and(|it| it.seating != 0);
            let settled = settled && !components.iter().flatten().any(is_changing);
            let some_wait = components.iter().flatten().count() < sim.members().count();
            let waits_until = (calm.since + calm.merge_within).max(sim.checker.absences.last_due_back());
            let settled = if some_wait { sim.now() > waits_until } else { settled };
            settled && components.iter().all(|component| sim.are_complete(component))
        };
        let absent_for = self.checker.absences.last_due_back().saturating_sub(self.now());
        if self.holds_within(calm.merge_within + absent_for + JOINS_END_WITHIN, complete) {
            return Ok(());
        }
        Err(self
            .disagreement(&self.components(calm.beacons), "the roster did not become the running members"))
    }

    /// Stops the game, and lets its last writes, messages and updates arrive.
    fn come_to_rest(&mut self, calm: Calm) {
        self.game.on_rest();
        // A side that waits on a split is no component while its members' rosters differ, as they do during a kick.
        let agreed = self.components(calm.beacons).concat();
        // Writes that piled up during the faults go through a short log a few at a time.
        let drained = |sim: &Self| {
            let members = sim.components(calm.beacons).concat();
            let is_idle = |it: &Session<'_>| {
                it.inside().is_none_or(|it| it.unresolved == 0)
                    && !it.uplink_stats().is_full
                    && it.holdings().blocks == 0
                    && it.blobs().next().is_none()
            };
            members.iter().chain(&agreed).all(|&it| is_idle(sim.session(it)))
        };
        // A branch that was refused retries by itself, and one that owed no merge may still find another. If
        // either has merged or is trying to, wait again.
        for _ in 0..self.devices.len() {
            let (merges, collisions) = (self.rare_paths().merges, self.air_stats().collisions);
            self.holds_within(calm.stretched(WRITES_WITHIN), drained);
            self.run_for(calm.stretched(REST_WITHIN));
            self.checker.turns.clear();
            self.run_for(calm.stretched(REST_WITHIN / 2).max(self.token_round()));
            // A collision is a fault, and a radio's never stop for good. What outlasts a few more rests is not their doing.
            let is_upset = self.air_stats().collisions > collisions
                && self.components(calm.beacons).iter().any(|it| self.check_component(it).is_err());
            let is_merging = |node: Node| self.session(node).inside().is_some_and(|it| it.merging);
            if self.rare_paths().merges == merges && !self.members().any(is_merging) && !is_upset {
                break;
            }
        }
    }

    fn check_component(&mut self, component: &[Node]) -> Result<(), Violation> {
        let require = |holds: bool, guarantee, nodes: &[Node], detail: &str| {
            if holds { Ok(()) } else { Err(Violation::of(guarantee, nodes, detail.into())) }
        };
        require(self.are_complete(component), Guarantee::G2, component, "agreement did not last")?;
        component.iter().for_each(|&node| _ = self.session_mut(node));
        let first = self.session(component[0]);
        let applied = |session: &Session<'_>| session.inside().map(|it| it.applied);
        for &node in component {
            let (session, pair) = (self.session(node), [component[0], node]);
            require(
                session.ledger_hash() == first.ledger_hash(),
                Guarantee::G4,
                &pair,
                if applied(session) == applied(first) { "their ledgers differ" } else { STILL_WRITING },
            )?;
            let standing = self.checker.identities.check_at_rest(session, self.checker.keeps_bans);
            standing.map_err(|detail| Violation::of(Guarantee::G13, &[node], detail))?;
            let (told, truth) = (&self.checker.records[node.0].event_view, EventView::of(session));
            if *told != truth {
                let detail = format!("events tell {told:?}, and getters {truth:?}");
                return Err(Violation::of(Guarantee::Events, &[node], detail));
            }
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
