//! A peer's side of a rendezvous, against a scripted server.

use std::vec::Vec;

use proptest::prelude::*;

use super::super::*;
use crate::base::Span;
use crate::base::tests::seeded;
use crate::base::{Address, Error, Instant, Secret};
use crate::discovery::room::RoomClient;
use crate::membership::JoinFailure;
use crate::membership::tests::network::Network;
use crate::membership::tests::{START, address, id, router};
use crate::route::Router;

const SERVER: u8 = 99;
const TOKEN: [u8; 16] = [5; 16];
const HOLD_ROOM: Purpose = Purpose::Hold { proof: [0; 8], displaces: false, token: None };

fn place(code: &str) -> RoomAddress {
    RoomAddress { server: address(SERVER), room: room_id([0; 8], code).unwrap() }
}

fn at(millis: u64) -> Instant {
    START + Span::millis(millis)
}

struct Guest {
    number: u8,
    client: RoomClient,
    router: Router<'static>,
    key: Secret,
}

impl Guest {
    fn new(number: u8, purpose: Purpose, pressing: bool) -> Guest {
        let mut client = RoomClient::default();
        client.keep_asking(START, place("den"), purpose, TOKEN, pressing);
        Guest { number, client, router: router(number), key: Secret([7; 32]) }
    }

    /// The purpose and the card of the question that is due, or else when one will be.
    fn asks(&mut self, millis: u64) -> Result<(Purpose, Vec<u8>), Instant> {
        let mut out = [0; 250];
        let (to, len) = self.client.poll(at(millis), &mut self.router, (&self.key, None), &mut out)?.unwrap();
        let ask = Ask::parse(&out[..len]).unwrap();
        assert_eq!((to, ask.id), (address(SERVER), id(self.number)));
        Ok((ask.purpose, ask.card.to_vec()))
    }

    fn purpose(&mut self, millis: u64) -> Result<Purpose, Instant> {
        self.asks(millis).map(|(purpose, _)| purpose)
    }

    fn hears(&mut self, millis: u64, state: RoomState, cookie: u8, visitor: Option<Visitor<'_>>) {
        let (observed, mut out) = (address(self.number), [0; 250]);
        let room = RoomTag::of(place("den").room);
        let tell = Tell { pass: [1; 8], state, cookie: [cookie; 8], room, observed, relays: true, visitor };
        let len = tell.write(&mut out).unwrap();
        self.client
            .on_tell(at(millis), &mut self.router, &self.key, &Tell::parse(&out[..len]).unwrap())
            .unwrap();
    }

    /// Its card, once it has been told its address.
    fn card(mut self) -> Vec<u8> {
        self.router.set_own_offers(START, 1..2, &[address(50)]);
        self.hears(0, RoomState::Retry, 1, None);
        self.asks(0).unwrap().1
    }

