//! Spawning, moving and viewing entities.

use core::time::Duration;

use crate::base::{Error, PeerId};
use crate::ledger::{EntityId, Op, Spawn};
use crate::log::{Index, WriteId};
use crate::motion::{Motion, Pose, Update, Viewing, Viewpoint};
use crate::session::Session;

/// One entity, as this member sees it now.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Entity<'a> {
    /// Its id.
    pub id: EntityId,
    /// Its owner.
    pub owner: PeerId,
    /// What it is. Empty until its spawn is confirmed.
    pub data: &'a [u8],
    /// Where to show it; `None` until its first update has arrived.
    pub pose: Option<Pose>,
}

impl Session<'_> {
    /// Spawns an entity. Its id can be moved and sampled at once; the other members see it when
    /// the spawn is confirmed, or else this one gets [`Event::SpawnFailed`](crate::Event::SpawnFailed).
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of entities or of writes; [`Error::TooLarge`];
    /// [`Error::NotFinite`] or [`Error::OutOfRange`] for the tuning or the motion;
    /// [`Error::NotInSession`].
    pub fn spawn(&mut self, spawn: Spawn<'_>) -> Result<EntityId, Error> {
        let Spawn { motion, data, tuning, tenure } = spawn;
        self.require_member()?;
        let limits = *self.limits();
        spawn.check(&limits)?;
        // Each member starts from its own part of the table, so that two seldom pick the same row.
        let home =
            self.state.seating.slot.index() * usize::from(limits.entities) / usize::from(limits.members);
        let row = self.state.free_row(home).ok_or(Error::Full)?;
        let serial =
            self.state.tracks.serial.unwrap_or(u64::from_le_bytes(self.id().to_bytes())).wrapping_add(1);
        let entity = EntityId::new(row, serial);
        self.propose(&Op::Spawn { entity, tenure, tuning, data })?;
        let tracks = &mut self.state.tracks;
        tracks.serial = Some(serial);
        tracks.reset(row, Some(entity), tuning, Index::ZERO);
        (tracks.rows[row].unconfirmed, tracks.rows[row].ours) = (true, true);
        self.drive(entity, &motion, true)?;
        Ok(entity)
    }

    fn row_of(&self, entity: EntityId) -> Result<usize, Error> {
        self.require_member()?;
        self.state.tracks.find(entity).ok_or(Error::UnknownEntity)
    }

    fn own_row(&self, entity: EntityId) -> Result<usize, Error> {
        self.row_of(entity)
            .and_then(|row| if self.state.tracks.rows[row].ours { Ok(row) } else { Err(Error::NotOwner) })
    }

    fn drive(&mut self, entity: EntityId, motion: &Motion, teleport: bool) -> Result<(), Error> {
        let (row, now, state) = (self.own_row(entity)?, self.now(), &mut self.state);
        let (time, others) = (state.session_time(), state.others());
        let (tracked, samples) = state.tracks.row_mut(row);
        motion.check(&tracked.tuning)?;
        let need = tracked.track.drive(samples, motion, teleport, &tracked.tuning, time);
        state.due.motion =
            state.due.motion.min(now + tracked.track.beat_at(samples, &tracked.tuning).since(time));
        state.due.any = state.due.any.min(state.due.motion);
        if let Some(need) = need {
            state.tracks.owe(row, others, need);
            state.due.motion_now();
        }
        Ok(())
    }

    /// Reports where an entity that this member owns is now. Call it every frame: an update is sent
    /// only when the viewers' guess has gone wrong.
    ///
    /// # Errors
    /// [`Error::NotFinite`], [`Error::OutOfRange`], [`Error::NotOwner`], [`Error::UnknownEntity`] or
    /// [`Error::NotInSession`].
    pub fn move_entity(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        self.drive(entity, &motion, false)
    }

    /// Moves an entity so that viewers snap to the new place. It is at rest there, unless `motion`
    /// gives it a velocity.
    ///
    /// # Errors
    /// As [`Self::move_entity`].
    pub fn teleport(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        self.drive(entity, &motion, true)
    }

    /// Removes an entity, as its owner or as host.
    ///
    /// # Errors
    /// [`Error::NotOwner`], [`Error::UnknownEntity`], [`Error::Full`] or [`Error::NotInSession`].
    pub fn despawn(&mut self, entity: EntityId) -> Result<WriteId, Error> {
        if self.is_host() { self.row_of(entity) } else { self.own_row(entity) }?;
        self.propose(&Op::Despawn(entity))
    }

    /// Gives an entity to another member. Go on moving it until `OwnerChanged`. It conflicts for an
    /// entity that belongs to the host role.
    ///
    /// # Errors
    /// As [`Self::despawn`], or [`Error::UnknownPeer`].
    pub fn give(&mut self, entity: EntityId, to: PeerId) -> Result<WriteId, Error> {
        self.own_row(entity)?;
        self.seat_of_other(to)?;
        self.propose(&Op::Give { entity, to })
    }

    /// Takes an entity from its owner. Of several members that claim it from the same owner,
    /// exactly one is confirmed. Carry on from [`Self::pose`], and viewers see no jump.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`], [`Error::Full`] or [`Error::NotInSession`].
    pub fn claim(&mut self, entity: EntityId) -> Result<WriteId, Error> {
        let granted = self.state.tracks.rows[self.row_of(entity)?].changed;
        self.propose(&Op::Claim { entity, granted })
    }

    fn viewpoint(&self) -> Viewpoint {
        self.state.tracks.viewpoint(self.state.session_time())
    }

    fn entity_in(&self, row: usize, view: &Viewpoint) -> Option<Entity<'_>> {
        let (tracks, ledger) = (&self.state.tracks, &self.state.ledger);
        let (tracked, id) = (&tracks.rows[row], tracks.rows[row].id?);
        let (owner, data) = match tracked.unconfirmed {
            true => (self.id(), &[][..]),
            false => (ledger.roster.id(ledger.entities.rows[row].owner)?, ledger.entities.data.get(row)),
        };
        Some(Entity { id, owner, data, pose: tracked.track.pose(tracks.samples(row), &tracked.tuning, view) })
    }

    /// Every entity, with where to show it now.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        let view = self.viewpoint();
        (0..self.state.tracks.rows.len()).filter_map(move |row| self.entity_in(row, &view))
    }

    /// One entity, with where to show it now.
    pub fn entity(&self, entity: EntityId) -> Option<Entity<'_>> {
        self.entity_in(self.row_of(entity).ok()?, &self.viewpoint())
    }

    /// Where to show an entity now; `None` if there is none, or until its first update has arrived.
    pub fn pose(&self, entity: EntityId) -> Option<Pose> {
        self.entity(entity)?.pose
    }

    /// An entity's last update as it was sent, with no extrapolation or blending.
    pub fn last_update(&self, entity: EntityId) -> Option<Update> {
        let (row, tracks) = (self.row_of(entity).ok()?, &self.state.tracks);
        tracks.rows[row].track.update(
            tracks.samples(row),
            &tracks.rows[row].tuning,
            self.state.session_time(),
        )
    }

    /// Changes how other members' entities are shown.
    pub fn set_viewing(&mut self, viewing: Viewing) {
        self.state.tracks.viewing = viewing;
    }

    /// How far behind session time other members' entities are shown; zero when extrapolating.
    pub fn view_delay(&self) -> Duration {
        self.viewpoint().delay().into()
    }
}
