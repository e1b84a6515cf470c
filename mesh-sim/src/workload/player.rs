//! What one member of the built-in game remembers, and the writes that it makes.

use std::collections::BTreeMap;

use fastrand::Rng;
use mesh_proto::{EntityId, Limits, Motion, PeerId, Session, Spawn, Tenure, Tuning, WriteId};

use super::action::{Action, Verdict};
use super::messages::{message, number};
use super::writes::Version;
use crate::node::Node;

/// The rows of a large table that are left for the members' own keys.
const FREE_ROWS: u16 = 80;

/// A member's branch, and how often it has been seated.
pub(super) type Seating = Option<(u32, u32)>;

pub(super) fn seating(session: &Session<'_>) -> Seating {
    session.inside().map(|inside| (inside.branch, inside.seatings))
}

pub(super) fn own_key(node: usize) -> String {
    format!("n{node}")
}

pub(super) fn version(value: Option<&[u8]>) -> Option<Version> {
    value.map(|_| Version(number(value)))
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Write {
    /// Sets the writer's own key.
    Own(Version),
    /// Raises the shared counter from this value.
    Raise(u32),
    /// Fills this row of a large table.
    Fill(u16),
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Player {
    pub random: Rng,
    /// How many players started before it.
    pub boot: usize,
    pub serial: u32,
    /// Its unresolved writes, and where it sat when it made each.
    pub writes: BTreeMap<WriteId, (Write, Seating)>,
    /// Where it last put each entity that it moves.
    pub placed: BTreeMap<EntityId, [f64; 3]>,
    /// The other members at its last frame.
    pub others: Vec<PeerId>,
    /// `None` unless its limits have the capacities for that.
    pub action: Option<Action>,
}

impl Player {
    pub fn track(&mut self, session: &Session<'_>, id: Option<WriteId>, write: Write) {
        self.writes.extend(id.map(|id| (id, (write, seating(session)))));
    }

    /// Has its action do something, if it has one, and tracks the writes that that makes.
    pub fn with_action(
        &mut self,
        session: &mut Session<'_>,
        act: impl FnOnce(&mut Action, &mut Session<'_>, &mut Vec<WriteId>) -> Verdict,
    ) -> Verdict {
        let mut writes = Vec::new();
        let verdict = self.action.as_mut().map_or(Ok(()), |action| act(action, session, &mut writes));
        writes.into_iter().for_each(|write| self.track(session, Some(write), Write::Other));
        verdict
    }

    /// As founder of a session with a large table: writes one row. The next follows when that is resolved.
    pub fn fill(&mut self, session: &mut Session<'_>, row: u16) {
        let limits = *session.limits();
        if limits.keys > Limits::DEFAULT.keys
            && row < limits.keys - FREE_ROWS * (1 + u16::from(self.action.is_some()))
            && session.members().count() == 1
        {
            let id = session.set(&format!("row{row}"), &message(row.into(), limits.value_bytes.into()));
            self.track(session, id.ok(), Write::Fill(row));
        }
    }

    /// Makes one write of any kind.
    pub fn write(&mut self, node: Node, session: &mut Session<'_>, others: &[PeerId]) {
        let (random, serial) = (&mut self.random, self.serial);
        let counter = session.get("counter").map(<[u8]>::to_vec);
        let (entity, other) =
            (session.entities().nth(random.usize(..6)).map(|it| it.id), random.choice(others).copied());
        let (group, count) = (random.u32(..2), number(counter.as_deref()));
        let (write, result) = match (random.u8(..14), entity, other) {
            (0..=2, ..) => {
                let version = Version::new(self.boot, serial);
                (Write::Own(version), session.set(&own_key(node.0), &version.0.to_le_bytes()))
            }
            (3..=4, ..) => (
                Write::Raise(count),
                session.set_if("counter", counter.as_deref(), Some(&(count + 1).to_le_bytes())),
            ),
            (5, ..) => (Write::Other, session.set(&format!("k{}", serial % 3), &message(serial, 12))),
            (6, ..) => (Write::Other, session.remove(&format!("k{}", serial % 3))),
            (7, ..) => (Write::Other, session.set_ready(count / 16, true)),
            (8, ..) if serial % 3 == 0 => (Write::Other, session.delete_group(group)),
            (8, ..) => (Write::Other, session.create_group(group)),
            (9, _, Some(other)) => (Write::Other, session.add_to_group(group, other)),
            (10, Some(entity), _) => (Write::Other, session.claim(entity)),
            (11, Some(entity), Some(other)) => (Write::Other, session.give(entity, other)),
            (12, Some(entity), _) if serial % 2 == 0 => (Write::Other, session.despawn(entity)),
            _ => {
                let tenure = [Tenure::Owner, Tenure::Session, Tenure::Host][random.usize(..3)];
                let spawn = Spawn::new(Motion::at([f64::from(serial), 0.0, 0.0])).tenure(tenure);
                let _ = session.spawn(spawn.tuning(Tuning::DEFAULT.threshold(0.5)).data(&[node.0 as u8]));
                return;
            }
        };
        self.track(session, result.ok(), write);
    }
}
