//! One member's consensus state, and what other layers may ask of it.

use super::append::LogReceiver;
use super::election::Election;
use super::leader::Leader;
use super::log::{Epoch, Log};
use super::peer::{Peer, Relation};
use super::proposals::{ProposalQueue, WriteId};
use super::quorum::{PendingChange, Quorum};
use super::snapshot::{Snapshot, SnapshotRequest};
use super::voter::{UplinkClass, VoterState};
use crate::base::{Arena, Error, Instant, Limits, PeerId, Slot, SlotSet, Table};
use crate::ledger::{BranchId, Entry, Index, Ledger, Op, Outcome, Touched};
use crate::link::LinkId;
use crate::wire::{Level, decode};

/// Whatever mirrors the ledger, and so must see each change as it is made.
pub(crate) trait Observer {
    fn on_change(&mut self, consensus: &Consensus<'_>, touched: Touched);

    /// The oldest of our unresolved proposals has been applied, or never will be.
    fn on_resolved(&mut self, consensus: &Consensus<'_>, op: Op<'_>, outcome: Outcome);

    #[cfg(feature = "testing")]
    fn on_step(&mut self, step: crate::trace::Step);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Outside,
    Seated,
    /// We have lost our seat, and keep the state that we had until we are admitted again.
    Removed,
}

/// This member itself.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Own {
    pub id: PeerId,
    pub status: Status,
    pub slot: Slot,
    /// The entry that seated us.
    pub admitted: Index,
    /// The voter state that every peer is being told.
    pub announced: Option<VoterState>,
    /// Until this time, resend it on a timer, because waiting for loss detection slows failover.
    pub repeat_until: Instant,
    pub uplink: UplinkClass,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Consensus<'m> {
    pub(super) own: Own,
    pub(super) ledger: Ledger<'m>,
    pub(super) log: Log<'m>,
    pub(super) election: Election,
    pub(super) quorum: Quorum,
    pub(super) leader: Leader<'m>,
    pub(super) receiver: LogReceiver,
    pub(super) proposals: ProposalQueue<'m>,
    pub(super) snapshot: Snapshot<'m>,
    pub(super) peers: Table<'m, Peer>,
}

