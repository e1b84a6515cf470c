//! In a session with identities: whose word counts, and which bans have yet to take hold.
//!
//! Anyone may open a link, and say that it was seated while we were not looking, or that it leads a better branch. So a
//! peer is *doubted* unless our own log, or a member, shows that it has had a seat (G13).

use crate::base::{Arena, Limits, PeerId, PublicIdentity, Slot, SlotSet, Table};
use crate::consensus::{Consensus, Credit};
use crate::ledger::{Entry, Index, Ledger, Op, Standing, StandingRow};
use crate::link::LinkId;
use crate::wire::decode;

/// The most carried bans that are proposed at once, which leaves room for the game's writes.
const BATCH: usize = 4;

#[derive(Clone, Copy, Debug)]
struct Acquaintance {
    id: PeerId,
    identity: PublicIdentity,
    /// Who leads its term, by its last voter state.
    leader: Option<PeerId>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Trust<'m> {
    /// By link.
    peers: Table<'m, Option<Acquaintance>>,
    /// The identity that the host must have when we join.
    insisted: Option<PublicIdentity>,
    /// Bans that our ledger held before a merge and that the new one lacks, as its rows had them.
    carried: Table<'m, StandingRow>,
    carried_len: usize,
    /// The register and the roster as of which the rest was worked out.
    reviewed: Option<(u32, Index)>,
    banned_seats: SlotSet,
    /// Whether the list has no room for a carried ban, and whether the game has been told that.
    is_full: bool,
    told_full: bool,
}

