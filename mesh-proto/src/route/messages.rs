//! The game's messages, to and from the links' channels.

use super::Router;
use crate::base::{Error, Instant, PeerId};
use crate::link::{Channel, LinkId, Payload, Received};

impl Router<'_> {
    /// Queues one message for all of `links`, or for none of them.
    #[inline]
    pub fn send(
        &mut self,
        now: Instant,
        links: impl Iterator<Item = LinkId> + Clone,
        channel: Channel,
        payload: Payload<'_>,
    ) -> Result<(), Error> {
        self.channels.send(links, channel, payload, |link| self.schedule.wake(link, now))
    }

    /// Queues a message for one link. An unreliable one passes an unresponsive peer by.
    #[cfg(feature = "world")]
    pub fn send_to(
        &mut self,
        now: Instant,
        link: LinkId,
        channel: Channel,
        payload: Payload<'_>,
    ) -> Result<(), Error> {
        let waits = matches!(channel, Channel::Reliable(_) | Channel::Urgent(_));
        self.send(
            now,
            (waits || self.link(link).is_responsive()).then_some(link).into_iter(),
            channel,
            payload,
        )
    }

    /// Queues a message for each of `links` that has room, and names the others to `missed`.
    #[cfg(feature = "world")]
    pub fn send_to_each(
        &mut self,
        now: Instant,
        links: &mut dyn Iterator<Item = LinkId>,
        channel: Channel,
        bytes: &[u8],
        missed: &mut dyn FnMut(PeerId),
    ) -> Result<(), Error> {
        self.send(now, None.into_iter(), channel, Payload::Bytes(bytes))?;
        for link in links {
            if self.send_to(now, link, channel, Payload::Bytes(bytes)).is_err() {
                self.link(link).peer.into_iter().for_each(&mut *missed);
            }
        }
        Ok(())
    }

    /// The next link in turn that has a message from a peer that is `wanted`.
    #[inline]
    pub fn next_readable(&mut self, wanted: impl Fn(LinkId, PeerId) -> bool) -> Option<(LinkId, PeerId)> {
        if !self.may_be_readable {
            return None;
        }
        let id = LinkId(self.read_turn as u16);
        match self.link(id).peer {
            Some(peer) if self.channels.is_readable(id) && wanted(id, peer) => Some((id, peer)),
            _ => self.search_readable(&wanted),
        }
    }

    #[inline(never)]
    fn search_readable(&mut self, wanted: &dyn Fn(LinkId, PeerId) -> bool) -> Option<(LinkId, PeerId)> {
        let (mut word, mut mask, mut any) = (self.read_turn / 32, u32::MAX << (self.read_turn % 32), false);
        // The word that holds the turn is visited twice: from the turn on, and at the end whole.
        for _ in 0..=self.readable.len() {
            let mut bits = self.readable[word] & mask;
            while bits != 0 {
                let (id, bit) =
                    (LinkId((word * 32) as u16 + bits.trailing_zeros() as u16), bits & bits.wrapping_neg());
                bits ^= bit;
                match self.link(id).peer.filter(|_| self.channels.is_readable(id)) {
                    Some(peer) if wanted(id, peer) => return Some((id, peer)),
                    Some(_) => any = true,
                    None => self.readable[word] ^= bit,
                }
            }
            (word, mask) = (if word + 1 == self.readable.len() { 0 } else { word + 1 }, u32::MAX);
        }
        self.may_be_readable = any;
        None
    }

    /// Moves a link's next message into `out`.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn read(&mut self, now: Instant, link: LinkId, out: &mut [u8]) -> Result<Option<Received>, Error> {
        let received = match self.channels.read(link, out)? {
            None => self.read_on(now, link, out)?,
            received => received,
        };
        // A link keeps the turn for a few messages, which spares most searches.
        self.reads = self.reads.wrapping_add(1);
        self.read_turn = match link.index() + usize::from(self.reads.is_multiple_of(8)) {
            beyond if beyond == self.links.len() => 0,
            turn => turn,
        };
        if received.as_ref().is_some_and(|message| message.owes_credit) {
            self.schedule.wake(link, now);
        }
        Ok(received)
    }

    /// Reads on after a message that was discarded, for as long as more are.
    #[cold]
    fn read_on(&mut self, now: Instant, link: LinkId, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.schedule.wake(link, now);
        let mut received = None;
        while received.is_none() && self.channels.is_readable(link) {
            received = self.channels.read(link, out)?;
        }
        Ok(received)
    }
}
