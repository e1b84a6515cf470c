//! Any text is either refused at one of its lines, or is a scenario that can be saved and played.

#![no_main]

use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use mesh_sim::Scenario;

fn is_quick(scenario: &Scenario) -> bool {
    let waits: Duration = scenario.steps.iter().map(|step| step.after).sum();
    scenario.nodes <= 2 && waits + scenario.drop_after <= Duration::from_secs(3)
}

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match text.parse::<Scenario>() {
        Err(error) => assert!((1..=text.lines().count().max(1)).contains(&error.line)),
        Ok(scenario) => {
            assert_eq!(scenario.to_string().parse().as_ref(), Ok(&scenario));
            // A file may ask for weather in which no guarantee is due, so only a panic counts.
            if is_quick(&scenario) {
                scenario.run_with((), &scenario.settings());
            }
        }
    }
});
