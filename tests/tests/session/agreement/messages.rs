//! Reliable messages around the end of a membership.

use mesh_proto::{Channel, Error, Event, LeaveReason, To};
use mesh_tests::{Story, ms, secs, session, settings};

const RELIABLE: Channel = Channel::Reliable(0);

#[test]
fn a_game_that_reads_late_hears_of_a_member_that_came_sent_and_went() {
    let (mut sim, [host, reader]) = session();
    sim.stall_reader(reader, secs(10));
    let visitor = sim.joiner(&settings(), host);
    sim.outcome(visitor).unwrap();
    sim.run_for(ms(500));

    let (to, from) = (sim.id(reader), sim.id(visitor));
    sim.session_mut(visitor).send(to, RELIABLE, b"hello").unwrap();
    sim.session_mut(visitor).leave();
    sim.run_for(secs(12));

    assert_eq!(sim.messages(reader), [b"hello"]);
    assert_eq!(sim.count(reader, &Event::MemberLeft { member: from, reason: LeaveReason::Left }), 1);
    sim.finish();
}

#[test]
fn a_message_sent_before_a_kick_arrives_first() {
    for len in [3000, 8000, 16_000] {
        let (mut sim, [host, kicked, _]) = session();
        let (id, reason) = (sim.id(kicked), vec![7; len]);

        sim.session_mut(host).send(id, RELIABLE, &reason).unwrap();
        sim.session_mut(host).kick(id).unwrap();
        sim.run_for(secs(3));

        assert!(sim.messages(kicked) == [&reason[..]], "{len} bytes did not arrive");
        assert_eq!(sim.events(kicked).last().unwrap().1, Event::Left { reason: LeaveReason::Kicked });
        sim.finish();
    }
}

#[test]
fn a_crashed_members_full_queue_does_not_keep_a_message_from_the_rest() {
    let (mut sim, [sender, alive, crashed]) = session();
    let lost = sim.id(crashed);
    sim.crash(crashed);
    while sim.session_mut(sender).send(lost, RELIABLE, b"filler").is_ok() {}
    assert_eq!(sim.session_mut(sender).send(To::All, RELIABLE, b"news"), Err(Error::Full));

    let mut missed = Vec::new();
    sim.session_mut(sender).send_to_each(To::All, RELIABLE, b"news", |member| missed.push(member)).unwrap();
    sim.run_for(ms(200));

    assert_eq!(missed, [lost]);
    assert_eq!(sim.messages(alive), [b"news"]);
    sim.finish();
}

#[test]
fn a_game_that_reads_late_hears_that_it_left_before_it_hears_that_its_next_join_failed() {
    let (mut sim, [host, reader]) = session();
    sim.stall_reader(reader, secs(2));
    sim.session_mut(reader).leave();
    sim.run_for(secs(1));
    let (address, told) = (sim.address(host), sim.events(reader).len());
    sim.session_mut(reader).join(address, b"").unwrap();
    sim.session_mut(reader).leave();
    sim.run_for(secs(2));

    let events: Vec<_> = sim.events(reader)[told..].iter().map(|(_, event)| event.clone()).collect();
    let failure = Event::JoinFailed { reason: mesh_proto::JoinFailure::Cancelled, data: &[] };
    assert_eq!(events, [Event::Left { reason: LeaveReason::Left }, failure]);
    sim.finish();
}
