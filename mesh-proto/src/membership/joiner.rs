//! The joiner's side: find the host, reach every member, report, and wait for the snapshot.

use super::frames::{Answer, Introduce, JoinFailure, MergeRequest, Report, Request};
use super::patience::{HOLD, reach_within};
use crate::base::{
    Address, Arena, ByteColumn, DeviceId, Instant, Limits, PeerId, Slot, SlotSet, Span, Table,
};
use crate::clock::Clock;
use crate::consensus::SnapshotChunk;
use crate::ledger::{Admission, HostPreference};
use crate::link::{LatestPacket, Refusal};
use crate::liveness::Health;
use crate::route::{CallPurpose, PacketContext, Progress, Router};
use crate::wire::{Kind, Level, Packet, decode_prefix, encoded_len};

/// Anyone on the path can forge a refusal, so the handshake is tried for this long in spite of one.
const GRACE: Span = Span::millis(400);
/// The least time between repeats.
const REPEAT: Span = Span::millis(100);
/// How long a join waits for its turn behind others.
const QUEUE_FOR: Span = Span::millis(60_000);

const PROFILE: usize = 0;
const DATA: usize = 1;
const REFUSAL: usize = 2;

#[derive(Clone, Copy, Debug, Default)]
struct Target {
    id: PeerId,
    address: Option<Address>,
}

#[derive(Clone, Debug)]
struct JoinProgress {
    /// Whom our frames go to; `None` while the contact's address is being called.
    asking: Option<PeerId>,
    /// The first member that we spoke to, to fall back on.
    contact: Option<PeerId>,
    /// The host that we were pointed to, and since when.
    host: Option<(Introduce, Instant)>,
    /// `None` until the host has sent its list.
    report: Option<Report>,
    required: SlotSet,
    /// Every target that we have been given, even under an earlier roster.
    heard_of: SlotSet,
    /// Targets whose addresses the router has yet to be given.
    fresh: SlotSet,
    relay: bool,
    merge: Option<MergeRequest>,
    newest: LatestPacket,
    /// Whether we have told a host that we reach everyone. Its successor may yet confirm our admission.
    may_be_admitted: bool,
    /// Whether a piece of a state that seats us has come.
    is_admitted: bool,
    /// Whether to try another member at the next repeat.
    move_on: bool,
    send_at: Instant,
    started_at: Instant,
    /// When anyone last answered, and when a host last did.
    answered_at: Instant,
    served_at: Instant,
    refused: Option<JoinFailure>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Joiner<'m> {
    /// See [`Request::attempt`]. It stays the same over failures, so that an admission which was
    /// confirmed just as we gave up is found again.
    pub attempt: u32,
    pub device: Option<DeviceId>,
    pub preference: HostPreference,
    /// The session's clock, as it came with the snapshot that is to seat us.
    pub offered_clock: Clock,
    serial: u8,
    join: Option<JoinProgress>,
    targets: Table<'m, Target>,
    texts: ByteColumn<'m>,
}

