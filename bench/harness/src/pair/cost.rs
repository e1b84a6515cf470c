//! What both ends spend on each reliable message, in a steady stream over a perfect path.

use super::{Contestant, Delivery, MESSAGE_BYTES, Pair, Stream};
use crate::meter::{Meter, report};

const WARM_UP_TICKS: u32 = 120;
const TICKS: u32 = 600;

pub fn run(contestant: Contestant, per_tick: u32, meter: &Meter) {
    let play = |pair: &mut Pair, stream: &mut Stream, ticks: u32| {
        (0..ticks).for_each(|_| stream.frame(pair, Delivery::Reliable, stream.sent + per_tick));
    };
    let prepare = || {
        let (mut pair, mut stream) = (Pair::connect(contestant, 0), Stream::new(MESSAGE_BYTES));
        play(&mut pair, &mut stream, WARM_UP_TICKS);
        let before = (stream.received, pair.path.bytes());
        (pair, stream, before)
    };
    let messages = TICKS * per_tick;
    let (pair, stream, (received, bytes)) =
        meter.run(messages, prepare, |(pair, stream, _)| play(pair, stream, TICKS));
    assert_eq!(stream.received - received, messages, "the stream did not keep up");
    report("bytes", (pair.path.bytes() - bytes) as f64 / f64::from(messages));
}
