//! What consensus hears from each peer, and what it has to send to each.

use super::append::Appended;
use super::node::{Consensus, Status};
use super::peer::{Peer, Relation};
use super::snapshot::{Need, SnapshotChunk, SnapshotId, SnapshotRequest};
use super::voter::{Intent, Role, VoterState};
use crate::base::{Instant, PeerId, SessionTime, Slot, Span, Stamp};
use crate::ledger::Index;
use crate::link::{AckReport, Delivery, LinkId};
use crate::route::PacketContext;
use crate::wire::{Kind, Packet, decode};

/// How often our voter state is repeated during an election.
const REPEAT_EVERY: Span = Span::millis(30);

impl Consensus<'_> {
    /// A connection has opened or closed, so all that was said on the link is void.
    pub fn on_connection(&mut self, link: LinkId) {
        let peer = &mut self.peers[link.index()];
        let our_state = if self.own.announced.is_some() { Delivery::Pending } else { Delivery::Acked };
        peer.restart(our_state);
        if self.receiver.source() == peer.id {
            self.receiver.delivery = Delivery::Pending;
        }
    }

    /// See [`VoterState::parse`].
    pub fn parse_voter_state(&self, body: &[u8]) -> Option<Option<VoterState>> {
        VoterState::parse(body, self.own.admitted)
    }

    /// Takes a peer's voter state. Returns for how many seconds it will be away, unless it has said so before.
    pub fn on_voter_state(&mut self, from: LinkId, number: u64, state: Option<VoterState>) -> Option<u16> {
        let peer = &mut self.peers[from.index()];
        let before = peer.state_packet.take(number).then(|| core::mem::replace(&mut peer.state, state))?;
        let seating = |state: Option<VoterState>| state.map(|state| (state.branch, state.admitted));
        if seating(before) != seating(state) {
            (peer.seated_in, peer.relation) = (peer.state_packet, Relation::Stranger);
            if !peer.sender.is_heard_since(number) {
                peer.sender.forget_uncommitted();
            }
            if state.is_some_and(|state| state.branch == self.election.branch) {
                peer.snapshot = SnapshotRequest::default();
            }
        }
        let away = |state: Option<VoterState>| state.map_or(0, |state| state.away_secs);
        Some(away(state)).filter(|&secs| secs == 0 || secs != away(before))
    }

    pub fn on_progress(&mut self, cx: &PacketContext<'_>, number: u64, body: &[u8]) -> Option<()> {
        let peer = &mut self.peers[cx.link.index()];
        if let Some(committed) = peer.sender.on_progress(cx.now, number, cx.rtt.timeout(), decode(body)?) {
            if peer.seated_in.supersedes(number) {
                peer.sender.forget_uncommitted();
            }
            self.snapshot.on_progress(&mut peer.snapshot, committed);
        }
        Some(())
    }

    /// While we are `merging`, the snapshot buffer is kept for the state that will seat us.
    pub fn on_append(&mut self, cx: &PacketContext<'_>, merging: bool, body: &[u8]) -> Option<()> {
        let (receiver, log) = (&mut self.receiver, &mut self.log);
        match receiver.on_append(cx.peer, log, body)? {
            Appended::Early => self.snapshot.keep_early(cx.peer, body),
            Appended::NeedsSnapshot if !merging => {
                self.snapshot.fetch(
                    cx.peer,
                    SnapshotId { branch: self.election.branch, index: log.applied },
                    cx.now,
                );
            }
            Appended::NeedsSnapshot => {}
            Appended::Taken => {
                let mut take = |body: &[u8]| receiver.on_append(cx.peer, log, body) != Some(Appended::Early);
                // Each round but the last forgets a frame.
                while self.snapshot.retry_early(cx.peer, &mut take) {}
            }
        }
        Some(())
    }

    /// Takes a Fetch, if it is from a member or from a joiner that was offered the state.
    pub fn on_fetch(&mut self, cx: &PacketContext<'_>, body: &[u8]) -> Option<()> {
        let peer = &mut self.peers[cx.link.index()];
        if peer.is_same_branch() || (peer.slot.is_some() && peer.snapshot.need() == Need::None) {
            peer.snapshot.offer(Need::Seated);
        }
        if peer.snapshot.need() != Need::None {
            self.snapshot.on_fetch(cx.now, &mut peer.snapshot, self.election.branch, body)?;
        }
        Some(())
    }

    /// Starts sending the snapshot to a peer that the roster seats, and that does not know it yet.
    /// False if an earlier offer still waits for room.
    pub fn offer_snapshot(&mut self, to: LinkId) -> bool {
        let request = &mut self.peers[to.index()].snapshot;
        let was_waiting = request.is_waiting();
        request.offer(Need::Seated);
        !was_waiting
    }

    /// Takes part of a snapshot: one that our joiner is `awaiting`, or one to catch up by.
    pub fn on_chunk(
        &mut self,
        cx: &PacketContext<'_>,
        awaiting: bool,
        chunk: &SnapshotChunk,
        blocks: &[u8],
    ) -> Option<()> {
        let own_attempt = self.ledger.roster.seat(self.own.slot).map(|seat| seat.attempt);
        if awaiting {
            self.snapshot.fetch(cx.peer, SnapshotId::default(), cx.now + cx.rtt.timeout());
        } else if (chunk.id.branch, chunk.attempt) != (self.election.branch, own_attempt) {
            // This state does not seat us, and its sender's branch info will say why.
            return Some(());
        }
        self.snapshot.on_chunk(cx.now, cx.peer, cx.rtt.timeout(), chunk, blocks)
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        let peer = &mut self.peers[link.index()];
        peer.our_state.on_acks(acks);
        if self.receiver.delivery != Delivery::Acked && self.receiver.source() == peer.id {
            self.receiver.delivery.on_acks(acks);
        }
    }

    /// The peer that a snapshot is being fetched from.
    pub fn snapshot_source(&self) -> Option<PeerId> {
        self.snapshot.source()
    }

    /// Whether we are behind the log that our source keeps.
    pub fn needs_snapshot(&self) -> bool {
        self.receiver.needs_snapshot()
    }

    pub fn drop_snapshot(&mut self) {
        self.snapshot.clear();
    }

    /// Ends a fetch whose source has fallen silent or is no longer whom we ask, which is `contact`
    /// during a join. Then finds a copy of the ledger for each peer that is waiting for one.
    pub fn update_snapshots(
        &mut self,
        now: Instant,
        contact: Option<PeerId>,
        is_responsive: impl Fn(PeerId) -> bool,
    ) {
        let (wanted, branch) = (contact.or(self.receiver.source()), self.election.branch);
        if self.snapshot.source().is_some_and(|source| Some(source) != wanted || !is_responsive(source)) {
            self.snapshot.clear();
        }
        // Everyone waits for a candidate, so it waits for nobody.
        let is_candidate =
            |peer: &Peer| peer.voter().is_some_and(|it| it.is_candidate_in(self.election.epoch()));
        if self.peers.iter().any(|peer| peer.snapshot.is_waiting() && peer.responsive && is_candidate(peer)) {
            self.peers.iter_mut().for_each(|peer| peer.snapshot.give_way());
        }
        self.snapshot.release(
            now,
            branch,
            &mut self.peers.iter_mut().map(|peer| (&mut peer.snapshot, peer.responsive)),
        );
        let (seated, roster) = (self.is_seated(), &self.ledger.roster);
        for peer in self.peers.iter_mut().filter(|peer| seated && peer.responsive && peer.wants_snapshot()) {
            let last = self.log.position_at(self.log.applied);
            // A member's copy must seat it, and be within reach of the log.
            let seat =
                peer.slot.and_then(|slot| roster.seat(slot)).filter(|_| peer.snapshot.need() == Need::Seated);
            let left = peer.id.and_then(|id| roster.departure(id)).map_or(Index::ZERO, |it| it.at);
            self.snapshot.withdraw_stale(
                &mut peer.snapshot,
                left,
                seat.map_or(Index::ZERO, |seat| seat.admitted),
            );
            let least = seat.map_or(Index::ZERO, |seat| seat.admitted.max(self.log.base.index)).max(left);
            let current = (&self.ledger, SnapshotId { branch, index: last.index }, last.term);
            self.snapshot.prepare(now, &mut peer.snapshot, current, least);
        }
        // A member that is behind does not wait for copies that may never be asked for, such as answers to stale requests.
        if self
            .peers
            .iter()
            .any(|peer| peer.snapshot.is_waiting() && peer.responsive && peer.is_same_branch())
        {
            let requests = self.peers.iter_mut().map(|peer| &mut peer.snapshot);
            requests.filter(|it| it.is_only_offered()).for_each(SnapshotRequest::give_way);
        }
    }

    /// Brings our voter state up to date. If it has changed, it is sent to all, and repeated until `repeat_until`.
    pub fn announce(
        &mut self,
        (intent, away_secs): (Intent, u16),
        cut_off: Option<Slot>,
        repeat_until: Instant,
    ) {
        let (own, election) = (&mut self.own, &self.election);
        let state = (own.status == Status::Seated).then(|| VoterState {
            branch: election.branch,
            slot: own.slot,
            admitted: own.admitted,
            term: election.term,
            role: election.role,
            intent,
            away_secs,
            cut_off: cut_off.filter(|_| election.role == Role::Follower),
            uplink: own.uplink,
        });
        if state != own.announced {
            if core::mem::replace(&mut own.announced, state).is_some() {
                own.repeat_until = repeat_until;
            }
            self.peers.iter_mut().for_each(|peer| peer.our_state = Delivery::Pending);
        }
    }

    /// Whether a peer has yet to be sent our voter state, which an election waits for.
    pub fn has_news_for(&self, link: LinkId) -> bool {
        self.peer(link).our_state == Delivery::Pending
    }

    /// Whether anything that we have told a peer, or our progress in the log, is unacknowledged.
    pub fn is_unacked(&self, link: LinkId) -> bool {
        self.peer(link).our_state != Delivery::Acked || self.receiver.delivery != Delivery::Acked
    }

    /// False only between two followers, which have nothing to do with each other's logs.
    pub fn may_write_to(&self, link: LinkId) -> bool {
        let peer = self.peer(link);
        self.election.role != Role::Follower
            || peer.voter().is_none_or(|state| state.role != Role::Follower)
            || [self.election.host, self.receiver.source(), self.snapshot.source()].contains(&peer.id)
            || peer.our_state != Delivery::Acked
            || peer.wants_snapshot()
    }

    /// Writes our voter state, if its delivery is `due`.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn write_voter_state(
        &mut self,
        cx: &PacketContext<'_>,
        due: fn(Delivery) -> bool,
        packet: &mut Packet<'_>,
    ) {
        let (peer, state) = (&mut self.peers[cx.link.index()], self.own.announced.map(|it| (it, it.uplink)));
        if !due(peer.our_state) || !peer.our_state.may_go_in(packet) {
            return;
        }
        let roster = &self.ledger.roster;
        let trailer = match state {
            // The host that we have lost may have given the peer's slot to another seating since.
            Some((state, _)) if state.role.has_forked() => {
                let admitted = roster.seat_of(cx.peer).map_or(0, |seat| seat.admitted.0);
                Some(PeerId::from_bytes(admitted.to_le_bytes()))
            }
            // A member that has fallen behind may know nothing else of whoever leads our term.
            Some(_) if self.ledger.limits.has_identities() => {
                self.election.host.or(roster.id(self.election.term.slot))
            }
            _ => None,
        };
        if packet.put_trailed(Kind::VOTER_STATE, &state, trailer) {
            peer.our_state.sent(packet);
            peer.told_at = Stamp::of(cx.now);
        }
    }

    /// Writes all else that a responsive peer is owed: progress, entries, proposals and snapshot.
    pub fn write_log(&mut self, cx: &PacketContext<'_>, time: SessionTime, packet: &mut Packet<'_>) {
        let (now, patience, epoch, seated) =
            (cx.now, cx.rtt.timeout(), self.election.epoch(), self.is_seated());
        let peer = &mut self.peers[cx.link.index()];
        if now < self.own.repeat_until && peer.our_state != Delivery::Acked {
            // A packet that leaves takes our voter state along.
            let repeat_at = peer.told_at.after(REPEAT_EVERY, now);
            packet.leaving |= now >= repeat_at;
            packet.wake_at(if now >= repeat_at { now + REPEAT_EVERY } else { repeat_at });
        }
        self.receiver.write(cx.peer, &self.log, packet);
        self.snapshot.write_fetch(now, cx.peer, patience, packet);
        if !seated {
            return;
        }
        if (self.election.is_host() && peer.is_same_branch())
            || (!peer.is_doubted() && peer.state.is_some_and(|it| it.is_candidate_in(epoch)))
        {
            peer.sender.write(now, &self.log, epoch, patience, packet);
        }
        let host_is_ready =
            self.log.term_at(self.log.applied) == Some(epoch.term) && self.quorum.lost_at.is_none();
        if self.election.host == Some(cx.peer) && host_is_ready {
            // More than this at once would be dropped for lack of room in the host's log.
            let room = usize::from(self.ledger.limits.log_bytes) / 4;
            self.proposals.write(now, (epoch, self.own.admitted), room, patience * 3, packet);
        }
        let seating = peer
            .slot
            .filter(|&slot| !self.ledger.roster.held.has(slot))
            .and_then(|slot| self.ledger.roster.seat(slot))
            .map(|seat| (seat.admitted, seat.attempt));
        self.snapshot.write_chunk(&mut peer.snapshot, (cx.level, seating, time), packet);
    }
}
