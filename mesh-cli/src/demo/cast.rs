//! The demo's members, and what can be measured of them.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use mesh_std::{Pacing, Security, Settings};

use crate::arena::{HALF_HEIGHT, HALF_WIDTH};
use crate::console::{Desk, Game, Id, Report, Status};
use crate::member::Player;
use crate::options::{self, APPLICATION};

const NAMES: [&str; 16] = [
    "ada", "bo", "cy", "dee", "eli", "fay", "gus", "hal", "ivy", "jo", "kit", "lou", "max", "ned", "oz",
    "pia",
];
/// Shorter than the default, so that the dead host is seen to lose its seat.
const DROP_AFTER: Duration = Duration::from_secs(3);
/// The default tuning's quantum on each of two axes, in metres.
const AT_REST_WITHIN: f64 = 0.015;

pub struct Actor {
    pub name: &'static str,
    pub id: Id,
    pub player: Player,
    /// Which curve it runs along.
    part: usize,
}

impl Actor {
    /// Position and velocity on a Lissajous curve, which bends too often to be guessed for long.
    fn path(&self, seconds: f64) -> ([f64; 3], [f64; 3]) {
        let part = self.part as f64;
        let axis = |reach: f64, rate: f64, phase: f64| {
            let (sin, cos) = (rate * seconds + phase).sin_cos();
            (reach * sin, reach * rate * cos)
        };
        let (x, y) = (
            axis(0.85 * HALF_WIDTH, 0.45 + 0.05 * (part % 4.0), 1.3 * part),
            axis(0.9 * HALF_HEIGHT, 0.9 - 0.11 * (part % 3.0), 2.1 * part),
        );
        ([x.0, y.0, 0.0], [x.1, y.1, 0.0])
    }
}

/// The members that are alive, oldest first.
#[derive(Default)]
pub struct Cast {
    pub actors: Vec<Actor>,
}

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

impl Cast {
    /// Adds a member, which joins through the youngest or else founds the session. Returns it, and
    /// how long that took.
    pub fn enter(&mut self, ip: IpAddr) -> Result<(&Actor, Duration)> {
        let mut settings = Settings::new(APPLICATION, Security::Open);
        settings.rules.pacing = Pacing::Token;
        settings.timing.drop_after = DROP_AFTER;
        let (part, mut peer) = (self.actors.len(), options::bind((ip, 0).into(), &settings)?);
        peer.set_profile(NAMES[part].as_bytes())?;

        let start = Instant::now();
        match self.actors.last() {
            Some(contact) => peer.join(contact.player.peer().local_addr(), b"")?,
            None => peer.found()?,
        }
        let mut actor = Actor {
            name: NAMES[part],
            id: peer.id().into(),
            player: Player::new(peer, Desk::default())?,
            part,
        };
        actor.player.steer(actor.path(0.0).0, [0.0; 3])?;
        while !actor.player.step()?.iter().any(|report| matches!(report, Report::Joined { .. })) {
            if let Some(Err(why)) = &actor.player.desk().ending {
                bail!("{} {why}", actor.name);
            }
            actor.player.wait(Duration::from_secs(1));
        }
        self.actors.push(actor);
        Ok((&self.actors[part], start.elapsed()))
    }

    /// Puts every character where it is after running for `time`, still running or at rest.
    pub fn pose(&mut self, time: Duration, running: bool) -> Result<()> {
        for actor in &mut self.actors {
            let (position, velocity) = actor.path(time.as_secs_f64());
            actor.player.steer(position, if running { velocity } else { [0.0; 3] })?;
        }
        Ok(())
    }

    pub fn views(&self) -> Result<Vec<Status>> {
        Ok(self.actors.iter().map(|actor| actor.player.status()).collect::<Result<_, _>>()?)
    }

    /// How far each other living character is from where `view` shows it; `None` if it does not.
    pub fn errors(&self, view: &Status) -> impl Iterator<Item = Option<f64>> {
        let others = self.actors.iter().filter(|actor| actor.id != view.id);
        others.map(|actor| Some(distance(view.position_of(actor.id)?, actor.player.place())))
    }

    /// The place of the living member that all take for host, if there is one.
    pub fn host(&self, views: &[Status]) -> Option<usize> {
        self.actors.iter().position(|actor| views.iter().all(|view| view.host == Some(actor.id)))
    }

    /// The first thing that members at rest do not agree on, once each has written its name as a key.
    pub fn disagreement(&self, views: &[Status]) -> Option<&'static str> {
        let (first, alive) = (&views[0], self.actors.len());
        let is_close = |error: Option<f64>| error.is_some_and(|error| error <= AT_REST_WITHIN);
        if self.host(views).is_none() {
            Some("host")
        } else if first.members.len() != alive || views.iter().any(|view| view.members != first.members) {
            Some("roster")
        } else if self.actors.iter().any(|actor| !first.values.contains_key(actor.name))
            || views.iter().any(|view| view.values != first.values)
        {
            Some("table")
        } else if !views.iter().all(|view| view.entities.len() == alive && self.errors(view).all(is_close)) {
            Some("positions")
        } else {
            None
        }
    }
}
