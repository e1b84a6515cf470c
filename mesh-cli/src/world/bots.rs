//! Bots for load: whole clients, each with a socket of its own, that one thread walks about at 20 Hz.

use std::f64::consts::TAU;
use std::net::{IpAddr, SocketAddr};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{hint, io, iter, panic};

use anyhow::{Context, Result, ensure};
use mesh_std::world::{ClientEvent, ClientSettings, WorldClient};
use mesh_std::{JoinFailure, LeaveReason, Motion, Peer, Security};

use super::login;
use crate::console::{BotStats, Mailbox, Report};
use crate::options::{self, APPLICATION};
use crate::output::Output;

const TICK: Duration = Duration::from_millis(50);
/// The bots take their turns in this many groups, so that the server does not get one burst a tick.
const GROUPS: usize = 10;
const JOIN_EVERY: Duration = Duration::from_millis(5);
const TALLY_EVERY: Duration = Duration::from_secs(5);
/// In square metres: about 30 bots are then within 50 m of each.
const AREA_EACH: f64 = 220.0;
/// Goals lie in a square of this side around a bot. With goals anywhere, bots would crowd the middle.
const GOAL_RANGE: f64 = 60.0;
/// The address space that a bot takes, rounded up. Most of it is a socket's inbox, which is seldom touched.
const MEGABYTES_EACH: usize = 2;
/// Memory is tried in blocks for this many bots, which are large enough for an allocator to give back.
const BOTS_PER_BLOCK: usize = 32;

#[derive(clap::Args)]
#[group(skip)]
pub struct Bots {
    /// Also run this many clients that walk about. The exit status is 1 if any is refused or dropped
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(0..=32_000))]
    bots: Option<u16>,
    /// The side of the square that they walk in [default: so that each has about 30 within 50 m]
    #[arg(long, value_name = "METRES", value_parser = options::metres, requires = "bots")]
    spread: Option<f32>,
}

pub struct Swarm {
    /// The bots leave when this is dropped.
    keep: Sender<()>,
    thread: JoinHandle<io::Result<BotStats>>,
}

struct Bot {
    peer: Peer<WorldClient<'static>>,
    join_at: Option<Instant>,
    /// Set once it has a character.
    moved_at: Option<Instant>,
    position: [f64; 2],
    goal: Option<[f64; 2]>,
    heading: f64,
    speed: f64,
}

struct Walk {
    server: SocketAddr,
    side: f64,
    bots: Vec<Bot>,
    refused: usize,
    dropped: usize,
    resumed: usize,
}

fn somewhere(side: f64) -> [f64; 2] {
    [(); 2].map(|()| (fastrand::f64() - 0.5) * side)
}

/// Refuses a count that would run out of memory, which would otherwise abort the process.
fn check_memory(count: u16) -> Result<()> {
    let reserve = || {
        let mut block = Vec::<u8>::new();
        block.try_reserve_exact((BOTS_PER_BLOCK * MEGABYTES_EACH) << 20).ok().map(|()| hint::black_box(block))
    };
    // One block is left for all else that the process does.
    let blocks: Vec<_> =
        iter::from_fn(reserve).take(usize::from(count).div_ceil(BOTS_PER_BLOCK) + 1).collect();
    let room = blocks.len().saturating_sub(1) * BOTS_PER_BLOCK;
    ensure!(
        usize::from(count) <= room,
        "--bots is limited to {room} by the memory that this process may use, at {MEGABYTES_EACH} MB each"
    );
    Ok(())
}

impl Bot {
    /// Turns towards its goal, at most two radians a second, and takes a step.
    fn stride(&mut self, seconds: f64, side: f64) -> Motion {
        let goal = *self.goal.get_or_insert_with(|| {
            let errand = somewhere(side.min(GOAL_RANGE));
            [0, 1].map(|axis| (self.position[axis] + errand[axis]).clamp(-side / 2.0, side / 2.0))
        });
        let [east, north] = [0, 1].map(|axis| goal[axis] - self.position[axis]);
        self.goal.take_if(|_| east.hypot(north) < self.speed);
        let turn = (north.atan2(east) - self.heading + TAU / 2.0).rem_euclid(TAU) - TAU / 2.0;
        self.heading += turn.clamp(-2.0 * seconds, 2.0 * seconds);
        let velocity = [self.heading.cos(), self.heading.sin()].map(|part| part * self.speed);
        self.position = [0, 1].map(|axis| self.position[axis] + velocity[axis] * seconds);
        Motion::at_2d(self.position).velocity([velocity[0] as f32, velocity[1] as f32, 0.0])
    }
}

