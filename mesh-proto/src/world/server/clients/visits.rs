//! Clients that come from other servers, go to them, or are there.

use super::{Client, Clients, Stage};
use crate::link::{Delivery, LinkId};
use crate::world::ClientId;
use crate::world::frames::ClientLimits;
use crate::world::server::visit::Visit;

impl Client {
    /// Whether the game knows nothing of whoever is on this link, and is owed no word of it.
    pub fn is_spare(&self) -> bool {
        self.left.is_none()
            && matches!(self.stage, Stage::Vacant | Stage::Linked | Stage::Asking | Stage::Departed)
    }
}

impl Clients<'_> {
    pub fn free_seats(&self) -> usize {
        self.free_seats
    }

    pub fn has_seat_for(&self, link: LinkId) -> bool {
        self.free_seats > 0 || self.get(link).seated
    }

    /// Sets a free seat aside, or frees it again.
    pub fn set_aside(&mut self, on: bool) {
        self.free_seats = if on { self.free_seats - 1 } else { self.free_seats + 1 };
    }

    pub fn granted(&self, link: LinkId) -> ClientLimits {
        self.get(link).granted
    }

    pub fn begin_stay(&mut self, link: LinkId, stay: u64) {
        self.rows[link.index()].visit = Visit { stay, ..Visit::default() };
    }

    pub fn set_away(&mut self, link: LinkId) {
        let client = &mut self.rows[link.index()];
        (client.visit.is_away, client.verdict) = (true, Delivery::Acked);
    }

    /// A client asks to be let in or sent on. False if it has had its answer.
    pub fn on_asking(&mut self, link: LinkId) -> bool {
        let client = &mut self.rows[link.index()];
        (client.stage == Stage::Linked).then(|| client.stage = Stage::Asking);
        client.stage == Stage::Asking || (client.stage == Stage::Member && client.visit.is_away)
    }

    /// Gives a free seat to a client of another server's, which is away until [`Self::readmit`].
    pub fn arrive(&mut self, link: LinkId, (id, stay): (ClientId, u64), granted: ClientLimits) {
        let Client { stage, address, .. } = *self.get(link);
        (self.linked, self.free_seats) =
            (self.linked + usize::from(stage == Stage::Vacant), self.free_seats - 1);
        let visit = Visit { stay, is_away: true, ..Visit::default() };
        self.rows[link.index()] =
            Client { id, stage: Stage::Member, seated: true, granted, address, visit, ..Client::default() };
    }

    pub fn readmit(&mut self, link: LinkId, has_lost_messages: bool) {
        let client = &mut self.rows[link.index()];
        (client.visit.is_away, client.visit.resumed, client.verdict) =
            (false, Some(has_lost_messages), Delivery::Pending);
    }

    /// A member is now another server's, and a mate here.
    pub fn depart(&mut self, link: LinkId) {
        let client = &mut self.rows[link.index()];
        (client.stage, client.seated, client.verdict) = (Stage::Departed, false, Delivery::Acked);
        (client.visit.is_away, client.visit.is_mate) = (false, true);
        self.free_seats += 1;
    }

    pub fn make_mate(&mut self, link: LinkId, id: ClientId, stay: u64) {
        (self.rows[link.index()].id, self.rows[link.index()].visit) =
            (id, Visit { stay, is_mate: true, ..Visit::default() });
    }

    /// Whether it was a mate, which it no longer is.
    pub fn take_mate(&mut self, link: LinkId) -> bool {
        core::mem::take(&mut self.rows[link.index()].visit.is_mate)
    }
}
