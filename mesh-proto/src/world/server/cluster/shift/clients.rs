//! Our clients as the other servers know them, theirs that are in groups with ours, and those that come asking.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::Shift;
use crate::base::Span;
use crate::ledger::LeaveReason;
use crate::link::LinkId;
use crate::membership::JoinFailure;
use crate::world::frames::{Guide, Order};
use crate::world::server::clients::Stage;
use crate::world::server::cluster::backbone::Servers;
use crate::world::server::cluster::directory::Listing;
use crate::world::server::cluster::guides::Asker;
use crate::world::server::cluster::keys::Traveller;
use crate::world::server::cluster::news::News;
use crate::world::server::cluster::record::Term;
use crate::world::server::cluster::seats::Seat;
use crate::world::server::cluster::{Cx, crossings};
use crate::world::server::state::State;
use crate::world::{ClientId, ServerEvent};

/// A client that nobody has listed in this time has no checkpoint: by then every dead server's lease has lapsed.
const SEEK_FOR: Span = Span::millis(10_000);
/// How long it then has to hear that.
const GRACE: Span = Span::millis(3000);

impl Cx<'_, '_, '_> {
    fn identity_on(&self, link: LinkId) -> Option<[u8; 32]> {
        #[cfg(feature = "identity")]
        return self.router.identity_of(self.router.link(link).peer?).map(|it| it.to_bytes());
        #[cfg(not(feature = "identity"))]
        self.router.link(link).peer.and(None)
    }

    /// Finds or makes a client's link, and keeps it from being given to another.
    pub(super) fn hold(&mut self, client: ClientId) -> Option<LinkId> {
        self.router.hold(self.now, client.peer(), None, crate::base::Instant::NEVER, false)
    }

    /// Ends the connection of a client that is not a member. Its link stays if it has some other use.
    pub(super) fn hang_up(&mut self, link: LinkId) {
        let (client, was_open) = (*self.world.clients.get(link), self.router.link(link).is_open());
        self.router.close(self.now, link);
        self.front.guides.reset(link);
        (!was_open).then(|| self.world.clients.on_connection(link, None, LeaveReason::Dropped));
        client.keeps_link().then(|| self.hold(client.id));
    }
}

impl Shift {
    /// The link of one of our clients.
    pub(super) fn link_of(&self, client: ClientId, world: &State<'_>) -> Option<LinkId> {
        let Seat { link, stay, .. } = *self.clients.seats.get(client)?;
        let row = world.clients.get(link);
        ((row.id, row.stage, row.visit.stay) == (client, Stage::Member, stay.0)).then_some(link)
    }

    /// Whether whoever proves this identity may have a client's link. One that has been restored has yet to prove its own here.
    #[cfg(feature = "identity")]
    pub fn allows(&self, client: ClientId, identity: [u8; 32], world: &State<'_>) -> bool {
        self.link_of(client, world)
            .and(self.clients.seats.get(client))
            .is_none_or(|seat| seat.identity == Some(identity))
    }

    pub fn on_accepted(&mut self, link: LinkId, cx: &mut Cx<'_, '_, '_>) {
        let (client, stay) = (cx.world.clients.get(link).id, Term(cx.world.entities.tick(cx.world.time())));
        self.retire(client, cx);
        cx.world.clients.begin_stay(link, stay.0);
        self.clients.directory.remove(client);
        self.clients.seats.insert(client, Seat::new(link, stay, cx.identity_on(link)));
        self.stored.checkpoints.hurry(Traveller::Client(client));
        self.posts.on_fresh_start(cx.now, Traveller::Client(client), cx.world.time());
        self.review_client(client, link, cx);
    }

    /// Forgets a client that has left the world.
    pub(super) fn retire(&mut self, client: ClientId, cx: &mut Cx<'_, '_, '_>) {
        let who = Traveller::Client(client);
        if self.clients.seats.remove(client).is_some() {
            self.give_up(who, false, cx);
            self.backbone.tell(Servers::ALL, &News::Gone(client));
            self.clients.backlogs.take(client);
            self.papers.remove(&who);
            self.stored.checkpoints.has(who).then(|| self.stored.checkpoints.hurry(who));
        }
    }

