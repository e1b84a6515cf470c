//! Entities in a session: the ledger says who owns each, and `motion` follows it.

use super::state::State;
use super::tracks::Tracks;
use crate::base::{Instant, Slot, SlotSet, Span};
use crate::ledger::{EntityId, Op, Tenure, Touched};
use crate::link::Notice;
use crate::log::Index;
use crate::motion::{Batch, Debt, UPDATE_BYTES, Updates, pay};
use crate::route::{Over, Router};
use crate::wire::{Kind, Packet, decode_prefix, encode};

/// Heartbeats are looked for no more often than this, however many entities there are.
const BEAT_SCAN: Span = Span::millis(20);

impl State<'_> {
    pub(super) fn others(&self) -> SlotSet {
        self.ledger.roster.taken.without(self.seating.slot)
    }

    /// Brings tracks into line with the ledger.
    pub(super) fn follow_ledger(&mut self, touched: Touched) {
        let rows = match touched {
            Touched::Nothing => return,
            Touched::Entity(row) => row..row + 1,
            Touched::Everything => 0..self.tracks.rows.len(),
        };
        for row in rows.clone() {
            let misplaced =
                self.ledger.entities.rows[row].id.filter(|&id| self.tracks.rows[row].id != Some(id));
            if let Some(found) = misplaced.and_then(|id| self.tracks.find(id)) {
                self.tracks.swap(row, found);
            }
        }
        rows.for_each(|row| self.follow_row(row));
        for slot in self.others() {
            let rows = &self.ledger.entities.rows;
            let fits = |row: usize| {
                rows[row].id.is_some() && (rows[row].owner, rows[row].tenure) == (slot, Tenure::Owner)
            };
            let eye = &mut self.tracks.viewers[slot.index()].eye;
            *eye = match (eye.map(usize::from), touched) {
                (Some(row), _) if fits(row) => Some(row),
                (None, Touched::Entity(row)) => Some(row).filter(|&row| fits(row)),
                _ => (0..rows.len()).find(|&row| fits(row)),
            }
            .map(|row| row as u16);
        }
        self.due.motion = Instant::ZERO;
        self.due.motion_now();
    }

    /// A row that neither the ledger nor an unconfirmed entity uses, from `start` on.
    pub(super) fn free_row(&self, start: usize) -> Option<usize> {
        let mut rows = EntityId::new(start, 0).search(self.ledger.limits.entities.into());
        rows.find(|&row| self.ledger.entities.rows[row].id.is_none() && self.tracks.rows[row].id.is_none())
    }

    fn follow_row(&mut self, row: usize) {
        let (agreed, local) = (self.ledger.entities.rows[row], self.tracks.rows[row]);
        if local.id != agreed.id {
            if local.unconfirmed && agreed.id.is_none() {
                return;
            }
            if let Some(free) = self.free_row(row).filter(|_| local.unconfirmed) {
                self.tracks.swap(row, free);
            }
            // An entity that went with a snapshot is reported before any that came with it.
            let changed = if agreed.id.is_none() && local.changed != Index::ZERO {
                agreed.granted
            } else {
                Index::ZERO
            };
            self.tracks.reset(row, agreed.id, agreed.tuning, changed);
        }
        if agreed.id.is_none() || self.tracks.rows[row].changed == agreed.granted {
            return;
        }
        let (ours, view) = (agreed.owner == self.seating.slot, self.tracks.viewpoint(self.session_time()));
        let (tracked, samples) = self.tracks.row_mut(row);
        (tracked.changed, tracked.ours, tracked.unconfirmed, tracked.current) =
            (agreed.granted, ours, false, false);
        if !ours {
            tracked.track.release(samples, &agreed.tuning, &view);
        }
        self.tracks.forgive(row);
        // The new owner may never have seen the entity, so everyone hands it what they have.
        self.tracks.owe(row, if ours { self.others() } else { SlotSet::only(agreed.owner) }, Debt::REPAIR);
    }

    /// Owes a member all of our entities, and what we have of its own if it has not yet moved them.
    pub(super) fn owe_everything(&mut self, viewer: Slot) {
        for row in 0..self.tracks.rows.len() {
            let tracked = &self.tracks.rows[row];
            if tracked.ours || (self.ledger.entities.rows[row].owner == viewer && !tracked.current) {
                self.tracks.owe(row, SlotSet::only(viewer), Debt::REPAIR);
            }
        }
        self.due.motion_now();
    }

    /// Proposes our own characters to the session that is about to replace ours.
    pub(super) fn respawn_own(&mut self, spawn_bytes: u16) {
        for (row, agreed) in self.ledger.entities.rows.iter().enumerate() {
            if let Some(entity) =
                agreed.id.filter(|_| (agreed.owner, agreed.tenure) == (self.seating.slot, Tenure::Owner))
            {
                let data = self.ledger.entities.data.get(row);
                let op = Op::Spawn { entity, tenure: agreed.tenure, tuning: agreed.tuning, data };
                self.tracks.rows[row].unconfirmed =
                    data.len() <= spawn_bytes.into() && self.outbox.push(&op).is_ok();
            }
        }
    }

    /// Sends the heartbeats that are due, and wakes the links that are owed anything.
    pub(super) fn tend_motion(&mut self, now: Instant, router: &mut Router<'_>) {
        if now >= self.due.motion {
            let (time, others) = (self.session_time(), self.others());
            self.due.motion = Instant::NEVER;
            for row in 0..self.tracks.rows.len() {
                let (tracked, samples) = self.tracks.row_mut(row);
                if !tracked.ours {
                    continue;
                }
                let need = (time >= tracked.track.beat_at(samples, &tracked.tuning))
                    .then(|| tracked.track.beat(samples, &tracked.tuning, time));
                self.due.motion = self
                    .due
                    .motion
                    .min(now + tracked.track.beat_at(samples, &tracked.tuning).since(time).max(BEAT_SCAN));
                need.into_iter().for_each(|need| self.tracks.owe(row, others, need));
            }
        }
        let waking = core::mem::take(&mut self.tracks.waking);
        if !self.has_ring() {
            self.wake_members(now, router, waking.and(self.seating.present));
        }
    }

    /// A frame of updates starts with the latest entry that granted any of its entities. A viewer
    /// that has applied that entry can tell from its own ledger whether each row still means the
    /// same entity under the same owner, so an update needs no id and no epoch (G7).
    pub(super) fn write_updates(&mut self, to: Slot, packet: &mut Packet<'_>) {
        let paced = self.has_ring();
        if paced && !self.ring.is_open(to) {
            return;
        }
        let wanted = self.tracks.owing.has(to) && packet.claim_budget();
        let named = |packet: &mut Packet<'_>| {
            !paced
                || self.tracks.turn_named_in == Some(packet.number)
                || self.ring.write_turn(self.seating.slot, packet)
        };
        if wanted && named(packet) {
            self.write_batch(to, packet);
        }
        if paced && !(wanted && self.tracks.owing.has(to)) && self.ring.close(to) {
            self.due.ring_now();
        }
    }

    fn write_batch(&mut self, to: Slot, packet: &mut Packet<'_>) {
        let (time, number) = (self.session_time(), packet.number);
        let Tracks { rows, samples, debts, history, owing, viewers, .. } = &mut self.tracks;
        let (first, end) = (usize::from(viewers[to.index()].first), viewers[to.index()].end.into());
        let debts = &mut debts[to.index() * rows.len()..][first..end];
        let owed = debts.iter().zip(&rows[first..]).filter(|(debt, _)| debt.is_owed());
        let Some(granted) = owed.map(|(_, row)| row.changed).max() else { return owing.set(to, false) };
        let (body, mut paid) = (packet.body(), false);
        let len = encode(&granted, body).and_then(|head| {
            let room = (body.len() - head) / UPDATE_BYTES;
            let mut batch = Batch::new(&mut body[head..], self.ledger.limits.entities.into(), time);
            paid = pay(
                debts,
                number,
                room,
                |_| true,
                |at| {
                    let row = first + at;
                    rows[row]
                        .track
                        .latest(&samples[row * *history..])
                        .is_none_or(|sample| batch.push(row, sample))
                },
            );
            Some(head + batch.finish()?)
        });
        packet.tracked |= packet.finish(Kind::MOTION, len);
        packet.overflowed |= !paid;
        owing.set(to, !paid);
    }

    pub(super) fn on_motion(&mut self, over: &Over<'_>, number: u64, body: &[u8]) -> Option<()> {
        let (granted, body) = decode_prefix::<Index>(body)?;
        let Some(from) = self.sender(over, number).filter(|_| granted <= self.log.applied) else {
            // We are not ready for these, and will ask for them again when we are.
            let needed = &mut self.peers[over.link.index()].line.refresh_after;
            *needed = Some(granted.min(Index(self.log.applied.0.saturating_add(64))));
            return Some(());
        };
        let (time, others) = (self.session_time(), self.others());
        for (row, sample) in Updates::new(body, self.ledger.limits.entities.into(), time)? {
            let agreed = *self.ledger.entities.rows.get(row)?;
            let view = self.tracks.viewpoint(time);
            let handing_over = self.tracks.debts[from.index() * self.tracks.rows.len() + row].is_owed();
            let (tracked, samples) = self.tracks.row_mut(row);
            let newer = tracked.track.latest(samples).is_none_or(|latest| sample.time > latest.time);
            if agreed.id.is_none() || agreed.granted > granted {
                continue;
            }
            if agreed.owner == from && handing_over && !newer {
                // The new owner may know less than we do. It hears from us first, and is asked again.
                let peer = &mut self.peers[over.link.index()];
                (peer.line.refresh, peer.has_control) = (Notice::Owed, true);
            } else if agreed.owner == from && (newer || !tracked.current) {
                tracked.track.receive(samples, sample, &agreed.tuning, &view);
                if core::mem::replace(&mut tracked.current, true) {
                    self.tracks.lateness.on_update(time, &sample);
                }
                #[cfg(feature = "testing")]
                self.trace.on_update(agreed.id, agreed.granted, over.peer);
            } else if tracked.ours && newer && !tracked.track.is_driven() {
                tracked.track.receive(samples, sample, &agreed.tuning, &view);
                self.tracks.owe(row, others, Debt::REPAIR);
                self.due.motion_now();
            }
        }
        Some(())
    }
}
