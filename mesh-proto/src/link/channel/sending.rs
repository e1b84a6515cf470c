//! From the game's call to the queues of a message's receivers.

use super::pool::{BLOCK, Payload, blocks_for};
use super::{Channel, Channels};
use crate::base::{Error, Instant};
use crate::link::LinkId;
use crate::wire::Kind;

/// A message on its way into queues.
#[derive(Clone, Copy)]
struct Message {
    /// The kind of its last chunk, and how many whole ones come before that.
    last: Kind,
    parts: usize,
    urgent: bool,
    lane: usize,
    len: usize,
    now: Instant,
}

impl Message {
    fn is_latest(&self) -> bool {
        self.last.family().0 == Kind::LATEST
    }
}

impl Channels<'_> {
    /// The longest message on a channel.
    pub fn max_len(&self, channel: Channel) -> usize {
        usize::from(match channel {
            Channel::Reliable(_) | Channel::Urgent(_) => self.agreed.reliable_len,
            Channel::Unreliable | Channel::Latest(_) => self.agreed.unreliable_len,
        })
    }

    /// Queues one message for all of `links`, or for none of them.
    pub fn send(
        &mut self,
        now: Instant,
        links: impl Iterator<Item = LinkId> + Clone,
        channel: Channel,
        payload: Payload<'_>,
        mut on_queued: impl FnMut(LinkId),
    ) -> Result<(), Error> {
        let (last, number, lane) = match channel {
            Channel::Unreliable => (Kind::UNRELIABLE, 0, self.unreliable_lane()),
            Channel::Latest(number) => (Kind::LATEST, number, self.unreliable_lane()),
            Channel::Reliable(number) | Channel::Urgent(number) => {
                (Kind::RELIABLE_END, number, number.into())
            }
        };
        if number >= self.agreed.channels {
            return Err(Error::UnknownChannel);
        }
        let len = payload.len()?;
        Error::check_len(len, self.max_len(channel))?;
        let chunk_len = usize::from(self.agreed.chunk_len);
        let parts = if last == Kind::RELIABLE_END && len > chunk_len { (len - 1) / chunk_len } else { 0 };

        let message = Message {
            last: last.on(number),
            urgent: matches!(channel, Channel::Urgent(_)),
            lane,
            len,
            parts,
            now,
        };

        let count = self.count_with_room(links.clone(), &message)?;
        if count > 0 {
            let block = self.pool.store(payload, len, count)?;
            links.for_each(|link| {
                self.enqueue(link, &message, block);
                on_queued(link);
            });
        }
        Ok(())
    }

    /// Queues a `fence` of one block on a reliable channel of all `links`, if a message of `len` bytes fits behind it.
    pub fn fence(
        &mut self,
        now: Instant,
        links: &(impl Iterator<Item = LinkId> + Clone),
        (number, urgent): (u8, bool),
        (fence, len): (&[u8], usize),
    ) -> Result<(), Error> {
        Error::check_len(len, self.agreed.reliable_len.into())?;
        let message = Message {
            last: Kind::FENCE.on(number),
            urgent,
            lane: number.into(),
            len: fence.len(),
            parts: 0,
            now,
        };
        let parts = len.saturating_sub(1) / usize::from(self.agreed.chunk_len) + 1;
        let count = self.count_with_room(links.clone(), &Message { len: len + BLOCK, parts, ..message })?;
        if blocks_for(len) >= self.pool.free {
            return Err(Error::Full);
        } else if count > 0 {
            let block = self.pool.store(Payload::Bytes(fence), fence.len(), count)?;
            links.clone().for_each(|link| self.enqueue(link, &message, block));
        }
        Ok(())
    }

    /// Queues the reason for a kick behind a link's messages on channel 0, if there is room.
    pub fn send_reason(&mut self, now: Instant, link: LinkId, reason: &[u8]) -> Option<()> {
        let (last, len) = (Kind::REASON, reason.len());
        let fits = self.has_room(link, &Message { last, urgent: false, lane: 0, len, parts: 0, now });
        fits.then_some(())?;
        let block = self.pool.store(Payload::Bytes(reason), len, 1).ok()?;
        self.queue(link, 0).push_aside(last, block, len);
        self.accounts[link.index()].busy |= 1;
        Some(())
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn has_room(&mut self, link: LinkId, message: &Message) -> bool {
        let (quota, queue) = (self.layout.quota, self.queue(link, message.lane));
        let replaces = message.is_latest() && queue.find(message.last).is_some();
        let queued = usize::from(queue.lane.len) - usize::from(replaces);
        let held = *queue.held as usize + blocks_for(message.len);
        // A lane that is nearly idle gets a little beyond the quota, so that bulk on another
        // does not shut it out.
        queued + message.parts < queue.chunks.len()
            && (held <= quota || (queued < 8 && message.parts == 0 && held <= quota + quota / 4))
    }

    fn count_with_room(
        &mut self,
        mut links: impl Iterator<Item = LinkId>,
        message: &Message,
    ) -> Result<u16, Error> {
        links.try_fold(
            0,
            |count, link| if self.has_room(link, message) { Ok(count + 1) } else { Err(Error::Full) },
        )
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn enqueue(&mut self, link: LinkId, message: &Message, mut block: u32) {
        let Message { last, urgent, lane, mut len, parts, now } = *message;
        if parts > 0 {
            (block, len) = self.enqueue_parts(link, message, block);
        }
        let mut queue = self.queue(link, lane);
        if last.0 < Kind::RELIABLE_END.0 {
            if message.is_latest() {
                queue.supersede(last);
            }
            queue.stamp(now);
        }
        queue.push(last, urgent, block, len);
        let account = &mut self.accounts[link.index()];
        account.busy |= 1 << lane;
        account.peak_held = account.peak_held.max(account.held);
    }

    /// Queues all but the last chunk, and returns that one's first block and length.
    #[inline(never)]
    fn enqueue_parts(&mut self, link: LinkId, message: &Message, mut block: u32) -> (u32, usize) {
        let (chunk_len, mut queue) = (usize::from(self.agreed.chunk_len), self.queue(link, message.lane));
        for _ in 0..message.parts {
            queue.push(Kind::RELIABLE_PART.on(message.lane as u8), message.urgent, block, chunk_len);
            block = queue.pool.skip(block, chunk_len);
        }
        (block, message.len - message.parts * chunk_len)
    }

    /// The bytes queued for a link now, and the most there have been.
    pub fn queued_bytes(&self, link: LinkId) -> (usize, usize) {
        let account = &self.accounts[link.index()];
        (account.held as usize * BLOCK, account.peak_held as usize * BLOCK)
    }

    #[cfg(feature = "testing")]
    pub fn blocks_in_use(&self) -> usize {
        self.pool.in_use()
    }

    /// The chunks that are queued for a link and have not arrived.
    pub fn backlog(&self, link: LinkId) -> usize {
        (0..self.layout.lanes_each)
            .map(|lane| usize::from(self.lanes[self.layout.lane(link, lane)].outbound.len))
            .sum()
    }
}
