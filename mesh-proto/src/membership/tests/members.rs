//! Who is present, and who is dropped and when.

use super::local::Local;
use super::{START, address, id, router, slots};
use crate::base::{Arena, DeviceId, Instant, Slot, SlotSet, Span};
use crate::consensus::tests::cluster::Cluster;
use crate::consensus::{Consensus, Intent, VoterState};
use crate::ledger::{BranchId, LeaveReason, Rules};
use crate::link::{Channel, LinkId, Payload};
use crate::membership::{HOLD, Members, Neighbours, Presence};
use crate::route::{Change, Closing};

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

impl Local {
    fn next_to_drop(&mut self, at: Instant) -> (Option<(Slot, LeaveReason)>, Instant) {
        self.members.next_to_drop(at, &self.router, &self.consensus, DROP_AFTER)
    }

    /// Replaces what is queued for the second member with this many messages.
    fn queue(&mut self, messages: usize) {
        self.router.channels.clear_outbound(LinkId(1));
        for _ in 0..messages {
            self.router
                .send(self.now, [LinkId(1)].into_iter(), Channel::Reliable(0), Payload::Bytes(b""))
                .unwrap();
        }
    }

    fn holds_for_good(&self, link: u16) -> bool {
        self.router.link(LinkId(link)).is_held(self.now + DROP_AFTER)
    }
}

#[test]
fn every_member_has_a_link_that_is_held_for_as_long_as_we_have_a_seat() {
    let mut host = Local::member(0, 3);
    assert_eq!([1, 2].map(|slot| host.members.link(Slot(slot))), [Some(LinkId(1)), Some(LinkId(2))]);
    assert_eq!((host.members.addresses()[2], host.consensus.present()), (Some(address(2)), slots(0..3)));

    host.router.release(START, LinkId(1));
    host.router.hold(START, id(1), None, START + HOLD, false);
    host.count();
    assert!(host.holds_for_good(1) && host.holds_for_good(2));

    host.consensus.unseat(LeaveReason::Dropped);
    for _ in 0..2 {
        host.count();
        assert!(!host.holds_for_good(1));
    }
    host.members.clear();
    assert_eq!([1, 2].map(|slot| host.members.link(Slot(slot))), [None; 2]);
}

#[test]
fn the_slowest_reply_rises_at_once_and_falls_slowly() {
    let mut members = Local::member(0, 3).members;

    let seen = [64, 0].map(|millis| {
        members.on_reply_time(Span::millis(millis));
        members.slowest_reply()
    });

    assert_eq!(seen, [64, 63].map(Span::millis));
}

#[test]
fn a_member_that_has_not_named_its_seat_counts_as_responsive_only_while_it_may_be_arriving() {
    let starts: [fn(&mut Local); 2] = [|it| it.members.on_arriving(START, Slot(1)), |it| it.members.clear()];
    for start in starts {
        let mut host = Local::member(0, 3);
        host.hear(1, |_| None);
        assert_eq!(host.consensus.responsive(), slots([0, 2]));

        start(&mut host);
        assert_eq!(host.count(), START + HOLD / 2);
        host.run(1450);
        assert_eq!((host.consensus.responsive(), host.consensus.present()), (slots(0..3), slots([0, 2])));
        host.run(50);
        assert_eq!((host.count(), host.consensus.responsive()), (Instant::NEVER, slots([0, 2])));
    }
}

#[test]
fn a_member_keeps_arriving_for_as_long_as_there_is_more_of_the_state_to_send_it() {
    let mut host = Local::member(0, 3);
    host.hear(1, |_| None);
    host.members.on_arriving(START, Slot(1));
    host.consensus.offer_snapshot(LinkId(1));

    host.run(3000);

    assert_eq!(host.consensus.responsive(), slots(0..3));
}

#[test]
fn a_member_that_asks_to_join_under_a_later_attempt_is_not_arriving() {
    for (attempt, is_arriving) in [(0, true), (1, true), (2, false)] {
        let mut host = Local::member(0, 3);
        host.hear(1, |_| None);

        host.members.on_joiner(&host.consensus, id(1), attempt, None);
        host.members.on_arriving(START, Slot(1));
        host.count();

        assert_eq!(host.consensus.responsive().has(Slot(1)), is_arriving);
    }
}

#[test]
fn silence_counts_from_when_it_was_noticed_or_from_a_new_seating() {
    let mut host = Local::member(0, 3);
    host.crash(2);
    let noticed = host.now;
    host.run(200);
    assert_eq!(host.next_to_drop(noticed), (None, noticed + DROP_AFTER));

    host.members.clear();
    host.count();
    assert_eq!(host.next_to_drop(noticed), (None, host.now + DROP_AFTER));
}

#[test]
fn a_member_that_is_heard_again_has_not_left_but_stays_kicked() {
    for (reason, goes) in [(LeaveReason::Left, false), (LeaveReason::Kicked, true)] {
        let mut host = Local::member(0, 3);
        host.members.mark_leaving(Slot(1), reason);
        host.count();

        assert_eq!(host.next_to_drop(START).0, goes.then_some((Slot(1), reason)));
    }
}

#[test]
fn a_goodbye_on_a_link_that_we_held_ends_a_seat_at_once() {
    let mut host = Local::member(0, 3);
    host.hear(1, |_| None);
    let (link, closed) = (LinkId(1), Change::Closed(Closing::ByPeer));

    host.neighbours.on_connection(START, link, host.consensus.peer(link), closed);
    host.router.release(START, link);
    host.count();

    assert_eq!(host.next_to_drop(START).0, Some((Slot(1), LeaveReason::Left)));
}

