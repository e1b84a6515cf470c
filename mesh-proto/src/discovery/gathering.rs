//! Coming together: settling on a founder, and merging with a better branch.
//!
//! Reconnecting, healing a split, a matchmaking list and a start with no address are one thing:
//! peers of different branches compare ranks, and the lesser joins the greater.

use super::beacon::Beacon;
use crate::base::{Address, Instant, PeerId, Span};
use crate::consensus::Consensus;
use crate::ledger::{BranchId, LeaveReason, Ledger, Rank, Rules, SessionId};
use crate::link::{Handshake, LinkId, LocalPeer, Refusal};
use crate::membership::{
    BranchInfo, BranchStatus, Ending, JoinFailure, Joiner, Lobby, MergeRequest, Neighbours,
};
use crate::route::{CallPurpose, Progress, Router};

/// How long a listed participant is called.
pub(crate) const CALL_PARTICIPANT_FOR: Span = Span::millis(30_000);
/// Participants that have not answered this long after the first did are not waited for.
const STRAGGLERS: Span = Span::millis(2000);
/// The best participant founds the session once it has been the best for this long.
const UNOPPOSED: Span = Span::millis(300);
/// A better seeker that we only know of through others is waited for this long.
const HEARSAY: Span = Span::millis(5000);
/// How long a device listens for beacons before it founds a session.
const LISTEN: Span = Span::millis(1200);
/// How long it waits for its turn at a better session, whose beacons may be replays or may come from out of its own range.
const QUEUE: Span = Span::millis(15_000);
const RETRY_SOON: Span = Span::millis(300);
const RETRY_LATER: Span = Span::millis(5000);

/// How a peer that is in no session is getting into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Search {
    /// Through an address or a room that the game gave.
    Joining,
    /// By looking for others, with no host agreed.
    Seeking,
}

/// What the session is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Wait(Instant),
    /// Found a session, which `age` ranks among others of one member.
    Found {
        age: u32,
    },
    End(Ending),
}

/// Who hears a beacon.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Listener {
    pub ours: BranchInfo,
    /// With one, it may have a seat in a session that is full.
    pub has_device_id: bool,
    /// See [`Hints::calls_back`](super::beacon::Hints::calls_back).
    pub calls_back: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gathering {
    /// Those of a session that we found.
    pub rules: Rules,
    listed: bool,
    /// When our age started, on the caller's clock.
    born_at: Instant,
    search: Option<Search>,
    lobby: Option<Lobby>,
    /// The session that we merged in from.
    former: Option<SessionId>,
    seeking_since: Instant,
    /// Whether a session with room has had us wait for our turn.
    is_queued: bool,
    /// Our age in milliseconds, frozen when we first met another seeker; and when that was.
    met: Option<(u32, Instant)>,
    /// The best seeker that we know of, and since when.
    best: (Rank, Instant),
    /// When a beacon last gave us reason not to found a session.
    deferred_at: Instant,
    /// When a beacon last spoke for our own branch.
    spoken_for_at: Instant,
    called_at: Instant,
    /// Until then we ask nobody to seat us; or only not the branch that has refused, if one has.
    retry_at: Instant,
    refused_by: Option<BranchId>,
    last_failure: Option<JoinFailure>,
    unreported: Option<JoinFailure>,
}

impl Gathering {
    pub fn new(wall: Instant, rules: Rules, listed: bool) -> Self {
        Gathering { rules, listed, born_at: wall, ..Gathering::default() }
    }

    pub fn search(&self) -> Option<Search> {
        self.search
    }

    pub fn start_joining(&mut self) {
        self.search = Some(Search::Joining);
    }

    pub fn start_seeking(&mut self, now: Instant) {
        (self.search, self.seeking_since, self.deferred_at) = (Some(Search::Seeking), now, now);
    }

    /// Enters a named lobby, or else stays in ours, or else enters that of a matchmaking list.
    pub fn enter(&mut self, lobby: Option<Lobby>) {
        self.lobby = lobby.or(self.lobby).or(Some(Lobby::PARTICIPANTS));
    }

