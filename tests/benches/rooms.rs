//! Prints the figures of `docs/internet.md`. Joins are in virtual time; a request's cost is this
//! thread's processor time, through `handle` and `poll_command`, with no socket.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::time::Duration;

use cpu_time::ThreadTime;
use mesh_proto::{Command, Input, Instant, Machine, Rendezvous, RendezvousSettings, Seed};
use mesh_tests::asker::{Asker, Purpose, State, exchange};
use mesh_tests::figures::median;
use mesh_tests::town::join_by_code;

const NOW: Instant = Instant::from_millis(1000);
const TOKEN: [u8; 16] = [5; 16];
const LONGEST_CARD: u8 = 108;
const REQUESTS: u32 = 100_000;

/// The least of five runs' mean cost for a renewal, a knock and a knock at no room, on a full server.
fn costs(rooms: u32) -> [Duration; 3] {
    let mut settings = RendezvousSettings::DEFAULT;
    settings.rooms = rooms;
    let mut memory = vec![MaybeUninit::uninit(); Rendezvous::memory(&settings)];
    let mut server = Rendezvous::new_in(&mut memory, &settings, Seed::from_bytes([1; 32]), NOW).unwrap();
    let mut hosts: Vec<Asker> = (0..rooms).map(Asker::new).collect();
    for (room, host) in (0..).zip(&mut hosts) {
        host.verify(&mut server, NOW);
        exchange(&mut server, NOW, host.address, &host.write(room, Purpose::Register(TOKEN), LONGEST_CARD));
    }
    assert_eq!(server.rooms(), rooms as usize);

    let (mut now, mut packet) = (NOW, [0; 1200]);
    let kinds = [(Purpose::Hold(TOKEN), 0, 1), (Purpose::Knock, 1, 2), (Purpose::Knock, u64::from(rooms), 1)];
    kinds.map(|(purpose, offset, answers)| {
        // The stride visits the rooms out of order, as real requests would.
        let asks: Vec<_> = (0..u64::from(REQUESTS))
            .map(|at| {
                let number = at * 7919 % u64::from(rooms);
                let room = if answers == 2 { (number + offset) % u64::from(rooms) } else { number + offset };
                let asker = &hosts[number as usize];
                (asker.address, asker.write(room, purpose, LONGEST_CARD))
            })
            .collect();
        let run = |_| {
            let (start, mut told) = (ThreadTime::now(), 0);
            for (from, bytes) in &asks {
                // Slowly enough for no room's knocks to pass their limit, and no lease to end.
                now = now + Duration::from_micros(if answers == 2 { 10 } else { 0 });
                server.handle(now, Input::Datagram { from: *from, bytes });
                while let Command::Transmit { len, .. } = server.poll_command(now, &mut packet) {
                    told += u32::from(State::of(black_box(&packet[..len])) != State::Retry);
                }
            }
            assert_eq!(told, REQUESTS * answers);
            start.elapsed() / REQUESTS
        };
        (0..5).map(run).min().unwrap()
    })
}

fn main() {
    println!("| | measured |\n| --- | --- |");
    for (name, members, loss) in [
        ("second member's join by code", 2, 0.0),
        ("eighth member's", 8, 0.0),
        ("second member's at 5% loss", 2, 0.05),
        ("eighth member's at 5% loss", 8, 0.05),
    ] {
        let took = median(51, |seed| join_by_code(seed, members, loss));
        println!("| {name} | {} ms |", took.as_millis());
    }
    let mut settings = RendezvousSettings::DEFAULT;
    let plain = Rendezvous::memory(&settings);
    println!("| memory for 100,000 rooms | {:.1} MB |", plain as f64 / 1e6);
    settings.relay_peers = 100_000;
    println!(
        "| more for each of `relay_peers` | {} bytes |",
        (Rendezvous::memory(&settings) - plain) / 100_000
    );

    println!("\n| rooms | renewal | knock | unknown room |\n| --- | --- | --- | --- |");
    for (name, rooms) in [("1,000", 1000), ("100,000", 100_000)] {
        let costs = costs(rooms).map(|cost| format!("{:.1} µs", cost.as_secs_f64() * 1e6));
        println!("| {name} | {} |", costs.join(" | "));
    }
}
