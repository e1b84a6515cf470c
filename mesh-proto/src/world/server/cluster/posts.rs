//! What a game sends to clients and entities wherever they are. Each gets it once, even as it changes server.
//!
//! A server numbers its posts and tells all the others, which give each to those that they keep. Whoever changes server
//! takes along how far its last had [`Heard`]. The next makes up for what it has had beyond that, and skips the rest.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::sync::Arc;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::keys::{ServerId, Traveller};
use crate::base::{Instant, SessionTime, Span};
use crate::ledger::EntityId;
use crate::link::Channel;
use crate::world::ClientId;

/// Posts are kept for so long, up to this weight, which is how far one server may be ahead of another.
const KEEP_FOR: Span = Span::millis(10_000);
const MOST_KEPT: usize = 16 << 20;
/// How far another server's clock may be behind ours.
const CLOCKS_WITHIN: Span = Span::millis(250);
/// What has been heard from a dead server, or by an arrival, matters for no longer than this.
const REMEMBER_FOR: Span = Span::millis(30_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::world::server) enum Addressee {
    All,
    Group(u32),
    Viewers(EntityId),
    One(Traveller),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::world::server) enum Deed {
    Send(Channel),
    Join(u32),
    Part(u32),
    Kick,
    Tell,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Post {
    pub number: u64,
    pub at: SessionTime,
    pub to: Addressee,
    pub deed: Deed,
    pub bytes: Vec<u8>,
}

impl Post {
    pub fn is_reliable(&self) -> bool {
        !matches!(self.deed, Deed::Send(Channel::Unreliable | Channel::Latest(_)))
    }

    /// About the memory that it takes.
    pub fn weight(&self) -> usize {
        self.bytes.len() + 64
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Heard {
    /// The number of the latest post from each server.
    latest: BTreeMap<ServerId, u64>,
    /// Nothing from before this is owed. One that has joined or been restored may have had it in an earlier life.
    since: SessionTime,
}

impl Heard {
    fn raise(&mut self, origin: ServerId, number: u64) {
        let latest = self.latest.entry(origin).or_default();
        *latest = number.max(*latest);
    }

    fn covers(&self, origin: ServerId, post: &Post) -> bool {
        post.at < self.since || self.latest.get(&origin).is_some_and(|&latest| post.number <= latest)
    }
}

#[derive(Clone, Default)]
pub(super) struct Posts {
    heard: Heard,
    kept: VecDeque<(Instant, ServerId, Arc<Post>)>,
    weight: usize,
    /// The latest that are no longer kept.
    dropped: Heard,
    /// What recent arrivals had heard, and when that is forgotten; and when each dead server is.
    arrivals: BTreeMap<Traveller, (Heard, Instant)>,
    dead: Vec<(ServerId, Instant)>,
}

impl Posts {
    pub fn latest(&self, origin: ServerId) -> u64 {
        self.heard.latest.get(&origin).copied().unwrap_or(0)
    }

    /// A server has told us all that it will of its posts up to this one.
    pub fn on_heard(&mut self, origin: ServerId, number: u64) {
        self.heard.raise(origin, number);
    }

    pub fn on_post(&mut self, now: Instant, origin: ServerId, post: &Arc<Post>) {
        self.heard.raise(origin, post.number);
        if post.is_reliable() {
            self.weight += post.weight();
            self.kept.push_back((now, origin, post.clone()));
            self.drop_old(now);
        }
    }

    /// Those of one server that are still kept, for a server that is new and may be handed those they are for.
    pub fn kept_from(&self, origin: ServerId) -> impl Iterator<Item = &Post> {
        self.kept.iter().filter(move |it| it.1 == origin).map(|(.., post)| &**post)
    }

    /// Whether it had this post before it came.
    pub fn has_had(&self, who: Traveller, origin: ServerId, post: &Post) -> bool {
        self.arrivals.get(&who).is_some_and(|(heard, _)| heard.covers(origin, post))
    }

    pub fn heard_by(&self, who: Traveller) -> Heard {
        let mut heard = self.arrivals.get(&who).map(|(heard, _)| heard.clone()).unwrap_or_default();
        self.heard.latest.iter().for_each(|(&origin, &number)| heard.raise(origin, number));
        heard
    }

    /// The posts that an arrival may have missed, and whether there were others that are no longer kept.
    pub fn missed_by(&self, heard: &Heard) -> (Vec<Arc<Post>>, bool) {
        let missed = self.kept.iter().filter(|(_, origin, post)| !heard.covers(*origin, post));
        let is_lost =
            heard.latest.iter().any(|(origin, number)| self.dropped.latest.get(origin) > Some(number));
        (missed.map(|(.., post)| post.clone()).collect(), is_lost)
    }

    pub fn on_arrival(&mut self, now: Instant, who: Traveller, heard: Heard) {
        self.arrivals.insert(who, (heard, now + REMEMBER_FOR));
    }

    /// It has joined, has been restored, or has been told that messages may be lost.
    pub fn on_fresh_start(&mut self, now: Instant, who: Traveller, time: SessionTime) {
        // A dead server may have given it posts that we never had, and that its next server has.
        let latest = self.dead.iter().map(|&(server, _)| (server, u64::MAX)).collect();
        self.on_arrival(now, who, Heard { latest, since: time - CLOCKS_WITHIN });
    }

    pub fn on_death(&mut self, now: Instant, server: ServerId) {
        self.dead.push((server, now + REMEMBER_FOR));
    }

    fn drop_old(&mut self, now: Instant) {
        while let Some((at, origin, post)) = self.kept.front()
            && (now >= *at + KEEP_FOR || self.weight > MOST_KEPT)
        {
            self.weight -= post.weight();
            self.dropped.raise(*origin, post.number);
            self.kept.pop_front();
        }
    }

    pub fn trim(&mut self, now: Instant) {
        self.drop_old(now);
        self.arrivals.retain(|_, &mut (_, until)| now < until);
        for (server, _) in self.dead.extract_if(.., |&mut (_, until)| now >= until) {
            self.heard.latest.remove(&server);
            self.dropped.latest.remove(&server);
        }
    }
}

impl Addressee {
    pub fn client(client: ClientId) -> Addressee {
        Addressee::One(Traveller::Client(client))
    }
}
