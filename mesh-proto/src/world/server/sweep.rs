//! The server's regular work, spread evenly over time so that no tick is long.

use super::state::{MOVED, Stage, State};
use crate::base::{Instant, Span};
use crate::join::JoinFailure;
use crate::ledger::LeaveReason;
use crate::link::{LinkId, Notice};
use crate::route::Router;
use crate::world::engine::Tend;

/// How often each client and each entity has its turn.
const PERIOD: Span = Span::millis(200);
/// How often a share of them does. An entity's updates also fan out no more often than this, however
/// many its owner sends.
const SLICE: Span = Span::millis(10);

/// Goes round a table once in each period.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Round {
    /// How many rows have ever had their turn, had there been no pause.
    done: u64,
}

impl Round {
    pub fn due(&mut self, now: Instant, rows: usize) -> impl Iterator<Item = usize> + use<> {
        let (micros, period, rows) = (now.as_micros(), PERIOD.as_micros(), rows as u64);
        let until = micros / period * rows + micros % period * rows / period;
        let from = core::mem::replace(&mut self.done, until).max(until.saturating_sub(rows));
        (from..until).map(move |turn| (turn % rows) as usize)
    }
}

impl State<'_> {
    /// A link whose departure the game has yet to read stays that client's.
    fn close(&self, now: Instant, router: &mut Router<'_>, link: LinkId) {
        let client = &self.clients[link.index()];
        router.close(now, link);
        if client.left.is_some() {
            router.hold(now, client.id.peer(), None, Instant::NEVER, false);
        }
    }

    fn tend_client(&mut self, now: Instant, router: &mut Router<'_>, link: LinkId) {
        self.await_request(now, link);
        self.dismiss(now, link, router.channels.backlog(link) == 0);
        let client = &mut self.clients[link.index()];
        match client.stage {
            Stage::Vacant => {}
            Stage::Member => {
                if router.link(link).silent_since().is_some_and(|at| now >= at + router.timing.drop_after) {
                    self.depart(link, LeaveReason::Dropped);
                    return self.close(now, router, link);
                }
                if core::mem::replace(&mut client.address, router.link(link).address) != client.address {
                    self.reintroduce(link);
                }
                self.renew_relay_quotas(link);
                #[cfg(feature = "mixed-phase")]
                self.review_watchers(link);
            }
            Stage::Asking { .. } if now >= client.deadline => {
                self.pronounce(now, link, Stage::Refused(JoinFailure::TimedOut), &[]);
            }
            Stage::Refused(_) | Stage::Kicked if client.verdict == Notice::Known => {
                self.close(now, router, link)
            }
            _ if now >= client.deadline => self.close(now, router, link),
            _ => {}
        }
    }

    fn sweep(&mut self, now: Instant, router: &mut Router<'_>) {
        for row in self.entity_round.due(now, self.bodies.len()) {
            self.tend_entity(row);
        }
        for at in self.client_round.due(now, self.clients.len()) {
            self.tend_client(now, router, LinkId(at as u16));
        }
        if !self.custom_rule {
            self.survey_due(now, None);
        }
        while let Some(row) = self.chores.first(MOVED) {
            self.chores.remove(row);
            self.fan_out(row);
        }
    }
}

impl Tend for State<'_> {
    fn set_wall(&mut self, wall: Instant) {
        self.wall = wall;
    }

    fn tend(&mut self, now: Instant, router: &mut Router<'_>) -> Instant {
        if now >= self.sweep_at {
            self.sweep_at = now + SLICE;
            self.sweep(now, router);
        }
        while let Some(at) = self.waking.first(0) {
            self.waking.remove(at);
            let client = &self.clients[at];
            let urgent = client.verdict == Notice::Owed || client.status == Notice::Owed;
            router.wake(if urgent { now } else { client.updates_at.max(now) }, LinkId(at as u16));
        }
        if self.linked > 0 { self.sweep_at } else { Instant::NEVER }
    }
}
