//! Seeded fault runs with identities and bans.

use mesh_sim::Scenario;

#[test]
fn a_hundred_seeds_break_no_guarantee() {
    for seed in 0..100 {
        assert_eq!(Scenario::with_identities(seed).run().violations, [], "seed {seed}");
    }
}
