//! A world in the words of a session: the server is the host, and those in view are the members.

use mesh_std::world::{ClientId, WorldEntity};
use mesh_std::{PeerStats, Presence, SessionTime, Stats};

use crate::console::{Character, Id, Peer, Status, presence_name};
use crate::output::lossy;

pub fn owner(client: Option<ClientId>) -> Id {
    client.map_or(Id::Server, Id::from)
}

pub fn status<'a>(
    id: Id,
    entities: impl Iterator<Item = WorldEntity<'a>>,
    link: impl Fn(ClientId) -> Option<PeerStats>,
    time: SessionTime,
    stats: Stats,
) -> Status {
    let mut entities: Vec<_> = entities.collect();
    entities.sort_by_key(|entity| entity.owner);
    let peers = entities.iter().filter_map(|entity| {
        entity.owner.map(|client| Peer {
            id: client.into(),
            name: lossy(entity.data),
            slot: None,
            presence: presence_name(Presence::Responsive),
            link: link(client).map(Into::into),
        })
    });
    let peers: Vec<_> = peers.collect();
    Status {
        id,
        host: Some(Id::Server),
        members: peers.iter().map(|peer| peer.id).collect(),
        values: Default::default(),
        entities: entities.iter().map(|it| Character::new(owner(it.owner), it.pose.position)).collect(),
        session: None,
        majority: true,
        token: None,
        time: time.as_secs_f64(),
        peers,
        share: None,
        traffic: stats.into(),
    }
}
