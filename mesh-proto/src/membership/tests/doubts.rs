//! Whom a joiner believes, and how it takes being turned away.

use super::super::frames::{Answer, Request};
use super::super::{Introduce, JoinFailure};
use super::joiner::{CONTACT, LIMITS, Newcomer, reach};
use super::{START, address, bytes, cx, id};
use crate::base::tests::written;
use crate::wire::decode;

#[test]
fn a_peer_that_is_not_believed_may_point_elsewhere_and_any_other_answer_ends_the_join() {
    let failure = |answer: Answer<'_>| {
        let mut newcomer = Newcomer::new();
        cx(START, CONTACT, |cx| newcomer.joiner.on_answer(cx, (1, false), &bytes(&(1u8, answer)))).unwrap();
        newcomer.step().err()
    };
    let host = Introduce { id: id(0), address: Some(address(0)), relay: true };

    assert_eq!([Answer::Redirect(host), Answer::NoHost].map(failure), [None; 2]);
    assert_eq!(
        [Answer::Wait, reach(5), Answer::Refuse(JoinFailure::Kicked, b"")].map(failure),
        [Some(JoinFailure::WrongIdentity); 3]
    );
}

#[test]
fn the_games_own_words_go_only_to_a_peer_that_is_believed() {
    for (believed, words) in [(true, [&b"ada"[..], b"password"]), (false, [b"", b""])] {
        let mut newcomer = Newcomer::new();
        newcomer.joiner.set_profile(b"ada");
        newcomer.joiner.set_data(b"password");
        newcomer.hears(Answer::Again, []);

        let frames =
            cx(START, CONTACT, |cx| written(400, 0, |it| newcomer.joiner.write(cx, (&LIMITS, believed), it)));

        let request: Request<'_> = decode(&frames[0].1).unwrap();
        assert_eq!([request.profile, request.data], words);
    }
}

#[test]
fn a_peer_that_a_host_has_named_is_known_for_the_rest_of_that_join() {
    let mut newcomer = Newcomer::new();
    newcomer.hears(reach(5), [2]);
    newcomer.hears(reach(6), [3]);
    assert_eq!([2, 3, 4].map(|peer| newcomer.joiner.has_heard_of(id(peer))), [true, true, false]);

    newcomer.joiner.start(START, Some(id(CONTACT)));

    assert!(!newcomer.joiner.has_heard_of(id(2)));
}

#[test]
fn a_kick_that_is_doubted_is_only_a_rejection_and_other_refusals_stand() {
    let doubted = |reason| {
        let mut newcomer = Newcomer::new();
        newcomer.hears(Answer::Refuse(reason, b""), []);
        newcomer.joiner.doubt_kick();
        newcomer.step().unwrap_err()
    };

    assert_eq!(
        [JoinFailure::Kicked, JoinFailure::Full].map(doubted),
        [JoinFailure::Rejected, JoinFailure::Full]
    );
}

#[test]
fn a_join_that_is_given_up_fails_with_that_reason_although_it_was_going_well() {
    let mut newcomer = Newcomer::new();
    newcomer.hears(reach(5), 1..4);

    newcomer.joiner.give_up(JoinFailure::Banned);

    assert_eq!(newcomer.step(), Err(JoinFailure::Banned));
}

#[test]
fn the_reason_for_a_kick_can_be_read_until_we_are_seated_again() {
    let mut newcomer = Newcomer::new();

    newcomer.joiner.on_reason(b"afk");
    assert_eq!(newcomer.joiner.refusal_data(), b"afk");

    newcomer.joiner.on_seated();
    assert_eq!(newcomer.joiner.refusal_data(), b"");
}
