//! Peers that answer handshakes and keep links alive, and say nothing.

use std::vec::Vec;

use super::{address, router};
use crate::base::{Instant, PeerId, Secret};
use crate::link::{AckReport, LinkId};
use crate::route::{Change, LinkHandler, PacketContext, Polled, Router};
use crate::wire::{Kind, Packet};

/// A machine that only has a key, of which this is every byte.
pub struct Mute(pub u8);

impl LinkHandler for Mute {
    fn is_listening(&self) -> bool {
        true
    }

    fn key(&self, _: PeerId) -> Option<Secret> {
        Some(Secret([self.0; 32]))
    }

    fn forwards(&mut self, _: Instant, _: LinkId, _: LinkId, _: usize) -> bool {
        false
    }

    fn on_frame(&mut self, _: &PacketContext<'_>, _: u64, _: Kind, _: &[u8]) -> Option<()> {
        Some(())
    }

    fn on_change(&mut self, _: LinkId, _: PeerId, _: Change) {}
    fn on_acks(&mut self, _: LinkId, _: &AckReport) {}
    fn write_control(&mut self, _: &PacketContext<'_>, _: &mut Packet<'_>) {}
    fn write_motion(&mut self, _: &PacketContext<'_>, _: &mut Packet<'_>) {}
    fn write_piggyback(&mut self, _: &PacketContext<'_>, _: &mut Packet<'_>) {}
}

/// Peers at their own addresses, with no delay.
pub struct Network(pub Vec<(Router<'static>, Mute)>);

impl Network {
    pub fn of(peers: impl IntoIterator<Item = u8>) -> Network {
        Network(peers.into_iter().map(|peer| (router(peer), Mute(0))).collect())
    }

    /// Carries datagrams among these peers and one more, until all are idle.
    pub fn carry(&mut self, now: Instant, visitor: &mut Router<'static>) {
        let (mut mute, mut out) = (Mute(0), [0; 512]);
        let mut all: Vec<_> = self.0.iter_mut().map(|(router, mute)| (router, mute)).collect();
        all.push((visitor, &mut mute));
        let count = all.len();
        let home = |router: &Router<'_>| address(router.local.id.to_bytes()[0]);
        let mut is_busy = |at: usize| {
            let (router, mute) = &mut all[at];
            let (from, polled) = (home(router), router.poll(now, &mut out, *mute));
            if let Polled::Transmit(to, len) = polled
                && let Some((router, mute)) = all.iter_mut().find(|(router, _)| home(router) == to)
            {
                router.receive(now, from, &out[..len], *mute);
            }
            !matches!(polled, Polled::Idle(_))
        };
        assert!((0..1000).any(|_| (0..count).filter(|&at| is_busy(at)).count() == 0), "it never goes quiet");
    }
}
