//! A server as its engine sees it: its own share of the world, and whatever ties it to other servers.

#[cfg(feature = "cluster")]
use super::cluster::Cluster;
use super::state::State;
use crate::base::{Address, Instant, PeerId, Secret};
use crate::engine::Protocol;
use crate::link::{AckReport, LinkId};
use crate::route::{Change, LinkHandler, PacketContext, Polled, Router};
use crate::wire::{Kind, Packet};
use crate::world::ServerSettings;

#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Whole<'m> {
    pub world: State<'m>,
    #[cfg(feature = "cluster")]
    pub cluster: Option<alloc::boxed::Box<Cluster>>,
}

impl<'m> Whole<'m> {
    #[cfg_attr(not(feature = "cluster"), allow(unused_variables))]
    pub fn new(world: State<'m>, settings: &ServerSettings) -> Self {
        Whole {
            world,
            #[cfg(feature = "cluster")]
            cluster: settings.cluster.map(|it| Cluster::new(settings, it).into()),
        }
    }

    /// Comes before any datagram, timer or event, so that nothing is done under a lease that has lapsed.
    #[cfg(feature = "cluster")]
    pub fn check_lease(&mut self, now: Instant, router: &mut Router<'_>) {
        self.cluster.iter_mut().for_each(|it| it.end_if_lapsed(now, &mut self.world, router));
    }
}

impl LinkHandler for Whole<'_> {
    fn is_listening(&self) -> bool {
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &self.cluster {
            return cluster.is_listening();
        }
        self.world.is_listening()
    }

    fn key(&self, peer: PeerId) -> Option<Secret> {
        self.world.key(peer)
    }

    #[cfg(all(feature = "cluster", feature = "identity"))]
    fn on_proof(&mut self, _: LinkId, peer: PeerId, identity: crate::base::PublicIdentity) -> bool {
        self.cluster.as_ref().is_none_or(|it| it.allows(peer, identity.to_bytes(), &self.world))
    }

    fn forwards(&mut self, now: Instant, from: LinkId, to: LinkId, len: usize) -> bool {
        self.world.forwards(now, from, to, len)
    }

    #[cfg(feature = "cluster")]
    fn forwards_elsewhere(&mut self, now: Instant, from: LinkId, to: LinkId, datagram: &[u8]) -> bool {
        self.cluster.as_mut().is_some_and(|it| it.relays(now, (from, to), datagram, &mut self.world))
    }

    fn on_change(&mut self, link: LinkId, peer: PeerId, change: Change) {
        #[cfg(feature = "cluster")]
        if change != Change::Health
            && self.cluster.as_mut().is_some_and(|it| it.keeps_member(link, change, &mut self.world))
        {
            return;
        }
        self.world.on_change(link, peer, change);
    }

    fn on_frame(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &mut self.cluster
            && cluster.takes_frame(cx, (number, kind, body), &mut self.world)?
        {
            return Some(());
        }
        self.world.on_frame(cx, number, kind, body)
    }

    fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.world.on_acks(link, acks);
        #[cfg(feature = "cluster")]
        self.cluster.iter_mut().for_each(|it| it.on_acks(link, acks));
    }

    fn write_control(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        self.world.write_control(cx, packet);
        #[cfg(feature = "cluster")]
        self.cluster.iter_mut().for_each(|it| it.write(cx.link, &self.world, packet));
    }

    fn write_motion(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        self.world.write_motion(cx, packet);
    }

    fn write_piggyback(&mut self, cx: &PacketContext<'_>, packet: &mut Packet<'_>) {
        self.world.write_piggyback(cx, packet);
    }
}

impl Protocol for Whole<'_> {
    fn set_wall(&mut self, wall: Instant) {
        self.world.schedule.wall = wall;
    }

    fn run_timers(&mut self, now: Instant, router: &mut Router<'_>) {
        #[cfg(feature = "cluster")]
        self.cluster.iter_mut().for_each(|it| it.hear(now, &mut self.world, router));
        if self.world.sweep(now, router) {
            #[cfg(feature = "cluster")]
            self.cluster.iter_mut().for_each(|it| it.sweep(now, &mut self.world, router));
            self.world.fan_out();
        }
        self.world.wake_links(now, router);
    }

    fn next_timer(&self) -> Instant {
        let is_idle = self.world.clients.is_empty() && !self.world.is_spread();
        if is_idle { Instant::NEVER } else { self.world.schedule.timers.next() }
    }

    fn receive(&mut self, now: Instant, router: &mut Router<'_>, from: Address, datagram: &[u8]) {
        self.world.warm_for_datagram(router, datagram);
        #[cfg(feature = "cluster")]
        self.check_lease(now, router);
        #[cfg(feature = "cluster")]
        if let ([crate::wire::Plain::BACKBONE, inner @ ..], Some(cluster)) = (datagram, &mut self.cluster) {
            router.count_received(datagram, true);
            return cluster.receive(now, from, inner, &mut self.world);
        }
        router.receive(now, from, datagram, self);
    }

    fn poll_freely(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
        router.line_up(now);
        self.world.look_ahead(now, router);
        router.poll(now, out, self)
    }

    /// Other servers come first, since each stands for many clients.
    #[cfg(feature = "cluster")]
    fn poll(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
        use Polled::{Idle, Transmit};
        match self.cluster.as_mut().map_or(Idle(Instant::NEVER), |it| it.poll(now, out)) {
            Idle(theirs) => match self.poll_freely(now, router, out) {
                Idle(ours) => Idle(ours.min(theirs)),
                polled => polled,
            },
            Transmit(to, len) => router.count_sent(to, len),
            polled => polled,
        }
    }
}
