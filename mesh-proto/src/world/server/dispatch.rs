//! Which part takes each frame, and in which order the parts write a packet.

use super::state::{Stage, State};
use crate::base::{Instant, Key, PeerId, Secret};
use crate::ledger::LeaveReason;
use crate::link::{Fates, LinkId, Notice};
use crate::route::{Change, Closing, Over, Upper};
use crate::wire::{Kind, Packet, decode};
use crate::world::ClientId;
use crate::world::frames::put_with_groups;

impl Upper for State<'_> {
    fn is_listening(&self) -> bool {
        self.closes_at.is_none()
    }

    fn leads(&self) -> bool {
        false
    }

    fn key(&self, peer: PeerId) -> Option<Secret> {
        Some(self.key.clone().map_or(Secret::default(), |key| ClientId::of(peer).key(&Key(key)).0))
    }

    fn forwards(&mut self, now: Instant, from: LinkId, to: LinkId, len: usize) -> bool {
        self.relays(now, from, to, len)
    }

    fn on_change(&mut self, link: LinkId, peer: PeerId, change: Change) {
        match change {
            Change::Progressed => {}
            Change::Opened { .. } => self.on_line(link, Some(peer), LeaveReason::Rebooted),
            Change::Closed(Closing::ByPeer) => self.on_line(link, None, LeaveReason::Left),
            Change::Closed(_) => self.on_line(link, None, LeaveReason::Dropped),
        }
    }

    fn on_dialling(&mut self) {}

    #[cfg_attr(not(feature = "mixed-phase"), allow(unused_variables))]
    fn on_frame(&mut self, over: &Over<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        let client = &mut self.clients[over.link.index()];
        match kind {
            Kind::ENTER => self.on_enter(over, &decode(body)?),
            _ if client.stage != Stage::Member => {}
            Kind::TIME_ASK => self.clock.on_ask(self.wall, &mut client.asked, body)?,
            Kind::MOVE => self.on_move(over.link, body)?,
            #[cfg(feature = "mixed-phase")]
            Kind::SERVING => self.on_serving(over.link, number, decode(body)?),
            _ => {}
        }
        Some(())
    }

    fn on_fates(&mut self, link: LinkId, fates: &Fates) {
        let client = &mut self.clients[link.index()];
        client.verdict.on_fates(fates);
        client.status.on_fates(fates);
        if client.telling {
            self.on_view_fates(link, fates);
            self.contacts_of(link).for_each(|at| self.contacts[at].on_fates(fates));
        }
        if fates.lost != 0 {
            self.repair_updates(link, fates);
        }
    }

    fn write_control(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        let (link, at) = (over.link, over.link.index());
        if self.clients[at].verdict == Notice::Owed {
            self.write_verdict(link, packet);
        } else if self.clients[at].is_settled()
            && self.clients[at].status == Notice::Owed
            && over.responsive
            && put_with_groups(packet, Kind::STATUS, &self.clients[at].spared, self.groups_of(link))
        {
            self.clients[at].status.sent(packet);
        }
    }

    fn write_motion(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        self.write_sights(over.now, over.link, packet);
    }

    fn write_riders(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        self.clock.write_tell(self.wall, &mut self.clients[over.link.index()].asked, packet);
        self.charge_for_bare(over.now, over.link, packet);
    }
}
