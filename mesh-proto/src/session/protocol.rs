//! What the engine asks of a session beyond its links: timers, beacons, the rendezvous and blobs.

use super::state::State;
use crate::base::{Address, Instant};
use crate::discovery::Beacon;
use crate::engine::Protocol;
use crate::route::{Polled, Router};
use crate::wire::Plain;

impl Protocol for State<'_> {
    fn set_wall(&mut self, wall: Instant) {
        self.wall = wall;
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn run_timers(&mut self, now: Instant, router: &mut Router<'_>) {
        if now >= self.timers.next() {
            self.on_timers(now, router);
        }
    }

    fn next_timer(&self) -> Instant {
        self.timers.next()
    }

    fn receive(&mut self, now: Instant, router: &mut Router<'_>, from: Address, datagram: &[u8]) {
        match datagram.first() {
            Some(&Plain::BEACON) => self.on_beacon(now, router, from, datagram),
            #[cfg(feature = "rendezvous")]
            Some(&(Plain::TELL | Plain::RELAY)) => {
                let discovery = &mut self.discovery;
                if let Some(inner) = discovery.rooms.unwrap_relayed(router, from, datagram) {
                    router.receive_relayed(now, inner, self);
                } else if discovery.rooms.on_answer(now, router, &discovery.key, from, datagram) {
                    self.timers.fire(crate::engine::Timer::Control);
                }
            }
            _ => router.receive(now, from, datagram, self),
        }
    }

    #[inline]
    fn poll_unlinked(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        let quiet = self.discovery.lan.is_quiet();
        let polled = match if quiet { Polled::Idle(until) } else { self.poll_beacon(now, router, out, until) }
        {
            #[cfg(feature = "rendezvous")]
            Polled::Idle(until) => self.discovery.rooms.poll(now, router, &self.discovery.key, out, until),
            polled => polled,
        };
        match (polled, &mut self.game) {
            (Polled::Idle(until), Some(game)) => game.hooks_mut().poll_bulk(now, router, out, until),
            (polled, _) => polled,
        }
    }
}

impl State<'_> {
    fn on_beacon(&mut self, now: Instant, router: &mut Router<'_>, from: Address, datagram: &[u8]) {
        let (discovery, local) = (&mut self.discovery, router.local);
        let parsed = Beacon::parse(datagram, &discovery.key);
        router.count_received(datagram, parsed.is_some());
        let Some((beacon, genuine)) =
            parsed.filter(|(it, _)| it.application == local.application && it.id != local.id)
        else {
            return;
        };
        if beacon.asks {
            if discovery.gathering.is_listed() && self.consensus.is_seated() {
                discovery.lan.on_question(from);
            }
            return;
        } else if discovery.lan.ask.is_some() && beacon.members > 0 {
            discovery.lan.on_answer(from, &beacon);
            self.reporter.pending = true;
        }
        if let Some(ours) = self.membership.neighbours.announced().filter(|_| genuine) {
            discovery.gathering.on_beacon(now, router, ours, (from, datagram.len()), &beacon);
        }
    }

    #[inline(never)]
    fn poll_beacon(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        let (discovery, ours) = (&mut self.discovery, self.membership.neighbours.announced());
        match discovery.lan.poll(now, discovery.gathering.announces(now, &self.consensus)) {
            Ok((to, asks)) => {
                let beacon = discovery.gathering.beacon(&router.local, &self.consensus, ours, asks);
                beacon.write(&discovery.key, out).map_or(Polled::Worked, |len| router.count_sent(to, len))
            }
            Err(due_at) => Polled::Idle(until.min(due_at)),
        }
    }
}
