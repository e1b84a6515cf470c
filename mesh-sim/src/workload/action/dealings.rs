//! G12: a command takes effect once and in order, and a transaction whole or not at all.
//!
//! The host counts each member's commands in the table, and answers with the count. Transactions move an amount
//! between two keys, whose sum is always zero.

use std::collections::VecDeque;

use fastrand::Rng;
use mesh_proto::{CommandId, Error, Event, Motion, PeerId, Session, Spawn, Ticket, WriteId, decode};

#[derive(Clone, Debug, Default)]
pub(super) struct Dealings {
    serial: u32,
    /// The commands that have not ended, with their serials, and the seating from which each was sent.
    open: VecDeque<(CommandId, u32, Option<u32>)>,
    /// The count in the last answer, unless a command may have taken effect unseen since.
    count: Option<u32>,
    /// The seating that it is of. Each has its own count, and a game that reads late may never hear of one.
    seating: Option<u32>,
}

fn resolve(session: &mut Session<'_>, ticket: Ticket, from: PeerId, bytes: &[u8]) -> Result<WriteId, Error> {
    let key = format!("c{}", session.member(from).ok_or(Error::UnknownPeer)?.slot);
    let mut deal = session.transaction()?;
    let count = deal.get_value::<(PeerId, u32)>(&key)?.filter(|it| it.0 == from).map_or(0, |it| it.1) + 1;
    deal.set_value(&key, &(from, count))?;
    deal.resolve_value(ticket, &(decode::<u32>(bytes)?, count))
}

impl Dealings {
    pub fn send_command(&mut self, session: &mut Session<'_>) {
        self.serial += 1;
        let seating = session.inside().map(|it| it.seatings);
        self.open
            .extend(session.command_value(&self.serial).ok().map(|command| (command, self.serial, seating)));
    }

    /// Moves an amount, together with a step that may well conflict.
    pub fn transact(random: &mut Rng, session: &mut Session<'_>) -> Option<WriteId> {
        let (amount, entity) = (random.u8(1..), session.entities().nth(random.usize(..6)).map(|it| it.id));
        let mut deal = session.transaction().ok()?;
        let [a, b] = ["a", "b"].map(|key| deal.get_value::<u8>(key).ok().map(Option::unwrap_or_default));
        deal.set_value("a", &a?.wrapping_add(amount)).ok()?;
        let _ = match (random.u8(..5), entity) {
            (0, _) => deal.spawn(Spawn::new(Motion::at([1.0; 3]))).map(drop),
            (1, Some(entity)) => deal.claim(entity),
            (2, Some(entity)) => deal.despawn(entity),
            _ => Ok(()),
        };
        deal.set_value("b", &b?.wrapping_sub(amount)).ok()?;
        deal.commit().ok()
    }

    pub fn on_event(
        &mut self,
        session: &mut Session<'_>,
        event: &Event<'_>,
        writes: &mut Vec<WriteId>,
    ) -> Result<(), String> {
        let (command, answer) = match *event {
            Event::CommandReceived { ticket, from, bytes } => {
                writes.push(
                    resolve(session, ticket, from, bytes).map_err(|error| format!("resolving: {error}"))?,
                );
                return Ok(());
            }
            Event::CommandAnswered { command, answer } => (command, Some(answer)),
            Event::CommandLost { command } => (command, None),
            Event::Joined { .. } | Event::StateReplaced => {
                self.count = None;
                return Ok(());
            }
            _ => return Ok(()),
        };
        let (_, serial, seating) = self
            .open
            .pop_front()
            .filter(|it| it.0 == command)
            .ok_or_else(|| format!("{command:?} ended out of turn"))?;
        if std::mem::replace(&mut self.seating, seating) != seating {
            self.count = None;
        }
        let answer: Option<(u32, u32)> = answer.map(decode).transpose().map_err(|error| error.to_string())?;
        match (answer, std::mem::replace(&mut self.count, answer.map(|it| it.1))) {
            (Some((echo, _)), _) if echo != serial => {
                Err(format!("command {serial} got the answer to {echo}"))
            }
            (Some((_, count)), Some(before)) if count != before + 1 => {
                Err(format!("one command took the count from {before} to {count}"))
            }
            _ => Ok(()),
        }
    }

    pub fn check_balance(session: &Session<'_>) -> Result<(), String> {
        let [a, b] = ["a", "b"].map(|key| session.get_value::<u8>(key).ok().flatten().unwrap_or(0));
        if a.wrapping_add(b) == 0 { Ok(()) } else { Err(format!("half of a transaction left {a} and {b}")) }
    }

    pub fn check(&self) -> Result<(), String> {
        self.open.front().map_or(Ok(()), |(command, ..)| Err(format!("{command:?} never ended")))
    }
}
