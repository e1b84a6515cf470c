//! What a server's links have to do with its [`Cluster`].

use super::context::Cx;
use super::{Cluster, ClusterState};
use crate::base::{Address, Instant};
use crate::engine::Timer;
use crate::ledger::LeaveReason;
use crate::link::{AckReport, LinkId};
use crate::membership::JoinFailure;
use crate::route::{Change, Closing, PacketContext, Polled, Router};
use crate::wire::{Kind, Level, Packet, decode};
use crate::world::ServerEvent;
use crate::world::frames::Resume;
use crate::world::server::clients::Stage;
use crate::world::server::state::State;

impl Cluster {
    /// Until it first serves, callers are left to call again.
    pub fn is_listening(&self) -> bool {
        match self.state {
            ClusterState::Serving | ClusterState::Suspended => true,
            ClusterState::Draining => self.shift.is_some(),
            _ => false,
        }
    }

    #[cfg(feature = "identity")]
    pub fn allows(&self, peer: crate::base::PeerId, identity: [u8; 32], world: &State<'_>) -> bool {
        self.shift.as_ref().is_none_or(|it| it.allows(crate::world::ClientId::of(peer), identity, world))
    }

    /// A connection has opened or closed. True if its client stays a member, and may resume on the next.
    pub fn keeps_member(&mut self, link: LinkId, change: Change, world: &mut State<'_>) -> bool {
        self.front.guides.reset(link);
        let has_left = change == Change::Closed(Closing::ByPeer) && world.clients.get(link).is_settled();
        (world.clients.is_member(link) && !has_left).then(|| world.clients.set_away(link)).is_some()
    }

    /// Whether a frame has been dealt with here; `None` if it is malformed.
    pub fn takes_frame(
        &mut self,
        cx: &PacketContext<'_>,
        (number, kind, body): (u64, Kind, &[u8]),
        world: &mut State<'_>,
    ) -> Option<bool> {
        match kind {
            Kind::ENTER => return Some(self.diverts(cx, world)),
            Kind::RESUME => self.on_asked(cx, Some(decode(body)?), world),
            Kind::SWITCHED => self.front.guides.on_progress(cx.link, number, decode(body)?),
            _ => return Some(false),
        }
        Some(true)
    }

    /// A client asks to begin a stay. True if it is not for this server's game to decide.
    fn diverts(&mut self, cx: &PacketContext<'_>, world: &mut State<'_>) -> bool {
        if world.clients.get(cx.link).visit.is_away && world.clients.is_member(cx.link) {
            world.remove(cx.link, LeaveReason::Rebooted);
            world.clients.on_connection(cx.link, Some(cx.peer), LeaveReason::Rebooted);
        }
        if world.clients.get(cx.link).stage != Stage::Linked {
            return true;
        }
        world.unmate(cx.link);
        if cx.level < Level::TWO {
            world.clients.decide(
                cx.now,
                cx.link,
                Stage::Refused(JoinFailure::WrongVersion),
                &[],
                &mut world.pacer,
            );
        } else if self.state == ClusterState::Serving && world.clients.has_seat_for(cx.link) {
            return false;
        } else {
            self.on_asked(cx, None, world);
        }
        true
    }

    fn on_asked(&mut self, cx: &PacketContext<'_>, resume: Option<Resume>, world: &mut State<'_>) {
        if world.clients.on_asking(cx.link) {
            self.front.guides.on_asked(cx.now, cx.link, resume);
        } else if world.clients.is_member(cx.link)
            && resume.is_some_and(|it| it.has_lost_messages)
            && self.front.guides.on_loss(cx.link)
        {
            self.front.notices.push(ServerEvent::MessagesLost { client: world.clients.get(cx.link).id });
        }
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.front.guides.on_acks(link, acks);
    }

    /// A member only takes its guide once it knows that it is one.
    pub fn write(&mut self, link: LinkId, world: &State<'_>, packet: &mut Packet<'_>) {
        let client = world.clients.get(link);
        (client.stage != Stage::Member || client.is_settled() || client.visit.is_away)
            .then(|| self.front.guides.write(link, packet));
    }

    /// True if the client on link `to` is another server's.
    pub fn relays(
        &mut self,
        now: Instant,
        (from, to): (LinkId, LinkId),
        datagram: &[u8],
        world: &mut State<'_>,
    ) -> bool {
        let Some(shift) = self.shift.as_mut().filter(|_| world.clients.get(to).visit.is_mate) else {
            return false;
        };
        if world.contacts.relays(now, from, to, datagram.len()) {
            shift.relay(world.clients.get(from).id, world.clients.get(to).id, datagram);
        }
        true
    }

    /// Takes a datagram from another server.
    pub fn receive(&mut self, now: Instant, from: Address, datagram: &[u8], world: &mut State<'_>) {
        self.shift.iter_mut().for_each(|it| it.backbone().receive(now, from, datagram));
        world.schedule.timers.fire(Timer::Control);
    }

    /// Takes in what those datagrams said. It comes before any other timer.
    pub fn hear(&mut self, now: Instant, world: &mut State<'_>, router: &mut Router<'_>) {
        self.end_if_lapsed(now, world, router);
        if world.schedule.timers.take(Timer::Control, now) {
            self.shift
                .iter_mut()
                .for_each(|it| it.hear(&mut Cx { now, world, router, front: &mut self.front }));
        }
    }

    pub fn poll(&mut self, now: Instant, out: &mut [u8]) -> Polled {
        self.shift.as_mut().map_or(Polled::Idle(Instant::NEVER), |it| it.backbone().poll(now, out))
    }
}
