//! Mixed-phase delivery: sending our character's updates straight to its viewers.
//!
//! A viewer counts as served from when it acknowledges an update until one is lost, and the server
//! carries it at all other times. So a change of path overlaps, or costs one lost update.

use super::contacts::Contacts;
use crate::base::{Instant, Span};
use crate::link::{AckReport, Delivery, LinkId};
use crate::liveness::Health;
use crate::route::Router;
use crate::wire::{HEADER, Kind, Packet, TAG};

/// The least time between updates to a server that need not pass them on.
const SPARING: Span = Span::millis(500);
/// How long the server may be left carrying a viewer that we serve, in the hope of sharing a packet.
const OVERLAP: Span = Span::millis(100);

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
    delivery: Delivery,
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

    /// Has the server told, no later than `at`, whom we serve.
    pub fn resend(&mut self, at: Instant) {
        let owed = core::mem::replace(&mut self.delivery, Delivery::Pending) == Delivery::Pending;
        self.tell_at = if owed { self.tell_at.min(at) } else { at };
    }

    pub fn write(&mut self, packet: &mut Packet<'_>) {
        if self.delivery == Delivery::Pending
            && packet.claim_budget()
            && packet.put(Kind::SERVING, &self.serving)
        {
            self.delivery.sent(packet);
            (self.told, self.tell_at) = (self.serving, Instant::ZERO);
        }
    }

    /// Our character has a new update.
    pub fn on_published(&mut self, contacts: &mut Contacts<'_>) {
        self.published[0] = self.published[0].saturating_add(1);
        contacts.watchers().for_each(|(.., watcher)| watcher.owed = true);
    }

    /// Puts off an update that the server is due `at` while it is `spared` passing that on, and brings
    /// it forward for news of whom we serve.
    pub fn server_due_at(&self, at: Instant, spared: bool, contacts: &Contacts<'_>) -> Instant {
        let serves_all = contacts.iter().all(|it| it.watcher.slot.is_none() || it.watcher.served);
        let at = if spared && serves_all { at + SPARING } else { at };
        if self.delivery == Delivery::Pending { at.min(self.tell_at) } else { at }
    }

    /// Chooses whom to serve, wakes their links, and works out what the server is to be told.
    pub fn choose_viewers(&mut self, now: Instant, router: &mut Router<'_>, contacts: &mut Contacts<'_>) {
        let (mut affordable, mut watching, mut serving) = (self.affordable(now), 0, 0);
        for (at, (id, link, watcher)) in contacts.watchers().enumerate() {
            let link = link
                .filter(|&link| (router.link(link).health(), router.link(link).peer) == (Health::Direct, id));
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
        if self.told & watching & !serving != 0 {
            // This also covers an older word of ours that the server took to be about a row's new content.
            self.resend(now);
        } else if serving & !self.serving != 0 {
            self.resend(now + OVERLAP);
        } else if self.serving != serving {
            self.resend(Instant::NEVER);
        }
        self.serving = serving;
    }

    /// Has `write_move` write our update for the viewer on a link, if it lacks it.
    pub fn write_direct(
        &mut self,
        link: LinkId,
        contacts: &mut Contacts<'_>,
        packet: &mut Packet<'_>,
        write_move: impl FnOnce(u16, &mut Packet<'_>) -> bool,
    ) {
        let before = packet.len();
        if let Some((.., watcher)) =
            contacts.watchers().find(|(_, theirs, it)| *theirs == Some(link) && it.chosen)
            && watcher.slot.is_some_and(|slot| watcher.owed && write_move(slot, packet))
        {
            watcher.owed = false;
            watcher.updates.add(packet);
            self.update_bytes = (HEADER + packet.len() - before + TAG) as u32;
            self.spent = self.spent.saturating_add(self.update_bytes);
        }
    }

    /// Takes acknowledgements from the server, or from the `viewer` on a link; true if whom we serve has changed.
    pub fn on_acks(&mut self, viewer: Option<LinkId>, contacts: &mut Contacts<'_>, acks: &AckReport) -> bool {
        if viewer.is_none() {
            self.delivery.on_acks(acks);
            return false;
        }
        contacts.watchers().find(|(_, link, it)| *link == viewer && it.chosen).is_some_and(|(.., watcher)| {
            let was_served = watcher.served;
            if acks.lost != 0 {
                watcher.start_again();
            }
            watcher.served |= watcher.updates.arrived(acks);
            watcher.served != was_served
        })
    }
}
