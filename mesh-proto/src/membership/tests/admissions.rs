//! The host's side.

use std::vec::Vec;

use proptest::prelude::*;

use super::super::frames::{Answer, Report, Request};
use super::super::*;
use super::{START, address, bytes, cx, id, slots};
use crate::base::tests::{seeded, written};
use crate::base::{Arena, DeviceId, Error, Instant, Limits, PeerId, PublicIdentity, Slot, SlotSet, Span};
use crate::ledger::{Admission, Entry, HostPreference, LeaveReason, Ledger, Rank, SessionId};
use crate::ledger::{BranchId, Index};
use crate::route::PacketContext;
use crate::wire::{Kind, Level, decode, decode_prefix};

const LIMITS: Limits = Limits { members: 6, joiners: 2, ..Limits::SMALL };
const REACH_WITHIN: Span = Span::millis(3000);
pub const JOINER: u8 = 20;

/// An answer, without what it borrows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Told {
    Redirect(PeerId),
    NoHost,
    Wait,
    Again,
    Reach { required: SlotSet, listed: SlotSet, relay: bool },
    Refuse(JoinFailure),
}

/// Member 0 of a session in which member `n` has seat `n`, id `n` and device `n`.
pub struct Host {
    pub admissions: Admissions<'static>,
    pub ledger: Ledger<'static>,
    now: Instant,
    responsive: SlotSet,
    is_established: bool,
    busy_elsewhere: bool,
    pub owed: [PendingAnswer; 32],
    /// The identity that joiners prove.
    pub sender: Option<PublicIdentity>,
    sender_was_kicked: bool,
}

pub fn request() -> Request<'static> {
    let (limits, preference) = (LIMITS.shared(), HostPreference::Normal);
    Request { serial: 1, attempt: 1, limits, device: None, preference, merge: None, profile: b"", data: b"" }
}

/// From a lesser branch of the same session.
pub fn returning(party: u8) -> Request<'static> {
    let rank = Rank { peak: 1, seniority: 0, branch: BranchId([9; 4]) };
    Request { merge: Some(MergeRequest { session: SessionId::default(), rank, party }), ..request() }
}

impl Host {
    pub fn of(members: u8, screening: Screening) -> Host {
        let (admissions, mut ledger) =
            (Admissions::new(&mut Arena::Heap, &LIMITS, screening), Ledger::new(&mut Arena::Heap, &LIMITS));
        for number in 0..members {
            let (slot, id, device) = (Slot(number), id(number), Some(DeviceId::new(&[number])));
            let (address, preference, profile, welcome) = (None, HostPreference::Normal, &[], &[]);
            let seat = Admission { slot, id, attempt: 1, address, device, preference, profile, welcome };
            ledger.apply(Index(u64::from(number) + 1), &Entry::Admit(seat));
        }
        let (responsive, owed) = (slots(0..members), Default::default());
        Host {
            admissions,
            ledger,
            now: START,
            responsive,
            is_established: true,
            busy_elsewhere: false,
            owed,
            sender: None,
            sender_was_kicked: false,
        }
    }

    pub fn at_desk<T>(&mut self, act: impl FnOnce(&mut Admissions<'_>, &AdmissionContext<'_, '_>) -> T) -> T {
        let Host { now, responsive, is_established, busy_elsewhere, ref ledger, .. } = *self;
        let addresses = &core::array::from_fn::<_, 6, _>(|at| Some(address(at as u8)));
        let host = Some(Slot(1)).filter(|&slot| !is_established && responsive.has(slot));
        let (me, reach_within) = (Slot(0), REACH_WITHIN);
        let context = AdmissionContext {
            sender: self.sender,
            sender_was_kicked: self.sender_was_kicked,
            now,
            ledger,
            me,
            reach_within,
            is_established,
            host,
            busy_elsewhere,
            responsive,
            addresses,
        };
        act(&mut self.admissions, &context)
    }

    pub fn take(&mut self, from: u8, kind: Kind, body: &[u8]) {
        let mut owed = self.owed[usize::from(from)];
        self.at_desk(|admissions, context| {
            cx(context.now, from, |cx| admissions.on_frame(context, cx, (kind, body), &mut owed).unwrap())
        });
        self.owed[usize::from(from)] = owed;
    }

    /// Returns the admissions that a step makes, which take effect when `apply` is given them.
    fn step(&mut self) -> Vec<Vec<u8>> {
        let mut entries = Vec::new();
        let mut admit = |admission: &Admission<'_>| {
            entries.is_empty().then(|| entries.push(bytes(&Entry::Admit(*admission)))).is_some()
        };
        let next = self.at_desk(|admissions, context| admissions.step(context, &mut admit));
        assert!(next > self.now && (self.admissions.is_empty() || next <= self.now + Span::millis(250)));
        entries
    }

