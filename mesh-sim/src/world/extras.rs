//! What the seeded game adds in a world that has components, transient entities and attachment.

use std::time::Duration;

use fastrand::Rng;
use mesh_proto::world::{WorldClient, WorldServer};
use mesh_proto::{EntityId, Limits, Motion, Spawn};

const COMPONENTS: u8 = 3;

pub(super) fn add_capacities(limits: &mut Limits) {
    (limits.components, limits.component_bytes, limits.attachments, limits.rewind) = (COMPONENTS, 40, 40, 3);
    (limits.transients, limits.transient_bytes) = (4, 4);
}

fn value(random: &mut Rng) -> (u8, Vec<u8>) {
    (random.u8(..COMPONENTS), vec![random.u8(..); random.usize(..=40)])
}

fn shot(random: &mut Rng) -> (Spawn<'static>, Duration) {
    (
        Spawn::new(Motion::at([0.0; 3]).velocity([9.0, 0.0, 0.0])).data(b"shot"),
        Duration::from_millis(random.u64(1..900)),
    )
}

/// One frame of the server's. What it may not do is refused, which is part of the test.
pub(super) fn act_as_server(random: &mut Rng, server: &mut WorldServer<'_>) -> Option<()> {
    let entities: Vec<EntityId> = server.entities().map(|it| it.id).collect();
    let (entity, parent) = (*random.choice(&entities)?, *random.choice(&entities)?);
    let ((component, value), (spawn, life)) = (value(random), shot(random));
    match random.u8(..8) {
        0 => server.set_component(entity, component, &value).ok(),
        1 => server.spawn_transient(entity, spawn, life).ok().map(drop),
        2 if random.u8(..4) == 0 => {
            server.move_on(entity, parent, Motion::at([1.0, 0.0, 0.0]).keep_state()).ok()
        }
        _ => None,
    }
}

/// One frame of a client's, after it has moved its character. It gets off again with its next move.
pub(super) fn act_as_client(random: &mut Rng, client: &mut WorldClient<'_>) -> Option<()> {
    let parent = random.choice(client.entities().map(|it| it.id).collect::<Vec<_>>())?;
    let ((component, value), (spawn, life)) = (value(random), shot(random));
    match random.u8(..12) {
        0 | 1 => client.set_component(component, &value).ok(),
        2 => client.spawn_transient(spawn, life).ok().map(drop),
        3 if random.u8(..4) == 0 => {
            client.move_character_on(parent, Motion::at([0.0, 1.0, 0.0]).keep_state()).ok()
        }
        _ => None,
    }
}