    pub(super) fn listing(&self, client: ClientId, world: &State<'_>) -> Option<Listing> {
        let (link, seat) = self.link_of(client, world).zip(self.clients.seats.get(client))?;
        let (groups, granted) = (world.groups_of(link), world.clients.granted(link));
        let kept_since = self.papers.get(&Traveller::Client(client)).map_or(Term(0), |it| it.kept_since);
        let address = world.clients.get(link).address.filter(|_| !groups.is_empty());
        Some(Listing { id: client, stay: seat.stay, kept_since, granted, groups, address })
    }

    /// Tells the other servers what has changed about a client, and the client what has changed about them.
    pub(super) fn review_client(
        &mut self,
        client: ClientId,
        link: LinkId,
        cx: &mut Cx<'_, '_, '_>,
    ) -> Option<()> {
        let (listing, seat) = (self.listing(client, cx.world)?, self.clients.seats.get_mut(client)?);
        let (stay, is_complete) = (seat.stay.0, seat.is_complete(cx.now, cx.world.pacer.pending(link).rows));
        let is_news = seat.list(&listing);
        for group in &listing.groups {
            self.clients.directory.members(*group).for_each(|mate| _ = self.befriend(mate, cx));
        }
        is_news.then(|| self.backbone.tell(Servers::ALL, &News::List(listing)));

        let order = self.handovers.crossings.get(Traveller::Client(client)).and_then(|it| match it.stage {
            crossings::Stage::Switched => Some(Order::Switch(it.attempt.0)),
            _ => Some(Order::Approach(it.attempt.0, self.backbone.get(it.to)?.public)),
        });
        // Clients are given different servers to turn to.
        let (count, first) =
            (self.backbone.neighbours().len(), client.0 as usize % self.backbone.neighbours().len().max(1));
        let serving = self.backbone.neighbours().cycle().skip(first).take(count);
        let mut others =
            serving.filter(|it| it.beat.is_some_and(|beat| beat.time.is_some())).map(|it| it.public);
        let guide = Guide {
            order: order.unwrap_or(Order::Stay),
            stay,
            is_complete,
            others: [(); 3].map(|()| others.next()),
        };
        (!cx.world.clients.get(link).visit.is_away)
            .then(|| cx.front.guides.set(cx.now, link, guide, cx.router))
    }

    /// Returns our clients.
    pub(super) fn review_clients(&mut self, cx: &mut Cx<'_, '_, '_>) -> Vec<(ClientId, LinkId)> {
        let patience = cx.router.timing.drop_after * 2;
        let members = self.clients.seats.clients().into_iter().filter_map(|client| {
            let away =
                self.link_of(client, cx.world).filter(|&link| cx.world.clients.get(link).visit.is_away);
            if let Some(link) = away.filter(|_| {
                self.clients.seats.get_mut(client).is_some_and(|it| it.away_for(cx.now) >= patience)
            }) {
                cx.world.remove(link, LeaveReason::Dropped);
            }
            let link = self.link_of(client, cx.world);
            match link {
                Some(link) => _ = self.review_client(client, link, cx),
                None => self.retire(client, cx),
            }
            Some((client, link?))
        });
        members.collect()
    }

    /// Gives a link to another server's client, which shares a group with one of ours.
    fn befriend(&self, client: ClientId, cx: &mut Cx<'_, '_, '_>) -> Option<()> {
        let known = cx.router.find(client.peer()).map(|link| cx.world.clients.get(link));
        (cx.front.mates < cx.front.most_mates
            && known.is_none_or(|row| !row.visit.is_mate && row.is_spare()))
        .then_some(())?;
        let listing = &self.clients.directory.get(client)?.listing;
        let (granted, link) = (cx.world.regrant(listing.granted)?, cx.hold(client)?);
        cx.world.clients.make_mate(link, client, listing.stay.0);
        cx.front.mates += 1;
        cx.world.reset_tables(link, granted);
        self.review_mate(link, cx.world);
        Some(())
    }

    fn review_mate(&self, link: LinkId, world: &mut State<'_>) {
        let row = world.clients.get(link);
        let listing = self.clients.directory.get(row.id).map(|it| &it.listing);
        let Some(listing) = listing.filter(|it| it.stay.0 == row.visit.stay && world.hosts_any(&it.groups))
        else {
            return world.unmate(link);
        };
        world
            .clients
            .readdress(link, listing.address)
            .then(|| world.contacts.reintroduce(link, &mut world.pacer));
        world.set_groups(link, &listing.groups);
    }

