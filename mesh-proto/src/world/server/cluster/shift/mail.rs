//! Posts, from the game to all servers and from any server to those that we keep.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::Shift;
use crate::base::Error;
use crate::link::LinkId;
use crate::world::server::cluster::Cx;
use crate::world::server::cluster::backbone::Servers;
use crate::world::server::cluster::keys::{ServerId, Traveller};
use crate::world::server::cluster::news::News;
use crate::world::server::cluster::posts::{Addressee, Deed, Heard, Post, Posts};
use crate::world::server::state::State;
use crate::world::{ClientId, ServerEvent};

/// The game is told to wait while this many bytes do for another server.
const MOST_WAITING: usize = 4 << 20;

/// Who is told of a client that has no room for a message, if not the game by an event.
type Missed<'a> = Option<&'a mut dyn FnMut(ClientId)>;

impl Shift {
    /// Sends a post to whoever it is for. One for a client or an entity of ours goes to no other server.
    pub fn post(
        &mut self,
        (to, deed): (Addressee, Deed),
        bytes: &[u8],
        missed: Missed<'_>,
        cx: &mut Cx<'_, '_, '_>,
    ) -> Result<(), Error> {
        let servers = match to {
            Addressee::One(who) if self.keeps(who, cx.world) => Servers::NONE,
            Addressee::Viewers(entity) => {
                self.export_changes(cx.world);
                let row = cx.world.entities.find(entity)?;
                // Those who see a copy may be on any server.
                if self.keeps(Traveller::Entity(entity), cx.world) {
                    self.mirrors.exports.shown_to(row)
                } else {
                    Servers::ALL
                }
            }
            _ => Servers::ALL,
        };
        if self
            .backbone
            .neighbours()
            .any(|it| it.alone.without(servers).is_empty() && it.backlog() > MOST_WAITING)
        {
            return Err(Error::Full);
        }
        let post = Post {
            number: self.posts.latest(self.me) + 1,
            at: cx.world.time(),
            to,
            deed,
            bytes: bytes.into(),
        };
        if matches!(to, Addressee::One(_)) && servers.is_empty() {
            self.hand_out(None, &Arc::new(post), missed, cx);
        } else {
            self.backbone.tell(servers, &News::Post(post.clone()));
            self.deliver(self.me, &Arc::new(post), missed, cx);
        }
        Ok(())
    }

    fn keeps(&self, who: Traveller, world: &State<'_>) -> bool {
        match who {
            Traveller::Client(client) => self.link_of(client, world).is_some(),
            Traveller::Entity(entity) => {
                world.entities.find(entity).is_ok_and(|row| world.entities.tracks()[row].is_kept())
            }
        }
    }

    /// Whether a message for this client of ours must go through [`Self::post`], so as not to overtake others.
    pub fn is_behind(&self, client: ClientId, world: &State<'_>) -> bool {
        self.link_of(client, world)
            .is_some_and(|link| self.clients.backlogs.has(client) || world.clients.get(link).visit.is_away)
    }

    pub(super) fn deliver(
        &mut self,
        origin: ServerId,
        post: &Arc<Post>,
        missed: Missed<'_>,
        cx: &mut Cx<'_, '_, '_>,
    ) {
        self.posts.on_post(cx.now, origin, post);
        self.hand_out(Some(origin), post, missed, cx);
    }

