//! What a server tells its game.

use super::WorldServer;
use super::state::Stage;
use crate::base::{Error, Limits, lend};
use crate::ledger::LeaveReason;
use crate::link::{Channel, LinkId};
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
        /// Why. [`LeaveReason::Rebooted`] means that the same id is connecting again.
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
                None => {
                    match router.next_readable(|link, _| state.clients[link.index()].stage == Stage::Member) {
                        Some((link, _)) => link,
                        None => break,
                    }
                }
            };
            if let Some(message) = router.read(now, link, buffer)? {
                let (from, bytes) = (state.clients[link.index()].id, &buffer[..message.len]);
                return Ok(Some(ServerEvent::Message { from, channel: message.channel, bytes }));
            }
        }
        Ok(None)
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        limits.event_bytes()
    }
}
