//! Coming together: a first join, settling on a founder, and merging with a better branch.
//!
//! Reconnecting, healing a split, a matchmaking list and a start with no address are one thing:
//! peers that are not kin compare standings, and the lesser joins the greater.

use super::state::{Phase, State};
use crate::base::{Address, Instant, PeerId, Span};
use crate::join::{Beacon, Footing, JoinFailure, Lobby, Petition, Standing};
use crate::ledger::{LeaveReason, Rank, SessionId};
use crate::link::Handshake;
use crate::log::BranchId;
use crate::route::{Errand, Polled, Progress, Router};

/// How long a listed participant is called.
pub(super) const CALL_PARTICIPANT_FOR: Span = Span::millis(30_000);
/// Participants that have not answered this long after the first did are not waited for.
const STRAGGLERS: Span = Span::millis(2000);
/// The best participant founds the session once it has been the best for this long.
const UNOPPOSED: Span = Span::millis(300);
/// A better seeker that is only heard of is waited for this long.
const HEARSAY: Span = Span::millis(5000);
/// How long a device listens for beacons before it founds a session.
const LISTEN: Span = Span::millis(1200);
const RETRY_SOON: Span = Span::millis(300);
const RETRY_LATER: Span = Span::millis(5000);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gathering {
    listed: bool,
    /// When our age started, on the caller's clock.
    pub born_at: Instant,
    pub lobby: Option<Lobby>,
    former: Option<SessionId>,
    seeking_since: Instant,
    /// Our age in milliseconds, frozen when we first met another seeker; and when that was.
    met: Option<(u32, Instant)>,
    /// The best seeker that we know of, and since when.
    best: (Rank, Instant),
    /// When a beacon last gave us reason not to found a session.
    deferred_at: Instant,
    /// When a beacon last spoke for our own branch.
    spoken_for_at: Instant,
    called_at: Instant,
    retry_at: Instant,
    last_failure: Option<JoinFailure>,
}

impl Gathering {
    pub fn new(wall: Instant, listed: bool) -> Self {
        Gathering { listed, born_at: wall, ..Gathering::default() }
    }

    pub fn stop(&mut self) {
        *self = Gathering::new(self.born_at, self.listed);
    }

    pub fn seek(&mut self, now: Instant) {
        (self.seeking_since, self.deferred_at) = (now, now);
    }

    pub fn has_met(&self) -> bool {
        self.met.is_some()
    }

    pub fn on_admitted(&mut self, former: Option<SessionId>) {
        (self.former, self.last_failure) = (former.or(self.former), None);
    }
}

