//! What the seeded game has written and posted, against which it checks what servers are handed and what arrives.

use std::collections::{BTreeMap, BTreeSet};

use mesh_proto::EntityId;

use crate::Guarantee::{G5, G14};
use crate::Node;
use crate::world::event_view::{Outcome, require};

/// G14's age of a checkpoint.
const AGE_FRAMES: u32 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Recipient {
    Client(Node),
    Entity(EntityId),
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The frames that each entity's keepers have written in its memo.
    written: BTreeMap<EntityId, BTreeSet<u32>>,
    /// Whether a lease has been revoked, so that for a moment an entity may have had two keepers.
    pub has_revoked: bool,
    /// Whether checkpoints may be older than G14 says, since the store has been slow or out of reach, or a server frozen.
    pub is_excused: bool,
    /// Those that the game has despawned, or has given to a client that may take them with it.
    pub may_be_gone: BTreeSet<EntityId>,
    pub were_stored: BTreeSet<EntityId>,
    /// How many posts each server has made to everyone, or with an entity to that.
    posted: BTreeMap<(Node, Option<EntityId>), u32>,
    /// The next that each recipient is to get from each server.
    expected: BTreeMap<(Node, Recipient), u32>,
    arrived: BTreeSet<(u8, Recipient, u32)>,
}

impl Ledger {
    pub fn on_written(&mut self, entity: EntityId, frame: u32) {
        self.written.entry(entity).or_default().insert(frame);
    }

    /// An entity has come to a server with this in its memo.
    pub fn on_arrived(
        &mut self,
        entity: EntityId,
        memo: Option<u32>,
        is_restored: bool,
        is_exact: bool,
    ) -> Outcome {
        let undone = self.written.entry(entity).or_default().split_off(&memo.map_or(0, |memo| memo + 1));
        let Some((first, last)) = undone.first().zip(undone.last()) else { return Ok(()) };
        require(
            if is_restored { self.is_excused || last - first < AGE_FRAMES } else { !is_exact },
            G14,
            || format!("{entity} comes without what was written in frames {first} to {last}"),
        )
    }

    /// Has `send` send a server's next post, which is five bytes long.
    pub fn post(&mut self, from: Node, to: Option<EntityId>, send: impl FnOnce(&[u8]) -> bool) {
        let count = self.posted.entry((from, to)).or_default();
        if let Some(entity) = to {
            self.expected.entry((from, Recipient::Entity(entity))).or_insert(0);
        }
        *count += u32::from(send(&[&count.to_le_bytes()[..], &[from.0 as u8]].concat()));
    }

    /// None may come twice; nor be missing or out of order, if posts are `exact`.
    pub fn on_post(&mut self, to: Recipient, [number @ .., from]: [u8; 5], is_exact: bool) -> Outcome {
        let number = u32::from_le_bytes(number);
        let expected = self.expected.insert((Node(from.into()), to), number + 1).unwrap_or(number);
        let is_first = self.arrived.insert((from, to, number))
            || (self.has_revoked && matches!(to, Recipient::Entity(_)));
        require(is_first && (number == expected || !is_exact), G5, || {
            format!("{to:?} got post {number} of server {from} in place of {expected}")
        })
    }

    /// A recipient has begun afresh.
    pub fn forget(&mut self, to: Recipient) {
        self.expected.retain(|&(_, it), _| it != to);
    }

    /// Whether every post has arrived, as it must have if no server has died.
    pub fn check_rest(&self) -> Outcome {
        self.expected.iter().try_for_each(|(&(from, to), &expected)| {
            let entity = if let Recipient::Entity(entity) = to { Some(entity) } else { None };
            let is_gone = entity.is_some_and(|it| self.may_be_gone.contains(&it));
            require(is_gone || self.posted[&(from, entity)] == expected, G5, || {
                format!("{to:?} never got post {expected} of {from}")
            })
        })
    }
}
