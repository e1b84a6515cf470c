//! Scenarios whose nodes broadcast.

use std::time::Duration;

use mesh_proto::Pacing;

use super::medium::SharedMedium;
use super::model::{Action, Scenario, Step, Who};
use crate::random::rng_for;
use crate::start::Start;
use crate::workload::FALL_QUIET;
use crate::{Game, Node, Sim, Weather};

impl Scenario {
    /// As [`Self::from_seed`], but the nodes broadcast, mostly under a token, and some stop hearing that. Half of the
    /// seeds are on a radio, with as many nodes and as busy a game as it has the air for.
    pub fn on_shared_medium(seed: u64) -> Scenario {
        use SharedMedium::{EspNow, Ieee802154, Lan, Narrow, Raw};
        let (mut scenario, mut random) = (Scenario::from_seed(seed), rng_for(seed, 9 << 32));
        let medium = [Lan, Lan, Lan, Narrow, EspNow, EspNow, Ieee802154, Raw][random.usize(..8)];
        scenario.medium = Some(medium);
        scenario.pacing = if random.u8(..4) == 0 && medium != Raw { Pacing::Free } else { Pacing::Token };
        for _ in 0..random.u8(..3) {
            let who = if random.bool() { Who::Host } else { Who::Node(random.u8(..16)) };
            let step = Step::new(Duration::from_millis(random.u64(..1500)), Action::Deafen(who));
            scenario.steps.insert(random.usize(..=scenario.steps.len()), step);
        }
        if medium != Lan {
            (scenario.datagram_bytes, scenario.keys) = (250, None);
            scenario.nodes = scenario.nodes.min(8);
        }
        if medium.radio().is_some() {
            scenario.weather = Weather { delay: Duration::from_millis(1), ..scenario.weather };
            scenario.game &= medium == EspNow;
        }
        // The game would fill any of these radios, and a channel that is full is a fault that has not ended.
        let quiet = |node: u8| Step::new(Duration::ZERO, Action::Act(Who::Node(node), FALL_QUIET));
        if medium == EspNow {
            let at = random.usize(..=scenario.steps.len());
            let pause = Step::new(Duration::from_secs(2), Action::Await(Who::Host, Duration::ZERO));
            // Only a node that is awake can act.
            scenario.steps.splice(at..at, (0..scenario.nodes).map(quiet).chain([pause]));
        } else if medium.radio().is_some() {
            scenario.nodes = scenario.nodes.min(4);
            scenario.steps.retain(|step| !matches!(step.action, Action::Act(..)));
            scenario.steps.insert(0, quiet(0));
        }
        scenario
    }

    /// Has a node that has just started broadcast. Where the air is not scarce, one in eight does not.
    pub(super) fn share_medium<G: Game>(&self, sim: &mut Sim<G>, node: Node) {
        let (mut random, everyone) = (rng_for(self.seed, 10 << 32 | node.0 as u64), sim.local_network());
        let Some(medium) = self.medium.filter(|it| it.radio().is_some() || random.u8(..8) > 0) else {
            return;
        };
        let (mut preset, session) = (medium.preset(), sim.session_mut(node));
        preset.messages_wait = !self.seed.is_multiple_of(5) || !preset.senses_carrier;
        // A game whose own timing is too quick for a preset's rounds keeps the default.
        let _ = session.use_broadcast(everyone).and_then(|()| session.set_medium(&preset));
    }

    /// Nodes that gather must hear each other's beacons. Others may stay deaf.
    pub(super) fn end_deafness<G: Game>(&self, sim: &mut Sim<G>) {
        if self.start == Start::Gather || self.medium.is_some_and(|it| it.radio().is_some()) {
            sim.nodes().for_each(|node| sim.set_hears_broadcasts(node, true));
        }
    }
}