    pub fn stop(&mut self) {
        *self = Gathering {
            unreported: self.unreported,
            ..Gathering::new(self.born_at, self.rules, self.listed)
        };
    }

    /// Restarts our age; false if another seeker has been told it already.
    pub fn restart_age(&mut self, wall: Instant) -> bool {
        self.born_at = if self.met.is_none() { wall } else { self.born_at };
        self.met.is_none()
    }

    pub fn on_founded(&mut self) {
        self.search = None;
    }

    /// We have been admitted, from the `former` session if that was another.
    pub fn on_admitted(&mut self, former: Option<SessionId>) {
        (self.search, self.former, self.last_failure) = (None, former.or(self.former), None);
    }

    pub fn has_failure(&self) -> bool {
        self.unreported.is_some()
    }

    /// A failure to merge that the game has not been told of.
    pub fn take_failure(&mut self) -> Option<JoinFailure> {
        self.unreported.take()
    }

    fn seeker_rank(&self, me: PeerId) -> Rank {
        let [a, b, c, d, ..] = me.to_bytes();
        Rank { peak: 0, seniority: self.met.map_or(0, |(age, _)| age), branch: BranchId([a, b, c, d]) }
    }

    /// What we tell peers that are not of our branch.
    pub fn branch_info(&self, me: PeerId, consensus: &Consensus<'_>) -> Option<BranchInfo> {
        let config = &consensus.ledger().config;
        let (status, rank) = match self.search {
            Some(Search::Seeking) => (BranchStatus::Seeking(self.best.0), self.seeker_rank(me)),
            _ if !consensus.is_member() => return None,
            _ if !consensus.is_seated() => (BranchStatus::Adrift, Rank::default()),
            _ if consensus.is_between_branches() => (BranchStatus::Adrift, config.rank),
            _ => (BranchStatus::Settled, config.rank),
        };
        Some(BranchInfo {
            status,
            rank,
            session: config.session,
            former: self.former,
            lobby: self.lobby,
            removal: None,
            level: consensus.ledger().level(),
        })
    }

    /// What our joiner says of the branch that it comes from.
    pub fn merge_request(&self, me: PeerId, consensus: &Consensus<'_>) -> Option<MergeRequest> {
        let BranchInfo { session, rank, .. } =
            self.branch_info(me, consensus).filter(|_| consensus.is_member())?;
        Some(MergeRequest { session, rank, party: consensus.present().len() as u8 })
    }

    fn shuns(&self, now: Instant, rank: Rank) -> bool {
        self.refused_by == Some(rank.branch) && now < self.retry_at
    }

    /// A member of the best branch that we should join.
    pub fn better_branch(
        &self,
        now: Instant,
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        neighbours: &Neighbours<'_>,
    ) -> Option<PeerId> {
        self.best_branch(now, router, consensus, neighbours).map(|(_, id)| id)
    }

    fn best_branch(
        &self,
        now: Instant,
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        neighbours: &Neighbours<'_>,
    ) -> Option<(Rank, PeerId)> {
        let ours =
            self.branch_info(router.local.id, consensus).filter(|_| !consensus.is_between_branches())?;
        let better = |theirs: &&BranchInfo| {
            ours.yields_to(theirs) && theirs.rank.branch != ours.rank.branch && !self.shuns(now, theirs.rank)
        };
        let ranked = neighbours
            .strangers(router, consensus)
            .filter_map(|(id, theirs)| Some((theirs.filter(better)?.rank, id)));
        ranked.max()
    }

    /// Starts or stops a merge, as there is a `better` branch or not. Returns when to be called again.
    pub fn merge(
        &self,
        now: Instant,
        better: Option<PeerId>,
        joiner: &mut Joiner<'_>,
        consensus: &mut Consensus<'_>,
    ) -> Instant {
        match better {
            Some(_) if joiner.is_active() => {}
            Some(_) if now < self.retry_at && self.refused_by.is_none() => {}
            // A merge takes the snapshot buffer, so one that failed again and again would keep us behind our own branch.
            Some(_) if self.last_failure.is_some() && consensus.needs_snapshot() => {}
            Some(contact) => {
                debug!("merge: {:?} is in a better branch", contact);
                consensus.drop_snapshot();
                joiner.start(now, Some(contact));
            }
            None if joiner.is_admitted() && consensus.snapshot_source().is_some() => {}
            None => joiner.stop(),
        }
        if now < self.retry_at { self.retry_at } else { Instant::NEVER }
    }

