//! Components, riders and transient entities end up the same for all, and each request for an entity ends.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use mesh_proto::{EntityId, Error, Event, Motion, PeerId, Session, SessionTime, Spawn, WriteId};

/// A rider's place is quantised at each level of its stack. A transient entity has no heartbeat, and so is only shown
/// within its threshold.
const RIDER_TOLERANCE: f64 = 0.06;
const TRANSIENT_TOLERANCE: f64 = 0.11;
const LONG_LIFE: Duration = Duration::from_secs(60);

fn is_near(a: [f64; 3], b: [f64; 3], most: f64) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= most)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Entities {
    /// What the game has written or been told.
    components: BTreeMap<(EntityId, u8), Vec<u8>>,
    transients: BTreeSet<EntityId>,
    /// A transient entity of ours that should outlast the faults, and until when it surely lives.
    lasting: Option<(EntityId, SessionTime)>,
    rider: Option<EntityId>,
    requested: BTreeSet<EntityId>,
    /// Requests that we have yet to answer.
    asked: Vec<(EntityId, PeerId)>,
}

impl Entities {
    pub fn rider(&self) -> Option<EntityId> {
        self.rider
    }

    pub fn act(&mut self, random: &mut Rng, session: &mut Session<'_>) -> Option<WriteId> {
        let (own, others): (Vec<_>, Vec<_>) = session.entities().partition(|it| it.owner == session.id());
        let [own, other] = [own, others].map(|entities| random.choice(entities).map(|it| it.id));
        let place = Motion::at([random.f64(), 1.0, 0.0]).velocity([0.0; 3]);
        match random.u8(..14) {
            0..6 => {
                let (component, value) = (random.u8(..3), vec![random.u8(..); random.usize(..=40)]);
                session.set_component(own?, component, &value).ok()?;
                self.components.insert((own?, component), value);
            }
            6 | 7 => {
                let spawn = Spawn::new(place.velocity([9.0, 0.0, 0.0])).data(b"shot");
                let shot = session.spawn_transient(spawn, Duration::from_millis(random.u64(1..600))).ok()?;
                random.bool().then(|| session.end_transient(shot));
            }
            8 => match self.lasting {
                Some((entity, _)) => _ = session.move_entity(entity, place),
                None => {
                    let entity = session.spawn_transient(Spawn::new(place).data(b"mine"), LONG_LIFE).ok()?;
                    self.lasting = Some((entity, session.time() + LONG_LIFE / 2));
                }
            },
            9 | 10 => {
                self.rider = session.move_on(self.rider.or(own)?, other?, place).ok().and(self.rider.or(own))
            }
            11 => return session.set_locked(own?, random.bool()).ok(),
            12 => self.requested.extend(session.request_entity(other?).ok().and(other)),
            _ => _ = session.spawn(Spawn::new(place).locked()),
        }
        None
    }

    pub fn on_event(&mut self, session: &Session<'_>, event: &Event<'_>) -> Result<(), String> {
        let is_sound = match *event {
            Event::ComponentChanged { entity, component, value: Some(value) } => {
                self.components.insert((entity, component), value.into());
                value.iter().all(|&byte| byte == value[0])
            }
            Event::ComponentChanged { entity, component, value: None } => {
                self.components.remove(&(entity, component));
                true
            }
            Event::TransientSpawned { entity, data, .. } => {
                self.transients.insert(entity) && [b"shot", b"mine"].map(|it| &it[..]).contains(&data)
            }
            Event::TransientEnded { entity } => self.transients.remove(&entity),
            _ => true,
        };
        match *event {
            // A game that reads late may have joined again, and no event tells of what it has set since.
            Event::Left { .. } => {
                let mut components = std::mem::take(&mut self.components);
                components.retain(|key, _| session.entity(key.0).is_some_and(|it| it.owner == session.id()));
                *self = Entities { components, ..Entities::default() };
            }
            Event::EntityDespawned { entity, .. } if session.entity(entity).is_none() => {
                self.components.retain(|key, _| key.0 != entity)
            }
            Event::EntityRequested { entity, member } => self.asked.push((entity, member)),
            Event::RequestDeclined { entity } => _ = self.requested.remove(&entity),
            Event::OwnerChanged { entity, owner, .. } | Event::EntitySpawned { entity, owner, .. }
                if owner == session.id() =>
            {
                self.requested.remove(&entity);
            }
            _ => {}
        }
        if is_sound { Ok(()) } else { Err(format!("{event:?} is out of turn, or was altered")) }
    }

    pub fn on_tick(&mut self, random: &mut Rng, session: &mut Session<'_>, writes: &mut Vec<WriteId>) {
        let is_ours =
            |session: &Session<'_>, entity| session.entity(entity).is_some_and(|it| it.owner == session.id());
        self.rider = self.rider.filter(|&it| is_ours(session, it) && session.parent(it).is_some());
        self.lasting = self.lasting.filter(|&(entity, _)| is_ours(session, entity));
        self.requested.retain(|&entity| !is_ours(session, entity));
        self.asked.retain(|&(entity, member)| {
            let answer = if random.bool() {
                session.give(entity, member)
            } else {
                session.decline_request(entity, member)
            };
            writes.extend(answer.ok());
            answer == Err(Error::Full)
        });
    }

    pub fn check(&self, session: &Session<'_>) -> Result<(), String> {
        if let Some(entity) = self.requested.first() {
            return Err(format!("the request for {entity} never ended"));
        }
        for (entity, component) in
            session.entities().flat_map(|it| (0..3).map(move |component| (it.id, component)))
        {
            let (told, held) =
                (self.components.get(&(entity, component)), session.component(entity, component));
            if held.is_some() && told.map(Vec::as_slice) != held {
                return Err(format!(
                    "component {component} of {entity} is {held:?}, and events tell {told:?}"
                ));
            }
        }
        let untold = session.transients().find(|it| it.data == b"shot" || !self.transients.contains(&it.id));
        untold.map_or(Ok(()), |it| Err(format!("{it:?} has outlived its time, or was never announced")))
    }

    pub fn check_pair(&self, mine: &Session<'_>, theirs: &Session<'_>) -> Result<(), String> {
        for entity in mine.entities().filter(|it| it.owner == mine.id()).map(|it| it.id) {
            let [own, other] =
                [mine, theirs].map(|it| ([0, 1, 2].map(|at| it.component(entity, at)), it.parent(entity)));
            let (shown, rewound) = (theirs.pose(entity), theirs.pose_at(entity, theirs.view_time()).ok());
            if shown.is_some_and(|shown| {
                rewound.is_none_or(|it| !is_near(it.position, shown.position, RIDER_TOLERANCE))
            }) {
                return Err(format!("{entity} is shown at {shown:?}, and rewinds to {rewound:?}"));
            }
            if own != other {
                return Err(format!(
                    "the components and parent of {entity} are {own:?}, and are shown as {other:?}"
                ));
            }
        }
        let lasting =
            self.lasting.filter(|&(_, until)| mine.time() < until).map(|it| (it.0, TRANSIENT_TOLERANCE));
        for (entity, most) in self.rider.map(|it| (it, RIDER_TOLERANCE)).into_iter().chain(lasting) {
            let [own, other] = [mine, theirs].map(|it| it.pose(entity).map(|pose| pose.position));
            if own.zip(other).is_none_or(|(own, other)| !is_near(own, other, most)) {
                return Err(format!("{entity} rests at {own:?} and is shown at {other:?}"));
            }
        }
        Ok(())
    }
}
