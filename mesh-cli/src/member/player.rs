//! One member with one character. It takes orders and gives reports, and knows of no screen.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;
use std::{io, mem};

use mesh_std::{
    Background, Channel, EntityId, Error, Event, JoinFailure, LeaveReason, Motion, Outcome, Peer, PeerId,
    Presence, Session, Spawn, To, WriteId,
};

use super::Order;
use super::report::{Report, Status, presence_name};
use crate::output::{Text, lossy};

/// No event says that a full queue has room again, so it is tried this often.
const RETRY_EVERY: Duration = Duration::from_millis(2);

/// The session runs in the background, so that a slow terminal or a full pipe does not stall it.
pub struct Player {
    pub peer: Background,
    /// Set once the session is over, with what went wrong if anything did.
    pub ending: Option<Result<(), String>>,
    game: Game,
}

#[derive(Default)]
struct Game {
    /// Orders that wait for the join or for room, oldest first.
    backlog: VecDeque<Order>,
    reports: Vec<Report>,
    writes: HashMap<WriteId, String>,
    /// Kept here because the session has forgotten a member by the time it reports the departure.
    names: HashMap<PeerId, String>,
    character: Option<EntityId>,
    position: [f64; 3],
    round: Option<u64>,
}

impl Player {
    pub fn new(peer: Peer) -> io::Result<Player> {
        let reports = vec![Report::Listening { id: Text(peer.id()), address: peer.local_addr() }];
        Ok(Player { peer: peer.into_background()?, ending: None, game: Game { reports, ..Game::default() } })
    }

    /// Carries out an order after those before it. Only `status` does not wait its turn.
    pub fn order(&mut self, order: Order) -> io::Result<()> {
        let asks = order == Order::Status;
        if !asks {
            self.game.backlog.push_back(order);
        }
        self.catch_up(asks)
    }

    /// Carries out a line of input, or reports what is wrong with it.
    pub fn order_line(&mut self, line: &str) -> io::Result<()> {
        match line.parse() {
            Ok(order) => return self.order(order),
            Err(_) if line.trim().is_empty() => {}
            Err(message) => self.complain(message),
        }
        Ok(())
    }

    pub fn complain(&mut self, message: &str) {
        self.game.reports.push(Report::Error { message: message.into() });
    }

    /// Leaves now, giving up the orders that still wait.
    pub fn quit(&mut self) -> io::Result<()> {
        self.game.backlog.clear();
        self.peer.lock()?.leave();
        Ok(())
    }

    pub fn backlog(&self) -> usize {
        self.game.backlog.len()
    }

    pub fn position(&self) -> [f64; 3] {
        self.game.position
    }

    /// The round of this member's last turn, under token pacing.
    pub fn round(&self) -> Option<u64> {
        self.game.round
    }

    /// Says where the character has run to. Viewers are told only if they have guessed wrong.
    pub fn steer(&mut self, position: [f64; 3], velocity: [f64; 3]) -> io::Result<()> {
        self.game.position = position;
        if let Some(character) = self.game.character {
            let motion = Motion::at::<f64>(position).velocity(velocity.map(|axis| axis as f32));
            // A merge may have taken the character. The next step then spawns another, here.
            let _ = self.peer.lock()?.move_entity(character, motion);
        }
        Ok(())
    }

    pub fn status(&self) -> io::Result<Status> {
        Ok(Status::of(&*self.peer.lock()?))
    }

    /// Sleeps until there may be something for [`Self::step`] to do.
    pub fn wait(&self, timeout: Duration) {
        self.peer.wait(if self.game.backlog.is_empty() { timeout } else { timeout.min(RETRY_EVERY) });
    }

    /// Does what can be done now, and returns all that has happened since the last step.
    pub fn step(&mut self) -> io::Result<Vec<Report>> {
        self.catch_up(false)?;
        Ok(mem::take(&mut self.game.reports))
    }

    /// All under one lock, so that a status agrees with the reports before it.
    fn catch_up(&mut self, with_status: bool) -> io::Result<()> {
        let mut session = self.peer.lock()?;
        while let Some((event, session)) = session.next_event() {
            self.ending = self.ending.take().or_else(|| ending(&event));
            let report = self.game.report(event, session);
            self.game.reports.extend(report);
        }
        if let Some(Err(why)) = &mut self.ending
            && let Some(error) = session.take_send_error()
        {
            *why += &format!(" (sending failed: {error})");
        }
        self.game.embody(&mut session);
        self.game.work_off(&mut session);
        if with_status {
            self.game.reports.push(Report::Status(Box::new(Status::of(&session))));
        }
        Ok(())
    }
}

fn ending(event: &Event<'_>) -> Option<Result<(), String>> {
    match event {
        Event::Left { reason: LeaveReason::Left }
        | Event::JoinFailed { reason: JoinFailure::Cancelled, .. } => Some(Ok(())),
        Event::Left { reason } => Some(Err(format!("removed from the session: {reason}"))),
        Event::JoinFailed { reason, .. } => Some(Err(format!("cannot join: {reason}"))),
        _ => None,
    }
}

