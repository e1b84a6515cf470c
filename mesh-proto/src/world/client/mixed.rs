//! Mixed-phase delivery: sending our character's updates straight to its viewers.
//!
//! A viewer counts as served from when it acknowledges an update until one is lost, and the server
//! carries it at all other times. So a change of path overlaps, or costs one lost update.

use super::state::State;
use crate::base::{Instant, PeerId, Span};
use crate::link::{Fates, LinkId, Notice, Ticket};
use crate::liveness::Health;
use crate::route::Router;
use crate::wire::{HEADER, Kind, Packet, TAG, decode_prefix};
use crate::world::ClientId;

use crate::world::frames::{Epoch, read_sample};

/// The least time between updates to a server that need not pass them on.
const SPARING: Span = Span::millis(500);
/// How long the server may be left carrying a viewer that we serve, in the hope of sharing a packet.
const OVERLAP: Span = Span::millis(100);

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
    pub fn start_again(&mut self) {
        (self.served, self.owed, self.updates) = (false, true, Ticket::default());
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uplink {
    bytes_per_second: u32,
    /// Updates in this second and in the one before.
    published: [u32; 2],
    /// The bytes of this second's datagrams, and of the last one.
    spent: u32,
    update_bytes: u32,
    second_ends_at: Instant,
    /// A bit for each contact that is served: now, and as last written to the server.
    serving: u64,
    told: u64,
    /// Whether the server has that, and when it is to be sent if not.
    notice: Notice,
    tell_at: Instant,
}

impl Uplink {
    pub fn new(bytes_per_second: u32) -> Self {
        Uplink { bytes_per_second, update_bytes: 50, ..Uplink::default() }
    }

    pub fn reset(&mut self) {
        *self = Uplink::new(self.bytes_per_second);
    }

    pub fn is_open(&self) -> bool {
        self.bytes_per_second > 0
    }

    /// How many viewers can be served at the present rate of updates, with what is left of this second's bytes.
    fn affordable(&mut self, now: Instant) -> u32 {
        if now >= self.second_ends_at {
            (self.published, self.spent) = ([0, self.published[0]], 0);
            self.second_ends_at = now + Span::millis(1000);
        }
        let steady = self.bytes_per_second / self.published[0].max(self.published[1]).max(1);
        steady.min(self.bytes_per_second.saturating_sub(self.spent)) / self.update_bytes
    }

    fn owe(&mut self, at: Instant) {
        let owed = core::mem::replace(&mut self.notice, Notice::Owed) == Notice::Owed;
        self.tell_at = if owed { self.tell_at.min(at) } else { at };
    }

    pub fn write(&mut self, packet: &mut Packet<'_>) {
        if self.notice == Notice::Owed && packet.claim_budget() && packet.put(Kind::SERVING, &self.serving) {
            self.notice.sent(packet);
            (self.told, self.tell_at) = (self.serving, Instant::ZERO);
        }
    }
}

impl State<'_> {
    /// The server has named the row in which a contact sees our character. That viewer has only what the
    /// server has shown it, whatever we sent before, and the server may be carrying it again.
    pub(super) fn on_watch(&mut self, contact: usize, slot: Option<u16>) {
        let watcher = &mut self.contacts[contact].watcher;
        let served = watcher.served && slot == watcher.slot;
        *watcher = Watcher { slot, owed: true, served, ..Watcher::default() };
        if served {
            self.uplink.owe(Instant::ZERO);
        }
    }

    pub(super) fn owe_watchers(&mut self) {
        self.uplink.published[0] = self.uplink.published[0].saturating_add(1);
        self.contacts.iter_mut().for_each(|contact| contact.watcher.owed = true);
    }

    /// Puts off a report that is due `at` while the server need not pass it on, and brings it forward
    /// for news of whom we serve.
    pub(super) fn spare_server(&self, at: Instant) -> Instant {
        let serves_all = self.contacts.iter().all(|it| it.watcher.slot.is_none() || it.watcher.served);
        let at = if self.character.spared && serves_all { at + SPARING } else { at };
        if self.uplink.notice == Notice::Owed { at.min(self.uplink.tell_at) } else { at }
    }

    /// Chooses whom to serve, wakes their links, and works out what the server is to be told.
    pub(super) fn serve_watchers(&mut self, now: Instant, router: &mut Router<'_>) {
        let (mut affordable, mut watching, mut serving) = (self.uplink.affordable(now), 0, 0);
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
            watching |= u64::from(watcher.slot.is_some()) << at;
            serving |= u64::from(watcher.served) << at;
        }
        let uplink = &mut self.uplink;
        if uplink.told & watching & !serving != 0 {
            // This also covers an older word of ours that the server took to be about a row's new content.
            uplink.owe(now);
        } else if serving & !uplink.serving != 0 {
            uplink.owe(now + OVERLAP);
        } else if uplink.serving != serving {
            uplink.owe(Instant::NEVER);
        }
        uplink.serving = serving;
    }

    fn watcher_on(&self, link: LinkId) -> Option<usize> {
        self.contacts.iter().position(|contact| contact.link == Some(link) && contact.watcher.chosen)
    }

    pub(super) fn write_direct(&mut self, link: LinkId, packet: &mut Packet<'_>) {
        let before = packet.len();
        if let Some(at) = self.watcher_on(link)
            && let Watcher { slot: Some(slot), owed: true, .. } = self.contacts[at].watcher
            && self.write_move(slot, packet)
        {
            let watcher = &mut self.contacts[at].watcher;
            watcher.owed = false;
            watcher.updates.punch(packet);
            self.uplink.update_bytes = (HEADER + packet.len() - before + TAG) as u32;
            self.uplink.spent = self.uplink.spent.saturating_add(self.uplink.update_bytes);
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
        if (view.epoch, view.owner) == (epoch, Some(ClientId::of(from))) {
            self.apply(slot.into(), sample);
        }
        Some(())
    }
}
