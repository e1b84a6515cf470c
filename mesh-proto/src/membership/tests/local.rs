//! One member's owners, with real links to peers that only keep those alive.

use super::network::Network;
use super::{START, address, id, router};
use crate::base::{Arena, Instant, Span};
use crate::consensus::tests::cluster::{Cluster, hear};
use crate::consensus::{Consensus, VoterState};
use crate::link::LinkId;
use crate::membership::{Members, Neighbours};
use crate::route::Router;

/// A peer that has a link, and has never had a seat.
pub const STRANGER: u8 = 5;

/// Peer `n` is on link `n`.
pub struct Local {
    pub consensus: Consensus<'static>,
    pub members: Members<'static>,
    pub neighbours: Neighbours<'static>,
    pub router: Router<'static>,
    pub now: Instant,
    network: Network,
}

impl Local {
    pub fn member(number: u8, count: usize) -> Local {
        Local::with(Cluster::member(number.into(), count))
    }

    pub fn with(mut consensus: Consensus<'static>) -> Local {
        let me = consensus.slot().0;
        let (mut router, now) = (router(me), START - Span::millis(50));
        for peer in 0..=STRANGER {
            // Our own number's link goes to a peer that does not exist.
            let peer = if peer == me { 99 } else { peer };
            router.hold(now, id(peer), Some(address(peer)), START, false);
        }
        let mut network = Network::of((0..=STRANGER).filter(|&peer| peer != me));
        network.carry(now, &mut router);
        consensus.bind(LinkId(STRANGER.into()), Some(id(STRANGER)));
        let (members, neighbours) = (Members::new(&mut Arena::Heap, 8), Neighbours::new(&mut Arena::Heap, 8));
        let mut local = Local { consensus, members, neighbours, router, now: START, network };
        local.count();
        local
    }

    /// Counts who is there, and returns when that is to be done again.
    pub fn count(&mut self) -> Instant {
        let Local { consensus, members, neighbours, router, now, .. } = self;
        members.hold_links((*now, *now), router, consensus, neighbours);
        for link in router.ids() {
            consensus.classify(link, router.link(link).is_responsive(), router.link(link).level());
        }
        members.count(*now, router, consensus)
    }

    pub fn run(&mut self, millis: u64) {
        for _ in 0..millis / 50 {
            self.now = self.now + Span::millis(50);
            self.network.carry(self.now, &mut self.router);
            self.count();
        }
    }

    /// Switches a peer off, and waits until it is unresponsive.
    pub fn crash(&mut self, peer: u8) {
        self.network.0.retain(|(router, _)| router.local.id != id(peer));
        while self.router.responsive(id(peer)).is_some() {
            self.run(50);
        }
    }

    pub fn hear(&mut self, peer: u8, change: impl FnOnce(VoterState) -> Option<VoterState>) {
        hear(&mut self.consensus, (peer.into(), 9000), change);
        self.count();
    }
}
