//! The machines of one session on their network: starting them, stopping them, and letting time pass.

use std::collections::BTreeMap;
use std::time::Duration;

use super::player::{Entrance, Game, Phase, Player};
use crate::Verdict;
use crate::machines::Machine;
use crate::network::{NODES, Network, Node, address};
use crate::release::Release;
use crate::stage::Stage;

pub const RENDEZVOUS: Node = NODES - 1;

pub struct Session<'t> {
    pub network: Network,
    pub game: Game<'t>,
    pub players: BTreeMap<Node, Player>,
    /// With one, the players are behind routers and join by code.
    pub rendezvous: Option<(Release, Box<dyn Machine>)>,
}

impl Session<'_> {
    pub fn start_rendezvous(&mut self, release: Release) {
        let boot = self.network.boot(RENDEZVOUS, false);
        self.rendezvous = Some((release, release.library().rendezvous(self.game.setup, boot)));
    }

    /// Starts a peer, in place of any at that node. The first founds the session, and the others join.
    pub fn start(&mut self, node: Node, release: Release) {
        let boot = self.network.boot(node, self.rendezvous.is_some());
        let mut player = Player::new(node, release, release.library().peer(self.game.setup, boot));
        if self.game.releases.is_empty() {
            player.peer.found(self.rendezvous.as_ref().map(|_| address(RENDEZVOUS)));
            player.phase = Phase::Joining;
        }
        self.game.releases.insert(player.peer.id(), release);
        self.players.insert(node, player);
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.players.keys().copied().collect()
    }

    pub fn player(&mut self, node: Node) -> &mut Player {
        self.players.get_mut(&node).expect("the node is running")
    }

    /// The host, for use when the members have just agreed on one.
    pub fn host(&self) -> &Player {
        self.players.values().find(|it| it.peer.host() == Some(it.peer.id())).expect("they have agreed")
    }

    pub fn any_but(&mut self, excluded: Node) -> Node {
        let others: Vec<_> = self.nodes().into_iter().filter(|&node| node != excluded).collect();
        self.game.rng.choice(others).expect("a session has two members or more")
    }

    fn entrance(&mut self) -> Option<Entrance> {
        if self.rendezvous.is_some() {
            return Some(Entrance::Room(address(RENDEZVOUS)));
        }
        let seated: Vec<_> = self.players.values().filter(|it| it.phase == Phase::Seated).collect();
        self.game.rng.choice(seated).map(|member| Entrance::Member(address(member.node)))
    }
}

impl Stage for Session<'_> {
    fn now(&self) -> Duration {
        self.network.now()
    }

    fn step(&mut self) -> Verdict {
        let before = self.now();
        self.network.advance();
        self.game.paths.advance(self.now() - before);
        if let Some((_, machine)) = self.rendezvous.as_mut().filter(|_| self.network.is_due(RENDEZVOUS)) {
            self.network.drive(RENDEZVOUS, &mut **machine);
        }
        let is_frame = self.network.is_frame();
        let entrance = if is_frame { self.entrance() } else { None };
        for player in self.players.values_mut() {
            if !self.network.is_due(player.node) {
                continue;
            }
            self.network.drive(player.node, &mut *player.peer);
            player.read_events(&mut self.game)?;
            match (player.phase, entrance) {
                (Phase::Outside, Some(entrance)) => player.join(entrance),
                (Phase::Seated, _) if is_frame => player.play_frame(&mut self.game),
                _ => {}
            }
            self.network.drive(player.node, &mut *player.peer);
        }
        Ok(())
    }
}
