//! Does for any [`Machine`] what an adapter would, in virtual time, and checks G9 as it does.
//!
//! `Sim` drives sessions and rendezvous servers through this, and `WorldSim` a world's server and clients. They
//! own the machines; the driver owns time, the network and each node's process.
//!
//! Invariants: time never runs backwards, and a machine is only driven while its process is on and not frozen.

use std::time::Duration;

use mesh_proto::{Address, Command, Input, Instant, Machine};

use super::access::Access;
use super::access_point::AccessPoint;
use super::address::{self, address_of};
use super::air::{Air, Frame};
use super::internet::Internet;
use super::links::Links;
use super::outsider::Outsider;
use super::process::Process;
use super::queue::{Datagram, EventQueue, SimEvent};
use crate::clock::{Clock, micros};
use crate::node::Node;
use crate::violation::{Guarantee, Violation};

/// A machine that is polled this often without going to sleep is spinning (G9).
const MAX_POLLS: usize = 20_000;
const MAX_DATAGRAM: usize = 1200;

/// What the owner of a machine does while [`Driver::drive`] runs it. `()` does nothing.
#[allow(unused_variables)]
pub(crate) trait Hooks<M: ?Sized> {
    /// The machine has taken a datagram, from the address of `sender` if that is a node's.
    fn on_received(&mut self, machine: &mut M, sender: Option<Node>) {}

    /// The machine has sent a datagram of this length.
    fn on_sent(&mut self, len: usize) {}

    /// The machine has nothing more to send. Returns true if it was called, and so must be polled again.
    fn on_idle(&mut self, machine: &mut M) -> bool {
        false
    }

    /// A true time by which the node must be driven again, whatever its machine's deadline.
    fn wake_by(&self) -> u64 {
        u64::MAX
    }
}

impl<M: ?Sized> Hooks<M> for () {}

#[derive(Clone, Debug)]
pub(crate) struct Driver {
    pub links: Links,
    /// `None` unless the nodes share a radio channel.
    pub air: Option<Air>,
    pub internet: Internet,
    pub outsider: Outsider,
    pub queue: EventQueue,
    /// True time in microseconds.
    now: u64,
    processes: Vec<Process>,
    packet: Vec<u8>,
}

impl Driver {
    pub fn new(seed: u64) -> Driver {
        Driver {
            links: Links::new(seed),
            air: None,
            internet: Internet::default(),
            outsider: Outsider::default(),
            queue: EventQueue::default(),
            now: 0,
            processes: Vec::new(),
            packet: vec![0; MAX_DATAGRAM],
        }
    }

    /// True time in microseconds.
    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The true time that is `duration` from now.
    pub fn after(&self, duration: Duration) -> u64 {
        self.now.saturating_add(micros(duration))
    }

    /// What a node's own clock reads.
    #[inline]
    pub fn local_time(&self, node: Node) -> Instant {
        self.processes[node.0].clock().read(self.now)
    }

    #[inline]
    pub fn process(&self, node: Node) -> &Process {
        &self.processes[node.0]
    }

    pub fn process_mut(&mut self, node: Node) -> &mut Process {
        &mut self.processes[node.0]
    }

    /// Adds a node that is switched off.
    pub fn add_node(&mut self, clock: Clock) -> Node {
        self.links.add_node();
        self.processes.push(Process::new(self.processes.len(), clock));
        Node(self.processes.len() - 1)
    }

    pub fn switch_off(&mut self, node: Node) {
        let process = &mut self.processes[node.0];
        (process.is_on, process.stalled_until, process.wake_at) = (false, 0, u64::MAX);
        process.socket.clear();
        self.air.iter_mut().for_each(|air| air.switch_off(node.0));
    }

    /// Starts a node's process afresh, whether or not it was on.
    pub fn boot(&mut self, node: Node) {
        self.switch_off(node);
        self.processes[node.0].is_on = true;
        self.outsider.on_boot(node);
    }

    /// Whether a node is switched on and not frozen.
    #[inline]
    pub fn is_awake(&self, node: Node) -> bool {
        self.processes[node.0].is_on && self.now >= self.processes[node.0].stalled_until
    }

    pub fn change_address(&mut self, node: Node) {
        let process = &mut self.processes[node.0];
        process.moves = process.moves.wrapping_add(1);
        process.address = address_of(node.0, process.moves);
    }

    pub fn access_point(&mut self, node: Node) -> &mut AccessPoint {
        let seed = self.links.seed() ^ (node.0 as u64) << 48;
        self.processes[node.0]
            .access_point
            .get_or_insert_with(|| Box::new(AccessPoint::new(Access::WIRED, seed)))
    }

    /// Leaves each node only the size of its path. Returns the time until what was in the queues has got through.
    pub fn calm_access_points(&mut self) -> Duration {
        let points = self.processes.iter_mut().filter_map(|it| it.access_point.as_mut());
        let calm = |point: &mut Box<AccessPoint>| {
            point.set_access(point.access().calm());
            point.set_trace(0, None);
            point.clear_at()
        };
        Duration::from_micros(points.map(calm).max().unwrap_or(0).saturating_sub(self.now))
    }

