//! With identities: whose proof is taken, and whose word counts.

use core::mem::MaybeUninit;
use std::boxed::Box;

use super::super::{Admissions, Screening, Trust};
use crate::base::{Arena, SessionTime, Slot};
use crate::consensus::tests::cluster::{Cluster, IDENTIFIED, admission, hear, id, identity};
use crate::consensus::{Consensus, Credit, VoterState};
use crate::ledger::{BranchId, LeaveReason, Op, Standing, Term};
use crate::link::LinkId;

const STRANGER: usize = 5;

fn link(number: usize) -> LinkId {
    LinkId(number as u16)
}

/// The host of three. Peer `n` is on link `n`.
struct Host {
    cluster: Cluster,
    trust: Trust<'static>,
}

impl Host {
    fn new() -> Host {
        Host { cluster: Cluster::with_identities(3), trust: Trust::new(&mut Arena::Heap, &IDENTIFIED) }
    }

    /// Has peer `number` prove the identity of peer `of`.
    fn proves(&mut self, number: usize, of: usize) -> bool {
        self.trust.on_proof(self.cluster.at(0).ledger(), link(number), id(number), identity(of))
    }

    fn credit(&mut self, number: usize) -> Credit {
        self.trust.credit(self.cluster.at(0), link(number), id(number))
    }

    /// The credit of a peer that has proven its own identity.
    fn weighs(&mut self, number: usize) -> Credit {
        assert!(self.proves(number, number));
        self.credit(number)
    }

    /// Removes member 2, which does not hear of it.
    fn removes(&mut self, reason: LeaveReason) {
        self.cluster.deaf.push(2);
        self.cluster.at(0).remove(Slot(2), reason, SessionTime::ZERO);
        self.cluster.run(50);
    }

    /// Has member 2 say that a peer leads its term.
    fn is_told_of_leader(&mut self, leader: usize) {
        assert!(self.proves(2, 2));
        self.trust.on_leader(link(2), Some(id(leader)));
    }
}

#[test]
fn the_memory_that_is_stated_for_identities_is_just_what_is_used() {
    let needed = Arena::SLACK + Trust::memory(&IDENTIFIED) + Admissions::memory(&IDENTIFIED);
    let mut memory: Box<[MaybeUninit<u8>]> = Box::new_uninit_slice(needed);
    let padding = memory.as_ptr().align_offset(Arena::SLACK);
    let mut arena = Arena::new(&mut memory, needed).unwrap();

    let trust = Trust::new(&mut arena, &IDENTIFIED);
    arena.boxed(trust);
    Admissions::new(&mut arena, &IDENTIFIED, Screening::Automatic);

    assert!(matches!(arena, Arena::Borrowed(rest) if padding + rest.len() == Arena::SLACK));
}

#[test]
fn a_members_id_can_be_proven_only_by_the_identity_in_its_seat() {
    let mut host = Host::new();

    assert!(!host.proves(1, STRANGER) && !host.proves(1, 2));
    assert_eq!(host.trust.identity(link(1), id(1)), None);

    assert!(host.proves(1, 1));
    assert_eq!(host.trust.identity(link(1), id(1)), Some(identity(1)));
}

#[test]
fn a_proof_does_not_pass_to_the_next_peer_on_its_link() {
    let mut host = Host::new();

    assert!(host.proves(STRANGER, STRANGER));

    let proven = [STRANGER, 6].map(|peer| host.trust.identity(link(STRANGER), id(peer)));
    assert_eq!(proven, [Some(identity(STRANGER)), None]);
}

#[test]
fn anyone_may_be_the_host_until_an_identity_is_insisted_on() {
    let mut host = Host::new();
    assert!(host.proves(5, 5) && host.proves(6, 6));

    let may_be_host = [None, Some(identity(5))].map(|insisted| {
        host.trust.insist_on(insisted);
        [5, 6, 7].map(|peer| host.trust.is_insisted(link(peer), id(peer)))
    });

    assert_eq!(may_be_host, [[true; 3], [true, false, false]]);
}