impl<'m> Joiner<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Target>::memory(limits.members as usize)
            + ByteColumn::memory(3, limits.profile_bytes as usize)
    }

    pub fn new(
        arena: &mut Arena<'m>,
        limits: &Limits,
        device: Option<DeviceId>,
        preference: HostPreference,
    ) -> Self {
        Joiner {
            attempt: 1,
            device,
            preference,
            offered_clock: Clock::default(),
            serial: 0,
            join: None,
            targets: arena.table(limits.members.into()),
            texts: ByteColumn::new(arena, 3, limits.profile_bytes.into()),
        }
    }

    /// The entry that seats us in a session of our own making.
    pub fn as_founder(&self, id: PeerId, slot: Slot) -> Admission<'_> {
        let Joiner { attempt, device, preference, .. } = *self;
        Admission {
            slot,
            id,
            attempt,
            address: None,
            device,
            preference,
            profile: self.texts.get(PROFILE),
            welcome: &[],
        }
    }

    pub fn set_profile(&mut self, profile: &[u8]) {
        self.texts.set(PROFILE, profile);
    }

    pub fn set_data(&mut self, data: &[u8]) {
        self.texts.set(DATA, data);
    }

    /// What the host's game said with its last rejection, or with a kick.
    pub fn refusal_data(&self) -> &[u8] {
        self.texts.get(REFUSAL)
    }

    pub fn on_reason(&mut self, reason: &[u8]) {
        self.texts.set(REFUSAL, reason);
    }

    /// Whom we ask, and the members that we have been told to reach.
    #[cfg(feature = "identity")]
    pub fn counterparts(&self) -> impl Iterator<Item = PeerId> {
        let targets = self.join.as_ref().map_or(SlotSet::EMPTY, |join| join.required.and(join.heard_of));
        targets.map(|slot| self.targets[slot.index()].id).chain(self.asking())
    }

    /// Whether a host has named a peer as a member during this join.
    #[cfg(feature = "identity")]
    pub fn has_heard_of(&self, peer: PeerId) -> bool {
        self.join
            .as_ref()
            .is_some_and(|join| { join.heard_of }.any(|slot| self.targets[slot.index()].id == peer))
    }

    /// A stranger may turn us away, but cannot end the membership that we have.
    pub fn doubt_kick(&mut self) {
        if let Some(join) = self.join.as_mut().filter(|join| join.refused == Some(JoinFailure::Kicked)) {
            join.refused = Some(JoinFailure::Rejected);
        }
    }

    /// Ends the join at its next step.
    #[cfg(feature = "identity")]
    pub fn give_up(&mut self, reason: JoinFailure) {
        self.join.iter_mut().for_each(|join| join.refused = Some(reason));
    }

    pub fn is_active(&self) -> bool {
        self.join.is_some()
    }

    /// Whether a session is known to have seated us under this attempt.
    pub fn is_admitted(&self) -> bool {
        self.join.as_ref().is_some_and(|join| join.is_admitted)
    }

    pub fn asking(&self) -> Option<PeerId> {
        self.join.as_ref()?.asking
    }

    /// Begins with a member that is linked already, or with the router's `Contact` call.
    pub fn start(&mut self, now: Instant, contact: Option<PeerId>) {
        debug!("join: asking {:?}", contact);
        self.serial = self.serial.wrapping_add(1);
        self.join = Some(JoinProgress {
            asking: contact,
            contact,
            host: None,
            report: None,
            required: SlotSet::EMPTY,
            heard_of: SlotSet::EMPTY,
            fresh: SlotSet::EMPTY,
            relay: false,
            merge: None,
            newest: LatestPacket::default(),
            may_be_admitted: false,
            is_admitted: false,
            move_on: false,
            send_at: now,
            started_at: now,
            answered_at: now,
            served_at: now,
            refused: None,
        });
    }

    pub fn stop(&mut self) {
        self.join = None;
    }

    pub fn on_seated(&mut self) {
        (self.join, self.attempt) = (None, self.attempt.wrapping_add(1));
        self.on_reason(&[]);
    }

    /// Whether a chunk is of a state that we are to be seated in. That is as good as an answer, and leaves
    /// no host to find. Only at level 2 may it come before our admission.
    pub fn on_chunk(&mut self, cx: &PacketContext<'_>, wall: Instant, chunk: &SnapshotChunk) -> bool {
        let seats_us = chunk.attempt == Some(self.attempt);
        let ours = |join: &&mut JoinProgress| {
            join.asking == Some(cx.peer) && (seats_us || (cx.level >= Level::TWO && join.may_be_admitted))
        };
        let Some(join) = self.join.as_mut().filter(ours) else { return false };
        (join.answered_at, join.served_at, join.started_at, join.host) = (cx.now, cx.now, cx.now, None);
        if seats_us {
            join.is_admitted = true;
            join.send_at = cx.now + cx.rtt.timeout().max(REPEAT);
            self.offered_clock.start(wall, chunk.now, cx.rtt.smoothed() / 2);
        }
        true
    }

    /// A peer that is not `believed` may only point to another.
    pub fn on_answer(
        &mut self,
        cx: &PacketContext<'_>,
        (number, believed): (u64, bool),
        body: &[u8],
    ) -> Option<()> {
        let ((serial, answer), mut list) = decode_prefix::<(u8, Answer<'_>)>(body)?;
        let current = |join: &&mut JoinProgress| join.asking == Some(cx.peer) && serial == self.serial;
        let Some(join) = self.join.as_mut().filter(current) else { return Some(()) };
        if !join.newest.take(number) {
            return Some(());
        }
        let now = cx.now;
        join.answered_at = now;
        // Only one that has no seat is sent elsewhere. A fork may have taken ours before we had it.
        join.is_admitted &= !matches!(answer, Answer::Redirect(_) | Answer::NoHost);
        match answer {
            Answer::Redirect(mut host) => {
                host.address = host.address.map(|address| address.as_told_by(cx.address));
                let since =
                    join.host.filter(|(known, _)| known.id == host.id).map_or(now, |(_, since)| since);
                (join.host, join.report) = (Some((host, since)), None);
            }
            Answer::NoHost => (join.host, join.report, join.move_on) = (None, None, true),
            _ if !believed => join.refused = Some(JoinFailure::WrongIdentity),
            Answer::Wait => (join.served_at, join.host) = (now, None),
            Answer::Again => (join.report, join.send_at) = (None, now),
            Answer::Refuse(reason, data) => {
                join.refused = Some(reason);
                self.texts.set(REFUSAL, if join.merge.is_none() { data } else { &[] });
            }
            Answer::Reach { roster_at, required, relay } => {
                let blank = Report { serial, attempt: self.attempt, roster_at, ..Report::default() };
                let mut report = join.report.filter(|report| report.roster_at == roster_at).unwrap_or(blank);
                while !list.is_empty() {
                    let (slot, id, address): (Slot, PeerId, Option<Address>);
                    ((slot, id, address), list) = decode_prefix(list)?;
                    let address = address.map(|address| address.as_told_by(cx.address));
                    *self.targets.get_mut(slot.index())? = Target { id, address };
                    report.known.set(slot, true);
                    join.fresh.set(slot, true);
                }
                if !required.minus(report.known).is_empty() && Some(report) != join.report {
                    join.send_at = now;
                }
                (join.report, join.required, join.relay) = (Some(report), required, relay);
                (join.heard_of, join.served_at, join.host) = (join.heard_of.or(report.known), now, None);
            }
        }
        Some(())
    }

    /// Dials whom it must, and returns when to be called again. `patience` is how long a session
    /// may be without a host. An error ends the join.
    pub fn step(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        merge: Option<MergeRequest>,
        patience: Span,
    ) -> Result<Instant, JoinFailure> {
        let Some(join) = &mut self.join else { return Ok(Instant::NEVER) };
        join.merge = merge;
        if let Some(reason) = join.refused {
            return Err(reason);
        }
        if join.asking.is_none() {
            let Some(contact) = Self::answered_call(now, router)? else { return Ok(now + GRACE / 4) };
            (join.asking, join.contact, join.answered_at, join.served_at) =
                (Some(contact), Some(contact), now, now);
        }
        join.choose_whom_to_ask(now, router, &self.targets)?;
        join.reach(now, router, &self.targets);

        let asking = join.asking.and_then(|asking| router.hold(now, asking, None, now + HOLD, join.relay));
        if let Some(link) = asking.filter(|_| now >= join.send_at) {
            router.wake(now, link);
        }
        if now.since(join.answered_at) > reach_within(router.timing.suspect_after) {
            Err(JoinFailure::NoAnswer)
        } else if now.since(join.served_at) > patience {
            // Not `Unreachable`, even with a host in mind: that says that we were not admitted (G1).
            Err(JoinFailure::NoHost)
        } else if now.since(join.started_at) > QUEUE_FOR {
            Err(JoinFailure::TimedOut)
        } else if asking
            .and_then(|link| router.frame_room(link))
            .is_some_and(|room| self.request_len() > room)
        {
            Err(JoinFailure::TooLarge)
        } else {
            Ok(now + REPEAT)
        }
    }

    /// Who has answered the router's `Contact` call, if anyone has yet.
    pub fn answered_call(now: Instant, router: &Router<'_>) -> Result<Option<PeerId>, JoinFailure> {
        let call = router
            .calls
            .iter()
            .find(|call| call.purpose == CallPurpose::Contact)
            .ok_or(JoinFailure::NoAnswer)?;
        match (call.progress, call.refusal) {
            (Progress::Linked(contact), _) => Ok(Some(contact)),
            (Progress::Failed, refusal) => Err(refusal.map_or(JoinFailure::NoAnswer, Into::into)),
            (_, Some(refusal)) if refusal != Refusal::Busy && call.started_at.age(now) >= GRACE => {
                Err(refusal.into())
            }
            _ => Ok(None),
        }
    }

    fn request(&self, limits: &Limits) -> Request<'_> {
        Request {
            serial: self.serial,
            attempt: self.attempt,
            limits: limits.shared(),
            device: self.device,
            preference: self.preference,
            merge: self.join.as_ref().and_then(|join| join.merge),
            profile: self.texts.get(PROFILE),
            data: self.texts.get(DATA),
        }
    }

    /// The room that a Request needs in a packet, beside an acknowledgement.
    fn request_len(&self) -> usize {
        encoded_len(&self.request(&Limits::DEFAULT)) + 20
    }

    /// A peer that is not `believed` is asked without the game's own words.
    pub fn write(
        &mut self,
        cx: &PacketContext<'_>,
        (limits, believed): (&Limits, bool),
        packet: &mut Packet<'_>,
    ) {
        let Some(join) = self.join.as_ref().filter(|join| join.asking == Some(cx.peer)) else { return };
        let mut send_at = join.send_at;
        if cx.now >= send_at {
            let written = match &join.report {
                Some(report) => packet.put(Kind::REPORT, report),
                None => {
                    let request = self.request(limits);
                    let request =
                        if believed { request } else { Request { profile: &[], data: &[], ..request } };
                    packet.put_trailed(Kind::REQUEST, &request, limits.game_if_any())
                }
            };
            if written {
                send_at = cx.now + cx.rtt.timeout().max(REPEAT);
            }
        }
        packet.wake_at(send_at);
        if let Some(join) = &mut self.join {
            join.send_at = send_at;
        }
    }
}

