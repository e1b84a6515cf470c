//! Every entity of the world: who owns it, and where it is.

use core::time::Duration;

use super::WorldServer;
use super::state::{FREE, MOVED, State};
use crate::base::{Error, Span};
use crate::ledger::{EntityId, Spawn, Tenure};
use crate::link::LinkId;
use crate::motion::{Lateness, Motion, Pose, Sample, Track, Tuning, Update, Viewing, Viewpoint};
use crate::wire::decode_prefix;

use crate::world::frames::{Epoch, read_sample};
use crate::world::{ClientId, WorldEntity};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Body {
    /// `None` in a free row.
    pub id: Option<EntityId>,
    pub owner: Option<LinkId>,
    pub epoch: Epoch,
    tenure: Tenure,
    pub tuning: Tuning,
    track: Track,
    pub sample: [Sample; 1],
    /// How much viewers need the latest sample, until they are owed it.
    pub need: f32,
}

impl State<'_> {
    /// The server does not draw, so it takes each update as it comes.
    fn viewpoint(&self) -> Viewpoint {
        Lateness::default().viewpoint(self.time(), Viewing::Extrapolate { blend: Duration::ZERO })
    }

    fn pose(&self, row: usize) -> Option<Pose> {
        let body = &self.bodies[row];
        body.track.pose(&body.sample, &body.tuning, &self.viewpoint())
    }

    fn note_need(&mut self, row: usize, need: Option<f32>) {
        if let Some(need) = need {
            self.bodies[row].need = self.bodies[row].need.max(need);
            self.chores.push(MOVED, row);
        }
    }

    /// Sends the heartbeat of one of the server's own, and moves any entity to its present cell.
    pub(super) fn tend_entity(&mut self, row: usize) {
        if self.bodies[row].id.is_none() {
            return;
        }
        let (now, body) = (self.time(), &mut self.bodies[row]);
        if body.track.is_driven() && now >= body.track.beat_at(&body.sample, &body.tuning) {
            let need = body.track.beat(&mut body.sample, &body.tuning, now);
            self.note_need(row, Some(need));
        }
        if let Some(pose) = self.pose(row) {
            self.grid.place(row, pose.position.map(|axis| axis as f32));
        }
    }

    /// Takes an update from a client, which can only be about its own character.
    pub(super) fn on_move(&mut self, link: LinkId, body: &[u8]) -> Option<()> {
        let ((epoch, _), rest) = decode_prefix::<(Epoch, u16)>(body)?;
        let (view, sample) = (self.viewpoint(), read_sample(rest, self.time())?);
        let Some(row) = self.clients[link.index()].character.map(usize::from) else { return Some(()) };
        let body = &mut self.bodies[row];
        if epoch == body.epoch && sample.time > body.sample[0].time {
            let need = body.track.surprise(&body.sample, &sample, &body.tuning);
            body.track.receive(&mut body.sample, sample, &body.tuning, &view);
            self.note_need(row, Some(need));
        }
        Some(())
    }

    fn drive(&mut self, row: usize, motion: &Motion, teleport: bool) {
        let (now, body) = (self.time(), &mut self.bodies[row]);
        let need = body.track.drive(&mut body.sample, motion, teleport, &body.tuning, now);
        self.note_need(row, need);
    }

    /// An owner that stamps its updates far ahead shuts out its own, but nobody else's.
    fn rewind(&mut self, row: usize) {
        let (now, body) = (self.time(), &mut self.bodies[row]);
        if body.sample[0].time > now + Span::millis(100) {
            body.track.restart(&mut body.sample, now);
        }
    }

    /// Starts a new epoch, in which only `owner` moves the entity, and tells its viewers.
    fn grant(&mut self, row: usize, owner: Option<LinkId>) {
        self.rewind(row);
        self.retell(row);
        let view = self.viewpoint();
        self.epoch.0 += 1;
        let body = &mut self.bodies[row];
        if let Some(former) = core::mem::replace(&mut body.owner, owner) {
            self.clients[former.index()].character = None;
        }
        body.epoch = self.epoch;
        if let Some(owner) = owner {
            body.track.release(&body.sample, &body.tuning, &view);
            self.clients[owner.index()].character = Some(row as u16);
            self.show_own(owner, row);
        }
        self.tend_entity(row);
    }

    fn despawn(&mut self, row: usize) {
        while let Some(view) = self.viewers.first(row) {
            self.hide(view);
        }
        if let Some(owner) = core::mem::take(&mut self.bodies[row]).owner {
            self.clients[owner.index()].character = None;
        }
        self.grid.remove(row);
        self.chores.push(FREE, row);
    }

    pub(super) fn abandon_character(&mut self, link: LinkId) {
        match self.clients[link.index()].character.map(usize::from) {
            Some(row) if self.bodies[row].tenure == Tenure::Owner => self.despawn(row),
            Some(row) => self.grant(row, None),
            None => {}
        }
    }

    pub(super) fn entity_in(&self, row: usize) -> Option<WorldEntity<'_>> {
        let owner = self.bodies[row].owner.map(|link| self.clients[link.index()].id);
        Some(WorldEntity { id: self.bodies[row].id?, owner, data: self.data.get(row), pose: self.pose(row)? })
    }
}