    /// Has a node driven as soon as it is not frozen.
    pub fn wake(&mut self, node: Node) {
        self.wake_at(node, self.now);
    }

    fn wake_at(&mut self, node: Node, at: u64) {
        let process = &mut self.processes[node.0];
        let at = process.next_run(at);
        if at < process.wake_at {
            process.wake_at = at;
            self.queue.schedule(at, SimEvent::Wake(node));
        }
    }

    /// Moves time to the next event and returns it; or, if there is none by `end`, moves time to `end`.
    #[inline]
    pub fn next_event(&mut self, end: u64) -> Option<SimEvent> {
        loop {
            let due = self.queue.peek().is_some_and(|(at, _)| at <= end);
            let (at, event) = if due { self.queue.pop() } else { None }.unzip();
            debug_assert!(at.unwrap_or(end) >= self.now);
            self.now = at.unwrap_or(end);
            match event {
                Some(SimEvent::Air(node)) => self.step_radio(node),
                event => return event,
            }
        }
    }

    fn step_radio(&mut self, sender: Node) {
        let (now, processes, queue) = (self.now, &self.processes, &mut self.queue);
        let mut deliver = |links: &mut Links, frame: &Frame, node: usize| {
            let arrivals = links.transmit(now, sender.0, node, frame.bytes.len());
            for at in arrivals.into_iter().flatten() {
                queue.schedule_arrival(at, frame.from, frame.to, (Node(node), false), &frame.bytes);
            }
            let Process { is_on, address, .. } = processes[node];
            arrivals[0].is_some() && is_on && address == frame.to
        };
        if let Some(at) =
            self.air.as_mut().and_then(|air| air.step(now, sender.0, &mut self.links, &mut deliver))
        {
            self.queue.schedule(at, SimEvent::Air(sender));
        }
    }

    /// Takes a wake-up from the queue. Returns false if a later call has replaced it.
    pub fn take_wake(&mut self, node: Node) -> bool {
        let process = &mut self.processes[node.0];
        let is_current = process.wake_at == self.now;
        if is_current {
            process.wake_at = u64::MAX;
        }
        is_current
    }

    /// Whether a datagram that has crossed the network gets past its receiver's router, to its present address.
    /// One that has yet to go through an access point comes again.
    pub fn reaches(&mut self, &Datagram { from, to, node, is_in, ref bytes }: &Datagram) -> bool {
        if let Some(point) = self.processes[node.0].access_point.as_mut().filter(|_| !is_in) {
            if let Some(at) = point.pass(self.now, bytes.len(), false) {
                self.queue.schedule_arrival(at, from, to, (node, true), bytes);
            }
            return false;
        }
        let own = self.processes[node.0].address;
        to == own
            || to == address::broadcast()
            || (!self.internet.is_flat() && self.internet.admits(self.now, from, to, (node.0, own)))
    }

    /// Hands a node's machine what is in its socket and then `arrival`, and sends until it sleeps. A frozen
    /// process only keeps `arrival` for later.
    ///
    /// # Errors
    /// The machine has broken G9: it spins, or has sent the outsider more than it got from there.
    pub fn drive<M: Machine + ?Sized>(
        &mut self,
        node: Node,
        machine: &mut M,
        arrival: Option<(Address, &[u8])>,
        hooks: &mut impl Hooks<M>,
    ) -> Result<(), Violation> {
        let process = &mut self.processes[node.0];
        if !process.is_on {
            return Ok(());
        }
        if let Some(point) = &mut process.access_point {
            process.stalled_until = process.stalled_until.max(point.hitch_ends(self.now));
        }
        let overflows = arrival.is_some() && process.is_socket_full();
        if overflows || self.now < process.next_run(self.now) {
            process.socket.extend(arrival.filter(|_| !overflows).map(|(from, bytes)| (from, bytes.to_vec())));
            self.wake(node);
            return Ok(());
        }
        let local = self.local_time(node);
        while let Some((from, bytes)) = self.processes[node.0].socket.pop_front() {
            self.receive(node, local, machine, (from, &bytes), hooks);
        }
        if let Some(arrival) = arrival {
            self.receive(node, local, machine, arrival, hooks);
        }
        self.poll(node, local, machine, hooks).map_err(|detail| Violation {
            at: Duration::from_micros(self.now),
            ..Violation::of(Guarantee::G9, &[node], detail.into())
        })
    }

    fn receive<M: Machine + ?Sized>(
        &mut self,
        node: Node,
        local: Instant,
        machine: &mut M,
        (from, bytes): (Address, &[u8]),
        hooks: &mut impl Hooks<M>,
    ) {
        let sender = self.internet.node_at(from).map(Node);
        if sender.is_none() && from == address::outsider() {
            self.outsider.on_sent_to(node, bytes.len());
        }
        machine.handle(local, Input::Datagram { from, bytes });
        hooks.on_received(machine, sender);
    }

