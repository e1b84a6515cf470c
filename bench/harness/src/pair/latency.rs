//! How late one reliable message a frame arrives when datagrams are lost in both directions.

use super::{Contestant, Delivery, MESSAGE_BYTES, Pair, Stream};
use crate::clock::Tick;
use crate::meter::report;

const SEEDS: u64 = 50;
const MESSAGES: u32 = 3600;
/// A run that has not ended by this many frames counts as disconnected.
const PATIENCE: u32 = MESSAGES + 60 * Tick::PER_SECOND;

/// Each message's wait, from the frame in which the game had it, and the bytes that the run took;
/// `None` if the connection broke.
fn trial(contestant: Contestant, loss: f64, seed: u64) -> Option<(Vec<Tick>, u64)> {
    let (mut pair, mut stream) = (Pair::connect(contestant, seed), Stream::new(MESSAGE_BYTES));
    pair.path.wires.iter().for_each(|wire| wire.borrow_mut().loss = loss);
    let (before, mut waits) = (pair.path.bytes(), Vec::new());
    for frame in 0..PATIENCE {
        stream.frame(&mut pair, Delivery::Reliable, MESSAGES.min(frame + 1));
        // Message n is the game's from frame n.
        waits.extend((waits.len() as u32..stream.received).map(|message| Tick(frame - message)));
        if stream.received == MESSAGES {
            return Some((waits, pair.path.bytes() - before));
        }
        if !pair.is_connected() {
            break;
        }
    }
    None
}

pub fn run(contestant: Contestant, loss_percent: u32) {
    let loss = f64::from(loss_percent) / 100.0;
    let (waits, bytes): (Vec<_>, Vec<_>) =
        (0..SEEDS).filter_map(|seed| trial(contestant, loss, seed)).unzip();
    report("runs", SEEDS);
    report("disconnects", SEEDS - waits.len() as u64);
    let mut waits = waits.concat();
    waits.sort_unstable();
    if !waits.is_empty() {
        for (name, permille) in [("p50", 500), ("p99", 990), ("p99.9", 999)] {
            report(name, waits[waits.len() * permille / 1000].time().as_secs_f64() * 1e3);
        }
        report("bytes", bytes.iter().sum::<u64>() as f64 / waits.len() as f64);
    }
}
