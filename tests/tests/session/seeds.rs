//! Seeded fault runs. `mesh sim --seeds N` runs as many more as there is time for.

use mesh_sim::{Marks, Scenario};

#[test]
fn three_hundred_seeds_break_no_guarantee_and_take_every_rare_path() {
    let mut marks = Marks::default();
    for seed in 0..300 {
        let report = Scenario::from_seed(seed).run();
        assert_eq!(report.violations, [], "seed {seed}");
        marks += report.marks;
    }
    for (path, count) in marks.named() {
        assert!(count > 0, "no seed took the path `{path}`");
    }
}

#[test]
fn a_seed_runs_the_same_every_time() {
    assert_eq!(Scenario::from_seed(3).run(), Scenario::from_seed(3).run());
}
