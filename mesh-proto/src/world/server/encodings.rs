//! Each entity's latest sample, encoded once for all its viewers.

use crate::base::{Arena, Limits, Table, warm};
use crate::motion::{Batch, Encoded, Sample};

/// With no more than this in a view, the server spares the memory, and encodes for each viewer.
const FEW_IN_VIEW: u16 = 32;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Encodings<'m>(Table<'m, Option<Encoded>>);

impl<'m> Encodings<'m> {
    const fn rows(limits: &Limits, entities: usize) -> usize {
        if limits.entities > FEW_IN_VIEW { entities } else { 0 }
    }

    pub const fn memory(limits: &Limits, entities: usize) -> usize {
        Table::<Option<Encoded>>::memory(Self::rows(limits, entities))
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, entities: usize) -> Self {
        Encodings(arena.table(Self::rows(limits, entities)))
    }

    pub fn set(&mut self, row: usize, latest: Option<&Sample>) {
        self.0.get_mut(row).into_iter().for_each(|it| *it = latest.and_then(Encoded::new));
    }

    pub fn warm(&self, row: usize) {
        self.0.get(row).into_iter().for_each(warm);
    }

    /// Adds the `latest` sample of a row to a batch, if it has one; false if there is no room.
    pub fn push<'s>(
        &self,
        row: usize,
        latest: impl Fn() -> Option<&'s Sample>,
        name: usize,
        batch: &mut Batch<'_>,
    ) -> bool {
        match self.0.get(row) {
            Some(Some(encoded)) => {
                debug_assert_eq!(Some(*encoded), latest().and_then(Encoded::new));
                batch.push_encoded(name, encoded)
            }
            _ => latest().is_none_or(|sample| batch.push(name, sample)),
        }
    }
}
