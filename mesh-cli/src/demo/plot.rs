//! What happens in the demo, act by act, and the verdict.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use anyhow::Result;
use serde::Serialize;

use super::cast::Cast;
use crate::console::{Game, Id, Order, Report, Status};

/// How long an election, or agreement at the end, may take before the demo has failed.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq)]
enum Act {
    Playing,
    Electing,
    PlayingOn,
    /// Characters stand still, so that all must come to show them in the same places.
    Resting,
    /// The verdict is in, and play goes on for whoever is watching.
    Encore,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Line {
    Joined { name: &'static str, id: Id, address: SocketAddr, founder: bool, ms: f64 },
    Played { rounds_per_second: f64, bytes_per_second: f64, mean_error: f64, p99_error: f64 },
    HostKilled { name: &'static str, id: Id },
    HostChanged { name: &'static str, host: Id, ms: f64 },
    MemberLeft { name: String, id: Id, reason: String },
    Summary(Summary),
}

#[derive(Clone, Serialize)]
pub struct Summary {
    pub agreed: bool,
    disagreement: Option<&'static str>,
    survivors: usize,
    host: Option<Id>,
    failover_ms: Option<f64>,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Line::Joined { name, address, founder: true, .. } => {
                write!(f, "{name} founded a session on {address}")
            }
            Line::Joined { name, address, ms, .. } => {
                write!(f, "{name} joined from {address} in {ms:.1} ms, having reached every member")
            }
            Line::Played { rounds_per_second, bytes_per_second, mean_error, p99_error } => write!(
                f,
                "{rounds_per_second:.1} token rounds/s, {:.1} kB/s a member, reckoning error {:.1} cm (p99 {:.1})",
                bytes_per_second / 1e3,
                mean_error * 1e2,
                p99_error * 1e2,
            ),
            Line::HostKilled { name, .. } => write!(f, "{name}, the host, was killed without a goodbye"),
            Line::HostChanged { name, ms, .. } => {
                write!(f, "{name} is host: all survivors knew after {ms:.0} ms")
            }
            Line::MemberLeft { name, reason, .. } => write!(f, "{name} lost its seat ({reason})"),
            Line::Summary(summary) => summary.fmt(f),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.disagreement {
            None => write!(f, "all {} survivors agree on host, roster, table and positions", self.survivors),
            Some(subject) => write!(f, "FAILED: the {} survivors disagree on the {subject}", self.survivors),
        }
    }
}

/// What is measured over one act.
struct Gauge {
    since: Instant,
    bytes_before: u64,
    turns: u32,
    errors: Vec<f64>,
}

fn bytes_sent(views: &[Status]) -> u64 {
    views.iter().map(|view| view.traffic.bytes_sent).sum()
}

fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

impl Gauge {
    fn new(views: &[Status]) -> Gauge {
        Gauge { since: Instant::now(), bytes_before: bytes_sent(views), turns: 0, errors: Vec::new() }
    }

    fn read(&mut self, views: &[Status]) -> Line {
        let member_seconds = self.since.elapsed().as_secs_f64() * views.len() as f64;
        self.errors.sort_by(f64::total_cmp);
        Line::Played {
            rounds_per_second: f64::from(self.turns) / member_seconds,
            bytes_per_second: (bytes_sent(views) - self.bytes_before) as f64 / member_seconds,
            mean_error: self.errors.iter().sum::<f64>() / self.errors.len() as f64,
            p99_error: self.errors.get(self.errors.len() * 99 / 100).copied().unwrap_or(f64::NAN),
        }
    }
}

pub struct Plot {
    pub cast: Cast,
    act: Act,
    act_length: Duration,
    gauge: Gauge,
    /// How long the characters have been running, as of the last step.
    run_time: Duration,
    last_step: Instant,
    failover_ms: Option<f64>,
    summary: Option<Summary>,
    lines: Vec<Line>,
}

impl Plot {
    /// Brings the members together.
    pub fn new(ip: IpAddr, members: usize, act_length: Duration) -> Result<Plot> {
        let (mut cast, mut lines) = (Cast::default(), Vec::new());
        for place in 0..members {
            let (actor, took) = cast.enter(ip)?;
            let (name, id, address) = (actor.name, actor.id, actor.player.peer().local_addr());
            lines.push(Line::Joined { name, id, address, founder: place == 0, ms: millis(took) });
        }
        Ok(Plot {
            gauge: Gauge::new(&cast.views()?),
            cast,
            act: Act::Playing,
            act_length,
            run_time: Duration::ZERO,
            last_step: Instant::now(),
            failover_ms: None,
            summary: None,
            lines,
        })
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    fn begin(&mut self, act: Act) -> Result<()> {
        (self.act, self.gauge) = (act, Gauge::new(&self.cast.views()?));
        Ok(())
    }

    /// Closes the host's socket, unless there is no host or too few members would be left.
    pub fn kill_host(&mut self) -> Result<()> {
        if let Some(host) = self.cast.host(&self.cast.views()?).filter(|_| self.cast.actors.len() > 2) {
            let victim = self.cast.actors.remove(host);
            self.lines.push(Line::HostKilled { name: victim.name, id: victim.id });
            drop(victim);
            self.begin(Act::Electing)?;
        }
        Ok(())
    }

    /// Plays one frame, and returns what has happened.
    pub fn step(&mut self) -> Result<Vec<Line>> {
        let views = self.play_frame()?;
        let elapsed = self.gauge.since.elapsed();
        match (self.act, self.cast.host(&views)) {
            (Act::Playing, Some(_)) if elapsed >= self.act_length => {
                self.lines.push(self.gauge.read(&views));
                self.kill_host()?;
            }
            (Act::Electing, Some(host)) => {
                let (host, ms) = (&self.cast.actors[host], millis(elapsed));
                self.lines.push(Line::HostChanged { name: host.name, host: host.id, ms });
                self.failover_ms = Some(ms);
                for actor in &mut self.cast.actors {
                    actor.player.order(Order::Set { key: actor.name.into(), value: "survived".into() })?;
                }
                self.begin(Act::PlayingOn)?;
            }
            (Act::PlayingOn, _) if elapsed >= self.act_length => {
                self.lines.push(self.gauge.read(&views));
                self.begin(Act::Resting)?;
            }
            (Act::Resting, _) if self.cast.disagreement(&views).is_none() => self.conclude(&views)?,
            (Act::Playing | Act::Electing | Act::Resting, _) if elapsed >= PATIENCE => {
                self.conclude(&views)?
            }
            _ => {}
        }
        Ok(mem::take(&mut self.lines))
    }

    fn play_frame(&mut self) -> Result<Vec<Status>> {
        for (place, actor) in self.cast.actors.iter_mut().enumerate() {
            for report in actor.player.step()? {
                match report {
                    Report::Turn { .. } => self.gauge.turns += 1,
                    Report::MemberLeft { id, name, reason } if place == 0 => {
                        self.lines.push(Line::MemberLeft { name, id, reason: reason.to_string() });
                    }
                    _ => {}
                }
            }
        }
        let last_step = mem::replace(&mut self.last_step, Instant::now());
        if self.act != Act::Resting {
            self.run_time += self.last_step - last_step;
        }
        self.cast.pose(self.run_time, self.act != Act::Resting)?;
        let views = self.cast.views()?;
        if self.act != Act::Encore {
            self.gauge.errors.extend(views.iter().flat_map(|view| self.cast.errors(view)).flatten());
        }
        Ok(views)
    }

    fn conclude(&mut self, views: &[Status]) -> Result<()> {
        let disagreement = self.cast.disagreement(views);
        let summary = self.summary.insert(Summary {
            agreed: disagreement.is_none(),
            disagreement,
            survivors: views.len(),
            host: self.cast.host(views).map(|host| self.cast.actors[host].id),
            failover_ms: self.failover_ms,
        });
        self.lines.push(Line::Summary(summary.clone()));
        self.begin(Act::Encore)
    }
}
