//! All of the game's networking. Each kind of state travels in the cheapest way that is safe for it:
//!
//! | state | travels as | because |
//! | --- | --- | --- |
//! | avatars, enemies, the ferry | entities | one member moves each, and the rest guess in between |
//! | health | a component | one member writes it, and only the latest value matters |
//! | shots | transient entities | they are many and brief, and nobody need agree on them |
//! | hits | messages to the host | one that is lost with a host is only a miss |
//! | picking up, buying | commands | each must happen once, whoever is host by then |
//! | the wave, purses | the shared table | all must agree on them |
//!
//! There is no code for joining late or for replacing the host. The session holds the whole game, and each
//! frame starts by reading it, so a newcomer or a new host has nothing to catch up on.

use std::time::Duration;

use glam::Vec2;
use mesh_proto::{
    Channel, CommandId, EntityId, Error, Event, Limits, Model, Motion, PeerId, Pose, Security, Session,
    SessionTime, Settings, Spawn, Tenure, Ticket, To, Transaction, Tuning, decode, encode,
};
use serde::{Deserialize, Serialize};

use crate::economy::{Coins, Item, Purse, Wish};
use crate::health::Health;
use crate::rules::{self, Cooldown, Input};
use crate::scene::{Body, Enemy, Kind, Loot, Player, Scene, Shot};
use crate::waves::{Mode, Wave};

/// An update is sent only when the viewers' straight-line guess is this many metres or radians out.
const TUNING: Tuning = Tuning::DEFAULT.model(Model::FirstOrder).threshold(0.3).angle_threshold(0.3);
const HEALTH: u8 = 0; // The number of the only component.

type Result<T = ()> = std::result::Result<T, Error>;

/// The only message: "I hit this enemy here, in the picture that I had of this moment."
#[derive(Serialize, Deserialize)]
struct Hit(EntityId, Vec2, SessionTime);

/// What to make the session with. Only peers that give the same name meet, so it holds a version.
pub fn settings() -> Settings {
    let mut settings = Settings::new("shooter/1", Security::Open);
    settings.limits = Limits::GAME;
    settings.limits.members = 8;
    // The last of two players cannot tell a crash from a split. This is how long it waits to go on alone.
    settings.rules.branch_after = Some(Duration::from_secs(3));
    settings
}

/// One member's side of the game. Nothing in it needs to outlive the member.
pub struct Net {
    mode: Mode,
    random: fastrand::Rng,
    gun: Cooldown,
    harm: Cooldown,
    /// The command that awaits its answer.
    asked: Option<CommandId>,
    /// Hits wait for the host's next frame, so that all the wounds leave in one datagram.
    hits: Vec<(PeerId, Hit)>,
}

impl Net {
    /// The seed decides where enemies enter while this member is host.
    pub fn new(mode: Mode, seed: u64) -> Net {
        let (gun, harm, asked, hits) = Default::default();
        Net { mode, random: fastrand::Rng::with_seed(seed), gun, harm, asked, hits }
    }

    /// Call this with each of the session's events.
    pub fn on_event(&mut self, session: &mut Session<'_>, event: &Event<'_>) -> Result {
        // Every command ends in one of these two.
        if matches!(event, Event::CommandAnswered { .. } | Event::CommandLost { .. }) {
            self.asked = None;
        }
        unless_busy(match *event {
            Event::Message { from, bytes, .. } => decode(bytes).map(|hit| self.hits.push((from, hit))),
            Event::CommandReceived { ticket, from, bytes } => serve(session, ticket, from, decode(bytes)?),
            Event::CommandAnswered { answer, .. } if decode(answer) == Ok(Some(Wish::Buy(Item::Medkit))) => {
                let scene = look(session, Duration::ZERO)?;
                scene.me().map_or(Ok(()), |me| set_health(session, me.id, Health::FULL))
            }
            _ => Ok(()),
        })
    }

    /// Call this once a frame, after the events, with what [`look`] has just given.
    pub fn play(&mut self, session: &mut Session<'_>, scene: &Scene, input: Input) -> Result {
        if let Some(me) = scene.me() {
            self.walk(session, scene, me, input)?;
            unless_busy(self.shoot(session, scene, me, input))?;
            unless_busy(self.ask(session, scene, me, input))?;
        } else if session.slot().is_some() {
            // An entity leaves with its owner by default. The lock keeps others from claiming it.
            let avatar = Spawn::new(Motion::at_2d(rules::SHOP)).tuning(TUNING).locked();
            unless_busy(session.spawn(avatar.data(encode(&Kind::Avatar, &mut [0; 8])?)).map(drop))?;
        }
        self.hits.drain(..).try_for_each(|(shooter, hit)| unless_busy(judge(session, shooter, hit)))?;
        steer(session, scene)?;
        if session.is_host() { unless_busy(self.direct(session, scene)) } else { Ok(()) }
    }

