//! Kicks with a reason, bans and invitations.

use mesh_proto::Standing::{Banned, Invited};
use mesh_proto::{Channel, Error, Event, JoinFailure, LeaveReason, Outcome, PublicIdentity};
use mesh_sim::Weather;
use mesh_tests::{Story, identified, ms, secs, session};

use crate::{party, party_with, public, tries, was_kicked};

#[test]
fn a_kicked_member_reads_the_reason_after_its_last_message_with_no_identities_and_through_loss() {
    for loss in [0.0, 0.1, 0.2, 0.3] {
        let (mut sim, [host, first, second, silent]) = session();
        sim.set_weather(Weather::delay(ms(25)).loss(loss));
        let ids = [first, second, silent].map(|node| sim.id(node));
        let session = sim.session_mut(host);
        assert_eq!(session.kick_with(ids[0], &[0; 257]), Err(Error::TooLarge { max: 256 }));
        session.send(ids[0], Channel::Reliable(0), b"before").unwrap();
        session.kick_with(ids[0], b"spam").unwrap();
        session.send(ids[0], Channel::Reliable(0), b"after").unwrap();
        session.kick_with(ids[1], &[9; 256]).and_then(|()| session.kick(ids[2])).unwrap();
        sim.run_for(secs(10));
        assert!([first, second, silent].iter().all(|&node| was_kicked(&sim, node)), "{loss}");
        assert_eq!(
            [first, second, silent].map(|node| sim.session(node).kick_reason()),
            [&b"spam"[..], &[9; 256], &[]]
        );
        assert_eq!(sim.messages(first), [&b"before"[..], b"after"]);

        sim.set_weather(Weather::delay(ms(25)));
        let address = sim.address(host);
        sim.session_mut(first).join(address, b"").unwrap();
        assert_eq!((sim.outcome(first), sim.session(first).kick_reason()), (Ok(()), &[][..]));
        sim.finish();
    }
}

#[test]
fn a_ban_removes_the_member_and_outlasts_the_host_until_it_is_lifted() {
    let (mut sim, [host, heir, third, pest]) = party();
    let id = sim.id(pest);
    sim.session_mut(host).ban(id, b"cheating").unwrap();
    sim.run_for(secs(1));
    assert!(was_kicked(&sim, pest) && sim.session(pest).kick_reason() == b"cheating");
    assert_eq!(
        (sim.outcomes(host), tries(&mut sim, 3, third)),
        (vec![Outcome::Confirmed], Err(JoinFailure::Banned))
    );

    // The last host learnt of the ban from the snapshot that seated it.
    let late = sim.joiner(&identified(4), host);
    assert_eq!(sim.outcome(late), Ok(()));
    [host, heir, third].into_iter().for_each(|node| sim.session_mut(node).leave());
    sim.run_for(secs(15));
    assert_eq!((sim.roster(late), tries(&mut sim, 3, late)), (vec![late], Err(JoinFailure::Banned)));
    assert!(sim.session(late).standings().eq([(public(3), Banned)]));

    sim.session_mut(late).set_standing(public(3), None).unwrap();
    assert_eq!(tries(&mut sim, 3, late), Ok(()));
    sim.finish();
}

#[test]
fn a_host_that_dies_once_its_ban_is_confirmed_leaves_the_removal_to_the_next() {
    let (mut sim, [host, heir, third, fourth, pest]) = party();
    let id = sim.id(pest);
    sim.session_mut(host).ban(id, b"").unwrap();
    sim.run_until(secs(1), |sim| !sim.outcomes(host).is_empty()).unwrap();
    [heir, third, fourth, pest].into_iter().for_each(|node| sim.cut(host, node));
    sim.run_for(secs(3));
    assert!(sim.session(heir).is_host() && sim.session(heir).member(id).is_none() && was_kicked(&sim, pest));
    sim.finish();
}

#[test]
fn a_member_that_is_banned_while_it_is_out_of_reach_is_told_when_it_comes_back() {
    let (mut sim, [host, _, pest]) = party();
    sim.partition(&[pest]);
    sim.run_for(secs(15));
    sim.session_mut(host).set_standing(public(2), Some(Banned)).unwrap();
    sim.heal();
    sim.run_for(secs(10));
    assert!(was_kicked(&sim, pest) && sim.roster(host).len() == 2);
    sim.finish();
}