impl WorldServer<'_> {
    pub(super) fn row_of(&self, entity: EntityId) -> Result<usize, Error> {
        let (bodies, row) = (&self.engine.state.bodies, usize::from(entity.to_bits() as u16));
        bodies.get(row).filter(|body| body.id == Some(entity)).map(|_| row).ok_or(Error::UnknownEntity)
    }

    /// The link of a client that is to own `row`.
    fn heir(&self, owner: Option<ClientId>, row: usize, tenure: Tenure) -> Result<Option<LinkId>, Error> {
        let Some(link) = owner.map(|client| self.link_of(client)).transpose()? else { return Ok(None) };
        match self.engine.state.clients[link.index()].character {
            Some(other) if usize::from(other) != row => Err(Error::HasCharacter),
            _ if tenure == Tenure::Host => Err(Error::NotOwner),
            _ => Ok(Some(link)),
        }
    }

    /// Spawns a client's character, or with `None` an entity of the server's own.
    ///
    /// When its owner leaves, a character with [`Tenure::Owner`] goes too, and one with
    /// [`Tenure::Session`] passes to the server. One with [`Tenure::Host`] is always the server's.
    ///
    /// # Errors
    /// [`Error::Full`] at the limit of entities; [`Error::TooLarge`]; [`Error::NotFinite`] or
    /// [`Error::OutOfRange`] for the tuning or the motion; and those of [`Self::give`].
    pub fn spawn(&mut self, owner: Option<ClientId>, spawn: Spawn<'_>) -> Result<EntityId, Error> {
        let Spawn { motion, data, tuning, tenure } = spawn;
        spawn.check(self.limits())?;
        let row = self.engine.state.chores.first(FREE).ok_or(Error::Full)?;
        let (owner, state) = (self.heir(owner, row, tenure)?, &mut self.engine.state);
        let id = EntityId::new(row, state.epoch.0 + 1);
        state.chores.remove(row);
        state.bodies[row] = Body { id: Some(id), tenure, tuning, ..Body::default() };
        state.data.set(row, data);
        state.drive(row, &motion, true);
        state.grant(row, owner);
        Ok(id)
    }

    /// Removes an entity, whoever owns it.
    ///
    /// # Errors
    /// [`Error::UnknownEntity`].
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), Error> {
        self.row_of(entity).map(|row| self.engine.state.despawn(row))
    }

    /// Makes an entity a client's character, or with `None` the server's own. From now on, updates from
    /// its former owner are ignored.
    ///
    /// # Errors
    /// [`Error::HasCharacter`], since a client has only one; [`Error::NotOwner`] for an entity with
    /// [`Tenure::Host`]; [`Error::UnknownEntity`] or [`Error::UnknownPeer`].
    pub fn give(&mut self, entity: EntityId, owner: Option<ClientId>) -> Result<(), Error> {
        let row = self.row_of(entity)?;
        let Body { tenure, owner: former, .. } = self.engine.state.bodies[row];
        let owner = self.heir(owner, row, tenure)?;
        if owner != former {
            self.engine.state.grant(row, owner);
        }
        Ok(())
    }

    /// Reports where one of the server's own entities is now. Call it every tick: an update is sent
    /// only when the viewers' guess has gone wrong.
    ///
    /// # Errors
    /// [`Error::NotFinite`], [`Error::OutOfRange`], [`Error::NotOwner`] or [`Error::UnknownEntity`].
    pub fn move_entity(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        let (row, state) = (self.row_of(entity)?, &mut self.engine.state);
        if state.bodies[row].owner.is_some() {
            return Err(Error::NotOwner);
        }
        motion.check(&state.bodies[row].tuning)?;
        state.drive(row, &motion, false);
        Ok(())
    }

    /// Puts any entity somewhere, so that viewers snap to it. A client that owns it gets
    /// [`Placed`](crate::world::ClientEvent::Placed), and what it sent before then is ignored.
    ///
    /// # Errors
    /// [`Error::NotFinite`], [`Error::OutOfRange`] or [`Error::UnknownEntity`].
    pub fn teleport(&mut self, entity: EntityId, motion: Motion) -> Result<(), Error> {
        let (row, state) = (self.row_of(entity)?, &mut self.engine.state);
        motion.check(&state.bodies[row].tuning)?;
        state.rewind(row);
        state.drive(row, &motion, true);
        match state.bodies[row].owner {
            Some(owner) => state.grant(row, Some(owner)),
            None => state.tend_entity(row),
        }
        Ok(())
    }

    /// Every entity, with where it is now.
    pub fn entities(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        (0..self.engine.state.bodies.len()).filter_map(|row| self.engine.state.entity_in(row))
    }

    /// One entity, with where it is now.
    pub fn entity(&self, entity: EntityId) -> Option<WorldEntity<'_>> {
        self.engine.state.entity_in(self.row_of(entity).ok()?)
    }

    /// An entity's last update as it was sent, with no extrapolation.
    pub fn last_update(&self, entity: EntityId) -> Option<Update> {
        let body = &self.engine.state.bodies[self.row_of(entity).ok()?];
        body.track.update(&body.sample, &body.tuning, self.time())
    }

    /// A client's character.
    pub fn character(&self, client: ClientId) -> Option<EntityId> {
        let state = &self.engine.state;
        state.bodies[usize::from(state.clients[self.link_of(client).ok()?.index()].character?)].id
    }
}
