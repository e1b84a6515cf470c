//! What can be done to a world that has several servers, and to their store.

use std::time::Duration;

use mesh_proto::world::store::{Reply, Request};
use mesh_proto::world::{ServerSettings, WorldServer};

use super::service::StoreWeather;
use super::store::Store;
use crate::world::sim::{Role, WorldSim};
use crate::{Guarantee, Node, Violation};

impl WorldSim {
    /// Switches on a new node, with another server of the same world.
    ///
    /// # Panics
    /// If the settings are not valid.
    pub fn add_server(&mut self, settings: &ServerSettings) -> Node {
        self.add_node(|sim, node| sim.start_server(node, settings))
    }

    /// The node of every server that was ever added.
    pub fn servers(&self) -> impl Iterator<Item = Node> + Clone + use<> {
        self.nodes_where(|role| matches!(role, Role::Server(_))).into_iter()
    }

    /// What the store holds.
    pub fn store(&self) -> &Store {
        self.service.store()
    }

    /// Carries out a request, as an operator might.
    #[doc(hidden)]
    pub fn edit_store(&mut self, request: Request) -> Reply {
        let now = self.now();
        self.service.store_mut().apply(now, request)
    }

    /// Sets how the store treats every server from now on.
    pub fn set_store_weather(&mut self, weather: StoreWeather) {
        self.service.set_weather(self.now(), weather);
    }

    /// Whether all of one server's requests are lost.
    pub fn cut_from_store(&mut self, node: Node, is_cut: bool) {
        self.service.cut(node, is_cut);
    }

    /// Ends a server's lease before its time, as a stalled etcd leader may.
    pub fn revoke_lease(&mut self, node: Node) {
        self.service.revoke(node);
    }

    /// Starts a new process's server.
    pub(in crate::world) fn enrol(&mut self, node: Node, server: &mut WorldServer<'_>) {
        let unix_time = Duration::from_secs(1_800_000_000) + self.now() + self.service.on_boot(node);
        server.join_cluster(self.address(node), self.address(node), unix_time).expect("it is new");
        self.driver.wake(node);
    }

    /// Takes the store's step that is due.
    pub(in crate::world) fn step_store(&mut self) {
        match self.service.step() {
            Ok(Some((node, ticket, reply))) if self.is_awake(node) => {
                self.server_at_mut(node).on_store(ticket, reply)
            }
            Ok(Some(answer)) if self.driver.process(answer.0).is_on => {
                self.service.postpone(self.driver.process(answer.0).stalled_until, answer)
            }
            Ok(_) => {}
            Err((node, detail)) => self.report(Violation::of(Guarantee::G14, &[node], detail)),
        }
    }
}