impl Walk {
    fn take_turn(&mut self, number: usize) -> io::Result<()> {
        let (now, bot) = (Instant::now(), &mut self.bots[number]);
        bot.peer.update()?;
        if bot.join_at.take_if(|at| *at <= now).is_some() {
            bot.peer.join(self.server, format!("bot {}", number + 1).as_bytes()).map_err(io::Error::other)?;
        }
        while let Some((event, client)) = bot.peer.next_event() {
            match event {
                ClientEvent::Placed { .. } => {
                    bot.moved_at = client.teleport(Motion::at_2d(bot.position)).ok().map(|()| now)
                }
                ClientEvent::JoinFailed { reason, .. } if reason != JoinFailure::Cancelled => {
                    self.refused += 1
                }
                ClientEvent::Left { reason, .. } if reason != LeaveReason::Left => self.dropped += 1,
                ClientEvent::Resumed => self.resumed += 1,
                _ => {}
            }
        }
        if let Some(before) = bot.moved_at {
            let motion = bot.stride((now - before).as_secs_f64(), self.side);
            bot.moved_at = bot.peer.move_character(motion).ok().map(|()| now);
        }
        bot.peer.update()
    }

    fn stats(&self) -> BotStats {
        let connected = || self.bots.iter().filter(|bot| bot.peer.is_connected());
        let others: usize = connected().map(|bot| bot.peer.entities().count().saturating_sub(1)).sum();
        let (refused, dropped, connected) = (self.refused, self.dropped, connected().count());
        BotStats {
            bots: self.bots.len(),
            connected,
            refused,
            dropped,
            resumed: self.resumed,
            in_view: others as f64 / connected.max(1) as f64,
        }
    }

    fn run(mut self, kept: &Receiver<()>, tallies: &Sender<BotStats>) -> io::Result<BotStats> {
        let (mut shift, mut shift_at, mut tallied_at) = (0, Instant::now(), Instant::now());
        while kept.recv_timeout(shift_at - Instant::now()) == Err(RecvTimeoutError::Timeout) {
            (shift..self.bots.len()).step_by(GROUPS).try_for_each(|number| self.take_turn(number))?;
            (shift, shift_at) = ((shift + 1) % GROUPS, (shift_at + TICK / GROUPS as u32).max(Instant::now()));
            if tallied_at.elapsed() >= TALLY_EVERY {
                tallied_at = Instant::now();
                let _ = tallies.send(self.stats());
            }
        }
        let stats = self.stats();
        self.bots.iter_mut().for_each(|bot| bot.peer.leave());
        self.bots.into_iter().try_for_each(|bot| bot.peer.close())?;
        Ok(stats)
    }
}

impl Bots {
    /// Binds each bot to a port of `local`, and has the mailbox report their statistics.
    pub fn start(
        &self,
        local: IpAddr,
        server: SocketAddr,
        security: &Security,
        mailbox: &mut Mailbox,
    ) -> Result<Option<Swarm>> {
        let Some(count) = self.bots.filter(|&count| count > 0) else { return Ok(None) };
        check_memory(count)?;
        // Each takes three descriptors. If the system will not allow them, the binding says so.
        let _ = rlimit::increase_nofile_limit(3 * u64::from(count) + 256);
        let side = self.spread.map_or((f64::from(count) * AREA_EACH).sqrt(), |side| f64::from(side).min(1e6));
        let bind = |_| {
            let id = login::random_id()?;
            options::bind(
                (local, 0).into(),
                &ClientSettings::new(APPLICATION, id, login::derive(id, security)),
            )
        };
        let peers = (0..count).map(bind).collect::<Result<Vec<_>>>().context("cannot start the bots")?;
        let bots = peers.into_iter().zip(0..).map(|(peer, number)| Bot {
            peer,
            join_at: Some(Instant::now() + JOIN_EVERY * number),
            moved_at: None,
            position: somewhere(side),
            goal: None,
            heading: fastrand::f64() * TAU,
            speed: 1.5 + 3.0 * fastrand::f64(),
        });
        let walk = Walk { server, side, bots: bots.collect(), refused: 0, dropped: 0, resumed: 0 };
        let ((keep, kept), (sender, tallies)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::Builder::new().name("bots".into()).spawn(move || walk.run(&kept, &sender))?;
        mailbox.sources.push(Box::new(move || tallies.try_iter().last().map(Report::Bots)));
        Ok(Some(Swarm { keep, thread }))
    }
}

/// Has the bots leave, prints their last statistics, and fails if any had been lost.
pub fn shut_down(swarm: Option<Swarm>, output: Output) -> Result<()> {
    let Some(Swarm { keep, thread }) = swarm else { return Ok(()) };
    drop(keep);
    let stats = thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic)).context("a bot failed")?;
    output.print(&Report::Bots(stats))?;
    let BotStats { bots, refused, dropped, .. } = stats;
    ensure!(refused + dropped == 0, "of {bots} bots, {refused} were refused and {dropped} dropped");
    Ok(())
}
