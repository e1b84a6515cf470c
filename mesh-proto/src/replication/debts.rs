//! Which fields each viewer is owed. A field is sent when it changes, and again until a packet with it is acknowledged.

use core::ops::Range;

use crate::base::{Arena, Table};
use crate::link::AckReport;
use crate::wire::Packet;

/// A set of up to 32 fields. It iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fields(u32);

impl Fields {
    pub const NONE: Fields = Fields(0);
    /// All that there is of something that is sent whole.
    pub const WHOLE: Fields = Fields::only(0);

    pub const fn only(field: usize) -> Fields {
        Fields(1 << field)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn add(&mut self, others: Fields) {
        self.0 |= others.0;
    }

    pub fn remove(&mut self, field: usize) {
        self.0 &= !(1 << field);
    }
}

impl Iterator for Fields {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let field = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.remove(field);
        Some(field)
    }
}

impl FromIterator<usize> for Fields {
    fn from_iter<I: IntoIterator<Item = usize>>(fields: I) -> Fields {
        Fields(fields.into_iter().fold(0, |set, field| set | 1 << field))
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Debt {
    pending: Fields,
    in_flight: Fields,
    ever_sent: Fields,
}

/// A *view* is one entity as one viewer has it. Its user decides how views are numbered.
#[cfg_attr(feature = "testing", derive(Clone))]
pub(crate) struct Debts<'m> {
    debts: Table<'m, Debt>,
    /// For each field of each view, the low bits of the packet that last carried it.
    sent_in: Table<'m, u32>,
    fields: usize,
}

impl<'m> Debts<'m> {
    pub const fn memory(views: usize, fields: usize) -> usize {
        Table::<Debt>::memory(views) + Table::<u32>::memory(views * fields)
    }

    pub fn new(arena: &mut Arena<'m>, views: usize, fields: usize) -> Self {
        Debts { debts: arena.table(views), sent_in: arena.table(views * fields), fields }
    }

    pub fn owe(&mut self, view: usize, fields: Fields) {
        self.debts[view].pending.add(fields);
    }

    pub fn clear(&mut self, views: Range<usize>) {
        self.debts[views].fill(Debt::default());
    }

    pub fn pending(&self, view: usize) -> Fields {
        self.debts[view].pending
    }

    #[cfg(feature = "world")]
    pub fn is_settled(&self, view: usize) -> bool {
        self.debts[view].pending.is_empty() && self.debts[view].in_flight.is_empty()
    }

    /// A pending field is not worth sending after all.
    pub fn forgive(&mut self, view: usize, field: usize) {
        self.debts[view].pending.remove(field);
    }

    pub fn on_sent(&mut self, view: usize, field: usize, packet: u64) {
        let debt = &mut self.debts[view];
        debt.pending.remove(field);
        debt.in_flight.add(Fields::only(field));
        debt.ever_sent.add(Fields::only(field));
        self.sent_in[view * self.fields + field] = packet as u32;
    }

    /// Takes a report on one viewer's packets; true if any field is owed again.
    pub fn on_acks(&mut self, views: Range<usize>, acks: &AckReport) -> bool {
        let mut any_lost = false;
        for (view, debt) in views.clone().zip(&mut self.debts[views]) {
            for field in debt.in_flight {
                let packet = self.sent_in[view * self.fields + field] as u16;
                if acks.was_acked(packet) {
                    debt.in_flight.remove(field);
                } else if acks.was_lost(packet) {
                    debt.in_flight.remove(field);
                    debt.pending.add(Fields::only(field));
                    any_lost = true;
                }
            }
        }
        any_lost
    }

    /// Owes again whatever went in packet `since` or later.
    pub fn resend_since(&mut self, views: Range<usize>, since: u32) {
        for (view, debt) in views.clone().zip(&mut self.debts[views]) {
            let is_recent =
                |field: &usize| self.sent_in[view * self.fields + field].wrapping_sub(since) as i32 >= 0;
            debt.pending.add(debt.ever_sent.filter(is_recent).collect());
        }
    }

    /// Offers each pending view to `write`, which says whether there was room; true if none is left.
    /// The packet's number decides where to start, so that no view waits for ever behind busier ones.
    pub fn pay(
        &mut self,
        views: Range<usize>,
        packet: &mut Packet<'_>,
        mut write: impl FnMut(&mut Self, usize, &mut Packet<'_>) -> bool,
    ) -> bool {
        let lot = u64::from((packet.number as u32).wrapping_mul(0x9e37_79b9));
        let start = views.start + ((lot * views.len() as u64) >> 32) as usize;
        (start..views.end)
            .chain(views.start..start)
            .all(|view| self.pending(view).is_empty() || write(self, view, packet))
    }

    /// The same for things that are sent whole. `write` gives `None` for one that is no longer worth sending.
    pub fn pay_whole(
        &mut self,
        views: Range<usize>,
        packet: &mut Packet<'_>,
        mut write: impl FnMut(usize, &mut Packet<'_>) -> Option<bool>,
    ) -> bool {
        self.pay(views, packet, |debts, view, packet| {
            let written = write(view, packet);
            match written {
                Some(true) => debts.on_sent(view, 0, packet.number),
                Some(false) => {}
                None => debts.forgive(view, 0),
            }
            written != Some(false)
        })
    }
}