#[test]
fn a_ban_that_lands_during_a_join_ends_it() {
    let (mut sim, [host]) = party_with(|it| it.screening = mesh_proto::Screening::OnceVerified);
    let joiner = sim.joiner(&identified(1), host);
    sim.run_for(secs(1));
    sim.session_mut(host).set_standing(public(1), Some(Banned)).unwrap();
    assert_eq!(sim.outcome(joiner), Err(JoinFailure::Banned));
    sim.finish();
}

#[test]
fn only_the_invited_join_such_a_session_under_any_host() {
    let (mut sim, [host, heir, _]) = party();
    let session = sim.session_mut(host);
    session.set_invite_only(true).and_then(|_| session.set_standing(public(5), Some(Invited))).unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.session_mut(heir).set_invite_only(false), Err(Error::NotHost));
    sim.crash(host);
    sim.run_for(secs(2));
    assert!(sim.session(heir).is_invite_only());
    assert_eq!(
        [4, 5, 0].map(|number| tries(&mut sim, number, heir)),
        [Err(JoinFailure::NotInvited), Ok(()), Ok(())]
    );
    sim.finish();
}

#[test]
fn a_full_list_is_an_error_even_before_its_writes_are_confirmed() {
    let (mut sim, [host, member]) = party();
    let (id, session) = (sim.id(member), sim.session_mut(host));
    assert_eq!(session.set_standing(public(0), Some(Banned)), Err(Error::OutOfRange));
    (10..14).chain([10]).for_each(|number| _ = session.set_standing(public(number), Some(Banned)).unwrap());
    assert_eq!(session.set_standing(public(14), Some(Invited)), Err(Error::Full));
    sim.run_for(secs(1));

    let session = sim.session_mut(host);
    assert_eq!(session.ban(id, b"no room"), Err(Error::Full));
    session
        .set_standing(public(10), Some(Invited))
        .and_then(|_| session.set_standing(public(11), None))
        .unwrap();
    session.set_standing(public(14), Some(Banned)).unwrap();
    assert_eq!(session.set_standing(public(11), Some(Banned)), Err(Error::Full));
    sim.run_for(secs(1));
    assert_eq!(sim.outcomes(host), [Outcome::Confirmed; 8]);
    let standings = [10, 11, 12, 13, 14].map(|number| sim.session(member).standing(public(number)));
    assert_eq!(standings, [Some(Invited), None, Some(Banned), Some(Banned), Some(Banned)]);
    sim.finish();
}

#[test]
fn a_long_list_reaches_a_joiner_and_a_member_that_fell_behind() {
    let (mut sim, [host, _, behind]) =
        party_with(|it| (it.limits.identities, it.limits.log_bytes) = (1024, 2048));
    let name =
        |number: u32| PublicIdentity::from_bytes(std::array::from_fn(|at| number.to_le_bytes()[at % 4]));
    sim.partition(&[behind]);
    sim.set_weather(Weather::delay(ms(1)));
    for number in 0..1024 {
        sim.session_mut(host).set_standing(name(number), Some(Banned)).unwrap();
        sim.run_for(ms(3));
    }
    sim.heal();
    let mut settings = identified(3);
    settings.limits.identities = 2000;
    let late = sim.joiner(&settings, host);
    assert_eq!(sim.outcome(late), Ok(()));
    sim.run_for(secs(2));
    for node in [behind, late] {
        assert!(sim.session(node).standings().eq((0..1024).map(|number| (name(number), Banned))));
        assert_eq!(sim.session(node).limits().identities, 1024);
    }
    sim.finish();
}

