//! Despawns wait for the next frame.
//!
//! A game that quits takes its tree apart before it lets go of its peer, and a host would despawn the whole scene for
//! everyone. That next frame never comes.

use std::mem;

use super::wire::{Lane, Packet};
use crate::commands::is_despawn;

/// This frame's despawns and the packets that must stay behind them, each with its target.
#[derive(Default)]
pub struct Despawns(Vec<(i32, Packet)>);

impl Despawns {
    /// Keeps a packet that has to wait, and gives any other back.
    pub fn hold(&mut self, target: i32, packet: Packet) -> Option<Packet> {
        if packet.lane == Lane::SYSTEM && (is_despawn(&packet.bytes) || !self.0.is_empty()) {
            self.0.push((target, packet));
            return None;
        }
        Some(packet)
    }

    /// Forgets the despawns, and keeps what was behind them.
    pub fn cancel(&mut self) {
        self.0.retain(|(_, packet)| !is_despawn(&packet.bytes));
    }

    pub fn take(&mut self) -> Vec<(i32, Packet)> {
        mem::take(&mut self.0)
    }
}
