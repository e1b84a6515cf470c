//! The joiner's side.

use std::vec::Vec;

use super::super::frames::{Answer, Report, Request};
use super::super::*;
use super::network::{Mute, Network};
use super::{START, address, bytes, cx, id, router, slots};
use crate::base::SessionTime;
use crate::base::tests::written;
use crate::base::{Arena, Instant, Limits, Slot, Span};
use crate::consensus::SnapshotChunk;
use crate::ledger::{BranchId, HostPreference, Index};
use crate::route::{CallPurpose, PacketContext, Polled, Router};
use crate::wire::{Kind, Level, Packet, decode};

pub const LIMITS: Limits = Limits::SMALL;
pub const CONTACT: u8 = 1;
/// How long the session may be without a host.
const PATIENCE: Span = Span::millis(10_000);

pub struct Newcomer {
    pub joiner: Joiner<'static>,
    router: Router<'static>,
    now: Instant,
    packets: u64,
}

impl Newcomer {
    /// One that has sent its first request, under serial 1.
    pub fn new() -> Newcomer {
        let joiner = Joiner::new(&mut Arena::Heap, &LIMITS, None, HostPreference::Normal);
        let mut newcomer = Newcomer { joiner, router: router(20), now: START, packets: 100 };
        newcomer.joiner.start(START, Some(id(CONTACT)));
        let (kind, body) = newcomer.says(CONTACT).remove(0);
        assert_eq!((kind, decode::<Request<'_>>(&body).unwrap().serial), (Kind::REQUEST, 1));
        newcomer
    }

    fn says(&mut self, to: u8) -> Vec<(Kind, Vec<u8>)> {
        cx(self.now, to, |cx| written(400, 0, |packet| self.joiner.write(cx, (&LIMITS, true), packet)))
    }

    fn reports(&mut self) -> Option<Report> {
        self.says(CONTACT).pop().map(|(_, body)| decode(&body).unwrap())
    }

    pub fn hears(&mut self, answer: Answer<'_>, listed: impl IntoIterator<Item = u8>) {
        let list = listed.into_iter().flat_map(|it| bytes(&(Slot(it), id(it), Some(address(it)))));
        let body: Vec<u8> = bytes(&(1u8, answer)).into_iter().chain(list).collect();
        self.packets += 1;
        cx(self.now, CONTACT, |cx| self.joiner.on_answer(cx, (self.packets, true), &body)).unwrap();
    }

    pub fn step(&mut self) -> Result<Instant, JoinFailure> {
        self.joiner.step(self.now, &mut self.router, None, PATIENCE)
    }

    /// Lets time pass among `network`, up to a failure.
    fn run(&mut self, network: &mut Network, millis: u64) -> Result<(), JoinFailure> {
        for _ in 0..millis / 50 {
            self.now = self.now + Span::millis(50);
            self.step()?;
            network.carry(self.now, &mut self.router);
        }
        self.step().map(drop)
    }

    /// How the join fails, and after how many milliseconds, if this happens ten times a second.
    fn fails(mut self, mut happen: impl FnMut(&mut Newcomer)) -> Option<(JoinFailure, u64)> {
        (0..100_000).step_by(100).find_map(|millis| {
            self.now = START + Span::millis(millis);
            happen(&mut self);
            let step = self.step().inspect(|&next| assert!(self.now < next && next <= self.now + HOLD));
            Some((step.err()?, millis))
        })
    }
}

pub fn reach(roster_at: u64) -> Answer<'static> {
    Answer::Reach { roster_at: Index(roster_at), required: slots(1..4), relay: false }
}

#[test]
fn a_request_is_repeated_ten_times_a_second_and_only_to_the_member_that_is_asked() {
    let mut newcomer = Newcomer::new();
    newcomer.now = START + Span::millis(99);
    assert_eq!(newcomer.says(CONTACT), []);
    newcomer.now = START + Span::millis(100);
    assert_eq!(newcomer.says(2), []);
    assert_eq!(newcomer.says(CONTACT).len(), 1);

    newcomer.hears(Answer::Again, []);
    assert_eq!(newcomer.says(CONTACT)[0].0, Kind::REQUEST);
}

#[test]
fn a_list_in_parts_is_asked_on_at_once_and_begun_afresh_when_the_roster_changes() {
    let mut newcomer = Newcomer::new();
    newcomer.hears(reach(5), [1]);
    let first = Report { serial: 1, attempt: 1, roster_at: Index(5), known: slots([1]), ..Report::default() };
    assert_eq!(newcomer.reports(), Some(first));
    newcomer.hears(reach(5), [1]);
    assert_eq!(newcomer.reports(), None, "a repeat is no reason to hurry");
    newcomer.hears(reach(5), [2]);
    assert_eq!(newcomer.reports(), Some(Report { known: slots(1..3), ..first }));

    newcomer.hears(reach(6), [3]);
    assert_eq!(newcomer.reports(), Some(Report { roster_at: Index(6), known: slots([3]), ..first }));
}

#[test]
fn every_listed_member_is_dialled_at_its_address() {
    let mut newcomer = Newcomer::new();
    newcomer.hears(reach(5), 1..4);
    newcomer.step().unwrap();
    assert_eq!(newcomer.reports(), None);

    for member in 1..4 {
        let link = newcomer.router.link(newcomer.router.find(id(member)).unwrap());
        assert_eq!(link.address, Some(address(member)));
        assert!(link.is_held(START + HOLD / 2));
    }
}

#[test]
fn an_answer_counts_only_from_the_member_asked_to_this_request_and_in_order() {
    let mut newcomer = Newcomer::new();
    newcomer.hears(Answer::Wait, []);
    let mut refuse = |from, serial: u8, number| {
        let body = bytes(&(serial, Answer::Refuse(JoinFailure::Rejected, b"no")));
        cx(START, from, |cx| newcomer.joiner.on_answer(cx, (number, true), &body)).unwrap();
        newcomer.step().err()
    };

    assert_eq!([refuse(2, 1, 102), refuse(CONTACT, 0, 102), refuse(CONTACT, 1, 100)], [None; 3]);
    assert_eq!(refuse(CONTACT, 1, 102), Some(JoinFailure::Rejected));
    assert_eq!(newcomer.joiner.refusal_data(), b"no");
}

#[test]
fn each_way_of_getting_nowhere_ends_the_join_in_its_own_time() {
    let host = Introduce { id: id(0), address: Some(address(0)), relay: true };
    let told = |answer| Newcomer::new().fails(|newcomer| newcomer.hears(answer, []));

    assert_eq!(Newcomer::new().fails(|_| {}), Some((JoinFailure::NoAnswer, 3100)));
    assert_eq!(told(Answer::Redirect(host)), Some((JoinFailure::Unreachable(id(0)), 3100)));
    assert_eq!(told(Answer::NoHost), Some((JoinFailure::NoHost, 10_100)));
    assert_eq!(told(Answer::Wait), Some((JoinFailure::TimedOut, 60_100)));
    let head = bytes(&(BranchId::default(), Index(2), Some(1u32), SessionTime::ZERO, 500u32, 0u32));
    let (chunk, _) = SnapshotChunk::parse(Kind::SNAPSHOT, &head).unwrap();
    let fetching =
        |it: &mut Newcomer| assert!(cx(it.now, CONTACT, |cx| it.joiner.on_chunk(cx, cx.now, &chunk)));
    assert_eq!(Newcomer::new().fails(fetching), None);
}

#[test]
fn a_call_finds_the_contact_or_ends_with_its_refusal_once_that_is_beyond_doubt() {
    let call = |mut network: Network| {
        let mut newcomer = Newcomer::new();
        newcomer.joiner.start(START, None);
        newcomer.router.call(START, address(CONTACT), CallPurpose::Contact, CALL_CONTACT_FOR).unwrap();
        let failure = newcomer.run(&mut network, 1000).err();
        (newcomer.joiner.asking(), failure.map(|reason| (reason, newcomer.now.since(START))))
    };
    let [mut locked, mut busy] = [(); 2].map(|()| Network::of([CONTACT]));
    locked.0[0].1 = Mute(1);
    (30..38).for_each(|peer| _ = busy.0[0].0.hold(START, id(peer), None, Instant::NEVER, false));

    assert_eq!(call(Network::of([CONTACT])), (Some(id(CONTACT)), None));
    assert_eq!(call(locked), (None, Some((JoinFailure::WrongKey, Span::millis(400)))));
    assert_eq!(call(busy), (None, None));
}

#[test]
fn members_are_reported_reached_or_given_up_as_soon_as_that_settles_it() {
    let (mut newcomer, mut network) = (Newcomer::new(), Network::of([1, 2]));
    newcomer.hears(reach(5), 1..4);
    newcomer.run(&mut network, 100).unwrap();
    assert_eq!(newcomer.reports().map(|it| (it.reached, it.failed)), Some((slots(1..3), slots([]))));

    newcomer.router.on_unreachable(newcomer.now, address(3), &mut Mute(0));
    newcomer.step().unwrap();
    assert_eq!(newcomer.reports().map(|it| it.failed), Some(slots([3])));
    newcomer.step().unwrap();
    assert_eq!(newcomer.reports(), None);
}

#[test]
fn leave_to_use_relays_does_not_make_a_silent_member_reached() {
    let (mut newcomer, mut network) = (Newcomer::new(), Network::of([1, 2]));
    newcomer.hears(Answer::Reach { roster_at: Index(5), required: slots(1..4), relay: true }, 1..4);
    newcomer.run(&mut network, 100).unwrap();

    assert_eq!(newcomer.reports().map(|it| it.reached), Some(slots(1..3)));
}

#[test]
fn one_that_has_reached_everyone_waits_longer_for_a_new_host_and_is_never_sure_that_it_was_refused() {
    let host = Answer::Redirect(Introduce { id: id(0), address: Some(address(0)), relay: true });
    let mut newcomer = Newcomer::new();
    newcomer.hears(reach(5), 1..4);
    newcomer.run(&mut Network::of(1..4), 100).unwrap();

    let failure = (0..200).find_map(|_| {
        newcomer.now = newcomer.now + Span::millis(100);
        newcomer.hears(host, []);
        newcomer.step().err()
    });

    assert_eq!(failure, Some(JoinFailure::NoHost));
    assert!(newcomer.now > START + PATIENCE);
}

#[test]
fn a_request_carries_the_latest_profile() {
    let mut newcomer = Newcomer::new();
    newcomer.joiner.set_profile(b"ada");
    newcomer.hears(Answer::Again, []);

    assert_eq!(decode::<Request<'_>>(&newcomer.says(CONTACT)[0].1).unwrap().profile, b"ada");
}

#[test]
fn the_next_member_is_asked_when_one_knows_no_host_or_falls_silent() {
    let linked = || {
        let (mut newcomer, mut network) = (Newcomer::new(), Network::of(1..4));
        newcomer.hears(reach(5), 1..4);
        newcomer.router.hold(START, id(CONTACT), Some(address(CONTACT)), START + HOLD, false);
        network.carry(START, &mut newcomer.router);
        newcomer.run(&mut network, 200).unwrap();
        assert_eq!(newcomer.joiner.asking(), Some(id(CONTACT)));
        (newcomer, network)
    };

    let (mut newcomer, mut network) = linked();
    newcomer.says(CONTACT);
    newcomer.hears(Answer::NoHost, []);
    newcomer.run(&mut network, 50).unwrap();
    assert_eq!(newcomer.joiner.asking(), Some(id(CONTACT)), "it moves on only at its next repeat");
    newcomer.run(&mut network, 50).unwrap();
    assert_eq!(newcomer.joiner.asking(), Some(id(2)));

    let (mut newcomer, mut network) = linked();
    network.0.drain(..2);
    newcomer.run(&mut network, 1500).unwrap();
    assert_eq!(newcomer.joiner.asking(), Some(id(3)));
}

#[test]
fn a_host_that_is_pointed_to_is_asked_or_given_up_soon_after_the_platform_does() {
    let host = Answer::Redirect(Introduce { id: id(0), address: Some(address(0)), relay: true });
    let mut newcomer = Newcomer::new();
    newcomer.hears(host, []);
    newcomer.run(&mut Network::of([0]), 100).unwrap();
    assert_eq!(newcomer.joiner.asking(), Some(id(0)));

    let failure = Newcomer::new().fails(|newcomer| {
        newcomer.hears(host, []);
        newcomer.router.on_unreachable(newcomer.now, address(0), &mut Mute(0));
    });
    assert_eq!(failure, Some((JoinFailure::Unreachable(id(0)), 500)));
}

#[test]
fn a_request_fails_by_name_unless_it_fits_a_packet_beside_an_acknowledgement() {
    let (mut newcomer, limits) = (Newcomer::new(), Limits { profile_bytes: 480, ..LIMITS });
    newcomer.joiner = Joiner::new(&mut Arena::Heap, &limits, None, HostPreference::Normal);
    newcomer.joiner.start(START, Some(id(CONTACT)));
    newcomer.joiner.set_data(&[0; 200]);
    let link = newcomer.router.hold(START, id(CONTACT), Some(address(CONTACT)), START + HOLD, false).unwrap();
    Network::of([CONTACT]).carry(START, &mut newcomer.router);
    let write = |packet: &mut Packet<'_>| {
        cx(START, CONTACT, |cx| newcomer.joiner.write(cx, (&Limits::DEFAULT, true), packet))
    };
    let len = written(400, 0, write)[0].1.len();
    let longest = 200 + newcomer.router.frame_room(link).unwrap() - 20 - len;

    for (len, failure) in [(longest, None), (longest + 1, Some(JoinFailure::TooLarge))] {
        newcomer.joiner.set_data(&[0; 480][..len]);
        assert_eq!(newcomer.step().err(), failure);
    }
}

#[test]
fn a_joiner_that_has_stopped_says_nothing() {
    let mut newcomer = Newcomer::new();
    assert!(newcomer.joiner.is_active());
    newcomer.joiner.stop();
    newcomer.now = START + HOLD;

    assert!(!newcomer.joiner.is_active());
    assert_eq!((newcomer.says(CONTACT), newcomer.step()), (Vec::new(), Ok(Instant::NEVER)));
}

#[test]
fn the_link_to_the_member_that_is_asked_is_woken_just_when_there_is_something_to_say() {
    let (mut newcomer, mut network) = (Newcomer::new(), Network::of([CONTACT]));
    newcomer.router.hold(START, id(CONTACT), Some(address(CONTACT)), Instant::NEVER, false);
    newcomer.run(&mut network, 150).unwrap();
    let mut wakes = |newcomer: &mut Newcomer| {
        network.carry(newcomer.now, &mut newcomer.router);
        newcomer.step().unwrap();
        !matches!(newcomer.router.poll(newcomer.now, &mut [0; 512], &mut Mute(0)), Polled::Idle(_))
    };
    assert!(wakes(&mut newcomer));

    assert_eq!(newcomer.says(CONTACT).len(), 1);

    assert!(!wakes(&mut newcomer));
}

#[test]
fn a_state_that_does_not_seat_us_is_taken_only_from_a_host_of_level_two_that_knows_we_reach_everyone() {
    let takes = |attempt: Option<u32>, has_reported, level| {
        let mut it = Newcomer::new();
        if has_reported {
            it.hears(Answer::Reach { roster_at: Index(1), required: slots([]), relay: false }, []);
            it.step().unwrap();
        }
        let head = bytes(&(BranchId::default(), Index(2), attempt, SessionTime::ZERO, 500u32, 0u32));
        let (chunk, _) = SnapshotChunk::parse(Kind::SNAPSHOT, &head).unwrap();
        let mut take =
            |from| cx(START, from, |cx| it.joiner.on_chunk(&PacketContext { level, ..*cx }, START, &chunk));
        (!take(2) && take(CONTACT), it)
    };
    let early = [(true, Level::TWO), (false, Level::TWO), (true, Level::ONE)];
    assert_eq!(early.map(|(has_reported, level)| takes(None, has_reported, level).0), [true, false, false]);

    let (taken, mut it) = takes(Some(1), false, Level::ONE);
    assert!(taken && it.says(CONTACT).is_empty());
    assert_eq!([&it, &takes(None, true, Level::TWO).1].map(|it| it.joiner.is_admitted()), [true, false]);
    assert_eq!(it.joiner.offered_clock.now(START), SessionTime::from_millis(10));
    it.joiner.on_seated();
    assert_eq!((it.joiner.is_active(), it.joiner.attempt), (false, 2));
}

#[test]
fn a_call_is_looked_at_ten_times_a_second_and_fails_when_the_platform_gives_its_address_up() {
    let mut it = Newcomer::new();
    it.joiner.start(START, None);
    it.router.call(START, address(CONTACT), CallPurpose::Contact, CALL_CONTACT_FOR).unwrap();
    assert_eq!(it.step(), Ok(START + Span::millis(100)));

    it.router.on_unreachable(START, address(CONTACT), &mut Mute(0));

    assert_eq!(it.step(), Err(JoinFailure::NoAnswer));
}

#[test]
fn a_slow_network_gives_a_joiner_twice_its_time_for_suspicion() {
    assert_eq!(reach_within(Span::millis(5000)), Span::millis(10_000));
}

#[test]
fn the_link_to_the_member_that_is_asked_is_held_before_any_list_names_it() {
    let mut newcomer = Newcomer::new();

    newcomer.step().unwrap();

    assert!(newcomer.router.link(newcomer.router.find(id(CONTACT)).unwrap()).is_held(START + HOLD / 2));
}
