//! What a session's member, a world's client and a world's server have in common: they take orders
//! and give reports, from a keyboard and to the arena, or as lines.

mod keyboard;
mod order;
mod report;
mod script;
mod status;

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;
use std::{io, mem};

use anyhow::{Context, Result, bail};
use mesh_std::{Background, Error, EventSource};

pub use self::order::Order;
pub use self::report::{Report, Tally};
pub use self::script::read_lines;
pub use self::status::{Character, Id, Peer, Status, Traffic, presence_name};
use crate::arena::Camera;
use crate::interrupt;
use crate::output::Output;

/// No event says that a full queue has room again, so it is tried this often.
const RETRY_EVERY: Duration = Duration::from_millis(2);

/// What passes between a game and whoever drives it.
#[derive(Default)]
pub struct Desk {
    /// Orders that wait for the join or for room, oldest first.
    pub backlog: VecDeque<Order>,
    pub reports: Vec<Report>,
    /// Set once the game is over, with what went wrong if anything did.
    pub ending: Option<Result<(), String>>,
    /// Asked at each step for news from other threads.
    pub sources: Vec<Box<dyn FnMut() -> Option<Report>>>,
}

impl Desk {
    pub fn complain(&mut self, message: &str) {
        self.reports.push(Report::Error { message: message.into() });
    }

    /// Takes the outcome of the oldest order. Returns whether the next may be tried.
    pub fn settle(&mut self, order: Order, outcome: Result<(), Error>) -> bool {
        match outcome {
            Ok(()) => {}
            Err(Error::Full | Error::NotInSession) => {
                self.backlog.push_front(order);
                return false;
            }
            Err(error) => self.complain(&error.to_string()),
        }
        true
    }

    /// Adds to a failure the system's reason for refusing a datagram, if it has.
    pub fn explain(&mut self, send_error: impl FnOnce() -> Option<io::Error>) {
        if let Some(Err(why)) = &mut self.ending
            && let Some(error) = send_error()
        {
            *why += &format!(" (sending failed: {error})");
        }
    }
}

/// How the arena shows a game.
pub struct Look {
    pub title: String,
    pub camera: Camera,
    pub round: Option<u64>,
    pub help: &'static str,
}

/// A game knows of no screen. Its machine runs in the background, so that a slow terminal or a full
/// pipe does not stall it.
pub trait Game: Sized {
    type Machine: EventSource;

    /// How far its character may run each way from the origin.
    const WALLS: [f64; 2] = [f64::INFINITY; 2];

    fn peer(&self) -> &Background<Self::Machine>;

    fn desk(&mut self) -> &mut Desk;

    /// Reads events and works off orders, all under one lock, so that a status agrees with the reports
    /// before it.
    fn catch_up(&mut self, with_status: bool) -> io::Result<()>;

    fn status(&self) -> io::Result<Status>;

    fn look(&self, status: &Status) -> Look;

    /// Where its own character is, if it has one.
    fn position(&self) -> Option<[f64; 3]>;

    /// Says where the character has run to. Viewers are told only if they have guessed wrong.
    fn steer(&mut self, position: [f64; 3], velocity: [f64; 3]) -> io::Result<()>;

    /// Starts to leave, whatever is still on its way.
    fn leave(&mut self) -> io::Result<()>;

    /// Says goodbye.
    fn close(self, output: Output) -> Result<()>;

    /// Whether something other than an order waits for room.
    fn is_held_up(&self) -> bool {
        false
    }

    /// Carries out an order after those before it. Only `status` does not wait its turn.
    fn order(&mut self, order: Order) -> io::Result<()> {
        let asks = order == Order::Status;
        if !asks {
            self.desk().backlog.push_back(order);
        }
        self.catch_up(asks)
    }

    /// Carries out a line of input, or reports what is wrong with it.
    fn order_line(&mut self, line: &str) -> io::Result<()> {
        match line.parse() {
            Ok(order) => return self.order(order),
            Err(_) if line.trim().is_empty() => {}
            Err(message) => self.desk().complain(message),
        }
        Ok(())
    }

    /// Leaves now, giving up the orders that still wait.
    fn quit(&mut self) -> io::Result<()> {
        self.desk().backlog.clear();
        self.leave()
    }

    /// Sleeps until there may be something for [`Self::step`] to do.
    fn wait(&mut self, timeout: Duration) {
        let retries = !self.desk().backlog.is_empty() || self.is_held_up();
        self.peer().wait(if retries { timeout.min(RETRY_EVERY) } else { timeout });
    }

    /// Does what can be done now, and returns all that has happened since the last step.
    fn step(&mut self) -> io::Result<Vec<Report>> {
        self.catch_up(false)?;
        let desk = self.desk();
        desk.reports.extend(desk.sources.iter_mut().filter_map(|source| source()));
        Ok(mem::take(&mut desk.reports))
    }

    fn waker(&self) -> Waker {
        self.peer().waker()
    }
}

/// Plays a game to its end.
pub fn run(mut game: impl Game, output: Output) -> Result<()> {
    interrupt::catch(game.waker())?;
    let played = match output.is_interactive() {
        true => keyboard::play(&mut game),
        false => script::play(&mut game, output),
    };
    // Even if the output has broken, the others are owed a goodbye.
    let ending = game.desk().ending.take();
    let closed = game.close(output);
    played?;
    if let Some(Err(why)) = ending {
        bail!(why);
    }
    closed
}

/// Words the failure of a goodbye.
pub fn left(closed: io::Result<()>) -> Result<()> {
    closed.context("cannot leave")
}
