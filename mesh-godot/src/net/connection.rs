//! The session, on a thread of its own so that loading a level does not look like a crash.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::time::{Duration, Instant};

use mesh_std::{Background, Error, Event, Guard, JoinFailure, Listing, Outcome, Peer, PeerId, Pose};
use mesh_std::{Presence, Session, WriteId, local_network};

use super::bodies::{Bodies, Key, Report};
use super::despawns::Despawns;
use super::dial::{self, MAX_PLAYERS, Options, RENDEZVOUS_PORT};
use super::notice::Notice;
use super::roster::{FOUNDER, Roster};
use super::wire::{Lane, Packet};
use crate::failure::{Failure, report};

const SEARCH_FOR: Duration = Duration::from_secs(3);

/// The longest wait for a goodbye to be heard.
const CLOSE_WITHIN: Duration = Duration::from_secs(1);

pub struct Connection {
    background: Background,
    state: State,
}

struct State {
    roster: Roster,
    bodies: Bodies,
    despawns: Despawns,
    notices: VecDeque<Notice>,
    /// The keys of this peer's unresolved writes.
    writes: HashMap<WriteId, String>,
    search: Option<Search>,
    /// Why the connection is over. Godot is told a frame later, when it has read the last packets.
    ending: Option<&'static str>,
}

/// A search of the local network.
struct Search {
    until: Instant,
    locked: bool,
    /// What to say if no session will do.
    failure: JoinFailure,
}

/// An error of the socket is left to [`Connection::update`], which meets it again if it lasts.
fn lock(background: &Background) -> io::Result<Guard<'_>> {
    background.lock().or_else(|_| background.lock())
}

impl Connection {
    pub fn found(options: &Options, port: i64, players: i64) -> Result<Connection, Failure> {
        let players = u8::try_from(players).ok().filter(|players| (2..=MAX_PLAYERS).contains(players));
        let players =
            players.ok_or(Failure::invalid(format!("max_players must be from 2 to {MAX_PLAYERS}")))?;
        Connection::start(options.bind(&[dial::port(port)?], players)?, FOUNDER, |peer| peer.found())
    }

    pub fn join(options: &Options, address: &str, port: i64) -> Result<Connection, Failure> {
        let address = options.resolve(address, dial::port(port)?)?;
        // On the session's own port, this peer can be found when its turn as host comes.
        let own_port = if address.ip().is_loopback() { 0 } else { address.port() };
        Connection::guest(options, own_port, |peer| peer.join(address, b""))
    }

    pub fn join_local(options: &Options, port: i64) -> Result<Connection, Failure> {
        let port = dial::port(port)?;
        let mut connection = Connection::guest(options, port, |peer| {
            peer.search(local_network(port));
            Ok(())
        })?;
        let (until, locked) = (Instant::now() + SEARCH_FOR, !options.password.is_empty());
        connection.state.search = Some(Search { until, locked, failure: JoinFailure::NoAnswer });
        Ok(connection)
    }

    pub fn join_room(options: &Options, server: &str, code: &str) -> Result<Connection, Failure> {
        let server = options.resolve(server, RENDEZVOUS_PORT)?;
        Connection::guest(options, 0, |peer| peer.join_room(server, code, b""))
    }

    fn guest(
        options: &Options,
        port: u16,
        enter: impl FnOnce(&mut Peer) -> Result<(), Error>,
    ) -> Result<Connection, Failure> {
        let peer = options.bind(&[port, 0], MAX_PLAYERS)?;
        let random = u64::from_le_bytes(peer.id().to_bytes());
        Connection::start(peer, 2 + (random % (i32::MAX as u64 - 1)) as i32, enter)
    }

    fn start(
        mut peer: Peer,
        id: i32,
        enter: impl FnOnce(&mut Peer) -> Result<(), Error>,
    ) -> Result<Connection, Failure> {
        peer.set_profile(&id.to_le_bytes())?;
        enter(&mut peer)?;
        let (bodies, despawns, notices, writes) = Default::default();
        let state =
            State { roster: Roster::new(id), bodies, despawns, notices, writes, search: None, ending: None };
        Ok(Connection { background: peer.into_background()?, state })
    }

