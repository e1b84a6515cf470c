use std::time::Duration;

use crate::{Action, Scenario, Side, Start, Step, Weather, Who};

fn refusal(lines: &str) -> String {
    format!("mesh-scenario 1\n{lines}").parse::<Scenario>().unwrap_err().to_string()
}

#[test]
fn every_scenario_is_read_back_exactly() {
    let odd = Weather::delay(Duration::from_millis(0)).loss(0.1 + 0.2).reordering(1e-300).bottleneck(9600, 0);
    for seed in 0..500 {
        let mut scenario = Scenario::from_seed(seed);
        scenario.steps.push(Step { after: Duration::from_nanos(seed.pow(4)), action: Action::Weather(odd) });
        assert_eq!(scenario.to_string().parse(), Ok(scenario));
    }
}

#[test]
fn a_file_from_any_editor_is_read() {
    let text = "\u{feff}# Two go.\r\n\r\nMesh-Scenario 1\r\n\tSTART Gather # by beacon\r\n\
        weather loss 5% delay 25 ms\r\nafter 1.5s crash TOKEN_HOLDER\r\nafter 0 partition 0 2";
    let steps = vec![
        Step { after: Duration::from_millis(1500), action: Action::Crash(Who::TokenHolder) },
        Step { after: Duration::ZERO, action: Action::Partition(Side::of([0, 2])) },
    ];
    let weather = Weather::delay(Duration::from_millis(25)).loss(0.05);
    assert_eq!(text.parse(), Ok(Scenario { start: Start::Gather, weather, steps, ..Scenario::default() }));
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    for (lines, cause) in [
        ("nodes 65", "line 2: expected a number from 1 to 64, found `65`"),
        ("\n# two\npacing slow", "line 4: expected `free` or `token`, found `slow`"),
        ("seed 1\nseed 2", "line 3: `seed` is given twice"),
        ("weather loss 0 loss 1", "line 2: `loss` is given twice"),
        ("weather loss nan", "line 2: expected a share from 0 to 1, or from 0% to 100%, found `nan`"),
        ("after 5 heal", "line 2: expected a time from 0s to 600s, in s, ms or us, found `5`"),
        ("after ms heal", "line 2: expected a time from 0s to 600s, in s, ms or us, found `ms`"),
        ("after 1s heal 3", "line 2: expected the end of the line, found `3`"),
        ("after 1s heal\nnodes 3", "line 3: `nodes` is a setting, and settings come before the first step"),
        ("after 1s partition 64", "line 2: expected a number from 0 to 63, found `64`"),
        ("seed \u{1b}[2j", "line 2: expected a number from 0 to 18446744073709551615, found `\\u{1b}[2j`"),
        (
            "after 1s cut 1",
            "line 2: expected a node's number or a role: host, token-holder, claimant, promiser, roster-holder, \
             fetcher, joiner, awaited, found the end of the line",
        ),
    ] {
        assert_eq!(refusal(lines), cause);
    }
}

#[test]
fn another_kind_or_version_of_file_is_refused() {
    for (text, cause) in [
        ("", "expected `mesh-scenario 1`, found nothing"),
        ("nodes 3", "expected `mesh-scenario 1`, found `nodes`"),
        ("mesh-scenario 2", "this is a scenario of version 2, and only 1 can be read"),
    ] {
        assert_eq!(text.parse::<Scenario>().unwrap_err().cause, cause);
    }
}

#[test]
fn no_file_asks_for_an_endless_run() {
    assert_eq!(refusal(&"after 600s heal\n".repeat(7)), "line 8: the waits add up to more than 3600s");
    assert_eq!(
        refusal(&"after 0s await joiner 600s\n".repeat(7)),
        "line 8: the waits add up to more than 3600s"
    );
    assert_eq!(refusal(&"after 0s heal\n".repeat(10_001)), "line 10002: there are more than 10000 steps");
}

#[test]
fn the_most_extreme_weather_can_be_played() {
    let text = "mesh-scenario 1\nseed 18446744073709551615\nnodes 2\n\
        weather delay 0 duplication 1\n\
        after 1s weather delay 10s jitter 10s burst 10000 loss 0.5 bottleneck 1 16777216\n\
        after 1s stall 255 600s\nafter 1s harass";
    assert!(text.parse::<Scenario>().unwrap().run().duration >= Duration::from_secs(3));
}
