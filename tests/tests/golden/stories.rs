//! What happens on the tapes. Limits and timing are spelt out, so that presets can change.

use std::time::Duration;

use mesh_proto::{
    Channel, DeviceId, EntityState, HostPreference, Key, Limits, Medium, Motion, Pacing, Screening, Security,
    Settings, Spawn, Tenure, To,
};

use crate::stage::{Stage, address, broadcast};

pub fn key() -> [u8; 32] {
    std::array::from_fn(|at| at as u8)
}

pub fn keyed() -> Security {
    Security::Key(Key::from_bytes(key()))
}

pub fn settings(security: Security) -> Settings {
    let mut settings = Settings::new("golden", security);
    settings.limits = Limits::SMALL;
    let limits = &mut settings.limits;
    (limits.members, limits.entities, limits.keys, limits.groups, limits.channels) = (6, 20, 5, 4, 2);
    (limits.datagram_bytes, limits.message_bytes, limits.log_bytes) = (250, 200, 900);
    (limits.key_bytes, limits.value_bytes, limits.profile_bytes, limits.spawn_bytes) = (12, 24, 16, 8);
    (limits.window_bytes, limits.queue, limits.pool_bytes, limits.in_flight) = (400, 8, 2048, 16);
    let timing = &mut settings.timing;
    [timing.probe_every, timing.keep_alive, timing.probe_after, timing.suspect_after, timing.drop_after] =
        [50, 200, 250, 500, 3000].map(Duration::from_millis);
    settings
}

/// A guest joins, talks, writes, sees the host's kart and leaves. Every call is made at a fixed
/// time, so the story also holds when the peers hear a tape in place of each other.
pub fn visit(stage: &mut Stage, security: Security) {
    let mut settings = settings(security);
    let host = stage.add(&settings);
    settings.device = Some(DeviceId::new(b"board"));
    let guest = stage.add(&settings);
    stage[host].set_profile(b"ann").unwrap();
    stage[host].found().unwrap();
    stage[guest].set_profile(b"bo").unwrap();
    stage[guest].join(address(host), b"hi").unwrap();
    stage.run(100);
    assert_eq!(stage[guest].host(), Some(stage[host].id()));
    assert_eq!(stage[host].member(stage[guest].id()).unwrap().profile, b"bo");

    let messages: [(Channel, &[u8]); 3] =
        [(Channel::Unreliable, b"u"), (Channel::Latest(1), b"l"), (Channel::Reliable(1), &[7; 150])];
    for (channel, bytes) in messages {
        stage[guest].send(To::All, channel, bytes).unwrap();
    }
    stage[guest].set_if("map", None, Some(b"dunes")).unwrap();
    stage.run(100);
    for (channel, bytes) in messages {
        assert!(stage.heard(host, &format!("channel: {channel:?}, bytes: {bytes:?}")), "{channel:?}");
    }
    assert_eq!([host, guest].map(|peer| stage[peer].get("map")), [Some(&b"dunes"[..]); 2]);

    let motion = Motion::at([1.5, -2.25, 3.0])
        .velocity([0.5, 0.0, -40.0])
        .acceleration([0.0, -1.0, 0.0])
        .rotation([0.5, -0.5, 0.5, 0.5])
        .angular_velocity([0.0, 0.0, 0.25])
        .state(EntityState::new(&[0xbe, 0xef]).unwrap());
    let kart = stage[host].spawn(Spawn::new(motion).data(b"kart")).unwrap();
    stage.run(100);
    let [sent, seen] = [host, guest].map(|peer| stage[peer].last_update(kart).unwrap().pose);
    assert_eq!(seen, sent);
    assert_eq!([host, guest].map(|peer| stage[peer].stats().discarded()), [0, 0]);

    stage[guest].leave();
    stage.run(100);
    assert!(stage[guest].is_idle() && stage.heard(host, "reason: Left"));
}

fn is_whole(stage: &Stage, peers: &[usize]) -> bool {
    let agrees = |&peer: &usize| {
        stage[peer].members().count() == peers.len() && stage[peer].host() == stage[peers[0]].host()
    };
    stage[peers[0]].host().is_some() && peers.iter().all(agrees)
}

