//! Which owner takes each frame, and in which order the owners write a packet.

use super::state::State;
use crate::base::{Instant, Key, Limits, PeerId, Secret};
use crate::ledger::LeaveReason;
use crate::link::{AckReport, Delivery, LinkId};
use crate::route::{Change, Closing, LinkHandler, PacketContext};
use crate::wire::{Kind, Packet, decode, decode_prefix};
use crate::world::ClientId;
use crate::world::frames::{Enter, put_with_groups};

/// The most that a component or a transient entity takes in a packet, beside the game's own bytes.
const BESIDE_EXTRA: usize = 96;

impl LinkHandler for State<'_> {
    fn is_listening(&self) -> bool {
        self.clients.is_open()
    }

    fn key(&self, peer: PeerId) -> Option<Secret> {
        Some(self.config.key.clone().map_or(Secret::default(), |key| ClientId::of(peer).key(&Key(key)).0))
    }

    fn forwards(&mut self, now: Instant, from: LinkId, to: LinkId, len: usize) -> bool {
        self.contacts.relays(now, from, to, len)
    }

    /// A connection that opens or closes ends any membership.
    fn on_change(&mut self, link: LinkId, peer: PeerId, change: Change) {
        let (peer, reason) = match change {
            Change::Health => return,
            Change::Opened { .. } => (Some(peer), LeaveReason::Rebooted),
            Change::Closed(Closing::ByPeer) => (None, LeaveReason::Left),
            Change::Closed(_) => (None, LeaveReason::Dropped),
        };
        self.remove(link, reason);
        self.clients.on_connection(link, peer, reason);
        *self.pacer.pending(link) = Default::default();
    }

    #[cfg_attr(not(feature = "mixed-phase"), allow(unused_variables))]
    fn on_frame(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        match kind {
            Kind::ENTER => {
                let (enter, rest) = decode_prefix::<Enter<'_>>(body)?;
                let asked = (&enter, decode(rest).unwrap_or_default());
                if let Some(granted) = self.clients.on_enter(cx, asked, &self.config.limits, &mut self.pacer)
                {
                    self.reset_tables(cx.link, granted);
                    #[cfg(feature = "mixed-phase")]
                    self.mixed.reset(cx.link, enter.mixes);
                }
            }
            _ if !self.clients.is_member(cx.link) => {}
            Kind::TIME_ASK => {
                self.clock.on_ask(self.schedule.wall, self.clients.time_asked(cx.link), body)?
            }
            Kind::GOODBYE => self.remove(cx.link, LeaveReason::Left),
            Kind::MOVE => self.entities.on_move(cx.link, self.time(), body)?,
            Kind::COMPONENTS | Kind::TRANSIENT => {
                let (frame, world) = ((self.time(), body), (&self.entities, &self.config.limits));
                let (extras, audience) = (self.extras.as_mut()?, (&self.views, &mut self.pacer));
                match kind {
                    Kind::COMPONENTS => extras.on_components(cx.link, world, audience, frame)?,
                    _ => extras.on_transient((cx.link, cx.peer), world, audience, frame)?,
                }
            }
            #[cfg(feature = "mixed-phase")]
            Kind::SERVING => self.mixer().on_serving(cx.link, number, decode(body)?),
            _ => {}
        }
        Some(())
    }

    fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.clients.on_acks(link, acks);
        self.pacer.pending(link).status.on_acks(acks);
        if self.pacer.pending(link).rows {
            for view in self.pacer.pending(link).views.among(self.views.rows(link)) {
                if self.views.on_acks(view, acks, &mut self.pacer) {
                    self.extras
                        .iter_mut()
                        .for_each(|it| it.on_appeared(view, (&self.views, &mut self.pacer)));
                    #[cfg(feature = "mixed-phase")]
                    self.mixer().watch(view);
                }
            }
            self.contacts.on_acks(link, acks);
        }
        self.extras.iter_mut().for_each(|extras| extras.on_acks(link, acks, (&self.views, &mut self.pacer)));
        if acks.lost != 0 {
            self.views.on_losses(link, acks, &self.entities, &mut self.pacer);
        }
    }

    fn write_control(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        let (client, status) = (self.clients.get(cx.link), &mut self.pacer.pending(cx.link).status);
        if client.verdict == Delivery::Pending {
            self.clients.write_verdict(
                cx.link,
                (self.clock.now(self.schedule.wall), &self.config.limits),
                packet,
            );
        } else if client.is_settled() && *status == Delivery::Pending && cx.responsive {
            #[cfg(feature = "mixed-phase")]
            let spared = self.mixed.is_spared(cx.link);
            #[cfg(not(feature = "mixed-phase"))]
            let spared = false;
            put_with_groups(packet, Kind::STATUS, &spared, self.groups.of(cx.link))
                .then(|| status.sent(packet));
        }
    }

    /// Writes views, contacts and updates, if any are pending and their time has come.
    fn write_motion(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        let (link, settled) = (cx.link, self.clients.get(cx.link).is_settled());
        let Some(most) = settled.then(|| self.pacer.allowance(cx.now, link, packet)).flatten() else {
            return;
        };
        let (now, before, overflowed) = (self.time(), packet.len(), core::mem::take(&mut packet.overflowed));
        let pending = self.pacer.pending(link);
        // Rows take about half of a packet at most, so that a stream of arrivals leaves room for updates.
        pending.rows = pending.rows
            && self.views.write_rows(
                link,
                (&mut pending.views, before + most / 2),
                (&self.entities, &self.clients, now),
                packet,
            ) | self.contacts.write(link, before + most / 2, &self.clients, &self.groups, packet);
        if let Some(extras) = self.extras.as_mut().filter(|_| pending.extras) {
            let Limits { component_bytes, transient_bytes, .. } = self.config.limits;
            let share =
                (most / 2).max(usize::from(component_bytes.max(transient_bytes.into())) + BESIDE_EXTRA);
            pending.extras = packet.within(share, |packet| extras.write(link, &self.views, now, packet));
        }
        let left = most.saturating_sub(packet.len() - before).max(most / 2);
        pending.updates =
            pending.updates && self.views.write_updates(link, left, &self.entities, now, packet);
        if packet.len() > before {
            self.pacer.charge(
                cx.now,
                link,
                packet.len() - before,
                core::mem::take(&mut packet.overflowed),
                packet,
            );
        }
        packet.overflowed |= overflowed;
    }

    fn write_piggyback(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        self.clock.write_tell(self.schedule.wall, self.clients.time_asked(cx.link), packet);
        self.pacer.charge_untracked(cx.now, cx.link, packet);
    }
}
