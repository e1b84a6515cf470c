//! One member with one character.

use std::collections::{HashMap, HashSet};
use std::io;

use anyhow::Result;
use mesh_std::{
    Background, Channel, EntityId, Error, Event, JoinFailure, LeaveReason, Motion, Outcome, Peer, PeerId,
    Presence, Session, Spawn, To, WriteId,
};

use crate::arena::{Camera, HALF_HEIGHT, HALF_WIDTH};
use crate::console::{self, Game, Id, Mailbox, Order, Presentation, Report, Status, presence_name};
use crate::output::{Output, Text, lossy};

pub struct Player {
    peer: Background,
    state: State,
}

#[derive(Default)]
pub(super) struct State {
    mailbox: Mailbox,
    writes: HashMap<WriteId, String>,
    list_writes: HashSet<WriteId>,
    /// Kept here because the session has forgotten a member by the time it reports the departure.
    names: HashMap<PeerId, String>,
    character: Option<EntityId>,
    position: [f64; 3],
    /// The round of this member's last turn, under token pacing.
    round: Option<u64>,
    /// Whether its room has opened or another member has joined. After that, a room failure is not fatal.
    established: bool,
    is_recording: bool,
}

impl Player {
    pub fn new(peer: Peer, mut mailbox: Mailbox) -> io::Result<Player> {
        let known = peer.identity_of(peer.id()).map(Into::into);
        mailbox.reports.push(Report::Listening { id: peer.id().into(), address: peer.local_addr(), known });
        Ok(Player { peer: peer.into_background()?, state: State { mailbox, ..State::default() } })
    }

    pub fn place(&self) -> [f64; 3] {
        self.state.position
    }

    pub fn round(&self) -> Option<u64> {
        self.state.round
    }
}

impl Game for Player {
    type Machine = Session<'static>;

    const WALLS: [f64; 2] = [HALF_WIDTH, HALF_HEIGHT];

    fn peer(&self) -> &Background {
        &self.peer
    }

    fn mailbox(&mut self) -> &mut Mailbox {
        &mut self.state.mailbox
    }

    fn pump(&mut self, with_status: bool) -> io::Result<()> {
        let (state, mut session) = (&mut self.state, self.peer.lock()?);
        while let Some((event, session)) = session.next_event() {
            state.established |= matches!(event, Event::RoomOpened | Event::MemberJoined { .. });
            state.mailbox.ending = state.mailbox.ending.take().or_else(|| ending(&event, state.established));
            let report = state.report(event, session);
            state.mailbox.reports.extend(report);
        }
        state.mailbox.add_send_error(|| session.take_send_error());
        if std::mem::replace(&mut state.is_recording, session.is_recording()) && !state.is_recording {
            state.mailbox.report_error("the recording has ended, because its file cannot be written");
        }
        state.ensure_character(&mut session);
        while let Some(order) = state.mailbox.backlog.pop_front() {
            let outcome = state.obey(&order, &mut session);
            if !state.mailbox.finish_order(order, outcome) {
                break;
            }
        }
        if with_status {
            state.mailbox.reports.push(Report::Status(Box::new(Status::of(&session))));
        }
        Ok(())
    }

    fn status(&self) -> io::Result<Status> {
        Ok(Status::of(&*self.peer.lock()?))
    }

    fn presentation(&self, _: &Status) -> Presentation {
        Presentation {
            title: format!("mesh on {}", self.peer.local_addr()),
            camera: Camera::FIXED,
            round: self.round(),
            help: "arrows move · type and Enter to chat · /set KEY VALUE · /move X Y Z · Esc leaves",
        }
    }

    fn position(&self) -> Option<[f64; 3]> {
        Some(self.place())
    }

    fn steer(&mut self, position: [f64; 3], velocity: [f64; 3]) -> io::Result<()> {
        self.state.position = position;
        if let Some(character) = self.state.character {
            let motion = Motion::at::<f64>(position).velocity(velocity.map(|axis| axis as f32));
            // A merge may have taken the character. The next step then spawns another, here.
            let _ = self.peer.lock()?.move_entity(character, motion);
        }
        Ok(())
    }

    fn leave(&mut self) -> io::Result<()> {
        self.peer.lock()?.leave();
        Ok(())
    }

    fn close(self, _: Output) -> Result<()> {
        console::left(self.peer.close())
    }
}

fn ending(event: &Event<'_>, established: bool) -> Option<Result<(), String>> {
    match event {
        Event::Left { reason: LeaveReason::Left }
        | Event::JoinFailed { reason: JoinFailure::Cancelled, .. } => Some(Ok(())),
        Event::Left { reason } => Some(Err(format!("removed from the session: {reason}"))),
        Event::JoinFailed { reason, .. } => Some(Err(format!("cannot join: {reason}"))),
        Event::RoomFailed { reason, .. } if !established => {
            Some(Err(format!("cannot open the room: {reason}")))
        }
        _ => None,
    }
}

impl State {
    /// The lines for an event of a recording. One that is damaged may name more members, at more length, than a session has.
    pub(super) fn reports_for(&mut self, event: Event<'_>, session: &Session<'_>) -> Vec<Report> {
        if self.names.len() > 256 || self.names.values().any(|name| name.len() > 4096) {
            self.names.clear();
        }
        let report = self.report(event, session);
        self.mailbox.reports.drain(..).chain(report).collect()
    }

