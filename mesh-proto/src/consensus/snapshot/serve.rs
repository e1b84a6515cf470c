//! The source's side: which copy each peer is sent, and which of its blocks.

use super::buffer::{Frozen, Snapshot, State, WITHIN_REACH};
use super::frames::{Cut, Fetch, Holding, SnapshotChunk, SnapshotId, WINDOW};
use crate::base::{Instant, SessionTime, Span};
use crate::ledger::{BranchId, Index, Ledger, Term};
use crate::wire::{Kind, Level, Packet, decode, decode_prefix, encode};

/// A joiner that has gathered this many copies may never come closer, and is admitted as it is.
const ROUNDS: u8 = 5;
/// A copy that nobody has asked for in this long may be replaced.
const KEEP_FOR: Span = Span::millis(3000);
/// What a packet may need beside one block: an acknowledgement, a clock reading and the chunk's head.
const BESIDE_BLOCK: usize = 80;

/// Why a peer is sent the state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    #[default]
    None,
    /// It is a joiner, and will be admitted once it is close behind.
    BeforeAdmission,
    /// It has a seat.
    Seated,
}

/// What one peer has asked for, and how far it has been sent.
#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(4))]
pub(crate) struct SnapshotRequest {
    need: Need,
    /// Whether it has sent a Fetch, and so will ask again for what is lost.
    has_asked: bool,
    /// Whether the copy that it names is gone, so that it will take only a later one.
    was_replaced: bool,
    rounds: u8,
    held: Index,
    /// Which of the frozen copies it is being sent.
    copy: Option<bool>,
    window: u16,
    have: u64,
}

impl SnapshotRequest {
    pub fn need(&self) -> Need {
        self.need
    }

    /// Whether there is anything to send until it asks again.
    pub fn is_wanted(&self) -> bool {
        self.need != Need::None && self.have != u64::MAX
    }

    /// Whether it is wanted, and there has been no room for a copy.
    pub fn is_waiting(&self) -> bool {
        self.is_wanted() && self.copy.is_none()
    }

    /// Sends the first window unasked, unless a transfer is under way. A joiner that is offered its seat twice with no
    /// Fetch between has given that transfer up.
    pub fn offer(&mut self, need: Need) {
        if self.copy.is_none() || need > self.need || (!self.has_asked && need == Need::Seated) {
            (self.need, self.have) = (self.need.max(need), 0);
        } else if need == Need::Seated {
            self.has_asked = self.have != u64::MAX;
        }
    }

    /// Lets go of its copy, until it asks again.
    pub fn give_way(&mut self) {
        if self.copy.take().is_some() {
            self.have = u64::MAX;
        }
    }

    /// Whether it has been sent a copy unasked, and may have no use for it.
    pub fn is_only_offered(&self) -> bool {
        !self.has_asked && !self.is_wanted()
    }

    /// Whether a joiner holds so much of the ledger that its admission would hold up no write.
    pub fn is_close_behind(&self, ledger: &Ledger<'_>) -> bool {
        self.rounds >= ROUNDS || ledger.changed_bytes(self.held) <= WITHIN_REACH
    }
}

