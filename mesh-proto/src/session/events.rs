//! In which order the game hears from the owners.

use super::Session;
use super::game::News;
use super::state::State;
use crate::base::{Error, Instant, Limits, PeerId, SHORT_CUTS, lend};
#[cfg(feature = "rendezvous")]
use crate::discovery::BrowserNews;
use crate::engine::Timer;
use crate::ledger::{Op, Outcome};
use crate::link::LinkId;
use crate::membership::{Ending, JoinFailure, Question};
use crate::replication::TICK;
use crate::reporting::{Change, Event};
use crate::route::Router;

type Polled<'b> = Result<Option<Event<'b>>, Error>;

impl State<'_> {
    #[inline]
    fn next_sender(&self, router: &mut Router<'_>) -> Option<(LinkId, PeerId)> {
        router.next_readable(|_, peer| self.reporter.knows(peer))
    }

    /// The oldest of our writes that has resolved. A spawn that took effect is told as the entity.
    fn next_write(&mut self) -> Option<Event<'static>> {
        while let Some((write, outcome, op)) = self.consensus.unread() {
            let is_quiet = matches!(op, Some(Op::Transact { quiet: true, .. }))
                || self.consensus.proposals().is_first_quiet();
            let event = match if is_quiet {
                op.and_then(|op| self.game.as_ref()?.hooks().spawn_in(op, None))
            } else {
                op
            } {
                Some(Op::Spawn { entity, .. }) => (outcome != Outcome::Confirmed
                    && self.entities.find(entity).is_none())
                .then_some(Event::SpawnFailed { entity }),
                _ => (!is_quiet).then_some(Event::WriteResolved { write, outcome }),
            };
            self.consensus.mark_read();
            if event.is_some() {
                return event;
            }
        }
        None
    }

    fn next_game_news(&mut self) -> Option<News> {
        let (time, has_ended) = (self.time(), self.reporter.ending.is_some());
        self.game.as_mut()?.hooks_mut().next_news((&self.entities, &self.consensus), time, has_ended)
    }

    fn report_game<'b>(&mut self, now: Instant, news: News, buffer: &'b mut [u8]) -> Polled<'b> {
        let (time, Some(game)) = (self.time(), &mut self.game) else { return Ok(None) };
        if matches!(news, News::Command) {
            self.timers.set(Timer::Heartbeat, now + TICK);
        }
        game.hooks_mut().report(news, (&self.entities, &self.consensus), (now, time), buffer)
    }

    fn next_reset(&mut self, router: &Router<'_>) -> Option<Event<'static>> {
        router.ids().find_map(|link| {
            let was_reset = &mut self.links[link.index()].was_reset;
            let member = self.consensus.peer(link).id.filter(|&id| *was_reset && self.reporter.knows(id))?;
            *was_reset = false;
            Some(Event::LinkReset { member })
        })
    }

    fn report_ending<'b>(&mut self, ending: Ending, buffer: &'b mut [u8]) -> Polled<'b> {
        let rejected = ending == Err(JoinFailure::Rejected);
        let (data, _) =
            lend(buffer, if rejected { self.membership.joiner.refusal_data() } else { &[] }, &[])?;
        let ending = self.reporter.forget(&mut self.entities).map_or(ending, Ok);
        Ok(Some(
            ending.map_or_else(|reason| Event::JoinFailed { reason, data }, |reason| Event::Left { reason }),
        ))
    }

    /// What concerns finding others: the room, a merge that failed, and paths that are wanted.
    fn next_discovery(&mut self, router: &Router<'_>) -> Option<Event<'static>> {
        #[cfg(feature = "rendezvous")]
        if let Some(news) = self.discovery.rooms.take_news() {
            return Some(news.map_or_else(|reason| Event::RoomFailed { reason }, |()| Event::RoomOpened));
        }
        #[cfg(feature = "identity")]
        if self.trust_mut().is_some_and(|trust| trust.take_full()) {
            return Some(Event::ListFull);
        }
        if let Some(reason) = self.discovery.gathering.take_failure() {
            return Some(Event::MergeFailed { reason });
        }
        let link = router.ids().find(|link| self.links[link.index()].path_wanted == Some(true))?;
        self.links[link.index()].path_wanted = Some(false);
        Some(Event::PathWanted { peer: router.link(link).peer?, address: router.link(link).address? })
    }
}

