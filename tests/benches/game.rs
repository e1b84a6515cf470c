//! Prints the game's table in `docs/performance.md`. All of it is in virtual time.

use mesh_sim::{Access, Weather};
use mesh_tests::action::{self, FRAME, Shots, uplink};
use mesh_tests::figures::{median, quantile};
use mesh_tests::ms;

fn main() {
    for talking in [false, true] {
        let Shots { slowest, bytes_each, .. } = action::shots(talking);
        println!(
            "| shots; a message in every frame: {talking} | drawn within {slowest:?}; {bytes_each:.1} bytes each |"
        );
    }
    println!("| the slowest answer at 25 ms | {:?} |", action::slowest_answer(ms(25)));
    let far = Weather::delay(ms(50));
    for (name, len, receivers, access, weather) in [
        ("5 MB, 100 Mbit/s", 5_000_000, 1, uplink(100), far),
        ("5 MB, 20 Mbit/s, 2% loss", 5_000_000, 1, uplink(20), far.loss(0.02)),
        ("5 MB, 20 Mbit/s", 5_000_000, 1, uplink(20), far),
        ("5 MB, 20 Mbit/s, 2% loss, 10 ms jitter", 5_000_000, 1, uplink(20), far.loss(0.02).jitter(ms(10))),
        ("5 MB, 20 Mbit/s, called once a frame", 5_000_000, 1, uplink(20).frame(FRAME), far),
        ("5 MB, Wi-Fi", 5_000_000, 1, Access::WIFI, far),
        ("1 MB, mobile", 1_000_000, 1, Access::MOBILE, far),
        ("5 MB to each of 3, 20 Mbit/s", 5_000_000, 3, uplink(20), far),
        ("1 MB, 1 Mbit/s", 1_000_000, 1, uplink(1), far),
        ("50 MB, 1 Gbit/s, 1 ms", 50_000_000, 1, uplink(1000), Weather::delay(ms(1))),
    ] {
        let runs: Vec<_> = (0..5).map(|seed| action::blob(seed, len, receivers, access, weather)).collect();
        let (took, delayed) =
            (median(5, |run| runs[run as usize].0), quantile(1.0, runs.iter().map(|run| run.1)));
        println!("| {name} | {took:?}; messages are delayed by at most {delayed:?} |");
    }
}
