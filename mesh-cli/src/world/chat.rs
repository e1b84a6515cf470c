//! Chat through the server, in which nothing is dropped.
//!
//! The server keeps each line until every client has had room for it, and then tells its author. An
//! author stays within a window of lines that are still kept, which bounds the server's memory.
//!
//! With several servers, each line is broadcast, and its author takes its own copy for the receipt.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use mesh_std::world::{Audience, ClientId, WorldServer};
use mesh_std::{Channel, Error, Limits};
use serde::{Deserialize, Serialize};

/// Text to the server, and a [`Line`] from it.
pub const LINES: Channel = Channel::Reliable(0);
/// From the server: the total [`cost`] of a client's lines that it has passed on.
pub const RECEIPTS: Channel = Channel::Reliable(1);

/// The longest name, which is also the data of its owner's character.
pub const NAME_BYTES: usize = Limits::WORLD.spawn_bytes as usize;
/// The longest text: what is left of a message beside an id, a name and their lengths.
const TEXT_BYTES: usize = Limits::WORLD.message_bytes as usize - NAME_BYTES - 16;
const WINDOW: u64 = 32 * 1024;
/// How long a client that takes no line may hold up everyone's chat.
const STALL_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
pub struct Line {
    /// `None` for the server.
    pub from: Option<ClientId>,
    pub name: String,
    pub text: String,
}

fn cost(text: &str) -> u64 {
    text.len() as u64 + 64
}

/// The cost of all that one author has said, and of what has been passed on.
#[derive(Default)]
pub struct Window {
    said: u64,
    pub passed: u64,
}

impl Window {
    /// Has `send` send a line, if it is within the window.
    pub fn spend(&mut self, text: &str, send: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        if text.len() > TEXT_BYTES {
            return Err(Error::TooLarge { max: TEXT_BYTES });
        } else if self.said.saturating_sub(self.passed) > WINDOW {
            return Err(Error::Full);
        }
        send().map(|()| self.said += cost(text))
    }

    pub fn on_echo(&mut self, text: &str) {
        self.passed += cost(text);
    }

    /// No receipt will come for what has been said.
    pub fn reset(&mut self) {
        self.passed = self.said;
    }
}

struct Participant {
    /// The numbers of the first line that it could have written, and of the next that it is to get.
    entered: u64,
    next: u64,
    stuck_since: Option<Instant>,
    window: Window,
    receipted: u64,
}

impl Participant {
    fn on_stuck(&mut self, now: Instant, client: ClientId, server: &mut WorldServer<'_>) {
        if now - *self.stuck_since.get_or_insert(now) > STALL_TIMEOUT {
            // This refuses only a client that is gone.
            let _ = server.kick(client, b"it stopped reading");
        }
    }
}

/// The server's side.
#[derive(Default)]
pub struct Chat {
    lines: VecDeque<Line>,
    /// The number of the oldest line.
    first: u64,
    participants: HashMap<ClientId, Participant>,
    own: Window,
    receipts_owed: bool,
}

impl Chat {
    fn end(&self) -> u64 {
        self.first + self.lines.len() as u64
    }

    pub fn enter(&mut self, client: ClientId) {
        let (next, window) = (self.end(), Window::default());
        self.participants
            .insert(client, Participant { entered: next, next, stuck_since: None, window, receipted: 0 });
    }

    pub fn leave(&mut self, client: ClientId) {
        self.participants.remove(&client);
    }

    pub fn is_waiting(&self) -> bool {
        !self.lines.is_empty() || self.receipts_owed
    }

    /// Takes a line, unless its author has gone beyond what [`Window::spend`] allows.
    pub fn say(&mut self, line: Line) -> Result<(), Error> {
        let window = match line.from {
            Some(client) => &mut self.participants.get_mut(&client).ok_or(Error::UnknownPeer)?.window,
            None => &mut self.own,
        };
        window.spend(&line.text, || Ok(()))?;
        self.lines.push_back(line);
        Ok(())
    }

    fn broadcast(&mut self, server: &mut WorldServer<'_>) {
        let (mut stuck, mut room) = (Vec::new(), [0; Limits::WORLD.message_bytes as usize]);
        while let Some(line) = self.lines.front() {
            let sent = mesh_std::encode(line, &mut room)
                .and_then(|it| server.broadcast(Audience::All, LINES, it, |client| stuck.push(client)));
            if sent == Err(Error::Full) {
                break;
            }
            let window = line
                .from
                .map_or(Some(&mut self.own), |it| self.participants.get_mut(&it).map(|it| &mut it.window));
            window.into_iter().for_each(|it| it.on_echo(&line.text));
            self.lines.pop_front();
        }
        stuck.into_iter().for_each(|client| _ = server.kick(client, b"it stopped reading"));
    }

    /// Sends what there is room for, and removes clients that take nothing.
    pub fn pass_on(&mut self, server: &mut WorldServer<'_>) {
        if !self.is_waiting() {
            return;
        } else if server.cluster_state().is_some() {
            return self.broadcast(server);
        }
        let (now, mut oldest) = (Instant::now(), self.end());
        for (&client, participant) in &mut self.participants {
            while let Some(line) = self.lines.get((participant.next - self.first) as usize) {
                if line.from != Some(client) && server.send_value(client, LINES, line) == Err(Error::Full) {
                    participant.on_stuck(now, client, server);
                    break;
                }
                (participant.next, participant.stuck_since) = (participant.next + 1, None);
            }
            oldest = oldest.min(participant.next);
        }
        for (number, line) in (self.first..).zip(self.lines.drain(..(oldest - self.first) as usize)) {
            match line.from.map(|client| self.participants.get_mut(&client)) {
                None => self.own.passed += cost(&line.text),
                Some(Some(participant)) if number >= participant.entered => {
                    participant.window.passed += cost(&line.text)
                }
                Some(_) => {}
            }
        }
        (self.first, self.receipts_owed) = (oldest, false);
        for (&client, participant) in
            self.participants.iter_mut().filter(|(_, it)| it.receipted < it.window.passed)
        {
            match server.send_value(client, RECEIPTS, &participant.window.passed) {
                Err(Error::Full) => {
                    self.receipts_owed = true;
                    participant.on_stuck(now, client, server);
                }
                _ => (participant.receipted, participant.stuck_since) = (participant.window.passed, None),
            }
        }
    }
}
