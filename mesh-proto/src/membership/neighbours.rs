//! Peers that are not of our branch: what we and they say of our branches, and which of their links are kept.
//!
//! A link that nothing holds stays open only to a peer that belongs in our session. If that link ends,
//! the peer is called at its last address.

use super::branch_info::BranchInfo;
use super::patience::{DECIDE_WITHIN, HOLD};
use crate::base::{Arena, Instant, PeerId, Span, Table};
use crate::consensus::{Consensus, Intent, Peer};
use crate::ledger::LeaveReason;
use crate::link::{AckReport, Delivery, LatestPacket, LinkId};
use crate::route::{CallPurpose, Change, Closing, Router};
use crate::wire::{Kind, Level, Packet, decode_prefix};

/// How long a link stays open to a member of a session that has nothing to do with ours.
const UNRELATED_FOR: Span = Span::millis(3000);

#[derive(Clone, Copy, Debug, Default)]
struct Neighbour {
    /// Whether to look for it if the link ends.
    sought: bool,
    /// It closed the link as a leaver, or as a joiner that gave up. That counts until then, on the caller's clock.
    goodbye_until: Instant,
    /// When the link is closed for having no use; zero while it has one.
    close_at: Instant,
    info: Option<BranchInfo>,
    info_packet: LatestPacket,
    /// Whether it is told our branch info, and with which reason why its seating has ended.
    told: Option<Option<LeaveReason>>,
    our_info: Delivery,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Neighbours<'m> {
    rows: Table<'m, Neighbour>,
    /// What they are being told of our branch.
    announced: Option<BranchInfo>,
}

impl<'m> Neighbours<'m> {
    pub const fn memory(links: usize) -> usize {
        Table::<Neighbour>::memory(links)
    }

    pub fn new(arena: &mut Arena<'m>, links: usize) -> Self {
        Neighbours { rows: arena.table(links), announced: None }
    }

    pub fn announced(&self) -> Option<BranchInfo> {
        self.announced
    }

    /// What the peer on a link says of its branch.
    pub fn info(&self, link: LinkId) -> Option<&BranchInfo> {
        self.rows[link.index()].info.as_ref()
    }

    pub fn forget(&mut self, link: LinkId) {
        self.rows[link.index()] = Neighbour::default();
    }

    pub fn seek(&mut self, link: LinkId) {
        self.rows[link.index()].sought = true;
    }

    /// Stops holding a member's link, and looks for the member if that ends.
    pub fn release(&mut self, now: Instant, router: &mut Router<'_>, link: LinkId) {
        router.release(now, link);
        self.seek(link);
    }

    pub fn has_said_goodbye(&self, wall: Instant, link: LinkId) -> bool {
        wall < self.rows[link.index()].goodbye_until
    }

    /// A connection to `peer` has opened or closed.
    pub fn on_connection(&mut self, wall: Instant, link: LinkId, peer: &Peer, change: Change) {
        let row = &mut self.rows[link.index()];
        let going = peer.state.map_or(row.info.is_none(), |state| state.intent != Intent::Stay);
        let goodbye_until =
            if going && change == Change::Closed(Closing::ByPeer) { wall + HOLD } else { Instant::ZERO };
        let sought = row.sought && !matches!(change, Change::Closed(Closing::ByUs | Closing::ByPeer));
        *row = Neighbour { sought, goodbye_until, ..Neighbour::default() };
    }

    pub fn on_branch_info(&mut self, link: LinkId, number: u64, body: &[u8]) -> Option<()> {
        let (info, rest) = decode_prefix::<Option<BranchInfo>>(body)?;
        if self.rows[link.index()].info_packet.take(number) {
            self.rows[link.index()].info =
                info.map(|info| BranchInfo { level: Level::trailing(rest), ..info });
        }
        Some(())
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.rows[link.index()].our_info.on_acks(acks);
    }

    pub fn is_unacked(&self, link: LinkId) -> bool {
        self.rows[link.index()].our_info != Delivery::Acked
    }

