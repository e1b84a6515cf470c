//! How the session stands towards strangers: who is banned or invited, and how its room is listed.

use serde::{Deserialize, Serialize};

use super::{BranchId, Index, Outcome};
use crate::base::{Arena, ByteColumn, Limits, PublicIdentity, Table};

/// What a session's list says of an identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Standing {
    /// It may join although the session is for the invited only. It is still screened.
    Invited,
    /// It loses its seat, and gets no other.
    Banned,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StandingRow {
    pub identity: PublicIdentity,
    /// `None` in a free row.
    pub standing: Option<Standing>,
    /// The branch that decided it, and by which entry.
    pub branch: BranchId,
    pub changed: Index,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Register<'m> {
    pub(super) rows: Table<'m, StandingRow>,
    /// By row of the roster's departures: the identity that may return under that id. Ids are too short to prove one.
    pub(super) dropped: Table<'m, Option<PublicIdentity>>,
    pub is_invite_only: bool,
    pub(super) listing: ByteColumn<'m>,
    /// Differs after anything that may have changed a row. It is no part of the agreed state.
    pub version: u32,
}

impl<'m> Register<'m> {
    pub const fn is_needed(limits: &Limits) -> bool {
        limits.has_identities() || limits.has_listing()
    }

    pub const fn memory(limits: &Limits) -> usize {
        if !Self::is_needed(limits) {
            return 0;
        }
        Table::<Self>::memory(1)
            + Table::<StandingRow>::memory(limits.identities as usize)
            + Table::<Option<PublicIdentity>>::memory(limits.members as usize)
            + ByteColumn::memory(1, limits.listing_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        let (rows, listing) =
            (arena.table(limits.identities.into()), ByteColumn::new(arena, 1, limits.listing_bytes.into()));
        let dropped = arena.table(limits.members.into());
        Register { rows, dropped, is_invite_only: false, listing, version: 0 }
    }

    pub(super) fn clear(&mut self) {
        self.rows.fill(StandingRow::default());
        self.dropped.fill(None);
        self.set_door(false, &[]);
    }

    pub(super) fn set_door(&mut self, is_invite_only: bool, listing: &[u8]) {
        (self.is_invite_only, self.version) = (is_invite_only, self.version.wrapping_add(1));
        self.listing.set(0, listing);
    }

    /// The room's code and tags; empty unless it is public.
    pub fn listing(&self) -> &[u8] {
        self.listing.get(0)
    }

    pub fn listed(&self) -> impl Iterator<Item = &StandingRow> + Clone {
        self.rows.iter().filter(|row| row.standing.is_some())
    }

    /// Whether an identity's row, listed or freed, has been written since an entry.
    #[cfg(feature = "identity")]
    pub fn has_changed_since(&self, identity: &PublicIdentity, since: Index) -> bool {
        self.rows.iter().any(|row| row.identity == *identity && row.changed > since)
    }

    pub fn standing(&self, identity: &PublicIdentity) -> Option<Standing> {
        self.listed().find(|row| row.identity == *identity)?.standing
    }

    /// Puts `new` in its identity's row, or else in a free one among the first `capacity`.
    pub(super) fn set(&mut self, new: StandingRow, capacity: u16) -> Outcome {
        self.version = self.version.wrapping_add(1);
        let mut rows = self.rows.iter().take(capacity.into());
        let own = rows.clone().position(|row| row.standing.is_some() && row.identity == new.identity);
        match own.or_else(|| rows.position(|row| row.standing.is_none())) {
            _ if own.is_none() && new.standing.is_none() => {}
            Some(at) => self.rows[at] = new,
            None => return Outcome::Full,
        }
        Outcome::Confirmed
    }
}
