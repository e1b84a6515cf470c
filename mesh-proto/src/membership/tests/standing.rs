//! Whom the host turns away for what its list says of an identity.

use super::super::frames::Request;
use super::super::{Admissions, JoinFailure, MergeRequest, Screening};
use super::admissions::{Host, JOINER, Told, request, returning};
use super::bytes;
use crate::base::{Arena, SessionTime, Slot};
use crate::consensus::tests::cluster::{Cluster, IDENTIFIED, identity};
use crate::ledger::{LeaveReason, Op, SessionId, Standing};
use crate::wire::Kind;

const DROPPED: u8 = 2;

/// Why a peer that proves identity `of` is refused, by a host that has dropped one member and made these writes.
fn refusal(ops: &[Op<'_>], (peer, of): (u8, u8), request: Request<'_>) -> Option<JoinFailure> {
    let mut cluster = Cluster::with_identities(3);
    cluster.at(0).remove(Slot(DROPPED), LeaveReason::Dropped, SessionTime::ZERO);
    cluster.deaf.push(DROPPED.into());
    cluster.run(50);
    ops.iter().for_each(|&op| cluster.confirm(op));
    let mut host = Host::of(2, Screening::Automatic);
    host.admissions = Admissions::new(&mut Arena::Heap, &IDENTIFIED, Screening::Automatic);
    (host.ledger, host.sender) = (cluster.at(0).ledger().clone(), Some(identity(of.into())));

    let body = [
        bytes(&Request { limits: IDENTIFIED.shared(), ..request }),
        bytes(&IDENTIFIED.game_if_any().unwrap()),
    ]
    .concat();
    host.take(peer, Kind::REQUEST, &body);
    if let Told::Refuse(reason) = host.told(peer).unwrap() { Some(reason) } else { None }
}

#[test]
fn a_session_for_the_invited_refuses_any_other_newcomer() {
    let invitation = Op::List(identity(JOINER.into()), Some(Standing::Invited));

    let refusals = [&[][..], &[Op::InviteOnly(true)], &[Op::InviteOnly(true), invitation]]
        .map(|ops| refusal(ops, (JOINER, JOINER), request()));

    assert_eq!(refusals, [None, Some(JoinFailure::NotInvited), None]);
}

#[test]
fn a_member_that_has_restarted_or_was_dropped_needs_no_invitation() {
    assert_eq!(refusal(&[Op::InviteOnly(true)], (JOINER, 1), request()), None);
    assert_eq!(refusal(&[Op::InviteOnly(true)], (DROPPED, DROPPED), returning(0)), None);
}

#[test]
fn claiming_to_return_is_no_way_round_an_invitation() {
    for peer in [JOINER, DROPPED] {
        assert_eq!(
            refusal(&[Op::InviteOnly(true)], (peer, JOINER), returning(0)),
            Some(JoinFailure::NotInvited)
        );
    }
}

#[test]
fn a_banned_identity_is_refused_and_one_from_our_own_session_is_told_so_as_of_a_kick() {
    let ban = Op::List(identity(DROPPED.into()), Some(Standing::Banned));
    let merge = returning(0).merge.map(|it| MergeRequest { session: SessionId([7; 4]), ..it });

    let refusals = [request(), Request { merge, ..request() }, returning(0)]
        .map(|request| refusal(&[ban], (DROPPED, DROPPED), request));

    assert_eq!(refusals, [JoinFailure::Banned, JoinFailure::Banned, JoinFailure::Kicked].map(Some));
}
