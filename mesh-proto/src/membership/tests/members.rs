//! Who is dropped and when, and what peers of other branches are told.

use super::{START, bytes, router};
use crate::base::{Arena, Instant, Slot, Span};
use crate::consensus::Consensus;
use crate::consensus::tests::cluster::Cluster;
use crate::ledger::{LeaveReason, Rank, Rules};
use crate::link::LinkId;
use crate::membership::{BranchInfo, BranchStatus, Members, Neighbours, Presence};
use crate::wire::Level;

const DROP_AFTER: Span = Span::millis(10_000);

/// The host of three, whose router has never heard from the others.
fn lonely_host() -> (Members<'static>, Consensus<'static>) {
    let (mut members, mut router) = (Members::new(&mut Arena::Heap, 8), router(0));
    let mut consensus = Cluster::of(3, Rules::DEFAULT).nodes.swap_remove(0).consensus;
    members.hold_links((START, START), &mut router, &consensus, &mut Neighbours::new(&mut Arena::Heap, 8));
    members.count(START, &router, &mut consensus);
    (members, consensus)
}

#[test]
fn a_silent_member_is_dropped_after_drop_after_or_when_its_absence_ends() {
    let (mut members, consensus) = lonely_host();
    members.on_away(START, Slot(1), 60);
    assert_eq!(members.presence(&consensus, Slot(2)), Presence::Unresponsive);
    let mut next = |at: Instant| members.next_to_drop(at, &router(0), &consensus, DROP_AFTER);

    assert_eq!(next(START), (None, START + DROP_AFTER));
    assert_eq!(next(START + DROP_AFTER).0, Some((Slot(2), LeaveReason::Dropped)));
    assert_eq!(next(START + Span::millis(60_000)).0, Some((Slot(1), LeaveReason::Dropped)));
}

#[test]
fn a_kick_overrides_a_goodbye_and_does_not_wait() {
    let (mut members, consensus) = lonely_host();

    members.mark_leaving(Slot(2), LeaveReason::Left);
    assert_eq!(members.missing(START, &consensus).0.first(), Some(Slot(2)));
    members.mark_leaving(Slot(2), LeaveReason::Kicked);
    members.mark_leaving(Slot(2), LeaveReason::Rebooted);

    assert_eq!(
        members.next_to_drop(START, &router(0), &consensus, DROP_AFTER).0,
        Some((Slot(2), LeaveReason::Kicked))
    );
}

#[test]
fn a_peer_can_end_only_the_seating_that_it_names_in_our_own_branch() {
    let ((_, consensus), mut neighbours) = (lonely_host(), Neighbours::new(&mut Arena::Heap, 8));
    let (rank, admitted) = (consensus.ledger().config.rank, consensus.own_state().unwrap().admitted);
    let mut told = |number, rank, admitted| {
        let (status, removal) = (BranchStatus::Settled, Some((admitted, LeaveReason::Kicked)));
        let info = BranchInfo {
            status,
            rank,
            session: Default::default(),
            former: None,
            lobby: None,
            removal,
            level: Level::ONE,
        };
        neighbours.on_branch_info(LinkId(0), number, &bytes(&Some(info))).unwrap();
        neighbours.removal(&consensus)
    };

    assert_eq!(told(1, Rank::default(), admitted), None);
    assert_eq!(told(3, rank, admitted.next()), None);
    assert_eq!(told(2, rank, admitted), None, "a later packet has overtaken it");
    assert_eq!(told(4, rank, admitted), Some(LeaveReason::Kicked));
}
