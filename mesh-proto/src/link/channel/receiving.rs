//! From frames to the messages that the game reads.

use super::inbound::{FENCE, PART};
use super::{Account, Channel, Channels, in_turn};
use crate::base::{Error, MAX_CHANNELS};
use crate::link::LinkId;
use crate::wire::Kind;

/// The tag of a latest-only message in the unreliable inbox, with its channel below it.
const LATEST: u8 = 8;

impl Account {
    /// Notes whether a lane has a message to read and credit to send, and returns the latter.
    #[inline]
    pub(super) fn update_flags(&mut self, lane: usize, (readable, owes): (bool, bool)) -> bool {
        let bit = 1 << lane;
        self.readable = if readable { self.readable | bit } else { self.readable & !bit };
        if owes {
            self.busy |= bit;
        }
        owes
    }
}

impl Channels<'_> {
    /// Takes a message frame; `None` if it is malformed.
    pub fn on_frame(&mut self, link: LinkId, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        let (family, channel) = kind.family();
        let tag = match family {
            Kind::RELIABLE_END => 0,
            Kind::RELIABLE_PART => PART,
            Kind::FENCE => FENCE,
            _ => return self.on_unreliable(link, number, kind, body),
        };
        let (lane, (&position, bytes)) = (self.reliable_lane(channel)?, body.split_first_chunk()?);
        let (inbound, ring) = self.inbound(link, lane);
        let sound = inbound.on_chunk(ring, u16::from_le_bytes(position), tag, bytes);
        let flags = inbound.flags();
        self.accounts[link.index()].update_flags(lane, flags);
        sound.then_some(())
    }

    pub(super) fn reliable_lane(&self, channel: u8) -> Option<usize> {
        Some(usize::from(channel)).filter(|&lane| lane < self.unreliable_lane())
    }

    pub fn on_credit(&mut self, link: LinkId, body: &[u8]) -> Option<()> {
        let &[channel, low, high] = body.first_chunk()?;
        self.queue(link, self.reliable_lane(channel)?).lane.on_credit(u16::from_le_bytes([low, high]));
        Some(())
    }

    #[inline(never)]
    fn on_unreliable(&mut self, link: LinkId, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        let (family, channel) = kind.family();
        let (latest, lane) = (self.layout.lane(link, self.reliable_lane(channel)?), self.unreliable_lane());
        if family != Kind::LATEST || self.lanes[latest].latest.take(number) {
            let (inbound, ring) = self.inbound(link, lane);
            let evicted =
                inbound.on_unreliable(ring, if family == Kind::LATEST { LATEST | channel } else { 0 }, body);
            let flags = inbound.flags();
            self.accounts[link.index()].update_flags(lane, flags);
            self.evicted += evicted;
        }
        Some(())
    }

    pub fn is_readable(&self, link: LinkId) -> bool {
        self.accounts[link.index()].readable != 0
    }

    /// Has each of a link's lanes go past the fences that `may_pass`. True if credit is now owed.
    pub fn pass_fences(&mut self, link: LinkId, may_pass: &dyn Fn(&[u8], bool) -> bool) -> bool {
        (0..self.unreliable_lane()).fold(false, |any_owes, lane| {
            let (inbound, ring) = self.inbound(link, lane);
            let (waits, (readable, owes)) = (inbound.pass_fences(ring, may_pass), inbound.flags());
            self.accounts[link.index()].update_flags(lane, (readable && !waits, owes)) || any_owes
        })
    }

    /// Moves a link's next message into `out`. `None` if there is none, or it was too long to be genuine
    /// and has been discarded, or it waits behind a fence.
    pub fn read(&mut self, link: LinkId, out: &mut [u8]) -> Result<Option<Received>, Error> {
        const { assert!(MAX_CHANNELS < 16) };
        let Account { readable, read_turn, .. } = self.accounts[link.index()];
        let Some(lane) = in_turn(readable, read_turn).next() else { return Ok(None) };
        let (longest, unreliable) = (self.longest, lane == self.unreliable_lane());
        let (inbound, ring) = self.inbound(link, lane);
        let (too_long, before) = (out.len() + 1..=longest, *inbound);
        let (tag, len) =
            inbound.take(ring, out, too_long).map_err(|needed| Error::BufferTooSmall { needed })?;
        let channel = match unreliable {
            true if tag & LATEST != 0 => Channel::Latest(tag & !LATEST),
            true => Channel::Unreliable,
            false if tag == FENCE => {
                self.accounts[link.index()].update_flags(lane, (false, false));
                return Ok(None);
            }
            false => {
                inbound.consider_credit(ring);
                Channel::Reliable(lane as u8)
            }
        };
        let spare = u16::from(!unreliable && inbound.has_spared_since(&before, ring)) << lane;
        let (flags, account) = (inbound.flags(), &mut self.accounts[link.index()]);
        account.read_turn = (lane as u8 + 1) % 16;
        let owes_credit = account.update_flags(lane, flags);
        (account.spare, account.busy) = (account.spare | spare, account.busy | spare);
        Ok((len <= longest).then_some(Received { channel, len, owes_credit }))
    }
}

/// A message that [`Channels::read`] has copied out.
pub(crate) struct Received {
    pub channel: Channel,
    pub len: usize,
    /// Whether the link now has credit to send.
    pub owes_credit: bool,
}
