//! What peers of other branches are told, and which of their links are kept.

use super::branches::settled;
use super::local::{Local, STRANGER};
use super::{START, bytes, id};
use crate::base::tests::written;
use crate::base::{Instant, SessionTime, Slot, Span};
use crate::consensus::tests::cluster::Cluster;
use crate::consensus::{Intent, VoterState};
use crate::ledger::{BranchId, LeaveReason, Rank, Rules};
use crate::link::{AckReport, Delivery, LinkId};
use crate::membership::{BranchInfo, HOLD, Lobby};
use crate::route::{CallPurpose, Change, Closing};
use crate::wire::{Level, decode};

pub const LINK: LinkId = LinkId(STRANGER as u16);
pub const REMOVED: u8 = 2;

impl Local {
    /// The host of session 1, which has removed a third member that does not know it.
    pub fn after_removal(reason: LeaveReason) -> Local {
        let mut cluster = Cluster::of(3, Rules::DEFAULT);
        cluster.deaf.push(REMOVED.into());
        cluster.at(0).remove(Slot(REMOVED), reason, SessionTime::ZERO);
        cluster.run(50);
        let mut host = Local::with(cluster.at(0).clone());
        host.announce(settled(1));
        host
    }

    pub fn announce(&mut self, info: BranchInfo) -> bool {
        self.neighbours.announce(&self.router, &self.consensus, Some(info))
    }

    pub fn is_told(&mut self, peer: u8, info: BranchInfo) {
        self.neighbours.on_branch_info(LinkId(peer.into()), 9000, &bytes(&(Some(info), info.level))).unwrap();
    }

    pub fn review(&mut self, peer: u8, had_seat: bool) -> Instant {
        self.neighbours.review(self.now, &mut self.router, &self.consensus, LinkId(peer.into()), had_seat)
    }

    pub fn tells(&mut self, peer: u8) -> Option<BranchInfo> {
        let (link, due) = (LinkId(peer.into()), |delivery| delivery == Delivery::Pending);
        let frames =
            written(200, 1, |packet| self.neighbours.write(link, self.consensus.peer(link), due, packet));
        let (info, level) = decode::<Option<(BranchInfo, Level)>>(&frames.first()?.1).unwrap()?;
        Some(BranchInfo { level, ..info })
    }

    fn is_calling(&self, peer: u8) -> bool {
        self.router.calls.iter().any(|call| call.purpose == CallPurpose::Lost(id(peer)))
    }

    /// Whether a peer is looked for once its link has ended in this way.
    fn looks_for(&mut self, peer: u8, how: Closing) -> bool {
        let link = LinkId(peer.into());
        assert!(!self.is_calling(peer));
        self.crash(peer);
        self.run(1100);
        self.neighbours.on_connection(self.now, link, self.consensus.peer(link), Change::Closed(how));
        assert_eq!(self.review(peer, false), Instant::NEVER);
        self.is_calling(peer)
    }
}

#[test]
fn a_link_that_nothing_needs_is_closed_after_a_minute_and_soon_if_its_peer_is_unrelated() {
    for (info, millis) in [(None, 60_000), (Some(settled(2)), 3000)] {
        let (mut host, due) = (Local::after_removal(LeaveReason::Left), START + Span::millis(millis));
        info.into_iter().for_each(|info| host.is_told(STRANGER, info));

        let states = [START, due - Span::millis(1), due].map(|now| {
            host.now = now;
            (host.review(STRANGER, false), host.router.link(LINK).is_open())
        });

        assert_eq!(states, [(due, true), (due, true), (Instant::NEVER, false)]);
    }
}

#[test]
fn a_link_stays_to_a_member_to_a_related_peer_and_to_one_that_is_held() {
    let mut host = Local::after_removal(LeaveReason::Left);
    assert_eq!(host.review(1, true), Instant::NEVER);
    assert!(host.router.link(LinkId(1)).is_held(START + HOLD));
    host.router.release(START, LinkId(1));
    host.is_told(STRANGER, settled(1));
    host.router.hold(START, id(REMOVED), None, START + HOLD, false);

    assert_eq!([1, STRANGER, REMOVED].map(|peer| host.review(peer, false)), [Instant::NEVER; 3]);
}

#[test]
fn a_peer_that_belongs_with_us_is_looked_for_if_its_link_ends_in_silence() {
    let looks = |how, prepare: fn(&mut Local)| {
        let mut host = Local::after_removal(LeaveReason::Left);
        prepare(&mut host);
        host.review(STRANGER, false);
        host.looks_for(STRANGER, how)
    };

    assert!(looks(Closing::InSilence, |host| host.is_told(STRANGER, settled(1))));
    assert!(looks(Closing::InSilence, |host| host.neighbours.release(START, &mut host.router, LINK)));
    assert!(!looks(Closing::ByPeer, |host| host.neighbours.seek(LINK)));
    assert!(!looks(Closing::InSilence, |_| {}));
    assert!(!looks(Closing::InSilence, |host| {
        host.neighbours.seek(LINK);
        host.neighbours.forget(LINK);
    }));
    assert!(!looks(Closing::InSilence, |host| {
        host.neighbours.seek(LINK);
        host.router.hold(START, id(STRANGER), None, Instant::NEVER, false);
    }));
}