    /// Says goodbye, and frees the port.
    pub fn close(mut self) {
        let mut peer = self.background.into_foreground();
        self.state.despawns.cancel();
        self.state.send_held(&mut peer);
        // A host's last packets must be in before the next host's claim is.
        if peer.is_host() && peer.linger().is_err() {
            return;
        }
        peer.leave();
        let start = Instant::now();
        while !peer.is_idle() && start.elapsed() < CLOSE_WITHIN && peer.wait(CLOSE_WITHIN / 50).is_ok() {
            while peer.next_event().is_some() {}
        }
        _ = peer.update();
    }

    /// Reads what has happened since the last frame. `is_ours` says whether this peer still moves a node.
    pub fn update(&mut self, is_ours: impl Fn(i64) -> bool) {
        let state = &mut self.state;
        if let Some(reason) = state.ending {
            return state.notices.push_back(Notice::Ended(reason));
        }
        // A phone takes the socket from an app that it suspends.
        if self.background.lock().is_err() && self.background.rebind(self.background.local_addr()).is_err() {
            state.ending = Some("socket_failed");
        }
        let Ok(mut session) = lock(&self.background) else { return };
        state.send_held(&mut session);
        while state.ending.is_none()
            && let Some((event, session)) = session.next_event()
        {
            state.on_event(session, event);
        }
        if let Some(search) = state.search.take_if(|search| Instant::now() > search.until) {
            state.ending = Some(search.failure.name());
        }
        if state.ending.is_none() {
            state.roster.advance(&mut session, &mut state.notices);
            state.bodies.sweep(&mut session, is_ours);
        }
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        self.state.notices.pop_front()
    }

    pub fn id(&self) -> i32 {
        self.state.roster.me()
    }

    /// The host that the scene follows; `None` while connecting.
    pub fn host(&self) -> Option<i32> {
        self.state.roster.host()
    }

    pub fn local_port(&self) -> u16 {
        self.background.local_addr().port()
    }

    /// As [`Roster::announce`].
    pub fn announce(&mut self) -> Result<(), Failure> {
        let mut session = lock(&self.background)?;
        self.state.send_held(&mut session);
        self.state.roster.announce(&mut session);
        Ok(())
    }

    /// As [`Roster::release`].
    pub fn release(&mut self, lacks_node: impl Fn(&[u8]) -> bool) {
        self.state.roster.release(lacks_node);
    }

    pub fn readable_count(&self) -> usize {
        self.state.roster.readable().len()
    }

    /// The sender and the lane of what [`Self::read`] gives next.
    pub fn peek(&self) -> Option<(i32, Lane)> {
        self.state.roster.readable().front().map(|(sender, packet)| (*sender, packet.lane))
    }

    pub fn read(&mut self) -> Option<Vec<u8>> {
        self.state.roster.read().map(|packet| packet.bytes)
    }

    pub fn send(&mut self, target: i32, lane: Lane, bytes: &[u8]) -> Result<(), Failure> {
        let host = self.host().ok_or(Error::NotInSession)?;
        if !(1..=lane.max_bytes()).contains(&bytes.len()) {
            let max = lane.max_bytes();
            return Err(Failure::invalid(format!(
                "in this transfer mode a packet has from 1 to {max} bytes"
            )));
        }
        let packet = Packet { lane, host, is_claim: false, bytes: bytes.to_vec() };
        let Some(packet) = self.state.despawns.hold(target, packet) else { return Ok(()) };
        Ok(self.state.roster.send(&mut *lock(&self.background)?, target, &packet)?)
    }

    /// As host: puts a peer out. With `notify`, Godot is told in the next frame.
    pub fn expel(&mut self, id: i32, notify: bool) -> Result<(), Failure> {
        let mut session = lock(&self.background)?;
        self.state.send_held(&mut session);
        if self.state.roster.expel(&mut session, id)? && notify {
            self.state.notices.push_back(Notice::Disconnected(id));
        }
        Ok(())
    }