impl State<'_> {
    fn seeker_rank(&self) -> Rank {
        let [a, b, c, d, ..] = self.me.to_bytes();
        Rank {
            peak: 0,
            seniority: self.gathering.met.map_or(0, |(age, _)| age),
            branch: BranchId([a, b, c, d]),
        }
    }

    /// Whether we have followed a fork, and not yet applied it.
    fn is_between_branches(&self) -> bool {
        self.is_seated() && self.ledger.charter.rank.branch != self.election.branch
    }

    pub(super) fn own_standing(&self) -> Option<Standing> {
        let (charter, Gathering { lobby, former, best, .. }) = (&self.ledger.charter, self.gathering);
        let (footing, rank) = match self.phase {
            Phase::Idle | Phase::Joining => return None,
            Phase::Seeking => (Footing::Seeking(best.0), self.seeker_rank()),
            Phase::Member if self.seating.out => (Footing::Adrift, Rank::default()),
            Phase::Member if self.is_between_branches() => (Footing::Adrift, charter.rank),
            Phase::Member => (Footing::Settled, charter.rank),
        };
        Some(Standing { footing, rank, session: charter.session, former, lobby, verdict: None })
    }

    /// The standings of the responsive peers that are not kin.
    fn strangers<'a>(
        &'a self,
        router: &'a Router<'_>,
    ) -> impl Iterator<Item = (PeerId, Option<&'a Standing>)> {
        let responsive = router.ids().filter(|&link| router.link(link).is_responsive());
        let peers = responsive.map(|link| &self.peers[link.index()]).filter(|peer| !peer.kin);
        peers.filter_map(|peer| Some((peer.id?, peer.line.standing.as_ref())))
    }

    /// A member of the best branch that we should join.
    fn better_branch(&self, router: &Router<'_>) -> Option<PeerId> {
        let ours =
            self.own_standing().filter(|_| !self.is_between_branches() && self.seating.leaving.is_none())?;
        let better = |theirs: &&Standing| ours.yields_to(theirs) && theirs.rank.branch != ours.rank.branch;
        self.strangers(router)
            .filter_map(|(id, theirs)| Some((theirs.filter(better)?.rank, id)))
            .max()
            .map(|(_, id)| id)
    }

    pub(super) fn gather(&mut self, now: Instant, router: &mut Router<'_>) {
        if self.phase == Phase::Idle {
            return;
        }
        if self.phase != Phase::Joining {
            match self.better_branch(router) {
                Some(_) if self.joiner.is_active() => {}
                Some(contact) if now >= self.gathering.retry_at => {
                    self.snapshot.clear();
                    self.joiner.start(now, Some(contact));
                }
                Some(_) => self.due.settle_by(self.gathering.retry_at),
                None if self.snapshot.source().is_some() => {}
                None => self.joiner.stop(),
            }
        }
        let party = self.seating.present.len() as u8;
        let petition = self.own_standing().filter(|_| self.is_member());
        let petition = petition.map(|Standing { session, rank, .. }| Petition { session, rank, party });
        match self.joiner.step(now, router, petition, self.timing.drop_after + Span::millis(5000)) {
            Ok(deadline) => self.due.settle_by(deadline),
            Err(reason) => self.on_join_failed(now, router, reason),
        }
        if self.phase == Phase::Seeking {
            self.seek(now, router);
        }
        self.hang_up(router);
    }

    fn on_join_failed(&mut self, now: Instant, router: &mut Router<'_>, reason: JoinFailure) {
        use JoinFailure::{Kicked, NoAnswer, NoHost, TimedOut, Unreachable};
        debug!("join failed: {:?}", reason);
        self.joiner.stop();
        let passing = matches!(reason, NoAnswer | NoHost | TimedOut | Unreachable(_));
        let automatic = self.lan.announce_to.is_some();
        match self.phase {
            Phase::Member if reason == Kicked => return self.end(now, router, Ok(LeaveReason::Kicked)),
            Phase::Joining => return self.end(now, router, Err(reason)),
            Phase::Seeking if !automatic && !matches!(reason, NoAnswer | NoHost) => {
                return self.end(now, router, Err(reason));
            }
            Phase::Seeking if automatic && !passing => self.found(now, router, 0),
            _ => {}
        }
        self.gathering.retry_at = now + if passing { RETRY_SOON } else { RETRY_LATER };
        self.due.settle_now();
        if self.gathering.last_failure.replace(reason) != Some(reason) {
            self.reports.merge_failed = Some(reason);
        }
    }

    /// Ends the calls that have done their errand.
    fn hang_up(&mut self, router: &mut Router<'_>) {
        for call in router.calls.iter() {
            if let (Errand::Lost(_) | Errand::Participant, Progress::Linked(id)) =
                (call.errand, call.progress)
                && let Some(link) = router.find(id)
            {
                self.peers[link.index()].sought = true;
            }
        }
        let (phase, peers) = (self.phase, &self.peers);
        router.calls.retain(&|call| match call.errand {
            Errand::Contact => phase == Phase::Joining,
            Errand::Participant if call.progress == Progress::Failed => phase == Phase::Seeking,
            Errand::Lost(id) if peers.iter().any(|peer| peer.kin && peer.id == Some(id)) => false,
            _ => call.is_open(),
        });
    }

    /// Founds a session if nobody better is going to.
    fn seek(&mut self, now: Instant, router: &mut Router<'_>) {
        self.due.settle_by(now + Span::millis(50));
        let anyone = self.strangers(router).next().is_some();
        let joining = self.joiner.is_active() || self.better_branch(router).is_some();
        let waited = now.since(self.gathering.seeking_since);
        if self.lan.announce_to.is_some() {
            if !joining && (now >= self.gathering.deferred_at + LISTEN || waited > LISTEN * 3) {
                self.found(now, router, 0);
            }
            return;
        }
        if anyone {
            let age =
                u32::try_from(self.wall.since(self.gathering.born_at).as_micros() / 1000).unwrap_or(u32::MAX);
            self.gathering.met.get_or_insert((age, now));
        }
        let listed = || router.calls.iter().filter(|call| call.errand == Errand::Participant);
        let Some((age, met_at)) = self.gathering.met.filter(|_| anyone) else {
            let refusal = router.calls.iter().find_map(|call| call.refusal);
            let all_refused =
                refusal.is_some() && listed().all(|call| call.refusal.is_some() || !call.is_open());
            if waited > if all_refused { STRAGGLERS } else { CALL_PARTICIPANT_FOR } {
                self.end(now, router, Err(refusal.map_or(JoinFailure::NoAnswer, Into::into)));
            }
            return;
        };
        let (ours, hearsay) = (self.seeker_rank(), now < met_at + HEARSAY);
        let rivals = self.strangers(router).filter_map(|(_, theirs)| match *theirs? {
            Standing { footing: Footing::Seeking(best), rank, .. } => {
                Some(if hearsay { best.max(rank) } else { rank })
            }
            _ => None,
        });
        let best = rivals.fold(ours, Rank::max);
        let all_heard = listed().all(|call| !call.is_open())
            && self.strangers(router).all(|(_, theirs)| theirs.is_some());
        if best != self.gathering.best.0 {
            self.gathering.best = (best, now);
        }
        let complete = all_heard || now >= met_at + STRAGGLERS;
        if best == ours && complete && !joining && now >= self.gathering.best.1 + UNOPPOSED {
            self.found(now, router, age);
        }
    }

    pub(super) fn on_beacon(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        from: Address,
        datagram: &[u8],
    ) {
        let parsed = Beacon::parse(datagram, &self.key);
        router.count_received(datagram, parsed.is_some());
        let ours = |(beacon, _): &(Beacon<'_>, bool)| {
            beacon.application == router.identity.application && beacon.id != self.me
        };
        let Some((beacon, genuine)) = parsed.filter(ours) else { return };
        if beacon.asks {
            if self.gathering.listed && self.is_seated() {
                self.lan.on_question(from);
            }
            return;
        }
        if self.lan.ask.is_some() && beacon.members > 0 {
            self.lan.on_answer(from, &beacon);
            self.reports.pending = true;
        }
        let Some(standing) =
            self.standing.filter(|it| genuine && it.lobby.is_some() && it.lobby == beacon.lobby)
        else {
            return;
        };
        if beacon.rank.branch == standing.rank.branch {
            self.gathering.spoken_for_at = now;
        } else if beacon.rank > standing.rank {
            self.gathering.deferred_at = now;
        }
        match router.find(beacon.id).filter(|&link| router.link(link).is_open()) {
            Some(link) => router.suggest(now, link, from, datagram.len()),
            None if beacon.members > 0
                && beacon.rank >= standing.rank
                && now >= self.gathering.called_at + RETRY_SOON =>
            {
                self.gathering.called_at = now;
                let _ = router.call(now, from, Errand::Beacon(beacon.id), Handshake::PATIENCE);
            }
            None => {}
        }
    }

    /// Writes a beacon if one is due; or else says when to wake, given that the router says `until`.
    #[inline(never)]
    pub(super) fn poll_beacon(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        out: &mut [u8],
        until: Instant,
    ) -> Polled {
        // While all is well, the host speaks for the session, if it gathers at all.
        let (charter, roster, seated) = (&self.ledger.charter, &self.ledger.roster, self.is_seated());
        let announces = !seated
            || self.election.is_hosting()
            || self.seating.responsive != roster.taken
            || now > self.gathering.spoken_for_at + LISTEN / 2;
        let (to, asks) = match self.lan.poll(now, announces) {
            Ok(due) => due,
            Err(due_at) => return Polled::Idle(until.min(due_at)),
        };
        let mut beacon =
            Beacon { application: router.identity.application, id: self.me, asks, ..Beacon::default() };
        if let Some(standing) = self.standing.filter(|_| !asks) {
            (beacon.lobby, beacon.rank, beacon.session) = (standing.lobby, standing.rank, standing.session);
            if seated {
                (beacon.members, beacon.capacity) = (roster.taken.len() as u8, self.ledger.limits.members);
                (beacon.closed, beacon.locked) = (charter.closed, router.identity.is_locked());
                beacon.name = if self.gathering.listed { roster.profile(roster.host) } else { &[] };
            }
        }
        beacon.write(&self.key, out).map_or(Polled::Worked, |len| router.count_sent(to, len))
    }
}