#[test]
fn one_of_two_needs_no_vote_once_it_is_silent_and_another_peer_has_its_device() {
    for (is_silent, joiner, decides) in [(true, 20, true), (true, 1, false), (false, 20, false)] {
        let mut host = Local::member(0, 2);
        is_silent.then(|| host.hear(1, |_| None));

        host.members.on_joiner(&host.consensus, id(joiner), 1, Some(DeviceId::new(&[1])));
        (!is_silent).then(|| host.hear(1, |_| None));
        host.count();

        assert_eq!(host.consensus.has_quorum(), decides);
    }
}

#[test]
fn a_kick_waits_for_earlier_messages_for_as_long_as_they_keep_arriving() {
    let (mut host, kicked) = (Local::member(0, 3), Some((Slot(1), LeaveReason::Kicked)));
    let patience = host.router.rtt(LinkId(1)).unwrap().timeout() * 4;
    let at = |patiences: u32, less: u64| START + patience * patiences - Span::millis(less);
    host.queue(2);
    host.members.mark_leaving(Slot(1), LeaveReason::Kicked);
    assert_eq!(host.next_to_drop(START), (None, START + Span::millis(5)));

    host.queue(1);
    let waits = [at(1, 0), at(2, 1), at(2, 0)].map(|now| host.next_to_drop(now).0);
    assert_eq!(waits, [None, None, kicked]);

    host.queue(0);
    assert_eq!(host.next_to_drop(at(2, 0)).0, kicked);
}

#[test]
fn nobody_waits_for_messages_to_one_that_is_silent_or_has_asked_to_go() {
    let mut host = Local::member(0, 3);
    host.queue(2);
    host.hear(1, |state| Some(VoterState { intent: Intent::Leave, ..state }));
    assert_eq!(host.next_to_drop(START).0, Some((Slot(1), LeaveReason::Left)));

    host.hear(1, |_| None);
    host.members.mark_leaving(Slot(1), LeaveReason::Kicked);
    assert_eq!(host.next_to_drop(START).0, Some((Slot(1), LeaveReason::Kicked)));
}

#[test]
fn of_two_members_with_no_path_the_later_goes_once_both_have_been_responsive_for_two_seconds() {
    let believed = START + Span::millis(2000);
    for (reporter, other, goes) in [(1, 2, true), (2, 1, true), (1, 0, false), (1, 7, false)] {
        let mut host = Local::member(0, 3);
        host.hear(reporter, |state| Some(VoterState { cut_off: Some(Slot(other)), ..state }));

        assert_eq!(host.next_to_drop(START), (None, if goes { believed } else { Instant::NEVER }));
        assert_eq!(host.next_to_drop(believed).0, goes.then_some((Slot(2), LeaveReason::Dropped)));
    }
}

#[test]
fn a_member_is_reported_cut_off_once_the_host_would_have_dropped_it_unless_its_link_answers() {
    let (mut member, unheard) = (Local::member(1, 3), router(1));
    member.hear(2, |_| None);
    let due = START + Span::millis(10_500);

    let reports = [START, due].map(|now| member.members.cut_off(now, &unheard, &member.consensus));

    assert_eq!(reports, [(None, due), (Some(Slot(2)), Instant::NEVER)]);
    assert_eq!(member.members.cut_off(due, &member.router, &member.consensus).0, None);
}

#[test]
fn a_missing_member_is_given_up_once_it_is_in_another_branch_and_not_arriving_in_ours() {
    let mut host = Local::member(0, 3);
    host.hear(1, |_| None);
    host.hear(2, |state| Some(VoterState { branch: BranchId([2; 4]), ..state }));
    host.members.on_arriving(START, Slot(2));
    host.members.on_away(START, Slot(1), 1);
    let back = START + Span::millis(1000);

    let missing = [START, back, START + HOLD].map(|now| host.members.missing(now, &host.consensus));

    let (nobody, none_away) = (SlotSet::EMPTY, (SlotSet::EMPTY, Instant::NEVER));
    assert_eq!(missing, [(nobody, (slots([1]), back)), (nobody, none_away), (slots([2]), none_away)]);
}

#[test]
fn a_member_is_away_for_as_long_as_it_says_so_and_so_are_we() {
    let mut host = Local::member(0, 3);
    let presences = |it: &Local| [0, 1, 2].map(|slot| it.members.presence(&it.consensus, Slot(slot)));

    host.hear(1, |state| Some(VoterState { away_secs: 1, ..state }));
    assert_eq!(presences(&host), [Presence::Responsive, Presence::Away, Presence::Responsive]);

    host.consensus.announce((Intent::Stay, 1), None, START);
    assert_eq!(presences(&host), [Presence::Away, Presence::Away, Presence::Responsive]);
}

#[test]
fn a_member_that_is_kicked_cannot_make_that_a_goodbye_by_asking_to_go() {
    let mut host = Local::member(0, 3);
    host.members.mark_leaving(Slot(1), LeaveReason::Kicked);

    host.hear(1, |state| Some(VoterState { intent: Intent::Leave, ..state }));

    assert_eq!(host.next_to_drop(START).0, Some((Slot(1), LeaveReason::Kicked)));
}
