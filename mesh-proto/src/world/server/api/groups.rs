//! Creating groups, and choosing their members.

use crate::base::Error;
use crate::world::{ClientId, WorldServer};

impl WorldServer<'_> {
    /// Creates an empty group under a number of the game's choosing, unless it exists.
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of groups.
    pub fn create_group(&mut self, group: u32) -> Result<(), Error> {
        self.engine.state.groups.create(group)
    }

    /// Deletes a group.
    ///
    /// # Errors
    /// [`Error::UnknownGroup`].
    pub fn delete_group(&mut self, group: u32) -> Result<(), Error> {
        let (row, state) = (self.engine.state.groups.find(group)?, &mut self.engine.state);
        while let Some(membership) = state.groups.by_group().first(row) {
            state.set_membership(membership, row, None);
        }
        state.groups.delete(row);
        Ok(())
    }

    /// Adds a client to a group, unless it is in it. It leaves the group when it leaves the world.
    /// Members see each other's characters at any distance, and learn each other's addresses.
    ///
    /// # Errors
    /// [`Error::Full`] if the client is in as many groups as it may be, or if it or a member would
    /// share groups with `members` others; [`Error::UnknownGroup`] or [`Error::UnknownPeer`].
    pub fn add_to_group(&mut self, group: u32, client: ClientId) -> Result<(), Error> {
        let (row, link, state) =
            (self.engine.state.groups.find(group)?, self.link_of(client)?, &mut self.engine.state);
        if state.groups.membership(link, Some(group)).is_none() {
            // The client and each member that it shares no group with need a row for each other.
            let strangers = || {
                state.groups.members(row).filter(|&other| state.groups.shared(link, other).next().is_none())
            };
            let fits = state.contacts.can_group_with(link, strangers().count())
                && strangers().all(|other| state.contacts.can_group_with(other, 1));
            let free = state.groups.membership(link, None).filter(|_| fits).ok_or(Error::Full)?;
            state.set_membership(free, row, Some(group));
        }
        Ok(())
    }

    /// Takes a client out of a group, if it is in it.
    ///
    /// # Errors
    /// [`Error::UnknownGroup`] or [`Error::UnknownPeer`].
    pub fn remove_from_group(&mut self, group: u32, client: ClientId) -> Result<(), Error> {
        self.engine.state.groups.find(group)?;
        self.link_of(client).map(|link| self.engine.state.leave_group(link, group))
    }

    /// The groups that a client is in.
    pub fn groups_of(&self, client: ClientId) -> impl Iterator<Item = u32> {
        self.link_of(client).into_iter().flat_map(|link| self.engine.state.groups.of(link))
    }

    /// A group's members, if it exists.
    pub fn group(&self, group: u32) -> Option<impl Iterator<Item = ClientId>> {
        let (row, state) = (self.engine.state.groups.find(group).ok()?, &self.engine.state);
        Some(state.groups.members(row).map(|link| state.clients.get(link).id))
    }
}
