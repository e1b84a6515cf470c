//! The game: walk round a square, greet whoever comes, answer "ping", and say what is in sight.
//!
//! A board's button pings everyone. Its light is on while it has company, and winks at a ping or a pong.
//! Nothing here knows the hardware, or whether the session runs over UDP or a radio.

#![no_std]

use embassy_futures::select::{Either, select};
use embassy_time::{Duration, Ticker};
use log::{info, warn};
use mesh_embassy::proto::{
    self, Address, Channel, EntityId, Event, Limits, Motion, Pacing, PeerId, Security, Session, SessionTime,
    Settings, Spawn, To,
};
use mesh_embassy::{Error, Mesh};

/// The port that the `mesh` command uses unless it is given another.
pub const PORT: u16 = 7777;
/// `SMALL`, with room to broadcast. That room is each peer's own, so a session founded with `--limits small` matches.
pub const LIMITS: Limits = {
    let mut limits = Limits::SMALL;
    limits.medium_bytes = limits.datagram_bytes;
    limits
};
/// For ESP-NOW, whose frames hold 250 bytes.
pub const RADIO_LIMITS: Limits = Limits::RADIO;

/// The room that `mesh auto` uses unless it is given another.
const LOBBY: &str = "";
const CHAT: Channel = Channel::Reliable(0);
const FRAMES_PER_SECOND: u64 = 20;
const WINK_FRAMES: u8 = 5;

/// The settings of the `mesh` command's arena, so that boards and terminals meet. It has no key.
pub fn settings(limits: Limits) -> Settings {
    let mut settings = Settings::new("mesh-arena/1", Security::Open);
    settings.limits = limits;
    settings.rules.pacing = Pacing::Token;
    settings.listed = true;
    settings
}

/// What a board tells the game.
pub struct Player<'a> {
    /// What other players see.
    pub name: &'a str,
    /// A member to join through. Without one, the board looks for whoever is near.
    pub contact: Option<Address>,
    /// Where one datagram reaches every other board.
    pub broadcast: Address,
}

/// A button and a light. Each is visited once a frame, which is slower than a button bounces.
pub trait Controls {
    fn is_pressed(&mut self) -> bool;
    fn set_light(&mut self, on: bool);
}

/// A board that has neither.
impl Controls for () {
    fn is_pressed(&mut self) -> bool {
        false
    }

    fn set_light(&mut self, _: bool) {}
}

/// Gets into a session, and plays until something is wrong with the set-up.
pub async fn play(mesh: Mesh<'_>, player: Player<'_>, mut controls: impl Controls) -> Result<(), Error> {
    let Player { name, contact, broadcast } = player;
    let id = mesh.with(|session| session.set_profile(name.as_bytes()).map(|_| session.id()))?;
    info!("{name} is {id}");
    let broadcast = mesh.usable(broadcast)?;
    mesh.with(|session| session.use_broadcast(broadcast))?;
    info!("everyone is at {broadcast}");
    let enter = || contact.map_or_else(|| mesh.gather(LOBBY), |contact| mesh.join(contact, b""));
    enter()?;

    let mut game = Game::default();
    let mut frames = Ticker::every(Duration::from_hz(FRAMES_PER_SECOND));
    let mut buffer = [0; Session::event_bytes(&LIMITS)];
    loop {
        let outcome = match select(mesh.next_event(&mut buffer), frames.next()).await {
            Either::First(event) => match event? {
                Event::Joined { slot, .. } => {
                    info!("joined in slot {slot}");
                    // However this board got in, others can find the session whenever it is host.
                    mesh.gather(LOBBY)
                }
                Event::JoinFailed { reason, .. } => {
                    warn!("could not join: {reason}");
                    enter()
                }
                Event::Left { reason } => {
                    warn!("out of the session: {reason}");
                    enter()
                }
                event => mesh.with(|session| game.on_event(session, event)).map_err(Error::from),
            },
            Either::Second(()) => {
                let is_pressed = controls.is_pressed();
                let outcome = mesh.with(|session| game.on_frame(session, is_pressed));
                controls.set_light(game.is_lit);
                outcome.map_err(Error::from)
            }
        };
        // A full queue, or a member that has just gone, is no reason to stop playing.
        if let Err(error) = outcome {
            warn!("{error}");
        }
    }
}

