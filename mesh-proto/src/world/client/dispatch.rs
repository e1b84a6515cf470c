//! Which owner takes each frame, and in which order the owners write a packet.

use super::state::{State, Unreported};
use crate::base::{Instant, PeerId, Secret, Span};
use crate::engine::Timer;
use crate::link::{AckReport, Delivery, LinkId};
use crate::replication::TICK;
use crate::route::{Change, LinkHandler, PacketContext};
use crate::wire::{Kind, Packet, decode, decode_prefix};
use crate::world::frames::{Guide, Order, Verdict, read_groups};

/// Each question costs the server an answer, so a world's clock is asked for seldom.
const ASK_TIME_EVERY: Span = Span::millis(1000);

impl LinkHandler for State<'_> {
    fn is_listening(&self) -> bool {
        self.login.is_member()
    }

    fn key(&self, peer: PeerId) -> Option<Secret> {
        if self.login.is_calling() {
            Some(self.login.key())
        } else {
            let key = self.contacts.find(peer).map(|it| it.key());
            key.or_else(|| self.roaming.is_calling().then(|| self.login.key()))
        }
    }

    fn forwards(&mut self, _: Instant, _: LinkId, _: LinkId, _: usize) -> bool {
        false
    }

    fn on_change(&mut self, link: LinkId, peer: PeerId, change: Change) {
        self.timers.fire(Timer::Control);
        self.unreported.any |= change == Change::Opened { reset: true };
        (change != Change::Health)
            .then(|| self.roaming.on_reset(link, matches!(change, Change::Opened { .. })));
        let (is_server, can_roam) = (Some(link) == self.login.server(), self.roaming.is_possible());
        match change {
            Change::Closed(_) if is_server => self.login.on_server_closed(can_roam),
            Change::Opened { .. } if is_server && can_roam => self.login.on_server_closed(true),
            Change::Opened { reset } => self.contacts.on_opened(link, peer, reset),
            Change::Closed(_) => self.contacts.on_closed(peer),
            Change::Health => {}
        }
    }

    fn on_dialling(&mut self) {
        self.timers.fire(Timer::Control);
    }

    fn on_frame(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        let (now, from_server) = (self.time(), Some(cx.link) == self.login.server());
        self.unreported.any |=
            matches!(kind, Kind::STATUS | Kind::VIEW | Kind::CONTACT | Kind::COMPONENTS | Kind::TRANSIENT);
        match (kind, from_server) {
            (Kind::GUIDE, _) => {
                let guide: Guide = decode(body)?;
                match (from_server, guide.order) {
                    (false, order) => self.roaming.on_order(cx.link, number, order),
                    (true, Order::Ask(address)) => self.login.on_redirect(address),
                    // An answer from before it let us in.
                    (true, Order::Wait | Order::Unknown | Order::Suspended) => {}
                    (true, _) => {
                        _ = (self.login.is_member() && self.roaming.on_guide(number, guide))
                            .then(|| self.on_complete())
                    }
                }
                self.unreported.any = true;
                self.timers.fire(Timer::Control);
            }
            (Kind::VERDICT, false) if self.roaming.is_next(cx.link) => {
                match decode(body)? {
                    Verdict::Resumed { has_lost_messages } => self.roaming.on_resumed(has_lost_messages),
                    verdict @ Verdict::Kicked(_) => _ = self.login.on_verdict(verdict, Default::default()),
                    _ => {}
                }
                self.timers.fire(Timer::Control);
            }
            (Kind::VERDICT, true) => {
                let (verdict, rest) = decode_prefix(body)?;
                let admitted_at = self.login.on_verdict(verdict, decode(rest).unwrap_or_default())?;
                if admitted_at.is_some() || self.login.is_ending() {
                    self.timers.fire(Timer::Control);
                }
                if let Some(time) = admitted_at {
                    self.clock.start(self.wall, time, cx.rtt.smoothed() / 2);
                    self.unreported = Unreported { any: true, joined: true, ..Unreported::default() };
                }
            }
            _ if !self.login.is_member() => {}
            (Kind::TIME_TELL, true) => {
                self.clock.on_tell(self.wall, body).map(|()| self.clock.wait_if_ahead())?
            }
            (Kind::STATUS, true) => {
                let (spared, list) = decode_prefix(body)?;
                self.contacts.on_groups(number, read_groups(list)?).then(|| self.character.spared = spared);
            }
            (Kind::VIEW, true) => {
                let details = self.extras.as_mut().map(|extras| &mut extras.details);
                let slots = self.views.on_view(
                    (&mut self.character, details),
                    self.login.limits(),
                    now,
                    number,
                    body,
                )?;
                for slot in slots {
                    self.extras
                        .iter_mut()
                        .for_each(|extras| extras.follow(&self.views, slot, self.character.slot));
                }
            }
            (Kind::COMPONENTS | Kind::TRANSIENT, true) => {
                self.timers.set(Timer::Control, cx.now + TICK);
                let (extras, scene) = (self.extras.as_mut()?, (&self.views, self.login.limits()));
                match kind {
                    Kind::COMPONENTS => extras.on_components(scene, now, number, body)?,
                    _ => extras.on_transient(scene, now, body)?,
                }
            }
            (Kind::UPDATES, true) => self.views.on_updates(self.login.limits(), now, number, body)?,
            (Kind::CONTACT, true) => {
                let outcome = self.contacts.on_contact(number, body);
                self.timers.set(Timer::Control, self.contacts.update_at());
                let _served = outcome?;
                #[cfg(feature = "mixed-phase")]
                _served.then(|| self.uplink.resend(Instant::ZERO));
            }
            #[cfg(feature = "mixed-phase")]
            (Kind::MOVE, false) => self.views.on_move(crate::world::ClientId::of(cx.peer), now, body)?,
            _ => {}
        }
        Some(())
    }

    fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        let from_server = Some(link) == self.login.server();
        self.roaming.on_acks(link, from_server, acks);
        self.roaming.is_switching().then(|| self.timers.fire(Timer::Control));
        if from_server {
            self.login.on_acks(acks);
            self.character.delivery.on_acks(acks);
            self.extras.iter_mut().for_each(|extras| extras.on_acks(acks));
        }
        #[cfg(feature = "mixed-phase")]
        if self.uplink.on_acks((!from_server).then_some(link), &mut self.contacts, acks) {
            self.timers.fire(Timer::Control);
        }
    }

    fn write_control(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        #[cfg(feature = "mixed-phase")]
        let mixes = self.uplink.is_open();
        #[cfg(not(feature = "mixed-phase"))]
        let mixes = false;
        if Some(cx.link) == self.login.server() {
            self.login.write(mixes, packet);
        }
        self.roaming.write(cx.link, Some(cx.link) == self.login.server(), packet);
        if self.login.is_ending() {
            self.timers.fire(Timer::Control);
        }
    }

    fn write_motion(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        let time = self.time();
        if let Some(extras) =
            self.extras.as_mut().filter(|it| it.is_pending() && Some(cx.link) == self.login.server())
            && packet.claim_budget()
        {
            extras.write(self.character.slot, time, packet);
        }
        let write_move =
            |theirs, packet: &mut Packet<'_>| self.views.write_move(&self.character, theirs, time, packet);
        if Some(cx.link) != self.login.server() {
            #[cfg(feature = "mixed-phase")]
            self.uplink.write_direct(cx.link, &mut self.contacts, packet, write_move);
        } else if cx.now < self.server_due_at() && !packet.tracked {
            // Each packet that is to be acknowledged costs the server one, so all that it lacks goes together.
            packet.wake_at(self.server_due_at());
        } else {
            #[cfg(feature = "mixed-phase")]
            self.uplink.write(packet);
            if self.character.delivery == Delivery::Pending && write_move(0, packet) {
                self.character.delivery.sent(packet);
                self.character.sent_at = cx.now;
            }
        }
    }

    fn write_piggyback(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        if Some(cx.link) == self.login.server() && self.login.is_member() && cx.now >= self.ask_time_at {
            self.ask_time_at = cx.now + ASK_TIME_EVERY;
            self.clock.write_ask(self.wall, packet);
        }
    }
}
