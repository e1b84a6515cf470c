//! The entities that the server shows this client, its own character among them.
//!
//! A row only takes updates from packets after the one that set it, and from its present owner (G7).
//!
//! A new server numbers its rows afresh. What the last one showed is *stale*: it is still drawn, and moves to whichever row the
//! new one names for it, so that the game sees no change.

use super::character::Character;
use super::event::ClientEvent;
use crate::base::{Arena, ByteColumn, Error, Limits, SessionTime, lend};
use crate::ledger::EntityId;
use crate::link::LatestPacket;
use crate::motion::{Motion, Sample, Updates, Viewing, Viewpoint, read_sample};
use crate::replication::{Details, Tracks};
use crate::wire::{Kind, Packet, decode_prefix};
use crate::world::frames::{OwnerEpoch, SERVERS_OWN, Shown, put_with_sample};
use crate::world::{ClientId, WorldEntity};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    /// `None` in an empty row.
    pub id: Option<EntityId>,
    owner: Option<ClientId>,
    pub epoch: OwnerEpoch,
    /// The last packet that set the row. Updates in earlier ones are about something else.
    set_in: LatestPacket,
    /// The entity and the owner that the game last heard of in this row, and whether it has since gone.
    reported: Option<(EntityId, Option<ClientId>)>,
    gone: bool,
    is_stale: bool,
}

impl View {
    /// Whether packet `number` speaks of the entity that is in this row now.
    pub fn is_meant_by(&self, number: u64) -> bool {
        self.id.is_some() && !self.is_stale && !self.set_in.supersedes(number)
    }
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Views<'m> {
    me: ClientId,
    tracks: Tracks<'m, View>,
    data: ByteColumn<'m>,
}

