//! The joiner's side: find the host, reach every member, report, and wait for the snapshot.

use super::frames::{Answer, Report, Request};
use super::{HOLD, Introduce, JoinFailure, Petition, reach_within};
use crate::base::{Address, Arena, DeviceId, Instant, Limits, PeerId, Slot, SlotSet, Span, Strips, Table};
use crate::ledger::HostPreference;
use crate::link::{Newest, Refusal};
use crate::liveness::Health;
use crate::route::{Errand, Over, Progress, Router};
use crate::wire::{Kind, Packet, decode_prefix, encoded_len};

/// A refusal is only advisory, so the handshake is tried for this long in spite of it.
const DOUBT: Span = Span::millis(400);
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
struct Quest {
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
    petition: Option<Petition>,
    newest: Newest,
    /// Whether we have told a host that we reach everyone. Its successor may yet confirm our admission.
    pledged: bool,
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
    serial: u8,
    quest: Option<Quest>,
    targets: Table<'m, Target>,
    texts: Strips<'m>,
}

impl<'m> Joiner<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Target>::memory(limits.members as usize) + Strips::memory(3, limits.profile_bytes as usize)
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
            serial: 0,
            quest: None,
            targets: arena.table(limits.members.into()),
            texts: Strips::new(arena, 3, limits.profile_bytes.into()),
        }
    }

    pub fn profile(&self) -> &[u8] {
        self.texts.get(PROFILE)
    }

    pub fn set_profile(&mut self, profile: &[u8]) {
        self.texts.set(PROFILE, profile);
    }

    pub fn set_data(&mut self, data: &[u8]) {
        self.texts.set(DATA, data);
    }

    /// What the host's game said with its last rejection.
    pub fn refusal_data(&self) -> &[u8] {
        self.texts.get(REFUSAL)
    }

    pub fn is_active(&self) -> bool {
        self.quest.is_some()
    }

    pub fn asking(&self) -> Option<PeerId> {
        self.quest.as_ref()?.asking
    }

    /// Begins with a member that is linked already, or with the router's `Contact` call.
    pub fn start(&mut self, now: Instant, contact: Option<PeerId>) {
        self.serial = self.serial.wrapping_add(1);
        self.quest = Some(Quest {
            asking: contact,
            contact,
            host: None,
            report: None,
            required: SlotSet::EMPTY,
            heard_of: SlotSet::EMPTY,
            fresh: SlotSet::EMPTY,
            relay: false,
            petition: None,
            newest: Newest::default(),
            pledged: false,
            move_on: false,
            send_at: now,
            started_at: now,
            answered_at: now,
            served_at: now,
            refused: None,
        });
    }

    pub fn stop(&mut self) {
        self.quest = None;
    }

    /// The snapshot that seats us is arriving, which is as good as an answer, and leaves no host to find.
    pub fn on_piece(&mut self, now: Instant) {
        if let Some(quest) = &mut self.quest {
            (quest.answered_at, quest.served_at, quest.started_at, quest.host) = (now, now, now, None);
        }
    }

    pub fn on_answer(&mut self, over: &Over<'_>, number: u64, body: &[u8]) -> Option<()> {
        let ((serial, answer), mut list) = decode_prefix::<(u8, Answer<'_>)>(body)?;
        let current = |quest: &&mut Quest| quest.asking == Some(over.peer) && serial == self.serial;
        let Some(quest) = self.quest.as_mut().filter(current) else { return Some(()) };
        if !quest.newest.take(number) {
            return Some(());
        }
        let now = over.now;
        quest.answered_at = now;
        match answer {
            Answer::Redirect(mut host) => {
                host.address = host.address.map(|address| address.as_told_by(over.address));
                let since =
                    quest.host.filter(|(known, _)| known.id == host.id).map_or(now, |(_, since)| since);
                (quest.host, quest.report) = (Some((host, since)), None);
            }
            Answer::NoHost => (quest.host, quest.report, quest.move_on) = (None, None, true),
            Answer::Wait => (quest.served_at, quest.host) = (now, None),
            Answer::Again => (quest.report, quest.send_at) = (None, now),
            Answer::Refuse(reason, data) => {
                quest.refused = Some(reason);
                self.texts.set(REFUSAL, data);
            }
            Answer::Reach { roster_at, required, relay } => {
                let blank = Report { serial, attempt: self.attempt, roster_at, ..Report::default() };
                let mut report = quest.report.filter(|report| report.roster_at == roster_at).unwrap_or(blank);
                while !list.is_empty() {
                    let (slot, id, address): (Slot, PeerId, Option<Address>);
                    ((slot, id, address), list) = decode_prefix(list)?;
                    let address = address.map(|address| address.as_told_by(over.address));
                    *self.targets.get_mut(slot.index())? = Target { id, address };
                    report.known.set(slot, true);
                    quest.fresh.set(slot, true);
                }
                if !required.minus(report.known).is_empty() && Some(report) != quest.report {
                    quest.send_at = now;
                }
                (quest.report, quest.required, quest.relay) = (Some(report), required, relay);
                (quest.heard_of, quest.served_at, quest.host) = (quest.heard_of.or(report.known), now, None);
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
        petition: Option<Petition>,
        patience: Span,
    ) -> Result<Instant, JoinFailure> {
        let Some(quest) = &mut self.quest else { return Ok(Instant::NEVER) };
        quest.petition = petition;
        if let Some(reason) = quest.refused {
            return Err(reason);
        }
        if quest.asking.is_none() {
            let Some(contact) = Self::answered_call(now, router)? else { return Ok(now + DOUBT / 4) };
            (quest.asking, quest.contact, quest.answered_at, quest.served_at) =
                (Some(contact), Some(contact), now, now);
        }
        quest.choose_whom_to_ask(now, router, &self.targets)?;
        quest.reach(now, router, &self.targets);

        let asking = quest.asking.and_then(|asking| router.hold(now, asking, None, now + HOLD, quest.relay));
        if let Some(link) = asking.filter(|_| now >= quest.send_at) {
            router.wake(now, link);
        }
        if now.since(quest.answered_at) > reach_within(&router.timing) {
            Err(JoinFailure::NoAnswer)
        } else if now.since(quest.served_at) > patience {
            // Not `Unreachable`, even with a host in mind: that says that we were not admitted (G1).
            Err(JoinFailure::NoHost)
        } else if now.since(quest.started_at) > QUEUE_FOR {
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
        let call =
            router.calls.iter().find(|call| call.errand == Errand::Contact).ok_or(JoinFailure::NoAnswer)?;
        match (call.progress, call.refusal) {
            (Progress::Linked(contact), _) => Ok(Some(contact)),
            (Progress::Failed, refusal) => Err(refusal.map_or(JoinFailure::NoAnswer, Into::into)),
            (_, Some(refusal)) if refusal != Refusal::Busy && now.since(call.started_at) >= DOUBT => {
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
            petition: self.quest.as_ref().and_then(|quest| quest.petition),
            profile: self.texts.get(PROFILE),
            data: self.texts.get(DATA),
        }
    }

    /// The room that a Request needs in a packet, beside an acknowledgement.
    fn request_len(&self) -> usize {
        encoded_len(&self.request(&Limits::DEFAULT)) + 20
    }

    pub fn write(&mut self, over: &Over<'_>, limits: &Limits, packet: &mut Packet<'_>) {
        let Some(quest) = self.quest.as_ref().filter(|quest| quest.asking == Some(over.peer)) else { return };
        let mut send_at = quest.send_at;
        if over.now >= send_at {
            let written = match &quest.report {
                Some(report) => packet.put(Kind::REPORT, report),
                None => packet.put(Kind::REQUEST, &self.request(limits)),
            };
            if written {
                send_at = over.now + over.rtt.timeout().max(REPEAT);
            }
        }
        packet.wake_at(send_at);
        if let Some(quest) = &mut self.quest {
            quest.send_at = send_at;
        }
    }
}

impl Quest {
    fn ask(&mut self, now: Instant, peer: PeerId) {
        if self.asking != Some(peer) {
            (self.asking, self.report, self.newest, self.send_at) =
                (Some(peer), None, Newest::default(), now);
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
                let no_path = link.is_some_and(|link| link.unreachable) && now.since(since) > DOUBT;
                // One that hears nobody cannot tell that it is the host that is out of reach.
                let overdue =
                    now.since(since) > reach_within(&router.timing) && now.since(self.answered_at) < DOUBT;
                if (no_path || overdue) && !self.pledged {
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
        self.pledged |= complete;
        if (complete || !report.failed.is_empty()) && *report != before {
            self.send_at = now;
        }
    }
}
