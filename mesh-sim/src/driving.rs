//! The event loop: virtual time, datagrams in flight, and driving each session.

use std::time::Duration;

use mesh_proto::{Address, Command, Error, Event, Input, Machine, Session};

use crate::agenda::{Datagram, Happening};
use crate::network::micros;
use crate::{Game, Guarantee, Node, Sim, Violation, node};

/// No poll may yield more datagrams than this before it sleeps (G9).
pub(crate) const MAX_BURST: usize = 20_000;
/// The datagrams that a frozen process's socket holds.
pub(crate) const SOCKET_BUFFER: usize = 256;

impl<G: Game> Sim<G> {
    /// Lets time pass.
    pub fn run_for(&mut self, duration: Duration) {
        self.run_until(duration, |_| false);
    }

    /// Runs until `done`, which is asked after each happening. Returns how long that took, or `None`
    /// if `limit` passed first.
    pub fn run_until(&mut self, limit: Duration, mut done: impl FnMut(&Self) -> bool) -> Option<Duration> {
        let (start, end) = (self.now, self.now.saturating_add(micros(limit)));
        while !done(self) {
            if self.agenda.peek().is_none_or(|(at, _)| at > end) {
                self.now = end;
                return None;
            }
            self.step();
        }
        Some(Duration::from_micros(self.now - start))
    }

    /// Lets the next thing happen: one arrival, one wake-up or one tick.
    pub fn step(&mut self) {
        if let Some((at, happening)) = self.agenda.pop() {
            self.now = at;
            self.happen(happening);
        }
    }

