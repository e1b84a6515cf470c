//! Short cuts for the commonest message: reliable, of one chunk, for one link and in order. Each does exactly what
//! the general code would, or nothing.

use super::outbound::Queue;
use super::pool::{Payload, blocks_for};
use super::{Account, Channel, Channels, Received, in_turn};
use crate::link::{Delivery, LinkId};
use crate::wire::{Frames, Kind, Packet};

impl Channels<'_> {
    /// `None` unless the message has been queued.
    #[inline(always)]
    pub fn send_short(&mut self, link: LinkId, number: u8, bytes: &[u8]) -> Option<()> {
        let (lane, layout, blocks) = (usize::from(number), &self.layout, blocks_for(bytes.len()));
        let account = self.accounts.get_mut(link.index())?;
        let outbound = &mut self.lanes.get_mut(layout.lane(link, lane))?.outbound;
        let chunks = self.chunks.get_mut(layout.first_chunk(link, lane)..)?.get_mut(..layout.chunks_each)?;
        if number >= self.agreed.channels
            || bytes.len() > self.agreed.chunk_len.min(self.agreed.reliable_len).into()
            || usize::from(outbound.len) >= chunks.len()
            || account.held as usize + blocks > layout.quota
            || blocks > self.pool.free
        {
            return None;
        }
        account.busy |= 1 << lane;
        account.peak_held = account.peak_held.max(account.held + blocks as u32);
        let mut queue = Queue { lane: outbound, chunks, pool: &mut self.pool, held: &mut account.held };
        queue.push(Kind::RELIABLE_END.on(number), false, queue.pool.next_block(), bytes.len());
        self.pool.store(Payload::Bytes(bytes), bytes.len(), 1).ok().map(drop)
    }

    /// As [`Self::write`], for a link with one busy lane that has no credit to send. `None` if there may be more to write.
    #[inline(never)]
    pub(super) fn write_short(&mut self, link: LinkId, packet: &mut Packet<'_>) -> Option<()> {
        let (layout, account) = (&self.layout, self.accounts.get_mut(link.index())?);
        let number = account.busy.trailing_zeros() as usize;
        let lane = self.lanes.get_mut(layout.lane(link, number))?;
        if account.busy & (account.busy - 1) | account.spare != 0
            || number + 1 >= layout.lanes_each
            || lane.outbound.len == 0
            || matches!(lane.inbound.credit, Delivery::Pending)
        {
            return None;
        }
        let chunks =
            self.chunks.get_mut(layout.first_chunk(link, number)..)?.get_mut(..layout.chunks_each)?;
        let mut queue =
            Queue { lane: &mut lane.outbound, chunks, pool: &mut self.pool, held: &mut account.held };
        let before = packet.len();
        let is_done = queue.write_run(packet);
        if packet.len() > before {
            account.write_turn = (number as u8 + 1) % 16;
        }
        is_done.then_some(())
    }

    /// Takes messages from the start of `frames` for as long as they are the next of one channel. True if there were any.
    #[inline(always)]
    pub fn take_run(&mut self, link: LinkId, frames: &mut Frames<'_>) -> bool {
        let Some((Kind::RELIABLE_END, number)) = frames.0.first().map(|&kind| Kind(kind).family()) else {
            return false;
        };
        let Some(lane) = self.reliable_lane(number) else { return false };
        let (inbound, ring) = self.inbound(link, lane);
        let took = inbound.take_run(ring, Kind::RELIABLE_END.on(number), frames);
        if took {
            let flags = inbound.flags();
            self.accounts[link.index()].update_flags(lane, flags);
        }
        took
    }

    /// As [`Self::read`], for a message that leaves no credit to be sent. Also says whether the link has another.
    #[inline(always)]
    pub fn read_short(&mut self, link: LinkId, out: &mut [u8]) -> Option<(Received, bool)> {
        let (layout, account) = (&self.layout, self.accounts.get_mut(link.index())?);
        let Account { readable, read_turn, .. } = *account;
        let lane = in_turn(readable, read_turn).next().filter(|&lane| lane + 1 < layout.lanes_each)?;
        let inbound = &mut self.lanes.get_mut(layout.lane(link, lane))?.inbound;
        let ring = self.rings.get(layout.first_byte(link, lane)..)?.get(..layout.ring_each)?;
        let bytes = inbound.take_short(ring, out.len().min(self.longest))?;
        account.read_turn = (lane as u8 + 1) % 16;
        if !inbound.has_message() {
            account.readable &= !(1 << lane);
        }
        let received =
            Received { channel: Channel::Reliable(lane as u8), len: bytes.len(), owes_credit: false };
        out.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some((received, account.readable != 0))
    }
}
