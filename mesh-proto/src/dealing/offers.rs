//! As host: which command the game is given next.
//!
//! A command is offered as soon as it is appended, since its resolution can only be appended behind it. Offering
//! starts again from each sender's oldest unresolved command whenever a resolution may have come to nothing.

use crate::base::{Arena, Instant, Limits, Slot, Span, Table};
use crate::consensus::Consensus;
use crate::ledger::{Entry, Index, Step, Steps, Ticket};
use crate::wire::decode;

/// A command that the game has left unresolved is offered again after this long.
const REMIND_AFTER: Span = Span::millis(1000);

/// How far the commands of one seating have been offered.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    admitted: Index,
    offered: u64,
    /// The oldest that was offered and is unresolved, and since when it has been the oldest.
    oldest: Option<(u64, Instant)>,
}

#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Offers<'m> {
    cursors: Table<'m, Cursor>,
    /// Senders take turns.
    last: Slot,
}

impl<'m> Offers<'m> {
    pub const fn memory(limits: &Limits) -> usize {
        Table::<Cursor>::memory(limits.members as usize)
    }

    pub fn new(arena: &mut Arena<'m>, limits: &Limits) -> Self {
        Offers { cursors: arena.table(limits.members.into()), last: Slot(0) }
    }

    pub fn start_again(&mut self) {
        self.cursors.fill(Cursor::default());
    }

    /// The next command of the member in `slot` that has not been offered.
    fn next_of<'a>(&self, consensus: &'a Consensus<'_>, slot: Slot) -> Option<(Ticket, &'a [u8])> {
        let (ledger, cursor) = (consensus.ledger(), self.cursors[slot.index()]);
        let (admitted, commands) = (ledger.roster.seat(slot)?.admitted, &ledger.dealings.as_ref()?.commands);
        let queue = commands.queue(slot);
        let number = queue.resolved.max(if cursor.admitted == admitted { cursor.offered } else { 0 });
        let text = match number.checked_sub(queue.sent) {
            None => commands.text(&ledger.limits, slot, number),
            Some(ahead) => {
                let appended = consensus.unapplied().filter_map(|(_, entry)| match entry {
                    Entry::Write { slot: by, admitted: seating, op, .. }
                        if (by, seating) == (slot, admitted) =>
                    {
                        if let Step::Command(text) = Steps::of(decode(op)?).next()? {
                            Some(text)
                        } else {
                            None
                        }
                    }
                    _ => None,
                });
                { appended }
                    .nth(ahead as usize)
                    .filter(|text| text.len() <= ledger.limits.command_bytes.into())?
            }
        };
        Some((Ticket { slot, admitted, number }, text))
    }

    /// The command to offer now. It stays until [`Self::on_offered`].
    pub fn next<'a>(&self, consensus: &'a Consensus<'_>) -> Option<(Ticket, &'a [u8])> {
        let (ledger, mut slot) = (consensus.ledger(), self.last);
        // The game is only asked when its answer is sure of a place.
        let can_resolve = consensus.is_established()
            && consensus.has_quorum()
            && consensus.proposals().has_room(ledger.limits.longest_proposal());
        ledger.roster.taken.filter(|_| can_resolve).find_map(|_| {
            slot = ledger.roster.taken.after(slot)?;
            self.next_of(consensus, slot)
        })
    }

    pub fn on_offered(&mut self, Ticket { slot, admitted, number }: Ticket) {
        let cursor = &mut self.cursors[slot.index()];
        (cursor.admitted, cursor.offered, self.last) = (admitted, number.saturating_add(1), slot);
    }

    /// Has the commands that the game seems to have forgotten offered again, and returns when to be called next.
    pub fn remind(&mut self, now: Instant, consensus: &Consensus<'_>) -> Instant {
        let mut next = Instant::NEVER;
        for (slot, cursor) in (0..).map(Slot).zip(self.cursors.iter_mut()) {
            let ticket = Ticket { slot, admitted: cursor.admitted, number: 0 };
            let number =
                consensus.ledger().queue_of(ticket).map(|it| it.resolved).filter(|&it| it < cursor.offered);
            let since =
                cursor.oldest.filter(|&(oldest, _)| Some(oldest) == number).map_or(now, |(_, since)| since);
            cursor.oldest = number.map(|number| (number, since));
            let Some(number) = number else { continue };
            if now < since + REMIND_AFTER {
                next = next.min(since + REMIND_AFTER);
                continue;
            }
            let mut steps = consensus.proposals().iter().flat_map(|(_, op)| Steps::of(op));
            if steps.any(|step| matches!(step, Step::Resolve(it, _) if it == Ticket { number, ..ticket })) {
                (cursor.oldest, next) = (Some((number, now)), next.min(now + REMIND_AFTER));
            } else {
                *cursor = Cursor::default();
            }
        }
        next
    }
}