    /// How a join ends, and after how many milliseconds.
    fn fails(&self) -> Option<(JoinFailure, u64)> {
        let failure = |millis| Some((self.client.contact(at(millis), &self.router).err()?, millis));
        (0..10_000).step_by(100).find_map(failure)
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_code_names_one_room_of_one_application_however_it_is_typed(
        letters in prop::collection::vec((prop::char::range('a', 'z'), any::<bool>(), 0..3usize), 1..=64),
    ) {
        let plain: std::string::String = letters.iter().map(|it| it.0).collect();
        let typed = letters.iter().flat_map(|&(letter, upper, gap)| {
            [if upper { letter.to_ascii_uppercase() } else { letter }].into_iter().chain(["", " ", "-"][gap].chars())
        });
        let room = room_id([0; 8], &plain).unwrap();

        assert_eq!(room_id([0; 8], &typed.collect::<std::string::String>()), Ok(room));
        assert_ne!(room_id([1; 8], &plain), Ok(room));
        assert_ne!(room_id([0; 8], &plain[1..]), Ok(room));
    }

    #[test]
    fn a_visitor_is_dialled_only_if_its_card_is_unaltered(altered in prop::option::of((0..13usize, 0..8u8))) {
        let mut card = Guest::new(2, Purpose::Knock, true).card();
        let (mut visitor, mut from) = (id(2), address(2));
        match altered {
            Some((11, _)) => visitor = id(3),
            Some((12, _)) => from = address(3),
            Some((at, bit)) => card[at] ^= 1 << bit,
            None => {}
        }
        let mut host = Guest::new(1, HOLD_ROOM, false);
        host.hears(0, RoomState::Knocked, 1, Some(Visitor { id: visitor, address: from, card: &card }));

        let link = host.router.find(visitor).map(|link| host.router.link(link));
        let dialled: Option<Address> = link.filter(|link| link.is_held(at(1000))).and_then(|link| link.address);
        assert_eq!(dialled, altered.is_none().then_some(address(2)));
    }
}

#[test]
fn a_code_is_neither_empty_nor_endless_and_a_card_has_a_bound() {
    assert_eq!(room_id([0; 8], " - "), Err(Error::OutOfRange));
    assert_eq!(room_id([0; 8], &"a".repeat(65)), Err(Error::TooLarge { max: 64 }));

    let parses = |len| {
        let (room, card, mut out) = (place("den").room, &[0; 200][..len], [0; 250]);
        let ask = Ask {
            version: 1,
            pass: [0; 8],
            cookie: [0; 8],
            room,
            id: id(1),
            purpose: Purpose::Stay,
            card,
            extra: Default::default(),
        };
        ask.write(&mut out).unwrap();
        Ask::parse(&out).is_some()
    };
    assert_eq!([108, 109].map(parses), [true, false]);
}

#[test]
fn a_silent_server_is_asked_ever_less_often_and_given_up_after_four_and_a_half_seconds() {
    let mut host = Guest::new(1, HOLD_ROOM, false);
    for (millis, next) in [(0, 150), (2000, 2500), (4400, 5500), (60_000, 62_000)] {
        host.purpose(millis).unwrap();
        assert_eq!(host.purpose(millis), Err(at(next)));
    }

    assert_eq!([4499, 4500].map(|millis| host.client.gives_up_at(at(millis))), [at(4500), Instant::NEVER]);
    assert_eq!(
        [4499, 4500].map(|millis| host.client.holding(at(millis))),
        [None, Some(Err(RoomFailure::NoAnswer))]
    );
}

#[test]
fn an_answered_question_is_repeated_slowly_unless_someone_is_waiting() {
    let next = |pressing, millis| {
        let mut guest = Guest::new(1, Purpose::Stay, pressing);
        guest.hears(millis, RoomState::Unknown, 1, None);
        guest.client.keep_asking(at(millis), place("den"), Purpose::Stay, TOKEN, pressing);
        let next = guest.purpose(millis);
        guest.client.keep_asking(at(millis), place("den"), Purpose::Stay, TOKEN, !pressing);
        assert_eq!(guest.purpose(millis), Ok(Purpose::Stay));
        next
    };

    assert_eq!([next(false, 0), next(true, 0), next(true, 8000)], [5000, 200, 9000].map(|it| Err(at(it))));
}

#[test]
fn a_new_cookie_is_tried_at_once_but_only_once_a_second() {
    let mut guest = Guest::new(1, Purpose::Knock, true);
    guest.purpose(0).unwrap();
    let mut hurried = |millis, cookie| {
        _ = guest.purpose(millis);
        guest.hears(millis, RoomState::Retry, cookie, None);
        guest.purpose(millis).is_ok()
    };

    assert_eq!(
        [hurried(10, 1), hurried(1009, 2), hurried(1010, 2), hurried(1010, 3)],
        [true, false, false, true]
    );
}

#[test]
fn the_token_goes_only_to_a_server_that_lacks_it_and_the_room_is_given_up_once() {
    let (mut host, proof) = (Guest::new(1, HOLD_ROOM, false), proof(&TOKEN, &[1; 8]));
    assert_ne!(proof, super::super::proof(&TOKEN, &[2; 8]));
    assert!(matches!(host.purpose(0), Ok(Purpose::Hold { token: None, .. })));
    host.hears(10, RoomState::Unknown, 1, None);
    assert_eq!(host.purpose(10), Ok(Purpose::Hold { proof, displaces: false, token: Some(TOKEN) }));
    host.hears(20, RoomState::Unknown, 1, None);
    assert_eq!(host.purpose(20), Err(at(5020)));
    host.hears(30, RoomState::Open, 1, None);
    assert_eq!(host.purpose(5030), Ok(Purpose::Hold { proof, displaces: false, token: None }));
    assert_eq!(host.router.rendezvous(), Some((address(SERVER), [1; 8])));

    (0..2).for_each(|_| host.client.stop(at(5040), &host.router));
    assert_eq!(
        [5040, 7039, 7040].map(|millis| host.purpose(millis)),
        [Ok(Purpose::Release { proof }), Err(at(7040)), Err(Instant::NEVER)]
    );
    assert_eq!(host.router.rendezvous(), None);
}

#[test]
fn a_late_answer_does_not_put_off_giving_up_the_room() {
    let mut host = Guest::new(1, HOLD_ROOM, false);
    host.purpose(0).unwrap();
    host.client.stop(at(10), &host.router);

    host.hears(10, RoomState::Held, 1, None);

    assert_eq!(host.purpose(10), Ok(Purpose::Release { proof: proof(&TOKEN, &[1; 8]) }));
    assert_eq!(host.router.rendezvous(), None);
}

#[test]
fn only_the_server_of_the_present_room_is_listened_to() {
    let mut guest = Guest::new(1, Purpose::Knock, true);
    guest.purpose(0).unwrap();
    assert_eq!([SERVER, 2].map(|from| guest.client.pass(address(from)).is_some()), [true, false]);
    assert_eq!(["den", "attic"].map(|code| guest.client.is_elsewhere(place(code), true)), [false, true]);

    guest.client.stop(START, &guest.router);
    assert_eq!((guest.client.pass(address(SERVER)), guest.purpose(1000)), (None, Err(Instant::NEVER)));
}

#[test]
fn a_host_is_told_what_became_of_its_room() {
    let holding = |purpose, state| {
        let mut host = Guest::new(1, purpose, false);
        host.hears(0, state, 1, None);
        host.client.holding(START)
    };

    assert_eq!(holding(HOLD_ROOM, RoomState::Open), Some(Ok(())));
    assert_eq!(holding(HOLD_ROOM, RoomState::Taken), Some(Err(RoomFailure::Taken)));
    assert_eq!(holding(HOLD_ROOM, RoomState::Full), Some(Err(RoomFailure::Full)));
    assert_eq!(holding(HOLD_ROOM, RoomState::WrongVersion), Some(Err(RoomFailure::WrongVersion)));
    assert_eq!(
        (holding(HOLD_ROOM, RoomState::Unknown), holding(Purpose::Stay, RoomState::Open)),
        (None, None)
    );
}

#[test]
fn a_joiner_is_told_why_it_got_no_further_once_that_is_beyond_doubt() {
    let told = |state, card: Option<Vec<u8>>| {
        let mut joiner = Guest::new(2, Purpose::Knock, true);
        joiner.hears(
            0,
            state,
            1,
            card.as_deref().map(|card| Visitor { id: id(1), address: address(1), card }),
        );
        joiner.fails()
    };
    let host = || Guest::new(1, HOLD_ROOM, false);
    let stranger = Guest { key: Secret([8; 32]), ..host() };

    assert_eq!(told(RoomState::Retry, None), Some((JoinFailure::NoRendezvous, 4500)));
    assert_eq!(told(RoomState::WrongVersion, None), Some((JoinFailure::WrongVersion, 1000)));
    assert_eq!(told(RoomState::Unknown, None), Some((JoinFailure::UnknownRoom, 2000)));
    assert_eq!(told(RoomState::Open, Some(stranger.card())), Some((JoinFailure::WrongKey, 1000)));
    assert_eq!(told(RoomState::Open, Some(host().card())), Some((JoinFailure::Unreachable(id(1)), 4500)));
}

#[test]
fn a_joiner_has_its_contact_once_the_holder_answers() {
    let (mut joiner, card) = (Guest::new(2, Purpose::Knock, true), Guest::new(1, HOLD_ROOM, false).card());
    joiner.hears(0, RoomState::Open, 1, Some(Visitor { id: id(1), address: address(1), card: &card }));
    assert_eq!(joiner.client.contact(START, &joiner.router), Ok(None));

    let mut network = Network::of([1]);
    (0..10).for_each(|beat| network.carry(at(beat * 50), &mut joiner.router));
    assert_eq!(joiner.client.contact(at(450), &joiner.router), Ok(Some(id(1))));
}

#[test]
fn a_new_host_asks_on_until_it_is_the_holder_and_winds_up_a_booking_before_another() {
    let mut host = Guest::new(1, Purpose::Hold { proof: [0; 8], displaces: true, token: None }, false);
    host.hears(0, RoomState::Open, 1, None);
    assert_eq!(host.client.holding(START), None);
    host.hears(0, RoomState::Held, 1, None);
    assert_eq!(host.client.holding(START), Some(Ok(())));

    assert_eq!([true, false].map(|booked| host.client.is_elsewhere(place("den"), booked)), [false, true]);
    host.client.stop(START, &host.router);
    assert!(host.client.is_elsewhere(place("den"), true));
}

#[test]
fn a_late_answer_about_another_room_says_nothing_of_this_one() {
    let mut host = Guest::new(1, HOLD_ROOM, false);
    host.asks(0).unwrap();
    host.client.keep_asking(at(10), place("attic"), HOLD_ROOM, [6; 16], false);

    host.hears(50, RoomState::Held, 1, None);

    assert_eq!(host.client.holding(at(50)), None);
}

#[test]
fn a_holder_with_no_link_to_spare_is_busy_and_not_unreachable() {
    let (mut joiner, card) = (Guest::new(2, Purpose::Knock, true), Guest::new(1, HOLD_ROOM, false).card());
    joiner.hears(0, RoomState::Open, 1, Some(Visitor { id: id(1), address: address(1), card: &card }));
    let mut network = Network::of([1]);
    let holder = &mut network.0[0].0;
    assert!((10..90).any(|other| holder.hold(START, id(other), None, Instant::NEVER, false).is_none()));

    (0..10).for_each(|beat| network.carry(at(beat * 50), &mut joiner.router));

    assert_eq!(joiner.fails(), Some((JoinFailure::TimedOut, 4500)));
}
