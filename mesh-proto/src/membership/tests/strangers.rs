//! With identities: whose word on its own branch is taken, and what a doubted peer is told.

use super::branches::settled;
use super::local::{Local, STRANGER};
use super::neighbours::{LINK, REMOVED};
use super::{START, id};
use crate::base::{Instant, Span};
use crate::consensus::tests::cluster::Cluster;
use crate::consensus::{Credit, VoterState};
use crate::ledger::{Index, LeaveReason, Op};
use crate::link::LinkId;
use crate::membership::{BranchInfo, Lobby};

const CREDITS: [Credit; 3] = [Credit::Believed, Credit::Doubted, Credit::Banned];

fn gathering(session: u8, lobby: &str) -> BranchInfo {
    BranchInfo { lobby: Some(Lobby::named(lobby)), ..settled(session) }
}

/// A host that has made these writes, and has exchanged branch infos with a stranger.
fn meeting(ops: &[Op<'_>], [ours, theirs]: [BranchInfo; 2], credit: Credit) -> Local {
    let mut cluster = Cluster::with_identities(2);
    ops.iter().for_each(|&op| cluster.confirm(op));
    let mut host = Local::with(cluster.at(0).clone());
    host.consensus.set_credit(LINK, credit);
    host.announce(ours);
    host.is_told(STRANGER, theirs);
    host
}

fn believes(host: Local) -> bool {
    let mut strangers = host.neighbours.strangers(&host.router, &host.consensus);
    strangers.any(|(peer, info)| peer == id(STRANGER) && info.is_some())
}

#[test]
fn without_identities_a_stranger_is_believed_about_any_session() {
    let mut host = Local::after_removal(LeaveReason::Left);

    host.is_told(STRANGER, settled(2));

    assert!(believes(host));
}

#[test]
fn only_a_peer_that_is_known_is_believed_about_a_branch_of_our_session() {
    let believed = CREDITS.map(|credit| believes(meeting(&[], [settled(1); 2], credit)));

    assert_eq!(believed, [true, false, false]);
}

#[test]
fn outside_a_lobby_nobody_is_believed_about_another_session() {
    assert_eq!(CREDITS.map(|credit| believes(meeting(&[], [settled(1), settled(2)], credit))), [false; 3]);
}

#[test]
fn in_an_open_lobby_all_that_gather_there_are_believed_but_the_banned() {
    let believed = |lobby| {
        CREDITS.map(|credit| believes(meeting(&[], [gathering(1, "a"), gathering(2, lobby)], credit)))
    };

    assert_eq!(["a", "b"].map(believed), [[true, true, false], [false; 3]]);
}

#[test]
fn a_lobby_counts_for_nothing_once_the_session_is_closed_or_for_the_invited() {
    for op in [Op::Close(true), Op::InviteOnly(true)] {
        assert!(!believes(meeting(&[op], [gathering(1, "a"), gathering(2, "a")], Credit::Doubted)), "{op:?}");
    }
}

#[test]
fn a_doubted_peer_cannot_keep_its_link_by_naming_our_session() {
    let closes_at = |credit| meeting(&[], [settled(1); 2], credit).review(STRANGER, false);

    assert_eq!(
        [Credit::Believed, Credit::Doubted].map(closes_at),
        [Instant::NEVER, START + Span::millis(60_000)]
    );
}

#[test]
fn a_doubted_peer_is_told_that_its_seating_has_ended_only_if_we_have_applied_the_entry_that_it_names() {
    let is_told = |admitted: fn(u64) -> u64| {
        let mut host = Local::after_removal(LeaveReason::Kicked);
        let admitted = Index(admitted(host.consensus.applied().0));
        host.consensus.set_credit(LinkId(REMOVED.into()), Credit::Doubted);
        host.hear(REMOVED, |state| Some(VoterState { admitted, ..state }));
        host.announce(settled(1));
        host.tells(REMOVED).unwrap().removal.is_some()
    };

    assert!(is_told(|applied| applied - 1) && is_told(|applied| applied));
    assert!(!is_told(|applied| applied + 1));
}