/// What level 2 adds: a seat is held, a joiner is told so, and catches up by a delta.
pub fn level_two(stage: &mut Stage) {
    let mut settings = settings(keyed());
    settings.rules.branch_after = Some(Duration::from_millis(500));
    let [host, lost, other, slow] = [(); 4].map(|()| stage.add(&settings));
    stage[host].found().unwrap();
    stage[lost].join(address(host), b"").unwrap();
    stage.run_until(|stage| is_whole(stage, &[host, lost]));
    stage.freeze(lost, true);
    stage.run_until(|stage| stage.heard(host, "Branched"));
    for joiner in [other, slow] {
        stage[joiner].join(address(host), b"").unwrap();
        stage.run_until(|stage| stage.heard(joiner, "HostChanged"));
    }

    stage.cuts.extend([[slow, host], [slow, other]]);
    // Its motion reaches the one that is behind before its spawn does, and is asked for again.
    stage[other].spawn(Spawn::new(Motion::at([1.0, 2.0, 3.0]))).unwrap();
    for round in 0..40 {
        stage[host].set("round", &[round; 24]).unwrap();
        stage.run(20);
    }
    stage.cuts.clear();
    stage.run_until(|stage| stage[slow].get("round") == Some(&[39; 24]));
}

/// Long datagrams vanish, so a message goes in pieces and the path is probed.
pub fn narrow_path(stage: &mut Stage) {
    let mut settings = settings(keyed());
    (settings.limits.datagram_bytes, settings.limits.message_bytes, settings.limits.pool_bytes) =
        (600, 1000, 4096);
    let [host, guest] = [(); 2].map(|()| stage.add(&settings));
    stage[host].found().unwrap();
    stage[guest].join(address(host), b"").unwrap();
    stage.run_until(|stage| is_whole(stage, &[host, guest]));
    stage.longest = Some(512);
    stage[host].send(To::All, Channel::Reliable(0), &[7; 500]).unwrap();
    stage.run_until(|stage| stage.heard(guest, "Message"));
}

/// Three members broadcast under a token and a cap on airtime.
pub fn shared_medium(stage: &mut Stage) {
    let (mut settings, mut medium) = (settings(keyed()), Medium::ESP_NOW);
    (settings.rules.pacing, settings.limits.medium_bytes, medium.airtime_percent) = (Pacing::Token, 250, 50);
    let peers @ [a, b, c] = [(); 3].map(|()| stage.add(&settings));
    for peer in peers {
        stage[peer].use_broadcast(broadcast()).and_then(|()| stage[peer].set_medium(&medium)).unwrap();
        stage[peer].gather("hall", broadcast()).unwrap();
    }
    stage.run_until(|stage| is_whole(stage, &peers));
    stage.run(1000);
    stage[a].send(To::All, Channel::Reliable(0), b"once").unwrap();
    stage.run_until(|stage| stage.heard(b, "Message") && stage.heard(c, "Message"));
}

