//! Prints the session table of `docs/performance.md`. All of it is in virtual time, so it is the same
//! on any machine and in any profile. RakNet's column was measured separately, and is only quoted.

use std::time::Duration;

use mesh_proto::{Limits, Session, Timing};
use mesh_sim::{Sim, Weather};
use mesh_tests::figures::{self, median, quantile};
use mesh_tests::{Story, ms, secs, settings, writes};

const SEEDS: u64 = 51;

fn row(name: &str, mesh: &str, raknet: &str) {
    println!("{}", format!("| {name} | {mesh} | {raknet} |").replace("|  ", "| "));
}

fn millis(time: Duration) -> String {
    match (time.as_micros() + 500) / 1000 {
        millis @ 1000.. => format!("{},{:03} ms", millis / 1000, millis % 1000),
        millis => format!("{millis} ms"),
    }
}

/// From the call to `join` until the joiner and the six survivors are one session, when the host dies
/// while the joiner is reaching the members.
fn join_through_failover(seed: u64) -> Duration {
    let mut sim = Sim::new(seed, ());
    sim.set_weather(Weather::delay(ms(25)));
    let mut nodes = sim.start_session(7, &settings());
    sim.run_for(secs(2) + ms(seed * 37 % 1000));
    nodes.push(sim.joiner(&settings(), nodes[0]));
    let dies_after = ms(175);
    sim.run_for(dies_after);
    sim.crash(nodes.remove(0));
    let listed = |sim: &Sim| {
        nodes.iter().all(|&at| nodes.iter().all(|&node| sim.session(at).member(sim.id(node)).is_some()))
    };
    dies_after + sim.run_until(secs(30), listed).expect("the join ends")
}

fn joins() {
    let (times, bytes): (Vec<_>, Vec<_>) = (0..SEEDS).map(|seed| figures::eighth_join(seed, 0.0)).unzip();
    let clean = format!("{}, {:.1} kB", millis(quantile(0.5, times)), quantile(0.5, bytes) as f64 / 1e3);
    row("eighth member's join", &clean, "481 ms, 14.2 kB");
    let lossy = median(SEEDS, |seed| figures::eighth_join(seed, 0.05).0);
    row("the same at 5% loss", &millis(lossy), "2,481 ms");
    let orphaned = format!("joined after {}", millis(median(SEEDS, join_through_failover)));
    row("host dies during a join", &orphaned, "fails after 10 s");
    let gathered = median(SEEDS, figures::zero_configuration);
    row("eight devices switched on together", &millis(gathered), "");
}

fn faults() {
    let failover = |loss| millis(median(SEEDS, |seed| figures::failover(seed, loss)));
    let raknet = "9,480 ms; 992 ms with a 1 s timeout";
    row("silent host death until all know the next", &failover(0.0), raknet);
    row("the same at 20% loss", &failover(0.2), "");
    row("host leaves", &millis(median(SEEDS, figures::host_leaves)), "47 ms");
    let takeovers = figures::false_takeovers(0, secs(3600));
    row("false takeovers in an hour at 20% loss", &takeovers.to_string(), "");
    let (flow, takeovers) = median(SEEDS, figures::broken_link);
    let relayed = format!("relayed after {}, {takeovers} takeovers", millis(flow));
    row("link between host and successor cut", &relayed, "two hosts");
    for split in [15, 120] {
        let merged = millis(median(11, |seed| figures::merge(seed, secs(split))));
        row(&format!("4/4 split of {split} s, healed"), &merged, "never merges");
    }
}

fn agreement() {
    let timed = |name, measure: &dyn Fn(u64) -> Duration| row(name, &millis(median(5, measure)), "");
    timed("median write, beside a ninth member with 150 ms and 10% loss", &writes::write_beside_bad_link);
    timed("rough network, 100 values a second: median until a member sees one", &writes::value_seen);
    timed("the same with that bad member, and 30 spawns a second", &writes::spawn_seen);
    timed("slowest write, while the host writes ten 500-byte values a frame", &writes::write_beside_flood);
    for (name, members) in [("a lone host", 1), ("three members", 3)] {
        let (join, write) = median(5, |seed| writes::join_into_large_table(seed, members));
        let figure = format!("{}; slowest write {}", millis(join), millis(write));
        row(&format!("join into a busy table of 1 MB, held by {name}"), &figure, "");
    }
    timed("16 members with 128 kB, each alone for 15 s, healed", &|seed| {
        writes::merge_with_table(seed, 16, 16)
    });
    timed("two halves of 32, the same", &|seed| writes::merge_with_table(seed, 32, 2));
    timed("one of two crashes, `branch_after` 1 s: until the other writes", &|seed| {
        writes::survivor_writes(seed, 0).max(writes::survivor_writes(seed, 1))
    });
}

fn steady_state() {
    let rounds = format!("{:.1}", figures::token_rounds(0));
    row("token rounds a second, 1 ms apart, 20% loss", &rounds, "");
    let error = format!("{:.1} ms", figures::clocks(0).p99_error.as_secs_f64() * 1e3);
    row("clock error, p99", &error, "");
    let idle = |timing| format!("{:.1}", figures::idle_rate(timing));
    row("idle datagrams a second per member", &idle(Timing::DEFAULT), "5.5; 53 with a 1 s timeout");
    row("the same with `Timing::LOW_POWER`", &idle(Timing::LOW_POWER), "");
    let mut limits = Limits::DEFAULT;
    limits.members = 8;
    let memory = format!("{:.1} MB", Session::memory(&limits) as f64 / 1e6);
    row("memory per member, default limits with 8 seats", &memory, "179 kB of heap");
}

fn main() {
    row("", "mesh", "RakNet, measured separately");
    row("---", "---", "---");
    joins();
    faults();
    agreement();
    steady_state();
}