impl<'m> Trust<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Self>::memory(1)
            + Table::<Option<Acquaintance>>::memory(limits.links())
            + Table::<StandingRow>::memory(2 * limits.identities as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Trust {
            peers: arena.table(limits.links()),
            insisted: None,
            carried: arena.table(2 * usize::from(limits.identities)),
            carried_len: 0,
            reviewed: None,
            banned_seats: SlotSet::EMPTY,
            is_full: false,
            told_full: false,
        }
    }

    pub fn insist_on(&mut self, host: Option<PublicIdentity>) {
        self.insisted = host;
    }

    /// Whether a peer could be the host that we insist on, if we do.
    pub fn is_insisted(&self, link: LinkId, id: PeerId) -> bool {
        self.insisted.is_none() || self.insisted == self.identity(link, id)
    }

    /// Takes a peer's proof; false if its id or its seat is another identity's.
    pub fn on_proof(
        &mut self,
        ledger: &Ledger<'_>,
        link: LinkId,
        id: PeerId,
        identity: PublicIdentity,
    ) -> bool {
        let seats = [ledger.roster.slot(id), ledger.roster.slot_of_device(Some(identity.device()))];
        let is_own = seats.into_iter().flatten().all(|slot| ledger.identity(slot) == Some(identity));
        if is_own {
            self.peers[link.index()] = Some(Acquaintance { id, identity, leader: None });
        }
        is_own
    }

    pub fn identity(&self, link: LinkId, id: PeerId) -> Option<PublicIdentity> {
        self.peers[link.index()].filter(|it| it.id == id).map(|it| it.identity)
    }

    pub fn on_leader(&mut self, link: LinkId, leader: Option<PeerId>) {
        self.peers[link.index()].iter_mut().for_each(|it| it.leader = leader);
    }

    fn carried(&self) -> &[StandingRow] {
        &self.carried[..self.carried_len]
    }

    pub fn is_banned(&self, ledger: &Ledger<'_>, identity: &PublicIdentity) -> bool {
        ledger.standing(identity) == Some(Standing::Banned)
            || self.carried().iter().any(|ban| ban.identity == *identity)
    }

    /// Whether anything shows that the peer on a link has had a seat, and may still have one.
    pub fn credit(&self, consensus: &Consensus<'_>, link: LinkId, id: PeerId) -> Credit {
        let (ledger, roster) = (consensus.ledger(), &consensus.ledger().roster);
        if !consensus.is_member() || roster.slot(id).is_some() {
            return Credit::Believed;
        }
        let Some(identity) = self.identity(link, id) else { return Credit::Doubted };
        if self.is_banned(ledger, &identity) {
            return Credit::Banned;
        }
        let is_vouched = || {
            LinkId::all(self.peers.len()).zip(self.peers.iter()).any(|(link, voucher)| {
                let peer = consensus.peer(link);
                // A member that is behind may still name a host that has since been removed.
                let is_current = peer
                    .state
                    .is_some_and(|it| it.branch != consensus.branch() || it.term >= consensus.epoch().term);
                voucher.is_some_and(|it| {
                    it.leader == Some(id) && peer.id == Some(it.id) && roster.slot(it.id).is_some()
                }) && is_current
            })
        };
        let has_had_seat = ledger.is_or_may_return(id, identity)
            || { roster.taken }.any(|slot| ledger.identity(slot) == Some(identity))
            || consensus.unapplied().any(|(_, entry)| matches!(entry, Entry::Admit(it) if it.id == id))
            || consensus.host() == Some(id)
            || is_vouched();
        if has_had_seat { Credit::Believed } else { Credit::Doubted }
    }

    /// Whether there is room to carry every ban of one more ledger.
    pub fn may_merge(&self) -> bool {
        2 * self.carried_len <= self.carried.len()
    }

    /// Our `ledger` is about to be replaced by another branch's.
    pub fn carry_bans(&mut self, ledger: &Ledger<'_>) {
        let rows = ledger.register().into_iter().flat_map(|register| register.listed());
        let bans = rows.filter(|row| row.standing == Some(Standing::Banned));
        for (place, ban) in self.carried[self.carried_len..].iter_mut().zip(bans) {
            (*place, self.carried_len) = (*ban, self.carried_len + 1);
        }
    }

    /// Our game has the last word on an identity.
    pub fn drop_carried(&mut self, identity: &PublicIdentity) {
        self.retain(&|ban| ban.identity != *identity);
    }

    fn retain(&mut self, keep: &dyn Fn(&StandingRow) -> bool) {
        let before = core::mem::take(&mut self.carried_len);
        for at in 0..before {
            if keep(&self.carried[at]) {
                (self.carried[self.carried_len], self.carried_len) = (self.carried[at], self.carried_len + 1);
            }
        }
        self.reviewed = None;
    }

    /// A membership starts. A ban has been lifted if this branch made it and has written its row since. That the row is
    /// missing shows nothing: a fork confirms entries in its parent's name that the parent never had.
    pub fn on_seated(&mut self, consensus: &Consensus<'_>) {
        let Some(register) = consensus.ledger().register() else { return };
        self.retain(&|ban| {
            ban.branch != consensus.branch() || !register.has_changed_since(&ban.identity, ban.changed)
        });
    }

    pub fn on_ended(&mut self) {
        self.retain(&|_| false);
        (self.banned_seats, self.is_full, self.told_full) = Default::default();
    }

    /// Follows a change of the list or of the roster, and proposes the next of the carried bans.
    pub fn review(&mut self, consensus: &mut Consensus<'_>) {
        let ledger = consensus.ledger();
        let Some(register) = ledger.register().filter(|_| consensus.is_seated()) else { return };
        let version = Some((register.version, ledger.config.roster_at));
        if self.reviewed == version {
            return;
        }
        self.retain(&|ban| register.standing(&ban.identity) != Some(Standing::Banned));
        let is_banned = |&slot: &Slot| ledger.identity(slot).is_some_and(|it| self.is_banned(ledger, &it));
        self.banned_seats = ledger.roster.taken.filter(is_banned).collect();
        let free = usize::from(ledger.limits.identities).saturating_sub(register.listed().count());
        let fits = |identity: &PublicIdentity| free > 0 || register.standing(identity).is_some();
        let next: heapless::Vec<_, BATCH> =
            self.carried().iter().map(|ban| ban.identity).filter(fits).take(BATCH).collect();
        self.is_full = self.carried_len > 0 && next.is_empty();
        self.told_full &= self.is_full;
        let is_waiting =
            !next.is_empty() && consensus.proposals().iter().any(|(_, op)| matches!(op, Op::List(..)));
        let ban = |identity| consensus.propose_quietly(&Op::List(identity, Some(Standing::Banned))).is_ok();
        self.reviewed = version.filter(|_| is_waiting || next.into_iter().all(ban));
    }

    /// Whether our log holds a ban that is not yet applied, which an admission must not follow.
    pub fn is_banning(consensus: &Consensus<'_>) -> bool {
        let is_ban = |op| matches!(decode(op), Some(Op::List(_, Some(Standing::Banned))));
        consensus.unapplied().any(|(_, it)| matches!(it, Entry::Write { op, .. } if is_ban(op)))
    }

    /// The members that the host is to remove.
    pub fn banned_seats(&self) -> SlotSet {
        self.banned_seats
    }

    /// Whether the game is to be told now that a carried ban does not fit.
    pub fn take_full(&mut self) -> bool {
        self.is_full && !core::mem::replace(&mut self.told_full, true)
    }
}
