//! Groups: clients that see and can message each other, however far apart they are.

use super::WorldServer;
use super::state::State;
use crate::base::Error;
use crate::link::{LinkId, Notice};
use crate::world::ClientId;

impl State<'_> {
    pub(super) fn groups_of(&self, link: LinkId) -> impl Iterator<Item = u32> + Clone {
        self.memberships[self.memberships_of(link)].iter().flatten().copied()
    }

    pub(super) fn shared_groups(&self, link: LinkId, other: LinkId) -> impl Iterator<Item = u32> {
        self.groups_of(link).filter(move |&group| self.groups_of(other).any(|theirs| theirs == group))
    }

    /// The client that has this row of `memberships`.
    pub(super) fn holder(&self, membership: usize) -> LinkId {
        LinkId((membership / usize::from(self.terms.groups)) as u16)
    }

    fn mates(&self, link: LinkId) -> usize {
        self.contacts[self.contacts_of(link)].iter().filter(|contact| contact.grouped).count()
    }

    /// Whether a client and the members of a group all have rows for each other.
    fn fits(&self, link: LinkId, group: usize) -> bool {
        let has_rows =
            |link: LinkId, more: usize| self.mates(link) + more <= self.room_for_contacts(link).len();
        let members = self.members.iter(group).map(|membership| self.holder(membership));
        let mut strangers = members.filter(|&other| self.shared_groups(link, other).next().is_none());
        has_rows(link, strangers.clone().count()) && strangers.all(|other| has_rows(other, 1))
    }

    /// Brings two clients' rows for each other into line with the groups that they share.
    fn regroup(&mut self, link: LinkId, other: LinkId) {
        let grouped = self.shared_groups(link, other).next().is_some();
        for end in [link, other] {
            // A viewer that is served directly makes way, since the server can carry it.
            if grouped
                && self.contact(link, other).is_none()
                && !self.has_room_for_contact(end)
                && let Some(at) = self.contacts_of(end).find(|&at| !self.contacts[at].grouped)
            {
                self.untie(end, self.contacts[at].other);
            }
        }
        for (link, other) in [(link, other), (other, link)] {
            if let Some(at) = self.tie(link, other) {
                self.contacts[at].grouped = grouped;
                self.owe_contact(link, at);
            }
        }
        self.untie_if_idle(link, other);
    }

    /// Fills or empties one of a client's memberships, which is of the group in row `group`.
    fn set_membership(&mut self, membership: usize, group: usize, name: Option<u32>) {
        let link = self.holder(membership);
        self.memberships[membership] = name;
        self.members.remove(membership);
        let mut next = self.members.first(group);
        while let Some(theirs) = next {
            self.regroup(link, self.holder(theirs));
            next = self.members.after(theirs);
        }
        if name.is_some() {
            self.members.push(group, membership);
        }
        self.clients[link.index()].status = Notice::Owed;
        self.waking.push(0, link.index());
    }

    pub(super) fn leave_groups(&mut self, link: LinkId) {
        for membership in self.memberships_of(link) {
            if let Some(group) = self.memberships[membership].and_then(|name| self.groups.find(name.into())) {
                self.set_membership(membership, group, None);
            }
        }
    }
}

impl WorldServer<'_> {
    pub(super) fn group_row(&self, group: u32) -> Result<usize, Error> {
        self.engine.state.groups.find(group.into()).ok_or(Error::UnknownGroup)
    }

    /// Creates an empty group under a number of the game's choosing, unless it exists.
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of groups.
    pub fn create_group(&mut self, group: u32) -> Result<(), Error> {
        let groups = &mut self.engine.state.groups;
        groups.find(group.into()).or_else(|| groups.insert(group.into())).map(|_| ()).ok_or(Error::Full)
    }

    /// Deletes a group.
    ///
    /// # Errors
    /// [`Error::UnknownGroup`].
    pub fn delete_group(&mut self, group: u32) -> Result<(), Error> {
        let (row, state) = (self.group_row(group)?, &mut self.engine.state);
        while let Some(membership) = state.members.first(row) {
            state.set_membership(membership, row, None);
        }
        state.groups.remove(row);
        Ok(())
    }

    /// Adds a client to a group, unless it is in it. It leaves the group when it leaves the world.
    /// Members see each other's characters at any distance, and learn each other's addresses.
    ///
    /// # Errors
    /// [`Error::Full`] if the client is in as many groups as it may be, or if it or a member would
    /// share groups with `members` others; [`Error::UnknownGroup`] or [`Error::UnknownPeer`].
    pub fn add_to_group(&mut self, group: u32, client: ClientId) -> Result<(), Error> {
        let (row, link, state) = (self.group_row(group)?, self.link_of(client)?, &mut self.engine.state);
        if state.groups_of(link).all(|name| name != group) {
            let free = state.memberships_of(link).find(|&at| state.memberships[at].is_none());
            state.set_membership(
                free.filter(|_| state.fits(link, row)).ok_or(Error::Full)?,
                row,
                Some(group),
            );
        }
        Ok(())
    }

    /// Takes a client out of a group, if it is in it.
    ///
    /// # Errors
    /// [`Error::UnknownGroup`] or [`Error::UnknownPeer`].
    pub fn remove_from_group(&mut self, group: u32, client: ClientId) -> Result<(), Error> {
        let (row, link, state) = (self.group_row(group)?, self.link_of(client)?, &mut self.engine.state);
        if let Some(membership) = state.memberships_of(link).find(|&at| state.memberships[at] == Some(group))
        {
            state.set_membership(membership, row, None);
        }
        Ok(())
    }

    /// The groups that a client is in.
    pub fn groups_of(&self, client: ClientId) -> impl Iterator<Item = u32> {
        self.link_of(client).into_iter().flat_map(|link| self.engine.state.groups_of(link))
    }

    /// A group's members, if it exists.
    pub fn group(&self, group: u32) -> Option<impl Iterator<Item = ClientId>> {
        let (row, state) = (self.group_row(group).ok()?, &self.engine.state);
        Some(state.members.iter(row).map(|membership| state.clients[state.holder(membership).index()].id))
    }
}