    /// The branch that our joiner is asking, if that is of another session.
    pub fn foreign_branch(
        &self,
        (router, consensus): (&Router<'_>, &Consensus<'_>),
        (neighbours, joiner): (&Neighbours<'_>, &Joiner<'_>),
    ) -> Option<BranchId> {
        let theirs = neighbours.info(router.find(joiner.asking()?)?)?;
        (!self.belongs_with(consensus, theirs.session)).then_some(theirs.rank.branch)
    }

    /// `refuser` is the [`Self::foreign_branch`]. `by_beacon` says that nobody named the session, so that a refusal need not end the search.
    pub fn on_join_failed(
        &mut self,
        now: Instant,
        reason: JoinFailure,
        refuser: Option<BranchId>,
        joiner: &mut Joiner<'_>,
        by_beacon: bool,
    ) -> Next {
        use JoinFailure::{Full, Kicked, NoAnswer, NoHost, TimedOut, Unreachable};
        debug!("join failed: {:?}", reason);
        joiner.stop();
        let passing = matches!(reason, NoAnswer | NoHost | TimedOut | Unreachable(_));
        let next = match self.search {
            None if reason == Kicked => return Next::End(Ok(LeaveReason::Kicked)),
            Some(Search::Joining) => return Next::End(Err(reason)),
            Some(_) if !by_beacon && !matches!(reason, NoAnswer | NoHost) => return Next::End(Err(reason)),
            // A host whose only spare link stays taken cannot even say that it is full.
            Some(_) if by_beacon && passing && now.since(self.seeking_since) > QUEUE => {
                Next::Found { age: 0 }
            }
            Some(_) if by_beacon && !passing && reason != Full => Next::Found { age: 0 },
            _ => Next::Wait(now),
        };
        self.retry_at = now + if passing { RETRY_SOON } else { RETRY_LATER };
        // Another session of the lobby may have room.
        self.refused_by = refuser.filter(|_| by_beacon && !passing);
        if self.refused_by.is_some() {
            (self.seeking_since, self.deferred_at) = (now, now);
        }
        self.report(reason);
        next
    }

    fn report(&mut self, reason: JoinFailure) {
        if self.last_failure.replace(reason) != Some(reason) {
            self.unreported = Some(reason);
        }
    }

    /// Whether a session is ours, or the one that we came from.
    fn belongs_with(&self, consensus: &Consensus<'_>, session: SessionId) -> bool {
        consensus.is_member()
            && (consensus.ledger().config.session == session || self.former == Some(session))
    }

    /// Ends the calls that have served their purpose, and the links to a branch that has refused us. Each of those
    /// may be the only one that either end has for strangers.
    pub fn end_calls(
        &self,
        now: Instant,
        router: &mut Router<'_>,
        consensus: &Consensus<'_>,
        neighbours: &mut Neighbours<'_>,
    ) {
        let is_shunned = |&link: &LinkId| {
            !consensus.peer(link).is_same_branch()
                && neighbours.info(link).is_some_and(|it| self.shuns(now, it.rank))
        };
        router.ids().filter(is_shunned).for_each(|link| router.close(now, link));
        for call in router.calls.iter() {
            if let (CallPurpose::Lost(_) | CallPurpose::Participant, Progress::Linked(id)) =
                (call.purpose, call.progress)
            {
                router.find(id).into_iter().for_each(|link| neighbours.seek(link));
            }
        }
        let links = router.ids();
        let is_back = |id| {
            links.clone().map(|link| consensus.peer(link)).any(|it| it.is_same_branch() && it.id == Some(id))
        };
        router.calls.retain(&|call| match call.purpose {
            CallPurpose::Contact => self.search == Some(Search::Joining),
            CallPurpose::Participant if call.progress == Progress::Failed => {
                self.search == Some(Search::Seeking)
            }
            CallPurpose::Lost(id) if is_back(id) => false,
            _ => call.is_open(),
        });
    }

