//! Everything that a game or an adapter can do to a world.

use std::time::Duration;

use arbitrary::Arbitrary;
use mesh_proto::world::{Audience, WorldClient, WorldServer};
use mesh_proto::{Channel, EntityId, Error, Input, Spawn, Tenure, Tuning, Viewing};

use super::{Node, Stage};
use crate::call::{Len, Movement, Tuned, pick};

/// A call on the server, whose entities are named by their place in its list.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum ServerCall {
    Accept(Node, Len),
    Reject(Node, Len),
    Kick(Node, Len),
    Close,
    Spawn { owner: Option<Node>, at: Movement, tuned: Option<Tuned>, tenure: u8, data: Len },
    Despawn(u8),
    Give(u8, Option<Node>),
    Move(u8, Movement),
    Teleport(u8, Movement),
    Group { group: u8, change: u8, member: Node },
    Send(Node, u8, Len),
    Broadcast { audience: u8, which: u8, channel: u8, len: Len },
    LookFrom(Node, Option<[f32; 3]>),
    Review(u8),
    Component(u8, u8, Len),
    Transient(u8, Movement, u16),
    EndTransient(u8),
    MoveOn(u8, u8, Movement),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum ClientCall {
    Join(Option<Node>, Len),
    Leave,
    Move(Movement),
    Teleport(Movement),
    Send(u8, Len),
    SendTo(Node, u8, Len),
    SendToGroup(u8, u8, Len),
    View { interpolate: bool, by: Duration },
    Component(u8, Len),
    Transient(Movement, u16),
    ChangeTransient(Option<Movement>),
    MoveOn(u8, Movement),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Call {
    Server(ServerCall),
    Client(Node, ClientCall),
    /// Reads one event into a buffer that may be too short.
    Read(Node, u8),
    Unreachable(Node, Node),
    Isolate(Node),
    StopReading(Node),
    Wall,
    Screen,
    Wait(u8),
    Skip {
        tenths: u8,
    },
}

fn channel(number: u8) -> Channel {
    pick(number, [Channel::Reliable, Channel::Urgent, Channel::Latest, |_| Channel::Unreliable])(number / 100)
}

impl ServerCall {
    fn make(self, server: &mut WorldServer<'_>) -> Result<(), Error> {
        let entities: Vec<_> = server.entities().chain(server.transients()).map(|entity| entity.id).collect();
        let entity =
            |at: u8| entities.get(usize::from(at % 8)).copied().unwrap_or(EntityId::from_bits(at.into()));
        match self {
            ServerCall::Accept(node, len) => server.accept(node.id(), &len.bytes()),
            ServerCall::Reject(node, len) => server.reject(node.id(), &len.bytes()),
            ServerCall::Kick(node, len) => server.kick(node.id(), &len.bytes()),
            ServerCall::Close => {
                server.close();
                Ok(())
            }
            ServerCall::Spawn { owner, at, tuned, tenure, data } => {
                let (data, tenure) =
                    (data.bytes(), pick(tenure, [Tenure::Owner, Tenure::Session, Tenure::Host]));
                let spawn = Spawn::new(at.motion()).tuning(tuned.map_or(Tuning::DEFAULT, Tuned::tuning));
                server.spawn(owner.map(Node::id), spawn.tenure(tenure).data(&data)).map(drop)
            }
            ServerCall::Despawn(at) => server.despawn(entity(at)),
            ServerCall::Give(at, owner) => server.give(entity(at), owner.map(Node::id)),
            ServerCall::Move(at, to) => server.move_entity(entity(at), to.motion()),
            ServerCall::Teleport(at, to) => server.teleport(entity(at), to.motion()),
            ServerCall::Group { group, change, member } => match (change % 5, u32::from(group % 4)) {
                (0, group) => server.create_group(group),
                (1, group) => server.delete_group(group),
                (2, group) => server.remove_from_group(group, member.id()),
                (_, group) => server.add_to_group(group, member.id()),
            },
            ServerCall::Send(node, number, len) => server.send(node.id(), channel(number), &len.bytes()),
            ServerCall::Broadcast { audience, which, channel: number, len } => {
                let audiences =
                    [Audience::All, Audience::Group((which % 4).into()), Audience::Viewers(entity(which))];
                server.broadcast(pick(audience, audiences), channel(number), &len.bytes(), |_| {})
            }
            ServerCall::Component(at, number, len) => {
                server.set_component(entity(at), number % 4, &len.bytes())
            }
            ServerCall::Transient(source, at, millis) => {
                let life = Duration::from_millis(millis.into());
                server.spawn_transient(entity(source), Spawn::new(at.motion()), life).map(drop)
            }
            ServerCall::EndTransient(at) => server.end_transient(entity(at)),
            ServerCall::MoveOn(at, parent, to) => server.move_on(entity(at), entity(parent), to.motion()),
            ServerCall::LookFrom(node, eye) => server.look_from(node.id(), eye),
            ServerCall::Review(mask) => {
                server.review(|sight| mask >> ((sight.entity.to_bits() + sight.viewer.0) % 8) & 1 == 0);
                Ok(())
            }
        }
    }
}

impl ClientCall {
    fn make(self, client: &mut WorldClient<'_>) -> Result<(), Error> {
        match self {
            ClientCall::Join(node, len) => {
                client.join(node.unwrap_or(Node::SERVER).address(), &len.bytes())?
            }
            ClientCall::Component(number, len) => client.set_component(number % 4, &len.bytes())?,
            ClientCall::Transient(at, millis) => {
                client.spawn_transient(Spawn::new(at.motion()), Duration::from_millis(millis.into()))?;
            }
            ClientCall::ChangeTransient(to) => {
                let entity = client.transients().next().ok_or(Error::UnknownEntity)?.id;
                match to {
                    Some(to) => client.move_transient(entity, to.motion())?,
                    None => client.end_transient(entity)?,
                }
            }
            ClientCall::MoveOn(at, to) => {
                let parent = client.entities().nth((at % 4).into()).ok_or(Error::UnknownEntity)?.id;
                client.move_character_on(parent, to.motion())?;
            }
            ClientCall::Leave => client.leave(),
            ClientCall::Move(to) => client.move_character(to.motion())?,
            ClientCall::Teleport(to) => client.teleport(to.motion())?,
            ClientCall::Send(number, len) => client.send(channel(number), &len.bytes())?,
            ClientCall::SendTo(node, number, len) => {
                client.send_to(node.id(), channel(number), &len.bytes())?
            }
            ClientCall::SendToGroup(group, number, len) => {
                client.send_to_group((group % 4).into(), channel(number), &len.bytes(), |_| {})?;
            }
            ClientCall::View { interpolate: true, by } => {
                client.set_viewing(Viewing::Interpolate { margin: by })
            }
            ClientCall::View { by, .. } => client.set_viewing(Viewing::Extrapolate { blend: by }),
        }
        Ok(())
    }
}

impl Call {
    /// Any call may be refused.
    pub fn make(self, stage: &mut Stage) {
        let now = stage.now;
        match self {
            Call::Server(call) => _ = call.make(&mut stage.server),
            Call::Client(node, call) => _ = call.make(stage.client(node)),
            Call::Read(node, len) if node.is_server() => {
                _ = stage.server.poll_event(&mut vec![0; len.into()])
            }
            Call::Read(node, len) => _ = stage.client(node).poll_event(&mut vec![0; len.into()]),
            Call::Unreachable(node, other) => {
                stage.machine(node).handle(now, Input::Unreachable { address: other.address() });
            }
            Call::Isolate(node) => stage.toggle_isolation(node),
            Call::StopReading(node) => stage.toggle_reader(node),
            Call::Wall => stage.walled ^= true,
            Call::Screen => stage.welcomes ^= true,
            Call::Wait(beats) => stage.run(1 + beats % 16),
            Call::Skip { tenths } => stage.now = now + Duration::from_millis(100) * tenths.into(),
        }
    }
}