    fn poll<M: Machine + ?Sized>(
        &mut self,
        node: Node,
        local: Instant,
        machine: &mut M,
        hooks: &mut impl Hooks<M>,
    ) -> Result<(), &'static str> {
        let mut verdict = Ok(());
        for _ in 0..MAX_POLLS {
            match machine.poll_command(local, &mut self.packet) {
                Command::Transmit { to, len } => {
                    if to == address::outsider() && !self.outsider.allows_reply(node, len) {
                        verdict = Err("it sent an outsider more than the outsider sent");
                    }
                    hooks.on_sent(len);
                    self.send(node, to, len);
                }
                Command::Sleep { until } if until <= local => break,
                Command::Sleep { .. } if hooks.on_idle(machine) => {}
                Command::Sleep { until } => {
                    let deadline = self.processes[node.0].true_time_of(until);
                    self.wake_at(node, deadline.min(hooks.wake_by()));
                    return verdict;
                }
            }
        }
        self.wake_at(node, hooks.wake_by());
        Err("it does not go to sleep")
    }

    /// Puts the first `len` bytes of `packet` on the network.
    fn send(&mut self, sender: Node, to: Address, len: usize) {
        let (mut from, count) = (self.processes[sender.0].address, self.processes.len());
        if !self.internet.is_flat() {
            let Some(source) = self.internet.send(self.now, sender.0, from, to) else { return };
            from = source;
        }
        let access_point = self.processes[sender.0].access_point.as_mut();
        let Some(left_at) = access_point.map_or(Some(self.now), |it| it.pass(self.now, len, true)) else {
            return;
        };
        let is_broadcast = to == address::broadcast();
        let receivers = match self.internet.node_at(to) {
            Some(node) if node < count => node..node + 1,
            _ if is_broadcast => 0..count,
            _ => 0..0,
        };
        if !is_broadcast {
            receivers.clone().for_each(|node| self.links.link(sender.0, node).was_addressed = true);
        }
        let hears = |node: usize| {
            node != sender.0
                && self.processes[node].hears_broadcasts
                && self.internet.are_neighbours(sender.0, node)
        };
        let (bytes, receivers) =
            (&self.packet[..len], receivers.filter(|&node| !is_broadcast || hears(node)));
        if let Some(air) = &mut self.air {
            let frame =
                Frame { from, to, receivers: receivers.collect(), is_broadcast, bytes: bytes.to_vec() };
            frame
                .receivers
                .iter()
                .for_each(|&node| self.outsider.capture(self.queue.scheduled, Node(node), bytes));
            let step_at = air.push(left_at, sender.0, frame);
            return step_at.into_iter().for_each(|at| self.queue.schedule(at, SimEvent::Air(sender)));
        }
        for node in receivers.map(Node) {
            self.outsider.capture(self.queue.scheduled, node, bytes);
            for at in self.links.transmit(left_at, sender.0, node.0, len).into_iter().flatten() {
                self.queue.schedule_arrival(at, from, to, (node, false), bytes);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Answers each datagram with `copies` of it, and then names `deadline`.
    struct Echo {
        copies: usize,
        owed: Vec<(Address, usize)>,
        deadline: Instant,
    }

    impl Machine for Echo {
        fn handle(&mut self, _: Instant, input: Input<'_>) {
            if let Input::Datagram { from, bytes } = input {
                self.owed = vec![(from, bytes.len()); self.copies];
            }
        }

        fn poll_command(&mut self, _: Instant, _: &mut [u8]) -> Command {
            self.owed
                .pop()
                .map_or(Command::Sleep { until: self.deadline }, |(to, len)| Command::Transmit { to, len })
        }

        fn datagram_bytes(&self) -> usize {
            MAX_DATAGRAM
        }
    }

    fn verdict(from: Address, copies: usize, deadline: Instant) -> Result<(), String> {
        let mut driver = Driver::new(0);
        let node = driver.add_node(Clock::default());
        driver.boot(node);
        let mut echo = Echo { copies, owed: Vec::new(), deadline };
        driver.drive(node, &mut echo, Some((from, b"ping")), &mut ()).map_err(|violation| violation.detail)
    }

    #[test]
    fn an_outsider_may_be_answered_in_kind_and_no_more() {
        assert_eq!(verdict(address::outsider(), 1, Instant::NEVER), Ok(()));
        assert!(verdict(address::outsider(), 2, Instant::NEVER).unwrap_err().contains("outsider"));
    }

    #[test]
    fn an_endless_burst_and_a_deadline_that_has_passed_are_spins() {
        assert!(verdict(address_of(1, 0), MAX_POLLS, Instant::NEVER).unwrap_err().contains("sleep"));
        assert!(verdict(address_of(1, 0), 0, Instant::from_micros(0)).unwrap_err().contains("sleep"));
    }
}