    /// Each player moves and hurts its own avatar, so the controls have no lag and a dodge always counts.
    fn walk(&mut self, session: &mut Session<'_>, scene: &Scene, me: &Player, input: Input) -> Result {
        if me.health.is_gone() {
            session.teleport(me.id, Motion::at_2d(rules::SHOP))?;
            return set_health(session, me.id, Health::FULL);
        }
        if self.harm.fires(scene.frame, rules::HARM_EVERY, me.is_in_harm(scene)) {
            set_health(session, me.id, me.health.minus(rules::HARM))?;
        }
        let (body, facing) = (me.walk(input), |body| motion(body).heading(input.aim));
        match scene.ferry.filter(|(_, deck)| deck.carries(body.place)) {
            // A rider gives its place on the deck, so it stays put wherever each viewer shows the ferry.
            Some((ferry, deck)) => session.move_on(me.id, ferry, facing(body.on(deck))),
            None => session.move_entity(me.id, facing(body)),
        }
    }

    /// A shot is announced once, and flies by itself on every screen. Its shooter watches for what it hits.
    fn shoot(&mut self, session: &mut Session<'_>, scene: &Scene, me: &Player, input: Input) -> Result {
        if self.gun.fires(scene.frame, self.mode.reload(), input.fire) {
            session.spawn_transient(Spawn::new(motion(me.shoot(input))).tuning(TUNING), rules::SHOT_LIFE)?;
        }
        for shot in scene.shots.iter().filter(|it| it.owner == me.owner) {
            let Some((enemy, at)) = shot.strike(scene) else { continue };
            session.end_transient(shot.id)?;
            let hit = Hit(enemy, at, session.view_time());
            match session.is_host() {
                true => self.hits.push((me.owner, hit)),
                false => session.send_value(To::Host, Channel::Reliable(0), &hit)?,
            }
        }
        Ok(())
    }

    /// Two players may reach for the same loot, so neither takes it. They ask, and the host will [`serve`] them.
    fn ask(&mut self, session: &mut Session<'_>, scene: &Scene, me: &Player, input: Input) -> Result {
        let buy = input.buy.filter(|_| me.is_in_shop()).map(Wish::Buy);
        let take = scene.loot.iter().find(|it| me.reaches(it.place)).map(|it| Wish::Take(it.id));
        if let (Some(wish), None) = (buy.or(take), self.asked) {
            self.asked = Some(session.command_value(&wish)?);
        }
        Ok(())
    }

    /// The host acts on how things stand, not on what has happened. So whatever a killed host left undone, or
    /// the session had no room for, is simply done in a later frame.
    fn direct(&mut self, session: &mut Session<'_>, scene: &Scene) -> Result {
        for enemy in scene.enemies.iter().filter(|it| it.health.is_gone()) {
            // A transaction happens whole or not at all, and only if all that it has read still holds.
            // It also sees our own unconfirmed writes, so the next frame does not bury this enemy again.
            let mut deal = session.transaction()?;
            if deal.exists(enemy.id)? {
                deal.despawn(enemy.id)?;
                if scene.loot.len() < rules::MOST_LOOT {
                    spawn_for_host(&mut deal, Kind::Loot(enemy.breed.bounty()), enemy.body.place)?;
                    tally(&mut deal, "dropped", enemy.breed.bounty())?;
                }
                deal.commit()?;
            }
        }
        // A squad enters as it is counted off, so no change of host can lose one or double it.
        let mut deal = session.transaction()?;
        let wave: Option<Wave> = deal.get_value("wave")?;
        let due = wave.unwrap_or_default().release(self.mode, scene.enemies.len());
        let Some((squad, next)) = due else { return Ok(()) };
        for kind in squad.into_iter().map(Kind::Enemy).chain(wave.is_none().then_some(Kind::Ferry)) {
            spawn_for_host(&mut deal, kind, rules::gate(&mut self.random))?;
        }
        deal.set_value("wave", &next)?;
        deal.commit().map(drop)
    }
}

/// Moves what this member owns besides its avatar. That passes to a new host a round trip after its election.
fn steer(session: &mut Session<'_>, scene: &Scene) -> Result {
    // Session time runs on through a change of host, so the ferry keeps its timetable.
    let ferry = scene.ferry.map(|(id, _)| (id, rules::ferry(session.time().as_secs_f64())));
    for (id, body) in scene.enemies.iter().map(|it| (it.id, it.chase(scene))).chain(ferry) {
        if owns(session, id) {
            session.move_entity(id, motion(body))?;
        }
    }
    Ok(())
}

