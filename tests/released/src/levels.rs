//! 0.1 would go astray in a session of level 2, so it is kept out, and told why.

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

pub fn play(seed: u64, _: &Tally) -> Verdict {
    let changes: [fn(&mut today::Settings); 3] = [
        |_| {},
        |settings| settings.rules.branch_after = Some(Duration::from_secs(1)),
        |settings| settings.limits.components = 1,
    ];
    let outcomes = changes.map(|change| outcome(seed, change));
    if outcomes == ["joined", "wrong_version", "wrong_version"] {
        Ok(())
    } else {
        Err(format!("in sessions of level 1 and 2, a joiner of 0.1 was told {outcomes:?}"))
    }
}
