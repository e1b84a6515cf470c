//! What this server knows of each of its clients because there are other servers.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::directory::Listing;
use super::record::Term;
use crate::base::{Instant, Span};
use crate::link::LinkId;
use crate::world::ClientId;

/// An arrival keeps what its last server showed it for at least this long, since copies may still be on their way here;
/// and for at most this long, however busy its link is.
const SETTLE_WITHIN: [Span; 2] = [Span::millis(1500), Span::millis(5000)];

#[derive(Clone)]
pub(super) struct Seat {
    pub link: LinkId,
    pub stay: Term,
    /// What it must prove, on any server.
    pub identity: Option<[u8; 32]>,
    /// What the other servers were last told.
    listed: Option<Listing>,
    /// When it lost its connection, and when it was admitted on one until it has been shown everything.
    away_since: Option<Instant>,
    settling_since: Option<Instant>,
}

impl Seat {
    pub fn new(link: LinkId, stay: Term, identity: Option<[u8; 32]>) -> Seat {
        Seat { link, stay, identity, listed: None, away_since: None, settling_since: None }
    }

    pub fn listed(&self) -> Option<&Listing> {
        self.listed.as_ref()
    }

    /// True if the others are to be told this.
    pub fn list(&mut self, listing: &Listing) -> bool {
        let is_news = self.listed.as_ref() != Some(listing);
        is_news.then(|| self.listed = Some(listing.clone())).is_some()
    }

    /// For how long it has been away, given that it is now.
    pub fn away_for(&mut self, now: Instant) -> Span {
        now.since(*self.away_since.get_or_insert(now))
    }

    pub fn on_admitted(&mut self, now: Instant) {
        (self.away_since, self.settling_since) = (None, Some(now));
    }

    /// Whether it has been shown all that it is to see, given whether any of its rows `is_pending`.
    pub fn is_complete(&mut self, now: Instant, is_pending: bool) -> bool {
        self.settling_since.take_if(|&mut since| now >= since + SETTLE_WITHIN[usize::from(is_pending)]);
        self.settling_since.is_none()
    }
}

#[derive(Clone, Default)]
pub(super) struct Seats(BTreeMap<ClientId, Seat>);

impl Seats {
    pub fn get(&self, client: ClientId) -> Option<&Seat> {
        self.0.get(&client)
    }

    pub fn get_mut(&mut self, client: ClientId) -> Option<&mut Seat> {
        self.0.get_mut(&client)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clients(&self) -> Vec<ClientId> {
        self.0.keys().copied().collect()
    }

    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.0.values().filter_map(Seat::listed)
    }

    pub fn insert(&mut self, client: ClientId, seat: Seat) {
        self.0.insert(client, seat);
    }

    pub fn remove(&mut self, client: ClientId) -> Option<Seat> {
        self.0.remove(&client)
    }
}