    /// The responsive peers that are not of our branch, with what each says of its own, if that is believed.
    pub fn strangers<'a>(
        &'a self,
        router: &'a Router<'_>,
        consensus: &'a Consensus<'_>,
    ) -> impl Iterator<Item = (PeerId, Option<&'a BranchInfo>)> {
        let links = router
            .ids()
            .filter(|&link| router.link(link).is_responsive() && !consensus.peer(link).is_same_branch());
        links.filter_map(|link| Some((consensus.peer(link).id?, self.believed(consensus, link))))
    }

    /// What a peer says of its branch. In a lobby that is open to anyone, all count but the banned. Otherwise, with
    /// identities, only those that are known do, and only for what has become of our own session.
    fn believed(&self, consensus: &Consensus<'_>, link: LinkId) -> Option<&BranchInfo> {
        let (ledger, lobby) = (consensus.ledger(), self.announced.and_then(|it| it.lobby));
        let is_open = || lobby.is_some() && !ledger.config.closed && !ledger.is_invite_only();
        let (peer, has_identities) =
            (consensus.peer(link), consensus.is_member() && ledger.limits.has_identities());
        let is_ours = |theirs: &BranchInfo| self.announced.is_none_or(|ours| ours.shares_history(theirs));
        self.info(link).filter(|theirs| {
            !has_identities
                || (!peer.is_doubted() && is_ours(theirs))
                || (is_open() && theirs.lobby == lobby && !peer.is_banned())
        })
    }

    /// Why our own seating has ended, if a peer says that it has.
    pub fn removal(&self, consensus: &Consensus<'_>) -> Option<LeaveReason> {
        self.rows.iter().zip(LinkId::all(self.rows.len())).find_map(|(row, link)| {
            let (admitted, reason) =
                row.info.as_ref()?.removal.filter(|_| !consensus.peer(link).is_doubted())?;
            consensus.is_own_seating(row.info?.rank.branch, admitted).then_some(reason)
        })
    }

    /// Keeps a link, closes it, or calls its peer, which `had_seat` until now. Returns when to look again.
    pub fn review(
        &mut self,
        now: Instant,
        router: &mut Router<'_>,
        consensus: &Consensus<'_>,
        link: LinkId,
        had_seat: bool,
    ) -> Instant {
        let info = self.info(link).filter(|_| !consensus.peer(link).is_doubted());
        let info = info.or_else(|| self.believed(consensus, link)).copied();
        let (row, peer) = (&mut self.rows[link.index()], consensus.peer(link));
        let Some(id) = peer.id else { return Instant::NEVER };
        if had_seat && peer.slot.is_none() {
            router.give_up(now, link);
            let departure = consensus.ledger().roster.departure(id);
            row.sought =
                consensus.is_member() && departure.is_none_or(|it| it.reason == LeaveReason::Dropped);
        }
        let (open, held) = (router.link(link).is_open(), router.link(link).is_held(now));
        let related = self.announced.zip(info).map(|(ours, theirs)| ours.is_related(&theirs));
        let may_return = row.told.flatten().is_none_or(|reason| reason == LeaveReason::Dropped);
        row.sought = !peer.is_same_branch() && related.unwrap_or(row.sought) && may_return;
        if let Some(address) = router.link(link).address.filter(|_| row.sought && !open && !held) {
            debug!("looking for {:?} at {:?}", id, address);
            // A link that is still closing keeps its info, which would have it called anew at every review.
            (row.sought, row.info) = (false, None);
            let _ = router.call(now, address, CallPurpose::Lost(id), router.timing.search_for);
        }
        let patience = if related == Some(false) { UNRELATED_FOR } else { DECIDE_WITHIN * 2 };
        let unused = open && !held && !peer.is_same_branch() && !row.sought;
        row.close_at = match row.close_at {
            _ if !unused => Instant::ZERO,
            Instant::ZERO => now + patience,
            earlier => earlier.min(now + patience),
        };
        if unused && now >= row.close_at {
            router.close(now, link);
        }
        if unused && now < row.close_at { row.close_at } else { Instant::NEVER }
    }

    /// Works out what each peer with an open link is to be told, given our `info`; true if that has changed.
    pub fn announce(
        &mut self,
        router: &Router<'_>,
        consensus: &Consensus<'_>,
        info: Option<BranchInfo>,
    ) -> bool {
        let (changed, ledger) = (core::mem::replace(&mut self.announced, info) != info, consensus.ledger());
        for link in router.ids().filter(|&link| router.link(link).is_open()) {
            let (row, peer) = (&mut self.rows[link.index()], consensus.peer(link));
            // A peer that has said nothing yet may be a member, which has no use for it.
            let stranger = !consensus.is_seated() || peer.state.is_some() || row.info.is_some();
            let told = (info.is_some() && !peer.is_same_branch() && stranger).then(|| {
                let claims_seat = peer.state.is_some_and(|it| {
                    // One that is doubted may have been seated by an entry that we have yet to get.
                    [consensus.branch(), ledger.config.rank.branch] == [it.branch; 2]
                        && !(peer.is_doubted() && it.admitted > consensus.applied())
                });
                let departure =
                    ledger.roster.departure(peer.id.filter(|_| claims_seat && consensus.is_seated())?);
                Some(departure.map_or(LeaveReason::Dropped, |it| it.reason))
            });
            if told != row.told || (told.is_some() && changed) {
                (row.told, row.our_info) = (told, Delivery::Pending);
            }
        }
        changed
    }

    /// Writes our branch info for `peer`, if its delivery is `due`.
    pub fn write(&mut self, link: LinkId, peer: &Peer, due: fn(Delivery) -> bool, packet: &mut Packet<'_>) {
        let row = &mut self.rows[link.index()];
        if due(row.our_info) && row.our_info.may_go_in(packet) {
            let removal = peer.state.map(|state| state.admitted).zip(row.told.flatten());
            let info = row.told.and(self.announced).map(|info| {
                // A peer that does not know of levels would take the lobby for a reason to merge.
                let lobby = info.lobby.filter(|_| peer.level() >= info.level);
                (BranchInfo { removal, lobby, ..info }, info.level)
            });
            if packet.put(Kind::BRANCH_INFO, &info) {
                row.our_info.sent(packet);
            }
        }
    }
}
