//! Which part takes each frame, and in which order the parts write a packet.

use super::state::{Phase, State};
use crate::base::{Instant, PeerId, Secret, Span};
use crate::join::JoinFailure;
use crate::ledger::LeaveReason;
use crate::link::{Fates, LinkId, Notice};
use crate::route::{Change, Over, Upper};
use crate::wire::{Kind, Packet, decode, decode_prefix};
use crate::world::frames::read_groups;

/// Each question costs the server an answer, so a world's clock is asked for seldom.
const ASK_TIME_EVERY: Span = Span::millis(1000);

impl State<'_> {
    fn on_status(&mut self, number: u64, body: &[u8]) -> Option<()> {
        let (spared, list) = decode_prefix(body)?;
        let groups = read_groups(list)?;
        if self.status_newest.take(number) {
            (self.groups, self.character.spared, self.reports.pending) = (groups, spared, true);
        }
        Some(())
    }
}

impl Upper for State<'_> {
    fn is_listening(&self) -> bool {
        self.is_member()
    }

    fn leads(&self) -> bool {
        false
    }

    fn key(&self, peer: PeerId) -> Option<Secret> {
        if self.phase == Phase::Calling {
            Some(self.key.clone())
        } else {
            self.contact(peer).map(|it| it.key())
        }
    }

    fn forwards(&mut self, _: Instant, _: LinkId, _: LinkId, _: usize) -> bool {
        false
    }

    fn on_change(&mut self, link: LinkId, peer: PeerId, change: Change) {
        self.prompt();
        match change {
            Change::Closed(_) if Some(link) == self.server => {
                let ending =
                    if self.is_member() { Ok(LeaveReason::Dropped) } else { Err(JoinFailure::NoAnswer) };
                self.doom.get_or_insert(ending);
            }
            Change::Opened { reset } => self.on_opened(link, peer, reset),
            Change::Closed(_) => self.on_closed(peer),
            Change::Progressed => {}
        }
    }

    fn on_dialling(&mut self) {
        self.prompt();
    }

    fn on_frame(&mut self, over: &Over<'_>, number: u64, kind: Kind, body: &[u8]) -> Option<()> {
        match (kind, Some(over.link) == self.server) {
            (Kind::VERDICT, true) => self.on_verdict(over, decode(body)?),
            _ if !self.is_member() => Some(()),
            (Kind::TIME_TELL, true) => {
                self.clock.on_tell(self.wall, body).map(|()| self.clock.wait_if_ahead())
            }
            (Kind::STATUS, true) => self.on_status(number, body),
            (Kind::VIEW, true) => self.on_view(number, body),
            (Kind::UPDATES, true) => self.on_updates(number, body),
            (Kind::CONTACT, true) => self.on_contact(number, body),
            #[cfg(feature = "mixed-phase")]
            (Kind::MOVE, false) => self.on_move(over.peer, body),
            _ => Some(()),
        }
    }

    fn on_fates(&mut self, link: LinkId, fates: &Fates) {
        if Some(link) == self.server {
            self.enter.on_fates(fates);
            self.character.reported.on_fates(fates);
        }
        #[cfg(feature = "mixed-phase")]
        self.on_direct_fates(link, fates);
    }

    fn write_control(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        let entering = matches!(self.phase, Phase::Entering(_)) && self.doom.is_none();
        if Some(over.link) == self.server && entering && self.enter == Notice::Owed {
            self.write_enter(packet);
        }
    }

    fn write_motion(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        if Some(over.link) == self.server {
            self.write_report(over, packet);
        } else {
            #[cfg(feature = "mixed-phase")]
            self.write_direct(over.link, packet);
        }
    }

    fn write_riders(&mut self, over: &Over<'_>, packet: &mut Packet<'_>) {
        if Some(over.link) == self.server && self.is_member() && over.now >= self.ask_time_at {
            self.ask_time_at = over.now + ASK_TIME_EVERY;
            self.clock.write_ask(self.wall, packet);
        }
    }
}
