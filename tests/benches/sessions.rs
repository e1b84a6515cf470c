//! Prints the session figures of `docs/performance.md`. All are in virtual time, so they are the
//! same on any machine.

use mesh_proto::Timing;
use mesh_tests::figures::{self, median, quantile};
use mesh_tests::secs;

const SEEDS: u64 = 51;

fn main() {
    let row = |name: &str, figure: String| println!("{name:<52}{figure}");
    for loss in [0.0, 0.05] {
        let joins: Vec<_> = (0..SEEDS).map(|seed| figures::eighth_join(seed, loss)).collect();
        let (time, bytes) =
            (quantile(0.5, joins.iter().map(|it| it.0)), quantile(0.5, joins.iter().map(|it| it.1)));
        row(&format!("eighth member's join, {}% loss", loss * 100.0), format!("{time:.0?}, {bytes} bytes"));
    }
    for loss in [0.0, 0.2] {
        let time = median(SEEDS, |seed| figures::failover(seed, loss));
        row(
            &format!("silent host death until all know the next, {}% loss", loss * 100.0),
            format!("{time:.0?}"),
        );
    }
    row("host leaves", format!("{:.0?}", median(SEEDS, figures::host_leaves)));
    row("false takeovers in an hour at 20% loss", figures::false_takeovers(0, secs(3600)).to_string());
    row("token rounds a second, 1 ms apart, 20% loss", format!("{:.1}", figures::token_rounds(0)));
    let (flow, takeovers) = median(SEEDS, figures::broken_link);
    row("host's link to its successor cut", format!("messages flow after {flow:.0?}, {takeovers} takeovers"));
    for split in [15, 120] {
        row(
            &format!("4/4 split of {split} s, healed"),
            format!("{:.0?}", median(11, |seed| figures::merge(seed, secs(split)))),
        );
    }
    row("8 devices switched on together", format!("{:.0?}", median(SEEDS, figures::zero_configuration)));
    let figures::Clocks { p99_error, largest_step } = figures::clocks(0);
    row("clock error", format!("p99 {p99_error:.1?}, at most {largest_step:.1?} of slew in 10 ms"));
    for (name, timing) in [("default", Timing::DEFAULT), ("low power", Timing::LOW_POWER)] {
        row(
            &format!("idle datagrams a second per member, {name}"),
            format!("{:.1}", figures::idle_rate(timing)),
        );
    }
}
