//! What the built-in game adds when its limits allow: commands and transactions (G12), components, transient entities,
//! attachment, locks, ordered messages and blobs.

mod blobs;
mod dealings;
mod entities;

use fastrand::Rng;
use mesh_proto::{EntityId, Event, Limits, Session, WriteId};

use self::blobs::Blobs;
use self::dealings::Dealings;
use self::entities::Entities;
use crate::Guarantee;

pub(super) type Verdict = Result<(), (Guarantee, String)>;

/// Gives `limits` a little of each capacity that this part of the game uses, so that each is met.
pub(crate) fn add_capacities(limits: &mut Limits) {
    limits.keys = (limits.keys + u16::from(limits.members) + 2).min(8192);
    (limits.components, limits.component_bytes, limits.attachments, limits.rewind) = (3, 40, 24, 4);
    (limits.transients, limits.transient_bytes, limits.ordered_channels) = (6, 4, 1);
    (limits.transaction_bytes, limits.commands, limits.command_bytes, limits.locks) = (110, 3, 16, 4);
    (limits.blobs, limits.blob_window_bytes) = (3, 4096);
}

/// One member's share of it.
#[derive(Clone, Debug)]
pub(super) struct Action {
    random: Rng,
    dealings: Dealings,
    entities: Entities,
    blobs: Blobs,
}

impl Action {
    pub fn new(random: Rng) -> Action {
        Action {
            random,
            dealings: Dealings::default(),
            entities: Entities::default(),
            blobs: Blobs::default(),
        }
    }

    /// The entity that it has put on another, and which is not to be moved otherwise.
    pub fn rider(&self) -> Option<EntityId> {
        self.entities.rider()
    }

    /// Adds the writes that it makes to `writes`.
    pub fn on_event(
        &mut self,
        session: &mut Session<'_>,
        event: &Event<'_>,
        writes: &mut Vec<WriteId>,
    ) -> Verdict {
        self.dealings.on_event(session, event, writes).map_err(|detail| (Guarantee::G12, detail))?;
        self.entities.on_event(session, event).map_err(|detail| (Guarantee::Events, detail))?;
        self.blobs.on_event(&mut self.random, session, event).map_err(|detail| (Guarantee::Game, detail))
    }

    /// One frame. In a session with so many `others`, each does less.
    pub fn on_tick(
        &mut self,
        session: &mut Session<'_>,
        resting: bool,
        others: usize,
        writes: &mut Vec<WriteId>,
    ) -> Verdict {
        let random = &mut self.random;
        match random.usize(..30 + 6 * others) {
            _ if resting || session.slot().is_none() => {}
            0..4 => self.dealings.send_command(session),
            4..6 => writes.extend(Dealings::transact(random, session)),
            6..18 => writes.extend(self.entities.act(random, session)),
            18 if random.u8(..4) == 0 => self.blobs.offer(random, session),
            _ => {}
        }
        self.entities.on_tick(random, session, writes);
        Dealings::check_balance(session).map_err(|detail| (Guarantee::G12, detail))
    }

    /// At rest: what must hold of one member that has a majority.
    pub fn check(&self, session: &Session<'_>) -> Verdict {
        self.dealings.check().map_err(|detail| (Guarantee::G12, detail))?;
        self.entities.check(session).map_err(|detail| (Guarantee::Events, detail))
    }

    /// At rest: what must hold between it and another member of its branch.
    pub fn check_pair(&self, mine: &Session<'_>, (other, theirs): (&Action, &Session<'_>)) -> Verdict {
        self.entities.check_pair(mine, theirs).map_err(|detail| (Guarantee::G7, detail))?;
        self.blobs.check_pair(mine, (&other.blobs, theirs)).map_err(|detail| (Guarantee::Game, detail))
    }
}
