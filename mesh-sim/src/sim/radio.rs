//! Putting a simulation's nodes on one shared channel.

use super::game::Game;
use super::state::Sim;
use crate::net::{Air, AirStats, Radio};
use crate::node::Node;
use crate::random::rng_for;

impl<G: Game> Sim<G> {
    /// From now on, every node sends through such a radio, on one channel. Nodes whose link is [cut](Self::cut) do not
    /// hear each other, and so collide at those that hear both. The [weather](Self::set_weather) comes on top: its delay
    /// stands for the drivers, and a unicast that it loses is retried.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use mesh_sim::proto::{Limits, Medium, Pacing, Security, Settings};
    /// use mesh_sim::{Radio, Sim};
    ///
    /// let mut settings = Settings::new("badges", Security::Open);
    /// (settings.limits, settings.rules.pacing) = (Limits::RADIO, Pacing::Token);
    /// let mut sim = Sim::new(1, ());
    /// sim.set_radio(Radio::ESP_NOW);
    /// for _ in 0..4 {
    ///     let (node, everyone) = (sim.add(&settings), sim.local_network());
    ///     sim.session_mut(node).use_broadcast(everyone)?;
    ///     sim.session_mut(node).set_medium(&Medium::ESP_NOW)?;
    ///     sim.session_mut(node).gather("hall", everyone)?;
    /// }
    /// sim.run_for(Duration::from_secs(10));
    ///
    /// assert!(sim.air_stats().busy < Duration::from_secs(1));
    /// # Ok::<(), mesh_sim::proto::Error>(())
    /// ```
    pub fn set_radio(&mut self, radio: Radio) {
        self.driver.air.get_or_insert_with(|| Air::new(radio, rng_for(self.seed, 8 << 32))).radio = radio;
    }

    /// What has happened on the channel of [`Self::set_radio`].
    pub fn air_stats(&self) -> AirStats {
        self.driver.air.as_ref().map(|air| air.stats).unwrap_or_default()
    }

    /// Sets whether what is sent to [`Self::local_network`] reaches a node, as it does not behind some access points.
    /// It lasts through a reboot and through [`Self::heal`].
    pub fn set_hears_broadcasts(&mut self, node: Node, hears: bool) {
        self.driver.process_mut(node).hears_broadcasts = hears;
    }
}
