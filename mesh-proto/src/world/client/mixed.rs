//! Mixed-phase delivery: sending our character's updates straight to its viewers.
//!
//! A viewer counts as served from when it acknowledges an update until one is lost, and the server
//! carries it at all other times. So a change of path overlaps, or costs one lost update.

use super::state::State;
use crate::base::{Instant, PeerId, Span};
use crate::link::{Fates, LinkId, Notice, Ticket};
use crate::liveness::Health;
use crate::route::{Over, Router};
use crate::wire::{Kind, Packet, decode_prefix};
use crate::world::ClientId;
use crate::world::engine::is_plausible;
use crate::world::frames::{Epoch, read_sample};

/// About what one update takes in a datagram of its own.
const UPDATE_BYTES: u32 = 50;

/// A contact, as a viewer of our character.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Watcher {
    /// The row in which it sees the character, if it does.
    slot: Option<u16>,
    /// Whether we reach it, and can afford to.
    chosen: bool,
    served: bool,
    owed: bool,
    updates: Ticket,
}

impl Watcher {
    /// The viewer has only what the server has shown it, whatever we sent before.
    pub fn watch(&mut self, slot: Option<u16>) {
        *self = Watcher { slot, owed: true, served: self.served && slot == self.slot, ..Watcher::default() };
    }

    pub fn start_again(&mut self) {
        (self.served, self.owed, self.updates) = (false, true, Ticket::default());
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uplink {
    bytes_per_second: u32,
    /// Updates in this second and in the one before.
    published: [u32; 2],
    second_ends_at: Instant,
    /// A bit for each contact that is served, and whether the server knows.
    serving: u64,
    notice: Notice,
}

impl Uplink {
    pub fn new(bytes_per_second: u32) -> Self {
        Uplink { bytes_per_second, ..Uplink::default() }
    }

    pub fn reset(&mut self) {
        *self = Uplink::new(self.bytes_per_second);
    }

    pub fn is_open(&self) -> bool {
        self.bytes_per_second > 0
    }

    /// The server may have taken an older word of ours to be about a row's new content.
    pub fn on_contact(&mut self) {
        if self.is_open() {
            self.notice = Notice::Owed;
        }
    }

    /// How many viewers can be served at the present rate of updates.
    fn affordable(&mut self, now: Instant) -> u32 {
        if now >= self.second_ends_at {
            (self.published, self.second_ends_at) = ([0, self.published[0]], now + Span::millis(1000));
        }
        self.bytes_per_second / UPDATE_BYTES / self.published[0].max(self.published[1]).max(1)
    }

    pub fn write(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        if self.notice == Notice::Owed && over.responsive && packet.put(Kind::SERVING, &self.serving) {
            self.notice.sent(packet);
        }
    }
}

impl State<'_> {
    pub(super) fn owe_watchers(&mut self) {
        self.uplink.published[0] = self.uplink.published[0].saturating_add(1);
        self.contacts.iter_mut().for_each(|contact| contact.watcher.owed = true);
    }

    pub(super) fn serves_all_watchers(&self) -> bool {
        self.contacts.iter().all(|contact| contact.watcher.slot.is_none() || contact.watcher.served)
    }

    /// Chooses whom to serve, wakes their links, and tells the server.
    pub(super) fn serve_watchers(&mut self, now: Instant, router: &mut Router<'_>) {
        let (mut affordable, mut serving) = (self.uplink.affordable(now), 0);
        for (at, contact) in self.contacts.iter_mut().enumerate() {
            let link = contact.link.filter(|&link| {
                (router.link(link).health(), router.link(link).peer) == (Health::Direct, contact.id())
            });
            let watcher = &mut contact.watcher;
            watcher.chosen = watcher.slot.is_some() && link.is_some() && affordable > 0;
            match link.filter(|_| watcher.chosen) {
                Some(link) if watcher.owed => router.wake(now, link),
                Some(_) => {}
                None => watcher.start_again(),
            }
            affordable -= u32::from(watcher.chosen);
            serving |= u64::from(watcher.served) << at;
        }
        if core::mem::replace(&mut self.uplink.serving, serving) != serving {
            self.uplink.notice = Notice::Owed;
        }
        if let Some(server) = self.server.filter(|_| self.uplink.notice == Notice::Owed) {
            router.wake(now, server);
        }
    }

    fn watcher_on(&self, link: LinkId) -> Option<usize> {
        self.contacts.iter().position(|contact| contact.link == Some(link) && contact.watcher.chosen)
    }

    pub(super) fn write_direct(&mut self, link: LinkId, packet: &mut Packet<'_>) {
        if let Some(at) = self.watcher_on(link)
            && let Watcher { slot: Some(slot), owed: true, .. } = self.contacts[at].watcher
            && self.write_move(slot, packet)
        {
            let watcher = &mut self.contacts[at].watcher;
            watcher.owed = false;
            watcher.updates.punch(packet);
        }
    }

    pub(super) fn on_direct_fates(&mut self, link: LinkId, fates: &Fates) {
        if Some(link) == self.server {
            self.uplink.notice.on_fates(fates);
        } else if let Some(at) = self.watcher_on(link) {
            let watcher = &mut self.contacts[at].watcher;
            let was_served = watcher.served;
            if fates.lost != 0 {
                watcher.start_again();
            }
            watcher.served |= watcher.updates.arrived(fates);
            if watcher.served != was_served {
                self.prompt();
            }
        }
    }

    /// Takes an update from another client, which can only be about its own character.
    pub(super) fn on_move(&mut self, from: PeerId, body: &[u8]) -> Option<()> {
        let ((epoch, slot), rest) = decode_prefix::<(Epoch, u16)>(body)?;
        let (view, sample) = (self.views.get(usize::from(slot))?, read_sample(rest, self.time())?);
        if (view.epoch, view.owner) == (epoch, Some(ClientId::of(from)))
            && is_plausible(sample.time, self.time())
        {
            self.apply(slot.into(), sample);
        }
        Some(())
    }
}
