//! How the host's answers and introductions are put in packets.

use super::super::{PendingAnswer, Screening};
use super::admissions::{Host, JOINER, Told, request};
use super::id;
use crate::base::Slot;
use crate::base::tests::written;

#[test]
fn a_joiner_that_is_seated_and_asks_again_is_told_once_to_wait_for_its_state() {
    let mut host = Host::of(2, Screening::Automatic);

    host.owed[1] = PendingAnswer::wait(1);

    assert_eq!([host.told(1), host.told(1)], [Some(Told::Wait), None]);
}

#[test]
fn a_member_is_introduced_to_two_joiners_in_two_packets_with_no_wait_between() {
    let mut host = Host::of(2, Screening::Automatic);
    (JOINER..JOINER + 2).for_each(|joiner| _ = host.ask(joiner, request()));

    let packets = [(); 2].map(|()| {
        let mut has_more = false;
        let frames = written(400, 0, |packet| {
            host.at_desk(|admissions, context| {
                admissions.write(context, id(1), Some(Slot(1)), &mut PendingAnswer::default(), packet)
            });
            has_more = packet.overflowed;
        });
        (frames.len(), has_more)
    });

    assert_eq!(packets, [(1, true), (1, false)]);
}