/// A session goes through everything that puts something new on the wire.
pub fn tour(stage: &mut Stage) {
    let mut settings = settings(keyed());
    (settings.rules.pacing, settings.listed) = (Pacing::Token, true);
    let [a, b, c] = [(); 3].map(|()| stage.add(&settings));

    // Two meet through a list, and a third joins through the one that is not host.
    stage[a].add_participant(address(b)).unwrap();
    stage[b].add_participant(address(a)).unwrap();
    stage.run_until(|stage| is_whole(stage, &[a, b]));
    let (host, other) = if stage[a].is_host() { (a, b) } else { (b, a) };
    stage[c].join(address(other), b"").unwrap();
    stage.run_until(|stage| is_whole(stage, &[a, b, c]));
    use_the_ledger(stage, host, other);

    // A broken link is relayed.
    stage.cuts.push([other, c]);
    stage.run_until(|stage| stage[c].peer_stats(stage[other].id()).is_some_and(|stats| stats.relayed));
    stage.cuts.clear();
    stage.run_until(|stage| stage[c].peer_stats(stage[other].id()).is_some_and(|stats| !stats.relayed));

    // The host hands over, and then sleeps through its own removal. It comes back to another seat,
    // by a snapshot of which one piece is lost.
    let heir = stage[other].id();
    stage[host].hand_over(heir).unwrap();
    stage.run_until(|stage| stage[c].host() == Some(heir));
    stage.freeze(host, true);
    stage.run_until(|stage| is_whole(stage, &[other, c]));
    stage.freeze(host, false);
    stage.lose = Some((host, 165));
    stage.run_until(|stage| stage.heard(host, "StateReplaced") && is_whole(stage, &[a, b, c]));

    // A visitor is kicked, which later snapshots remember.
    let visitor = stage.add(&settings);
    stage[visitor].join(address(other), b"").unwrap();
    stage.run_until(|stage| is_whole(stage, &[a, b, c, visitor]));
    let id = stage[visitor].id();
    stage[other].kick(id).unwrap();
    stage.run_until(|stage| stage[visitor].is_idle());

    // Two more join, and then go on as a branch when they are cut off.
    let [d, e] = [(); 2].map(|()| stage.add(&settings));
    [d, e].into_iter().for_each(|peer| stage[peer].join(address(other), b"").unwrap());
    stage.run_until(|stage| is_whole(stage, &[a, b, c, d, e]));
    stage.cuts = [a, b, c].into_iter().flat_map(|peer| [[peer, d], [peer, e]]).collect();
    stage.run_until(|stage| is_whole(stage, &[d, e]) && is_whole(stage, &[a, b, c]));
    [a, b, c, d, e].into_iter().for_each(|peer| stage[peer].leave());
    stage.run_until(|stage| [a, b, c, d, e].iter().all(|&peer| stage[peer].is_idle()));

    turn_strangers_away(stage, settings);
}

/// Makes a write of every kind.
fn use_the_ledger(stage: &mut Stage, host: usize, other: usize) {
    let (host_id, other_id) = (stage[host].id(), stage[other].id());
    let at_rest = Spawn::new(Motion::at_2d([1.0, 2.0]).heading(1.0));
    let session = &mut stage[other];
    session.set("mode", b"race").unwrap();
    session.set_if("mode", Some(b"race"), Some(b"derby")).unwrap();
    session.set_if("absent", None, None).unwrap();
    session.set_profile(b"cy").unwrap();
    session.set_host_preference(HostPreference::Prefer).unwrap();
    session.set_ready(300, true).unwrap();
    session.create_group(1).unwrap();
    session.add_to_group(1, other_id).unwrap();
    session.remove_from_group(1, host_id).unwrap();
    session.delete_group(2).unwrap();
    let [ball, dust] = [Tenure::Session, Tenure::Owner].map(|it| session.spawn(at_rest.tenure(it)).unwrap());
    session.despawn(dust).unwrap();
    session.give(ball, host_id).unwrap();
    session.send(To::All, Channel::Reliable(0), &[0; 120]).unwrap();
    stage[host].set_closed(false).unwrap();
    stage.run_until(|stage| stage[other].entity(ball).is_some_and(|ball| ball.owner == host_id));
    stage[other].claim(ball).unwrap();
    stage.run_until(|stage| stage[host].entity(ball).is_some_and(|ball| ball.owner == other_id));
}

/// A host is found by a search, rejects the finder, and refuses a player of another game.
fn turn_strangers_away(stage: &mut Stage, mut settings: Settings) {
    settings.screening = Screening::OnRequest;
    let [host, finder] = [(); 2].map(|()| stage.add(&settings));
    let alien = stage.add(&Settings::new("another game", keyed()));
    stage[host].set_profile(b"dee").unwrap();
    stage[host].found().unwrap();
    stage[finder].search(broadcast());
    stage.run_until(|stage| stage.heard(finder, "SessionFound"));
    stage[finder].join(address(host), b"please").unwrap();
    stage[alien].join(address(host), b"").unwrap();
    stage.run_until(|stage| stage.heard(host, "JoinRequested"));
    let id = stage[finder].id();
    stage[host].reject(id, b"no").unwrap();
    stage.run_until(|stage| stage.heard(finder, "Rejected") && stage.heard(alien, "WrongApplication"));
}
