//! What each link's client is told about other servers, and what those that come from one have asked for.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::record::Term;
use crate::base::Instant;
use crate::link::{AckReport, Delivery, LatestPacket, LinkId};
use crate::route::Router;
use crate::wire::{Kind, Packet};
use crate::world::frames::{Guide, Progress, Resume};

/// A client that holds its key, and is not a member on this connection.
#[derive(Clone, Copy)]
pub(super) struct Asker {
    /// The stay that it would go on with; `None` if it would begin one, and is to do so elsewhere.
    pub stay: Option<Term>,
    pub has_lost_messages: bool,
    /// Since when this server has been able to look for it.
    pub since: Instant,
}

#[derive(Clone, Copy, Default)]
struct Row {
    guide: Option<Guide>,
    delivery: Delivery,
    progress: Option<Progress>,
    progress_in: LatestPacket,
    has_told_of_loss: bool,
}

#[derive(Clone)]
pub(super) struct Guides {
    rows: Vec<Row>,
    askers: BTreeMap<LinkId, Asker>,
    /// Those of them that have had no answer.
    new: Vec<LinkId>,
}

impl Guides {
    pub fn new(links: usize) -> Self {
        Guides { rows: alloc::vec![Row::default(); links], askers: BTreeMap::new(), new: Vec::new() }
    }

    /// A link's connection has opened or closed, or its client has had its final answer.
    pub fn reset(&mut self, link: LinkId) {
        self.rows[link.index()] = Row::default();
        self.askers.remove(&link);
    }

    pub fn set(&mut self, now: Instant, link: LinkId, guide: Guide, router: &mut Router<'_>) {
        let row = &mut self.rows[link.index()];
        if row.guide.replace(guide) != Some(guide) {
            row.delivery = Delivery::Pending;
            router.wake(now, link);
        }
    }

    pub fn is_acked(&self, link: LinkId) -> bool {
        self.rows[link.index()].delivery == Delivery::Acked
    }

    pub fn on_acks(&mut self, link: LinkId, acks: &AckReport) {
        self.rows[link.index()].delivery.on_acks(acks);
    }

    pub fn write(&mut self, link: LinkId, packet: &mut Packet<'_>) {
        if let Row { guide: Some(guide), delivery: delivery @ Delivery::Pending, .. } =
            &mut self.rows[link.index()]
        {
            packet.put(Kind::GUIDE, guide).then(|| delivery.sent(packet));
        }
    }

    pub fn on_progress(&mut self, link: LinkId, number: u64, progress: Progress) {
        let row = &mut self.rows[link.index()];
        row.progress_in.take(number).then(|| row.progress = Some(progress));
    }

    pub fn progress(&self, link: LinkId) -> Option<Progress> {
        self.rows[link.index()].progress
    }

    /// A client has lost messages of its last server's. True the first time since it came.
    pub fn on_loss(&mut self, link: LinkId) -> bool {
        !core::mem::replace(&mut self.rows[link.index()].has_told_of_loss, true)
    }

    pub fn on_asked(&mut self, now: Instant, link: LinkId, resume: Option<Resume>) {
        let (stay, has_lost_messages) =
            (resume.map(|it| Term(it.stay)), resume.is_some_and(|it| it.has_lost_messages));
        self.askers.entry(link).or_insert_with(|| {
            self.new.push(link);
            Asker { stay, has_lost_messages, since: now }
        });
    }

    pub fn asker(&self, link: LinkId) -> Option<Asker> {
        self.askers.get(&link).copied()
    }

    /// The askers that are new, or `all` of them.
    pub fn take_askers(&mut self, all: bool) -> Vec<LinkId> {
        let new = core::mem::take(&mut self.new);
        if all { self.askers.keys().copied().collect() } else { new }
    }

    /// Nobody has been able to look for an asker until now.
    pub fn keep_waiting(&mut self, now: Instant, link: LinkId) {
        self.askers.entry(link).and_modify(|it| it.since = now);
    }
}