impl Session<'_> {
    /// The next event, or `None` when the game has been told everything. Read until then each frame.
    ///
    /// A `buffer` of [`Self::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`]; the event stays queued.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn poll_event<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<Event<'b>>, Error> {
        record!(self, PollEvent { room: buffer.len() });
        #[cfg(feature = "record")]
        if self.is_recording() {
            return self.poll_recorded(buffer);
        }
        self.next_event(buffer)
    }

    #[cfg(feature = "record")]
    #[cold]
    fn poll_recorded<'b>(&mut self, buffer: &'b mut [u8]) -> Polled<'b> {
        Ok(self.next_event(buffer)?.inspect(|event| self.engine.router.plaintext.recorder.on_event(event)))
    }

    #[inline(always)]
    fn next_event<'b>(&mut self, buffer: &'b mut [u8]) -> Polled<'b> {
        if self.engine.state.reporter.pending {
            return self.poll_owners(buffer);
        }
        if !SHORT_CUTS || self.engine.router.has_messages() { self.next_message(buffer) } else { Ok(None) }
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn next_message<'b>(&mut self, buffer: &'b mut [u8]) -> Polled<'b> {
        let Some(sender) = self.engine.state.next_sender(&mut self.engine.router) else { return Ok(None) };
        self.read_here(sender, buffer)
    }

    #[inline(never)]
    fn poll_owners<'b>(&mut self, buffer: &'b mut [u8]) -> Polled<'b> {
        let (now, state, router) = (self.engine.now(), &mut self.engine.state, &mut self.engine.router);
        if let Some(game) =
            state.game.as_ref().filter(|_| state.consensus.ledger().limits.ordered_channels > 0)
        {
            game.hooks().pass_fences(now, router, &state.consensus, &state.reporter);
        }
        if let Some(ending) = state.reporter.ending {
            return match state.next_write().ok_or_else(|| state.next_sender(router)) {
                Ok(write) => Ok(Some(write)),
                Err(Some(sender)) => self.read(sender, buffer),
                Err(None) => match state.next_game_news() {
                    Some(news) => state.report_game(now, news, buffer),
                    None => state.report_ending(ending, buffer),
                },
            };
        } else if state.consensus.is_member() {
            if state.reporter.has_seating_event() {
                return state.reporter.next_seating(&state.consensus, buffer);
            } else if let Some(reset) = state.next_reset(router) {
                return Ok(Some(reset));
            } else if let Some(change) = state.reporter.next_change(&state.consensus, &state.entities) {
                // A member's last messages come before its departure.
                if let Change::Departure(_, leaver) = change
                    && let Some(sender) = router.next_readable(|_, peer| peer == leaver)
                {
                    return self.read(sender, buffer);
                }
                return state.reporter.report(change, state.consensus.ledger(), &mut state.entities, buffer);
            }
            let event = state
                .next_write()
                .or_else(|| state.reporter.next_status(&state.consensus, &state.membership.members))
                .or_else(|| state.reporter.next_uplink(router.capacity_if_full().is_some()));
            if event.is_some() {
                return Ok(event);
            } else if let Some(news) = state.next_game_news() {
                return state.report_game(now, news, buffer);
            }
        }
        if let Some(event) = state.next_discovery(router) {
            return Ok(Some(event));
        } else if let Some((question, peer, profile, data)) = state.membership.admissions.question() {
            let (profile, data) = lend(buffer, profile, data)?;
            state.membership.admissions.mark_asked(peer);
            return Ok(Some(match question {
                Question::Requested => Event::JoinRequested { peer, profile, data },
                Question::Verified => Event::JoinVerified { peer, profile, data },
            }));
        } else if let Some(listing) = state.discovery.lan.next_listing() {
            return Ok(Some(Event::SessionFound(listing)));
        }
        #[cfg(feature = "rendezvous")]
        if let Some(browser) = state.discovery.browser.as_mut().filter(|it| it.has_news()) {
            return Ok(browser.next_news(buffer)?.map(|news| match news {
                BrowserNews::Room(room) => Event::RoomListed(room),
                BrowserNews::End(Ok(next)) => Event::PageEnded { next },
                BrowserNews::End(Err(reason)) => Event::PageFailed { reason },
            }));
        }
        state.reporter.pending = false;
        self.next_event(buffer)
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn read<'b>(&mut self, sender: (LinkId, PeerId), buffer: &'b mut [u8]) -> Polled<'b> {
        self.read_here(sender, buffer)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn read_here<'b>(&mut self, (link, from): (LinkId, PeerId), buffer: &'b mut [u8]) -> Polled<'b> {
        Ok(Some(match self.engine.router.read(self.engine.now(), link, buffer)? {
            Some(message) => Event::Message { from, channel: message.channel, bytes: &buffer[..message.len] },
            // The link held only messages too long to be genuine, or that wait for a write.
            None => return self.poll_owners(buffer),
        }))
    }

    /// False if [`Self::poll_event`] would give nothing, so that an adapter can let its game sleep. It takes
    /// no event, and may be true when there turns out to be none.
    pub fn may_have_event(&mut self) -> bool {
        record!(self, MayHaveEvent);
        self.engine.state.reporter.pending || self.engine.state.next_sender(&mut self.engine.router).is_some()
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        limits.event_bytes()
    }
}