#[test]
fn a_former_member_is_looked_for_only_if_it_was_dropped() {
    for (reason, is_sought) in [(LeaveReason::Dropped, true), (LeaveReason::Kicked, false)] {
        for is_related in [false, true] {
            let mut host = Local::after_removal(reason);
            if is_related {
                host.is_told(REMOVED, settled(1));
            } else {
                // It has not said that it thinks it has a seat, so only the ledger knows how it went.
                host.hear(REMOVED, |_| None);
                host.announce(settled(1));
            }

            host.review(REMOVED, !is_related);

            assert_eq!(host.looks_for(REMOVED, Closing::InSilence), is_sought);
        }
    }
}

#[test]
fn closing_a_link_is_a_goodbye_from_a_leaver_or_from_one_that_has_said_nothing() {
    for (intent, how, is_goodbye) in [
        (Some(Intent::Leave), Closing::ByPeer, true),
        (None, Closing::ByPeer, true),
        (Some(Intent::Stay), Closing::ByPeer, false),
        (Some(Intent::Leave), Closing::InSilence, false),
    ] {
        let (mut host, link) = (Local::member(0, 3), LinkId(1));
        host.hear(1, |state| intent.map(|intent| VoterState { intent, ..state }));

        host.neighbours.on_connection(START, link, host.consensus.peer(link), Change::Closed(how));

        assert_eq!(
            [START, START + HOLD].map(|at| host.neighbours.has_said_goodbye(at, link)),
            [is_goodbye, false]
        );
    }
}

#[test]
fn our_branch_info_goes_to_each_stranger_that_has_spoken_and_again_when_it_changes() {
    let mut host = Local::after_removal(LeaveReason::Left);
    let owed =
        |host: &Local| [1, REMOVED, STRANGER].map(|peer| host.neighbours.is_unacked(LinkId(peer.into())));
    assert_eq!((owed(&host), host.neighbours.announced()), ([false, true, false], Some(settled(1))));

    host.is_told(STRANGER, settled(2));
    assert!(!host.announce(settled(1)));
    assert_eq!([host.tells(STRANGER), host.tells(STRANGER), host.tells(1)], [Some(settled(1)), None, None]);
    host.neighbours.on_acks(LINK, &AckReport { newest: 1, acked: 1, lost: 0 });
    assert!(!host.announce(settled(1)));
    assert_eq!(owed(&host), [false, true, false]);

    assert!(host.announce(settled(3)));
    assert_eq!(owed(&host), [false, true, true]);
}

#[test]
fn with_no_seat_we_tell_every_peer_and_end_nobodys_seating() {
    let mut host = Local::after_removal(LeaveReason::Kicked);
    host.consensus.unseat(LeaveReason::Dropped);
    host.count();

    host.announce(settled(2));

    assert_eq!([1, REMOVED, STRANGER].map(|peer| host.tells(peer)), [Some(settled(2)); 3]);
}

#[test]
fn a_peer_that_claims_a_seat_in_our_branch_is_told_why_that_has_ended() {
    let mut host = Local::after_removal(LeaveReason::Kicked);
    let admitted = host.consensus.peer(LinkId(REMOVED.into())).state.unwrap().admitted;
    assert_eq!(host.tells(REMOVED).unwrap().removal, Some((admitted, LeaveReason::Kicked)));

    host.hear(REMOVED, |state| Some(VoterState { branch: BranchId([2; 4]), ..state }));
    host.announce(settled(1));

    assert_eq!(host.tells(REMOVED), Some(settled(1)));
}

#[test]
fn a_peer_below_our_sessions_level_is_not_told_our_lobby() {
    let gathering = |level| BranchInfo { lobby: Some(Lobby::named("a")), level, ..settled(1) };
    let mut host = Local::after_removal(LeaveReason::Left);
    host.is_told(STRANGER, gathering(Level::TWO));
    let heard = host.neighbours.strangers(&host.router, &host.consensus).find_map(|(_, info)| info.copied());
    assert_eq!(heard, Some(gathering(Level::TWO)));

    let told = [Level::OURS, Level::trailing(&[200])].map(|level| {
        host.announce(gathering(level));
        host.tells(STRANGER).unwrap().lobby.is_some()
    });

    assert_eq!(told, [true, false]);
}

#[test]
fn a_peer_can_end_only_the_seating_that_it_names_in_our_own_branch() {
    let Local { consensus, mut neighbours, .. } = Local::member(0, 3);
    let (rank, admitted) = (consensus.ledger().config.rank, consensus.own_state().unwrap().admitted);
    let mut told = |number, rank, admitted| {
        let info = BranchInfo { rank, removal: Some((admitted, LeaveReason::Kicked)), ..settled(0) };
        neighbours.on_branch_info(LinkId(0), number, &bytes(&Some(info))).unwrap();
        neighbours.removal(&consensus)
    };

    assert_eq!(told(1, Rank::default(), admitted), None);
    assert_eq!(told(3, rank, admitted.next()), None);
    assert_eq!(told(2, rank, admitted), None, "a later packet has overtaken it");
    assert_eq!(told(4, rank, admitted), Some(LeaveReason::Kicked));
}

#[test]
fn a_link_that_has_been_of_use_again_has_a_whole_minute_from_then() {
    let (mut host, later) = (Local::after_removal(LeaveReason::Left), START + Span::millis(30_000));
    host.review(STRANGER, false);
    host.router.hold(START, id(STRANGER), None, later, false);
    host.review(STRANGER, false);

    host.now = later;

    assert_eq!(host.review(STRANGER, false), later + Span::millis(60_000));
}
