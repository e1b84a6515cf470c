//! The entities that the server shows this client.

use super::WorldClient;
use super::character::Character;
use super::state::State;
use crate::base::Error;
use crate::ledger::EntityId;
use crate::link::Newest;
use crate::motion::{Pose, Sample, Track, Tuning, Update, Updates, Viewing, Viewpoint};
use crate::wire::decode_prefix;
use crate::world::frames::{Epoch, Shown, read_sample};
use crate::world::{ClientId, WorldEntity};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    /// `None` in an empty row.
    pub id: Option<EntityId>,
    pub owner: Option<ClientId>,
    pub epoch: Epoch,
    pub tuning: Tuning,
    pub track: Track,
    /// The last packet that set the row. Updates in earlier ones are about something else.
    newest: Newest,
    /// The entity and the owner that the game last heard of in this row, and whether it has since gone.
    pub reported: Option<(EntityId, Option<ClientId>)>,
    pub gone: bool,
}

impl State<'_> {
    pub(super) fn viewpoint(&self) -> Viewpoint {
        self.lateness.viewpoint(self.time(), self.viewing)
    }

    pub(super) fn samples(&self, slot: usize) -> &[Sample] {
        &self.samples[slot * usize::from(self.capacity.history)..][..self.capacity.history.into()]
    }

    pub(super) fn view_mut(&mut self, slot: usize) -> (&mut View, &mut [Sample]) {
        let history = usize::from(self.capacity.history);
        (&mut self.views[slot], &mut self.samples[slot * history..][..history])
    }

    pub(super) fn on_view(&mut self, number: u64, body: &[u8]) -> Option<()> {
        let ((slot, shown), rest) = decode_prefix::<(u16, Option<Shown<'_>>)>(body)?;
        let (slot, viewpoint) = (usize::from(slot), self.viewpoint());
        let sound = |it: &Shown<'_>| {
            it.data.len() <= self.limits.spawn_bytes.into() && it.tuning.is_none_or(|it| it.check().is_ok())
        };
        let shown = match shown {
            Some(shown) => Some((read_sample(rest, viewpoint.now).filter(|_| sound(&shown))?, shown)),
            None => None,
        };
        let view = self.views.get_mut(slot)?;
        if !view.newest.take(number) {
            return Some(());
        }
        let id = shown.as_ref().map(|(_, shown)| shown.entity);
        if let Some((sample, _)) = shown.as_ref().filter(|(_, it)| (id, it.epoch) == (view.id, view.epoch)) {
            self.apply(slot, *sample);
            return Some(());
        }
        if id != view.id {
            let (newest, reported) = (view.newest, view.reported);
            *view = View { id, newest, reported, gone: reported.is_some(), ..View::default() };
        }
        self.reports.pending = true;
        self.character.slot.take_if(|own| *own == slot);
        let Some((sample, Shown { epoch, owner, tuning, data, .. })) = shown else { return Some(()) };
        self.data.set(slot, data);
        let own = owner == Some(self.me);
        let (view, samples) = self.view_mut(slot);
        if own {
            // The game moves on from its pose, which must be neither delayed nor blended.
            view.track = Track::default();
        }
        (view.epoch, view.owner, view.tuning) = (epoch, owner, tuning.unwrap_or_default());
        view.track.receive(samples, sample, &view.tuning, &viewpoint);
        // An earlier character may still be in another row, if the news of that row is late.
        if own && epoch > self.character.epoch {
            self.character = Character::placed(slot, epoch, self.character.spared);
        }
        Some(())
    }

    /// Takes an update from the entity's present owner, by whichever path.
    pub(super) fn apply(&mut self, slot: usize, sample: Sample) {
        let (viewpoint, me) = (self.viewpoint(), self.me);
        let (view, samples) = self.view_mut(slot);
        if view.id.is_some()
            && view.owner != Some(me)
            && view.track.latest(samples).is_none_or(|latest| sample.time > latest.time)
        {
            view.track.receive(samples, sample, &view.tuning, &viewpoint);
            self.lateness.on_update(viewpoint.now, &sample);
        }
    }

    pub(super) fn on_updates(&mut self, number: u64, body: &[u8]) -> Option<()> {
        for (slot, sample) in Updates::new(body, self.limits.entities.into(), self.time())? {
            if !self.views.get(slot)?.newest.supersedes(number) {
                self.apply(slot, sample);
            }
        }
        Some(())
    }

    fn entity_in(&self, slot: usize, viewpoint: &Viewpoint) -> Option<WorldEntity<'_>> {
        let view = &self.views[slot];
        let (id, pose) = (view.id?, view.track.pose(self.samples(slot), &view.tuning, viewpoint)?);
        Some(WorldEntity { id, owner: view.owner, data: self.data.get(slot), pose })
    }
}

impl WorldClient<'_> {
    fn slot_of(&self, entity: EntityId) -> Result<usize, Error> {
        self.engine.state.views.iter().position(|view| view.id == Some(entity)).ok_or(Error::UnknownEntity)
    }

    /// Every entity in view, this client's own character included, with where to show it now.
    pub fn entities(&self) -> impl Iterator<Item = WorldEntity<'_>> {
        let (state, viewpoint) = (&self.engine.state, self.engine.state.viewpoint());
        (0..state.views.len()).filter_map(move |slot| state.entity_in(slot, &viewpoint))
    }

    /// One entity in view, with where to show it now.
    pub fn entity(&self, entity: EntityId) -> Option<WorldEntity<'_>> {
        self.engine.state.entity_in(self.slot_of(entity).ok()?, &self.engine.state.viewpoint())
    }

    /// Where to show an entity now, if it is in view.
    pub fn pose(&self, entity: EntityId) -> Option<Pose> {
        Some(self.entity(entity)?.pose)
    }

    /// An entity's last update as it was sent, with no extrapolation or blending.
    pub fn last_update(&self, entity: EntityId) -> Option<Update> {
        let (slot, state) = (self.slot_of(entity).ok()?, &self.engine.state);
        state.views[slot].track.update(state.samples(slot), &state.views[slot].tuning, state.time())
    }

    /// Changes how other entities are shown.
    pub fn set_viewing(&mut self, viewing: Viewing) {
        self.engine.state.viewing = viewing;
    }
}
