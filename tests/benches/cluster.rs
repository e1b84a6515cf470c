//! Prints the table of `docs/servers.md`: what each server costs as a world grows, at 2,000 clients to a server.
//!
//! All servers run on this one core in turn, and so share its caches, which they would not do on machines of their own. The
//! rows of servers that are each alone in a world show what that alone costs. A number after `--` leaves out larger worlds.

#[allow(dead_code)]
#[path = "world/town.rs"]
mod town;
#[path = "world/walker.rs"]
mod walker;

use mesh_proto::world::{ClusterSettings, ClusterStats};
use town::{Plan, Town, settings, side_for};

const EACH: u16 = 2000;
const SECONDS: u32 = 6;

fn main() {
    let most = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(16);
    println!(
        "| servers | clients | in view | of one core, each | copies on each | handovers a second \
         | etcd's transactions a second | keys | kB | mean error |"
    );
    println!("|{}", " --- |".repeat(10));
    for (across, is_one_world) in [(1, true), (2, false), (2, true), (4, false), (4, true)] {
        let servers = across * across;
        if servers > most {
            break;
        }
        let mut settings = settings(EACH + EACH / 4);
        settings.cluster = Some(ClusterSettings::DEFAULT);
        let plan = Plan {
            across,
            clients: usize::from(EACH) * servers,
            side: side_for(EACH) * across as f64,
            is_one_world,
        };
        let mut town = Town::planned(&settings, plan);
        town.play(2);
        let (before, figures, after) = (town.cluster_stats(), town.play(SECONDS), town.cluster_stats());
        let total = |stats: &[ClusterStats], count: fn(&ClusterStats) -> u64| {
            stats.iter().map(count).sum::<u64>() as f64
        };
        let rate = |count| (total(&after, count) - total(&before, count)) / f64::from(SECONDS);
        println!(
            "| {servers}{} | {} | {:.1} | {:.1}% | {:.0} | {:.0} | {:.0} | {:.0} | {:.0} | {:.2} |",
            if is_one_world { "" } else { ", each alone" },
            plan.clients,
            figures.in_view,
            figures.load * 100.0,
            total(&after, |it| it.copies as u64) / servers as f64,
            rate(|it| it.handed_over),
            rate(|it| it.store_writes),
            rate(|it| it.store_keys),
            rate(|it| it.store_bytes) / 1e3,
            figures.error,
        );
    }
}
