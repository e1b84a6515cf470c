//! Reliable messages for which a client's link has no room yet. Their sender may be on another server, and cannot be told to wait.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::posts::{Deed, Post};
use crate::base::{Error, Instant};
use crate::link::{LinkId, Payload};
use crate::route::Router;
use crate::world::ClientId;

/// The weight that may wait for one client.
const MOST: usize = 256 * 1024;

#[derive(Clone, Default)]
struct Backlog {
    posts: VecDeque<Arc<Post>>,
    weight: usize,
    has_overflowed: bool,
}

#[derive(Clone, Default)]
pub(super) struct Backlogs(BTreeMap<ClientId, Backlog>);

fn is_taken(now: Instant, link: LinkId, post: &Post, router: &mut Router<'_>) -> bool {
    let Deed::Send(channel) = post.deed else { return true };
    router.send_to(now, link, channel, Payload::Bytes(&post.bytes)) != Err(Error::Full)
}

impl Backlogs {
    pub fn has(&self, client: ClientId) -> bool {
        self.0.contains_key(&client)
    }

    /// Gives a message to a client's `link`, if it has one, or keeps a reliable one. False if there is no room.
    pub fn send(
        &mut self,
        now: Instant,
        (client, link): (ClientId, Option<LinkId>),
        post: &Arc<Post>,
        router: &mut Router<'_>,
    ) -> bool {
        let link = link.filter(|_| !post.is_reliable() || !self.has(client));
        if link.is_some_and(|link| is_taken(now, link, post, router)) {
            return true;
        } else if !post.is_reliable() {
            return link.is_none();
        }
        let backlog = self.0.entry(client).or_default();
        let fits = backlog.weight + post.weight() <= MOST;
        if fits {
            backlog.weight += post.weight();
            backlog.posts.push_back(post.clone());
            backlog.has_overflowed = false;
        }
        fits
    }

    /// Notes that a message was lost to a client; true if it is the first of a run.
    pub fn on_lost(&mut self, client: ClientId) -> bool {
        self.0.get_mut(&client).is_some_and(|it| !core::mem::replace(&mut it.has_overflowed, true))
    }

    pub fn flush(
        &mut self,
        now: Instant,
        link_of: impl Fn(ClientId) -> Option<LinkId>,
        router: &mut Router<'_>,
    ) {
        self.0.retain(|&client, Backlog { posts, weight, .. }| {
            while let Some((link, post)) = link_of(client).zip(posts.front())
                && is_taken(now, link, post, router)
            {
                *weight -= post.weight();
                posts.pop_front();
            }
            !posts.is_empty()
        });
    }

    pub fn take(&mut self, client: ClientId) -> Vec<Post> {
        self.0.remove(&client).into_iter().flat_map(|it| it.posts).map(Arc::unwrap_or_clone).collect()
    }
}