#[test]
fn a_member_is_believed_and_a_stranger_is_doubted_whether_or_not_it_has_proven_who_it_is() {
    let mut host = Host::new();

    assert_eq!([host.credit(1), host.weighs(1)], [Credit::Believed; 2]);
    assert_eq!([host.credit(STRANGER), host.weighs(STRANGER)], [Credit::Doubted; 2]);
}

#[test]
fn one_that_is_in_no_session_doubts_nobody() {
    let outsider = Consensus::new(&mut Arena::Heap, &IDENTIFIED, id(0));

    assert_eq!(Trust::new(&mut Arena::Heap, &IDENTIFIED).credit(&outsider, link(1), id(1)), Credit::Believed);
}

#[test]
fn a_former_member_is_believed_only_if_it_lost_its_seat_by_silence() {
    let credit = |reason| {
        let mut host = Host::new();
        host.removes(reason);
        host.weighs(2)
    };

    assert_eq!(
        [LeaveReason::Dropped, LeaveReason::Kicked, LeaveReason::Left].map(credit),
        [Credit::Believed, Credit::Doubted, Credit::Doubted]
    );
}

#[test]
fn a_ban_outweighs_a_former_seat() {
    let mut host = Host::new();
    host.removes(LeaveReason::Dropped);

    host.cluster.confirm(Op::List(identity(2), Some(Standing::Banned)));

    assert_eq!(host.weighs(2), Credit::Banned);
}

#[test]
fn a_member_that_has_restarted_is_believed_under_its_new_id() {
    let mut host = Host::new();

    assert!(host.proves(STRANGER, 1));

    assert_eq!(host.credit(STRANGER), Credit::Believed);
}

#[test]
fn a_joiner_is_believed_as_soon_as_its_admission_is_in_our_log() {
    let mut host = Host::new();

    assert!(host.cluster.at(0).admitter(true).1(&admission(STRANGER)));

    assert_eq!([STRANGER, 6].map(|peer| host.weighs(peer)), [Credit::Believed, Credit::Doubted]);
}

#[test]
fn a_stranger_is_believed_if_a_member_names_it_as_its_host() {
    let mut host = Host::new();
    assert!(host.proves(6, 6));

    assert_eq!(host.weighs(STRANGER), Credit::Doubted);
    host.is_told_of_leader(STRANGER);

    assert_eq!([STRANGER, 6].map(|peer| host.credit(peer)), [Credit::Believed, Credit::Doubted]);
}

#[test]
fn a_member_in_an_earlier_term_vouches_for_nobody_unless_that_is_another_branchs_term() {
    let credit = |has_branched| {
        let mut host = Host::new();
        host.is_told_of_leader(STRANGER);
        hear(host.cluster.at(0), (2, 9000), |it| {
            let branch = if has_branched { BranchId([2; 4]) } else { it.branch };
            Some(VoterState { branch, term: Term::default(), ..it })
        });
        host.weighs(STRANGER)
    };

    assert_eq!([false, true].map(credit), [Credit::Doubted, Credit::Believed]);
}

#[test]
fn a_members_word_for_a_stranger_ends_with_its_seat() {
    let mut host = Host::new();
    host.is_told_of_leader(STRANGER);

    host.removes(LeaveReason::Kicked);

    assert_eq!(host.weighs(STRANGER), Credit::Doubted);
}

#[test]
fn a_members_word_for_a_stranger_ends_when_its_link_serves_another() {
    let mut host = Host::new();
    host.is_told_of_leader(STRANGER);
    let consensus = host.cluster.at(0);
    let state = consensus.peer(link(2)).state;

    consensus.bind(link(2), Some(id(6)));
    consensus.on_voter_state(link(2), 9000, state);

    assert_eq!(host.weighs(STRANGER), Credit::Doubted);
}