/// Reads the whole game out of the session, with everything where it should be drawn now.
pub fn look(session: &Session<'_>, frame: Duration) -> Result<Scene> {
    let wave = session.get_value("wave")?.unwrap_or_default();
    let mut scene = Scene { viewer: session.id(), host: session.host(), wave, frame, ..Scene::default() };
    for entity in session.entities() {
        // Its first update may be a moment behind its spawn.
        let Some(pose) = entity.pose else { continue };
        let (id, owner, body) = (entity.id, entity.owner, body(pose));
        match decode(entity.data)? {
            Kind::Avatar => scene.players.push(Player {
                id,
                owner,
                seat: session.member(owner).map_or(0, |it| it.slot.index()),
                body,
                aim: pose.heading(),
                health: session.component_value(id, HEALTH)?.unwrap_or(Health::FULL),
                purse: session.get_value(&purse_key(session, owner)?)?.unwrap_or_default(),
                is_aboard: session.parent(id).is_some(),
            }),
            Kind::Enemy(breed) => {
                let health = session.component_value(id, HEALTH)?.unwrap_or(breed.health());
                scene.enemies.push(Enemy { id, breed, body, health });
            }
            Kind::Loot(coins) => scene.loot.push(Loot { id, place: body.place, coins }),
            Kind::Ferry => scene.ferry = Some((id, body)),
        }
    }
    for shot in session.transients() {
        scene.shots.extend(shot.pose.map(|pose| Shot { id: shot.id, owner: shot.owner, body: body(pose) }));
    }
    Ok(scene)
}

/// As host: winds the enemy back to the moment that the shooter saw, so that nobody has to aim ahead of the lag.
fn judge(session: &mut Session<'_>, shooter: PeerId, Hit(enemy, at, seen): Hit) -> Result {
    // The enemy may have died while the message was on its way.
    if let (Some(Kind::Enemy(breed)), Ok(was)) = (kind(session, enemy), session.pose_at(enemy, seen))
        && owns(session, enemy)
        && rules::could_hit(at, breed, body(was).place)
    {
        let purse: Purse = session.get_value(&purse_key(session, shooter)?)?.unwrap_or_default();
        let health = session.component_value(enemy, HEALTH)?.unwrap_or(breed.health());
        set_health(session, enemy, health.minus(purse.damage()))?;
    }
    Ok(())
}

/// As host: answers with the wish if it is granted. A command comes again, perhaps to the next host, until a
/// transaction that resolves it is confirmed. So all of its effects go in that transaction, and happen once.
fn serve(session: &mut Session<'_>, ticket: Ticket, from: PeerId, wish: Wish) -> Result {
    let (key, mut deal) = (purse_key(session, from)?, session.transaction()?);
    let purse: Purse = deal.get_value(&key)?.unwrap_or_default();
    let after = match wish {
        Wish::Take(loot) => match kind(deal.session(), loot) {
            Some(Kind::Loot(coins)) if deal.exists(loot)? => Some(purse.plus(coins)),
            _ => None,
        },
        Wish::Buy(item) => purse.after_buying(item),
    };
    if let Some(after) = after {
        deal.set_value(&key, &after)?;
        match wish {
            Wish::Take(loot) => deal.despawn(loot)?,
            Wish::Buy(item) => tally(&mut deal, "spent", purse.price(item))?,
        }
    }
    deal.resolve_value(ticket, &after.map(|_| wish)).map(drop)
}

/// [`Tenure::Host`] hands the entity to each new host, with its motion and its components.
fn spawn_for_host(deal: &mut Transaction<'_, '_>, kind: Kind, place: Vec2) -> Result {
    let spawn = Spawn::new(Motion::at_2d(place)).tuning(TUNING.precision(0.05)).tenure(Tenure::Host);
    deal.spawn(spawn.data(encode(&kind, &mut [0; 8])?)).map(drop)
}

fn tally(deal: &mut Transaction<'_, '_>, key: &str, more: Coins) -> Result {
    let sum: Coins = deal.get_value(key)?.unwrap_or_default();
    deal.set_value(key, &(sum + more))
}

/// These errors pass: a queue is full, the host's role is changing hands, or a sender has just gone.
fn unless_busy(result: Result) -> Result {
    use Error::{Full, NoHost, NotHost, UnknownCommand, UnknownPeer};
    if let Err(Full | NoHost | NotHost | UnknownCommand | UnknownPeer) = result { Ok(()) } else { result }
}

fn set_health(session: &mut Session<'_>, entity: EntityId, health: Health) -> Result {
    session.set_component_value(entity, HEALTH, &health)
}

fn owns(session: &Session<'_>, entity: EntityId) -> bool {
    session.entity(entity).is_some_and(|it| it.owner == session.id())
}

fn kind(session: &Session<'_>, entity: EntityId) -> Option<Kind> {
    decode(session.entity(entity)?.data).ok()
}

/// A purse belongs to a seat, so the table does not grow as players come and go.
fn purse_key(session: &Session<'_>, member: PeerId) -> Result<String> {
    Ok(format!("purse/{}", session.member(member).ok_or(Error::UnknownPeer)?.slot))
}

/// An entity coasts at the velocity that it was last given, for its owner too. So the game only steers.
fn motion(body: Body) -> Motion {
    Motion::at_2d(body.place).velocity_2d(body.velocity).acceleration([0.0; 3])
}

fn body(Pose { position: [x, y, _], velocity, .. }: Pose) -> Body {
    Body { place: Vec2::new(x as f32, y as f32), velocity: Vec2::from_slice(&velocity) }
}
