//! What the engine asks of a session beyond its links: timers, beacons, the rendezvous and blobs.

use super::state::State;
use crate::base::{Address, Instant, Span};
use crate::discovery::{Beacon, Listener};
use crate::engine::Protocol;
use crate::ring::Gate;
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
            Some(Plain::BROADCAST..0x80) => match self.turns.sharing.as_ref().and_then(|it| it.entries) {
                Some(entries) => (entries.receive)(self, now, router, from, datagram),
                None => router.count_received(datagram, false),
            },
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
            #[cfg(feature = "rendezvous")]
            Some(&Plain::PAGE) => {
                let taken = self.discovery.browser.as_mut().and_then(|it| it.on_page(now, from, datagram));
                router.count_received(datagram, taken.is_some());
                taken.into_iter().for_each(|()| self.timers.fire(crate::engine::Timer::Control));
            }
            _ => router.receive(now, from, datagram, self),
        }
    }

    #[inline(always)]
    fn poll(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
        match self.turns.sharing.as_ref().and_then(|it| it.entries) {
            Some(entries) => (entries.poll)(self, now, router, out),
            None => self.poll_freely(now, router, out),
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
            Polled::Idle(until) => self.poll_rooms(now, router, out, until),
            polled => polled,
        };
        match (polled, &mut self.game) {
            (Polled::Idle(until), Some(game)) if !router.is_turn_spent() => {
                game.hooks_mut().poll_bulk(now, router, out, until)
            }
            (polled, _) => polled,
        }
    }
}

impl State<'_> {
    /// Where air is scarce, joins that all start at once would leave none for each other.
    fn calls_back(&self) -> bool {
        self.gate().is_some_and(Gate::is_scarce)
    }

    fn on_beacon(&mut self, now: Instant, router: &mut Router<'_>, from: Address, datagram: &[u8]) {
        let (calls_back, discovery, local) = (self.calls_back(), &mut self.discovery, router.local);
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
            let ours = Listener { ours, has_device_id: self.membership.joiner.device.is_some(), calls_back };
            discovery.gathering.on_beacon(
                now,
                (router, &self.consensus, &self.membership.neighbours),
                ours,
                (from, datagram.len()),
                &beacon,
            );
            self.reporter.pending |= discovery.gathering.has_failure();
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
        let (calls_back, discovery, ours) =
            (self.calls_back(), &mut self.discovery, self.membership.neighbours.announced());
        // Devices that are switched on together would otherwise collide with every beacon.
        let jitter =
            || Span::millis(if calls_back { u8::from_le_bytes(router.random.bytes()).into() } else { 0 });
        match discovery.lan.poll(now, discovery.gathering.announces(now, &self.consensus), jitter) {
            Ok((to, asks)) => {
                let mut beacon = discovery.gathering.beacon(&router.local, &self.consensus, ours, asks);
                beacon.hints.calls_back = calls_back && beacon.members > 0;
                beacon.write(&discovery.key, out).map_or(Polled::Worked, |len| router.count_sent(to, len))
            }
            Err(due_at) => Polled::Idle(until.min(due_at)),
        }
    }
}
