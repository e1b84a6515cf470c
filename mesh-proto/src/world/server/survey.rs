//! Working out what one client is to see.

use super::WorldServer;
use super::state::{Stage, State};
use crate::base::{Error, Instant};
use crate::interest::{Crowd, Point, Range};
use crate::ledger::EntityId;
use crate::link::LinkId;
use crate::world::ClientId;

/// An entity that a client may see, for the game's own rule to judge.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Sight {
    /// Who is looking.
    pub viewer: ClientId,
    /// At what.
    pub entity: EntityId,
    /// Whose character that is.
    pub owner: Option<ClientId>,
    /// Where the viewer looks from, if anywhere.
    pub eye: Option<[f32; 3]>,
    /// Where the entity is.
    pub position: [f32; 3],
    /// Whether the viewer sees it at present.
    pub seen: bool,
    /// Whether the viewer and the owner share a group.
    pub grouped: bool,
}

type Rule<'r> = Option<&'r mut dyn FnMut(&Sight) -> bool>;

/// What a survey knows about an entity. It is all false between surveys.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    seen: bool,
    /// The client has yet to acknowledge that it is gone, so it cannot appear again.
    leaving: bool,
    judged: bool,
    kept: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Candidate {
    row: u16,
    /// `None` if the game's rule has said no.
    range: Option<Range>,
}

impl State<'_> {
    pub(super) fn eye(&self, link: LinkId) -> Option<Point> {
        let client = &self.clients[link.index()];
        client.eye.or(client.character.map(|row| self.grid.point(row.into())))
    }

    /// Surveys the clients whose turn has come.
    pub(super) fn survey_due(&mut self, now: Instant, mut rule: Rule<'_>) {
        for at in self.survey_round.due(now, self.clients.len()) {
            if self.clients[at].stage == Stage::Member {
                self.survey(LinkId(at as u16), &mut rule);
            }
        }
    }

    /// Fills `candidates` with a client's own character, those of its groups and what is near, and
    /// returns their number.
    fn nominate(&mut self, link: LinkId, rule: &mut Rule<'_>) -> usize {
        let (eye, contacts, mut count) = (self.eye(link), self.contacts_of(link), 0);
        let State { marks, candidates, bodies, clients, grid, .. } = self;
        let (client, inner) = (&clients[link.index()], self.view_radius * self.view_radius);
        let mut offer = |row: usize, squared: f32, grouped: bool| {
            let mark = &mut marks[row];
            if mark.judged || (squared > inner && !mark.seen) {
                return;
            }
            let own = client.character == Some(row as u16);
            let allowed = rule.as_mut().filter(|_| !own).is_none_or(|rule| {
                let owner = bodies[row].owner.map(|owner| clients[owner.index()].id);
                let (position, seen, viewer) = (grid.point(row), mark.seen, client.id);
                bodies[row].id.is_some_and(|entity| {
                    rule(&Sight { viewer, entity, owner, eye, position, seen, grouped })
                })
            });
            let range = if own { Range::FIRST } else { Range::of(squared) };
            (mark.judged, candidates[count]) =
                (true, Candidate { row: row as u16, range: allowed.then_some(range) });
            count += 1;
        };
        client.character.into_iter().for_each(|row| offer(row.into(), 0.0, false));
        let mates = self.contacts[contacts].iter().filter(|contact| contact.grouped);
        mates
            .filter_map(|mate| clients[mate.other.index()].character)
            .for_each(|row| offer(row.into(), 0.0, true));
        eye.into_iter().for_each(|eye| grid.search(eye, |row, squared| offer(row, squared, false)));
        count
    }

    fn survey(&mut self, link: LinkId, rule: &mut Rule<'_>) {
        let (views, mut free) = (self.views_of(link), self.room_for_views(link));
        for view in self.views[views.clone()].iter().filter(|view| !view.is_free()) {
            let mark = &mut self.marks[usize::from(view.entity)];
            *if view.shown { &mut mark.seen } else { &mut mark.leaving } = true;
        }
        let (count, mut crowd) = (self.nominate(link, rule), Crowd::new());
        self.candidates[..count].iter().filter_map(|it| it.range).for_each(|range| crowd.count(range));
        let (mut edge, mut unseen) = (crowd.edge(free.len()), false);
        for candidate in &self.candidates[..count] {
            let mark = &mut self.marks[usize::from(candidate.row)];
            mark.kept = mark.seen && candidate.range.is_some_and(|range| edge.admits(range, true));
            unseen |= !mark.seen;
        }
        // Free rows go first to those that are sure of a place.
        for inside in [true, false].into_iter().filter(|_| unseen) {
            for at in 0..count {
                let Candidate { row, range } = self.candidates[at];
                let Mark { seen, leaving, .. } = self.marks[usize::from(row)];
                if range.is_some_and(|it| {
                    !seen && !leaving && edge.is_inside(it) == inside && edge.admits(it, false)
                }) && let Some(view) = free.find(|&view| self.views[view].is_free())
                {
                    self.show(view, row.into());
                }
            }
        }
        for view in views.clone() {
            let mark = self.marks[usize::from(self.views[view].entity)];
            if self.views[view].shown && mark.seen && !mark.kept {
                self.hide(view);
            }
        }
        let marked = self.views[views].iter().map(|view| view.entity);
        for row in marked.chain(self.candidates[..count].iter().map(|candidate| candidate.row)) {
            self.marks[usize::from(row)] = Mark::default();
        }
        let last = self.views[self.views_of(link)].iter().rposition(|view| !view.is_free());
        self.clients[link.index()].views_used = last.map_or(0, |slot| slot as u16 + 1);
    }
}

impl WorldServer<'_> {
    /// Applies the game's own rule for who sees what: walls, stealth, instances. With
    /// [`custom_rule`](crate::world::ServerSettings::custom_rule), call it every tick; without, it
    /// does nothing.
    ///
    /// Each client's turn comes five times a second. `sees` is then asked about every entity within the
    /// view radius and every character in the client's groups, but not about its own.
    pub fn review(&mut self, mut sees: impl FnMut(&Sight) -> bool) {
        if self.engine.state.custom_rule {
            self.engine.state.survey_due(self.engine.now(), Some(&mut sees));
        }
    }

    /// Has a client look from a place of the game's choosing, as a spectator does; or with `None`
    /// from its character again.
    ///
    /// # Errors
    /// [`Error::UnknownPeer`] or [`Error::NotFinite`].
    pub fn look_from(&mut self, client: ClientId, eye: Option<[f32; 3]>) -> Result<(), Error> {
        if !eye.iter().flatten().all(|axis| axis.is_finite()) {
            return Err(Error::NotFinite);
        }
        self.link_of(client).map(|link| self.engine.state.clients[link.index()].eye = eye)
    }

    /// The entities that a client is shown, its own character included.
    pub fn seen_by(&self, client: ClientId) -> impl Iterator<Item = EntityId> {
        let state = &self.engine.state;
        let views = &state.views[self.link_of(client).map_or(0..0, |link| state.views_of(link))];
        views.iter().filter(|view| view.shown).filter_map(|view| state.bodies[usize::from(view.entity)].id)
    }

    /// The clients that are shown an entity, its owner included.
    pub fn viewers(&self, entity: EntityId) -> impl Iterator<Item = ClientId> {
        let state = &self.engine.state;
        let views = self.row_of(entity).into_iter().flat_map(|row| state.viewers.iter(row));
        views.map(|view| state.clients[state.viewer(view).index()].id)
    }
}
