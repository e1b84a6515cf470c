//! Prints the table of `docs/worlds.md`. Processor time is the server's thread time alone, without
//! sockets. Words after `--` pick the rows whose names contain one.

mod town;
mod walker;

use mesh_proto::world::{ServerSettings, WorldServer};
use town::{Town, settings, side_for};

/// The side of the square that a crowd stands in.
const SPOT: f64 = 20.0;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let row = |name: &str, settings: &ServerSettings, side: f64, seconds: u32| {
        if wanted.is_empty() || wanted.iter().any(|word| name.contains(word)) {
            let it = Town::new(settings, side).play(seconds);
            let memory = WorldServer::memory(settings) as f64 / 1e3 / f64::from(settings.clients);
            println!(
                "| {name} | {:.1} | {:.1}% | {:.1} ms | {memory:.1} kB | {:.0} in {:.1} | {} | {:.2} |",
                it.in_view,
                it.load * 100.0,
                it.longest_tick.as_secs_f64() * 1e3,
                it.bytes,
                it.datagrams,
                it.peak_bytes,
                it.error,
            );
        }
    };
    println!(
        "| | in view | of one core | longest 50 ms tick | memory a client \
         | bytes a second to each, in datagrams | most to one in a second | mean error |"
    );
    println!("|{}", " --- |".repeat(8));

    let (mut mixed, mut narrow) = (settings(1000), settings(1000));
    (mixed.mixed_phase, narrow.max_rate) = (true, 4000);
    row("1,000 clients", &settings(1000), side_for(1000), 10);
    row("10,000 clients", &settings(10_000), side_for(10_000), 4);
    row("1,000, mixed-phase", &mixed, side_for(1000), 10);
    row("1,000 in one spot", &settings(1000), SPOT, 4);
    row("the same at `max_rate` 4,000", &narrow, SPOT, 4);
}
