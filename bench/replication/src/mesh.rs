//! A sealed session of two, with the calls and the tuning of the shooter's `net.rs`. The owner is host.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use glam::Vec2;
use mesh_proto::{
    Command, EntityId, Error, Event, Input, Instant, Key, Machine, Model, Motion, Security, Seed, Session,
    Spawn, Tenure, Tuning, Viewing, decode, encode,
};
use mesh_shooter::scene::{Body, Kind};
use mesh_shooter::{net, rules};

use crate::link::{ADDRESSES, Link, OWNER, VIEWER};
use crate::recording::{Frame, Name, Thing, first_health};
use crate::replay::{Pair, Shown};

const HEALTH: u8 = 0;
/// A longer step than this, in metres, is an avatar's return to the shop.
const JUMP: f32 = 2.0;

pub struct Mesh {
    sessions: [Session<'static>; 2],
    tuning: Tuning,
    /// Each entity's id, and what the session was last told of it.
    things: BTreeMap<Name, (EntityId, Thing)>,
    shots: BTreeMap<Name, EntityId>,
    shots_seen: u32,
}

impl Mesh {
    /// The viewer blends each update in over `blend`.
    pub fn new(threshold: f32, blend: Duration) -> Mesh {
        let mut settings = net::settings();
        settings.security = Security::Key(Key::from_bytes([7; 32]));
        let new = |seed| {
            Session::new(&settings, Seed::from_counter(&[9; 32], seed), Instant::ZERO).expect("good settings")
        };
        let mut sessions = [1, 2].map(new);
        sessions[VIEWER].set_viewing(Viewing::Extrapolate { blend });
        sessions[OWNER].found().expect("it is idle");
        sessions[VIEWER].join(ADDRESSES[OWNER], b"").expect("it is idle");
        let tuning = Tuning::DEFAULT.model(Model::FirstOrder).threshold(threshold).angle_threshold(0.3);
        Mesh { sessions, tuning, things: BTreeMap::new(), shots: BTreeMap::new(), shots_seen: 0 }
    }

    /// What the session has no room for is done in a later frame.
    fn report_things(&mut self, truth: &Frame) -> Result<(), Error> {
        let session = &mut self.sessions[OWNER];
        self.things.retain(|name, (id, _)| {
            truth.things.contains_key(name) || session.despawn(*id) == Err(Error::Full)
        });
        for (&name, &thing) in &truth.things {
            let motion = thing.aim.map_or(motion(thing.body), |aim| motion(thing.body).heading(aim));
            let Some((id, told)) = self.things.get_mut(&name) else {
                let spawn = match thing.kind {
                    Kind::Avatar => Spawn::new(motion).tuning(self.tuning).locked(),
                    _ => Spawn::new(motion).tuning(self.tuning.precision(0.05)).tenure(Tenure::Host),
                };
                match session.spawn(spawn.data(encode(&thing.kind, &mut [0; 8])?)) {
                    Ok(id) => {
                        _ = self
                            .things
                            .insert(name, (id, Thing { health: first_health(thing.kind), ..thing }))
                    }
                    Err(Error::Full) => {}
                    Err(error) => return Err(error),
                }
                continue;
            };
            match thing.kind {
                Kind::Loot(_) => {}
                _ if told.body.place.distance(thing.body.place) > JUMP => session.teleport(*id, motion)?,
                _ => session.move_entity(*id, motion)?,
            }
            if let Some(health) = thing.health.filter(|&it| Some(it) != told.health) {
                session.set_component_value(*id, HEALTH, &health)?;
            }
            *told = thing;
        }
        Ok(())
    }

    fn report_shots(&mut self, truth: &Frame) -> Result<(), Error> {
        let session = &mut self.sessions[OWNER];
        for (_, id) in self.shots.extract_if(.., |name, _| !truth.shots.contains_key(name)) {
            // It is unknown if it has flown its whole life.
            session
                .end_transient(id)
                .or_else(|it| if it == Error::UnknownEntity { Ok(()) } else { Err(it) })?;
        }
        for (&name, &body) in &truth.shots {
            if let Entry::Vacant(place) = self.shots.entry(name) {
                place.insert(
                    session
                        .spawn_transient(Spawn::new(motion(body)).tuning(self.tuning), rules::SHOT_LIFE)?,
                );
            }
        }
        Ok(())
    }
}

fn motion(body: Body) -> Motion {
    Motion::at_2d(body.place).velocity_2d(body.velocity).acceleration([0.0; 3])
}

impl Pair for Mesh {
    fn frame(&mut self, link: &mut Link, truth: &Frame) {
        let (now, mut buffer) = (Instant::from_micros(link.now().as_micros() as u64), [0; 4096]);
        for side in [OWNER, VIEWER] {
            let session = &mut self.sessions[side];
            session.handle(now, Input::Wake);
            while let Some(bytes) = link.receive(side) {
                session.handle(now, Input::Datagram { from: ADDRESSES[1 - side].into(), bytes: &bytes });
            }
            while let Some(event) = session.poll_event(&mut buffer).expect("any event fits") {
                self.shots_seen +=
                    u32::from(side == VIEWER && matches!(event, Event::TransientSpawned { .. }));
            }
            if side == OWNER {
                self.report_things(truth)
                    .and_then(|()| self.report_shots(truth))
                    .expect("mesh takes the state");
            }
            while let Command::Transmit { len, .. } = self.sessions[side].poll_command(now, &mut buffer) {
                link.send(side, &buffer[..len]);
            }
        }
    }

    fn shots(&self) -> u32 {
        self.shots_seen
    }

    fn shown(&self, name: Name) -> Option<Shown> {
        let id = self.things.get(&name)?.0;
        let session = &self.sessions[VIEWER];
        let entity = session.entity(id)?;
        let [x, y, _] = entity.pose?.position;
        let health = session.component_value(id, HEALTH).expect("it is a health");
        let health = health.or_else(|| first_health(decode(entity.data).ok()?));
        Some(Shown { place: Vec2::new(x as f32, y as f32), health })
    }
}
