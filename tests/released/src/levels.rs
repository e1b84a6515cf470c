//! 0.1 would go astray in a session of level 2 or a world on several servers, so it is kept out, and told why.

use std::net::SocketAddr;
use std::time::Duration;

use mesh_0_1::Machine as _;
use mesh_today::Machine as _;
use {mesh_0_1 as first, mesh_today as today};

use crate::Verdict;
use crate::network::address;
use crate::tally::Tally;

/// What a joiner of 0.1 is first told by today's host.
fn outcome(seed: u64, change: fn(&mut today::Settings)) -> String {
    let (host_at, joiner_at): (SocketAddr, SocketAddr) = (address(0), address(1));
    let mut settings = today::Settings::new("levels", today::Security::Open);
    change(&mut settings);
    let mut host =
        today::Session::new(&settings, today::Seed::from_counter(&[1; 32], seed), today::Instant::ZERO)
            .expect("the settings are valid");
    let settings = first::Settings::new("levels", first::Security::Open);
    let mut joiner =
        first::Session::new(&settings, first::Seed::from_counter(&[2; 32], seed), first::Instant::ZERO)
            .expect("the settings are valid");
    host.found().expect("it is idle");
    joiner.join(host_at, b"").expect("it is idle");
    let mut buffer = [0; 2048];
    for millis in 0..5000 {
        let (ours, theirs) = (today::Instant::from_millis(millis), first::Instant::from_millis(millis));
        while let first::Command::Transmit { len, .. } = joiner.poll_command(theirs, &mut buffer) {
            host.handle(ours, today::Input::Datagram { from: joiner_at.into(), bytes: &buffer[..len] });
        }
        while let today::Command::Transmit { len, .. } = host.poll_command(ours, &mut buffer) {
            joiner.handle(theirs, first::Input::Datagram { from: host_at.into(), bytes: &buffer[..len] });
        }
        match joiner.poll_event(&mut buffer) {
            Ok(Some(first::Event::Joined { .. })) => return "joined".into(),
            Ok(Some(first::Event::JoinFailed { reason, .. })) => return reason.name().into(),
            _ => {}
        }
    }
    "nothing".into()
}

/// What a client of 0.1 is first told by one of a world's several servers.
fn outcome_in_a_cluster(seed: u64) -> String {
    use today::world::store::{Change, Entry, Reply, Request, Revision};
    let (server_at, client_at): (SocketAddr, SocketAddr) = (address(0), address(1));
    let mut settings = today::world::ServerSettings::new("levels", today::Security::Open);
    (settings.clients, settings.cluster) = (1, Some(Default::default()));
    let mut server = today::world::WorldServer::new(
        &settings,
        today::Seed::from_counter(&[1; 32], seed),
        today::Instant::ZERO,
    )
    .expect("the settings are valid");
    let settings =
        first::world::ClientSettings::new("levels", first::world::ClientId(1), first::Security::Open);
    let mut client = first::world::WorldClient::new(
        &settings,
        first::Seed::from_counter(&[2; 32], seed),
        first::Instant::ZERO,
    )
    .expect("the settings are valid");
    server.join_cluster(server_at, server_at, Duration::ZERO).expect("it is new");
    client.join(server_at, b"").expect("it is idle");
    // A server that is alone needs no more of a store than that it remembers.
    let (mut buffer, mut store) = ([0; 2048], Vec::<Entry>::new());
    for millis in 0..5000 {
        let (ours, theirs) = (today::Instant::from_millis(millis), first::Instant::from_millis(millis));
        while let first::Command::Transmit { len, .. } = client.poll_command(theirs, &mut buffer) {
            server.handle(ours, today::Input::Datagram { from: client_at.into(), bytes: &buffer[..len] });
        }
        while let today::Command::Transmit { len, .. } = server.poll_command(ours, &mut buffer) {
            client.handle(theirs, first::Input::Datagram { from: server_at.into(), bytes: &buffer[..len] });
        }
        while let Some((ticket, request)) = server.poll_store() {
            let mut reply = Reply::Done;
            match request {
                Request::Read { from, to, .. } => {
                    reply = Reply::Found(
                        store.iter().filter(|it| (&from..&to).contains(&&it.key)).cloned().collect(),
                        Revision(1),
                    )
                }
                Request::Write { changes, .. } => {
                    store.extend(changes.into_iter().filter_map(|change| match change {
                        Change::Put(key, value, _) => Some(Entry { key, value, revision: Revision(1) }),
                        Change::Delete(_) => None,
                    }))
                }
                _ => {}
            }
            server.on_store(ticket, reply);
        }
        if let Ok(Some(first::world::ClientEvent::JoinFailed { reason, .. })) = client.poll_event(&mut buffer)
        {
            return reason.name().into();
        }
    }
    "nothing".into()
}

pub fn play(seed: u64, _: &Tally) -> Verdict {
    let changes: [fn(&mut today::Settings); 3] = [
        |_| {},
        |settings| settings.rules.branch_after = Some(Duration::from_secs(1)),
        |settings| settings.limits.components = 1,
    ];
    let outcomes = (changes.map(|change| outcome(seed, change)), outcome_in_a_cluster(seed));
    if outcomes.0 == ["joined", "wrong_version", "wrong_version"] && outcomes.1 == "wrong_version" {
        Ok(())
    } else {
        Err(format!("in sessions of level 1 and 2 and in a cluster, a joiner of 0.1 was told {outcomes:?}"))
    }
}
