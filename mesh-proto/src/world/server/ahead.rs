//! Which rows a server [warms](crate::base::warm), and how far ahead.

use super::state::State;
use crate::base::Instant;
use crate::link::LinkId;
use crate::route::Router;

impl State<'_> {
    fn warm_client(&self, router: &Router<'_>, link: LinkId) {
        router.warm(link);
        self.clients.warm(link);
        self.contacts.warm(link);
        self.pacer.warm(link);
    }

    /// Warms what a datagram is likely to touch once it has been opened.
    pub(super) fn warm_for_datagram(&self, router: &Router<'_>, datagram: &[u8]) {
        let Some(link) = router.addressee(datagram) else { return };
        self.warm_client(router, link);
        self.entities.character(link).into_iter().for_each(|row| self.entities.warm(row));
        router.warm_records(link);
    }

    /// Warms the rows of the clients that are about to be served. Each step reads what an earlier one has fetched, while
    /// that client was further back in the line.
    pub(super) fn look_ahead(&self, now: Instant, router: &Router<'_>) {
        let due = |others: usize| router.in_line(others).filter(|&link| self.pacer.is_due(now, link));
        if let Some(link) = router.in_line(6) {
            self.warm_client(router, link);
            self.views.warm_viewer(link);
        }
        if let Some(link) = due(4) {
            self.views.warm(link);
            self.views.warm_priorities(link);
        }
        router.in_line(3).into_iter().for_each(|link| router.warm_records(link));
        due(2).into_iter().for_each(|link| self.views.warm_updates(link, &self.entities));
    }
}
