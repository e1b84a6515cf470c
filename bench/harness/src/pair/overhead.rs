//! The bytes around one message in its datagram.

use std::mem;

use super::{Contestant, Delivery, MESSAGE_BYTES, Pair, Stream};
use crate::meter::report;

const TICKS: u32 = 300;

/// The median, which leaves out the few datagrams that also carry an ack or housekeeping.
fn around(contestant: Contestant, delivery: Delivery) -> usize {
    let (mut pair, mut stream) = (Pair::connect(contestant, 0), Stream::new(MESSAGE_BYTES));
    let mut lengths: Vec<usize> = (1..=TICKS)
        .map(|total| {
            stream.frame(&mut pair, delivery, total);
            mem::take(&mut pair.path.wires[0].borrow_mut().longest)
        })
        .collect();
    assert!(stream.received + 2 >= TICKS, "messages went missing");
    lengths.sort_unstable();
    lengths[lengths.len() / 2] - MESSAGE_BYTES
}

pub fn run(contestant: Contestant) {
    report("unreliable", around(contestant, Delivery::Unreliable));
    report("reliable", around(contestant, Delivery::Reliable));
}
