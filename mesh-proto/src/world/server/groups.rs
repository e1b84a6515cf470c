//! Groups: clients that see and can message each other, however far apart they are.

use core::ops::Range;

use crate::base::{Arena, Directory, Error, Lists, Table};
use crate::link::LinkId;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Groups<'m> {
    /// Finds a group's row by the game's number for it.
    directory: Directory<'m>,
    /// `each` for every link, of which a client may use `room`; and listed by group.
    memberships: Table<'m, Option<u32>>,
    room: Table<'m, u8>,
    by_group: Lists<'m>,
    each: usize,
}

impl<'m> Groups<'m> {
    pub const fn memory(links: usize, each: usize, groups: usize) -> usize {
        Directory::memory(groups)
            + Table::<Option<u32>>::memory(links * each)
            + Table::<u8>::memory(links)
            + Lists::memory(groups, links * each)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize, each: usize, groups: usize, salt: u64) -> Self {
        let (directory, by_group) =
            (Directory::new(arena, groups, salt), Lists::new(arena, groups, links * each));
        Groups { directory, memberships: arena.table(links * each), room: arena.table(links), by_group, each }
    }

    /// Gives a link to a new client, which may be in `room` groups. The last client is in none.
    pub fn reset(&mut self, link: LinkId, room: u8) {
        debug_assert!(self.of(link).next().is_none());
        self.room[link.index()] = room;
    }

    pub fn find(&self, group: u32) -> Result<usize, Error> {
        self.directory.find(group.into()).ok_or(Error::UnknownGroup)
    }

    pub fn create(&mut self, group: u32) -> Result<(), Error> {
        self.find(group).ok().or_else(|| self.directory.insert(group.into())).map(drop).ok_or(Error::Full)
    }

    /// Frees the row of a group that has no members.
    pub fn delete(&mut self, row: usize) {
        debug_assert!(self.by_group.first(row).is_none());
        self.directory.remove(row);
    }

    fn rows(&self, link: LinkId) -> Range<usize> {
        link.index() * self.each..link.index() * self.each + usize::from(self.room[link.index()])
    }

    /// A client's membership of a group, or with `None` a free one.
    pub fn membership(&self, link: LinkId, group: Option<u32>) -> Option<usize> {
        self.rows(link).find(|&at| self.memberships[at] == group)
    }

    pub fn of(&self, link: LinkId) -> impl Iterator<Item = u32> + Clone {
        self.memberships[self.rows(link)].iter().flatten().copied()
    }

    pub fn shared(&self, link: LinkId, other: LinkId) -> impl Iterator<Item = u32> {
        self.of(link).filter(move |&group| self.of(other).any(|theirs| theirs == group))
    }

    /// The memberships of each group, listed by its row.
    pub fn by_group(&self) -> &Lists<'m> {
        &self.by_group
    }

    /// The client that has a membership.
    pub fn holder(&self, membership: usize) -> LinkId {
        LinkId((membership / self.each) as u16)
    }

    pub fn members(&self, row: usize) -> impl Iterator<Item = LinkId> + Clone {
        self.by_group.iter(row).map(|membership| self.holder(membership))
    }

    /// Fills a membership with the number of the group in `row`, or empties it.
    pub fn set(&mut self, membership: usize, row: usize, group: Option<u32>) {
        self.memberships[membership] = group;
        if group.is_some() { self.by_group.push(row, membership) } else { self.by_group.remove(membership) }
    }
}
