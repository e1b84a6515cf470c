//! Which layer takes each frame, and in which order the layers write a packet.

use super::state::{Exchange, Phase, State};
use crate::base::{Instant, PeerId, Secret, Slot, Span};
use crate::election::{Intent, Stance};
use crate::join::{Door, HOLD, Introduce, Standing};
use crate::ledger::LeaveReason;
use crate::link::{Fates, LinkId, Notice};
use crate::log::{Appended, Piece, SnapshotId};
use crate::ring::Pacing;
use crate::route::{Change, Closing, Over, Upper};
use crate::wire::{Kind, Packet, decode};

/// How often a stance is repeated during an election.
const HURRY: Span = Span::millis(30);

impl Upper for State<'_> {
    fn is_listening(&self) -> bool {
        self.phase != Phase::Idle
    }

    /// A joiner leads, because then it is the joiner that first sees the round trip.
    fn leads(&self) -> bool {
        self.joiner.is_active()
    }

    fn key(&self, _: PeerId) -> Option<Secret> {
        Some(self.key.clone())
    }

    fn forwards(&mut self, _: Instant, _: LinkId, _: LinkId, _: usize) -> bool {
        true
    }

    fn on_change(&mut self, link: LinkId, id: PeerId, change: Change) {
        self.due.settle_now();
        let (wall, peer) = (self.wall, self.peer(link, Some(id)));
        let going =
            peer.line.stance.map_or(peer.line.standing.is_none(), |stance| stance.intent != Intent::Stay);
        match change {
            Change::Progressed => return,
            Change::Opened { reset } => (peer.was_reset, peer.goodbye_at) = (peer.was_reset || reset, None),
            Change::Closed(how) => {
                peer.sought &= how == Closing::InSilence;
                peer.goodbye_at = (going && how == Closing::ByPeer).then_some(wall);
                self.door.forget(id);
            }
        }
        let peer = &mut self.peers[link.index()];
        (peer.line, peer.kin) = (Exchange::default(), false);
        if self.stance.is_some() {
            peer.line.our_stance = Notice::Owed;
        }
        if self.learner.source() == Some(id) {
            self.learner.notice = Notice::Owed;
        }
    }

    fn on_dialling(&mut self) {
        self.due.settle_now();
    }

    fn on_frame(&mut self, over: &Over<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        let at = over.link.index();
        match kind {
            Kind::TIME_ASK if self.peers[at].kin => {
                self.clock.on_ask(self.wall, &mut self.peers[at].line.asked, body)
            }
            Kind::TIME_TELL
                if self.election.host == Some(over.peer) && self.sender(over, number).is_some() =>
            {
                self.clock.on_tell(self.wall, body)
            }
            Kind::MOTION => self.on_motion(over, number, body),
            Kind::REFRESH => {
                self.peers[at].slot.into_iter().for_each(|slot| self.owe_everything(slot));
                Some(())
            }
            Kind::TURN | Kind::TOKEN => {
                // A member that does not hear us would keep a ring of its own going, and ours from it.
                let Some(from) = self.sender(over, number).filter(|_| over.responsive && self.has_ring())
                else {
                    return Some(());
                };
                self.due.ring_now();
                self.seating.hop = (self.seating.hop - self.seating.hop / 64).max(over.rtt.reply_within());
                self.ring.on_frame(&self.circle(over.now), from, kind, body)
            }
            Kind(0x10..=0x1f) => {
                self.due.settle_now();
                self.on_control(over, number, kind, body)
            }
            _ => Some(()),
        }
    }

    fn on_fates(&mut self, link: LinkId, fates: &Fates) {
        let peer = &mut self.peers[link.index()];
        peer.line.our_stance.on_fates(fates);
        peer.line.our_standing.on_fates(fates);
        peer.line.refresh.on_fates(fates);
        if self.learner.notice != Notice::Known && self.learner.source() == peer.id {
            self.learner.notice.on_fates(fates);
        }
        if let Some(slot) = peer.slot.filter(|_| fates.lost != 0) {
            self.tracks.on_losses(slot, fates);
        }
    }

    fn write_control(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        if self.peers[over.link.index()].has_control {
            // The flag stays up for as long as any layer writes, waits or is unacknowledged.
            let before = packet.len();
            self.write_session(over, packet);
            let line = &self.peers[over.link.index()].line;
            let notices = [line.our_stance, line.our_standing, line.refresh, self.learner.notice];
            self.peers[over.link.index()].has_control = packet.len() > before
                || packet.overflowed
                || packet.held_back
                || packet.deadline != Instant::NEVER
                || notices.iter().any(|&notice| notice != Notice::Known);
        }
        if self.has_ring()
            && let Some(to) = self.present_slot(over.link)
        {
            let before = packet.len();
            if self.ring.write(
                over.now,
                to,
                over.rtt.reply_within().min(self.timing.suspect_after / 2),
                packet,
            ) {
                self.due.ring_now();
            }
            self.tracks.turn_named_in = (packet.len() > before).then_some(packet.number);
        }
    }

    fn write_motion(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        if let Some(to) = self.present_slot(over.link) {
            self.write_updates(to, packet);
        }
    }

    fn write_riders(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        if self.peers[over.link.index()].has_control {
            self.write_notices(over, packet, |notice| matches!(notice, Notice::Sent(_)));
        }
        if self.election.host == Some(over.peer) {
            self.clock.write_ask(self.wall, packet);
        }
        self.clock.write_tell(self.wall, &mut self.peers[over.link.index()].line.asked, packet);
    }
}

