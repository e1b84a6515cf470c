//! What a server tells its game.

use super::WorldServer;
use super::state::{Stage, State};
use crate::base::{Error, Limits, lend};
use crate::ledger::LeaveReason;
use crate::link::{Channel, LinkId};
use crate::route::Router;
use crate::world::ClientId;

/// What a server tells its game. Slices borrow the buffer given to [`WorldServer::poll_event`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ServerEvent<'a> {
    /// A client that holds its key asks to join. Answer with `accept` or `reject`.
    JoinRequested {
        /// Who.
        client: ClientId,
        /// What it passed to `join`.
        data: &'a [u8],
    },
    /// A client is gone, and out of its groups. No message from it comes after this.
    ClientLeft {
        /// Who.
        client: ClientId,
        /// Why. [`LeaveReason::Rebooted`] means that the same id is connecting again, and that its unread
        /// messages are lost.
        reason: LeaveReason,
    },
    /// A message from a client.
    Message {
        /// Who sent it.
        from: ClientId,
        /// How.
        channel: Channel,
        /// What.
        bytes: &'a [u8],
    },
}

impl State<'_> {
    fn next_sender(&self, router: &mut Router<'_>) -> Option<LinkId> {
        router
            .next_readable(|link, _| self.clients[link.index()].stage == Stage::Member)
            .map(|(link, _)| link)
    }
}

impl WorldServer<'_> {
    /// The next event, or `None` when the game has been told everything. Read until then each tick.
    /// Clients take turns, so one that floods delays no other.
    ///
    /// A `buffer` of [`Self::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`]; the event stays queued.
    pub fn poll_event<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<ServerEvent<'b>>, Error> {
        let (now, state, router) = (self.engine.now(), &mut self.engine.state, &mut self.engine.router);
        // A round that tells nothing has dealt with one link's news or with its messages.
        for _ in 0..2 * state.clients.len() {
            let link = match state.news.first(0) {
                Some(at) => {
                    let (link, it) = (LinkId(at as u16), &mut state.clients[at]);
                    let client = it.id;
                    match (it.left, it.stage) {
                        (Some(LeaveReason::Left), Stage::Vacant) if router.channels.is_readable(link) => link,
                        (Some(reason), _) => {
                            (it.left, it.seated) = (None, false);
                            state.free_seats += 1;
                            router.release(now, link);
                            return Ok(Some(ServerEvent::ClientLeft { client, reason }));
                        }
                        (None, Stage::Asking { put: false }) => {
                            let (data, _) = lend(buffer, state.texts.get(at), &[])?;
                            it.stage = Stage::Asking { put: true };
                            return Ok(Some(ServerEvent::JoinRequested { client, data }));
                        }
                        _ => {
                            state.news.remove(at);
                            continue;
                        }
                    }
                }
                None => match state.next_sender(router) {
                    Some(link) => link,
                    None => break,
                },
            };
            if let Some(message) = router.read(now, link, buffer)? {
                let (from, bytes) = (state.clients[link.index()].id, &buffer[..message.len]);
                return Ok(Some(ServerEvent::Message { from, channel: message.channel, bytes }));
            }
        }
        Ok(None)
    }

    /// False if [`Self::poll_event`] would give nothing, so that an adapter can let its game sleep. It takes
    /// no event, and may be true when there turns out to be none.
    pub fn may_have_event(&mut self) -> bool {
        let (state, router) = (&self.engine.state, &mut self.engine.router);
        state.news.first(0).is_some() || state.next_sender(router).is_some()
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        limits.event_bytes()
    }
}
