//! The event loop of a simulation of sessions: which machine is driven next, and what its game loop does.

use std::time::Duration;

use mesh_proto::{Address, Error, Event, Input, Machine, Rendezvous, Session};

use super::game::Game;
use super::state::{Device, Screener, Sim};
use crate::check::Checker;
use crate::net::{Hooks, SimEvent};
use crate::node::Node;
use crate::random::rng_for;
use crate::timeline::Timeline;
use crate::violation::Violation;

impl<G: Game> Sim<G> {
    /// Lets time pass.
    pub fn run_for(&mut self, duration: Duration) {
        self.run_until(duration, |_| false);
    }

    /// Runs until `done`, which is asked after each happening. Returns how long that took, or `None`
    /// if `limit` passed first.
    pub fn run_until(&mut self, limit: Duration, mut done: impl FnMut(&Self) -> bool) -> Option<Duration> {
        let (start, end) = (self.now(), self.driver.after(limit));
        while !done(self) {
            let event = self.driver.next_event(end)?;
            self.dispatch(event);
        }
        Some(self.now() - start)
    }

    /// Lets the next thing happen: one arrival, one wake-up or one tick.
    pub fn step(&mut self) {
        let due = self.driver.queue.peek().map(|(at, _)| at);
        if let Some(event) = due.and_then(|at| self.driver.next_event(at)) {
            self.dispatch(event);
        }
    }

    /// Hands a node any datagram now, as if it came from `from`.
    pub fn deliver(&mut self, from: Address, to: Node, bytes: &[u8]) {
        self.drive(to, Some((from, bytes)));
    }

    pub(crate) fn check_game(&mut self, check: fn(&Self) -> Result<(), Violation>) {
        if let Err(violation) = check(self) {
            self.checker.add(Violation { at: self.now(), ..violation });
        }
    }

    fn dispatch(&mut self, event: SimEvent) {
        match event {
            SimEvent::Wake(node) if self.driver.take_wake(node) => self.drive(node, None),
            SimEvent::Wake(_) | SimEvent::Air(_) => {}
            SimEvent::Arrival(datagram) => {
                if self.driver.reaches(&datagram) {
                    self.deliver(datagram.from, datagram.node, &datagram.bytes);
                }
                self.driver.queue.recycle(datagram);
            }
            SimEvent::Tick => self.play_frame(),
        }
    }

    fn play_frame(&mut self) {
        self.driver.queue.schedule(self.driver.now() + self.tick.unwrap_or(1), SimEvent::Tick);
        for node in self.nodes() {
            if let Some(session) =
                self.devices[node.0].session.as_mut().filter(|_| self.driver.is_awake(node))
            {
                session.handle(self.driver.local_time(node), Input::Wake);
                self.game.on_tick(node, session);
                self.drive(node, None);
            }
        }
        self.check_game(G::check);
        self.forget_ended_absences();
    }

    /// Drives whichever machine a node runs.
    fn drive(&mut self, node: Node, arrival: Option<(Address, &[u8])>) {
        self.checker.now = self.now();
        let (now, device) = (self.driver.now(), &mut self.devices[node.0]);
        let verdict = if let Some(mut session) = device.session.take() {
            let mut game_loop = GameLoop {
                node,
                now,
                device,
                game: &mut self.game,
                checker: &mut self.checker,
                timeline: &mut self.timeline,
                keeps_events: self.keeps_events,
                payload: &mut self.payload,
            };
            let verdict = self.driver.drive(node, &mut *session, arrival, &mut game_loop);
            device.session = Some(session);
            verdict
        } else if let Some(server) = self.servers.get_mut(&node).and_then(|it| it.machine.as_deref_mut()) {
            self.driver.drive(
                node,
                server,
                arrival,
                &mut ServerLoop { node, now, timeline: &mut self.timeline },
            )
        } else {
            Ok(())
        };
        if let Err(violation) = verdict {
            self.checker.add(violation);
        }
    }
}