    pub fn set_closed(&mut self, closed: bool) -> Result<(), Failure> {
        Ok(lock(&self.background)?.set_closed(closed).map(drop)?)
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.background).is_ok_and(|session| session.is_closed())
    }

    pub fn open_room(&mut self, options: &Options, server: &str, code: &str) -> Result<(), Failure> {
        let server = options.resolve(server, RENDEZVOUS_PORT)?;
        Ok(lock(&self.background)?.open_room(server, code).map(drop)?)
    }

    /// Makes a write to `key` in the shared table, and reports it if it fails.
    pub fn write(
        &mut self,
        key: &str,
        write: impl FnOnce(&mut Session<'_>) -> Result<WriteId, Error>,
    ) -> Result<(), Failure> {
        self.state.writes.insert(write(&mut *lock(&self.background)?)?, key.into());
        Ok(())
    }

    pub fn value(&self, key: &str) -> Option<Vec<u8>> {
        lock(&self.background).ok()?.get(key).map(Vec::from)
    }

    pub fn keys(&self) -> Vec<String> {
        let keys = |session: Guard<'_>| session.values().map(|(key, _)| key.into()).collect();
        lock(&self.background).map(keys).unwrap_or_default()
    }

    pub fn report(&mut self, report: Report) -> Result<(), Failure> {
        Ok(self.state.bodies.report(&mut *lock(&self.background)?, report)?)
    }

    pub fn pose(&self, authority: i32, key: Key) -> Option<Pose> {
        self.state.bodies.pose(&*lock(&self.background).ok()?, self.state.roster.peer_of(authority)?, key)
    }
}

impl State {
    fn send_held(&mut self, session: &mut Session<'_>) {
        for (target, packet) in self.despawns.take() {
            report("MeshPeer.put_packet", self.roster.send(session, target, &packet).map_err(Failure::from));
        }
    }

    fn on_event(&mut self, session: &mut Session<'_>, event: Event<'_>) {
        match event {
            Event::Message { from, channel, bytes } => self.roster.receive(from, channel, bytes),
            Event::MemberJoined { member, profile, .. } => self.roster.add(session, member, profile),
            Event::MemberLeft { member, .. } => self.roster.remove(member),
            Event::HostChanged { host, .. } => {
                let id = if host == session.id() { Some(self.roster.me()) } else { self.roster.id_of(host) };
                if self.roster.elect(id) {
                    self.ending = Some("dropped");
                }
            }
            Event::PresenceChanged { member, presence } => {
                let peer = self.roster.id_of(member).filter(|&id| self.roster.is_connected(id));
                let responsive = presence == Presence::Responsive;
                self.notices.extend(peer.map(|peer| Notice::Presence { peer, responsive }));
            }
            Event::LinkReset { member } => self.on_link_reset(session, member),
            Event::JoinFailed { reason, .. } => self.ending = Some(reason.name()),
            Event::Left { reason } => self.ending = Some(reason.name()),
            // The others have gone on without this peer, and two scenes cannot be merged.
            Event::StateReplaced => self.ending = Some("dropped"),
            Event::SessionFound(listing) => self.on_found(session, &listing),
            Event::ValueChanged { key, value } => {
                self.notices.push_back(Notice::Value { key: key.into(), value: value.map(Vec::from) });
            }
            Event::WriteResolved { write, outcome } => self.on_resolved(write, outcome),
            Event::RoomOpened => self.notices.push_back(Notice::RoomOpened),
            Event::RoomFailed { reason } => self.notices.push_back(Notice::RoomFailed(reason.name())),
            Event::EntitySpawned { entity, owner, data } => self.bodies.on_spawned(entity, owner, data),
            Event::EntityDespawned { entity, .. } => self.bodies.on_despawned(entity),
            _ => {}
        }
    }

    /// Reliable packets were lost. Two guests can start afresh, but a guest that has missed spawns cannot stay.
    fn on_link_reset(&mut self, session: &mut Session<'_>, member: PeerId) {
        let Some(id) = self.roster.id_of(member) else { return };
        if self.roster.is_host() {
            _ = session.kick(member);
            self.roster.remove(member);
        } else if self.roster.host() == Some(id) {
            self.ending = Some("dropped");
        } else {
            self.roster.reconnect(id, &mut self.notices);
        }
    }

    fn on_found(&mut self, session: &mut Session<'_>, listing: &Listing) {
        let Some(search) = &mut self.search else { return };
        if listing.locked != search.locked {
            search.failure = JoinFailure::WrongKey;
        } else if listing.closed {
            search.failure = JoinFailure::Closed;
        } else if listing.members >= listing.capacity {
            search.failure = JoinFailure::Full;
        } else if session.join(listing.address, b"").is_ok() {
            session.stop_search();
            self.search = None;
        }
    }

    fn on_resolved(&mut self, write: WriteId, outcome: Outcome) {
        let Some(key) = self.writes.remove(&write) else { return };
        let reason = match outcome {
            Outcome::Confirmed => return,
            Outcome::Conflict => "conflict",
            Outcome::Full => "full",
            _ => "lost",
        };
        self.notices.push_back(Notice::WriteFailed { key, reason });
    }
}
