//! What the game has yet to hear about the other servers' doings.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use crate::base::{Error, lend};
use crate::ledger::EntityId;
use crate::world::ServerEvent;

/// A game that leaves this many unread has stopped, and its server gives way to the others.
const MOST: usize = 1 << 18;

#[derive(Clone)]
enum Notice {
    Plain(ServerEvent<'static>),
    Told(EntityId, Vec<u8>),
}

#[derive(Clone, Default)]
pub(super) struct Notices(VecDeque<Notice>);

impl Notices {
    pub fn push(&mut self, event: ServerEvent<'static>) {
        self.0.push_back(Notice::Plain(event));
    }

    pub fn push_told(&mut self, entity: EntityId, bytes: &[u8]) {
        self.0.push_back(Notice::Told(entity, bytes.into()));
    }

    /// The entities are no longer ours.
    pub fn drop_told(&mut self) {
        self.0.retain(|notice| matches!(notice, Notice::Plain(_)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_overfull(&self) -> bool {
        self.0.len() > MOST
    }

    /// Whether the game has yet to read that an entity has come, or something that it was told.
    pub fn concern(&self, entity: EntityId) -> bool {
        self.0.iter().any(|notice| match *notice {
            Notice::Told(it, _) | Notice::Plain(ServerEvent::EntityArrived { entity: it, .. }) => {
                it == entity
            }
            Notice::Plain(_) => false,
        })
    }

    /// The next event, which stays if this fails.
    pub fn report<'b>(&mut self, buffer: &'b mut [u8]) -> Result<Option<ServerEvent<'b>>, Error> {
        let event = match self.0.front() {
            None => return Ok(None),
            Some(Notice::Plain(event)) => event.clone(),
            Some(Notice::Told(entity, bytes)) => {
                ServerEvent::Told { entity: *entity, bytes: lend(buffer, bytes, &[])?.0 }
            }
        };
        self.0.pop_front();
        Ok(Some(event))
    }
}
