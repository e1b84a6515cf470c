//! Creating groups, and choosing their members.
//!
//! With several servers, a group exists for as long as it has members, and these calls reach clients on any of them.

use crate::base::Error;
#[cfg(feature = "cluster")]
use crate::world::server::cluster::{Addressee, Deed};
use crate::world::{ClientId, WorldServer};

impl WorldServer<'_> {
    /// Creates an empty group under a number of the game's choosing, unless it exists. With several servers every group does.
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of groups.
    pub fn create_group(&mut self, group: u32) -> Result<(), Error> {
        if self.engine.state.world.is_spread() {
            Ok(())
        } else {
            self.engine.state.world.groups.create(group)
        }
    }

    /// Deletes a group.
    ///
    /// # Errors
    /// [`Error::UnknownGroup`].
    pub fn delete_group(&mut self, group: u32) -> Result<(), Error> {
        #[cfg(feature = "cluster")]
        if self.engine.state.world.is_spread() {
            return self.post(Addressee::Group(group), Deed::Part(group), &[]);
        }
        let (row, state) = (self.engine.state.world.groups.find(group)?, &mut self.engine.state.world);
        while let Some(membership) = state.groups.by_group().first(row) {
            state.set_membership(membership, row, None);
        }
        state.groups.delete(row);
        Ok(())
    }

    /// Adds a client to a group, unless it is in it. It leaves the group when it leaves the world.
    /// Members see each other's characters at any distance, and learn each other's addresses.
    ///
    /// Another server's client is added there a moment later, if it then fits.
    ///
    /// # Errors
    /// [`Error::Full`] if the client is in as many groups as it may be, or if it or a member would
    /// share groups with `members` others; [`Error::UnknownGroup`] or [`Error::UnknownPeer`].
    pub fn add_to_group(&mut self, group: u32, client: ClientId) -> Result<(), Error> {
        #[cfg(feature = "cluster")]
        if self.is_distant(client) {
            return self.post(Addressee::client(client), Deed::Join(group), &[]);
        }
        let link = self.check_group(group).and_then(|()| self.link_of(client))?;
        self.engine.state.world.join_group(link, group)
    }

    fn check_group(&self, group: u32) -> Result<(), Error> {
        if self.engine.state.world.is_spread() {
            Ok(())
        } else {
            self.engine.state.world.groups.find(group).map(drop)
        }
    }

    /// Takes a client out of a group, if it is in it.
    ///
    /// # Errors
    /// [`Error::UnknownGroup`] or [`Error::UnknownPeer`].
    pub fn remove_from_group(&mut self, group: u32, client: ClientId) -> Result<(), Error> {
        #[cfg(feature = "cluster")]
        if self.is_distant(client) {
            return self.post(Addressee::client(client), Deed::Part(group), &[]);
        }
        self.check_group(group)?;
        self.link_of(client).map(|link| self.engine.state.world.leave_group(link, group))
    }

    /// The groups that a client is in.
    pub fn groups_of(&self, client: ClientId) -> impl Iterator<Item = u32> {
        let groups =
            self.link_of(client).into_iter().flat_map(|link| self.engine.state.world.groups.of(link));
        #[cfg(feature = "cluster")]
        let groups = groups
            .chain(self.shift().and_then(|it| it.distant_groups(client)).into_iter().flatten().copied());
        groups
    }

    /// A group's members, if it exists.
    pub fn group(&self, group: u32) -> Option<impl Iterator<Item = ClientId>> {
        let state = self.check_group(group).map(|()| &self.engine.state.world).ok()?;
        let links = state.groups.find(group).into_iter().flat_map(|row| state.groups.members(row));
        let members =
            links.filter(|&link| state.clients.is_member(link)).map(|link| state.clients.get(link).id);
        #[cfg(feature = "cluster")]
        let members = members.chain(self.shift().into_iter().flat_map(move |it| it.distant_members(group)));
        Some(members)
    }
}