    fn apply(&mut self, entry: &[u8]) {
        let before = self.ledger.roster.taken;
        self.ledger.apply(self.ledger.config.roster_at.next(), &decode(entry).unwrap());
        self.responsive = self.responsive.or(self.ledger.roster.taken.minus(before));
    }

    fn write(&mut self, to: u8) -> Vec<(Kind, Vec<u8>)> {
        let (mut owed, slot) = (self.owed[usize::from(to)], self.ledger.roster.slot(id(to)));
        let frames = self.at_desk(|admissions, context| {
            written(400, 0, |packet| admissions.write(context, id(to), slot, &mut owed, packet))
        });
        self.owed[usize::from(to)] = owed;
        frames
    }

    pub fn told(&mut self, joiner: u8) -> Option<Told> {
        let (_, body) = self.write(joiner).pop()?;
        let ((_, answer), mut list) = decode_prefix::<(u8, Answer<'_>)>(&body).unwrap();
        let mut listed = SlotSet::EMPTY;
        while let Some(((slot, member, at), rest)) = decode_prefix::<(Slot, PeerId, _)>(list) {
            assert_eq!((Some(member), at), (self.ledger.roster.id(slot), Some(address(slot.0))));
            (listed, list) = (listed.or(SlotSet::only(slot)), rest);
        }
        Some(match answer {
            Answer::Redirect(host) => Told::Redirect(host.id),
            Answer::NoHost => Told::NoHost,
            Answer::Wait => Told::Wait,
            Answer::Again => Told::Again,
            Answer::Reach { required, relay, .. } => Told::Reach { required, listed, relay },
            Answer::Refuse(reason, _) => Told::Refuse(reason),
        })
    }

    pub fn ask(&mut self, joiner: u8, request: Request<'_>) -> Option<Told> {
        self.take(joiner, Kind::REQUEST, &bytes(&request));
        assert_eq!(self.step().len(), 0, "a request alone was admitted");
        self.told(joiner)
    }

    fn report_of(&self, reached: SlotSet) -> Report {
        let (roster_at, known) = (self.ledger.config.roster_at, self.ledger.roster.taken);
        Report { serial: 1, attempt: 1, roster_at, known, reached, failed: SlotSet::EMPTY }
    }

    /// True if the report has the joiner seated.
    fn report(&mut self, joiner: u8, report: Report) -> bool {
        self.take(joiner, Kind::REPORT, &bytes(&report));
        self.step().iter().for_each(|entry| self.apply(entry));
        self.ledger.roster.slot(id(joiner)).is_some()
    }

    /// Lets time pass, in which the joiner keeps repeating a report.
    fn persist(&mut self, millis: u64, report: Report) {
        for _ in 0..millis / 100 {
            self.now = self.now + Span::millis(100);
            assert!(!self.report(JOINER, report));
        }
    }

    /// The members that are told about a joiner now.
    fn introductions(&mut self) -> SlotSet {
        slots(self.ledger.roster.taken.map(|slot| slot.0).filter(|&member| !self.write(member).is_empty()))
    }
}

fn reach(members: SlotSet) -> Option<Told> {
    Some(Told::Reach { required: members, listed: members, relay: false })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_joiner_is_admitted_just_when_its_report_covers_the_present_responsive_roster(
        members in 1..6u8,
        silent in prop::collection::vec(1..6u8, 0..3),
        unreached in prop::collection::vec(0..6u8, 0..3),
        stale: bool,
    ) {
        let mut host = Host::of(members, Screening::Automatic);
        host.responsive = host.responsive.minus(slots(silent));
        assert_eq!(host.ask(JOINER, request()), reach(host.responsive));
        let mut report = host.report_of(slots(0..members).minus(slots(unreached)));
        report.roster_at.0 -= u64::from(stale);

        let covered = host.responsive.minus(report.reached).is_empty() && !stale;
        assert_eq!(host.report(JOINER, report), covered);
    }

    #[test]
    fn joiners_that_speak_in_any_order_fill_the_free_seats_and_have_each_reached_all_before_them(
        members in 1..6u8,
        order in prop::collection::vec(JOINER..JOINER + 4, 0..40),
    ) {
        let mut host = Host::of(members, Screening::Automatic);
        let (mut reports, mut refused) = ([None; 32], [false; 32]);
        for joiner in order.into_iter().chain((JOINER..JOINER + 4).cycle().take(200)) {
            let at = usize::from(joiner);
            host.now = host.now + Span::millis(20);
            if refused[at] || host.ledger.roster.slot(id(joiner)).is_some() {
                continue;
            }
            match reports[at] {
                Some(report) => host.take(joiner, Kind::REPORT, &bytes(&report)),
                None => host.take(joiner, Kind::REQUEST, &bytes(&request())),
            }
            for entry in host.step() {
                let Some(Entry::Admit(admission)) = decode(&entry) else { panic!("not an admission") };
                let report: Report = reports[usize::from(admission.id.to_bytes()[0])].unwrap();
                assert_eq!(report.reached, host.ledger.roster.taken);
                host.apply(&entry);
            }
            match host.told(joiner) {
                Some(Told::Reach { required, .. }) => reports[at] = Some(host.report_of(required)),
                Some(Told::Again) => reports[at] = None,
                Some(Told::Refuse(reason)) => refused[at] = reason == JoinFailure::Full,
                _ => {}
            }
        }
        let seated = host.ledger.roster.taken.len();
        assert_eq!(seated, usize::from(members + 4).min(6));
        assert_eq!(seated + refused.iter().filter(|&&it| it).count(), usize::from(members + 4));
    }
}

#[test]
fn a_request_that_cannot_be_met_is_refused_by_name() {
    let refusal = |members, prepare: fn(&mut Host), request| {
        let mut host = Host::of(members, Screening::Automatic);
        prepare(&mut host);
        if let Some(Told::Refuse(reason)) = host.ask(JOINER, request) { Some(reason) } else { None }
    };
    let close = |host: &mut Host| host.ledger.config.closed = true;
    let small = Limits { keys: 1, ..LIMITS }.shared();

    assert_eq!(refusal(6, |_| {}, request()), Some(JoinFailure::Full));
    assert_eq!(refusal(3, close, request()), Some(JoinFailure::Closed));
    assert_eq!(refusal(3, close, returning(1)), None);
    assert_eq!(refusal(3, |_| {}, returning(3)), None);
    assert_eq!(refusal(3, |_| {}, returning(4)), Some(JoinFailure::Full));
    assert_eq!(refusal(3, |_| {}, Request { data: &[0; 16], ..request() }), None);
    assert_eq!(refusal(3, |_| {}, Request { data: &[0; 17], ..request() }), Some(JoinFailure::TooLarge));
    let too_small = JoinFailure::TooSmall(crate::base::Limit::Keys);
    assert_eq!(refusal(3, |_| {}, Request { limits: small, ..request() }), Some(too_small));
    let twin = Request { device: Some(DeviceId::new(&[0])), ..request() };
    assert_eq!(refusal(3, |_| {}, twin), Some(JoinFailure::DeviceInUse));
}

#[test]
fn the_kicked_may_ask_afresh_but_do_not_merge_back() {
    let mut host = Host::of(4, Screening::Automatic);
    for (slot, reason) in [(2, LeaveReason::Kicked), (3, LeaveReason::Dropped)] {
        host.apply(&bytes(&Entry::Remove { slot: Slot(slot), reason, at: Default::default() }));
    }
    host.responsive = slots(0..2);

    assert_eq!(host.ask(2, returning(1)), Some(Told::Refuse(JoinFailure::Kicked)));
    host.sender_was_kicked = true;
    assert_eq!(host.ask(2, Request { serial: 2, ..request() }), Some(Told::Refuse(JoinFailure::Kicked)));
    host.sender_was_kicked = false;
    assert_eq!(host.ask(2, Request { serial: 2, ..request() }), Some(Told::Refuse(JoinFailure::Kicked)));
    assert_eq!(host.ask(2, request()), reach(slots(0..2)));
    assert!(matches!(host.ask(3, returning(1)), Some(Told::Reach { relay: true, .. })));
}

#[test]
fn a_member_that_cannot_admit_points_to_the_host_if_it_has_one() {
    let mut host = Host::of(3, Screening::Automatic);
    let equal = MergeRequest { session: SessionId::default(), rank: host.ledger.config.rank, party: 1 };
    assert_eq!(host.ask(JOINER, Request { merge: Some(equal), ..request() }), Some(Told::NoHost));
    host.busy_elsewhere = true;
    assert_eq!(host.ask(JOINER, request()), Some(Told::NoHost));
    host.is_established = false;
    assert_eq!(host.ask(JOINER, request()), Some(Told::Redirect(id(1))));
    assert_eq!(host.told(JOINER), None);
}

#[test]
fn a_host_that_is_distracted_or_out_of_office_admits_nobody_meanwhile() {
    let mut host = Host::of(2, Screening::Automatic);
    host.ask(JOINER, request());
    let report = host.report_of(slots(0..2));

    host.busy_elsewhere = true;
    host.persist(200, report);
    (host.busy_elsewhere, host.is_established) = (false, false);
    host.persist(200, report);
    assert_eq!(host.told(JOINER), Some(Told::NoHost));
    host.is_established = true;
    assert!(host.report(JOINER, report));
}

#[test]
fn a_joiner_whose_entry_is_in_the_log_waits_and_is_not_admitted_twice() {
    let mut host = Host::of(2, Screening::Automatic);
    host.ask(JOINER, request());
    host.take(JOINER, Kind::REPORT, &bytes(&host.report_of(slots(0..2))));
    assert_eq!(host.step().len(), 1);

    host.now = host.now + HOLD * 2;
    assert_eq!(host.step().len(), 0);
    assert_eq!(host.ask(JOINER, Request { serial: 2, ..request() }), Some(Told::Wait));
}

#[test]
fn a_place_goes_to_the_next_when_its_joiner_falls_silent_or_starts_over() {
    let mut host = Host::of(2, Screening::Automatic);
    assert_eq!([20, 21].map(|joiner| host.ask(joiner, request())), [reach(slots(0..2)); 2]);
    assert_eq!(host.ask(22, request()), Some(Told::Wait));

    assert_eq!(host.ask(21, Request { serial: 2, ..request() }), Some(Told::Wait));
    assert_eq!(host.ask(22, request()), reach(slots(0..2)));

    host.now = host.now + HOLD + Span::millis(1);
    host.step();
    assert!(!host.report(20, host.report_of(slots(0..2))));
    assert_eq!(host.told(20), Some(Told::Again));
}

#[test]
fn members_are_introduced_four_times_a_second_until_they_are_reached_or_the_time_is_up() {
    let mut host = Host::of(4, Screening::Automatic);
    host.ask(JOINER, request());
    assert_eq!(host.introductions(), slots(1..4));

    let report = Report { known: slots(0..3), ..host.report_of(slots(0..2)) };
    host.persist(200, report);
    assert_eq!(host.introductions(), slots([]));
    assert_eq!(
        host.told(JOINER),
        Some(Told::Reach { required: slots(0..4), listed: slots([3]), relay: false })
    );
    host.persist(100, report);
    assert_eq!(host.introductions(), slots(2..4));

    host.persist(2700, report);
    assert!(matches!(host.told(JOINER), Some(Told::Reach { .. })));
    host.persist(100, report);
    assert_eq!(host.told(JOINER), Some(Told::Refuse(JoinFailure::Unreachable(id(2)))));
}

#[test]
fn a_member_that_becomes_responsive_gives_the_joiner_its_full_time_again() {
    let mut host = Host::of(3, Screening::Automatic);
    host.responsive = slots(0..2);
    host.ask(JOINER, request());
    host.persist(2000, host.report_of(slots([0])));

    host.responsive = slots(0..3);
    host.persist(3000, host.report_of(slots(0..2)));
    assert!(host.report(JOINER, host.report_of(slots(0..3))));
}

#[test]
fn a_joiner_that_gives_a_member_up_is_refused_at_once_and_frees_its_place_once_told() {
    let mut host = Host::of(3, Screening::Automatic);
    [20, 21].into_iter().for_each(|joiner| _ = host.ask(joiner, request()));
    assert!(!host.report(20, Report { failed: slots([2]), ..host.report_of(slots([0])) }));

    assert_eq!(host.ask(22, request()), Some(Told::Wait));
    assert_eq!(host.told(20), Some(Told::Refuse(JoinFailure::Unreachable(id(2)))));
    assert_eq!(host.ask(22, request()), reach(slots(0..3)));
}

#[test]
fn a_rebooted_device_gets_its_seat_only_once_its_former_self_is_silent() {
    let rebooted = Request { device: Some(DeviceId::new(&[2])), ..request() };
    let [mut soon, mut never] = [(); 2].map(|()| Host::of(3, Screening::Automatic));
    let report = soon.report_of(slots(0..2));
    for host in [&mut soon, &mut never] {
        assert_eq!(host.ask(JOINER, rebooted), reach(slots(0..2)));
        host.persist(3000, report);
    }

    soon.responsive = slots(0..2);
    assert!(soon.report(JOINER, report));
    assert_eq!(soon.ledger.roster.slot(id(JOINER)), Some(Slot(2)));
    never.persist(100, report);
    assert_eq!(never.told(JOINER), Some(Told::Refuse(JoinFailure::DeviceInUse)));
}

#[test]
fn the_rest_of_a_branch_that_was_found_to_fit_needs_only_a_seat_each() {
    let mut host = Host::of(3, Screening::Automatic);
    [20, 21].into_iter().for_each(|joiner| _ = host.ask(joiner, returning(3)));
    assert!(host.report(20, host.report_of(slots(0..3))));
    assert!(host.report(21, host.report_of(slots(0..4))));

    host.step();
    host.ask(22, returning(3));
    assert!(host.report(22, host.report_of(slots(0..5))));
}

#[test]
fn the_game_is_asked_at_the_points_that_it_chose_and_never_about_a_returning_member() {
    use Question::{Requested, Verified};
    let questions = |screening, request: Request<'_>| {
        let (mut host, mut asked) = (Host::of(2, screening), Vec::new());
        host.ask(JOINER, Request { profile: b"name", data: b"hello", ..request });
        while !host.report(JOINER, host.report_of(slots(0..2))) {
            let (question, joiner, profile, data) = host.admissions.question().expect("it is stuck");
            assert_eq!((joiner, profile, data), (id(JOINER), &b"name"[..], &b"hello"[..]));
            assert!(asked.len() < 2, "{question:?} is asked again");
            asked.push(question);
            host.admissions.mark_asked(joiner);
            assert_eq!(host.admissions.question(), None);
            host.admissions.decide(joiner, true, b"welcome", &Limits::DEFAULT).unwrap();
            assert_eq!(host.admissions.decide(joiner, true, b"", &Limits::DEFAULT), Err(Error::UnknownPeer));
        }
        assert_eq!(host.ledger.welcome(Slot(2)).is_empty(), asked.is_empty());
        asked
    };

