//! Scenarios whose nodes are behind routers, and meet by a room code.

use std::time::Duration;

use mesh_proto::{Error, RendezvousSettings};

use super::model::{Action, Scenario, Step, Who};
use crate::random::rng_for;
use crate::start::Start;
use crate::{Game, Nat, NatKind, Node, Sim};

const CODE: &str = "room";
/// How long members take to find paths again by way of a rendezvous, before G2's times begin.
const PATHS_WITHIN: Duration = Duration::from_secs(5);

impl Scenario {
    /// As [`Self::from_seed`], but behind routers that also rebind, and with a rendezvous that also fails.
    pub fn behind_routers(seed: u64) -> Scenario {
        let (mut scenario, mut random) = (Scenario::from_seed(seed), rng_for(seed, 5 << 32));
        (scenario.start, scenario.join_over_relay) = (Start::Room, random.u8(..4) > 0);
        let server = Who::Node(scenario.nodes);
        for _ in 0..random.u8(..4) {
            let action = match random.u8(..6) {
                0 => Action::Crash(server),
                1 => Action::Reboot(server),
                2 => Action::ChangeAddress(Who::Host),
                3 => Action::Join,
                _ => Action::ChangeAddress(Who::Node(random.u8(..16))),
            };
            let step = Step { after: Duration::from_millis(random.u64(..1500)), action };
            scenario.steps.insert(random.usize(..=scenario.steps.len()), step);
        }
        scenario
    }

    /// Puts a new node behind a router of its own, or its predecessor's, or none.
    pub(super) fn place_behind_router<G: Game>(&self, sim: &mut Sim<G>, node: Node) {
        use NatKind::{AddressRestricted, FullCone, PortRestricted, Symmetric};
        let mut random = rng_for(self.seed, 6 << 32 | node.0 as u64);
        let kind =
            [FullCone, AddressRestricted, PortRestricted, PortRestricted, Symmetric][random.usize(..5)];
        let nat = Nat::new(kind).hairpin(random.bool()).timeout(Duration::from_secs(random.u64(8..=30)));
        let router = match random.u8(..8) {
            0 => None,
            1 | 2 if node.0 > 0 => sim.router_of(Node(node.0 - 1)),
            _ => Some(sim.add_router(nat)),
        };
        router.into_iter().for_each(|router| sim.put_behind(node, router));
        let ipv6 = (random.u8(..4) == 0).then(|| sim.add_ipv6(node));
        let mapped = (random.u8(..6) == 0).then(|| sim.map_port(node)).flatten();
        sim.devices[node.0].offers = [Some(sim.address(node)), ipv6, mapped].into_iter().flatten().collect();
    }

    pub(super) fn add_rendezvous<G: Game>(sim: &mut Sim<G>) {
        let mut settings = RendezvousSettings::DEFAULT;
        (settings.rooms, settings.relay_peers) = (4, 64.max(2 * sim.nodes().count() as u32));
        sim.add_rendezvous(&settings);
    }

    /// Has an idle node join by the code, or open the room if nobody is in a session.
    pub(super) fn enter_room<G: Game>(sim: &mut Sim<G>, node: Node) -> Result<(), Error> {
        let Some(server) = sim.servers.keys().next().map(|&server| sim.address(server)) else {
            return Ok(());
        };
        let (is_first, offers) = (sim.members().next().is_none(), sim.devices[node.0].offers.clone());
        let session = sim.session_mut(node);
        // Limits that allow for no offers leave the node with the address that the server sees.
        let _ = session.offer_addresses(&offers);
        if !is_first {
            return session.join_room(server, CODE, &[]);
        }
        session.found()?;
        let write = session.open_room(server, CODE)?;
        sim.devices[node.0].scenario_writes.push(write);
        Ok(())
    }

    /// A node's router rebinds, or gets a new address.
    pub(super) fn move_router<G: Game>(sim: &mut Sim<G>, node: Node) {
        match sim.router_of(node) {
            Some(router) if (sim.driver.now() / 1000).is_multiple_of(2) => sim.rebind(router),
            Some(router) => sim.renumber(router),
            None => {}
        }
    }

    /// Ends the faults of the rendezvous.
    pub(super) fn restore_rendezvous<G: Game>(sim: &mut Sim<G>) {
        let Some(server) = sim.servers.keys().next().copied() else { return };
        if sim.rendezvous(server).is_none() {
            sim.reboot(server);
        }
        sim.run_for(PATHS_WITHIN.mul_f64(sim.stretch()));
    }
}
