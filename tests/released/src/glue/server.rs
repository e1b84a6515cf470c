//! A world's server.

use std::collections::BTreeSet;

use mesh::Spawn;
use mesh::world::{ClientId, ServerEvent, WorldServer};

use super::{Driven, GROUP, channel, mesh, message, motion};
use crate::machines::{Event, Id, Lane, Pose, Server};

impl Server for Driven<WorldServer<'static>> {
    fn event(&mut self) -> Option<Event> {
        loop {
            return Some(match self.machine.poll_event(&mut self.buffer).expect("the buffer is ample")? {
                ServerEvent::JoinRequested { client, .. } => Event::JoinRequested(client.0),
                ServerEvent::ClientLeft { client, .. } => Event::OtherLeft(client.0),
                ServerEvent::Message { from, channel, bytes } => message(from.0, channel, bytes),
                _ => continue,
            });
        }
    }

    fn admit(&mut self, client: Id, at: Pose) {
        if self.machine.accept(ClientId(client), b"welcome").is_ok() {
            let character = Spawn::new(motion(at)).data(b"knight");
            self.machine.spawn(Some(ClientId(client)), character).expect("each client has room for one");
        }
    }

    fn kick(&mut self, client: Id) {
        self.machine.kick(ClientId(client), b"out").expect("it is a client");
    }

    fn set_grouped(&mut self, client: Id, grouped: bool) {
        let change = if grouped { WorldServer::add_to_group } else { WorldServer::remove_from_group };
        change(&mut self.machine, GROUP, ClientId(client)).expect("it is a client");
    }

    fn teleport(&mut self, client: Id, to: Pose) {
        let character = self.machine.character(ClientId(client)).expect("every client has one");
        self.machine.teleport(character, motion(to)).expect("the server may move any entity");
    }

    fn move_own_entity(&mut self, to: Pose) {
        let own = self.machine.entities().find(|entity| entity.owner.is_none()).map(|entity| entity.id);
        match own {
            Some(entity) => self.machine.move_entity(entity, motion(to)).expect("it is the server's"),
            None => _ = self.machine.spawn(None, Spawn::new(motion(to))).expect("there is room"),
        }
    }

    fn send(&mut self, to: Id, lane: Lane, bytes: &[u8]) -> bool {
        self.machine.send(ClientId(to), channel(lane), bytes).is_ok()
    }

    fn longest_message(&self, lane: Lane) -> usize {
        self.machine.max_message_bytes(channel(lane))
    }

    fn clients(&self) -> BTreeSet<Id> {
        self.machine.clients().map(|client| client.0).collect()
    }
}