    /// Makes sure that this member has a character: after a join, a merge that took it, or a restart
    /// that gave it back.
    fn ensure_character(&mut self, session: &mut Session<'_>) {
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

    /// Whether writes or messages are on their way to members that can take them. `leave` allows them
    /// five seconds, and a script may have queued more than that.
    fn is_delivering(&self, session: &Session<'_>) -> bool {
        let responsive = session.members().filter(|member| member.presence == Presence::Responsive);
        let mut links = responsive.filter_map(|member| session.peer_stats(member.id));
        (session.has_majority() && self.writes.len() + self.list_writes.len() > 0)
            || links.any(|link| link.queued_bytes > 0)
    }

    /// A list that is full stays so, and is not waited for as a queue is.
    fn change_list(
        &mut self,
        session: &mut Session<'_>,
        write: impl FnOnce(&mut Session<'_>) -> Result<WriteId, Error>,
    ) -> Result<(), Error> {
        match write(session) {
            Ok(write) => _ = self.list_writes.insert(write),
            Err(Error::Full) if self.writes.is_empty() && self.list_writes.is_empty() => {
                self.mailbox.report_error("the list of bans and invitations is full");
            }
            Err(error) => return Err(error),
        }
        Ok(())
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
            Order::Remove(member, reason, false) => session.kick_with(*member, reason.as_bytes())?,
            Order::Remove(_, _, true) | Order::List(..) | Order::InviteOnly(_)
                if session.identity_of(session.id()).is_none() =>
            {
                self.mailbox.report_error("that needs a session with --identity");
            }
            Order::Remove(member, reason, true) => {
                self.change_list(session, |it| it.ban(*member, reason.as_bytes()))?
            }
            &Order::List(identity, standing) => {
                self.change_list(session, |it| it.set_standing(identity, standing))?
            }
            &Order::InviteOnly(is_on) => self.change_list(session, |it| it.set_invite_only(is_on))?,
            Order::Status => self.mailbox.reports.push(Report::Status(Box::new(Status::of(session)))),
            Order::Leave if self.is_delivering(session) => return Err(Error::Full),
            Order::Leave => {
                self.mailbox.backlog.clear();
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
                member: if let JoinFailure::Unreachable(member) = reason {
                    Some(member.into())
                } else {
                    None
                },
            },
            Event::Left { reason } => {
                let detail = if reason == LeaveReason::Kicked { session.kick_reason() } else { &[] };
                Report::Left { reason: Text(reason), detail: lossy(detail) }
            }
            Event::MemberJoined { member, slot, profile } => {
                self.names.insert(member, lossy(profile));
                let known = session.identity_of(member).map(Into::into);
                Report::MemberJoined { id: member.into(), name: lossy(profile), slot: slot.index(), known }
            }
            Event::ProfileChanged { member, profile } => {
                self.names.insert(member, lossy(profile));
                return None;
            }
            Event::MemberLeft { member, reason } => {
                let name = self.names.remove(&member).unwrap_or_default();
                Report::MemberLeft { id: member.into(), name, reason: Text(reason) }
            }
            Event::PresenceChanged { member, presence } => {
                Report::Presence { id: member.into(), name: name(member), presence: presence_name(presence) }
            }
            Event::HostChanged { host, previous } => {
                Report::HostChanged { host: host.into(), name: name(host), previous: previous.map(Id::from) }
            }
            Event::MajorityLost => Report::MajorityLost,
            Event::MajorityRegained => Report::MajorityRegained,
            Event::Branched => Report::Branched,
            Event::StateReplaced => Report::StateReplaced,
            Event::MergeFailed { reason } => {
                Report::MergeFailed { reason: reason.name(), detail: reason.to_string() }
            }
            Event::Message { from, bytes, .. } => {
                Report::Message { from: from.into(), name: name(from), text: lossy(bytes) }
            }
            Event::LinkReset { member } => Report::LinkReset { id: member.into(), name: name(member) },
            Event::ValueChanged { key, value } => Report::Value { key: key.into(), value: value.map(lossy) },
            Event::WriteResolved { write, outcome } if self.list_writes.remove(&write) => {
                let message = format!("the list of bans and invitations was not changed ({outcome:?})");
                return (outcome != Outcome::Confirmed).then_some(Report::Error { message });
            }
            Event::ListFull => {
                Report::Error { message: "a ban from before the merge does not fit the list".into() }
            }
            Event::WriteResolved { write, outcome } => {
                let key = self.writes.remove(&write)?;
                match outcome {
                    Outcome::Confirmed => Report::Confirmed { key },
                    Outcome::Conflict => Report::WriteFailed { key, reason: "conflict" },
                    Outcome::Full => Report::WriteFailed { key, reason: "full" },
                    _ => Report::WriteFailed { key, reason: "lost" },
                }
            }
            Event::EntitySpawned { owner, .. } => Report::Appeared { owner: owner.into() },
            Event::EntityDespawned { owner, .. } => Report::Disappeared { owner: owner.into() },
            Event::OwnerChanged { owner, previous, .. } => {
                self.mailbox.reports.push(Report::Disappeared { owner: previous.into() });
                Report::Appeared { owner: owner.into() }
            }
            Event::RoomOpened => {
                self.mailbox
                    .reports
                    .extend(session.public_room().map(|room| Report::Listed { code: room.code.into() }));
                Report::RoomOpened
            }
            Event::RoomFailed { reason, .. } => {
                Report::RoomFailed { reason: reason.name(), detail: reason.to_string() }
            }
            Event::Turn { round } => Report::Turn { round: *self.round.insert(round) },
            _ => return None,
        })
    }
}
