//! Changes to a server's own tables that only other servers cause.
//!
//! A *mate* is another server's client that shares a group with one of ours. It has a link with no connection, so that groups
//! and contacts treat it like any other, and nothing changes for the rest of its group when it comes or goes.

use alloc::vec::Vec;

use super::record::{EntityRecord, Field, Papers, sample_bytes};
use crate::base::SessionTime;
use crate::link::LinkId;
use crate::motion::{Motion, Track, Tuning, read_sample};
use crate::replication::{ATTACHMENT, Record};
use crate::world::frames::{ClientLimits, GroupList, OwnerEpoch};
use crate::world::server::sharing::Home;
use crate::world::server::state::State;

impl State<'_> {
    pub(super) fn field(&self, row: usize, field: usize) -> Option<Field> {
        let components = &self.extras.as_ref()?.details.components;
        Some(Field {
            number: field as u8,
            version: components.version(row, field),
            value: components.get(row, field)?.into(),
        })
    }

    /// For a checkpoint, an entity is on no other, and is described as it is now.
    pub(super) fn describe(&self, row: usize, papers: Papers, is_checkpoint: bool) -> Option<EntityRecord> {
        let (tracks, time) = (self.entities.tracks(), self.time());
        let (body, tuning) = (&tracks[row], tracks.tuning(row));
        let (sample, time) = match is_checkpoint {
            true => (
                Track::first_sample(
                    &Motion::from(self.entities.pose(row, time)?),
                    &tuning,
                    SessionTime::ZERO,
                ),
                SessionTime::ZERO,
            ),
            false => (*tracks.latest(row)?, time),
        };
        let written = self.extras.iter().flat_map(|it| it.details.components.written(row));
        let fields = written.filter(|&field| !is_checkpoint || field != ATTACHMENT);
        Some(EntityRecord {
            id: body.id?,
            papers,
            epoch: body.epoch,
            owner: body.owner_id(&self.clients),
            tenure: body.tenure,
            tuning: Some(tuning).filter(|&it| it != Tuning::DEFAULT),
            data: self.entities.data(row).into(),
            sample: sample_bytes(&sample, time, &mut [0; 96]).into(),
            fields: fields.filter_map(|field| self.field(row, field)).collect(),
        })
    }

    /// Takes a field that another server has, for its viewers here. The game is not told.
    pub(super) fn merge(&mut self, row: usize, field: &Field) -> Option<()> {
        let record = Record { name: 0, field: field.number, version: field.version, value: &field.value };
        let (time, extras) =
            (self.time(), self.extras.as_mut().filter(|_| record.fits(&self.config.limits))?);
        if extras.details.merge(self.entities.tracks(), row, &record, time) {
            extras.details.components.mark_reported(row);
            extras.spread((row, field.number.into()), None, (&self.views, &mut self.pacer));
        }
        Some(())
    }

    fn row_for(&mut self, record: &EntityRecord, home: Home) -> Option<usize> {
        let tuning = Some(record.tuning.unwrap_or_default()).filter(|it| it.check().is_ok())?;
        self.entities
            .find(record.id)
            .ok()
            .or_else(|| self.entities.install(record.id, home, (record.tenure, tuning), &record.data))
    }

    /// Makes an entity as another server has it, in the row of any copy that there is.
    pub(super) fn put(&mut self, record: &EntityRecord, home: Home, owner: Option<LinkId>) -> Option<usize> {
        let time = self.time();
        let (sample, row) =
            read_sample(&record.sample, time).and_then(|it| Some((it, self.row_for(record, home)?)))?;
        if self.entities.tracks()[row].epoch != record.epoch {
            self.entities.rewind(row, time);
        }
        self.entities.receive(row, sample, time);
        self.rehome(row, home, owner, record.epoch);
        record.fields.iter().for_each(|field| _ = self.merge(row, field));
        Some(row)
    }

    /// Makes an entity from its checkpoint. A character stands still, and its client is told `Placed`.
    pub(super) fn restore(&mut self, record: &EntityRecord, owner: Option<LinkId>) -> Option<usize> {
        let (sample, row) = read_sample(&record.sample, SessionTime::ZERO)
            .and_then(|it| Some((it, self.row_for(record, Home::Here)?)))?;
        let pose = sample.pose(&self.entities.tracks().tuning(row));
        self.entities.drive(
            row,
            &Motion::from(if record.owner.is_some() { pose.halted() } else { pose }),
            true,
            self.time(),
        );
        self.grant(row, owner);
        record.fields.iter().for_each(|field| _ = self.merge(row, field));
        Some(row)
    }

    /// Changes where an entity is kept. Its viewers are only told if its epoch is new.
    pub(super) fn rehome(&mut self, row: usize, home: Home, owner: Option<LinkId>, epoch: OwnerEpoch) {
        if self.entities.tracks()[row].epoch != epoch {
            self.resend_views(row, true);
        }
        self.entities.rehome(row, (home, owner, epoch), self.time());
        let (id, is_driven_here) = (self.entities.tracks()[row].id, home == Home::Here && owner.is_none());
        self.extras.iter_mut().for_each(|extras| _ = extras.details.assign(row, id, epoch.0, is_driven_here));
    }

    /// Empties a client's views, and gives them this much room.
    pub(super) fn clear_views(&mut self, link: LinkId, room: u16) {
        for view in self.views.rows(link) {
            self.views.get(view).shown.then(|| self.resend_view(view, false));
        }
        self.views.reset(link, room);
        self.extras.iter_mut().for_each(|extras| extras.forgive(link));
    }

    pub(super) fn set_groups(&mut self, link: LinkId, groups: &[u32]) {
        let former: GroupList = self.groups.of(link).filter(|group| !groups.contains(group)).collect();
        former.into_iter().for_each(|group| self.leave_group(link, group));
        for &group in groups {
            if self.groups.membership(link, Some(group)).is_none()
                && let Some(free) = self.groups.membership(link, None)
                && let Ok(row) = self.groups.create(group).and_then(|()| self.groups.find(group))
            {
                self.set_membership(free, row, Some(group));
            }
        }
    }

    /// Whether any client of ours is in one of these groups.
    pub(super) fn hosts_any(&self, groups: &[u32]) -> bool {
        let mut rows = groups.iter().filter_map(|&group| self.groups.find(group).ok());
        rows.any(|row| self.groups.members(row).any(|link| self.clients.is_member(link)))
    }

    pub(super) fn unmate(&mut self, link: LinkId) {
        if self.clients.take_mate(link) {
            self.part_from_all(link);
        }
    }

    /// What we can grant a client that another server has `granted` this.
    pub(super) fn regrant(&self, granted: ClientLimits) -> Option<ClientLimits> {
        ClientLimits::of(&self.config.limits).granted_to(granted).ok()
    }

    /// A member is on a new connection, which knows nothing of our tables.
    pub(super) fn readmit(&mut self, link: LinkId, has_lost_messages: bool) {
        let eye = self.views.fixed_eye(link);
        self.clear_views(link, self.clients.granted(link).views);
        self.views.look_from(link, eye);
        self.contacts.restart(link);
        self.clients.readmit(link, has_lost_messages);
        *self.pacer.pending(link) = Default::default();
        self.pacer.on_row_changed(link);
        self.pacer.on_status_changed(link);
        self.entities
            .character(link)
            .into_iter()
            .for_each(|row| self.views.show_own(link, row, &mut self.pacer));
        (!self.config.custom_rule).then(|| self.update_sight(link, &mut None));
    }

    pub(super) fn groups_of(&self, link: LinkId) -> Vec<u32> {
        self.groups.of(link).collect()
    }
}
