//! Packets from one member that Godot has yet to read.
//!
//! Godot expects a server to put everyone's packets in one order. In a full mesh a guest's packet can overtake the
//! host's that it depends on, so it waits here.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use mesh_std::Channel;

use super::wire::{Assembly, Lane, Mode, Packet};

/// How long a packet waits for a node, which may have been despawned or be hidden from this peer.
const NODE_PATIENCE: Duration = Duration::from_secs(3);

/// Whether Godot can make sense of a packet yet.
pub enum Readiness {
    Ready,
    /// Its sender follows a new host, and this peer is about to.
    AwaitsHost,
    /// It names a node that is not in the tree.
    AwaitsNode,
}

/// A host's word that the scene is its, with the spawns that it sent ahead of that.
pub struct Claim {
    pub former: Vec<i32>,
    pub packets: Vec<Packet>,
}

#[derive(Default)]
pub struct Inbox {
    assembly: Assembly,
    packets: VecDeque<(Packet, Instant)>,
    /// The former hosts that a claim named, and how many of `packets` came before it.
    claim: Option<(Vec<i32>, usize)>,
}

impl Inbox {
    pub fn receive(&mut self, carrier: Channel, message: &[u8], from_host: bool) {
        match self.assembly.add(carrier, message) {
            Some(packet) if !packet.is_claim => self.packets.push_back((packet, Instant::now())),
            Some(claim) if !from_host && self.claim.is_none() => {
                self.drop_unreliable();
                self.claim = Some((claim.former_hosts(), self.packets.len()));
            }
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    pub fn has_claim(&self) -> bool {
        self.claim.is_some()
    }

    pub fn take_claim(&mut self) -> Option<Claim> {
        let (former, count) = self.claim.take()?;
        let (system, others): (Vec<_>, Vec<_>) =
            self.packets.drain(..count).partition(|(packet, _)| packet.lane == Lane::SYSTEM);
        others.into_iter().rev().for_each(|packet| self.packets.push_front(packet));
        Some(Claim { former, packets: system.into_iter().map(|(packet, _)| packet).collect() })
    }

    /// The next packet, unless it must wait. Reliable packets then wait behind it, and the others are lost.
    pub fn pop(&mut self, readiness: impl Fn(&Packet) -> Readiness) -> Option<Packet> {
        let (packet, arrived) = self.packets.front()?;
        let ready = match readiness(packet) {
            Readiness::Ready => true,
            Readiness::AwaitsHost => false,
            Readiness::AwaitsNode => arrived.elapsed() > NODE_PATIENCE,
        };
        if ready && self.claim.is_none() {
            return self.packets.pop_front().map(|(packet, _)| packet);
        }
        self.drop_unreliable();
        None
    }

    fn drop_unreliable(&mut self) {
        self.packets.retain(|(packet, _)| packet.lane.mode == Mode::Reliable);
    }
}