impl JoinProgress {
    fn ask(&mut self, now: Instant, peer: PeerId) {
        if self.asking != Some(peer) {
            debug!("join: asking {:?}", peer);
            (self.asking, self.report, self.newest, self.send_at) =
                (Some(peer), None, LatestPacket::default(), now);
        }
    }

    fn choose_whom_to_ask(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        targets: &[Target],
    ) -> Result<(), JoinFailure> {
        if let Some((host, since)) = self.host {
            let link =
                router.hold(now, host.id, host.address, now + HOLD, host.relay).map(|link| router.link(link));
            if link.is_some_and(|link| link.is_responsive()) {
                self.host = None;
                self.ask(now, host.id);
            } else {
                let no_path = link.is_some_and(|link| link.unreachable) && now.since(since) > GRACE;
                // One that hears nobody cannot tell that it is the host that is out of reach.
                let overdue = now.since(since) > reach_within(router.timing.suspect_after)
                    && now.since(self.answered_at) < GRACE;
                if (no_path || overdue) && !self.may_be_admitted {
                    return Err(JoinFailure::Unreachable(host.id));
                }
            }
        }
        let silent = self.asking.is_none_or(|asking| router.responsive(asking).is_none());
        if silent || (self.move_on && now >= self.send_at) {
            self.move_on = false;
            let known = self.heard_of.map(|slot| targets[slot.index()].id).chain(self.contact);
            let others = known.filter(|&peer| router.responsive(peer).is_some());
            // Going round in order of id gives every member its turn.
            if let Some(next) = others.min_by_key(|&peer| (Some(peer) <= self.asking, peer)) {
                self.ask(now, next);
            }
        }
        Ok(())
    }

    /// Dials every member on the list, and reports at once when the last is reached.
    fn reach(&mut self, now: Instant, router: &mut Router<'_>, targets: &[Target]) {
        for slot in core::mem::take(&mut self.fresh) {
            router.readdress(targets[slot.index()].id, targets[slot.index()].address);
        }
        let Some(report) = &mut self.report else { return };
        let before = *report;
        for slot in report.known {
            let Target { id, address } = targets[slot.index()];
            let link = router.hold(now, id, address, now + HOLD, self.relay).map(|link| router.link(link));
            let health = link.map_or(Health::Unresponsive, |link| link.health());
            report.reached.set(slot, health == Health::Direct || (self.relay && health == Health::Relayed));
            report.failed.set(slot, !self.relay && link.is_some_and(|link| link.unreachable));
        }
        let complete = self.required.minus(report.reached).is_empty();
        self.may_be_admitted |= complete;
        if (complete || !report.failed.is_empty()) && *report != before {
            self.send_at = now;
        }
    }
}