impl Game {
    /// Sees to it that a member has its character: after a join, a merge that took it, or a restart
    /// that gave it back.
    fn embody(&mut self, session: &mut Session<'_>) {
        if session.slot().is_none() || self.character.is_some_and(|id| session.entity(id).is_some()) {
            return;
        }
        let at_rest = Motion::at::<f64>(self.position);
        let inherited =
            session.entities().find(|entity| entity.owner == session.id()).map(|entity| entity.id);
        self.character = match inherited {
            Some(character) => session.teleport(character, at_rest).map(|()| character).ok(),
            None => session.spawn(Spawn::new(at_rest)).ok(),
        };
    }

    fn work_off(&mut self, session: &mut Session<'_>) {
        while let Some(order) = self.backlog.pop_front() {
            match self.obey(&order, session) {
                Ok(()) => {}
                Err(Error::Full | Error::NotInSession) => return self.backlog.push_front(order),
                Err(error) => self.reports.push(Report::Error { message: error.to_string() }),
            }
        }
    }

    /// Whether writes or messages are on their way to members that can take them. `leave` allows them
    /// five seconds, and a script may have queued more than that.
    fn is_delivering(&self, session: &Session<'_>) -> bool {
        let responsive = session.members().filter(|member| member.presence == Presence::Responsive);
        let mut links = responsive.filter_map(|member| session.peer_stats(member.id));
        (session.has_majority() && !self.writes.is_empty()) || links.any(|link| link.queued_bytes > 0)
    }

    fn obey(&mut self, order: &Order, session: &mut Session<'_>) -> Result<(), Error> {
        match order {
            Order::Say(text) => session.send(To::All, Channel::Reliable(0), text.as_bytes())?,
            Order::Set { key, value } => {
                _ = self.writes.insert(session.set(key, value.as_bytes())?, key.clone())
            }
            &Order::Move(position) => {
                session.teleport(self.character.ok_or(Error::NotInSession)?, Motion::at::<f64>(position))?;
                self.position = position;
            }
            Order::Status => self.reports.push(Report::Status(Box::new(Status::of(session)))),
            Order::Leave if self.is_delivering(session) => return Err(Error::Full),
            Order::Leave => {
                self.backlog.clear();
                session.leave();
            }
        }
        Ok(())
    }

    fn report(&mut self, event: Event<'_>, session: &Session<'_>) -> Option<Report> {
        let name = |id| {
            let own = session.member(id).map(|member| lossy(member.profile));
            own.or_else(|| self.names.get(&id).cloned()).unwrap_or_else(|| id.to_string())
        };
        Some(match event {
            Event::Joined { slot, .. } => Report::Joined { slot: slot.index() },
            Event::JoinFailed { reason: JoinFailure::Cancelled, .. } => return None,
            Event::JoinFailed { reason, .. } => Report::JoinFailed {
                reason: reason.name(),
                detail: reason.to_string(),
                member: if let JoinFailure::Unreachable(member) = reason { Some(Text(member)) } else { None },
            },
            Event::Left { reason } => Report::Left { reason: Text(reason) },
            Event::MemberJoined { member, slot, profile } => {
                self.names.insert(member, lossy(profile));
                Report::MemberJoined { id: Text(member), name: lossy(profile), slot: slot.index() }
            }
            Event::ProfileChanged { member, profile } => {
                self.names.insert(member, lossy(profile));
                return None;
            }
            Event::MemberLeft { member, reason } => {
                let name = self.names.remove(&member).unwrap_or_default();
                Report::MemberLeft { id: Text(member), name, reason: Text(reason) }
            }
            Event::PresenceChanged { member, presence } => {
                Report::Presence { id: Text(member), name: name(member), presence: presence_name(presence) }
            }
            Event::HostChanged { host, previous } => {
                Report::HostChanged { host: Text(host), name: name(host), previous: previous.map(Text) }
            }
            Event::MajorityLost => Report::MajorityLost,
            Event::MajorityRegained => Report::MajorityRegained,
            Event::Branched => Report::Branched,
            Event::StateReplaced => Report::StateReplaced,
            Event::MergeFailed { reason } => {
                Report::MergeFailed { reason: reason.name(), detail: reason.to_string() }
            }
            Event::Message { from, bytes, .. } => {
                Report::Message { from: Text(from), name: name(from), text: lossy(bytes) }
            }
            Event::LinkReset { member } => Report::LinkReset { id: Text(member), name: name(member) },
            Event::ValueChanged { key, value } => Report::Value { key: key.into(), value: value.map(lossy) },
            Event::WriteResolved { write, outcome } => {
                let key = self.writes.remove(&write)?;
                match outcome {
                    Outcome::Confirmed => Report::Confirmed { key },
                    Outcome::Conflict => Report::WriteFailed { key, reason: "conflict" },
                    Outcome::Full => Report::WriteFailed { key, reason: "full" },
                    _ => Report::WriteFailed { key, reason: "lost" },
                }
            }
            Event::EntitySpawned { owner, .. } => Report::Appeared { owner: Text(owner) },
            Event::EntityDespawned { owner, .. } => Report::Disappeared { owner: Text(owner) },
            Event::OwnerChanged { owner, previous, .. } => {
                self.reports.push(Report::Disappeared { owner: Text(previous) });
                Report::Appeared { owner: Text(owner) }
            }
            Event::Turn { round } => Report::Turn { round: *self.round.insert(round) },
            _ => return None,
        })
    }
}
