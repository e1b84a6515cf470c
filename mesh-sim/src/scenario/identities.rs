//! Scenarios whose nodes have identities.

use std::time::Duration;

use mesh_proto::{Identity, Limits};

use super::model::{Action, Scenario, Step, Who};
use crate::random::rng_for;

impl Scenario {
    /// As [`Self::from_seed`], or for one seed in four as [`Self::behind_routers`]; but nodes have identities, and hosts ban
    /// some of them.
    pub fn with_identities(seed: u64) -> Scenario {
        let mut random = rng_for(seed, 11 << 32);
        let mut scenario =
            if random.u8(..4) == 0 { Scenario::behind_routers(seed) } else { Scenario::from_seed(seed) };
        (scenario.identities, scenario.nodes) = (true, scenario.nodes.min(16));
        for _ in 0..random.u8(..3) {
            let step =
                Step::new(Duration::from_millis(random.u64(..1500)), Action::Ban(Who::Node(random.u8(..16))));
            scenario.steps.insert(random.usize(..=scenario.steps.len()), step);
        }
        scenario
    }

    /// The identity of node `index`, if nodes have any.
    pub(super) fn identity(&self, index: usize) -> Option<Identity> {
        let mut secret = [0; 32];
        rng_for(self.seed, 12 << 32 | index as u64).fill(&mut secret);
        self.identities.then(|| Identity::from_bytes(secret))
    }

    /// Adds the capacities that go with identities.
    pub(super) fn make_room_for_identities(&self, limits: &mut Limits) {
        if self.identities {
            (limits.identities, limits.log_bytes) =
                (limits.identities.max(64), limits.log_bytes.saturating_add(64));
            limits.medium_bytes = 0;
        }
    }
}
