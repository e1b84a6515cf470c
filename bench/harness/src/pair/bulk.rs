//! How much of a slow link a transfer fills, from its first byte.

use super::wire::Bottleneck;
use super::{Contestant, Delivery, Pair, Stream};
use crate::clock::Tick;
use crate::meter::report;

/// The queue holds 48 ms, about one round trip.
const LINK: Bottleneck = Bottleneck { bits_per_second: 1_000_000, queue_bytes: 6000 };
const SECONDS: u32 = 30;
const MESSAGE_BYTES: usize = 1000;
/// The game keeps this many messages under way, since some libraries would queue without end.
const AHEAD: u32 = 64;

pub fn run(contestant: Contestant) {
    let (mut pair, mut stream) = (Pair::connect(contestant, 0), Stream::new(MESSAGE_BYTES));
    pair.path.wires.iter().for_each(|wire| wire.borrow_mut().bottleneck = Some(LINK));
    let before = pair.path.bytes();
    for _ in 0..SECONDS * Tick::PER_SECOND {
        stream.frame(&mut pair, Delivery::Reliable, stream.received + AHEAD);
    }
    let delivered = f64::from(stream.received) * MESSAGE_BYTES as f64;
    report("percent", 100.0 * delivered * 8.0 / f64::from(SECONDS) / LINK.bits_per_second as f64);
    report("bytes", (pair.path.bytes() - before) as f64 / delivered);
    report("suspicions", pair.sender.suspicions() + pair.receiver.suspicions());
}