/// Runs beside a rendezvous, which has no game and no events.
struct ServerLoop<'a> {
    node: Node,
    now: u64,
    timeline: &'a mut Timeline,
}

impl Hooks<Rendezvous<'static>> for ServerLoop<'_> {
    fn on_sent(&mut self, len: usize) {
        self.timeline.on_send(self.now, self.node, len);
    }
}

/// Runs beside a session: shows it to the checker after each change, and hands its events to the game.
struct GameLoop<'a, G> {
    node: Node,
    now: u64,
    device: &'a mut Device,
    game: &'a mut G,
    checker: &'a mut Checker,
    timeline: &'a mut Timeline,
    keeps_events: bool,
    payload: &'a mut [u8],
}

impl<G: Game> Hooks<Session<'static>> for GameLoop<'_, G> {
    fn on_received(&mut self, session: &mut Session<'static>, sender: Option<Node>) {
        self.checker.on_delivery(sender, self.node);
        self.checker.observe(self.node, session);
    }

    fn on_sent(&mut self, len: usize) {
        self.timeline.on_send(self.now, self.node, len);
    }

    fn on_idle(&mut self, session: &mut Session<'static>) -> bool {
        self.checker.observe(self.node, session);
        let reads = self.now >= self.device.reader_stalled_until;
        let game_ran = reads && self.read_events(session);
        self.checker.records[self.node.0].reads_late = !reads;
        if !game_ran {
            self.timeline.on_driven(self.now, self.node, session, |id| self.checker.node_of(id));
        }
        game_ran
    }

    fn wake_by(&self) -> u64 {
        Some(self.device.reader_stalled_until).filter(|&until| until > self.now).unwrap_or(u64::MAX)
    }
}

impl<G: Game> GameLoop<'_, G> {
    /// Hands the checker and the game every waiting event. Returns true if there was any.
    fn read_events(&mut self, session: &mut Session<'static>) -> bool {
        let mut any = false;
        loop {
            let kept = if self.keeps_events { poll_leaked_event(session) } else { None };
            let event = kept
                .clone()
                .or_else(|| session.poll_event(self.payload).expect("the buffer holds any event"));
            let Some(event) = event else { return any };
            self.device.events.extend(kept.map(|event| (Duration::from_micros(self.now), event)));
            if matches!(event, Event::Turn { .. }) {
                self.timeline.on_turn(self.now, self.node);
            }
            self.timeline.trail.on_event(self.now, self.node, &event, |id| self.checker.node_of(id));
            self.checker.on_event(self.node, session, &event);
            if !take_for_scenario(self.device, self.now, session, &event) {
                self.game.on_event(self.node, session, &event);
            }
            any = true;
        }
    }
}

/// Deals with an event that is the scenario's and not the game's. Returns false for any other.
fn take_for_scenario(device: &Device, now: u64, session: &mut Session<'static>, event: &Event<'_>) -> bool {
    match (event, device.screener) {
        (Event::WriteResolved { write, .. }, _) => device.scenario_writes.contains(write),
        (&(Event::JoinRequested { peer, .. } | Event::JoinVerified { peer, .. }), Some(screener)) => {
            let rejects = screener == Screener::RejectsSome && rng_for(now, 0).u8(..8) == 0;
            // A game that reads late may answer a joiner that has given up.
            let _ = if rejects { session.reject(peer, b"no") } else { session.accept(peer, b"welcome") };
            true
        }
        _ => false,
    }
}

/// The next event, with its bytes leaked so that a test can keep it.
fn poll_leaked_event(session: &mut Session<'static>) -> Option<Event<'static>> {
    match session.poll_event(&mut []) {
        Err(Error::BufferTooSmall { needed }) => session.poll_event(vec![0; needed].leak()),
        other => other,
    }
    .expect("the buffer is as long as was asked for")
}