    assert_eq!(questions(Screening::Automatic, request()), []);
    assert_eq!(questions(Screening::OnRequest, request()), [Requested]);
    assert_eq!(questions(Screening::OnceVerified, request()), [Verified]);
    assert_eq!(questions(Screening::Twice, request()), [Requested, Verified]);
    assert_eq!(questions(Screening::Twice, returning(1)), []);
}

#[test]
fn a_screened_joiner_learns_of_no_member_and_is_told_of_a_rejection_or_of_no_decision() {
    let [mut rejects, mut dithers] = [(); 2].map(|()| Host::of(2, Screening::OnRequest));
    for host in [&mut rejects, &mut dithers] {
        assert_eq!(host.ask(JOINER, request()), Some(Told::Wait));
        assert_eq!(host.introductions(), slots([]));
    }

    rejects.admissions.decide(id(JOINER), false, b"no", &Limits::DEFAULT).unwrap();
    let refusal = bytes(&(1u8, Answer::Refuse(JoinFailure::Rejected, b"no")));
    assert_eq!(rejects.write(JOINER), [(Kind::ANSWER, refusal)]);

    dithers.persist(30_000, dithers.report_of(slots([])));
    assert_eq!(dithers.told(JOINER), Some(Told::Wait));
    dithers.persist(100, dithers.report_of(slots([])));
    assert_eq!(dithers.told(JOINER), Some(Told::Refuse(JoinFailure::TimedOut)));
}

