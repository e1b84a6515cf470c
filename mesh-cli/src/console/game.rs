//! What the console needs of a member, a client or a server in order to drive it.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;
use std::{io, mem};

use anyhow::{Context, Result};
use mesh_std::{Background, Error, EventSource};

use super::{Order, Report, Status};
use crate::arena::Camera;
use crate::output::Output;

/// No event says that a full queue has room again, so it is tried this often.
const RETRY_EVERY: Duration = Duration::from_millis(2);

/// The queues between a game and the console: orders in, and reports out.
#[derive(Default)]
pub struct Mailbox {
    /// Orders that wait for the join or for room, oldest first.
    pub backlog: VecDeque<Order>,
    pub reports: Vec<Report>,
    /// Set once the game is over, with what went wrong if anything did.
    pub ending: Option<Result<(), String>>,
    /// Asked at each step for news from other threads.
    pub sources: Vec<Box<dyn FnMut() -> Option<Report>>>,
}

impl Mailbox {
    pub fn report_error(&mut self, message: &str) {
        self.reports.push(Report::Error { message: message.into() });
    }

    /// Takes the outcome of the oldest order. Returns whether the next may be tried.
    pub fn finish_order(&mut self, order: Order, outcome: Result<(), Error>) -> bool {
        match outcome {
            Ok(()) => {}
            Err(Error::Full | Error::NotInSession) => {
                self.backlog.push_front(order);
                return false;
            }
            Err(error) => self.report_error(&error.to_string()),
        }
        true
    }

    /// Adds to a failure the system's reason for refusing a datagram, if it has.
    pub fn add_send_error(&mut self, send_error: impl FnOnce() -> Option<io::Error>) {
        if let Some(Err(why)) = &mut self.ending
            && let Some(error) = send_error()
        {
            *why += &format!(" (sending failed: {error})");
        }
    }
}

/// How the arena shows a game.
pub struct Presentation {
    pub title: String,
    pub camera: Camera,
    pub round: Option<u64>,
    pub help: &'static str,
}

/// A member, a client or a server, with no input or output of its own. Its machine runs in the background, so that a slow terminal or a full
/// pipe does not stall it.
pub trait Game: Sized {
    type Machine: EventSource;

    /// How far its character may run each way from the origin.
    const WALLS: [f64; 2] = [f64::INFINITY; 2];

    fn peer(&self) -> &Background<Self::Machine>;

    fn mailbox(&mut self) -> &mut Mailbox;

    /// Reads events and carries out waiting orders, all under one lock, so that a status agrees with the reports
    /// before it.
    fn pump(&mut self, with_status: bool) -> io::Result<()>;

    fn status(&self) -> io::Result<Status>;

    fn presentation(&self, status: &Status) -> Presentation;

    /// Where its own character is, if it has one.
    fn position(&self) -> Option<[f64; 3]>;

    /// Says where the character has run to. Viewers are told only if they have guessed wrong.
    fn steer(&mut self, position: [f64; 3], velocity: [f64; 3]) -> io::Result<()>;

    /// Starts to leave, whatever is still on its way.
    fn leave(&mut self) -> io::Result<()>;

    /// Closes the peer, and waits until the others have been told.
    fn close(self, output: Output) -> Result<()>;

    /// Whether something other than an order waits for room.
    fn is_held_up(&self) -> bool {
        false
    }

    /// Carries out an order after those before it. Only `status` does not wait its turn.
    fn order(&mut self, order: Order) -> io::Result<()> {
        let asks = order == Order::Status;
        if !asks {
            self.mailbox().backlog.push_back(order);
        }
        self.pump(asks)
    }

    /// Carries out a line of input, or reports what is wrong with it.
    fn order_line(&mut self, line: &str) -> io::Result<()> {
        match line.parse() {
            Ok(order) => return self.order(order),
            Err(_) if line.trim().is_empty() => {}
            Err(message) => self.mailbox().report_error(message),
        }
        Ok(())
    }

    /// Leaves now, giving up the orders that still wait.
    fn quit(&mut self) -> io::Result<()> {
        self.mailbox().backlog.clear();
        self.leave()
    }

    /// Sleeps until there may be something for [`Self::step`] to do.
    fn wait(&mut self, timeout: Duration) {
        let retries = !self.mailbox().backlog.is_empty() || self.is_held_up();
        self.peer().wait(if retries { timeout.min(RETRY_EVERY) } else { timeout });
    }

    /// Does what can be done now, and returns all that has happened since the last step.
    fn step(&mut self) -> io::Result<Vec<Report>> {
        self.pump(false)?;
        let mailbox = self.mailbox();
        mailbox.reports.extend(mailbox.sources.iter_mut().filter_map(|source| source()));
        Ok(mem::take(&mut mailbox.reports))
    }

    fn waker(&self) -> Waker {
        self.peer().waker()
    }
}

/// Adds context to an error from closing a peer.
pub fn left(closed: io::Result<()>) -> Result<()> {
    closed.context("cannot leave")
}
