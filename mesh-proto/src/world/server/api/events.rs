//! In which order the game hears from the owners.

use crate::base::{Error, Limits};
use crate::ledger::LeaveReason;
use crate::replication::TransientNews;
use crate::world::server::clients::{Client, Stage};
use crate::world::{ClientId, ServerEvent, WorldServer};

impl WorldServer<'_> {
    /// The next event, or `None` when the game has been told everything. Read until then each tick.
    /// Clients take turns, so one that floods delays no other.
    ///
    /// A `buffer` of [`Self::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`]; the event stays queued.
    pub fn poll_event<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<ServerEvent<'b>>, Error> {
        #[cfg(feature = "cluster")]
        {
            let (now, state) = (self.engine.now(), &mut self.engine.state);
            state.check_lease(now, &mut self.engine.router);
            if let Some(cluster) = state.cluster.as_mut().filter(|it| it.has_event()) {
                return cluster.report(buffer);
            }
        }
        let time = self.time();
        if let Some(extras) = &mut self.engine.state.world.extras {
            if let Some(row) = extras.next_changed() {
                let change = extras.details.report(row, buffer)?;
                return Ok(change.and_then(|(entity, component, value)| {
                    Some(ServerEvent::ComponentChanged { entity, component, value: value? })
                }));
            }
            extras.has_transient_news = extras.has_transient_news && extras.transients.has_news(time);
            if extras.has_transient_news {
                return Ok(extras.transients.report(time, buffer)?.map(|news| match news {
                    TransientNews::Spawned { entity, owner, data } => {
                        ServerEvent::TransientSpawned { entity, owner: owner.map(ClientId::of), data }
                    }
                    TransientNews::Ended(entity) => ServerEvent::TransientEnded { entity },
                }));
            }
        }
        let (now, clients, router) =
            (self.engine.now(), &mut self.engine.state.world.clients, &mut self.engine.router);
        // A round that tells nothing has emptied one link of messages too long to be genuine.
        for _ in 0..2 * router.ids().len() {
            let news = clients.next_news();
            let Some(link) =
                news.or_else(|| Some(router.next_readable(|link, _| clients.is_member(link))?.0))
            else {
                break;
            };
            let Client { id: client, left, stage, .. } = *clients.get(link);
            // A client's last messages come before its departure.
            let has_last_words = (left, stage) == (Some(LeaveReason::Left), Stage::Vacant)
                && router.channels.is_readable(link);
            if news.is_none() || has_last_words {
                let Some(message) = router.read(now, link, buffer)? else { continue };
                return Ok(Some(ServerEvent::Message {
                    from: client,
                    channel: message.channel,
                    bytes: &buffer[..message.len],
                }));
            } else if let Some(reason) = left {
                clients.report_departure(link);
                router.release(now, link);
                return Ok(Some(ServerEvent::ClientLeft { client, reason }));
            }
            return Ok(Some(ServerEvent::JoinRequested {
                client,
                data: clients.report_request(link, buffer)?,
            }));
        }
        Ok(None)
    }

    /// False if [`Self::poll_event`] would give nothing, so that an adapter can let its game sleep. It takes
    /// no event, and may be true when there turns out to be none.
    pub fn may_have_event(&mut self) -> bool {
        #[cfg(feature = "cluster")]
        if self.engine.state.cluster.as_ref().is_some_and(|it| it.has_event()) {
            return true;
        }
        let (clients, router) = (&mut self.engine.state.world.clients, &mut self.engine.router);
        self.engine
            .state
            .world
            .extras
            .as_mut()
            .is_some_and(|it| it.has_transient_news || it.next_changed().is_some())
            || clients.next_news().is_some()
            || router.next_readable(|link, _| clients.is_member(link)).is_some()
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        limits.event_bytes()
    }
}
