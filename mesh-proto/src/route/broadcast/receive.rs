//! From a broadcast to the packet that it holds for us.

use core::mem;

use super::bundle::extract;
use super::heading::{Heading, StandIn};
use crate::base::{Address, Instant};
use crate::link::LinkId;
use crate::route::link::Path;
use crate::route::{LinkHandler, Router};
use crate::wire::{Frames, Kind};

impl Router<'_> {
    /// Takes a broadcast. Those of other sessions, and our own that come back, are no fault and are not counted as one.
    pub fn receive_broadcast(
        &mut self,
        now: Instant,
        (from, heading): (Address, Heading),
        datagram: &[u8],
        handler: &mut impl LinkHandler,
    ) {
        self.count_received(datagram, true);
        let mut scratch = mem::take(&mut self.plaintext.scratch);
        if let Some(copy) = scratch.get_mut(..datagram.len()) {
            copy.copy_from_slice(datagram);
            self.open_broadcast(now, (from, heading), copy, handler);
        }
        self.plaintext.scratch = scratch;
    }

    fn open_broadcast(
        &mut self,
        now: Instant,
        (from, heading): (Address, Heading),
        datagram: &mut [u8],
        handler: &mut impl LinkHandler,
    ) -> Option<()> {
        let (rows, len) = (&mut self.broadcast.as_mut()?.rows, datagram.len());
        let senders = LinkId::all(rows.len()).zip(self.links.rows.iter()).filter(|(id, link)| {
            link.address == Some(from) && link.is_open() && rows[id.index()].theirs.is_known()
        });
        // A device that has restarted has two links at one address, of which one works.
        let (id, _) = senders.max_by_key(|(_, link)| link.is_responsive())?;
        let theirs = &mut rows[id.index()].theirs;
        let cipher = theirs.cipher(heading.key, self.local.seals())?;
        if !theirs.is_new(heading.number) {
            self.stats.replayed += 1;
            return None;
        }
        let Some(body) = cipher.open(heading.number.into(), datagram) else {
            self.stats.unauthenticated += 1;
            return None;
        };
        theirs.on_opened(heading.key, heading.number);
        let frames = extract(body, heading.width, theirs.link());
        self.stats.malformed += u64::from(frames.is_none());
        let (stand_in, frames) = StandIn::parse(frames?)?;
        let high = Frames(frames).find(|&(kind, _)| kind == Kind::HIGH_BITS);
        let high = high.and_then(|(_, bits)| bits.first_chunk().copied().map(u32::from_le_bytes));
        let number = theirs.packet_number(stand_in.number, high);

        let (link, path) = (&mut self.links.rows[id.index()], Path::Direct(from));
        link.connection.as_ref().filter(|it| it.packets.received.is_new(number))?;
        link.bytes.received += len as u64;
        let is_newest = self.on_packet(now, id, (path, len), stand_in.flags, number, handler)?;
        self.schedule.wake(id, now);
        if is_newest {
            match self.link(id).connection.as_ref()?.packets.recovery.expand(stand_in.ack, heading.is_turn) {
                Some(ack) => self.on_ack(now, id, &ack, handler)?,
                None => self.broadcast.as_mut()?.rows[id.index()].receiver.ask_for_ack(),
            }
        }
        self.on_frames(now, id, path, number, frames, handler);
        Some(())
    }
}
