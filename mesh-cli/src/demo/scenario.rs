//! What happens in the demo, phase by phase, and the verdict.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use anyhow::Result;
use mesh_sim::Access;
use serde::Serialize;

use super::members::Members;
use crate::console::{Game, Id, Order, Report, Status};

/// How long an election, or agreement at the end, may take before the demo has failed, on a clean network.
const TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Playing,
    Electing,
    PlayingOn,
    /// Characters stand still, so that all must come to show them in the same places.
    Resting,
    /// The verdict is in, and play goes on for whoever is watching.
    Finished,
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
            Line::Played { rounds_per_second: rounds, bytes_per_second, mean_error, p99_error } => write!(
                f,
                "{}{:.1} kB/s a member, reckoning error {:.1} cm (p99 {:.1})",
                if *rounds > 0.0 { format!("{rounds:.1} token rounds/s, ") } else { String::new() },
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

/// What is measured over one phase.
struct PhaseStats {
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

impl PhaseStats {
    fn new(views: &[Status]) -> PhaseStats {
        PhaseStats { since: Instant::now(), bytes_before: bytes_sent(views), turns: 0, errors: Vec::new() }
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

pub struct Scenario {
    pub members: Members,
    timeout: Duration,
    phase: Phase,
    phase_length: Duration,
    stats: PhaseStats,
    /// How long the characters have been running, as of the last step.
    run_time: Duration,
    last_step: Instant,
    failover_ms: Option<f64>,
    summary: Option<Summary>,
    lines: Vec<Line>,
}

impl Scenario {
    /// Brings the members together.
    pub fn new(
        ip: IpAddr,
        network: Option<Access>,
        count: usize,
        phase_length: Duration,
    ) -> Result<Scenario> {
        let (mut members, mut lines) = (Members::default(), Vec::new());
        for place in 0..count {
            let (member, took) = members.add(ip, network)?;
            let (name, id, address) = (member.name, member.id, member.player.peer().local_addr());
            lines.push(Line::Joined { name, id, address, founder: place == 0, ms: millis(took) });
        }
        Ok(Scenario {
            stats: PhaseStats::new(&members.views()?),
            members,
            timeout: if network.is_some() { TIMEOUT * 4 } else { TIMEOUT },
            phase: Phase::Playing,
            phase_length,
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

    fn begin(&mut self, phase: Phase) -> Result<()> {
        (self.phase, self.stats) = (phase, PhaseStats::new(&self.members.views()?));
        Ok(())
    }

    /// Closes the host's socket, unless there is no host or too few members would be left.
    pub fn kill_host(&mut self) -> Result<()> {
        if let Some(host) = self.members.host(&self.members.views()?).filter(|_| self.members.alive.len() > 2)
        {
            let victim = self.members.alive.remove(host);
            self.lines.push(Line::HostKilled { name: victim.name, id: victim.id });
            drop(victim);
            self.begin(Phase::Electing)?;
        }
        Ok(())
    }

    /// Plays one frame, and returns what has happened.
    pub fn step(&mut self) -> Result<Vec<Line>> {
        let views = self.play_frame()?;
        let elapsed = self.stats.since.elapsed();
        match (self.phase, self.members.host(&views)) {
            (Phase::Playing, Some(_)) if elapsed >= self.phase_length => {
                self.lines.push(self.stats.read(&views));
                self.kill_host()?;
            }
            (Phase::Electing, Some(host)) => {
                let (host, ms) = (&self.members.alive[host], millis(elapsed));
                self.lines.push(Line::HostChanged { name: host.name, host: host.id, ms });
                self.failover_ms = Some(ms);
                for member in &mut self.members.alive {
                    member.player.order(Order::Set { key: member.name.into(), value: "survived".into() })?;
                }
                self.begin(Phase::PlayingOn)?;
            }
            (Phase::PlayingOn, _) if elapsed >= self.phase_length => {
                self.lines.push(self.stats.read(&views));
                self.begin(Phase::Resting)?;
            }
            (Phase::Resting, _) if self.members.disagreement(&views).is_none() => self.conclude(&views)?,
            (Phase::Playing | Phase::Electing | Phase::Resting, _) if elapsed >= self.timeout => {
                self.conclude(&views)?
            }
            _ => {}
        }
        Ok(mem::take(&mut self.lines))
    }

    fn play_frame(&mut self) -> Result<Vec<Status>> {
        for (place, member) in self.members.alive.iter_mut().enumerate() {
            for report in member.player.step()? {
                match report {
                    Report::Turn { .. } => self.stats.turns += 1,
                    Report::MemberLeft { id, name, reason } if place == 0 => {
                        self.lines.push(Line::MemberLeft { name, id, reason: reason.to_string() });
                    }
                    _ => {}
                }
            }
        }
        let last_step = mem::replace(&mut self.last_step, Instant::now());
        if self.phase != Phase::Resting {
            self.run_time += self.last_step - last_step;
        }
        self.members.pose(self.run_time, self.phase != Phase::Resting)?;
        let views = self.members.views()?;
        if self.phase != Phase::Finished {
            self.stats.errors.extend(views.iter().flat_map(|view| self.members.errors(view)).flatten());
        }
        Ok(views)
    }

    fn conclude(&mut self, views: &[Status]) -> Result<()> {
        let disagreement = self.members.disagreement(views);
        let summary = self.summary.insert(Summary {
            agreed: disagreement.is_none(),
            disagreement,
            survivors: views.len(),
            host: self.members.host(views).map(|host| self.members.alive[host].id),
            failover_ms: self.failover_ms,
        });
        self.lines.push(Line::Summary(summary.clone()));
        self.begin(Phase::Finished)
    }
}
