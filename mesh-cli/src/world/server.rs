//! The server's game: it lets everyone in, gives each a character at the origin, and passes on chat.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::SocketAddr;

use anyhow::Result;
use mesh_std::world::{ClientId, ClusterState, ServerEvent, WorldServer};
use mesh_std::{Background, Error, Motion, Peer, Spawn};

use super::bots::{self, Swarm};
use super::chat::{Chat, LINES, Line, NAME_BYTES};
use super::status;
use crate::arena::Camera;
use crate::console::{self, Game, Id, Mailbox, Order, Presentation, Report, Share, Status};
use crate::output::{Output, Text, lossy};

pub struct Server {
    peer: Background<WorldServer<'static>>,
    swarm: Option<Swarm>,
    state: State,
}

struct State {
    mailbox: Mailbox,
    name: String,
    /// Each client's slot and name.
    seats: HashMap<ClientId, (usize, String)>,
    /// Slots that have been given up. With none of these, the next is the number of seats.
    vacated: BTreeSet<usize>,
    chat: Chat,
    /// For one of several servers: why etcd last failed, and where the counters are.
    last_failure: Option<Box<dyn Fn() -> Option<String>>>,
    metrics: Option<SocketAddr>,
}

impl Server {
    pub fn new(
        peer: Peer<WorldServer<'static>>,
        mut mailbox: Mailbox,
        (name, known): (&str, Option<crate::console::Known>),
        swarm: Option<Swarm>,
    ) -> io::Result<Server> {
        mailbox.reports.push(Report::Listening { id: Id::Server, address: peer.local_addr(), known });
        let (seats, vacated, chat) = Default::default();
        let state =
            State { mailbox, name: name.into(), seats, vacated, chat, last_failure: None, metrics: None };
        Ok(Server { peer: peer.into_background()?, swarm, state })
    }

    pub fn with_cluster(
        mut self,
        last_failure: Option<Box<dyn Fn() -> Option<String>>>,
        metrics: Option<SocketAddr>,
    ) -> Server {
        (self.state.last_failure, self.state.metrics) = (last_failure, metrics);
        self
    }
}

impl State {
    fn status(&self, server: &WorldServer<'_>) -> Status {
        let link = |client| server.peer_stats(client);
        let share = server.cluster_stats().zip(server.cluster_state()).map(|(stats, state)| Share {
            zones: stats.zones,
            clients: stats.clients,
            servers: stats.servers,
            serving: matches!(state, ClusterState::Serving | ClusterState::Draining),
            metrics: self.metrics,
        });
        Status { share, ..status::status(Id::Server, server.entities(), link, server.time(), server.stats()) }
    }

    fn free_slot(&self) -> usize {
        self.vacated.first().copied().unwrap_or(self.seats.len())
    }

    fn seat(&mut self, client: ClientId, name: String) {
        let slot = self.free_slot();
        self.vacated.remove(&slot);
        self.seats.insert(client, (slot, name));
        self.chat.enter(client);
    }

    /// Returns the client's name.
    fn unseat(&mut self, client: ClientId) -> Result<String, Error> {
        let (slot, name) = self.seats.remove(&client).ok_or(Error::UnknownPeer)?;
        self.vacated.insert(slot);
        self.chat.leave(client);
        Ok(name)
    }

    fn on_cluster_changed(&mut self, state: ClusterState) {
        let cause = self
            .last_failure
            .as_ref()
            .and_then(|it| it())
            .map_or(String::new(), |cause| format!(" ({cause})"));
        match state {
            ClusterState::Serving => self.mailbox.reports.push(Report::Serving),
            ClusterState::Suspended => {
                let detail = format!("the lease from etcd has lapsed{cause}");
                self.mailbox.reports.push(Report::Suspended { detail });
            }
            ClusterState::Closed => self.mailbox.ending = Some(Ok(())),
            ClusterState::Failed(failure) => self.mailbox.ending = Some(Err(failure.to_string())),
            _ => {}
        }
    }

    /// One of several servers plays on while it hands its clients over.
    fn leave(&mut self, server: &mut WorldServer<'_>) {
        self.mailbox.backlog.clear();
        match server.cluster_state() {
            Some(_) => server.close(),
            None => self.mailbox.ending = Some(Ok(())),
        }
    }

    fn admit(&mut self, client: ClientId, name: &[u8], server: &mut WorldServer<'_>) -> Result<(), Error> {
        let Some(name) = str::from_utf8(name).ok().filter(|name| name.len() <= NAME_BYTES) else {
            return server.reject(client, b"its name is too long, or not UTF-8");
        };
        let slot = self.free_slot();
        server.accept(client, &(slot as u16).to_le_bytes())?;
        self.seat(client, name.into());
        let known = server.identity_of(client).map(Into::into);
        self.mailbox.reports.push(Report::MemberJoined { id: client.into(), name: name.into(), slot, known });
        // There is an entity for each seat.
        server.spawn(Some(client), Spawn::new(Motion::at([0.0; 3])).data(name.as_bytes()))?;
        self.mailbox.reports.push(Report::Appeared { owner: client.into() });
        Ok(())
    }