    /// As a seeker: founds a session if nobody better is going to.
    pub fn seek(
        &mut self,
        (now, wall): (Instant, Instant),
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        (neighbours, joiner): (&Neighbours<'_>, &Joiner<'_>),
        by_beacon: bool,
    ) -> Next {
        let joining = joiner.is_active() || self.better_branch(now, router, consensus, neighbours).is_some();
        // A session that has no link to spare is taking others in, and our turn will come.
        self.is_queued |= router.calls.iter().any(|call| call.refusal == Some(Refusal::Busy));
        let at_most = if self.is_queued { QUEUE } else { LISTEN * 3 };
        let listened = now >= self.deferred_at + LISTEN || now.since(self.seeking_since) > at_most;
        match if by_beacon {
            Ok(listened.then_some(0))
        } else {
            self.choose_founder((now, wall), router, consensus, neighbours)
        } {
            Ok(Some(age)) if !joining => Next::Found { age },
            Ok(_) => Next::Wait(now + Span::millis(50)),
            Err(reason) => Next::End(Err(reason)),
        }
    }

    /// As a seeker by list: our age, if we are the one to found the session.
    ///
    /// # Errors
    /// Nobody has answered.
    fn choose_founder(
        &mut self,
        (now, wall): (Instant, Instant),
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        neighbours: &Neighbours<'_>,
    ) -> Result<Option<u32>, JoinFailure> {
        let strangers = || neighbours.strangers(router, consensus).map(|(_, theirs)| theirs);
        let listed = || router.calls.iter().filter(|call| call.purpose == CallPurpose::Participant);
        if strangers().next().is_none() {
            let refusal = router.calls.iter().find_map(|call| call.refusal);
            let all_refused =
                refusal.is_some() && listed().all(|call| call.refusal.is_some() || !call.is_open());
            let overdue =
                now.since(self.seeking_since) > if all_refused { STRAGGLERS } else { CALL_PARTICIPANT_FOR };
            return if overdue { Err(refusal.map_or(JoinFailure::NoAnswer, Into::into)) } else { Ok(None) };
        }
        let age = u32::try_from(wall.since(self.born_at).as_micros() / 1000).unwrap_or(u32::MAX);
        let (age, met_at) = *self.met.get_or_insert((age, now));
        let rivals = strangers().flatten().filter_map(|theirs| match theirs.status {
            BranchStatus::Seeking(best) if now < met_at + HEARSAY => Some(best.max(theirs.rank)),
            BranchStatus::Seeking(_) => Some(theirs.rank),
            _ => None,
        });
        let ours = self.seeker_rank(router.local.id);
        let best = rivals.fold(ours, Rank::max);
        if best != self.best.0 {
            self.best = (best, now);
        }
        let all_heard = listed().all(|call| !call.is_open()) && strangers().all(|theirs| theirs.is_some());
        let complete = all_heard || now >= met_at + STRAGGLERS;
        Ok((best == ours && complete && now >= self.best.1 + UNOPPOSED).then_some(age))
    }

    /// Whether a search of the local network is answered.
    pub fn is_listed(&self) -> bool {
        self.listed
    }

