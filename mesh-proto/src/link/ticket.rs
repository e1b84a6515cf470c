//! How a layer learns what became of its frames, without the link knowing what they were.

use crate::wire::Packet;

/// Packets that were just acknowledged or given up. Bit `n` is the packet `n` before `newest`;
/// the last bit of `lost` also stands for every older packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Fates {
    pub newest: u16,
    pub acked: u64,
    pub lost: u64,
}

impl Fates {
    pub fn is_empty(&self) -> bool {
        self.acked | self.lost == 0
    }

    pub fn was_lost(&self, number: u16) -> bool {
        self.lost >> self.newest.wrapping_sub(number).min(63) & 1 != 0
    }
}

/// The recent packets that carried one thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ticket {
    last: u16,
    /// Bit `n` is the packet `n` before `last`; zero if nothing has carried it.
    carriers: u16,
}

impl Ticket {
    /// Records that `packet` carries the thing, and has the packet acknowledged.
    pub fn punch(&mut self, packet: &mut Packet<'_>) {
        let number = packet.number as u16;
        let earlier = self.carriers.checked_shl(number.wrapping_sub(self.last).into());
        *self = Ticket { last: number, carriers: earlier.unwrap_or(0) | 1 };
        packet.tracked = true;
    }

    /// Whether its carriers are too far behind packet `next` to be acknowledged any more.
    pub fn has_lapsed(self, next: u64) -> bool {
        self.carriers != 0 && (next as u16).wrapping_sub(self.last) > 64
    }

    /// Whether any carrier arrived.
    pub fn arrived(self, fates: &Fates) -> bool {
        let acked = fates.acked.checked_shr(fates.newest.wrapping_sub(self.last).into());
        acked.unwrap_or(0) & u64::from(self.carriers) != 0
    }

    /// Whether the last carrier was given up.
    pub fn was_lost(self, fates: &Fates) -> bool {
        self.carriers != 0 && fates.was_lost(self.last)
    }
}

/// Whether a peer has some piece of our current state. The state itself is encoded on demand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Notice {
    #[default]
    Known,
    Owed,
    Sent(Ticket),
}

impl Notice {
    /// Whether this packet already carries it.
    pub fn is_in(&self, packet: &Packet<'_>) -> bool {
        matches!(self, Notice::Sent(ticket) if ticket.last == packet.number as u16)
    }

    pub fn sent(&mut self, packet: &mut Packet<'_>) {
        let mut ticket = match *self {
            Notice::Sent(ticket) => ticket,
            Notice::Known | Notice::Owed => Ticket::default(),
        };
        ticket.punch(packet);
        *self = Notice::Sent(ticket);
    }

    pub fn on_fates(&mut self, fates: &Fates) {
        match *self {
            Notice::Sent(ticket) if ticket.arrived(fates) => *self = Notice::Known,
            Notice::Sent(ticket) if ticket.was_lost(fates) => *self = Notice::Owed,
            _ => {}
        }
    }
}

/// Tells a frame of current state from an older one that the network delayed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Newest(u32);

impl Newest {
    /// Whether packet `number` is older than the last that was taken.
    pub fn supersedes(self, number: u64) -> bool {
        // The replay window has refused anything more than 64 packets old, so a greater distance
        // can only be a counter that wrapped while this kind of frame was not in use.
        (1..=64).contains(&self.0.wrapping_sub(number as u32))
    }

    pub fn take(&mut self, number: u64) -> bool {
        let fresh = !self.supersedes(number);
        if fresh {
            self.0 = number as u32;
        }
        fresh
    }
}
