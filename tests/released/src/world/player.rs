//! The game that each client plays: it joins, moves and sends, and reports what it is told.

use std::fmt;

use super::game::Game;
use super::stage::SERVER_NODE;
use crate::machines::{Client, Event, Id, SERVER};
use crate::network::address;
use crate::release::Release;
use crate::stage::require;
use crate::{Verdict, mail};

pub struct Player {
    pub id: Id,
    pub release: Release,
    pub client: Box<dyn Client>,
    pub is_joined: bool,
    /// Whether it has been given cause to be out of the world.
    pub may_leave: bool,
    pub has_left: bool,
    pub last_refusal: Option<String>,
    pub placements: u64,
}

impl fmt::Display for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "client {:x} ({})", self.id, self.release)
    }
}

impl Player {
    pub fn on_event(&mut self, game: &mut Game<'_>, event: Event) -> Verdict {
        match event {
            Event::Joined => self.is_joined = true,
            Event::JoinFailed(reason) => {
                self.last_refusal = Some(reason);
                game.mail.excuse(self.id, |_| true);
                self.client.join(address(SERVER_NODE));
            }
            Event::Left(reason) => {
                require(self.may_leave, || format!("is out of the world: {reason}"))?;
                (self.is_joined, self.has_left) = (false, true);
            }
            Event::LinkReset(client) => {
                require(!game.is_calm, || format!("had its link to {client:x} reset for no reason"))?;
                game.mail.excuse(self.id, |other| other == client);
            }
            Event::GroupChanged => {
                let group = self.client.group();
                game.mail.excuse(self.id, |other| other != SERVER && !group.contains(&other));
            }
            Event::Message { from, lane, bytes } => game.receive((from, self.id, lane), &bytes)?,
            Event::Placed => self.placements += 1,
            _ => unreachable!("not a client's event"),
        }
        Ok(())
    }

    pub fn play_frame(&mut self, game: &mut Game<'_>) {
        self.client.move_character(game.pose(self.id));
        let mut receivers = self.client.group();
        receivers.remove(&self.id);
        receivers.insert(SERVER);
        if let Some((to, lane)) = game.next_letter(receivers) {
            let len = mail::any_length(&mut game.rng, self.client.longest_message(lane));
            game.mail.post((self.id, to, lane), len, |bytes| self.client.send(to, lane, bytes));
        }
    }
}
