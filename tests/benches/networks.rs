//! Prints the network tables of `docs/networks.md`. All of it is in virtual time.
//!
//! Each argument is a file of recorded round trips, which is replayed on the host's link and then on a guest's.

use std::time::Duration;

use mesh_sim::DelayTrace;
use mesh_tests::figures::{median, quantile};
use mesh_tests::networks::{self, Match};

fn figures() {
    let (age, share, write) = networks::slow_host(0);
    println!("| slow host | p99 {age:?}; {:.0}% arrive; median write {write:?} |", share * 100.0);
    let (write, kbits) = networks::bulk_from_host(0);
    println!("| bulk from the host | median write {write:?}; {kbits} kbit/s |");
    println!("| bulk through random loss | {} kbit/s |", median(5, networks::bulk_through_loss));
    println!("| stalls | {} changes of host |", median(3, |run| networks::takeovers_with_stalls(run * 5)));
    println!("| hitches | {} changes of host |", median(3, |run| networks::takeovers_with_hitches(run * 3)));
    let (game, seen) = networks::beside_an_upload(0);
    println!(
        "| beside an upload | {} changes of host; {}% arrive, after a median of {:?}; median write {:?} |",
        game.sim.rare_paths().takeovers,
        seen.unreliable.len() / 36,
        quantile(0.5, seen.unreliable),
        quantile(0.5, seen.writes)
    );
}

/// Four members play for as long as the recording lasts, and then for 15 s on clean links.
fn replay(name: &str, trace: &DelayTrace, on: usize) {
    let (mut game, length) =
        (Match::new(0, 4, true), trace.samples().map(|(at, _)| at).max().unwrap_or_default());
    game.watch(game.nodes[on]);
    game.sim.replay_delays(game.nodes[on], Some(trace));
    let seen = game.play(length);
    game.sim.replay_delays(game.nodes[on], None);
    game.play(Duration::from_secs(15));
    let (rare, whole) = (game.sim.rare_paths(), game.sim.agree(&game.nodes));
    let [ages, writes] =
        [seen.unreliable, seen.writes].map(|it| [0.5, 0.99].map(|share| quantile(share, it.clone())));
    println!(
        "| {name} | {} | {} changes of host | {} branches | messages {ages:?} | writes {writes:?} | one session at the end: {whole} |",
        ["host", "guest"][on.min(1)],
        rare.takeovers,
        rare.branches,
    );
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    figures();
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let trace = std::fs::read_to_string(&path)?.parse()?;
        [0, 3].into_iter().for_each(|on| replay(&path, &trace, on));
    }
    Ok(())
}
