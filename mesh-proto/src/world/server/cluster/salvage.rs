//! Finding the checkpoints of what no living server has, and making some of them ours.
//!
//! A checkpoint names its keeper and perhaps a partner, and only those two can have it. While both live it is theirs. If
//! one does, that one knows whether it has it. If neither does, anyone may move it under its own name, and one succeeds.
//!
//! A search first goes through the keys of the dead, and then through our own, of which it restores what we lack.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::keys::{self, CHECKPOINTS, ServerId, Traveller};
use super::map::Map;
use super::record::{Checkpoint, stored};
use super::store::{Change, Condition, Entry, Request};
use crate::base::{Instant, Span};

/// Moving one takes two changes.
const PAGE: u32 = 60;
/// How soon what was left to others, or found no room, is looked for again.
const AGAIN_AFTER: Span = Span::millis(700);
/// A server may have come and gone between two looks at the map.
const ROUTINE: Span = Span::millis(10_000);

#[derive(Clone, Debug)]
enum Search {
    Resting,
    /// Each goes on from this key.
    Dead(String),
    Own(String),
}

#[derive(Clone)]
pub(super) struct Salvage {
    me: ServerId,
    search: Search,
    search_at: Instant,
    /// Whether there may be something under our name that we do not have.
    doubts_own: bool,
    /// Whether this search leaves to each server its share, and whether the next will.
    is_sharing: bool,
    will_share: bool,
    /// Where the last read would have stopped, if there had been no limit.
    read_to: String,
    claim: (Vec<Condition>, Vec<Change>),
    /// How many this search has claimed, and how many of them are clients.
    claimed: (usize, usize),
    has_passed_over: bool,
}

impl Salvage {
    pub fn new(me: ServerId) -> Self {
        let (search, read_to, claim) = (Search::Resting, String::new(), Default::default());
        Salvage {
            me,
            search,
            search_at: Instant::ZERO,
            doubts_own: false,
            is_sharing: true,
            will_share: true,
            read_to,
            claim,
            claimed: (0, 0),
            has_passed_over: false,
        }
    }

    pub fn is_sharing(&self) -> bool {
        self.is_sharing
    }

    pub fn is_searching_own(&self) -> bool {
        matches!(self.search, Search::Own(_))
    }

    /// Whether there are checkpoints that have yet to be restored.
    pub fn is_finding(&self) -> bool {
        self.has_passed_over || (self.claimed.0 > 0 && !matches!(self.search, Search::Resting))
    }

    pub fn on_death(&mut self) {
        (self.search_at, self.doubts_own, self.will_share) = (Instant::ZERO, true, true);
    }

    /// Something has been passed over, under our own name or another's.
    pub fn come_back(&mut self, now: Instant) {
        self.search_at = self.search_at.min(now + AGAIN_AFTER);
        self.doubts_own |= self.is_searching_own();
        self.has_passed_over = true;
    }

    /// The write that moves the last page's share under our name.
    pub fn take_claim(&mut self) -> Option<(Vec<Condition>, Vec<Change>)> {
        let claim = Some(core::mem::take(&mut self.claim)).filter(|(_, changes)| !changes.is_empty())?;
        self.doubts_own = true;
        Some(claim)
    }

    /// Another has taken some of them first.
    pub fn on_claim_failed(&mut self) {
        self.search_at = Instant::ZERO;
    }

    /// Adds a checkpoint to that write, unless with those before it it would be more than our free rows and seats.
    pub fn claim(
        &mut self,
        entry: &Entry,
        name: Traveller,
        checkpoint: Checkpoint,
        (rows, seats): (usize, usize),
    ) -> bool {
        let claimed = (self.claimed.0 + 1, self.claimed.1 + usize::from(checkpoint.record.client.is_some()));
        // Two servers may each have left one of a client with no character.
        let is_repeat = self
            .claim
            .1
            .iter()
            .any(|change| matches!(change, Change::Put(key, ..) if *key == name.key(self.me)));
        if is_repeat || claimed.0 > rows || claimed.1 > seats {
            return false;
        }
        self.claimed = claimed;
        self.claim.0.push(Condition::Revision(entry.key.clone(), entry.revision));
        self.claim.1.push(Change::Delete(entry.key.clone()));
        self.claim.1.push(Change::Put(
            name.key(self.me),
            stored(&Checkpoint { partner: None, ..checkpoint }),
            None,
        ));
        true
    }

    pub fn next_read(&mut self, now: Instant, map: &Map) -> Option<Request> {
        if matches!(self.search, Search::Resting) && now >= self.search_at {
            (self.search, self.search_at) = (Search::Dead(CHECKPOINTS.into()), now + ROUTINE);
            (self.is_sharing, self.claimed) = (core::mem::take(&mut self.will_share), (0, 0));
            self.has_passed_over = false;
        }
        let (from, limit) = match &self.search {
            Search::Resting => return None,
            Search::Dead(from) => {
                let living = map.servers().map(ServerId::checkpoints).find(|start| start >= from);
                self.read_to = living.unwrap_or_else(|| keys::end_of(CHECKPOINTS));
                (from, PAGE)
            }
            Search::Own(from) => {
                self.read_to = keys::end_of(&self.me.checkpoints());
                (from, 8 * PAGE)
            }
        };
        Some(Request::Read { from: from.clone(), to: self.read_to.clone(), limit })
    }

    /// Moves on past a page that has been dealt with.
    pub fn on_page(&mut self, entries: &[Entry]) {
        let is_own = self.is_searching_own();
        let is_full = entries.len() as u32 >= if is_own { 8 * PAGE } else { PAGE };
        self.search = match entries.last().filter(|_| is_full).map(|last| format!("{}!", last.key)) {
            Some(from) if is_own => Search::Own(from),
            Some(from) => Search::Dead(from),
            None if is_own => Search::Resting,
            None if self.read_to != keys::end_of(CHECKPOINTS) => Search::Dead(keys::end_of(&self.read_to)),
            None if core::mem::take(&mut self.doubts_own) || !self.claim.1.is_empty() => {
                Search::Own(self.me.checkpoints())
            }
            None => Search::Resting,
        };
    }
}
