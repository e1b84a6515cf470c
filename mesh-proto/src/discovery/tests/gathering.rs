//! What follows from a join that fails.

use crate::base::{Arena, Limits};
use crate::discovery::{Gathering, Next};
use crate::ledger::{HostPreference, LeaveReason, Rules};
use crate::membership::JoinFailure::{self, Full, Kicked, NoHost, Rejected};
use crate::membership::Joiner;
use crate::membership::tests::START;

fn fail(gathering: &mut Gathering, reason: JoinFailure, by_beacon: bool) -> Next {
    let mut joiner = Joiner::new(&mut Arena::Heap, &Limits::TINY, None, HostPreference::Normal);
    gathering.on_join_failed(START, reason, None, &mut joiner, by_beacon)
}

#[test]
fn a_refused_seeker_founds_its_own_session_unless_the_game_named_this_one() {
    let mut gathering = Gathering::new(START, Rules::DEFAULT, false);
    gathering.start_seeking(START);

    assert_eq!(fail(&mut gathering, NoHost, false), Next::Wait(START));
    assert_eq!(fail(&mut gathering, Full, false), Next::End(Err(Full)));
    assert_eq!(fail(&mut gathering, Rejected, true), Next::Found { age: 0 });
    assert_eq!(
        fail(&mut gathering, Full, true),
        Next::Wait(START),
        "those that are left over found one together"
    );
}

#[test]
fn a_member_reports_a_failed_merge_once_and_goes_on_unless_it_was_kicked() {
    let mut gathering = Gathering::new(START, Rules::DEFAULT, false);

    let twice = [(); 2].map(|()| (fail(&mut gathering, Full, false), gathering.take_failure()));

    assert_eq!(twice, [(Next::Wait(START), Some(Full)), (Next::Wait(START), None)]);
    assert_eq!(fail(&mut gathering, Kicked, false), Next::End(Ok(LeaveReason::Kicked)));
}
