//! What a session does with a rendezvous: holding its room, and being matched into one.

use super::state::State;
use crate::base::{Instant, Span};
use crate::discovery::{Next, Placement, Search, new_booking};
use crate::engine::Timer;
use crate::ledger::Op;
use crate::membership::JoinFailure;
use crate::route::{Polled, Router};

impl State<'_> {
    pub(super) fn update_rooms(&mut self, now: Instant, router: &mut Router<'_>) {
        self.follow_match(now, router);
        let (discovery, joiner) = (&mut self.discovery, &mut self.membership.joiner);
        let joining = discovery.gathering.search() == Some(Search::Joining);
        let outcome = discovery.rooms.update(now, router, &self.consensus, joiner, joining);
        if discovery.rooms.replace_token(router, &mut self.consensus) {
            self.timers.set(Timer::Control, now);
        }
        self.act(now, router, outcome.map_or_else(|reason| Next::End(Err(reason)), Next::Wait));
    }

    fn follow_match(&mut self, now: Instant, router: &mut Router<'_>) {
        let Some(browser) = &mut self.discovery.browser else { return };
        if self.discovery.gathering.search() != Some(Search::Joining) {
            browser.stop_matching();
        }
        match browser.step(now) {
            Ok(Placement::Wait(until)) => self.timers.set(Timer::Control, until),
            Ok(Placement::Join(room)) => self.discovery.rooms.seek(room),
            Ok(Placement::Open(room)) => {
                self.found(router, 0);
                let booking = new_booking(router, self.consensus.ledger(), room);
                let listing = self.discovery.browser.as_ref().map_or(&[][..], |it| it.listing());
                // A new session's queue is empty, and holds any one proposal.
                _ = self.consensus.propose_quietly(&Op::Publish(booking, listing));
            }
            Err(reason) => self.end(now, router, Err(reason)),
        }
    }

    /// A join has failed. If a match had led there, asks for another and returns true.
    pub(super) fn match_again(&mut self, now: Instant, router: &mut Router<'_>, reason: JoinFailure) -> bool {
        let browser = self.discovery.browser.as_mut().filter(|_| reason != JoinFailure::NoRendezvous);
        let is_matching = browser.is_some_and(|it| it.match_again(now, router));
        if is_matching {
            self.membership.joiner.stop();
            self.discovery.rooms.stop_seeking();
            router.close_all(now, &self.consensus.ledger().capacity);
            self.timers.set(Timer::Control, now + Span::millis(1));
        }
        is_matching
    }

    /// Writes what is due to a rendezvous; or else says when to wake, at most `until`.
    pub(super) fn poll_rooms(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        let (discovery, ledger) = (&mut self.discovery, self.consensus.ledger());
        match (
            discovery.rooms.poll(now, router, (&discovery.key, ledger), out, until),
            &mut discovery.browser,
        ) {
            (Polled::Idle(until), Some(browser)) => browser.poll(now, router, &discovery.key, out, until),
            (polled, _) => polled,
        }
    }
}
