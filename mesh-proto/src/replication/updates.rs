//! A session's Motion frames.
//!
//! A frame starts with the latest entry that granted any of its entities. A viewer that has applied
//! that entry can tell from its own ledger whether each row still means the same entity under the same
//! owner, so an update needs no id and no epoch (G7).

use super::priority::{SendPriority, choose_updates};
use super::replicator::Replicator;
use crate::base::{SessionTime, Slot, SlotSet};
use crate::consensus::Consensus;
use crate::ledger::{Index, Ledger};
use crate::link::{AckReport, Delivery};
use crate::motion::{Batch, Updates};
use crate::wire::{Kind, Packet, decode_prefix, encode};

/// Our request to one peer to send again what we could not use when it came.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Refresh {
    /// Whether we dropped updates that we can use once the entry `after` is applied.
    dropped: bool,
    after: Index,
    /// The low bits of the first packet that is to be made up for.
    since: u32,
    /// Whether we want all that the peer has, whenever it was sent.
    is_for_all: bool,
    pub delivery: Delivery,
}

impl Refresh {
    /// Asks, if we dropped updates from this member and are now ready for them.
    pub fn ask_if_ready(&mut self, applied: Index) {
        if self.dropped && self.after <= applied {
            (self.dropped, self.delivery) = (false, Delivery::Pending);
        }
    }

    /// We have forgotten what this peer told us, and it may not have seen why.
    pub fn ask_for_all(&mut self) {
        (self.dropped, self.after, self.is_for_all) = (true, Index::ZERO, true);
    }

    fn reach_back(&mut self, number: u64) {
        let is_first = !self.dropped && self.delivery == Delivery::Acked;
        self.is_for_all &= !is_first;
        if is_first || ((number as u32).wrapping_sub(self.since) as i32) < 0 {
            self.since = number as u32;
        }
    }

    /// The seat that a frame of packet `number` is `from`, if we can tell what its rows mean under the entry `granted`.
    /// If not, it is asked for again once we can.
    pub(super) fn admit(
        &mut self,
        from: Option<Slot>,
        number: u64,
        granted: Index,
        applied: Index,
    ) -> Option<Slot> {
        from.filter(|_| granted <= applied).or_else(|| {
            self.reach_back(number);
            (self.dropped, self.after) = (true, granted.min(Index(applied.0.saturating_add(64))));
            None
        })
    }

    /// Release 0.1 skips the packet's number, and sends all of its entities.
    pub fn write(&mut self, packet: &mut Packet<'_>) {
        let since = self.since.to_le_bytes();
        let body = if self.is_for_all { &[][..] } else { &since };
        if self.delivery == Delivery::Pending
            && packet.frame(Kind::REFRESH, body.len()).map(|place| place.copy_from_slice(body)).is_some()
        {
            self.delivery.sent(packet);
        }
    }
}

impl Replicator<'_> {
    pub fn is_pending(&self) -> bool {
        !self.viewers.pending.is_empty()
    }

    pub fn is_pending_for(&self, viewer: Slot) -> bool {
        self.viewers.pending.has(viewer)
    }

    /// The members for which updates have become pending since the last call.
    pub fn take_wakeups(&mut self) -> SlotSet {
        core::mem::take(&mut self.viewers.to_wake)
    }

    /// Sends a member our entities, and what we have of its own if it has not yet moved them: all of them, or those
    /// that have gone to it `since` a packet.
    pub fn resend(&mut self, ledger: &Ledger<'_>, viewer: Slot, since: Option<u32>) {
        for (row, agreed) in ledger.entities.rows.iter().enumerate() {
            let is_wanted =
                since.is_none_or(|since| self.viewers.priority(viewer, row).was_sent_since(since));
            if is_wanted && (self.tracks[row].ours || (agreed.owner == viewer && !self.tracks[row].current)) {
                self.send(row, SlotSet::only(viewer), SendPriority::REPAIR);
            }
        }
    }

    /// Sends again whatever lost packets carried.
    pub fn on_losses(&mut self, viewer: Slot, acks: &AckReport) {
        for row in 0..self.tracks.len() {
            if self.viewers.priority(viewer, row).was_lost(acks) {
                self.send(row, SlotSet::only(viewer), SendPriority::REPAIR);
            }
        }
    }

    /// Writes the pending updates that matter most to one member. `names` is the session's limit of entities.
    pub fn write_updates(&mut self, to: Slot, names: u16, time: SessionTime, packet: &mut Packet<'_>) {
        let ((first, priorities), tracks, number) = (self.viewers.span(to), &self.tracks, packet.number);
        let pending = priorities.iter().zip(first..).filter(|(priority, _)| priority.is_pending());
        let Some(granted) = pending.map(|(_, row)| tracks[row].changed).max() else {
            return self.viewers.pending.set(to, false);
        };
        let (body, mut all_sent) = (packet.body(), false);
        let len = encode(&granted, body).and_then(|head| {
            let room = body.len() - head;
            let mut batch = Batch::new(&mut body[head..], names.into(), time);
            let write =
                |at: usize| tracks.latest(first + at).is_none_or(|sample| batch.push(first + at, sample));
            all_sent = choose_updates(priorities, number, room, |_| true, write);
            Some(head + batch.finish()?)
        });
        packet.tracked |= packet.finish(Kind::MOTION, len);
        packet.overflowed |= !all_sent;
        self.viewers.pending.set(to, !all_sent);
    }

    /// Takes a Motion frame `from` a member's seat, and passes each row that its owner updated to `on_update`.
    /// True if the frame has brought news of an entity of ours, which is now pending for the others.
    pub fn on_updates(
        &mut self,
        consensus: &Consensus<'_>,
        (from, number, refresh): (Option<Slot>, u64, &mut Refresh),
        time: SessionTime,
        body: &[u8],
        mut on_update: impl FnMut(usize),
    ) -> Option<bool> {
        let ((granted, body), ledger, mut passed_on) =
            (decode_prefix::<Index>(body)?, consensus.ledger(), false);
        let Some(from) = refresh.admit(from, number, granted, consensus.applied()) else {
            return Some(false);
        };
        for (row, sample) in Updates::new(body, ledger.limits.entities.into(), time)? {
            let agreed = ledger.entities.rows.get(row)?;
            if agreed.id.is_none() || agreed.granted > granted {
                continue;
            }
            let newer = self.tracks.is_newer(row, &sample);
            if agreed.owner == from
                && self.tracks.is_older(row, &sample)
                && self.viewers.priority(from, row).is_pending()
            {
                // The new owner knows less than we do. It hears from us first, and is asked again. Asking one that knows as
                // much would have two members that swap entities ask each other for ever.
                refresh.reach_back(number);
                refresh.delivery = Delivery::Pending;
            } else if agreed.owner == from && (newer || !self.tracks[row].current) {
                self.receive(row, sample, time);
                if core::mem::replace(&mut self.tracks[row].current, true) {
                    self.tracks.lateness.on_update(time, &sample);
                }
                on_update(row);
            } else if self.tracks[row].ours && newer && !self.tracks.is_driven(row) {
                self.receive(row, sample, time);
                self.send(row, consensus.others(), SendPriority::REPAIR);
                passed_on = true;
            }
        }
        Some(passed_on)
    }
}
