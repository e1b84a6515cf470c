//! A session's member.

use std::net::SocketAddr;

use mesh::{EntityId, Outcome, PeerId, Session, Spawn};

use super::{Driven, GROUP, channel, mesh, message, motion, pose};
use crate::machines::{Event, Id, Lane, Ledger, Peer, Pose};

const ROOM: &str = "blue otter";
const BARRIER: u32 = 2;
const CONTESTED_KEY: &str = "contested";

fn id(peer: PeerId) -> Id {
    Id::from_be_bytes(peer.to_bytes())
}

fn peer(id: Id) -> PeerId {
    PeerId::from_bytes(id.to_be_bytes())
}

impl Peer for Driven<Session<'static>> {
    fn id(&self) -> Id {
        id(self.machine.id())
    }

    fn found(&mut self, room_at: Option<SocketAddr>) {
        self.machine.found().expect("it is idle");
        if let Some(rendezvous) = room_at {
            self.machine.open_room(rendezvous, ROOM).expect("it is host");
        }
    }

    fn join(&mut self, member: SocketAddr) {
        self.machine.join(member, b"hello").expect("it is idle");
    }

    fn join_room(&mut self, rendezvous: SocketAddr) {
        self.machine.join_room(rendezvous, ROOM, b"hello").expect("it is idle");
    }

    fn leave(&mut self) {
        self.machine.leave();
    }

    fn hand_over(&mut self, member: Id) -> bool {
        self.machine.hand_over(peer(member)).is_ok()
    }

    fn kick(&mut self, member: Id) -> bool {
        self.machine.kick(peer(member)).is_ok()
    }

    fn event(&mut self) -> Option<Event> {
        loop {
            return Some(match self.machine.poll_event(&mut self.buffer).expect("the buffer is ample")? {
                mesh::Event::Joined { .. } => Event::Joined,
                mesh::Event::JoinFailed { reason, .. } => Event::JoinFailed(format!("{reason:?}")),
                mesh::Event::Left { reason } => Event::Left(format!("{reason:?}")),
                mesh::Event::MemberLeft { member, .. } => Event::OtherLeft(id(member)),
                mesh::Event::LinkReset { member } => Event::LinkReset(id(member)),
                mesh::Event::Message { from, channel, bytes } => message(id(from), channel, bytes),
                mesh::Event::WriteResolved { write, outcome: Outcome::Confirmed } => {
                    Event::Confirmed(write.to_bits())
                }
                mesh::Event::Branched => Event::Branched,
                mesh::Event::StateReplaced => Event::StateReplaced,
                mesh::Event::Turn { .. } => Event::Turn,
                _ => continue,
            });
        }
    }

    fn send(&mut self, to: Id, lane: Lane, bytes: &[u8]) -> bool {
        self.machine.send(peer(to), channel(lane), bytes).is_ok()
    }

    fn longest_message(&self, lane: Lane) -> usize {
        self.machine.max_message_bytes(channel(lane))
    }

    fn set(&mut self, key: &str, value: &[u8]) -> Option<Id> {
        self.machine.set(key, value).ok().map(|write| write.to_bits())
    }

    fn longest_value(&self) -> usize {
        self.machine.limits().value_bytes.into()
    }

    fn log_bytes(&self) -> usize {
        self.machine.limits().log_bytes.into()
    }

    fn write_something(&mut self, rng: &mut fastrand::Rng) {
        let session = &mut self.machine;
        let members: Vec<_> = session.members().map(|member| member.id).collect();
        let entities: Vec<_> = session.entities().map(|entity| entity.id).collect();
        let (Some(member), Some(entity)) = (rng.choice(members), rng.choice(entities)) else { return };
        let bytes = rng.u32(..).to_le_bytes();
        let seen = session.get(CONTESTED_KEY).map(Vec::from);
        // A refusal changes nothing, and many are expected: the entity is often another member's.
        _ = match rng.u8(..12) {
            0 | 1 => session.set_if(CONTESTED_KEY, seen.as_deref(), Some(&bytes)).err(),
            2 => session.remove(CONTESTED_KEY).err(),
            3 => session.set_profile(&bytes).err(),
            4 => session.set_ready(BARRIER, rng.bool()).err(),
            5 => session.create_group(GROUP).err(),
            6 => session.add_to_group(GROUP, member).err(),
            7 => session.remove_from_group(GROUP, member).err(),
            8 => session.delete_group(GROUP).err(),
            9 => session.give(entity, member).err(),
            10 => session.claim(entity).err(),
            _ => session.despawn(entity).err(),
        };
    }

    fn move_entities(&mut self, path: &dyn Fn(Id) -> Pose) {
        let (me, session) = (self.machine.id(), &mut self.machine);
        let owned: Vec<_> = session.entities().filter(|it| it.owner == me).map(|it| it.id).collect();
        if owned.is_empty() {
            _ = session.spawn(Spawn::new(motion(path(0))).data(&me.to_bytes()[..4]));
        }
        for entity in owned {
            _ = session.move_entity(entity, motion(path(entity.to_bits())));
        }
    }

    fn others(&self) -> Vec<Id> {
        self.machine.members().map(|member| id(member.id)).filter(|&member| member != self.id()).collect()
    }

    fn host(&self) -> Option<Id> {
        self.machine.host().map(id)
    }

    fn ledger(&self) -> Ledger {
        let session = &self.machine;
        Ledger {
            host: self.host(),
            roster: session.members().map(|it| (id(it.id), it.slot.index(), it.profile.into())).collect(),
            table: session.values().map(|(key, value)| (key.into(), value.into())).collect(),
            group: session.group(GROUP).map(|members| members.map(id).collect()),
            ready: session.ready_members(BARRIER).map(id).collect(),
            entities: session
                .entities()
                .map(|it| (it.id.to_bits(), (id(it.owner), it.data.into())))
                .collect(),
        }
    }

    fn pose(&self, entity: Id) -> Option<Pose> {
        self.machine.pose(EntityId::from_bits(entity)).map(pose)
    }

    fn is_relayed_to(&self, member: Id) -> bool {
        self.machine.peer_stats(peer(member)).is_some_and(|stats| stats.relayed)
    }

    fn datagrams_relayed(&self) -> u64 {
        self.machine.stats().relayed
    }
}