impl State<'_> {
    pub(super) fn has_ring(&self) -> bool {
        self.ledger.charter.rules.pacing == Pacing::Token && self.is_seated()
    }

    fn present_slot(&self, link: LinkId) -> Option<Slot> {
        self.peers[link.index()].slot.filter(|&slot| self.seating.present.has(slot))
    }

    /// The seat of a frame's sender, if it sent the frame as a member of our branch.
    pub(super) fn sender(&self, over: &Over<'_>, number: u64) -> Option<Slot> {
        let peer = &self.peers[over.link.index()];
        peer.slot.filter(|_| peer.kin && !peer.line.seated_in.supersedes(number))
    }

    fn on_control(&mut self, over: &Over<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        let (now, patience) = (over.now, over.rtt.timeout());
        let peer = &mut self.peers[over.link.index()];
        match kind {
            Kind::STANCE => self.on_stance(over, number, decode(body)?),
            Kind::STANDING => {
                let standing: Option<Standing> = decode(body)?;
                if peer.line.standing_newest.take(number) {
                    peer.line.standing = standing;
                }
            }
            Kind::PROGRESS => peer.line.feed.on_progress(now, number, patience, body)?,
            Kind::APPEND => {
                let appended = self.learner.on_append(over.peer, &mut self.log, body)?;
                if appended == Appended::NeedsSnapshot && !self.joiner.is_active() {
                    self.snapshot.fetch(over.peer, now);
                }
            }
            Kind::PROPOSE => self.on_proposals(over, body)?,
            Kind::FETCH if peer.kin || peer.slot.is_some() => {
                peer.line.serving.on_fetch(body)?;
                self.is_arriving(over);
            }
            Kind::SNAPSHOT => self.on_piece(over, body)?,
            Kind::REQUEST | Kind::REPORT => self.on_application(over, kind, body)?,
            Kind::ANSWER => self.joiner.on_answer(over, number, body)?,
            Kind::INTRODUCE if peer.kin => {
                let joiner: Introduce = decode(body)?;
                let address = joiner.address.map(|address| address.as_told_by(over.address));
                self.introduced = Some(Introduce { address, ..joiner });
            }
            _ => {}
        }
        Some(())
    }

    fn on_stance(&mut self, over: &Over<'_>, number: u64, stance: Option<Stance>) {
        let peer = &mut self.peers[over.link.index()];
        if !peer.line.stance_newest.take(number) {
            return;
        }
        let seating = |stance: Option<Stance>| stance.map(|stance| (stance.branch, stance.admitted));
        if seating(stance) != seating(peer.line.stance) {
            (peer.line.seated_in, peer.kin) = (peer.line.stance_newest, false);
        }
        let away = |stance: Option<Stance>| stance.map_or(0, |stance| stance.away_secs);
        if let Some(slot) = peer.slot.filter(|_| away(stance) != away(peer.line.stance)) {
            self.mates[slot.index()].away_until = over.now + Span::millis(1000) * away(stance).into();
        }
        peer.line.stance = stance;
    }

    fn is_arriving(&mut self, over: &Over<'_>) {
        if let Some(slot) = self.peers[over.link.index()].slot {
            self.mates[slot.index()].arriving_until = over.now + HOLD;
        }
    }

    fn on_application(&mut self, over: &Over<'_>, kind: Kind, body: &[u8]) -> Option<()> {
        let (attempt, device) = Door::identify(kind, body)?;
        let roster = &self.ledger.roster;
        if self.is_seated() {
            // Any member can hand a joiner the state that seats it, so the host may die at any point.
            if roster
                .slot(over.peer)
                .and_then(|slot| roster.seat(slot))
                .is_some_and(|seat| seat.attempt == attempt)
            {
                self.peers[over.link.index()].line.serving.start();
                self.is_arriving(over);
                return Some(());
            }
            let silent =
                |&slot: &Slot| !self.seating.responsive.has(slot) && roster.id(slot) != Some(over.peer);
            if let Some(slot) = roster.slot_of_device(device).filter(silent) {
                self.mates[slot.index()].fate.get_or_insert(LeaveReason::Rebooted);
            }
        }
        let (desk, door, peers, _) = self.desk(over.now);
        peers[over.link.index()].line.owed = door.on_frame(&desk, over, kind, body)?;
        Some(())
    }

    fn on_piece(&mut self, over: &Over<'_>, body: &[u8]) -> Option<()> {
        let (piece, blocks) = Piece::parse(body)?;
        let patience = over.rtt.timeout();
        if self.joiner.asking() == Some(over.peer) && piece.attempt == Some(self.joiner.attempt) {
            self.joiner.on_piece(over.now);
            self.offered_clock.start(self.wall, piece.now, over.rtt.smoothed() / 2);
            self.snapshot.fetch(over.peer, over.now + patience);
        } else if self.joiner.is_active() || piece.id.branch != self.election.branch {
            return Some(());
        } else if piece.attempt != self.ledger.roster.seat(self.seating.slot).map(|seat| seat.attempt) {
            // This state does not seat us, and its sender's verdict will say why.
            return Some(());
        }
        self.snapshot.on_piece(over.now, over.peer, patience, &piece, blocks)
    }

    /// Writes our stance and our standing, if their notices are `due`.
    fn write_notices(&mut self, over: &Over<'_>, packet: &mut Packet<'_>, due: fn(Notice) -> bool) {
        let line = &mut self.peers[over.link.index()].line;
        if due(line.our_stance) && !line.our_stance.is_in(packet) && packet.put(Kind::STANCE, &self.stance) {
            line.our_stance.sent(packet);
            line.repeat_stance_at = over.now + HURRY;
        }
        if due(line.our_standing) && !line.our_standing.is_in(packet) {
            let standing = self.standing.zip(line.told_standing).map(|(standing, reason)| Standing {
                verdict: line.stance.map(|stance| stance.admitted).zip(reason),
                ..standing
            });
            if packet.put(Kind::STANDING, &standing) {
                line.our_standing.sent(packet);
            }
        }
    }

    /// Control frames, most urgent first: election, join, log, snapshot.
    fn write_session(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        let (now, at, patience) = (over.now, over.link.index(), over.rtt.timeout());
        self.write_notices(over, packet, |notice| notice == Notice::Owed);
        if !over.responsive {
            return;
        }
        if now < self.seating.hurry_until && self.peers[at].line.our_stance != Notice::Known {
            let repeat_at = self.peers[at].line.repeat_stance_at;
            packet.leaving |= now >= repeat_at;
            packet.wake_at(if now >= repeat_at { now + HURRY } else { repeat_at });
        }
        if self.snapshot.source() != Some(over.peer) {
            self.joiner.write(over, &self.capacity, packet);
        }
        let (desk, door, peers, _) = self.desk(now);
        door.write(&desk, over.peer, peers[at].slot, &mut peers[at].line.owed, packet);
        self.learner.write(over.peer, &self.log, packet);
        self.snapshot.write_fetch(now, over.peer, patience, packet);
        if !self.is_seated() {
            return;
        }

        let (reign, time, is_host) =
            (self.election.reign(), self.session_time(), self.election.host == Some(over.peer));
        let peer = &mut self.peers[at];
        let claims = peer.line.stance.is_some_and(|stance| stance.is_claiming(reign));
        if (self.election.is_hosting() && peer.kin) || claims {
            peer.line.feed.write(now, &self.log, reign, patience, packet);
        }
        if is_host
            && self.log.term_at(self.log.applied) == Some(reign.term)
            && self.seating.stranded_since.is_none()
        {
            // More than this at once would be dropped for lack of room in the host's log.
            let room = usize::from(self.ledger.limits.log_bytes) / 4;
            self.outbox.write(now, (reign, self.seating.admitted), room, patience * 3, packet);
        }
        let attempt = peer.slot.and_then(|slot| self.ledger.roster.seat(slot)).map(|seat| seat.attempt);
        let current = SnapshotId { branch: reign.branch, index: self.log.applied };
        self.snapshot.write_piece(&mut peer.line.serving, current, (attempt, time), packet);
        if peer.line.refresh == Notice::Owed && packet.frame(Kind::REFRESH, 0).is_some() {
            peer.line.refresh.sent(packet);
        }
    }
}