    /// Takes a beacon of `len` bytes whose sender holds our key, given what we say of ourselves.
    pub fn on_beacon(
        &mut self,
        now: Instant,
        (router, consensus, neighbours): (&mut Router<'_>, &Consensus<'_>, &Neighbours<'_>),
        Listener { ours, has_device_id, calls_back }: Listener,
        (from, len): (Address, usize),
        beacon: &Beacon<'_>,
    ) {
        if ours.lobby.is_none() || ours.lobby != beacon.lobby || self.shuns(now, beacon.rank) {
            return;
        }
        let is_full = beacon.members > 0
            && consensus.present().len().max(1) + usize::from(beacon.members) > beacon.capacity.into();
        let may_return = has_device_id && !beacon.hints.is_whole && self.refused_by.is_none();
        let is_foreign = !self.belongs_with(consensus, beacon.session);
        if is_full && !may_return && is_foreign {
            if consensus.is_member() && beacon.rank > ours.rank {
                self.report(JoinFailure::Full);
            }
            return;
        } else if beacon.rank.branch == ours.rank.branch {
            self.spoken_for_at = now;
        } else if beacon.rank > ours.rank {
            self.deferred_at = now;
        }
        let purpose = CallPurpose::Beacon(beacon.id);
        let is_wanted = if beacon.rank < ours.rank {
            calls_back && self.invites(now, router, consensus, beacon)
        } else if is_foreign && beacon.hints.calls_back && !is_full {
            self.is_queued = true;
            false
        } else {
            let best = self.best_branch(now, router, consensus, neighbours);
            let is_best =
                best.is_none_or(|(rank, _)| beacon.rank > rank && beacon.rank.branch != rank.branch);
            beacon.members > 0 && beacon.rank >= ours.rank && is_best && now >= self.called_at + RETRY_SOON
        };
        match router.find(beacon.id).filter(|&link| router.link(link).is_open()) {
            Some(link) => router.suggest(now, link, from, len),
            // One that is too busy to answer must not take the turn of those whose beacons follow its own.
            None if router.calls.iter().any(|call| call.purpose == purpose && call.refusal.is_some()) => {}
            None if is_wanted => {
                self.called_at = now;
                let _ = router.call(now, from, purpose, Handshake::PATIENCE);
            }
            None => {}
        }
    }

    /// Whether we speak for the best session in earshot, have room for a beacon's sender, and are not busy with another.
    fn invites(
        &self,
        now: Instant,
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        beacon: &Beacon<'_>,
    ) -> bool {
        let Ledger { limits, roster, .. } = consensus.ledger();
        let has_room = roster.taken.len() + usize::from(beacon.members.max(1)) <= limits.members.into();
        let speaks = consensus.is_host() || (consensus.is_seated() && now > self.spoken_for_at + LISTEN);
        let is_busy =
            router.ids().any(|link| router.link(link).is_responsive() && consensus.peer(link).slot.is_none());
        let is_free = !is_busy || now >= self.called_at + Handshake::PATIENCE;
        speaks
            && has_room
            && is_free
            && now >= self.deferred_at + LISTEN
            && now >= self.called_at + RETRY_SOON
    }

    /// Whether we send beacons. While all is well the host speaks for the session, if it gathers at all.
    pub fn announces(&self, now: Instant, consensus: &Consensus<'_>) -> bool {
        let all_there = consensus.responsive() == consensus.ledger().roster.taken;
        !consensus.is_seated() || consensus.is_host() || !all_there || now > self.spoken_for_at + LISTEN / 2
    }

    /// Our beacon: a question if it `asks`, and otherwise what we say of ourselves.
    pub fn beacon<'a>(
        &self,
        local: &LocalPeer,
        consensus: &'a Consensus<'_>,
        ours: Option<BranchInfo>,
        asks: bool,
    ) -> Beacon<'a> {
        let mut beacon = Beacon { application: local.application, id: local.id, asks, ..Beacon::default() };
        let Ledger { config, limits, roster, .. } = consensus.ledger();
        if let Some(ours) = ours.filter(|_| !asks) {
            (beacon.lobby, beacon.rank, beacon.session) = (ours.lobby, ours.rank, ours.session);
            if consensus.is_seated() {
                (beacon.members, beacon.capacity) = (roster.taken.len() as u8, limits.members);
                (beacon.door.closed, beacon.door.locked) = (config.closed, local.is_locked());
                beacon.hints.is_whole = consensus.responsive() == roster.taken;
                beacon.name = if self.listed { roster.profile(roster.host) } else { &[] };
            }
        }
        beacon
    }
}
