//! The things that befall a world. Each starts from agreement with the games playing, and ends in
//! agreement. It counts its roles only once it has seen the outcome.

use std::time::Duration;

use super::player::Player;
use super::stage::{SERVER_NODE, World};
use crate::Verdict;
use crate::network::Node;
use crate::release::Release;
use crate::stage::{Stage, require};
use crate::tally;

pub const TRAVELLED: &str = "a server of {} moves a client of {} to another town";
pub const REGROUPED: &str = "a server of {} changes the group of a client of {}";
pub const LEFT: &str = "a server of {} is left by a client of {}";
pub const KICKED: &str = "a server of {} kicks a client of {}";
pub const DROPPED: &str = "a server of {} and a client of {} give each other up";
pub const RELAYED: &str = "a server of {} relays between clients of {} and {}";
pub const DIRECT: &str = "under a server of {}, {} sends its motion straight to {}";

impl World<'_> {
    fn any_node(&mut self) -> Node {
        *self.game.rng.choice(self.players.keys()).expect("a world has clients")
    }

    fn player(&mut self, node: Node) -> &mut Player {
        self.players.get_mut(&node).expect("the node is running")
    }

    fn count(&self, what: &'static str, node: Node) {
        self.game.tally.count(what, &[self.game.server_release(), self.players[&node].release]);
    }

    fn set_grouped(&mut self, node: Node, grouped: bool) {
        let id = self.player(node).id;
        self.server.set_grouped(id, grouped);
        _ = if grouped { self.game.grouped.insert(id) } else { self.game.grouped.remove(&id) };
    }

    /// Two clients of each release join at once, and some of them form a group.
    pub fn gather(&mut self) -> Verdict {
        let nodes = 1..=4;
        nodes.clone().for_each(|node| self.start(node, Release::BOTH[node % 2]));
        self.settle()?;
        for node in nodes {
            self.count(tally::admission(self.game.setup.security), node);
            if self.game.rng.bool() {
                self.set_grouped(node, true);
            }
        }
        self.settle()
    }

    pub fn client_travels(&mut self) -> Verdict {
        let node = self.any_node();
        let (id, placements) = (self.player(node).id, self.player(node).placements);
        if !self.game.far_away.remove(&id) {
            self.game.far_away.insert(id);
        }
        self.server.teleport(id, self.game.pose(id));
        self.run(1000)?;
        self.settle()?;
        let player = self.player(node);
        require(player.placements > placements, || format!("{player} was not told of its teleport"))?;
        self.count(TRAVELLED, node);
        Ok(())
    }

    pub fn group_changes(&mut self) -> Verdict {
        self.run(500)?;
        let node = self.any_node();
        self.set_grouped(node, !self.game.grouped.contains(&self.players[&node].id));
        self.run(1000)?;
        self.settle()?;
        self.count(REGROUPED, node);
        Ok(())
    }

    /// Has `cause` put a client out of the world, waits until both ends know, and starts another in its place.
    fn replace(&mut self, how: &'static str, cause: impl FnOnce(&mut Self, Node)) -> Verdict {
        self.run(500)?;
        let node = self.any_node();
        self.player(node).may_leave = true;
        cause(self, node);
        self.until(|world| {
            let player = &world.players[&node];
            require(player.has_left, || format!("{player} has not been told that it left"))?;
            require(!world.server.clients().contains(&player.id), || {
                format!("the server still lists {player}")
            })
        })?;
        self.count(how, node);
        self.network.heal();
        let release = self.player(node).release;
        self.start(node, release);
        self.settle()
    }

    pub fn client_leaves(&mut self) -> Verdict {
        self.replace(LEFT, |world, node| world.player(node).client.leave())
    }

    pub fn server_kicks(&mut self) -> Verdict {
        self.replace(KICKED, |world, node| world.server.kick(world.players[&node].id))
    }

    pub fn client_is_cut_off(&mut self) -> Verdict {
        self.replace(DROPPED, |world, node| world.network.partition(&[node]))
    }

    pub fn link_in_a_group_breaks(&mut self) -> Verdict {
        // Odd and even nodes run different releases, so each pair of releases is as likely as any other.
        let (one, other) = (self.game.rng.usize(1..=2), self.game.rng.usize(3..=4));
        self.set_grouped(one, true);
        self.set_grouped(other, true);
        self.run(1500)?;
        self.network.cut(one, other);
        self.until(|world| {
            let (one, other) = (&world.players[&one], &world.players[&other]);
            require(one.client.is_relayed_to(other.id), || format!("{one} has no relay to {other}"))
        })?;
        self.settle()?;
        self.play_calmly()?;
        let [one, other] = [one, other].map(|node| self.players[&node].release);
        self.game.tally.count(RELAYED, &[self.game.server_release(), one, other]);
        self.network.heal();
        self.settle()
    }

    /// An update that is made while its owner cannot reach the server can only have come directly.
    pub fn server_is_out_of_reach(&mut self) -> Verdict {
        const OUTAGE_MILLIS: u64 = 1200;
        self.run(2000)?;
        let node = self.any_node();
        self.network.cut(node, SERVER_NODE);
        self.run(OUTAGE_MILLIS)?;
        let owner = &self.players[&node];
        for viewer in self.players.values().filter(|viewer| viewer.id != owner.id) {
            let age = viewer.client.age_of_update_from(owner.id);
            if age.is_some_and(|age| age < Duration::from_millis(OUTAGE_MILLIS - 200)) {
                require(self.game.setup.mixed_phase, || format!("{viewer} hears from {owner} directly"))?;
                self.game.tally.count(DIRECT, &[self.game.server_release(), owner.release, viewer.release]);
            }
        }
        self.network.heal();
        self.settle()
    }

    /// Faults on top of one another, all over before a link would be given up, and perhaps a crash.
    pub fn storm(&mut self) -> Verdict {
        let nodes: Vec<_> = self.players.keys().copied().chain([SERVER_NODE]).collect();
        let crash_at = self.game.rng.u8(..12);
        for round in 0..6 {
            self.network.strike(&nodes);
            if round == crash_at {
                let node = self.any_node();
                let release = self.player(node).release;
                self.start(node, release);
            }
            let millis = self.game.rng.u64(100..1200);
            self.run(millis)?;
        }
        self.network.heal();
        self.settle()
    }
}
