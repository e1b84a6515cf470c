//! The poll loop and the timers, which sessions, world servers and world clients share.
//!
//! An input only records what it says and sets a timer. Timers run before each datagram is written,
//! so what is sent always reflects all that has arrived.

use crate::base::{Address, Command, Input, Instant, Span, Timebase};
use crate::route::{LinkHandler, Polled, Router};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Timer {
    /// Brings membership and agreement up to date.
    Control,
    /// Moves the token ring on.
    Ring,
    /// Sends the heartbeats of entities. A world's server also gives some clients their turn.
    Heartbeat,
    /// Wakes the links that have become owed an update.
    Flush,
}

/// When each [`Timer`] is next due. `Instant::ZERO` means that an input or a call has set it off.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timers {
    deadlines: [Instant; 4],
    /// The earliest of them.
    next: Instant,
}

impl Timers {
    pub const NONE: Timers = Timers { deadlines: [Instant::NEVER; 4], next: Instant::NEVER };

    /// Has a timer run no later than `at`.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn set(&mut self, timer: Timer, at: Instant) {
        self.deadlines[timer as usize] = self.deadlines[timer as usize].min(at);
        self.next = self.next.min(at);
    }

    /// Has a timer run as soon as possible.
    pub fn fire(&mut self, timer: Timer) {
        (self.deadlines[timer as usize], self.next) = (Instant::ZERO, Instant::ZERO);
    }

    pub fn is_due(&self, timer: Timer, now: Instant) -> bool {
        now >= self.deadlines[timer as usize]
    }

    /// Whether a timer is due. If so it is stopped, and its handler sets it again.
    pub fn take(&mut self, timer: Timer, now: Instant) -> bool {
        let due = self.is_due(timer, now);
        if due {
            self.deadlines[timer as usize] = Instant::NEVER;
            self.next = self.deadlines.into_iter().fold(Instant::NEVER, Instant::min);
        }
        due
    }

    pub fn next(&self) -> Instant {
        self.next
    }
}

/// All that a machine holds above its router.
pub(crate) trait Protocol: LinkHandler + Sized {
    /// Takes the caller's clock, which unlike `now` runs on through a stall.
    fn set_wall(&mut self, wall: Instant);

    fn next_timer(&self) -> Instant;

    /// Runs the timers that are due.
    fn run_timers(&mut self, now: Instant, router: &mut Router<'_>);

    fn receive(&mut self, now: Instant, router: &mut Router<'_>, from: Address, datagram: &[u8]) {
        router.receive(now, from, datagram, self);
    }

    /// Writes a datagram that belongs to no link, given that the router is idle `until` then.
    fn poll_unlinked(&mut self, _: Instant, _: &mut Router<'_>, _: &mut [u8], until: Instant) -> Polled {
        Polled::Idle(until)
    }

    /// Does one piece of work, the router's first.
    #[inline(always)]
    fn poll_freely(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
        match router.poll(now, out, self) {
            Polled::Idle(until) => self.poll_unlinked(now, router, out, until),
            polled => polled,
        }
    }

    /// The same, for a machine that may have to wait for a shared medium.
    #[inline(always)]
    fn poll(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
        self.poll_freely(now, router, out)
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Engine<'m, P> {
    pub time: Timebase,
    pub router: Router<'m>,
    pub state: P,
}

impl<P: Protocol> Engine<'_, P> {
    pub fn now(&self) -> Instant {
        self.time.waking()
    }

    fn advance(&mut self, now: Instant) -> Instant {
        let now = self.time.advance(now);
        self.state.set_wall(self.time.wall());
        now
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn run_timers(&mut self) {
        self.state.run_timers(self.time.waking(), &mut self.router)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn handle(&mut self, now: Instant, input: Input<'_>) {
        let now = self.advance(now);
        match input {
            Input::Datagram { from, bytes } => self.state.receive(now, &mut self.router, from, bytes),
            Input::Unreachable { address } => self.router.on_unreachable(now, address, &mut self.state),
            // Timers wait for the poll, so that datagrams which are already queued come first.
            Input::Wake => {}
        }
    }

    #[inline]
    pub fn poll_command(&mut self, now: Instant, packet: &mut [u8]) -> Command {
        let now = self.advance(now);
        let Some(packet) = packet.get_mut(..self.router.datagram_bytes()) else {
            return Command::Sleep { until: self.time.promise(now + Span::millis(100)) };
        };
        let mut deadline = now;
        for _ in 0..self.router.most_work() {
            self.run_timers();
            self.router.reset_hop_limit();
            match self.state.poll(now, &mut self.router, packet) {
                Polled::Transmit(to, len) => return Command::Transmit { to, len },
                Polled::Worked => {}
                Polled::Idle(until) => {
                    deadline = until.min(self.state.next_timer());
                    break;
                }
            }
        }
        Command::Sleep { until: self.time.promise(deadline.max(now + Span::micros(100))) }
    }
}

#[cfg(test)]
mod tests {
    use core::net::SocketAddr;

    use super::*;
    use crate::membership::tests::network::Mute;
    use crate::membership::tests::{address, id, router};

    /// It writes its second datagram without polling the router, as a session does a broadcast.
    impl Protocol for Mute {
        fn set_wall(&mut self, _: Instant) {}
        fn run_timers(&mut self, _: Instant, _: &mut Router<'_>) {}

        fn next_timer(&self) -> Instant {
            Instant::NEVER
        }

        fn poll(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
            match router.stats().datagrams_sent {
                1 => router.count_sent(address(9), 1),
                _ => self.poll_freely(now, router, out),
            }
        }
    }

    #[test]
    fn the_hop_limit_of_a_punch_does_not_pass_to_a_datagram_that_another_layer_writes() {
        let mut engine = Engine { time: Timebase::new(Instant::ZERO), router: router(1), state: Mute(0) };
        let (now, public) = (engine.now(), Address::from(SocketAddr::from(([192, 0, 2, 2], 7))));
        engine.router.hold(now, id(2), Some(public), Instant::NEVER, false).unwrap();

        let sent = [(); 2].map(|()| match engine.poll_command(Instant::ZERO, &mut [0; 1200]) {
            Command::Transmit { to, .. } => Some((to, engine.router.hop_limit())),
            Command::Sleep { .. } => None,
        });
        assert_eq!(sent, [Some((public, Some(2))), Some((address(9), None))]);
    }

    #[test]
    fn a_timer_keeps_its_earliest_deadline_until_it_is_taken() {
        let (mut timers, [early, late]) = (Timers::NONE, [1, 2].map(Instant::from_millis));
        [early, late].into_iter().for_each(|at| timers.set(Timer::Ring, at));
        timers.set(Timer::Control, late);

        assert_eq!((timers.next(), timers.take(Timer::Control, early)), (early, false));
        assert_eq!((timers.take(Timer::Ring, early), timers.next()), (true, late));
    }
}
