//! Whole scenarios under the checker. A failure is printed as a file for `mesh sim` to replay.

#![no_main]

use libfuzzer_sys::fuzz_target;
use mesh_sim::Scenario;

fuzz_target!(|scenario: Scenario| {
    if let Some(violation) = scenario.run().violations.first() {
        panic!("{violation}\n\n{scenario}");
    }
});
