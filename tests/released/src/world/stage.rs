//! A world's machines on their network: starting clients, the server's game, and letting time pass.

use std::collections::BTreeMap;
use std::time::Duration;

use super::game::Game;
use super::player::Player;
use crate::machines::{Event, Id, SERVER, Server};
use crate::network::{Network, Node, address};
use crate::release::Release;
use crate::stage::{Stage, require};
use crate::{Verdict, mail};

pub const SERVER_NODE: Node = 0;

pub struct World<'t> {
    pub network: Network,
    pub game: Game<'t>,
    pub server: Box<dyn Server>,
    pub players: BTreeMap<Node, Player>,
}

impl World<'_> {
    /// Starts a client with a new id, in place of any at that node.
    pub fn start(&mut self, node: Node, release: Release) {
        let id = self.game.releases.len() as Id;
        self.game.releases.push(release);
        let mut client = release.library().client(self.game.setup, self.network.boot(node, false), id);
        client.join(address(SERVER_NODE));
        let (is_joined, may_leave, has_left, last_refusal, placements) = Default::default();
        let player = Player { id, release, client, is_joined, may_leave, has_left, last_refusal, placements };
        if let Some(replaced) = self.players.insert(node, player) {
            self.game.grouped.remove(&replaced.id);
        }
    }

    fn serve(&mut self) -> Verdict {
        let (server, game) = (&mut *self.server, &mut self.game);
        while let Some(event) = server.event() {
            match event {
                Event::JoinRequested(client) => server.admit(client, game.pose(client)),
                Event::Message { from, lane, bytes } => game.receive((from, SERVER, lane), &bytes)?,
                Event::OtherLeft(client) => {
                    require(!game.is_calm, || format!("lost client {client:x} for no reason"))?;
                    game.mail.excuse(SERVER, |other| other == client);
                }
                _ => unreachable!("not a server's event"),
            }
        }
        if self.network.is_frame() {
            server.move_own_entity(game.pose(SERVER));
            if let Some((to, lane)) = game.next_letter(server.clients()) {
                let len = mail::any_length(&mut game.rng, server.longest_message(lane));
                game.mail.post((SERVER, to, lane), len, |bytes| server.send(to, lane, bytes));
            }
        }
        Ok(())
    }
}

impl Stage for World<'_> {
    fn now(&self) -> Duration {
        self.network.now()
    }

    fn step(&mut self) -> Verdict {
        let before = self.now();
        self.network.advance();
        self.game.paths.advance(self.now() - before);
        if self.network.is_due(SERVER_NODE) {
            self.network.drive(SERVER_NODE, &mut *self.server);
            self.serve().map_err(|cause| format!("the server {cause}"))?;
            self.network.drive(SERVER_NODE, &mut *self.server);
        }
        for (&node, player) in &mut self.players {
            if !self.network.is_due(node) {
                continue;
            }
            self.network.drive(node, &mut *player.client);
            while let Some(event) = player.client.event() {
                player.on_event(&mut self.game, event).map_err(|cause| format!("{player} {cause}"))?;
            }
            if player.is_joined && self.network.is_frame() {
                player.play_frame(&mut self.game);
            }
            self.network.drive(node, &mut *player.client);
        }
        Ok(())
    }
}