#[test]
fn a_ban_on_the_side_that_loses_a_merge_is_carried_over_in_silence() {
    let (mut sim, [first, second, third, minor, pest]) = party();
    sim.session_mut(first).set_standing(public(20), Some(Banned)).unwrap();
    sim.run_for(secs(1));
    sim.partition(&[minor, pest]);
    sim.run_for(secs(15));
    let id = sim.id(pest);
    sim.session_mut(minor).ban(id, b"").unwrap();
    sim.session_mut(first).set_standing(public(20), None).unwrap();
    sim.run_for(secs(1));
    sim.heal();
    assert!(sim.unite(&[first, second, third, minor], secs(10)).is_some());
    sim.run_for(secs(1));
    // The ban that the winner has lifted stays lifted.
    assert!(sim.session(third).standings().eq([(public(4), Banned)]));
    assert_eq!(
        (sim.outcomes(minor), tries(&mut sim, 4, first)),
        (vec![Outcome::Confirmed], Err(JoinFailure::Banned))
    );
    sim.finish();
}

#[test]
fn a_carried_ban_that_does_not_fit_is_reported_and_kept() {
    let (mut sim, nodes @ [host, _, minor]) = party();
    sim.partition(&[minor]);
    sim.run_for(secs(15));
    (10..14).for_each(|number| _ = sim.session_mut(host).set_standing(public(number), Some(Banned)).unwrap());
    sim.session_mut(minor).set_standing(public(14), Some(Banned)).unwrap();
    sim.run_for(secs(1));
    sim.heal();
    assert!(sim.unite(&nodes, secs(10)).is_some());
    sim.run_for(secs(5));
    assert_eq!((sim.count(minor, &Event::ListFull), sim.session(host).standing(public(14))), (1, None));
    sim.session_mut(host).set_standing(public(10), None).unwrap();
    sim.run_for(secs(1));
    assert_eq!(sim.session(host).standing(public(14)), Some(Banned));
    sim.finish();
}

#[test]
fn a_side_never_yields_to_a_branch_that_holds_an_identity_which_it_has_banned() {
    let (mut sim, [first, second, pest, minor]) = party();
    sim.partition(&[minor]);
    sim.run_for(secs(15));
    sim.session_mut(minor).set_standing(public(2), Some(Banned)).unwrap();
    sim.run_for(secs(1));
    sim.heal();
    sim.run_for(secs(30));
    assert_eq!((sim.roster(minor), sim.roster(first).len()), (vec![minor], 3));
    assert_eq!(sim.count(minor, &Event::MergeFailed { reason: JoinFailure::Banned }), 1);
    sim.session_mut(pest).leave();
    assert!(sim.unite(&[first, second, minor], secs(15)).is_some());
    sim.finish();
}

#[test]
fn a_ban_that_only_a_fork_confirms_outlasts_the_merge() {
    let (mut sim, nodes @ [host, heir, _]) = party();
    sim.partition(&[host]);
    sim.session_mut(host).set_standing(public(9), Some(Banned)).unwrap();
    sim.run_for(secs(15));
    assert_eq!(sim.outcomes(host), [Outcome::Confirmed]);
    sim.heal();
    assert!(sim.unite(&nodes, secs(10)).is_some());
    sim.run_for(secs(1));
    assert_eq!(sim.session(heir).standing(public(9)), Some(Banned));
    sim.finish();
}

#[test]
fn an_identity_that_was_put_out_does_not_return_as_a_run_that_was_dropped_before() {
    let (mut sim, [host, _, earlier]) = party();
    sim.partition(&[earlier]);
    sim.run_for(secs(15));
    let later = sim.joiner(&identified(2), host);
    assert_eq!(sim.outcome(later), Ok(()));
    let (id, session) = (sim.id(later), sim.session_mut(host));
    session.set_invite_only(true).and_then(|_| session.kick(id)).unwrap();
    sim.run_for(secs(1));
    sim.heal();
    sim.run_for(secs(10));
    assert_eq!((sim.roster(host).len(), sim.roster(earlier)), (2, vec![earlier]));
}

#[test]
fn a_member_cannot_make_its_kick_a_goodbye() {
    let (mut sim, [host, witness, pest]) = party();
    let member = sim.id(pest);
    sim.session_mut(host).kick_with(member, b"spam").unwrap();
    sim.session_mut(pest).leave();
    sim.run_for(secs(2));
    assert_eq!(sim.count(witness, &Event::MemberLeft { member, reason: LeaveReason::Kicked }), 1);
}
