//! What one member spends on a frame, and the traffic that it handles in it.

use super::Scene;
use super::player::Player;
use super::tape::Tape;
use crate::clock::Tick;
use crate::meter::{Meter, report};

#[derive(Default)]
struct Traffic {
    datagrams: usize,
    bytes: usize,
}

impl Traffic {
    fn add(&mut self, datagram: &[u8]) {
        self.datagrams += 1;
        self.bytes += datagram.len();
    }
}

pub fn run(tape: &Tape, meter: &Meter) {
    let scene = tape.scene;
    let ticks = || (scene.start().0..scene.end().0).map(Tick);
    let prepare = || {
        let player = tape.player_before(scene.start());
        let motions: Vec<_> = ticks().map(|tick| player.motions(tick)).collect();
        (player, motions, Traffic::default())
    };
    let play = |(player, motions, sent): &mut (Player, Vec<Vec<_>>, Traffic)| {
        for (tick, motions) in ticks().zip(motions) {
            player.frame(tick, tape.arrivals(tick), motions, &mut |_, datagram| sent.add(datagram));
        }
    };
    let (player, _, mut traffic) = meter.run(Scene::FRAMES, prepare, play);
    assert_eq!(traffic.bytes, ticks().map(|tick| tape.bytes_sent(tick)).sum(), "the replay went its own way");
    assert_eq!(player.shown, scene.entities.into(), "some entities are not shown");

    ticks().flat_map(|tick| tape.arrivals(tick)).for_each(|(_, datagram)| traffic.add(datagram));
    report("datagrams", traffic.datagrams as f64 / f64::from(Scene::FRAMES));
    report("bytes", traffic.bytes as f64 / f64::from(Scene::FRAMES));
}
