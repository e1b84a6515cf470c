//! The demo's members, and what can be measured of them.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use mesh_sim::{Access, AccessPoint};
use mesh_std::{Pacing, Security, Settings, Way};

use crate::arena::{HALF_HEIGHT, HALF_WIDTH};
use crate::console::{Game, Id, Mailbox, Report, Status};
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

pub struct Member {
    pub name: &'static str,
    pub id: Id,
    pub player: Player,
    /// Which curve it runs along.
    curve: usize,
}

impl Member {
    /// Position and velocity on a Lissajous curve, which bends too often to be guessed for long.
    fn path(&self, seconds: f64) -> ([f64; 3], [f64; 3]) {
        let curve = self.curve as f64;
        let axis = |reach: f64, rate: f64, phase: f64| {
            let (sin, cos) = (rate * seconds + phase).sin_cos();
            (reach * sin, reach * rate * cos)
        };
        let (x, y) = (
            axis(0.85 * HALF_WIDTH, 0.45 + 0.05 * (curve % 4.0), 1.3 * curve),
            axis(0.9 * HALF_HEIGHT, 0.9 - 0.11 * (curve % 3.0), 2.1 * curve),
        );
        ([x.0, y.0, 0.0], [x.1, y.1, 0.0])
    }
}

/// The members that are alive, oldest first.
#[derive(Default)]
pub struct Members {
    pub alive: Vec<Member>,
}

fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

impl Members {
    /// Adds a member, which joins through the youngest or else founds the session. Returns it, and
    /// how long that took.
    pub fn add(&mut self, ip: IpAddr, network: Option<Access>) -> Result<(&Member, Duration)> {
        let mut settings = Settings::new(APPLICATION, Security::Open);
        // A token suits short delays, and a member that stalls needs the usual time to come back.
        if network.is_none() {
            (settings.rules.pacing, settings.timing.drop_after) = (Pacing::Token, DROP_AFTER);
        }
        // Two such links make a round trip of a second, and a join takes several.
        if network.is_some_and(|access| access.upload || access.delay > Duration::from_millis(150)) {
            settings.timing.suspect_after = Duration::from_secs(4);
        }
        let (curve, mut peer) = (self.alive.len(), options::bind((ip, 0).into(), &settings)?);
        peer.set_profile(NAMES[curve].as_bytes())?;
        if let Some(mut point) = network.map(|access| AccessPoint::new(access, fastrand::u64(..))) {
            peer.delay_datagrams(move |way, now, len| match way {
                Way::Out => point.send(now, len),
                Way::In => point.receive(now, len),
            });
        }

        let start = Instant::now();
        match self.alive.last() {
            Some(contact) => peer.join(contact.player.peer().local_addr(), b"")?,
            None => peer.found()?,
        }
        let mut member = Member {
            name: NAMES[curve],
            id: peer.id().into(),
            player: Player::new(peer, Mailbox::default())?,
            curve,
        };
        member.player.steer(member.path(0.0).0, [0.0; 3])?;
        while !member.player.step()?.iter().any(|report| matches!(report, Report::Joined { .. })) {
            if let Some(Err(why)) = &member.player.mailbox().ending {
                bail!("{} {why}", member.name);
            }
            member.player.wait(Duration::from_secs(1));
        }
        self.alive.push(member);
        Ok((&self.alive[curve], start.elapsed()))
    }

    /// Puts every character where it is after running for `time`, still running or at rest.
    pub fn pose(&mut self, time: Duration, running: bool) -> Result<()> {
        for member in &mut self.alive {
            let (position, velocity) = member.path(time.as_secs_f64());
            member.player.steer(position, if running { velocity } else { [0.0; 3] })?;
        }
        Ok(())
    }

    pub fn views(&self) -> Result<Vec<Status>> {
        Ok(self.alive.iter().map(|member| member.player.status()).collect::<Result<_, _>>()?)
    }

    /// How far each other living character is from where `view` shows it; `None` if it does not.
    pub fn errors(&self, view: &Status) -> impl Iterator<Item = Option<f64>> {
        let others = self.alive.iter().filter(|member| member.id != view.id);
        others.map(|member| Some(distance(view.position_of(member.id)?, member.player.place())))
    }

    /// The index of the living member that all take for host, if there is one.
    pub fn host(&self, views: &[Status]) -> Option<usize> {
        self.alive.iter().position(|member| views.iter().all(|view| view.host == Some(member.id)))
    }

    /// The first thing that members at rest do not agree on, once each has written its name as a key.
    pub fn disagreement(&self, views: &[Status]) -> Option<&'static str> {
        let (first, alive) = (&views[0], self.alive.len());
        let is_close = |error: Option<f64>| error.is_some_and(|error| error <= AT_REST_WITHIN);
        if self.host(views).is_none() {
            Some("host")
        } else if first.members.len() != alive || views.iter().any(|view| view.members != first.members) {
            Some("roster")
        } else if self.alive.iter().any(|member| !first.values.contains_key(member.name))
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
