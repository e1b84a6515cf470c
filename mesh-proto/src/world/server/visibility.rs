//! Working out which entities one client is to see.

use super::clients::Clients;
use super::entities::Entities;
use super::pacing::Pacer;
use super::views::{View, Views};
use crate::base::{Arena, Table};
use crate::interest::{Edge, Point, Range, distance_squared};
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

pub(super) type Rule<'r> = Option<&'r mut dyn FnMut(&Sight) -> bool>;

/// What is known about an entity during one client's turn. It is all false between turns.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    seen: bool,
    /// The client has yet to acknowledge that it is gone, so it cannot appear again.
    leaving: bool,
    judged: bool,
    kept: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Candidate {
    row: u16,
    /// `None` if the game's rule has said no.
    range: Option<Range>,
}

/// A client's turn is [`Self::nominate`], [`Self::show_chosen`], [`Self::is_dropped`] for each view, and
/// [`Self::finish`].
#[cfg_attr(feature = "testing", derive(Clone))]
pub(super) struct Visibility<'m> {
    marks: Table<'m, Mark>,
    candidates: Table<'m, Candidate>,
    count: usize,
    radius: f32,
}

impl<'m> Visibility<'m> {
    pub const fn memory(entities: usize) -> usize {
        Table::<Mark>::memory(entities) + Table::<Candidate>::memory(entities)
    }

    pub fn new(arena: &mut Arena<'m>, entities: usize, radius: f32) -> Self {
        Visibility { marks: arena.table(entities), candidates: arena.table(entities), count: 0, radius }
    }

    #[cfg(feature = "cluster")]
    pub fn radius(&self) -> f32 {
        self.radius
    }

    /// Whether something at `place` would appear to one that looks from `eye`.
    pub fn reaches(&self, eye: Point, place: Point) -> bool {
        distance_squared(eye, place) <= self.radius * self.radius
    }

    /// Takes as candidates a client's own character, those in the rows that it is `grouped` with, and what is near.
    pub fn nominate(
        &mut self,
        link: LinkId,
        grouped: impl Iterator<Item = usize>,
        (views, entities, clients): (&Views<'_>, &Entities<'_>, &Clients<'_>),
        rule: &mut Rule<'_>,
    ) {
        let (marks, candidates, mut count) = (&mut *self.marks, &mut *self.candidates, 0);
        for view in views.rows(link).map(|view| views.get(view)).filter(|view| !view.is_free()) {
            let mark = &mut marks[usize::from(view.entity)];
            *if view.shown { &mut mark.seen } else { &mut mark.leaving } = true;
        }
        let (eye, character, inner) =
            (views.eye(link, entities), entities.character(link), self.radius * self.radius);
        let mut offer = |row: usize, squared: f32, grouped: bool| {
            let (mark, own) = (&mut marks[row], character == Some(row));
            if mark.judged || (squared > inner && !mark.seen) {
                return;
            }
            let allowed = rule.as_mut().filter(|_| !own).is_none_or(|rule| {
                let (body, viewer, position) =
                    (&entities.tracks()[row], clients.get(link).id, entities.grid().point(row));
                let (owner, seen) = (body.owner_id(clients), mark.seen);
                body.id.is_some_and(|entity| {
                    rule(&Sight { viewer, entity, owner, eye, position, seen, grouped })
                })
            });
            let range = if own { Range::FIRST } else { Range::of(squared) };
            (mark.judged, candidates[count]) =
                (true, Candidate { row: row as u16, range: allowed.then_some(range) });
            count += 1;
        };
        character.into_iter().for_each(|row| offer(row, 0.0, false));
        grouped.for_each(|row| offer(row, 0.0, true));
        eye.into_iter()
            .for_each(|eye| entities.grid().search(eye, |row, squared| offer(row, squared, false)));
        self.count = count;
    }

    /// Keeps the nearest candidates that the client has room for, and shows it those that are new.
    pub fn show_chosen(&mut self, link: LinkId, views: &mut Views<'_>, pacer: &mut Pacer<'_>) {
        let (candidates, mut free) = (&self.candidates[..self.count], views.room(link));
        let (mut edge, mut unseen) =
            (Edge::of(candidates.iter().filter_map(|it| it.range), free.len()), false);
        for candidate in candidates {
            let mark = &mut self.marks[usize::from(candidate.row)];
            mark.kept = mark.seen && candidate.range.is_some_and(|range| edge.admits(range, true));
            unseen |= !mark.seen;
        }
        // Free rows go first to those that are sure of a place.
        for inside in [true, false].into_iter().filter(|_| unseen) {
            for &Candidate { row, range } in candidates {
                let Mark { seen, leaving, .. } = self.marks[usize::from(row)];
                if !seen
                    && !leaving
                    && range.is_some_and(|it| edge.is_inside(it) == inside && edge.admits(it, false))
                    && let Some(view) = free.find(|&view| views.get(view).is_free())
                {
                    views.show(view, row.into(), pacer);
                }
            }
        }
    }

    pub fn is_dropped(&self, view: &View) -> bool {
        let mark = self.marks[usize::from(view.entity)];
        view.shown && mark.seen && !mark.kept
    }

    pub fn finish(&mut self, link: LinkId, views: &mut Views<'_>) {
        let marked = views.rows(link).map(|view| views.get(view).entity);
        for row in marked.chain(self.candidates[..self.count].iter().map(|candidate| candidate.row)) {
            self.marks[usize::from(row)] = Mark::default();
        }
        views.trim(link);
    }
}
