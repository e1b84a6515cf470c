//! Which owner takes each frame, and in which order the owners write a packet.

use super::state::{LinkState, State};
use crate::base::{Instant, PeerId, Secret, Slot};
use crate::consensus::SnapshotChunk;
use crate::engine::Timer;
use crate::link::{AckReport, Delivery, LinkId, Rtt};
use crate::membership::{AdmissionContext, Admissions, Introduce, PendingAnswer};
use crate::replication::TICK;
use crate::ring::{Gate, Ring};
use crate::route::{BulkPath, Change, LinkHandler, PacketContext};
use crate::wire::{Kind, Packet, decode};

impl LinkHandler for State<'_> {
    fn is_listening(&self) -> bool {
        !self.is_idle()
    }

    /// A joiner leads, because then it is the joiner that first sees the round trip.
    fn leads(&self) -> bool {
        self.membership.joiner.is_active()
    }

    fn can_spare(&self, link: LinkId) -> bool {
        self.links[link.index()].answer.is_refusal()
    }

    fn key(&self, _: PeerId) -> Option<Secret> {
        Some(self.discovery.key.clone())
    }

    #[cfg(feature = "identity")]
    fn on_proof(&mut self, link: LinkId, id: PeerId, identity: crate::base::PublicIdentity) -> bool {
        let ledger = self.consensus.ledger();
        self.membership.trust.as_mut().is_some_and(|trust| trust.on_proof(ledger, link, id, identity))
    }

    fn doubts(&self, link: LinkId) -> bool {
        self.consensus.peer(link).is_doubted()
    }

    fn forwards(&mut self, _: Instant, _: LinkId, _: LinkId, _: usize) -> bool {
        true
    }

    fn on_change(&mut self, link: LinkId, id: PeerId, change: Change) {
        self.timers.fire(Timer::Control);
        self.bind(link, Some(id));
        let LinkState { has_control, mut was_reset, path_wanted, .. } = self.links[link.index()];
        match change {
            Change::Health => return,
            Change::Opened { reset } => was_reset |= reset,
            Change::Closed(_) => self.membership.admissions.forget(id),
        }
        self.links[link.index()] = LinkState { has_control, was_reset, path_wanted, ..LinkState::default() };
        self.membership.neighbours.on_connection(self.wall, link, self.consensus.peer(link), change);
        self.consensus.on_connection(link);
        self.weigh(link, id);
    }

    fn on_dialling(&mut self) {
        self.timers.fire(Timer::Control);
    }

    fn on_uplink_change(&mut self) {
        self.timers.fire(Timer::Control);
    }

    fn is_urgent(&self, link: LinkId) -> bool {
        self.consensus.has_news_for(link)
            || self.present_slot(link).is_some_and(|to| self.turns.ring.is_passing_to(to))
    }

    fn on_frame(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        let (peer, link) = (self.consensus.peer(cx.link), &mut self.links[cx.link.index()]);
        match kind {
            Kind::TIME_ASK if peer.is_same_branch() => {
                self.clock.on_ask(self.wall, &mut link.time_asked, body)?
            }
            Kind::TIME_TELL if self.consensus.host() == Some(cx.peer) && peer.sender_of(number).is_some() => {
                self.clock.on_tell(self.wall, body)?;
            }
            Kind::MOTION | Kind::COMPONENTS | Kind::TRANSIENT => self.on_entities(cx, number, kind, body)?,
            Kind::REFRESH => {
                peer.slot
                    .into_iter()
                    .for_each(|slot| self.resend(slot, decode(body).map(u32::from_le_bytes)));
                self.timers.fire(Timer::Flush);
            }
            // A member that does not hear us would keep a ring of its own going, and ours from it.
            Kind::TURN | Kind::TOKEN => {
                let Some(from) = peer.sender_of(number).filter(|_| cx.responsive && self.has_ring()) else {
                    return Some(());
                };
                self.timers.fire(Timer::Ring);
                self.membership.members.on_reply_time(cx.rtt.reply_within());
                self.turns.ring.on_frame(&self.ring_view(cx.now), from, kind, body)?;
                if kind == Kind::TOKEN && self.turns.ring.is_speaking() {
                    self.gate_mut()?.on_token(Ring::airtime_in(body));
                }
            }
            Kind::REASON if self.consensus.host() == Some(cx.peer) => {
                self.membership.joiner.on_reason(body.get(2..)?)
            }
            Kind(0x10..=0x1f) => self.on_control(cx, number, kind, body)?,
            _ => {}
        }
        Some(())
    }

    fn on_bulk(&mut self, now: Instant, path: Option<BulkPath>, peer: PeerId, body: &[u8]) -> Option<()> {
        let slot = self.consensus.ledger().roster.slot(peer).filter(|_| self.consensus.is_member());
        if let Some((game, slot)) = self.game.as_mut().zip(slot) {
            self.reporter.pending |= game.hooks_mut().on_bulk(now, path, (slot, peer), body)?;
        }
        Some(())
    }

    fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.consensus.on_acks(link, acks);
        self.membership.neighbours.on_acks(link, acks);
        self.links[link.index()].refresh.delivery.on_acks(acks);
        let Some(slot) = self.consensus.peer(link).slot else { return };
        if acks.lost != 0 {
            self.entities.on_losses(slot, acks);
        }
        self.game.iter_mut().for_each(|game| game.hooks_mut().on_acks(slot, acks));
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn write_control(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        if self.links[cx.link.index()].has_control {
            self.write_pending(cx, packet);
        }
        if self.has_ring()
            && let Some(to) = self.present_slot(cx.link)
        {
            self.write_ring(cx.now, to, cx.rtt, packet);
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn write_motion(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        if self.has_ring() || self.game.is_some() || self.entities.is_pending() {
            self.write_in_turn(cx.link, packet);
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn write_piggyback(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        if self.links[cx.link.index()].has_control {
            self.write_states(cx, |delivery| matches!(delivery, Delivery::InFlight(_)), packet);
        }
        if self.consensus.host() == Some(cx.peer) {
            self.clock.write_ask(self.wall, packet);
        }
        self.clock.write_tell(self.wall, &mut self.links[cx.link.index()].time_asked, packet);
    }
}

impl State<'_> {
    /// The link's flag stays up for as long as any owner writes, waits or is unacknowledged.
    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn write_pending(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        let before = packet.len();
        self.write_owners(cx, packet);
        let link = &mut self.links[cx.link.index()];
        link.has_control = packet.len() > before
            || packet.overflowed
            || packet.held_back
            || packet.deadline != Instant::NEVER
            || link.refresh.delivery != Delivery::Acked
            || self.consensus.is_unacked(cx.link)
            || self.membership.neighbours.is_unacked(cx.link);
    }

    /// Writes entities, unless they must wait for the token.
    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn write_in_turn(&mut self, link: LinkId, packet: &mut Packet<'_>) {
        let paced = self.has_ring();
        let Some(to) = self.present_slot(link).filter(|&to| !paced || self.turns.ring.is_open(to)) else {
            return;
        };
        let wanted = self.is_pending_for(to) && packet.claim_budget();
        if wanted && (!paced || self.turns.ring.write_turn(self.consensus.slot(), packet)) {
            self.write_entities(to, packet);
        }
        if paced && !(wanted && self.is_pending_for(to)) && self.turns.ring.close(to) {
            self.timers.fire(Timer::Ring);
        }
    }

    pub(super) fn write_ring(&mut self, now: Instant, to: Slot, rtt: &Rtt, packet: &mut Packet<'_>) {
        let (gate, members) = (self.gate(), self.consensus.present().len());
        let on_air = gate.filter(|it| it.is_scarce()).map(|it| it.turn_within(now, rtt.least(), members));
        let within = on_air.unwrap_or(rtt.reply_within() * if gate.is_some() { 2 } else { 1 });
        let within = within.min(self.membership.suspect_after / 2);
        if self.turns.ring.write(now, (to, within), gate.and_then(Gate::round_airtime), packet) {
            self.timers.fire(Timer::Ring);
        }
    }

    fn present_slot(&self, link: LinkId) -> Option<Slot> {
        self.consensus.peer(link).slot.filter(|&slot| self.consensus.present().has(slot))
    }

    /// When a packet cannot hold everything, motion and the rest take turns at going first.
    fn write_entities(&mut self, to: Slot, packet: &mut Packet<'_>) {
        let [first, second] = match self.game.as_ref().is_some_and(|game| game.spreader.goes_first(to)) {
            true => [Self::write_details, Self::write_updates],
            false => [Self::write_updates, Self::write_details],
        };
        let before = packet.len();
        let has_more = first(self, to, packet);
        let has_written = packet.len() > before;
        self.game.iter_mut().for_each(|game| game.spreader.on_first_side(to, has_written, has_more));
        if has_more && !has_written {
            packet.give_way();
        }
        second(self, to, packet);
    }

    /// True if motion is left for another packet.
    fn write_updates(&mut self, to: Slot, packet: &mut Packet<'_>) -> bool {
        if self.entities.is_pending_for(to) {
            let time = self.time();
            self.entities.write_updates(to, self.consensus.ledger().limits.entities, time, packet);
        }
        self.entities.is_pending_for(to)
    }

    /// The same for components and transient entities.
    fn write_details(&mut self, to: Slot, packet: &mut Packet<'_>) -> bool {
        let Some(game) = self.game.as_mut().filter(|it| it.spreader.is_pending_for(to)) else { return false };
        game.hooks_mut().write((&self.entities, &self.consensus), to, self.clock.now(self.wall), packet);
        game.spreader.is_pending_for(to)
    }

    fn on_entities(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        // A host's first word of a new entity shares a packet with the news that its spawn is committed.
        if self.timers.is_due(Timer::Control, cx.now) {
            self.observed(|consensus, mirrors| consensus.apply_writes(mirrors));
        }
        let (time, consensus, link) = (self.time(), &self.consensus, &mut self.links[cx.link.index()]);
        let from = (consensus.peer(cx.link).sender_of(number), number, &mut link.refresh);
        let passed_on = if kind == Kind::MOTION {
            self.entities.on_updates(consensus, from, time, body, |_row| {
                #[cfg(feature = "testing")]
                self.trace.on_update(&consensus.ledger().entities.rows[_row], cx.peer);
            })
        } else {
            self.reporter.pending = true;
            self.timers.set(Timer::Heartbeat, cx.now + TICK);
            self.game
                .as_mut()?
                .hooks_mut()
                .on_frame((&self.entities, consensus), from, time, (kind, body))
                .map(|()| true)
        };
        link.has_control |= link.refresh.delivery == Delivery::Pending;
        passed_on?.then(|| self.timers.fire(Timer::Flush));
        Some(())
    }

    /// Takes a frame of consensus or of membership. What follows from it is left to the control timer.
    fn on_control(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        self.timers.fire(Timer::Control);
        let believed = self.believes(cx);
        let (time, consensus, membership) = (self.time(), &mut self.consensus, &mut self.membership);
        let (slot, same_branch) = (consensus.peer(cx.link).slot, consensus.peer(cx.link).is_same_branch());
        match kind {
            Kind::VOTER_STATE => {
                let state = consensus.parse_voter_state(body)?;
                if let Some((secs, slot)) = consensus.on_voter_state(cx.link, number, state).zip(slot) {
                    membership.members.on_away(cx.now, slot, secs);
                }
                if consensus.peer(cx.link).state == state {
                    self.note_leader(cx.link, body);
                }
            }
            Kind::BRANCH_INFO => membership.neighbours.on_branch_info(cx.link, number, body)?,
            Kind::PROGRESS => consensus.on_progress(cx, number, body)?,
            Kind::APPEND => consensus.on_append(cx, membership.joiner.is_active(), body)?,
            Kind::PROPOSE => consensus.on_proposals(cx.link, time, body)?,
            Kind::FETCH => {
                consensus.on_fetch(cx, body)?;
                membership.admissions.on_fetch(cx.now, cx.peer);
                slot.filter(|_| consensus.peer(cx.link).is_taking_seat())
                    .into_iter()
                    .for_each(|slot| membership.members.on_arriving(cx.now, slot));
            }
            Kind::SNAPSHOT | Kind::STREAM => {
                let (chunk, blocks) = SnapshotChunk::parse(kind, body)?;
                let awaited = believed && membership.joiner.on_chunk(cx, self.wall, &chunk);
                if awaited || !membership.joiner.is_active() {
                    consensus.on_chunk(cx, awaited, &chunk, blocks)?;
                }
            }
            Kind::REQUEST | Kind::REPORT => self.on_application(cx, kind, body)?,
            Kind::ANSWER => {
                membership.joiner.on_answer(cx, (number, believed), body)?;
                if consensus.peer(cx.link).is_doubted() {
                    membership.joiner.doubt_kick();
                }
            }
            Kind::INTRODUCE if same_branch => {
                let joiner: Introduce = decode(body)?;
                let address = joiner.address.map(|address| address.as_told_by(cx.address));
                membership.introduced = Some(Introduce { address, ..joiner });
            }
            _ => {}
        }
        Some(())
    }

    fn on_application(&mut self, cx: &PacketContext<'_>, kind: Kind, body: &[u8]) -> Option<()> {
        let ((serial, attempt, device), sender) = (Admissions::identify(kind, body)?, self.sender(cx));
        let (device, consensus) = (sender.map(|it| it.device()).or(device), &mut self.consensus);
        let (members, LinkState { answer, was_kicked, .. }) =
            (&mut self.membership.members, &mut self.links[cx.link.index()]);
        if consensus.is_seated() {
            // Any member can hand a joiner the state that seats it, so the host may die at any point.
            if consensus.ledger().roster.attempt_of(cx.peer) == Some(attempt) {
                if !consensus.offer_snapshot(cx.link) {
                    *answer = PendingAnswer::wait(serial);
                }
                consensus.peer(cx.link).slot.into_iter().for_each(|slot| members.on_arriving(cx.now, slot));
                return Some(());
            }
            members.on_joiner(consensus, cx.peer, attempt, device);
        }
        let (admissions, context) =
            self.membership.admissions(cx.now, consensus.host_status(), consensus.ledger());
        let context = AdmissionContext { sender, sender_was_kicked: *was_kicked, ..context };
        admissions.on_frame(&context, cx, (kind, body), answer)
    }

    /// Writes our voter state and our branch info, if their delivery is `due`.
    fn write_states(&mut self, cx: &PacketContext<'_>, due: fn(Delivery) -> bool, packet: &mut Packet<'_>) {
        self.consensus.write_voter_state(cx, due, packet);
        self.membership.neighbours.write(cx.link, self.consensus.peer(cx.link), due, packet);
    }

    /// Control frames, most urgent first: election, join, log, snapshot.
    fn write_owners(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        self.write_states(cx, |delivery| delivery == Delivery::Pending, packet);
        if !cx.responsive {
            return;
        }
        let believed = self.believes(cx);
        let (time, consensus, link) = (self.time(), &mut self.consensus, &mut self.links[cx.link.index()]);
        self.membership.joiner.write(cx, (&consensus.ledger().capacity, believed), packet);
        let (admissions, context) =
            self.membership.admissions(cx.now, consensus.host_status(), consensus.ledger());
        admissions.write(&context, cx.peer, consensus.peer(cx.link).slot, &mut link.answer, packet);
        consensus.write_log(cx, time, packet);
        if consensus.is_seated() {
            link.refresh.write(packet);
        }
    }
}
