//! How often, and in how large a packet, a client is told what it sees.
//!
//! Changes share a packet once in `update_every`. On a narrow link the packets get smaller and not
//! rarer, so that what is near stays fresh.

use super::state::State;
use crate::base::{Instant, Span};
use crate::link::LinkId;
use crate::wire::{HEADER, Packet, TAG};

/// What a datagram takes beside what is paced: its envelope, and what rides along.
const OVERHEAD: usize = HEADER + TAG + 11;
/// Smaller packets would be mostly overhead.
const LEAST_BYTES: u64 = 160;
/// A server that is polled once a frame may spend a whole frame's bytes at once.
const BURST: Span = Span::millis(17);
/// However many acknowledgements a client asks for, its updates wait no longer than this afterwards.
const LONGEST_DEBT: Span = Span::millis(250);

impl State<'_> {
    fn cost(&self, bytes: usize) -> Span {
        Span::micros(bytes as u64 * 1_000_000) / self.max_rate
    }

    /// Writes views, contacts and updates, if any are owed and their time has come.
    pub(super) fn write_sights(&mut self, now: Instant, link: LinkId, packet: &mut Packet<'_>) {
        let (client, before) = (&self.clients[link.index()], packet.len());
        if !client.is_settled() || !(client.telling || client.owing) {
            return;
        } else if now < client.updates_at {
            return packet.wake_at(client.updates_at);
        } else if !packet.claim_budget() {
            return;
        }
        let earned =
            self.update_every.max(BURST).as_micros().saturating_mul(self.max_rate.into()) / 1_000_000;
        let most =
            earned.saturating_sub(OVERHEAD as u64).max(LEAST_BYTES).min(packet.body().len() as u64) as usize;
        let overflowed = core::mem::take(&mut packet.overflowed);
        if client.telling {
            // These take about half of a packet at most, so that a stream of arrivals leaves room for updates.
            let share = before + most / 2;
            let unsettled = self.write_views(link, share, packet) | self.write_contacts(link, share, packet);
            self.clients[link.index()].telling = unsettled;
        }
        self.write_updates(link, most.saturating_sub(packet.len() - before).max(most / 2), packet);
        if packet.len() == before {
            packet.overflowed |= overflowed;
            return;
        }
        let more = core::mem::replace(&mut packet.overflowed, overflowed);
        let (cost, pause) = (self.cost(packet.len() - before + OVERHEAD), self.update_every);
        let updates_at = &mut self.clients[link.index()].updates_at;
        *updates_at = (*updates_at).max(now - BURST) + cost;
        if more {
            packet.wake_at(*updates_at);
        } else {
            *updates_at = (*updates_at).max(now + pause);
        }
    }

    /// The link does not count a packet that holds only acknowledgements, so updates make way for it.
    pub(super) fn charge_for_bare(&mut self, now: Instant, link: LinkId, packet: &Packet<'_>) {
        let (cost, updates_at) =
            (self.cost(HEADER + packet.len() + TAG), self.clients[link.index()].updates_at);
        if !packet.tracked && updates_at < now + LONGEST_DEBT {
            self.clients[link.index()].updates_at = updates_at + cost;
        }
    }
}
