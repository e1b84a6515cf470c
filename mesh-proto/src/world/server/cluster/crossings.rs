//! How far each handover has got, at the server that gives and at the one that takes.
//!
//! The giver offers it, and writes the taker's name in its checkpoint. The taker sets room aside, and agrees once a client
//! has linked to it. The client is then told to switch, and says when the giver has all of its messages. Only then, and
//! once its game has read those, does the giver let go. Until that moment it serves as if nothing were happening, so
//! neither a slow store nor a slow link is noticed.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::keys::{ServerId, Traveller};
use super::news::Attempt;
use super::record::Term;
use crate::base::{Instant, Span};
use crate::interest::Point;

/// The most that a server gives at once.
const MOST: usize = 256;
/// An offer that has not led to a switch by then is withdrawn, and the next is made no sooner than this.
const PATIENCE: Span = Span::millis(5000);
const REST: Span = Span::millis(1000);
/// A client that has not said by then that it has switched stays, and does not hold up the crossings of others.
const SWITCH_WITHIN: Span = Span::millis(20_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Offered,
    Agreed,
    /// The client may be sending to the taker, so that giving up would lose messages.
    Switched,
}

#[derive(Clone, Copy)]
pub(super) struct Crossing {
    pub to: ServerId,
    pub attempt: Attempt,
    pub stage: Stage,
    began: Instant,
}

impl Crossing {
    pub fn is_overdue(&self, now: Instant, has_switched: bool) -> bool {
        !has_switched
            && now >= self.began + if self.stage == Stage::Switched { SWITCH_WITHIN } else { PATIENCE }
    }
}

#[derive(Clone, Default)]
pub(super) struct Crossings {
    under_way: BTreeMap<Traveller, Crossing>,
    resting: BTreeMap<Traveller, Instant>,
    attempts: u32,
}

impl Crossings {
    pub fn get(&self, who: Traveller) -> Option<Crossing> {
        self.under_way.get(&who).copied()
    }

    pub fn all(&self) -> Vec<(Traveller, Crossing)> {
        self.under_way.iter().map(|(&who, &crossing)| (who, crossing)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.under_way.is_empty()
    }

    /// `None` if it is crossing already, or must wait.
    pub fn begin(&mut self, now: Instant, who: Traveller, to: ServerId) -> Option<Attempt> {
        if self.under_way.len() >= MOST
            || self.under_way.contains_key(&who)
            || self.resting.contains_key(&who)
        {
            return None;
        }
        self.attempts = self.attempts.wrapping_add(1);
        let attempt = Attempt(self.attempts);
        self.under_way.insert(who, Crossing { to, attempt, stage: Stage::Offered, began: now });
        Some(attempt)
    }

    pub fn advance(&mut self, who: Traveller, stage: Stage) {
        self.under_way.entry(who).and_modify(|it| it.stage = stage);
    }

    pub fn finish(&mut self, who: Traveller) {
        self.under_way.remove(&who);
    }

    pub fn give_up(&mut self, now: Instant, who: Traveller) -> Option<Crossing> {
        self.under_way.remove(&who).inspect(|_| _ = self.resting.insert(who, now + REST))
    }

    pub fn trim(&mut self, now: Instant) {
        self.resting.retain(|_, &mut until| now < until);
    }
}

/// An offer for which a row, and for a client a seat, has been set aside.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub attempt: Attempt,
    /// A client's stay, and where it looks from.
    pub client: Option<(Term, Option<Point>)>,
    pub since: Instant,
    pub is_agreed: bool,
}

/// By traveller first, since two servers' offers of one may overlap.
#[derive(Clone, Default)]
pub(super) struct Offers(BTreeMap<Traveller, Vec<(ServerId, Offer)>>);

impl Offers {
    pub fn all(&self) -> impl Iterator<Item = (Traveller, ServerId, Offer)> {
        self.0.iter().flat_map(|(&who, offers)| offers.iter().map(move |&(from, offer)| (who, from, offer)))
    }

    pub fn has(&self, who: Traveller) -> bool {
        self.0.contains_key(&who)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, who: Traveller, from: ServerId) -> Option<Offer> {
        let offers = self.0.get_mut(&who)?;
        let (_, offer) = offers.swap_remove(offers.iter().position(|&(server, _)| server == from)?);
        offers.is_empty().then(|| self.0.remove(&who));
        Some(offer)
    }

    pub fn insert(&mut self, who: Traveller, from: ServerId, offer: Offer) {
        self.take(who, from);
        self.0.entry(who).or_default().push((from, offer));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crossing_is_overdue_unless_its_client_says_in_time_that_it_has_switched() {
        let (to, began) = (ServerId::from_random([1; 8]), Instant::ZERO);
        let is_overdue = |stage, millis, has_switched| {
            Crossing { to, attempt: Attempt(1), stage, began }
                .is_overdue(Instant::from_millis(millis), has_switched)
        };
        assert_eq!([4999, 5000].map(|at| is_overdue(Stage::Agreed, at, false)), [false, true]);
        assert_eq!([19_999, 20_000].map(|at| is_overdue(Stage::Switched, at, false)), [false, true]);
        assert!(!is_overdue(Stage::Switched, 60_000, true));
    }
}