impl Snapshot<'_> {
    fn frozen(&self, at: bool) -> Option<Frozen> {
        if let State::Serving(copies) = &self.state { copies[usize::from(at)] } else { None }
    }

    pub fn on_fetch(
        &mut self,
        now: Instant,
        request: &mut SnapshotRequest,
        branch: BranchId,
        body: &[u8],
    ) -> Option<()> {
        let (Fetch { id, window, have }, rest) = decode_prefix(body)?;
        let Holding { cut, held, rounds } = if rest.is_empty() { Holding::default() } else { decode(rest)? };
        let is_named =
            |&at: &bool| self.frozen(at).is_some_and(|it| (Some(it.id), it.since) == (id, cut.since));
        let copy = [false, true].into_iter().find(is_named);
        *request = SnapshotRequest {
            need: request.need,
            has_asked: true,
            was_replaced: id.is_some() && copy.is_none(),
            rounds,
            held: if held.branch == branch { held.index } else { Index::ZERO },
            ..SnapshotRequest::default()
        };
        if let Some(at) = copy {
            self.keep(now, at);
            (request.copy, request.window, request.have) = (copy, window, have);
        }
        Some(())
    }

    /// Ends a request whose peer says that it has `committed` the whole of its copy.
    pub fn on_progress(&self, request: &mut SnapshotRequest, committed: Index) {
        let reaches =
            request.copy.and_then(|at| self.frozen(at)).map_or(request.held.next(), |it| it.id.index);
        if committed >= reaches && request.has_asked {
            *request = SnapshotRequest::default();
        }
    }

    fn keep(&mut self, now: Instant, at: bool) {
        if let State::Serving(copies) = &mut self.state {
            copies[usize::from(at)].iter_mut().for_each(|copy| copy.asked_at = now);
        }
    }

    /// Forgets the copies that no request is for, or that no responsive peer has asked for or been sent lately.
    pub fn release(
        &mut self,
        now: Instant,
        branch: BranchId,
        requests: &mut dyn Iterator<Item = (&mut SnapshotRequest, bool)>,
    ) {
        let mut kept = [None; 2];
        for (request, responsive) in requests {
            let Some(at) = request.copy else { continue };
            if responsive && request.is_wanted() {
                self.keep(now, at);
            }
            match self.frozen(at).filter(|it| it.id.branch == branch && now < it.asked_at + KEEP_FOR) {
                Some(copy) => kept[usize::from(at)] = Some(copy),
                None => request.give_way(),
            }
        }
        if let State::Serving(_) = self.state {
            self.state = if kept.iter().all(Option::is_none) { State::Empty } else { State::Serving(kept) };
        }
    }

    /// Takes away a copy from before the peer last `left`: a joiner keeps its attempt, so that would put it back in a
    /// seat that it has lost. So too one from before it was `admitted`, if it has not asked for it and so may never.
    pub fn withdraw_stale(&self, request: &mut SnapshotRequest, left: Index, admitted: Index) {
        let least = if request.has_asked { left } else { left.max(admitted) };
        request.copy.take_if(|at| self.frozen(*at).is_some_and(|it| it.id.index < least));
    }

    /// Finds a request a copy: one that is being served and reaches entry `least`, or else the ledger,
    /// which is at `current`, frozen now. With the buffer taken, the request waits.
    pub fn prepare(
        &mut self,
        now: Instant,
        request: &mut SnapshotRequest,
        (ledger, current, term): (&Ledger<'_>, SnapshotId, Term),
        least: Index,
    ) {
        let (held, early) = (request.held, request.need == Need::BeforeAdmission);
        if !request.is_waiting() {
            return;
        } else if held >= current.index || (early && request.is_close_behind(ledger)) {
            request.have = u64::MAX;
            return;
        }
        let least = if request.was_replaced { current.index } else { least.max(held.next()) };
        let will_do = |it: Frozen| {
            it.id.index >= least && it.since <= held && (it.since == Index::ZERO) == (held == Index::ZERO)
        };
        let shared = [false, true].into_iter().find(|&at| self.frozen(at).is_some_and(will_do));
        let save = |out: &mut [u8]| ledger.save(term, held, out);
        if let Some(at) = shared.or_else(|| self.freeze(current, held, &save)) {
            self.keep(now, at);
            (request.copy, request.window, request.have) = (Some(at), 0, 0);
        }
    }

    /// The first copy lies at the start of the buffer, and the second after it.
    fn freeze(
        &mut self,
        id: SnapshotId,
        since: Index,
        save: &dyn Fn(&mut [u8]) -> Option<usize>,
    ) -> Option<bool> {
        let mut copies = [false, true].map(|at| self.frozen(at));
        let (at, start, end) = match copies {
            _ if matches!(self.state, State::Fetching(_)) => return None,
            [None, second] => (false, 0, second.map_or(self.buffer.len(), |it| it.start as usize)),
            [Some(first), None] => (true, first.len, self.buffer.len()),
            [Some(_), Some(_)] => return None,
        };
        self.state = State::Serving(copies);
        let len = save(self.buffer.get_mut(start as usize..end)?)? as u32;
        copies[usize::from(at)] = Some(Frozen { id, since, start, len, asked_at: Instant::ZERO });
        self.state = State::Serving(copies);
        Some(at)
    }

    /// Writes the next blocks that a peer lacks. `seating` is the entry that seated it, and its attempt.
    pub fn write_chunk(
        &self,
        request: &mut SnapshotRequest,
        (level, seating, now): (Level, Option<(Index, u32)>, SessionTime),
        packet: &mut Packet<'_>,
    ) {
        let Some(Frozen { id, since, start, len, .. }) = request.copy.and_then(|at| self.frozen(at)) else {
            return;
        };
        let blocks =
            if level >= Level::TWO { packet.capacity().saturating_sub(BESIDE_BLOCK) / 128 } else { 0 };
        let cut = Cut { since, scale: (blocks.max(1).ilog2() as u8).min(Cut::MAX_SCALE) };
        request.have |= cut.beyond(len as usize, request.window);
        if request.have == u64::MAX || !packet.claim_budget() {
            return;
        }
        let first = request.have.trailing_ones() as usize;
        let first_block = usize::from(request.window) * WINDOW + first;
        let attempt = seating.filter(|&(admitted, _)| admitted <= id.index).map(|(_, attempt)| attempt);
        let head = SnapshotChunk { id, attempt, now, total: len, first_block: first_block as u32, cut };
        let (body, mut have) = (packet.body(), request.have);
        let (kind, lead) =
            if level >= Level::TWO { (Kind::STREAM, encode(&cut, body)) } else { (Kind::SNAPSHOT, Some(0)) };
        let mut written = lead.and_then(|at| Some(at + encode(&head, &mut body[at..])?));
        let rest = &self.buffer[start as usize..][first_block * cut.block()..len as usize];
        for (block, bit) in rest.chunks(cut.block()).zip(first..WINDOW) {
            let place = written.and_then(|at| body.get_mut(at..at + block.len()));
            let Some(place) = place.filter(|_| have >> bit & 1 == 0) else { break };
            place.copy_from_slice(block);
            (written, have) = (written.map(|at| at + block.len()), have | 1 << bit);
        }
        if packet.finish(kind, written.filter(|_| have != { request.have })) {
            (request.have, packet.tracked) = (have, true);
            packet.overflowed |= have != u64::MAX;
        }
    }
}
