//! The capacities of level 2: who has them, and who pays for them.

use mesh_proto::{Channel, Error, JoinFailure, Limit, Limits, Motion, Session, To};
use mesh_tests::{Story, action, ms, secs, session, session_with};

use crate::{at, game, spawned};

#[test]
fn each_call_names_the_capacity_that_it_lacks() {
    let (mut sim, [host]) = session();
    let entity = spawned(&mut sim, host, at(0.0));
    let it = sim.session_mut(host);
    let errors = [
        it.set_component(entity, 0, b"").err(),
        it.spawn_transient(at(0.0), ms(9)).err(),
        it.move_on(entity, entity, Motion::at([0.0; 3])).err(),
        it.transaction().err(),
        it.command(b"").err(),
        it.spawn(at(0.0).locked()).err(),
        it.send_after(entity, To::All, Channel::Reliable(0), b"").err(),
        it.offer_blob(To::All, 1, b"").err(),
        it.pose_at(entity, it.time()).err(),
    ];
    use Limit::*;
    let limits = [
        Components,
        Transients,
        Attachments,
        TransactionBytes,
        Commands,
        Locks,
        OrderedChannels,
        Blobs,
        Rewind,
    ];
    assert_eq!(errors, limits.map(|limit| Some(Error::NoCapacity { limit })));
    assert_eq!(Error::NoCapacity { limit: Blobs }.to_string(), "the limit `blobs` is zero");
}

#[test]
fn a_joiner_with_less_is_refused_by_name() {
    let ((mut sim, [host]), mut less) = (game(), action::settings());
    less.limits.commands -= 1;
    let mut none = action::settings();
    none.limits = Limits::DEFAULT;
    none.limits.entities = 512;
    for (settings, limit) in [(less, Limit::Commands), (none, Limit::Components)] {
        let joiner = sim.joiner(&settings, host);
        assert_eq!(sim.outcome(joiner), Err(JoinFailure::TooSmall(limit)));
    }
}

#[test]
fn a_joiner_with_more_keeps_to_the_founders() {
    let mut fewer = action::settings();
    (fewer.limits.components, fewer.limits.commands, fewer.limits.blobs) = (2, 1, 0);
    for founder in [fewer, mesh_tests::settings()] {
        let (mut sim, [host]) = session_with(&founder);
        let mut settings = action::settings();
        settings.limits.members = 16;
        let joiner = sim.joiner(&settings, host);
        sim.outcome(joiner).unwrap();
        let _ = sim.session_mut(joiner).command(b"one");
        sim.run_for(secs(1));

        let [ours, theirs] = [joiner, host].map(|it| sim.session(it));
        assert_eq!((ours.limits().components, ours.limits().blobs), (founder.limits.components, 0));
        assert_eq!(ours.ledger_hash(), theirs.ledger_hash());
        sim.finish();
    }
}

#[test]
fn each_capacity_takes_memory_only_when_it_is_given() {
    let without = |clear: fn(&mut Limits)| {
        let mut limits = Limits::GAME;
        clear(&mut limits);
        Session::memory(&Limits::GAME) - Session::memory(&limits)
    };
    assert!(without(|it| it.blobs = 0) > 16 * 524_288);
    assert!(without(|it| it.transients = 0) > 16 * 512 * 32);
    assert!(without(|it| it.components = 0) > 512 * 8 * 256);
    assert!(without(|it| it.commands = 0) > 16 * 32 * 128);
}
