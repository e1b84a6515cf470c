//! One client with one character.

use std::io;

use anyhow::Result;
use mesh_std::world::{ClientEvent, WorldClient};
use mesh_std::{Background, Error, JoinFailure, LeaveReason, Motion, Peer};

use super::bots::{self, Swarm};
use super::chat::{LINES, Line, RECEIPTS, Window};
use super::status::{self, owner};
use crate::arena::Camera;
use crate::console::{self, Game, Mailbox, Order, Presentation, Report, Status};
use crate::output::{Output, Text, lossy};

pub struct Client {
    peer: Background<WorldClient<'static>>,
    swarm: Option<Swarm>,
    state: State,
}

#[derive(Default)]
struct State {
    mailbox: Mailbox,

    position: Option<[f64; 3]>,
    window: Window,
}

impl Client {
    pub fn new(
        peer: Peer<WorldClient<'static>>,
        mut mailbox: Mailbox,
        known: Option<crate::console::Known>,
        swarm: Option<Swarm>,
    ) -> io::Result<Client> {
        mailbox.reports.push(Report::Listening { id: peer.id().into(), address: peer.local_addr(), known });
        Ok(Client { peer: peer.into_background()?, swarm, state: State { mailbox, ..State::default() } })
    }
}

fn status_of(client: &WorldClient<'_>) -> Status {
    let link = |to| if to == client.id() { client.server_stats() } else { client.peer_stats(to) };
    let mut status =
        status::status(client.id().into(), client.entities(), link, client.time(), client.stats());
    status.host.take_if(|_| client.server_stats().is_none());
    status.majority = client.is_connected();
    status
}

fn detail(reason: JoinFailure, data: &[u8]) -> String {
    if data.is_empty() { reason.to_string() } else { format!("{reason}: {}", lossy(data)) }
}

fn ending(reason: LeaveReason, data: &[u8]) -> Result<(), String> {
    Err(match reason {
        LeaveReason::Left => return Ok(()),
        LeaveReason::Closed => "the server has closed the world".into(),
        LeaveReason::Kicked => format!("the server removed this client: {}", lossy(data)),
        _ => "the link to the server is lost".into(),
    })
}

impl State {
    fn report(&mut self, event: ClientEvent<'_>, client: &WorldClient<'_>) -> Option<Report> {
        Some(match event {
            ClientEvent::Joined { welcome, .. } => {
                Report::Joined { slot: welcome.try_into().map_or(0, u16::from_le_bytes).into() }
            }
            ClientEvent::JoinFailed { reason: JoinFailure::Cancelled, .. } => {
                self.mailbox.ending = Some(Ok(()));
                return None;
            }
            ClientEvent::JoinFailed { reason, data, .. } => {
                let detail = detail(reason, data);
                self.mailbox.ending = Some(Err(format!("cannot join: {detail}")));
                Report::JoinFailed { reason: reason.name(), detail, member: None }
            }
            ClientEvent::Left { reason, data, .. } => {
                self.mailbox.ending = Some(ending(reason, data));
                Report::Left { reason: Text(reason), detail: lossy(data) }
            }
            ClientEvent::Appeared { owner: client, .. } => Report::Appeared { owner: owner(client) },
            ClientEvent::OwnerChanged { owner: client, previous, .. } => {
                self.mailbox.reports.push(Report::Disappeared { owner: owner(previous) });
                Report::Appeared { owner: owner(client) }
            }
            ClientEvent::Disappeared { owner: client, .. } => Report::Disappeared { owner: owner(client) },
            ClientEvent::Placed { entity, .. } => {
                self.position = client.pose(entity).map(|pose| pose.position);
                return None;
            }
            ClientEvent::Message { from: None, channel: LINES, bytes, .. } => {
                let Line { from, name, text } = mesh_std::decode(bytes).ok()?;
                if from == Some(client.id()) {
                    self.window.on_echo(&text);
                    return None;
                }
                Report::Message { from: owner(from), name, text }
            }
            ClientEvent::Message { from: None, channel: RECEIPTS, bytes, .. } => {
                self.window.passed = mesh_std::decode(bytes).ok()?;
                return None;
            }
            ClientEvent::Resumed => {
                self.window.reset();
                Report::Resumed
            }
            _ => return None,
        })
    }

    fn obey(&mut self, order: &Order, client: &mut WorldClient<'_>) -> Result<(), Error> {
        let is_delivering =
            client.is_connected() && client.server_stats().is_some_and(|it| it.queued_bytes > 0);
        match order {
            Order::Say(text) => self.window.spend(text, || client.send(LINES, text.as_bytes()))?,
            Order::Move(_) if self.position.is_none() => return Err(Error::NotInSession),
            &Order::Move(position) => {
                client.teleport(Motion::at::<f64>(position))?;
                self.position = Some(position);
            }
            Order::Leave if is_delivering => return Err(Error::Full),
            Order::Leave => {
                self.mailbox.backlog.clear();
                client.leave();
            }
            Order::Set { .. } => self.mailbox.report_error("a world has no shared table"),
            _ => self.mailbox.report_error("only a session's host can do that"),
        }
        Ok(())
    }
}

impl Game for Client {
    type Machine = WorldClient<'static>;

    fn peer(&self) -> &Background<Self::Machine> {
        &self.peer
    }

    fn mailbox(&mut self) -> &mut Mailbox {
        &mut self.state.mailbox
    }

    fn pump(&mut self, with_status: bool) -> io::Result<()> {
        let (state, mut client) = (&mut self.state, self.peer.lock()?);
        while let Some((event, client)) = client.next_event() {
            let report = state.report(event, client);
            state.mailbox.reports.extend(report);
        }
        state.mailbox.add_send_error(|| client.take_send_error());
        while let Some(order) = state.mailbox.backlog.pop_front() {
            let outcome = state.obey(&order, &mut client);
            if !state.mailbox.finish_order(order, outcome) {
                break;
            }
        }
        if with_status {
            state.mailbox.reports.push(Report::Status(Box::new(status_of(&client))));
        }
        Ok(())
    }

    fn status(&self) -> io::Result<Status> {
        Ok(status_of(&*self.peer.lock()?))
    }

    fn presentation(&self, status: &Status) -> Presentation {
        let here @ [x, y, _] = self.state.position.unwrap_or_default();
        Presentation {
            title: format!("mesh world, at {x:.0}, {y:.0}"),
            camera: Camera::fitting(here, status),
            round: None,
            help: "arrows move · type and Enter to chat · /move X Y Z · Esc leaves",
        }
    }

    fn position(&self) -> Option<[f64; 3]> {
        self.state.position
    }

    fn steer(&mut self, position: [f64; 3], velocity: [f64; 3]) -> io::Result<()> {
        let motion = Motion::at::<f64>(position).velocity(velocity.map(|axis| axis as f32));
        // It is refused at the edge of the world, and once the client is out of it.
        if self.peer.lock()?.move_character(motion).is_ok() {
            self.state.position = Some(position);
        }
        Ok(())
    }

    fn leave(&mut self) -> io::Result<()> {
        self.peer.lock()?.leave();
        Ok(())
    }

    fn close(self, output: Output) -> Result<()> {
        let dismissed = bots::shut_down(self.swarm, output);
        console::left(self.peer.close()).and(dismissed)
    }
}
