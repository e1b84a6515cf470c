//! What a client tells its game.

use super::WorldClient;
use super::state::{Reports, State};
use crate::base::{Error, Limits, lend};
use crate::join::JoinFailure;
use crate::ledger::{EntityId, LeaveReason};
use crate::link::Channel;
use crate::route::Topology;
use crate::world::ClientId;

/// What a client tells its game. Slices borrow the buffer given to [`WorldClient::poll_event`].
///
/// Events about state are the difference from what the game was last told, so a game that reads slowly
/// may never hear of an entity that came and went.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ClientEvent<'a> {
    /// The server has accepted this client.
    Joined {
        /// What its game accepted it with.
        welcome: &'a [u8],
    },
    /// The join failed, and the client is idle.
    JoinFailed {
        /// Why.
        reason: JoinFailure,
        /// What the server's game rejected it with.
        data: &'a [u8],
    },
    /// This client is out of the world and idle. All its entities and groups are gone with this event.
    Left {
        /// Why.
        reason: LeaveReason,
        /// What the server's game kicked it with.
        data: &'a [u8],
    },
    /// An entity has come into view, and has a pose. It may be this client's own character.
    Appeared {
        /// Which entity.
        entity: EntityId,
        /// Whose character it is; `None` for one of the server's own.
        owner: Option<ClientId>,
        /// What it is.
        data: &'a [u8],
    },
    /// An entity has gone out of view, or no longer exists.
    Disappeared {
        /// Which entity.
        entity: EntityId,
        /// Whose character it was last reported to be.
        owner: Option<ClientId>,
    },
    /// An entity in view has a new owner.
    OwnerChanged {
        /// Which entity.
        entity: EntityId,
        /// Whose character it now is.
        owner: Option<ClientId>,
        /// Whose it was last reported to be.
        previous: Option<ClientId>,
    },
    /// The server has given this client a character, or put its character somewhere. Move it on from its
    /// [`pose`](WorldClient::pose).
    Placed {
        /// The character.
        entity: EntityId,
    },
    /// This client has entered or left a group, or the group's other members have changed.
    GroupChanged {
        /// Which group.
        group: u32,
    },
    /// A message from the server, or from a client in one of this client's groups.
    Message {
        /// Which client sent it; `None` for the server.
        from: Option<ClientId>,
        /// How.
        channel: Channel,
        /// What.
        bytes: &'a [u8],
    },
    /// The link to a client in a group was made afresh, so reliable messages either way may have been
    /// lost. They may also be when the two stop sharing any group.
    LinkReset {
        /// Who.
        client: ClientId,
    },
}

/// The next thing to tell the game.
enum Report {
    /// An event that needs no buffer, and that already counts as told.
    Told(ClientEvent<'static>),
    Joined,
    Appeared(usize, EntityId),
}

impl State<'_> {
    fn next_group(&mut self) -> Option<u32> {
        let known = &mut self.reports.groups;
        if let Some(at) = known.iter().position(|(group, _)| !self.groups.contains(group)) {
            return Some(known.remove(at).0);
        }
        if let Some(&group) = self.groups.iter().find(|&&group| known.iter().all(|it| it.0 != group)) {
            return known.push((group, false)).ok().map(|()| group);
        }
        known.iter_mut().find_map(|(group, changed)| core::mem::take(changed).then_some(*group))
    }

    fn next_report(&mut self) -> Option<Report> {
        if self.reports.joined {
            return Some(Report::Joined);
        }
        if !self.is_member() {
            return None;
        }
        // Every disappearance comes first, since the entity may already be back in another row.
        for view in self.views.iter_mut() {
            if let Some((entity, owner)) = view.reported.take_if(|_| core::mem::take(&mut view.gone)) {
                return Some(Report::Told(ClientEvent::Disappeared { entity, owner }));
            }
        }
        for (slot, view) in self.views.iter_mut().enumerate() {
            match (view.id, &mut view.reported) {
                (Some(entity), None) => return Some(Report::Appeared(slot, entity)),
                (Some(entity), Some((_, owner))) if *owner != view.owner => {
                    let previous = core::mem::replace(owner, view.owner);
                    return Some(Report::Told(ClientEvent::OwnerChanged {
                        entity,
                        owner: view.owner,
                        previous,
                    }));
                }
                _ => {}
            }
        }
        let placed = self.character.slot.filter(|_| core::mem::take(&mut self.character.placed));
        let event = if let Some(entity) = placed.and_then(|slot| self.views[slot].id) {
            ClientEvent::Placed { entity }
        } else if let Some(group) = self.next_group() {
            ClientEvent::GroupChanged { group }
        } else {
            let mate = self.contacts.iter_mut().find(|contact| contact.was_reset && contact.is_mate())?;
            mate.was_reset = false;
            ClientEvent::LinkReset { client: ClientId::of(mate.id()?) }
        };
        Some(Report::Told(event))
    }
}

impl WorldClient<'_> {
    /// The next event, or `None` when the game has been told everything. Read until then each frame.
    ///
    /// A `buffer` of [`Self::event_bytes`] holds any event.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`]; the event stays queued.
    pub fn poll_event<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<ClientEvent<'b>>, Error> {
        let (now, state, router) = (self.engine.now(), &mut self.engine.state, &mut self.engine.router);
        match state.reports.pending.then(|| state.next_report()).flatten() {
            Some(Report::Told(event)) => return Ok(Some(event)),
            Some(Report::Joined) => {
                // By now the text may be that of a kick.
                let welcome = if state.is_member() && state.doom.is_none() { state.text.get(0) } else { &[] };
                let (welcome, _) = lend(buffer, welcome, &[])?;
                state.reports.joined = false;
                return Ok(Some(ClientEvent::Joined { welcome }));
            }
            Some(Report::Appeared(slot, entity)) => {
                let ((data, _), owner) = (lend(buffer, state.data.get(slot), &[])?, state.views[slot].owner);
                state.views[slot].reported = Some((entity, owner));
                return Ok(Some(ClientEvent::Appeared { entity, owner, data }));
            }
            None => state.reports.pending = false,
        }
        let (Topology::Spoke(server), true) =
            (router.topology, state.is_member() || state.reports.ending.is_some())
        else {
            return Ok(None);
        };
        // A round that tells nothing has emptied one link of messages too long to be genuine.
        for _ in router.ids().filter(|_| !matches!(state.reports.ending, Some(Err(_)))) {
            let heard = |link, id| Some(link) == server || state.hears(link, id);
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
        if core::mem::take(&mut state.reports.parted) != 0 {
            state.former_mates.fill(None);
        }
        let Some(ending) = state.reports.ending else { return Ok(None) };
        let (data, _) = lend(buffer, state.text.get(0), &[])?;
        (state.reports, router.topology) = (Reports::default(), Topology::Spoke(None));
        Ok(Some(match ending {
            Ok(reason) => ClientEvent::Left { reason, data },
            Err(reason) => ClientEvent::JoinFailed { reason, data },
        }))
    }

    /// False if [`Self::poll_event`] would give nothing, so that an adapter can let its game sleep. It takes
    /// no event, and may be true when there turns out to be none.
    pub fn may_have_event(&mut self) -> bool {
        let (state, router) = (&self.engine.state, &mut self.engine.router);
        let heard = |link, id| Some(link) == state.server || state.hears(link, id);
        state.reports.pending
            || state.reports.ending.is_some()
            || (state.is_member() && router.next_readable(heard).is_some())
    }

    /// The length of a buffer that holds any event under these limits.
    pub const fn event_bytes(limits: &Limits) -> usize {
        limits.event_bytes()
    }
}
