//! A world's client.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use mesh::world::{ClientEvent, ClientId, WorldClient};

use super::{Driven, GROUP, channel, mesh, message, motion, pose};
use crate::machines::{Client, Event, Id, Lane, Pose, SERVER};

fn id(client: Option<ClientId>) -> Id {
    client.map_or(SERVER, |client| client.0)
}

impl Client for Driven<WorldClient<'static>> {
    fn join(&mut self, server: SocketAddr) {
        self.machine.join(server, b"hello").expect("it is idle");
    }

    fn leave(&mut self) {
        self.machine.leave();
    }

    fn event(&mut self) -> Option<Event> {
        loop {
            return Some(match self.machine.poll_event(&mut self.buffer).expect("the buffer is ample")? {
                ClientEvent::Joined { .. } => Event::Joined,
                ClientEvent::JoinFailed { reason, .. } => Event::JoinFailed(format!("{reason:?}")),
                ClientEvent::Left { reason, .. } => Event::Left(format!("{reason:?}")),
                ClientEvent::Placed { .. } => Event::Placed,
                ClientEvent::GroupChanged { .. } => Event::GroupChanged,
                ClientEvent::LinkReset { client } => Event::LinkReset(client.0),
                ClientEvent::Message { from, channel, bytes } => message(id(from), channel, bytes),
                _ => continue,
            });
        }
    }

    fn move_character(&mut self, to: Pose) {
        // This is refused until the character has come into view.
        _ = self.machine.move_character(motion(to));
    }

    fn send(&mut self, to: Id, lane: Lane, bytes: &[u8]) -> bool {
        match to {
            SERVER => self.machine.send(channel(lane), bytes).is_ok(),
            client => self.machine.send_to(ClientId(client), channel(lane), bytes).is_ok(),
        }
    }

    fn longest_message(&self, lane: Lane) -> usize {
        self.machine.max_message_bytes(channel(lane))
    }

    fn group(&self) -> BTreeSet<Id> {
        self.machine.group(GROUP).into_iter().flatten().map(|client| client.0).collect()
    }

    fn view(&self) -> BTreeMap<Id, Pose> {
        self.machine.entities().map(|entity| (id(entity.owner), pose(entity.pose))).collect()
    }

    fn age_of_update_from(&self, owner: Id) -> Option<Duration> {
        let entity = self.machine.entities().find(|entity| id(entity.owner) == owner)?;
        Some(self.machine.last_update(entity.id)?.age)
    }

    fn is_relayed_to(&self, client: Id) -> bool {
        self.machine.peer_stats(ClientId(client)).is_some_and(|stats| stats.relayed)
    }
}