    /// Follows the mates, and lets go of the links that nothing needs.
    pub(super) fn review_links(&mut self, cx: &mut Cx<'_, '_, '_>) {
        let mut mates = BTreeSet::new();
        for link in cx.router.ids() {
            cx.world.clients.get(link).visit.is_mate.then(|| self.review_mate(link, cx.world));
            let (row, it) = (*cx.world.clients.get(link), cx.router.link(link));
            let is_silent = !it.is_open()
                || it
                    .silent_since(&cx.router.timing)
                    .is_some_and(|at| cx.now >= at + cx.router.timing.drop_after);
            if matches!(row.stage, Stage::Departed | Stage::Asking) && is_silent {
                cx.hang_up(link);
            } else if it.is_held(cx.now)
                && row.is_spare()
                && !row.visit.is_mate
                && row.stage != Stage::Departed
                && it
                    .peer
                    .is_some_and(|peer| !self.handovers.offers.has(Traveller::Client(ClientId::of(peer))))
            {
                cx.router.release(cx.now, link);
            }
            mates.extend(row.visit.is_mate.then_some(row.id));
        }
        cx.front.mates = mates.len();
        self.mirrors.interest.follow(mates, &mut self.backbone);
    }

    pub(super) fn answer_askers(&mut self, all: bool, cx: &mut Cx<'_, '_, '_>) {
        for link in cx.front.guides.take_askers(all) {
            let Some(asker) = cx.front.guides.asker(link) else { continue };
            if self.admit(link, true, cx).is_some() {
                continue;
            }
            match self.direct(link, asker, cx) {
                _ if cx.now >= asker.since + SEEK_FOR + GRACE && !cx.world.clients.is_member(link) => {
                    cx.hang_up(link)
                }
                Some(order) => cx.front.guides.set(cx.now, link, Guide::only(order), cx.router),
                None => {
                    let reason = if self.drain.is_some() { JoinFailure::Closed } else { JoinFailure::Full };
                    cx.front.guides.reset(link);
                    cx.world.clients.decide(cx.now, link, Stage::Refused(reason), &[], &mut cx.world.pacer);
                }
            }
        }
    }

    /// Lets a client of ours go on with its stay, if that is what the one on its link asks.
    pub(super) fn admit(&mut self, link: LinkId, was_away: bool, cx: &mut Cx<'_, '_, '_>) -> Option<()> {
        let (asker, client) = (cx.front.guides.asker(link)?, cx.world.clients.get(link).id);
        let seat = self.link_of(client, cx.world).and_then(|_| self.clients.seats.get_mut(client))?;
        ((asker.stay, cx.identity_on(link)) == (Some(seat.stay), seat.identity))
            .then(|| seat.on_admitted(cx.now))?;
        let has_lost_messages = was_away || asker.has_lost_messages;
        was_away.then(|| self.posts.on_fresh_start(cx.now, Traveller::Client(client), cx.world.time()));
        has_lost_messages.then(|| cx.front.notices.push(ServerEvent::MessagesLost { client }));
        cx.front.guides.reset(link);
        cx.world.readmit(link, has_lost_messages);
        self.review_client(client, link, cx);
        Some(())
    }

    /// What to tell a client that is not ours; `None` if it would begin a stay, and nobody has room.
    fn direct(&self, link: LinkId, asker: Asker, cx: &mut Cx<'_, '_, '_>) -> Option<Order> {
        let client = cx.world.clients.get(link).id;
        let Some(stay) = asker.stay else {
            return self.any_taker(Traveller::Client(client)).map(|it| Order::Ask(it.public));
        };
        let listed = self.clients.directory.get(client).filter(|it| it.listing.stay >= stay);
        if cx.world.clients.is_member(link) || listed.is_some_and(|it| it.listing.stay > stay) {
            return Some(Order::Unknown);
        }
        let is_offered = self.handovers.offers.has(Traveller::Client(client));
        let keeper =
            listed.filter(|it| it.is_certain && !is_offered).and_then(|it| self.backbone.get(it.server));
        let is_awaited = is_offered || listed.is_some() || self.stored.salvage.is_finding();
        is_awaited.then(|| cx.front.guides.keep_waiting(cx.now, link));
        Some(match keeper.filter(|it| it.is_responsive) {
            Some(keeper) => Order::Ask(keeper.public),
            None if !is_awaited && cx.now >= asker.since + SEEK_FOR => Order::Unknown,
            None => Order::Wait,
        })
    }
}
