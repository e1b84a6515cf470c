//! Switching on a scenario's nodes, and bringing them into the session.

use std::time::Duration;

use mesh_proto::{DeviceId, HostPreference, Key, Screening, Security, Settings};

use super::model::{Scenario, SecurityMode};
use crate::random::rng_for;
use crate::sim::Screener;
use crate::start::Start;
use crate::{Game, Node, Sim};

const THIRTY_DAYS: Duration = Duration::from_secs(30 * 24 * 3600);

impl Scenario {
    /// Overrides the settings for which a scenario has fields.
    pub(super) fn impose(&self, settings: &mut Settings) {
        settings.security = match self.security {
            SecurityMode::Key => Security::Key(Key::from_bytes([7; 32])),
            SecurityMode::Open => Security::Open,
            SecurityMode::TrustTransport => Security::TrustTransport,
        };
        (settings.rules.pacing, settings.rules.on_split) = (self.pacing, self.on_split);
        (settings.rules.join_over_relay, settings.rules.branch_after) =
            (self.join_over_relay, self.branch_after);
        settings.limits.datagram_bytes = self.datagram_bytes.clamp(250, 1200);
        if let Some(medium) = self.medium {
            settings.limits.medium_bytes = medium.bytes();
            settings.limits.datagram_bytes = settings.limits.datagram_bytes.min(16 * (medium.bytes() - 30));
        }
        self.make_room_for_identities(&mut settings.limits);
        settings.timing.drop_after = self.drop_after.max(settings.timing.suspect_after * 2);
    }

    pub(super) fn add<G: Game>(&self, sim: &mut Sim<G>, settings: &Settings) -> Node {
        let (index, mut settings) = (sim.nodes().count(), settings.clone());
        let mut random = rng_for(self.seed, 4 << 32 | index as u64);
        if !self.keeps_settings {
            self.impose(&mut settings);
        }
        settings.identity = self.identity(index);
        settings.device = self.device_ids.then(|| DeviceId::new(&index.to_le_bytes()));
        settings.host_preference = match random.u8(..12) {
            _ if self.keeps_settings => settings.host_preference,
            0 => HostPreference::Prefer,
            1 => HostPreference::Never,
            _ => settings.host_preference,
        };
        let screens = self.screening != Screening::Automatic;
        if screens {
            settings.screening = self.screening;
        }
        let node =
            sim.add_with_clock(&settings, THIRTY_DAYS.mul_f64(random.f64() * 2.0), random.i32(-100..=100));
        sim.devices[node.0].screener = screens.then_some(Screener::RejectsSome);
        if self.start == Start::Room {
            self.place_behind_router(sim, node);
        }
        node
    }

    /// Has an idle node come in, in the scenario's way.
    pub(super) fn enter<G: Game>(&self, sim: &mut Sim<G>, node: Node) {
        if sim.servers.contains_key(&node) {
            return;
        }
        self.share_medium(sim, node);
        let mut random = rng_for(self.seed, sim.driver.now() ^ (node.0 as u64) << 48);
        let others: Vec<_> =
            sim.running().filter(|&(other, _)| other != node).map(|(other, _)| sim.address(other)).collect();
        let members: Vec<_> = sim.members().map(|member| sim.address(member)).collect();
        let (broadcast, session) = (sim.local_network(), sim.session_mut(node));
        let _ = match (self.start, random.choice(members)) {
            _ if !session.is_idle() => Ok(()),
            (Start::Room, _) => Self::enter_room(sim, node),
            (Start::Gather, _) => session.gather("room", broadcast),
            (_, Some(contact)) => session.join(contact, &[]),
            (Start::Participate, None) => {
                others.into_iter().try_for_each(|other| session.add_participant(other))
            }
            (Start::Join, None) => session.found(),
        };
    }
}