    pub(crate) fn wake(&mut self, node: usize, at: u64) {
        let device = &mut self.devices[node];
        let at = at.max(device.stalled_until);
        if at < device.wake_at {
            device.wake_at = at;
            self.agenda.plan(at, Happening::Wake(node));
        }
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Wake(node) if self.devices[node].wake_at == self.now => {
                self.devices[node].wake_at = u64::MAX;
                self.drive(node, None);
            }
            Happening::Wake(_) => {}
            Happening::Arrival(datagram) => {
                let Datagram { from, to, node, ref bytes } = *datagram;
                let own = self.address(Node(node));
                if to == own
                    || to == node::broadcast()
                    || (!self.internet.is_flat() && self.internet.admits(self.now, from, to, (node, own)))
                {
                    self.deliver(from, Node(node), bytes);
                }
                self.agenda.recycle(datagram);
            }
            Happening::Tick => {
                self.agenda.plan(self.now + self.tick.unwrap_or(1), Happening::Tick);
                for node in self.nodes() {
                    let device = &mut self.devices[node.0];
                    if let Some(session) =
                        device.session.as_mut().filter(|_| self.now >= device.stalled_until)
                    {
                        session.handle(device.clock.read(self.now), Input::Wake);
                        self.game.on_tick(node, session);
                        self.drive(node.0, None);
                    }
                }
                self.check_game(G::check);
            }
        }
    }

    pub(crate) fn check_game(&mut self, check: fn(&Self) -> Result<(), Violation>) {
        if let Err(violation) = check(self) {
            self.checker.add(Violation { at: self.now(), ..violation });
        }
    }

    /// Hands a node any datagram now, as if it came from `from`.
    pub fn deliver(&mut self, from: Address, to: Node, bytes: &[u8]) {
        let device = &self.devices[to.0];
        if (device.session.is_some() || self.rendezvous(to).is_some()) && device.backlog.len() < SOCKET_BUFFER
        {
            self.drive(to.0, Some((from, bytes)));
        }
    }

    /// Does for one node what an adapter and a game loop would, until it has nothing more to do.
    fn drive(&mut self, at: usize, arrival: Option<(Address, &[u8])>) {
        let (node, device) = (Node(at), &mut self.devices[at]);
        if self.now < device.stalled_until {
            device.backlog.extend(arrival.map(|(from, bytes)| (from, bytes.to_vec())));
            return self.wake(at, self.now);
        }
        let Some(mut session) = device.session.take() else { return self.serve(at, arrival) };
        let local = device.clock.read(self.now);
        self.checker.now = self.now();
        let mut take = |from, bytes: &[u8]| {
            self.checker.on_delivery(from, self.internet.node_at(from), node, bytes.len());
            session.handle(local, Input::Datagram { from, bytes });
            self.checker.observe(node, &mut session);
        };
        while let Some((from, bytes)) = self.devices[at].backlog.pop_front() {
            take(from, &bytes);
        }
        if let Some((from, bytes)) = arrival {
            take(from, bytes);
        }
        let mut wake_at = u64::MAX;
        for burst in 0.. {
            match session.poll_command(local, &mut self.packet) {
                Command::Transmit { to, len } if burst < MAX_BURST => self.send(at, to, len),
                Command::Sleep { until } if until > local && burst < MAX_BURST => {
                    self.checker.observe(node, &mut session);
                    if !self.read_events(node, &mut session) {
                        wake_at = self.devices[at].when(until);
                        break;
                    }
                }
                _ => {
                    self.checker.report(Guarantee::G9, &[node], "it does not go to sleep".into());
                    break;
                }
            }
        }
        self.timeline.on_driven(self.now, node, &session, |id| self.checker.node_of(id));
        let device = &mut self.devices[at];
        device.session = Some(session);
        let hears_again_at = if device.deaf_until > self.now { device.deaf_until } else { u64::MAX };
        self.wake(at, wake_at.min(hears_again_at));
    }

    /// True if there were any, in which case the game may have acted.
    fn read_events(&mut self, node: Node, session: &mut Session<'static>) -> bool {
        let mut any = false;
        while self.now >= self.devices[node.0].deaf_until {
            let kept = if self.keeps_events { Self::next_lasting_event(session) } else { None };
            let Some(event) = kept
                .clone()
                .or_else(|| session.poll_event(&mut self.payload).expect("the buffer holds any event"))
            else {
                break;
            };
            self.devices[node.0].events.extend(kept.map(|event| (Duration::from_micros(self.now), event)));
            if matches!(event, Event::Turn { .. }) {
                self.timeline.on_turn(self.now, node);
            }
            self.checker.on_event(node, session, &event);
            if !matches!(event, Event::WriteResolved { write, .. } if self.devices[node.0].bookings.contains(&write))
            {
                self.game.on_event(node, session, &event);
            }
            any = true;
        }
        any
    }

    fn next_lasting_event(session: &mut Session<'static>) -> Option<Event<'static>> {
        match session.poll_event(&mut []) {
            Err(Error::BufferTooSmall { needed }) => session.poll_event(vec![0; needed].leak()),
            other => other,
        }
        .expect("the buffer is as long as was asked for")
    }

    pub(crate) fn send(&mut self, sender: usize, to: Address, len: usize) {
        let (mut from, count) = (self.address(Node(sender)), self.devices.len());
        self.checker.on_send(Node(sender), to, len);
        self.timeline.on_send(self.now, Node(sender), len);
        if !self.internet.is_flat() {
            let Some(source) = self.internet.send(self.now, sender, from, to) else { return };
            from = source;
        }
        let receivers = match self.internet.node_at(to) {
            Some(node) if node < count => node..node + 1,
            _ if to == node::broadcast() => 0..count,
            _ => 0..0,
        };
        for node in receivers {
            if to == node::broadcast() && (node == sender || !self.internet.are_neighbours(sender, node)) {
                continue;
            }
            if self.agenda.planned.is_multiple_of(61) || self.packet[0] < 0x80 {
                self.overheard.truncate(63);
                self.overheard.push_front((node, self.packet[..len].to_vec()));
            }
            for at in self.network.carry(self.now, sender, node, len).into_iter().flatten() {
                self.agenda.plan_arrival(at, from, to, node, &self.packet[..len]);
            }
        }
    }
}
