//! Steps that only a checker watches, under the `testing` feature.

use alloc::vec::Vec;

use crate::base::{PeerId, fingerprint};
use crate::ledger::{BranchId, EntityId, EntityRow, Index};

/// A step that a checker cannot see from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// An entry was applied.
    Applied {
        /// In which branch.
        branch: u32,
        /// At which position.
        index: u64,
        /// A hash of the entry.
        entry: u64,
    },
    /// As host, a joiner's admission was appended to the log.
    Admitting {
        /// The joiner.
        joiner: PeerId,
    },
    /// A member that was behind the kept log caught up by snapshot.
    CaughtUp,
    /// An owner's update was applied.
    Updated {
        /// To which entity.
        entity: EntityId,
        /// The entry that granted it to the owner.
        epoch: u64,
        /// The owner.
        from: PeerId,
    },
}

/// Steps are only kept while someone is collecting them, so that the core allocates nothing otherwise.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace(Option<Vec<Step>>);

impl Step {
    pub(crate) fn applied(branch: BranchId, index: Index, entry: Option<&[u8]>) -> Step {
        let entry = u64::from_le_bytes(fingerprint(entry.unwrap_or_default()));
        Step::Applied { branch: u32::from_le_bytes(branch.0), index: index.0, entry }
    }
}

impl Trace {
    pub fn push(&mut self, step: Step) {
        self.0.iter_mut().for_each(|steps| steps.push(step));
    }

    pub fn on_update(&mut self, row: &EntityRow, from: PeerId) {
        row.id.into_iter().for_each(|entity| self.push(Step::Updated { entity, epoch: row.granted.0, from }));
    }

    /// Hands over the steps since the last call. The first call starts their collection.
    pub fn drain(&mut self) -> impl Iterator<Item = Step> {
        self.0.get_or_insert_default().drain(..)
    }
}
