//! Prints the table of `docs/servers.md`: what each server costs as a world grows, at 2,000 clients to a server.
//!
//! All servers run on this one core in turn. A world of one server takes its turn among them, so that it is measured with the
//! same cold caches and on the same busy machine. A number after `--` leaves out larger worlds.

#[allow(dead_code)]
#[path = "world/town.rs"]
mod town;
#[path = "world/walker.rs"]
mod walker;

use std::time::Duration;

use mesh_proto::world::{ClusterSettings, ClusterStats};
use town::{Plan, SECOND_STEPS, Town, settings, side_for};

const EACH: u16 = 2000;
const SECONDS: u32 = 6;

fn settled(across: usize) -> Town {
    let mut settings = settings(EACH + EACH / 4);
    settings.cluster = Some(ClusterSettings::DEFAULT);
    let plan =
        Plan { across, clients: usize::from(EACH) * across * across, side: side_for(EACH) * across as f64 };
    let mut town = Town::planned(&settings, plan);
    town.play(2);
    town
}

fn main() {
    let most = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(16);
    println!(
        "| servers | clients | in view | of one core, each | more than one server | copies on each | handovers a second \
         | etcd's transactions a second | keys | kB |"
    );
    println!("|{}", " --- |".repeat(10));
    for (across, servers) in [(1, 1), (2, 4), (4, 16)].into_iter().filter(|&(_, servers)| servers <= most) {
        let (mut town, mut lone) = (settled(across), settled(1));
        let (before, mut busy, mut base) = (town.cluster_stats(), Duration::ZERO, Duration::ZERO);
        for _ in 0..u64::from(SECONDS) * SECOND_STEPS {
            (busy, base) = (busy + town.step(), base + lone.step());
        }
        let after = town.cluster_stats();
        let total = |stats: &[ClusterStats], count: fn(&ClusterStats) -> u64| {
            stats.iter().map(count).sum::<u64>() as f64
        };
        let rate = |count| (total(&after, count) - total(&before, count)) / f64::from(SECONDS);
        println!(
            "| {servers} | {} | {:.1} | {:.1}% | {:+.0}% | {:.0} | {:.0} | {:.0} | {:.0} | {:.0} |",
            usize::from(EACH) * servers,
            town.play(1).in_view,
            busy.as_secs_f64() / f64::from(SECONDS) * 100.0,
            (busy.div_duration_f64(base) - 1.0) * 100.0,
            total(&after, |it| it.copies as u64) / servers as f64,
            rate(|it| it.handed_over),
            rate(|it| it.store_writes),
            rate(|it| it.store_keys),
            rate(|it| it.store_bytes) / 1e3,
        );
    }
}
