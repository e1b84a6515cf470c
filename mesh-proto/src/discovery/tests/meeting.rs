//! Beacons, and who joins whom.

use std::vec::Vec;

use proptest::prelude::*;

use super::super::*;
use crate::base::tests::seeded;
use crate::base::{Arena, Instant, Limits, Secret, Span};
use crate::ledger::{Rank, SessionId};
use crate::membership::tests::{START, address, bytes, id};
use crate::membership::{BranchInfo, BranchStatus, Lobby};

const KEY: Secret = Secret([7; 32]);

fn session(number: u8) -> SessionId {
    SessionId([number; 4])
}

fn lan() -> LanDiscovery<'static> {
    LanDiscovery::new(&mut Arena::Heap, &Limits { joiners: 3, ..Limits::SMALL })
}

fn answer(lan: &mut LanDiscovery<'_>, numbers: impl IntoIterator<Item = u8>) {
    for number in numbers {
        lan.on_answer(
            address(number),
            &Beacon { session: session(number), name: b"ann", ..Beacon::default() },
        );
    }
}

fn listed(lan: &mut LanDiscovery<'_>) -> Vec<SessionId> {
    core::iter::from_fn(|| lan.next_listing()).take(20).map(|listing| listing.session).collect()
}

fn settled(number: u8, peak: u8) -> BranchInfo {
    let (rank, session) = (Rank { peak, ..Rank::default() }, session(number));
    BranchInfo {
        status: BranchStatus::Settled,
        rank,
        session,
        former: None,
        lobby: None,
        removal: None,
        level: crate::wire::Level::ONE,
    }
}

prop_compose! {
    fn any_standing()(
        status in prop::sample::select(std::vec![BranchStatus::Settled, BranchStatus::Adrift, BranchStatus::Seeking(Rank::default())]),
        (number, peak, former) in (0..3u8, 0..3u8, prop::option::of(0..3u8)),
        lobby in prop::option::of(prop::sample::select(&["red", "blue"][..])),
    ) -> BranchInfo {
        BranchInfo { status, former: former.map(session), lobby: lobby.map(Lobby::named), ..settled(number, peak) }
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn two_peers_agree_on_whether_they_belong_together_and_never_both_yield(
        ours in any_standing(),
        theirs in any_standing(),
    ) {
        assert_eq!(ours.is_related(&theirs), theirs.is_related(&ours));
        assert!(!(ours.yields_to(&theirs) && theirs.yields_to(&ours)));
        assert!(!ours.yields_to(&theirs) || theirs.status == BranchStatus::Settled);
    }

    #[test]
    fn a_beacon_has_one_length_and_is_vouched_for_only_unaltered_and_under_its_key(
        name in prop::collection::vec(any::<u8>(), 0..40),
        (at, bit) in (0..96usize, 0..8u8),
    ) {
        let mut datagram = [0xff; 96];
        assert_eq!(Beacon { id: id(3), name: &name, ..Beacon::default() }.write(&KEY, &mut datagram), Some(96));
        assert_eq!(datagram[0], crate::wire::Plain::BEACON);
        let (beacon, vouched) = Beacon::parse(&datagram, &KEY).unwrap();
        assert_eq!((beacon.id, beacon.name, vouched), (id(3), &name[..name.len().min(32)], true));
        assert!(!Beacon::parse(&datagram, &Secret([8; 32])).unwrap().1);
        assert!(Beacon::parse(&datagram[..95], &KEY).is_none());

        datagram[at] ^= 1 << bit;
        assert!(Beacon::parse(&datagram, &KEY).is_none_or(|(_, vouched)| !vouched));
    }
}

#[test]
fn the_lesser_yields_only_within_a_session_a_merge_or_a_room() {
    let (lesser, greater) = (settled(1, 2), settled(2, 3));
    let in_lobby = |name, branch_info| BranchInfo { lobby: Some(Lobby::named(name)), ..branch_info };

    assert!(!lesser.yields_to(&greater));
    assert!(lesser.yields_to(&settled(1, 3)));
    assert!(lesser.yields_to(&BranchInfo { former: Some(session(1)), ..greater }));
    assert!(BranchInfo { status: BranchStatus::Seeking(Rank::default()), ..lesser }.yields_to(&greater));
    assert!(in_lobby("red", lesser).yields_to(&in_lobby("red", greater)));
    assert!(!in_lobby("red", lesser).yields_to(&in_lobby("blue", greater)));
}

#[test]
fn questions_and_announcements_go_twice_a_second_and_an_answer_at_once() {
    let (mut lan, later) = (lan(), START + Span::millis(500));
    assert!(lan.is_quiet());
    assert_eq!(lan.poll(START, true, || Span::ZERO), Err(Instant::NEVER));

    lan.on_question(address(1));
    assert!(!lan.is_quiet());
    (lan.ask, lan.announce_to) = (Some(address(2)), Some(address(3)));
    let due = [Ok((address(1), false)), Ok((address(2), true)), Ok((address(3), false)), Err(later)];
    assert_eq!([(); 4].map(|()| lan.poll(START, true, || Span::ZERO)), due);

    lan.ask = None;
    assert!(!lan.is_quiet());
    assert_eq!(lan.poll(later, false, || Span::ZERO), Err(Instant::NEVER));
    assert_eq!(lan.poll(later, true, || Span::ZERO), Ok((address(3), false)));
}

#[test]
fn a_session_is_listed_once_a_round_and_an_unread_listing_is_never_pushed_out() {
    let mut lan = lan();
    lan.ask = Some(address(0));
    answer(&mut lan, [1, 1]);
    assert_eq!(lan.next_listing().unwrap().name(), b"ann");
    answer(&mut lan, [2, 1]);
    assert_eq!(listed(&mut lan), [session(2)]);

    lan.poll(START, false, || Span::ZERO).unwrap();
    answer(&mut lan, 1..20);
    assert_eq!(listed(&mut lan), (1..=9).map(session).collect::<Vec<_>>());
}

#[test]
fn room_names_spread_over_every_bit_so_that_rooms_seldom_collide() {
    let lobbies: Vec<_> =
        (0..1000).map(|number| bytes(&Lobby::named(&std::format!("lobby {number} of the inn")))).collect();
    for bit in 0..32 {
        let ones = lobbies.iter().filter(|lobby| lobby[bit / 8] >> (bit % 8) & 1 == 1).count();
        assert!((400..600).contains(&ones), "bit {bit} is set in {ones} rooms of 1,000");
    }
}