impl<'m> Views<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        let rows = limits.entities as usize;
        Tracks::<View>::memory(rows, limits.samples()) + ByteColumn::memory(rows, limits.spawn_bytes as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, me: ClientId, viewing: Viewing) -> Self {
        let tracks = Tracks::new(arena, limits.entities.into(), limits.samples(), viewing);
        Views { me, data: ByteColumn::new(arena, tracks.len(), limits.spawn_bytes.into()), tracks }
    }

    pub fn tracks(&self) -> &Tracks<'m, View> {
        &self.tracks
    }

    pub fn set_viewing(&mut self, viewing: Viewing) {
        self.tracks.viewing = viewing;
    }

    pub fn clear(&mut self) {
        self.tracks.lateness = Default::default();
        (0..self.tracks.len()).for_each(|slot| self.tracks.reset(slot, View::default(), Default::default()));
    }

    pub fn entity_in(
        &self,
        slot: usize,
        details: Option<&Details<'_>>,
        view: &Viewpoint,
    ) -> Option<WorldEntity<'_>> {
        let id = self.tracks[slot].id?;
        let pose =
            details.map_or_else(|| self.tracks.pose(slot, view), |it| it.pose(&self.tracks, slot, view))?;
        Some(WorldEntity { id, owner: self.tracks[slot].owner, data: self.data.get(slot), pose })
    }

    pub fn on_new_server(&mut self) {
        for slot in 0..self.tracks.len() {
            let view = self.tracks[slot];
            self.tracks[slot] = View { is_stale: view.id.is_some(), set_in: LatestPacket::default(), ..view };
        }
    }

    /// Empties a stale row, and returns which.
    pub fn drop_stale(&mut self, character: &mut Character) -> Option<usize> {
        let slot = self.tracks.iter().position(|view| view.is_stale)?;
        self.set(character, slot, None, SessionTime::ZERO);
        Some(slot)
    }

    /// The row to which a stale entity can move at least cost: an empty one, or that of the furthest of its kind.
    fn refuge(&self, own: Option<usize>) -> Option<usize> {
        let eye = own.and_then(|slot| self.tracks.place(slot)).unwrap_or_default();
        let distance = |slot| {
            self.tracks.place(slot).unwrap_or(eye).iter().zip(eye).map(|(a, b)| (a - b).abs()).sum::<f32>()
        };
        let stale = (0..self.tracks.len()).filter(|&slot| self.tracks[slot].is_stale && Some(slot) != own);
        self.tracks
            .iter()
            .position(|view| view.id.is_none())
            .or_else(|| stale.max_by_key(|&slot| distance(slot).to_bits()))
    }

    /// Exchanges what two rows hold. Each keeps its own place in the order of packets.
    fn swap(&mut self, [a, b]: [usize; 2], character: &mut Character, details: Option<&mut Details<'_>>) {
        self.tracks.swap(a, b);
        self.data.swap(a, b);
        details.into_iter().for_each(|details| details.swap(a, b));
        (self.tracks[a].set_in, self.tracks[b].set_in) = (self.tracks[b].set_in, self.tracks[a].set_in);
        character.slot = character.slot.map(|own| {
            if own == a {
                b
            } else if own == b {
                a
            } else {
                own
            }
        });
    }

    /// Takes a row of the server's table, and returns which of ours may have changed.
    pub fn on_view(
        &mut self,
        (character, mut details): (&mut Character, Option<&mut Details<'_>>),
        limits: &Limits,
        now: SessionTime,
        number: u64,
        body: &[u8],
    ) -> Option<[usize; 2]> {
        let ((slot, shown), rest) = decode_prefix::<(u16, Option<Shown<'_>>)>(body)?;
        let sound = |it: &Shown<'_>| {
            it.data.len() <= limits.spawn_bytes.into() && it.tuning.is_none_or(|it| it.check().is_ok())
        };
        let mut shown = match shown {
            Some(shown) => Some((read_sample(rest, now).filter(|_| sound(&shown))?, shown)),
            None => None,
        };
        let slot = self.tracks.row(slot.into()).map(|_| usize::from(slot))?;
        if !self.tracks[slot].set_in.take(number) {
            return Some([slot; 2]);
        }
        let id = shown.as_ref().map(|(_, shown)| shown.entity);
        let twin = id.and_then(|_| self.tracks.iter().position(|view| view.id == id));
        match twin.or_else(|| self.tracks[slot].is_stale.then(|| self.refuge(character.slot)).flatten()) {
            Some(other) if twin.is_none() || self.tracks[other].is_stale => {
                self.swap([slot, other], character, details.as_deref_mut())
            }
            // A copy that a server has dropped and made again is in two rows, until the word that one is empty arrives.
            Some(other) if other != slot && self.tracks[other].set_in.supersedes(number) => shown = None,
            Some(other) if other != slot => self.set(character, other, None, now),
            _ => {}
        }
        // It may have been restored from a checkpoint, with values older than ours. What we have written ourselves still
        // stands, unless it is under an epoch that only a replaced server knew.
        let view = self.tracks[slot];
        if let Some(((_, it), details)) =
            shown.as_ref().zip(details).filter(|_| view.is_stale && view.id == id)
            && it.epoch != view.epoch
        {
            match character.slot == Some(slot) && it.epoch.0 > view.epoch.0 {
                true => details.components.forget_epoch(slot, SERVERS_OWN),
                false => details.forget(slot, false),
            }
        }
        self.set(character, slot, shown, now);
        Some([slot, twin.unwrap_or(slot)])
    }

    fn set(
        &mut self,
        character: &mut Character,
        slot: usize,
        shown: Option<(Sample, Shown<'_>)>,
        now: SessionTime,
    ) {
        self.tracks[slot].is_stale = false;
        let (view, id) = (self.tracks[slot], shown.as_ref().map(|(_, shown)| shown.entity));
        if let Some((sample, _)) = shown.as_ref().filter(|(_, it)| (id, it.epoch) == (view.id, view.epoch)) {
            return self.on_update(slot, *sample, now);
        }
        character.slot.take_if(|own| *own == slot);
        let (epoch, owner, tuning) =
            shown.as_ref().map_or_else(Default::default, |(_, it)| (it.epoch, it.owner, it.tuning));
        let (own, replaced) = (owner == Some(self.me), id != view.id);
        self.tracks[slot] = View {
            id,
            owner,
            epoch,
            gone: if replaced { view.reported.is_some() } else { view.gone },
            ..view
        };
        // The game moves its own character on from its pose, which must be neither delayed nor blended.
        if own || replaced {
            self.tracks.reset(slot, self.tracks[slot], tuning.unwrap_or_default());
        }
        if let Some((sample, Shown { data, .. })) = shown {
            self.data.set(slot, data);
            self.tracks.receive(slot, sample, now);
            own.then(|| character.on_granted(slot, epoch));
        }
    }

    /// Takes an update from the entity's present owner, by whichever path.
    fn on_update(&mut self, slot: usize, sample: Sample, now: SessionTime) {
        let View { id, owner, .. } = self.tracks[slot];
        if id.is_some() && owner != Some(self.me) && self.tracks.is_newer(slot, &sample) {
            self.tracks.receive(slot, sample, now);
            self.tracks.lateness.on_update(now, &sample);
        }
    }

    pub fn on_updates(&mut self, limits: &Limits, now: SessionTime, number: u64, body: &[u8]) -> Option<()> {
        for (slot, sample) in Updates::new(body, limits.entities.into(), now)? {
            if self.tracks.row(slot)?.is_meant_by(number) {
                self.on_update(slot, sample, now);
            }
        }
        Some(())
    }

    /// Takes an update from another client, which can only be about its own character.
    #[cfg(feature = "mixed-phase")]
    pub fn on_move(&mut self, from: ClientId, now: SessionTime, body: &[u8]) -> Option<()> {
        let ((epoch, slot), rest) = decode_prefix::<(OwnerEpoch, u16)>(body)?;
        let (view, sample) = (self.tracks.row(slot.into())?, read_sample(rest, now)?);
        if (view.epoch, view.owner) == (epoch, Some(from)) {
            self.on_update(slot.into(), sample, now);
        }
        Some(())
    }

    /// Takes the game's report on our character, or else sends its heartbeat; true if there is a new update.
    pub fn publish(&mut self, slot: usize, report: Option<(&Motion, bool)>, now: SessionTime) -> bool {
        let need = match report {
            Some((motion, teleport)) => self.tracks.drive(slot, motion, teleport, now),
            None => self.tracks.heartbeat(slot, now),
        };
        need.is_some()
    }

    /// Writes our character's latest sample for a receiver that has it in row `theirs`.
    pub fn write_move(
        &self,
        character: &Character,
        theirs: u16,
        now: SessionTime,
        packet: &mut Packet<'_>,
    ) -> bool {
        character.slot.and_then(|slot| self.tracks.latest(slot)).is_some_and(|sample| {
            packet.claim_budget()
                && put_with_sample(packet, Kind::MOVE, &(character.epoch, theirs), sample, now)
        })
    }

    /// A row that differs from what the game knows. Every disappearance comes first, since the entity
    /// may already be back in another row.
    pub fn next_change(&self) -> Option<usize> {
        let gone = self.tracks.iter().position(|view| view.gone);
        gone.or_else(|| {
            self.tracks.iter().position(|view| view.id.map(|id| (id, view.owner)) != view.reported)
        })
    }

    /// Turns such a row into an event, and notes that the game has been told, unless that fails.
    pub fn report<'b>(
        &mut self,
        slot: usize,
        buffer: &'b mut [u8],
    ) -> Result<Option<ClientEvent<'b>>, Error> {
        let View { id, owner, reported, gone, .. } = self.tracks[slot];
        let event = match (id.filter(|_| !gone), reported) {
            (None, told) => told.map(|(entity, owner)| ClientEvent::Disappeared { entity, owner }),
            (Some(entity), Some((_, previous))) => {
                Some(ClientEvent::OwnerChanged { entity, owner, previous })
            }
            (Some(entity), None) => {
                Some(ClientEvent::Appeared { entity, owner, data: lend(buffer, self.data.get(slot), &[])?.0 })
            }
        };
        (self.tracks[slot].reported, self.tracks[slot].gone) =
            (id.filter(|_| !gone).map(|id| (id, owner)), false);
        Ok(event)
    }
}
