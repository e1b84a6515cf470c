//! Where a server's links and timers reach its [`Cluster`].

use super::{Cluster, ClusterState};
use crate::base::{Address, Instant};
use crate::engine::Timer;
use crate::ledger::LeaveReason;
use crate::link::{AckReport, LinkId};
use crate::membership::JoinFailure;
use crate::route::{Change, Closing, PacketContext, Polled, Router};
use crate::wire::{Kind, Level, Packet, decode};
use crate::world::frames::Resume;
use crate::world::server::clients::Stage;
use crate::world::server::state::State;

impl State<'_> {
    /// Lends the cluster, if there is one, together with the rest.
    pub fn with_cluster<T>(&mut self, work: impl FnOnce(&mut Cluster, &mut Self) -> T) -> Option<T> {
        let mut cluster = self.cluster.take()?;
        let outcome = work(&mut cluster, self);
        self.cluster = Some(cluster);
        Some(outcome)
    }

    /// Until it first serves, callers are left to call again.
    pub fn cluster_listens(&self) -> bool {
        self.cluster.as_ref().is_none_or(|it| match it.state {
            ClusterState::Serving | ClusterState::Suspended => true,
            ClusterState::Draining => it.shift.is_some(),
            _ => false,
        })
    }

    /// A connection has opened or closed. True if its client stays a member, and may resume on the next.
    pub fn outlives_connection(&mut self, link: LinkId, change: Change) -> bool {
        let Some(cluster) = &mut self.cluster else { return false };
        cluster.front.guides.reset(link);
        let has_left = change == Change::Closed(Closing::ByPeer) && self.clients.get(link).is_settled();
        (self.clients.is_member(link) && !has_left).then(|| self.clients.set_away(link)).is_some()
    }

    /// A client asks to begin a stay. True if it is not to be this server's game that decides.
    pub fn diverts(&mut self, cx: &PacketContext<'_>) -> bool {
        let Some(state) = self.cluster.as_ref().map(|it| it.state) else { return false };
        if self.clients.get(cx.link).visit.is_away && self.clients.is_member(cx.link) {
            self.remove(cx.link, LeaveReason::Rebooted);
            self.clients.on_connection(cx.link, Some(cx.peer), LeaveReason::Rebooted);
        }
        if self.clients.get(cx.link).stage != Stage::Linked {
            return true;
        }
        self.unmate(cx.link);
        if cx.level < Level::TWO {
            self.clients.decide(cx.now, cx.link, Stage::Refused(JoinFailure::WrongVersion), &[], &mut self.pacer);
        } else if state == ClusterState::Serving && self.clients.has_seat_for(cx.link) {
            return false;
        } else {
            self.on_asked(cx, None);
        }
        true
    }

    fn on_asked(&mut self, cx: &PacketContext<'_>, resume: Option<Resume>) {
        if let Some(cluster) = self.cluster.as_mut().filter(|_| self.clients.on_asking(cx.link)) {
            cluster.front.guides.on_asked(cx.now, cx.link, resume);
        }
    }

    pub fn on_roaming(&mut self, cx: &PacketContext<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        match (kind, &mut self.cluster) {
            (_, None) => {}
            (Kind::RESUME, _) => self.on_asked(cx, Some(decode(body)?)),
            (_, Some(cluster)) => cluster.front.guides.on_progress(cx.link, number, decode(body)?),
        }
        Some(())
    }

    pub fn on_guide_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.cluster.iter_mut().for_each(|it| it.front.guides.on_acks(link, acks));
    }

    /// A member only takes it once it knows that it is one.
    pub fn write_guide(&mut self, link: LinkId, packet: &mut Packet<'_>) {
        let client = self.clients.get(link);
        let is_ready = client.stage != Stage::Member || client.is_settled() || client.visit.is_away;
        self.cluster.iter_mut().filter(|_| is_ready).for_each(|it| it.front.guides.write(link, packet));
    }

    /// True if the client on link `to` is another server's.
    pub fn relay_elsewhere(&mut self, now: Instant, (from, to): (LinkId, LinkId), datagram: &[u8]) -> bool {
        let is_mate = self.clients.get(to).visit.is_mate;
        let Some(shift) = self.cluster.as_mut().and_then(|it| it.shift.as_mut()).filter(|_| is_mate) else { return false };
        if self.contacts.relays(now, from, to, datagram.len()) {
            shift.relay(self.clients.get(from).id, self.clients.get(to).id, datagram);
        }
        true
    }

    pub fn receive_backbone(&mut self, now: Instant, from: Address, datagram: &[u8]) -> Option<()> {
        self.cluster.as_mut()?.shift.as_mut()?.backbone().receive(now, from, datagram);
        self.schedule.timers.fire(Timer::Control);
        Some(())
    }

    pub fn poll_backbone(&mut self, now: Instant, router: &mut Router<'_>, out: &mut [u8]) -> Polled {
        match self.cluster.as_mut().and_then(|it| it.shift.as_mut()).map(|it| it.backbone().poll(now, out)) {
            Some(Polled::Transmit(to, len)) => router.count_sent(to, len),
            polled => polled.unwrap_or(Polled::Idle(Instant::NEVER)),
        }
    }

    /// Comes before any datagram, timer or event, so that nothing is done under a lease that has lapsed.
    pub fn check_lease(&mut self, now: Instant, router: &mut Router<'_>) {
        if self.cluster.as_ref().is_some_and(|it| it.has_lapsed(self.schedule.wall)) {
            self.with_cluster(|cluster, world| cluster.end_if_lapsed(now, world, router));
        }
    }

    pub fn run_cluster_timers(&mut self, now: Instant, router: &mut Router<'_>) {
        self.check_lease(now, router);
        if self.schedule.timers.take(Timer::Control, now) {
            self.with_cluster(|cluster, world| cluster.hear(now, world, router));
        }
    }
}