impl<'m> Consensus<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Ledger::memory(limits)
            + Log::memory(limits.log_bytes as usize)
            + Leader::memory(limits.members as usize)
            + ProposalQueue::memory(limits.log_bytes as usize)
            + Snapshot::memory(Ledger::snapshot_bytes(limits))
            + Table::<Peer>::memory(limits.links())
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits, id: PeerId) -> Self {
        Consensus {
            own: Own { id, uplink: UplinkClass::NEVER_FULL, ..Own::default() },
            ledger: Ledger::new(arena, limits),
            log: Log::new(arena, limits.log_bytes.into()),
            election: Election::default(),
            quorum: Quorum::default(),
            leader: Leader::new(arena, limits.members.into()),
            receiver: LogReceiver::default(),
            proposals: ProposalQueue::new(arena, limits.log_bytes.into()),
            snapshot: Snapshot::new(arena, Ledger::snapshot_bytes(limits)),
            peers: arena.table(limits.links()),
        }
    }

    /// See [`Ledger::add_dealings`].
    pub fn add_dealings(&mut self, arena: &mut Arena<'m>) {
        self.ledger.add_dealings(arena);
    }

    pub fn ledger(&self) -> &Ledger<'m> {
        &self.ledger
    }

    pub fn peer(&self, link: LinkId) -> &Peer {
        &self.peers[link.index()]
    }

    /// Whether we are in a session, even if we have lost our seat and are on our way back.
    pub fn is_member(&self) -> bool {
        self.own.status != Status::Outside
    }

    /// Whether we hold a seat in a branch, as far as we know.
    pub fn is_seated(&self) -> bool {
        self.own.status == Status::Seated
    }

    pub fn slot(&self) -> Slot {
        self.own.slot
    }

    /// The seats of all other members.
    pub fn others(&self) -> SlotSet {
        self.ledger.roster.taken.without(self.own.slot)
    }

    pub fn branch(&self) -> BranchId {
        self.election.branch
    }

    pub fn epoch(&self) -> Epoch {
        self.election.epoch()
    }

    /// Differs after any change of the roster or of our own seat, so that members are counted again.
    pub fn roster_version(&self) -> (bool, BranchId, Index) {
        (self.is_seated(), self.election.branch, self.ledger.config.roster_at)
    }

    pub fn applied(&self) -> Index {
        self.log.applied
    }

    /// The term's host, even if its admission is yet to be applied here.
    pub fn host(&self) -> Option<PeerId> {
        self.election.host
    }

    /// The host's seat, once it is in our roster.
    pub fn host_slot(&self) -> Option<Slot> {
        self.ledger.roster.slot(self.election.host.filter(|_| self.is_seated())?)
    }

    pub fn is_host(&self) -> bool {
        self.election.is_host()
    }

    /// Whether we are host, and all that earlier hosts appended has been applied.
    pub fn is_established(&self) -> bool {
        self.is_host() && self.log.applied >= self.leader.first_entry()
    }

    pub fn own_state(&self) -> Option<&VoterState> {
        self.own.announced.as_ref()
    }

    /// Ourselves, and the members that are responsive and say that they hold their seat.
    pub fn present(&self) -> SlotSet {
        self.quorum.present
    }

    /// Those, and the members that are still fetching the snapshot that seats them.
    pub fn responsive(&self) -> SlotSet {
        self.quorum.responsive
    }

    /// A host whose log had no room for its first entry needs every voter: see [`Self::commit`]. Members that have
    /// yet to apply their fork have no quorum, since its maker has applied entries that none of them need hold.
    pub(super) fn is_quorum(&self, members: SlotSet) -> bool {
        let (roster, needs_all) = (&self.ledger.roster, self.is_host() && !self.leader.has_first_entry());
        self.own.status != Status::Removed
            && !self.is_between_branches()
            && self.quorum.is_met_by(roster, members)
            && (!needs_all || roster.voters().minus(members).is_empty())
    }

    /// Whether the responsive members may decide for the roster.
    pub fn has_quorum(&self) -> bool {
        self.is_quorum(self.quorum.responsive)
    }

    /// Whether the last round of the election found no quorum.
    pub fn is_in_minority(&self) -> bool {
        self.quorum.lost_at.is_some()
    }

    /// Nobody is to be dropped before then, because a majority has only just come back.
    pub fn grace_until(&self) -> Instant {
        self.quorum.grace_until
    }

    /// The entries that we hold and have yet to apply.
    pub fn unapplied(&self) -> impl Iterator<Item = (Index, Entry<'_>)> {
        self.log.unapplied().filter_map(|(index, body)| Some((index, decode(body)?)))
    }

    /// Notes whom a link serves; true if that has changed, and all about the last peer is forgotten.
    pub fn bind(&mut self, link: LinkId, id: Option<PeerId>) -> bool {
        let changed = self.peers[link.index()].id != id;
        if changed {
            self.peers[link.index()] = Peer::of(id);
        }
        changed
    }

    /// Notes how far a peer's word is taken, for the next [`Self::classify`].
    #[cfg(feature = "identity")]
    pub fn set_credit(&mut self, link: LinkId, credit: super::Credit) {
        self.peers[link.index()].set_credit(credit);
    }

    /// Works out a peer's seat and relation from the roster and from what it says of itself.
    pub fn classify(&mut self, link: LinkId, responsive: bool, level: Level) {
        let (member, seated) = (self.is_member(), self.is_seated());
        let (peer, roster) = (&mut self.peers[link.index()], &self.ledger.roster);
        let slot = peer.slot.filter(|&slot| roster.id(slot) == peer.id).or_else(|| roster.slot(peer.id?));
        // A fork may seat a joiner and drop it again between two calls.
        let was_seated = peer.slot.is_some() || (peer.is_taking_seat() && !peer.is_same_branch());
        if was_seated && slot.is_none() {
            peer.snapshot = SnapshotRequest::default();
        }
        (peer.slot, peer.responsive, peer.level) =
            (slot.filter(|_| member), responsive, peer.level.max(level));
        // A joiner may be handed the state from just before the fork that holds its seat. It must be admitted again.
        let taken = peer.slot.filter(|&slot| !roster.held.has(slot));
        let seating = taken.and_then(|slot| Some((slot, roster.seat(slot)?.admitted)));
        let is_seating = |state: &VoterState| Some((state.slot, state.admitted)) == seating;
        // A seating that has ended may share its slot, and so its term, with the next.
        let state = peer.state.as_ref().filter(|it| {
            seated && (is_seating(it) || (it.admitted > self.log.applied && !peer.is_doubted()))
        });
        state.into_iter().for_each(|state| self.election.follow_fork(self.own.slot, state));
        peer.relation = match state.filter(|state| state.branch == self.election.branch) {
            Some(state) if is_seating(state) => Relation::Member,
            Some(_) => Relation::Newcomer,
            None => Relation::Stranger,
        };
    }

    /// Takes membership's count of the seats that are present, responsive, and known to be gone.
    pub fn count(&mut self, seats: [SlotSet; 3]) {
        let (roster, own_term) = (&self.ledger.roster, self.is_host().then_some(self.election.term));
        let pending = self.unapplied().find_map(|(index, entry)| {
            PendingChange::of(&entry, roster.voters(), self.log.term_at(index) != own_term)
        });
        let has_level_one = self.ledger.level() < Level::TWO
            && self.seats_where(&|peer| peer.level >= Level::TWO) != roster.taken;
        self.quorum.count(roster, seats, pending.unwrap_or_default(), has_level_one);
    }

    /// Our own seat, and those of the peers that pass a test.
    pub(super) fn seats_where(&self, test: &dyn Fn(&Peer) -> bool) -> SlotSet {
        let seats = self.peers.iter().filter_map(|peer| peer.slot.filter(|_| test(peer)));
        seats.collect::<SlotSet>().or(SlotSet::only(self.own.slot))
    }

    /// Queues one of the game's writes.
    pub fn propose(&mut self, op: &Op<'_>) -> Result<WriteId, Error> {
        self.proposals.push(op)
    }

    /// Queues a write of our own, whose outcome the game is not told.
    #[cfg(any(feature = "identity", feature = "rendezvous"))]
    pub fn propose_quietly(&mut self, op: &Op<'_>) -> Result<(), Error> {
        self.proposals.push(op).map(|_| self.proposals.hush_last())
    }

    /// Proposes the spawn of the entity in `row` anew; false if there is no room for it or its data.
    pub fn propose_again(&mut self, row: usize, spawn_bytes: u16) -> bool {
        self.ledger.spawn_of(row, spawn_bytes).is_some_and(|op| self.proposals.push(&op).is_ok())
    }

    pub fn unresolved(&self) -> usize {
        self.proposals.unresolved()
    }

    /// Our proposals, for those who read them before they resolve.
    pub fn proposals(&self) -> &ProposalQueue<'m> {
        &self.proposals
    }

    /// The oldest resolved write that the game has not read. It stays until [`Self::mark_read`].
    pub fn unread(&self) -> Option<(WriteId, Outcome, Option<Op<'_>>)> {
        self.proposals.unread().map(|(write, outcome, op)| (write, outcome, decode(op)))
    }

    pub fn mark_read(&mut self) {
        self.proposals.mark_read();
    }
}

#[cfg(feature = "testing")]
impl Consensus<'_> {
    /// The seats that our unapplied entries would fill, and those whose occupants they would unseat.
    pub fn changing_seats(&self) -> [SlotSet; 2] {
        self.unapplied().fold([SlotSet::EMPTY; 2], |[filled, emptied], (_, entry)| {
            let unseated =
                self.ledger.roster.taken.filter(|&slot| Ledger::unseats(&entry, slot).is_some()).collect();
            let admitted = if let Entry::Admit(it) = entry { SlotSet::only(it.slot) } else { SlotSet::EMPTY };
            [filled.minus(unseated).or(admitted), emptied.or(unseated)]
        })
    }

    /// Whether the last count found a member that is of level 1, or may be.
    pub fn is_mixed(&self) -> bool {
        self.quorum.has_level_one
    }

    /// The election, the entry that seated us, and how the log ends and how far it is applied.
    pub fn inspect(&self) -> (&Election, Index, [super::log::LogPosition; 2]) {
        (&self.election, self.own.admitted, [self.log.position(), self.log.position_at(self.log.applied)])
    }
}
