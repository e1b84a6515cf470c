//! What a full game sends.

use std::time::Duration;

use mesh_shooter::net;
use mesh_shooter::waves::Mode;
use mesh_sim::proto::{Key, Security};
use mesh_sim::{Access, Node, Sim, Traffic, Weather};

use crate::bots::Bots;
use crate::record::Record;

const FRAME: Duration = Duration::from_micros(16_667);
const SECONDS: u32 = 10;
/// IPv4's and UDP's.
const HEADER_BYTES: u64 = 28;

fn sent(sim: &Sim<Bots>, from: Node) -> Traffic {
    sim.nodes().filter(|&to| to != from).map(|to| sim.link_traffic(from, to)).sum()
}

#[test]
fn with_8_players_200_enemies_and_300_shots_a_second_a_guest_sends_25_kb_and_the_host_125() {
    let (mut sim, mut settings) = (Bots::sim(1, Mode::HORDE, FRAME), net::settings());
    settings.security = Security::Key(Key::from_bytes([7; 32]));
    sim.set_weather(Weather::delay(Duration::from_millis(40)).loss(0.02));
    let nodes = sim.start_session(8, &settings);
    // Like the window, each node receives and sends once a frame.
    nodes.iter().for_each(|&it| sim.set_access(it, Access::WIRED.frame(FRAME)));
    sim.run_for(Duration::from_secs(6));

    let before: Vec<_> = nodes.iter().map(|&it| sent(&sim, it)).collect();
    let Record { shots, enemies_entered, .. } = *sim.game().record();
    let mut moving = 0;
    for _ in 0..SECONDS * 10 {
        sim.run_for(Duration::from_millis(100));
        let scene = net::look(sim.session(nodes[7]), FRAME).unwrap();
        assert_eq!(scene.players.len(), 8);
        moving +=
            scene.enemies.iter().filter(|it| !it.health.is_gone() && it.body.velocity.length() > 0.1).count();
    }

    let per_second = |count: u64| count as f64 / f64::from(SECONDS);
    let (shots, enemies) = (per_second(sim.game().record().shots - shots), per_second(moving as u64) / 10.0);
    let replaced = per_second(sim.game().record().enemies_entered - enemies_entered);
    println!("{shots} shots a second; {enemies:.1} live enemies on the move, {replaced} replaced a second");
    let mut rates = Vec::new();
    for (&node, before) in nodes.iter().zip(before) {
        let Traffic { bytes, datagrams, .. } = sent(&sim, node) - before;
        let [payload, whole] =
            [0, HEADER_BYTES].map(|header| per_second(bytes + header * datagrams) / 1000.0);
        println!("{node}: {payload:.1} kB/s of UDP payload, or {whole:.1} with IPv4 and UDP headers");
        rates.push(payload);
    }
    assert_eq!((sim.violations(), sim.agreed_host()), (&[][..], Some(nodes[0])));
    assert!(shots >= 300.0 && enemies >= 200.0 && replaced >= 10.0);
    assert!(rates[0] <= 125.0 && rates[1..].iter().all(|&it| it <= 25.0), "{rates:?}");
}
