use crate::{Scenario, Sim};

fn page(steps: &str, title: &str) -> String {
    let scenario: Scenario = format!("mesh-scenario 1\nnodes 3\npacing token\n{steps}").parse().unwrap();
    let mut sim = Sim::new(0, ());
    sim.keep_timeline();
    scenario.play(&mut sim, &scenario.settings());
    sim.timeline(title, title)
}

#[test]
fn a_takeover_and_its_cause_are_shown() {
    let (calm, stormy) = (page("", ""), page("after 1s stall host 2s\nafter 3s crash 2", ""));
    for text in ["no host:", "stalled:", "off:", "stall host 2s"] {
        assert!(stormy.contains(text) && !calm.contains(text), "{text}");
    }
    assert!(stormy.matches("class=\"hosting\"").count() > calm.matches("class=\"hosting\"").count());
}

#[test]
fn text_cannot_become_markup() {
    let page = page("", "</title><img src=\"x\">&");
    assert!(!page.contains("<img"));
    assert!(page.contains("&lt;/title&gt;&lt;img src=&quot;x&quot;&gt;&amp;"));
}