    fn hand_out(
        &mut self,
        origin: Option<ServerId>,
        post: &Arc<Post>,
        mut missed: Missed<'_>,
        cx: &mut Cx<'_, '_, '_>,
    ) {
        let has_had = |posts: &Posts, who| origin.is_some_and(|origin| posts.has_had(who, origin, post));
        let (world, all) = (&mut *cx.world, cx.router.ids());
        let links: Vec<LinkId> = match post.to {
            Addressee::All => all.collect(),
            Addressee::Group(group) => {
                world.groups.find(group).into_iter().flat_map(|row| world.groups.members(row)).collect()
            }
            Addressee::Viewers(entity) => world.entities.find(entity).map_or(Vec::new(), |row| {
                world.greet(row, all.len());
                world.views.by_entity().iter(row).map(|view| world.views.viewer(view)).collect()
            }),
            Addressee::One(Traveller::Client(client)) => self.link_of(client, world).into_iter().collect(),
            Addressee::One(who @ Traveller::Entity(entity)) => {
                (self.keeps(who, world) && !has_had(&self.posts, who))
                    .then(|| cx.front.notices.push_told(entity, &post.bytes));
                Vec::new()
            }
        };
        for link in links {
            let (client, visit) = (cx.world.clients.get(link).id, cx.world.clients.get(link).visit);
            // One that is away is going to hear that it has lost messages, and may still be getting these from its last server.
            let is_passed_over = visit.is_away && origin.is_some() && matches!(post.deed, Deed::Send(_));
            if cx.world.clients.is_member(link)
                && !is_passed_over
                && !has_had(&self.posts, Traveller::Client(client))
                && !self.apply(link, post, cx)
            {
                match &mut missed {
                    Some(missed) => missed(client),
                    None => self.report_loss(client, post, cx),
                }
            }
        }
    }

    fn report_loss(&mut self, client: ClientId, post: &Post, cx: &mut Cx<'_, '_, '_>) {
        (post.is_reliable() && self.clients.backlogs.on_lost(client))
            .then(|| cx.front.notices.push(ServerEvent::MessagesLost { client }));
    }

    /// False if it is a message for which the client has no room.
    fn apply(&mut self, link: LinkId, post: &Arc<Post>, cx: &mut Cx<'_, '_, '_>) -> bool {
        let row = cx.world.clients.get(link);
        match post.deed {
            Deed::Send(_) => {
                return self.clients.backlogs.send(
                    cx.now,
                    (row.id, (!row.visit.is_away).then_some(link)),
                    post,
                    cx.router,
                );
            }
            Deed::Join(group) => _ = cx.world.join_group(link, group),
            Deed::Part(group) => cx.world.leave_group(link, group),
            Deed::Kick => cx.world.kick(cx.now, link, &post.bytes),
            Deed::Tell => {}
        }
        true
    }

    /// Gives an arrival the messages that it brought, and then the posts that came here before it but not to its last server.
    pub(super) fn catch_up(
        &mut self,
        (who, name): (Traveller, Traveller),
        link: Option<LinkId>,
        (heard, backlog): (Heard, Vec<Post>),
        cx: &mut Cx<'_, '_, '_>,
    ) {
        let ((missed, is_lost), brought) = (self.posts.missed_by(&heard), backlog.len());
        [who, name].into_iter().for_each(|it| self.posts.on_arrival(cx.now, it, heard.clone()));
        if let (Traveller::Client(client), true) = (who, is_lost && link.is_some()) {
            cx.front.notices.push(ServerEvent::MessagesLost { client });
        }
        for (at, post) in backlog.into_iter().map(Arc::new).chain(missed).enumerate() {
            if let (Traveller::Entity(entity), true) =
                (name, post.to == Addressee::One(name) && self.keeps(name, cx.world))
            {
                cx.front.notices.push_told(entity, &post.bytes);
            }
            let Some(link) = link.filter(|&link| cx.world.clients.is_member(link)) else { continue };
            let world = &cx.world;
            let is_addressed = match post.to {
                _ if at < brought => true,
                Addressee::All => true,
                Addressee::Group(group) => world.groups.membership(link, Some(group)).is_some(),
                Addressee::Viewers(entity) => world.entities.find(entity).is_ok_and(|row| {
                    world.views.by_entity().iter(row).any(|view| world.views.viewer(view) == link)
                }),
                Addressee::One(it) => it == who,
            };
            if is_addressed && !self.apply(link, &post, cx) {
                self.report_loss(cx.world.clients.get(link).id, &post, cx);
            }
        }
    }

    pub(super) fn flush_backlogs(&mut self, cx: &mut Cx<'_, '_, '_>) {
        let mut backlogs = core::mem::take(&mut self.clients.backlogs);
        let link_of =
            |client| self.link_of(client, cx.world).filter(|&link| !cx.world.clients.get(link).visit.is_away);
        backlogs.flush(cx.now, link_of, cx.router);
        self.clients.backlogs = backlogs;
    }
}
