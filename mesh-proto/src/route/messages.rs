//! The game's messages, to and from the links' channels.

use super::Router;
use crate::base::{Error, Instant, PeerId, SHORT_CUTS};
use crate::link::{Channel, LinkId, Payload, Received};

impl Router<'_> {
    /// Queues one message for all of `links`, or for none of them.
    pub fn send(
        &mut self,
        now: Instant,
        links: impl Iterator<Item = LinkId> + Clone,
        channel: Channel,
        payload: Payload<'_>,
    ) -> Result<(), Error> {
        self.channels.send(now, links, channel, payload, |link| self.schedule.wake(link, now))
    }

    /// A short cut for one link. `None` unless the message has been queued.
    #[inline(always)]
    pub fn send_short(&mut self, now: Instant, link: LinkId, channel: Channel, bytes: &[u8]) -> Option<()> {
        let (Channel::Reliable(number), true) = (channel, SHORT_CUTS) else { return None };
        self.channels.send_short(link, number, bytes).map(|()| self.schedule.wake(link, now))
    }

    /// Tells the peer on a link why it is being kicked, unless its queue is full.
    pub fn send_reason(&mut self, now: Instant, link: LinkId, reason: &[u8]) {
        self.channels.send_reason(now, link, reason);
        self.keep_private(link);
        self.schedule.wake(link, now);
    }

    /// Has every link's messages go past the fences that `may_pass`.
    pub fn pass_fences(&mut self, now: Instant, may_pass: &dyn Fn(PeerId, &[u8], bool) -> bool) {
        for link in self.ids() {
            let Some(peer) = self.link(link).peer else { continue };
            if self.channels.pass_fences(link, &|fence, is_whole| may_pass(peer, fence, is_whole)) {
                self.schedule.wake(link, now);
            }
            if self.channels.is_readable(link) {
                self.links.readable.insert(link);
            }
        }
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
        if let Payload::Bytes(bytes) = payload
            && self.send_short(now, link, channel, bytes).is_some()
        {
            return Ok(());
        }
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

    /// False if no link has a message.
    pub fn has_messages(&self) -> bool {
        self.links.readable.turn().is_some()
    }

    /// The next link in turn that has a message from a peer that is `wanted`.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn next_readable(&mut self, wanted: impl Fn(LinkId, PeerId) -> bool) -> Option<(LinkId, PeerId)> {
        let id = self.links.readable.turn()?;
        match self.link(id).peer {
            Some(peer) if self.channels.is_readable(id) && wanted(id, peer) => Some((id, peer)),
            _ => self.search_readable(&wanted),
        }
    }

    #[inline(never)]
    fn search_readable(&mut self, wanted: &dyn Fn(LinkId, PeerId) -> bool) -> Option<(LinkId, PeerId)> {
        let (links, channels) = (&self.links.rows, &self.channels);
        let peer = |id: LinkId| links[id.index()].peer.filter(|_| channels.is_readable(id));
        let id = self.links.readable.search(|id| peer(id).map(|peer| wanted(id, peer)))?;
        Some((id, peer(id)?))
    }

    /// Moves a link's next message into `out`.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn read(&mut self, now: Instant, link: LinkId, out: &mut [u8]) -> Result<Option<Received>, Error> {
        if SHORT_CUTS && let Some((received, has_more)) = self.channels.read_short(link, out) {
            self.links.readable.on_read(link, self.links.rows.len(), has_more);
            return Ok(Some(received));
        }
        self.read_any(now, link, out)
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn read_any(&mut self, now: Instant, link: LinkId, out: &mut [u8]) -> Result<Option<Received>, Error> {
        let received = match self.channels.read(link, out)? {
            None => self.read_on(now, link, out)?,
            received => received,
        };
        self.links.readable.on_read(link, self.links.rows.len(), self.channels.is_readable(link));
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
