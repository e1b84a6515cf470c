//! In which order the game hears from the owners.

use crate::base::{Error, Limits, lend};
use crate::engine::Timer;
use crate::replication::TransientNews;
use crate::route::Topology;
use crate::world::{ClientEvent, ClientId, WorldClient};

impl WorldClient<'_> {
    /// The next event, or `None` when the game has been told everything. Read until then each frame.
    ///
    /// A `buffer` of [`Self::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`]; the event stays queued.
    pub fn poll_event<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<ClientEvent<'b>>, Error> {
        let (now, state, router) = (self.engine.now(), &mut self.engine.state, &mut self.engine.router);
        if state.unreported.joined {
            let (welcome, _) = lend(buffer, state.login.welcome(), &[])?;
            state.unreported.joined = false;
            return Ok(Some(ClientEvent::Joined { welcome }));
        } else if core::mem::take(&mut state.unreported.resumed) {
            return Ok(Some(ClientEvent::Resumed));
        } else if state.unreported.any && state.login.is_member() {
            if let Some(slot) = state.views.next_change() {
                return state.views.report(slot, buffer);
            }
            let placed = state.character.slot.filter(|_| core::mem::take(&mut state.character.placed));
            let placed = placed
                .and_then(|slot| state.views.tracks()[slot].id)
                .map(|entity| ClientEvent::Placed { entity });
            if let Some(event) = placed.or_else(|| state.contacts.next_event()) {
                return Ok(Some(event));
            }
            let shown = state.views.tracks().viewpoint(state.time()).shown;
            if let Some(extras) = &mut state.extras {
                if let Some(slot) = (0..state.views.tracks().len())
                    .find(|&it| extras.details.components.unreported(it).is_some())
                {
                    let change = extras.details.report(slot, buffer)?;
                    return Ok(change.and_then(|(entity, component, value)| {
                        Some(ClientEvent::ComponentChanged { entity, component, value: value? })
                    }));
                } else if extras.transients.has_news(shown) {
                    return Ok(extras.transients.report(shown, buffer)?.map(|news| match news {
                        TransientNews::Spawned { entity, owner, data } => {
                            ClientEvent::TransientSpawned { entity, owner: owner.map(ClientId::of), data }
                        }
                        TransientNews::Ended(entity) => ClientEvent::TransientEnded { entity },
                    }));
                }
            }
        }
        state.unreported.any = false;
        let (Topology::Spoke(hub), true) =
            (router.topology(), state.login.is_member() || state.unreported.ending.is_some())
        else {
            return Ok(None);
        };
        // A round that tells nothing has emptied one link of messages too long to be genuine.
        for _ in router.ids().filter(|_| !matches!(state.unreported.ending, Some(Err(_)))) {
            state.roaming.finish_former(now, router).then(|| state.timers.fire(Timer::Control));
            let server = state.roaming.inbound(hub);
            let heard = |link, id| Some(link) == server || state.contacts.hears(link, id);
            let Some((link, peer)) = router.next_readable(heard) else { break };
            if let Some(message) = router.read(now, link, buffer)? {
                let from = (Some(link) != server).then(|| ClientId::of(peer));
                return Ok(Some(ClientEvent::Message {
                    from,
                    channel: message.channel,
                    bytes: &buffer[..message.len],
                }));
            }
        }
        state.contacts.forget_parted();
        let Some(ending) = state.unreported.ending else { return Ok(None) };
        let (data, _) = lend(buffer, state.login.text(), &[])?;
        state.unreported = Default::default();
        router.set_hub(None);
        Ok(Some(match ending {
            Ok(reason) => ClientEvent::Left { reason, data },
            Err(reason) => ClientEvent::JoinFailed { reason, data },
        }))
    }

    /// False if [`Self::poll_event`] would give nothing, so that an adapter can let its game sleep. It takes
    /// no event, and may be true when there turns out to be none.
    pub fn may_have_event(&mut self) -> bool {
        let (state, router) = (&self.engine.state, &mut self.engine.router);
        let heard = |link, id| {
            Some(link) == state.roaming.inbound(state.login.server()) || state.contacts.hears(link, id)
        };
        state.unreported.any
            || state.unreported.ending.is_some()
            || (state.login.is_member()
                && (state.roaming.is_former_done() || router.next_readable(heard).is_some()))
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        limits.event_bytes()
    }
}
