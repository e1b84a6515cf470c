//! A bevy_replicon server that owns everything, and one client.

mod components;
mod method;
mod transport;

use std::collections::BTreeMap;

use bevy::prelude::{Add, App, Entity, MinimalPlugins, NextState, On, PluginGroup, ResMut, Resource};
use bevy::state::app::StatesPlugin;
use bevy::time::TimeUpdateStrategy;
use bevy_replicon::client::confirm_history::ConfirmHistory;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use mesh_shooter::scene::Kind;

use self::components::{Aim, Life, Packed, Place, Shot, Sort};
pub use self::method::Method;
use self::method::{Ticks, Trail, set};
use crate::link::{FRAME, FRAMES_A_SECOND, Link};
use crate::recording::{Frame, Name};
use crate::replay::{Pair, Shown};

/// In radians, as the shooter gives it to mesh.
const ANGLE_THRESHOLD: f32 = 0.3;

struct Replica {
    /// In the server's world.
    entity: Entity,
    trail: Trail,
    shown: Option<Shown>,
}

pub struct Replicon {
    method: Method,
    ticks: Ticks,
    server: (App, transport::Server),
    client: (App, transport::Client),
    replicas: BTreeMap<Name, Replica>,
    shots: BTreeMap<Name, Entity>,
}

#[derive(Resource, Default)]
struct ShotsSeen(u32);

fn app() -> App {
    let plugins = RepliconPlugins
        .set(ServerPlugin { tick_schedule: None, ..ServerPlugin::default() })
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None });
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, plugins));
    app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    components::register(&mut app);
    app.finish();
    app
}

impl Replicon {
    /// It sends `rate` ticks a second, which must divide the rate of frames.
    pub fn new(method: Method, rate: u32) -> Replicon {
        assert!(FRAMES_A_SECOND.is_multiple_of(rate));
        let (mut server, mut client) = (app(), app());
        server.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        client.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
        client.init_resource::<ShotsSeen>();
        client.add_observer(|_: On<Add, Shot>, mut seen: ResMut<ShotsSeen>| seen.0 += 1);
        let viewer = server.world_mut().spawn(ConnectedClient { max_size: 1200 }).id();
        let channels = server.world().resource::<RepliconChannels>();
        let transports = (transport::Server::new(channels, viewer), transport::Client::new(channels));
        Replicon {
            method,
            ticks: Ticks { frames_apart: FRAMES_A_SECOND / rate },
            server: (server, transports.0),
            client: (client, transports.1),
            replicas: BTreeMap::new(),
            shots: BTreeMap::new(),
        }
    }

    /// Most shots hit within a few frames. One that ends before the next tick is kept for that tick, or the
    /// viewer would never see it.
    fn write_shots(&mut self, truth: &Frame, frames_before_tick: u8) {
        let world = self.server.0.world_mut();
        for (&name, body) in &truth.shots {
            let (place, velocity) = (Packed::new(body.place), Packed::new(body.velocity));
            let shot = Shot { place, velocity, frames_before_tick };
            self.shots.entry(name).or_insert_with(|| world.spawn((Replicated, shot)).id());
        }
    }

    /// Call this after a tick has been sent.
    fn end_shots(&mut self, truth: &Frame) {
        for (_, shot) in self.shots.extract_if(.., |name, _| !truth.shots.contains_key(name)) {
            self.server.0.world_mut().despawn(shot);
        }
    }

    /// Starts a tick, with the server's world in the game's state.
    fn write_things(&mut self, truth: &Frame) {
        let world = self.server.0.world_mut();
        world.resource_mut::<ServerTick>().increment();
        let tick = world.resource::<ServerTick>().get();
        for (_, replica) in self.replicas.extract_if(.., |name, _| !truth.things.contains_key(name)) {
            world.despawn(replica.entity);
        }
        let replica = |entity| Replica { entity, trail: Trail::default(), shown: None };
        for (&name, thing) in &truth.things {
            let spawn = || replica(world.spawn((Replicated, Sort(thing.kind))).id());
            let entity = self.replicas.entry(name).or_insert_with(spawn).entity;
            let entity = &mut world.entity_mut(entity);
            match thing.kind {
                Kind::Loot(_) => set(entity, Place(Packed::new(thing.body.place))),
                _ => self.method.write(entity, thing.body, tick, self.ticks),
            }
            if let Some(aim) = thing.aim.map(Aim::new)
                && entity.get::<Aim>().is_none_or(|old| old.distance(aim) > ANGLE_THRESHOLD)
            {
                set(entity, aim);
            }
            if let Some(health) = thing.health {
                set(entity, Life(health));
            }
        }
    }

    /// Works out what the client shows in this frame.
    fn draw(&mut self, frame: u32) {
        let (world, now) = (self.client.0.world(), frame as f32 / self.ticks.frames_apart as f32);
        let entities = world.resource::<ServerEntityMap>().to_client();
        for Replica { entity, trail, shown } in self.replicas.values_mut() {
            *shown = entities.get(entity).and_then(|&entity| {
                let entity = world.entity(entity);
                let heard = entity.get::<ConfirmHistory>()?.last_tick().get();
                let place = match entity.get::<Sort>()?.0 {
                    Kind::Loot(_) => entity.get::<Place>()?.0.get(),
                    _ => self.method.show(entity, trail, heard, now, self.ticks)?,
                };
                Some(Shown { place, health: entity.get::<Life>().map(|it| it.0) })
            });
        }
    }
}

impl Pair for Replicon {
    fn frame(&mut self, link: &mut Link, truth: &Frame) {
        let frames_before_tick = link.frame.next_multiple_of(self.ticks.frames_apart) - link.frame;
        self.write_shots(truth, frames_before_tick as u8);
        if frames_before_tick == 0 {
            self.write_things(truth);
        }
        let (app, transport) = &mut self.server;
        transport.receive(link, app.world_mut());
        app.update();
        transport.send(link, app.world_mut());
        if frames_before_tick == 0 {
            self.end_shots(truth);
        }
        let (app, transport) = &mut self.client;
        transport.receive(link, app.world_mut());
        app.update();
        transport.send(link, app.world_mut());
        self.draw(link.frame);
    }

    fn shots(&self) -> u32 {
        self.client.0.world().resource::<ShotsSeen>().0
    }

    fn shown(&self, name: Name) -> Option<Shown> {
        self.replicas.get(&name)?.shown
    }
}