#[test]
fn a_report_is_answered_unless_it_is_complete_for_the_first_time() {
    let mut host = Host::of(2, Screening::Automatic);
    host.ask(JOINER, request());
    let complete = host.report_of(slots(0..2));
    let (partial, stale) = (host.report_of(slots([0])), Report { roster_at: Index(1), ..complete });
    let answered = [partial, stale, complete, complete].map(|report| {
        host.take(JOINER, Kind::REPORT, &bytes(&report));
        host.told(JOINER).is_some()
    });

    assert_eq!(answered, [true, true, false, true]);
}

#[test]
fn a_request_names_its_attempt_and_device_and_a_report_its_attempt() {
    let device = Some(DeviceId::new(b"board"));
    let (request, report) =
        (Request { attempt: 7, device, ..request() }, Report { attempt: 8, ..Report::default() });

    assert_eq!(Admissions::identify(Kind::REQUEST, &bytes(&request)), Some((1, 7, device)));
    assert_eq!(Admissions::identify(Kind::REPORT, &bytes(&report)), Some((0, 8, None)));
}

#[test]
fn a_brief_answer_is_owed_until_it_is_written() {
    let mut member = Host { is_established: false, ..Host::of(2, Screening::Automatic) };
    member.take(JOINER, Kind::REQUEST, &bytes(&request()));
    assert!(member.owed[usize::from(JOINER)].is_owed());

    assert_eq!(member.write(JOINER).len(), 1);

    assert!(!member.owed[usize::from(JOINER)].is_owed() && !member.owed[usize::from(JOINER)].is_refusal());
}