    /// An error means that the client is gone, or has been told that the world is full.
    fn on_event(&mut self, event: ServerEvent<'_>, server: &mut WorldServer<'_>) -> Result<(), Error> {
        match event {
            ServerEvent::JoinRequested { client, data, .. } => self.admit(client, data, server)?,
            ServerEvent::ClientLeft { client, reason, .. } => {
                let name = self.unseat(client)?;
                self.mailbox.reports.push(Report::Disappeared { owner: client.into() });
                self.mailbox.reports.push(Report::MemberLeft {
                    id: client.into(),
                    name,
                    reason: Text(reason),
                });
            }
            ServerEvent::Message { from, channel: LINES, bytes, .. } => {
                let (name, text) = (&self.seats.get(&from).ok_or(Error::UnknownPeer)?.1, lossy(bytes));
                match self.chat.say(Line { from: Some(from), name: name.clone(), text: text.clone() }) {
                    Ok(()) => self.mailbox.reports.push(Report::Message {
                        from: from.into(),
                        name: name.clone(),
                        text,
                    }),
                    Err(_) => server.kick(from, b"it said too much at once")?,
                }
            }
            ServerEvent::ClientArrived { client, is_restored } => {
                let name = server
                    .character(client)
                    .and_then(|it| server.entity(it))
                    .map_or(String::new(), |it| lossy(it.data));
                self.seat(client, name.clone());
                self.mailbox.reports.push(Report::Arrived { id: client.into(), name, restored: is_restored });
            }
            ServerEvent::ClientDeparted { client } => {
                let name = self.unseat(client)?;
                self.mailbox.reports.push(Report::Departed { id: client.into(), name });
            }
            ServerEvent::MessagesLost { client } => {
                let name = self.seats.get(&client).ok_or(Error::UnknownPeer)?.1.clone();
                self.mailbox.reports.push(Report::LinkReset { id: client.into(), name });
            }
            ServerEvent::ClusterChanged { state } => self.on_cluster_changed(state),
            _ => {}
        }
        Ok(())
    }

    fn obey(&mut self, order: &Order, server: &mut WorldServer<'_>) -> Result<(), Error> {
        match order {
            Order::Say(text) => {
                self.chat.say(Line { from: None, name: self.name.clone(), text: text.clone() })?
            }
            Order::Leave if self.chat.is_waiting() => return Err(Error::Full),
            Order::Leave => self.leave(server),
            _ => self.mailbox.report_error("a world's server takes `say TEXT`, `status` and `leave`"),
        }
        Ok(())
    }
}

impl Game for Server {
    type Machine = WorldServer<'static>;

    fn peer(&self) -> &Background<Self::Machine> {
        &self.peer
    }

    fn mailbox(&mut self) -> &mut Mailbox {
        &mut self.state.mailbox
    }

    fn pump(&mut self, with_status: bool) -> io::Result<()> {
        let (state, mut server) = (&mut self.state, self.peer.lock()?);
        while let Some((event, server)) = server.next_event() {
            let _ = state.on_event(event, server);
        }
        while let Some(order) = state.mailbox.backlog.pop_front() {
            let outcome = state.obey(&order, &mut server);
            if !state.mailbox.finish_order(order, outcome) {
                break;
            }
        }
        state.chat.pass_on(&mut server);
        if with_status {
            let status = state.status(&server);
            state.mailbox.reports.push(Report::Status(Box::new(status)));
        }
        Ok(())
    }

    fn is_held_up(&self) -> bool {
        self.state.chat.is_waiting()
    }

    fn status(&self) -> io::Result<Status> {
        Ok(self.state.status(&*self.peer.lock()?))
    }

    fn presentation(&self, status: &Status) -> Presentation {
        Presentation {
            title: format!("mesh world on {}", self.peer.local_addr()),
            camera: Camera::fitting([0.0; 3], status),
            round: None,
            help: "type and Enter to chat · Esc closes the world",
        }
    }

    fn position(&self) -> Option<[f64; 3]> {
        None
    }

    fn steer(&mut self, _: [f64; 3], _: [f64; 3]) -> io::Result<()> {
        Ok(())
    }

    fn leave(&mut self) -> io::Result<()> {
        self.state.leave(&mut *self.peer.lock()?);
        Ok(())
    }

    fn close(self, output: Output) -> Result<()> {
        let dismissed = bots::shut_down(self.swarm, output);
        console::left(self.peer.close()).and(dismissed)
    }
}
