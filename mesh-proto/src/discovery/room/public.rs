//! What is said of a public room.

use serde::{Deserialize, Serialize};

use super::label::Label;
use crate::base::Secret;
use crate::ledger::Ledger;
use crate::link::LocalPeer;

/// A room that anyone may find. Its text is a stranger's: it has no control characters, and must still be escaped for
/// whatever shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "record", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct PublicRoom<'a> {
    /// What to pass to [`join_room`](crate::Session::join_room).
    pub code: &'a str,
    /// How many seats are taken.
    pub members: u8,
    /// How many seats there are.
    pub capacity: u8,
    /// Whether it is closed to newcomers, or for the invited only.
    pub closed: bool,
    /// Whether it has a key.
    pub locked: bool,
    /// Whether a joiner needs an identity.
    pub has_identities: bool,
    #[cfg_attr(feature = "record", serde(borrow))]
    label: Label<'a>,
}

impl<'a> PublicRoom<'a> {
    /// Its tags, as its host gave them.
    pub fn tags(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.label.tags()
    }

    /// How many may still join.
    pub fn free_seats(&self) -> u8 {
        if self.closed { 0 } else { self.capacity.saturating_sub(self.members) }
    }
}

/// A place in a rendezvous's list of rooms. A room that stays open is on exactly one page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Page(u32);

impl Page {
    /// Where a list starts.
    pub const FIRST: Page = Page(0);

    /// The page as a number.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The page that [`Self::to_bits`] gave this number for.
    pub const fn from_bits(bits: u32) -> Page {
        Page(bits)
    }
}

/// What a list shows of a room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Notice<'a> {
    pub suite: u8,
    pub members: u8,
    pub capacity: u8,
    pub closed: bool,
    pub label: &'a [u8],
}

impl<'a> Notice<'a> {
    /// `None` unless the session's room is public.
    pub fn of(local: &LocalPeer, ledger: &'a Ledger<'_>) -> Option<Notice<'a>> {
        Some(Notice {
            suite: local.suite,
            members: ledger.roster.taken.len() as u8,
            capacity: ledger.limits.members,
            closed: ledger.config.closed || ledger.is_invite_only(),
            label: Some(ledger.register()?.listing()).filter(|it| !it.is_empty())?,
        })
    }

    pub fn room(self) -> Option<PublicRoom<'a>> {
        let (Notice { members, capacity, closed, .. }, label) = (self, Label::parse(self.label)?);
        let (locked, has_identities) = LocalPeer::needs(self.suite);
        Some(PublicRoom { code: label.code(), members, capacity, closed, locked, has_identities, label })
    }
}

/// Which players a room is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Audience {
    pub application: [u8; 8],
    /// A hash of the key. Only the rendezvous sees it.
    pub key: [u8; 4],
}

impl Audience {
    pub fn of(local: &LocalPeer, key: &Secret) -> Audience {
        Audience { application: local.application, key: key.derive(&[b"audience", &local.application]) }
    }
}