#[test]
fn a_branch_that_stops_fitting_before_its_first_is_seated_is_refused_whole() {
    let mut host = Host::of(3, Screening::Automatic);
    host.ask(20, returning(3));
    host.ask(21, request());
    assert!(host.report(21, host.report_of(slots(0..3))));

    assert!(!host.report(20, host.report_of(slots(0..4))));

    assert_eq!(host.told(20), Some(Told::Refuse(JoinFailure::Full)));
}

#[test]
fn a_joiner_that_goes_on_to_another_attempt_while_its_entry_is_in_the_log_is_not_kept_waiting_for_ever() {
    let mut host = Host::of(2, Screening::Automatic);
    host.ask(JOINER, request());
    host.take(JOINER, Kind::REPORT, &bytes(&host.report_of(slots(0..2))));
    let entry = host.step().remove(0);
    let later = Request { serial: 2, attempt: 2, ..request() };
    assert_eq!(host.ask(JOINER, later), Some(Told::Wait));

    host.apply(&entry);
    host.step();

    assert!(host.admissions.is_empty());
    assert_eq!(
        [host.ask(JOINER, later), host.ask(JOINER, later)].map(|told| told == Some(Told::Wait)),
        [false; 2]
    );
    assert!(!host.admissions.is_empty());
    host.admissions.clear();
    assert!(host.admissions.is_empty());
}