#[derive(Default)]
struct Game {
    character: Option<EntityId>,
    frame: u64,
    round: u64,
    was_pressed: bool,
    is_lit: bool,
    wink_frames_left: u8,
}

impl Game {
    fn on_event(&mut self, session: &mut Session<'_>, event: Event<'_>) -> Result<(), proto::Error> {
        match event {
            Event::MemberJoined { member, profile, .. } => {
                info!("{} is here", text(profile));
                session.send(member, CHAT, b"hello")?;
            }
            Event::MemberLeft { member, reason } => info!("{member} is gone: {reason}"),
            Event::HostChanged { host, .. } => info!("the host is {}", name_of(session, host)),
            Event::Message { from, bytes, .. } => {
                info!("{} says {}", name_of(session, from), text(bytes));
                if matches!(bytes, b"ping" | b"pong") {
                    self.wink_frames_left = WINK_FRAMES;
                }
                if bytes == b"ping" {
                    session.send(from, CHAT, b"pong")?;
                }
            }
            Event::Turn { round } => self.round = round,
            _ => {}
        }
        Ok(())
    }

    fn on_frame(&mut self, session: &mut Session<'_>, is_pressed: bool) -> Result<(), proto::Error> {
        self.is_lit = session.members().count() > 1 && self.wink_frames_left == 0;
        self.wink_frames_left = self.wink_frames_left.saturating_sub(1);
        let was_pressed = core::mem::replace(&mut self.was_pressed, is_pressed);

        let Some(slot) = session.slot() else { return Ok(()) };
        if is_pressed && !was_pressed {
            session.send(To::All, CHAT, b"ping")?;
        }
        self.frame += 1;
        if self.frame.is_multiple_of(FRAMES_PER_SECOND) {
            self.look_around(session);
        }

        // A character goes with the session that it was spawned in, as when two sessions merge.
        let motion = walk(session.time(), slot.index() as f32 + 1.0);
        match self.character.filter(|&character| session.entity(character).is_some()) {
            Some(character) => session.move_entity(character, motion)?,
            None => self.character = Some(session.spawn(Spawn::new(motion))?),
        }
        Ok(())
    }

    fn look_around(&self, session: &Session<'_>) {
        info!("last turn in round {}", self.round);
        for entity in session.entities().filter(|entity| entity.owner != session.id()) {
            if let Some(pose) = entity.pose {
                // Formatting a float would cost 10 kB of flash.
                let [x, y, z] =
                    pose.position.map(|metres| (metres * 100.0 + 0.5_f64.copysign(metres)) as i32);
                info!("{} is at {x} {y} {z} cm", name_of(session, entity.owner));
            }
        }
    }
}

/// Round a square that reaches `reach` metres from the origin, at two seconds a side.
fn walk(time: SessionTime, reach: f32) -> Motion {
    let millis = time.as_micros() / 1000;
    let along = ((millis % 2000) as f32 / 1000.0 - 1.0) * reach;
    let (position, velocity) = match millis / 2000 % 4 {
        0 => ([along, -reach], [reach, 0.0]),
        1 => ([reach, along], [0.0, reach]),
        2 => ([-along, reach], [-reach, 0.0]),
        _ => ([-reach, -along], [0.0, -reach]),
    };
    Motion::at_2d(position).velocity_2d(velocity)
}

fn name_of<'a>(session: &'a Session<'_>, member: PeerId) -> &'a str {
    session.member(member).map_or("someone", |member| text(member.profile))
}

fn text(bytes: &[u8]) -> &str {
    core::str::from_utf8(bytes).unwrap_or("?")
}