#[test]
fn an_applicant_that_an_earlier_hosts_entry_seats_gives_up_its_place_and_others_wait_for_the_new_roster() {
    let (mut earlier, mut host) = (Host::of(2, Screening::Automatic), Host::of(2, Screening::Automatic));
    earlier.ask(JOINER, request());
    earlier.take(JOINER, Kind::REPORT, &bytes(&earlier.report_of(slots(0..2))));
    [JOINER, 21].into_iter().for_each(|joiner| host.take(joiner, Kind::REQUEST, &bytes(&request())));
    host.step();

    host.apply(&earlier.step()[0]);
    assert_eq!(host.told(21), Some(Told::Wait));
    host.step();

    assert_eq!(host.ask(22, request()), reach(slots(0..3)));
}

#[test]
fn a_joiner_that_is_fetching_the_state_keeps_its_place() {
    for (fetcher, keeps) in [(JOINER, true), (21, false)] {
        let mut host = Host::of(2, Screening::Automatic);
        host.ask(JOINER, request());

        host.admissions.on_fetch(START + Span::millis(1), id(fetcher));
        host.now = START + HOLD + Span::millis(1);
        host.step();

        assert_eq!(!host.admissions.is_empty(), keeps);
    }
}

#[test]
fn a_joiner_is_refused_below_the_sessions_level_and_waits_for_the_seat_of_its_former_self() {
    let ask = |members, level, from| {
        let mut host = Host::of(members, Screening::Automatic);
        host.ledger.config.rules.branch_after = Some(core::time::Duration::from_secs(1));
        let mut owed = PendingAnswer::default();
        host.at_desk(|admissions, context| {
            cx(context.now, JOINER, |cx| {
                let cx = &PacketContext { level, address: Some(address(from)), ..*cx };
                admissions.on_frame(context, cx, (Kind::REQUEST, &bytes(&request())), &mut owed).unwrap()
            })
        });
        host.owed[usize::from(JOINER)] = owed;
        host.step();
        (host.told(JOINER), host.owed[usize::from(JOINER)].is_refusal())
    };

    assert_eq!(ask(2, Level::ONE, JOINER), (Some(Told::Refuse(JoinFailure::WrongVersion)), true));
    assert_eq!(ask(2, Level::TWO, JOINER), (reach(slots(0..2)), false));
    assert_eq!(ask(6, Level::TWO, 3), (Some(Told::Wait), false));
}
