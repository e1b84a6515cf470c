//! How a layer learns what became of its frames, without the link knowing what they were.

use crate::wire::Packet;

/// Packets that were just acknowledged or given up. Bit `n` is the packet `n` before `newest`;
/// the last bit of `lost` also stands for every older packet. Of later ones it says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AckReport {
    pub newest: u16,
    pub acked: u64,
    pub lost: u64,
}

/// What an acknowledgement says of the way that our packets take.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PathSample {
    /// The microseconds that its newest packet spent in queues, if that is known.
    pub queueing: Option<u32>,
    /// The bytes that it newly reports, with their IP and UDP headers.
    pub delivered: u32,
    /// The longest packet among them.
    pub longest: u16,
}

impl AckReport {
    pub fn is_empty(&self) -> bool {
        self.acked | self.lost == 0
    }

    pub fn was_acked(&self, number: u16) -> bool {
        self.acked.checked_shr(self.newest.wrapping_sub(number).into()).is_some_and(|bits| bits & 1 != 0)
    }

    pub fn was_lost(&self, number: u16) -> bool {
        let back = self.newest.wrapping_sub(number) as i16;
        back >= 0 && self.lost >> back.min(63) & 1 != 0
    }
}

/// The recent packets that carried one frame or its repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Carriers {
    last: u16,
    /// Bit `n` is the packet `n` before `last`; zero if nothing has carried it.
    mask: u16,
}

impl Carriers {
    /// A carrier that is this far before the last is forgotten.
    pub const SPAN: u32 = u16::BITS;

    /// Packet `number` alone, which must be tracked.
    pub fn only(number: u64) -> Carriers {
        Carriers { last: number as u16, mask: 1 }
    }

    /// Records that `packet` carries the frame, and has the packet acknowledged.
    pub fn add(&mut self, packet: &mut Packet<'_>) {
        let number = packet.number as u16;
        let earlier = self.mask.checked_shl(number.wrapping_sub(self.last).into());
        *self = Carriers { last: number, mask: earlier.unwrap_or(0) | 1 };
        packet.tracked = true;
    }

    /// Whether `packet` can be added without an earlier carrier being forgotten. On a long path that would be the very one
    /// whose acknowledgement comes next.
    pub fn has_room_for(self, packet: &Packet<'_>) -> bool {
        (1..=self.mask.leading_zeros()).contains(&(packet.number as u16).wrapping_sub(self.last).into())
    }

    /// Whether its carriers are too far behind packet `next` to be acknowledged any more.
    pub fn has_lapsed(self, next: u64) -> bool {
        self.mask != 0 && (next as u16).wrapping_sub(self.last) > 64
    }

    /// Whether any carrier arrived.
    pub fn arrived(self, acks: &AckReport) -> bool {
        let acked = acks.acked.checked_shr(acks.newest.wrapping_sub(self.last).into());
        acked.unwrap_or(0) & u64::from(self.mask) != 0
    }

    /// Whether the last carrier was given up.
    pub fn was_lost(self, acks: &AckReport) -> bool {
        self.mask != 0 && acks.was_lost(self.last)
    }
}

/// Whether a peer has some piece of our current state, such as our voter state.
///
/// Nothing is queued: a loss makes it `Pending` again, and the state is then encoded as it is by that time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Delivery {
    #[default]
    Acked,
    Pending,
    InFlight(Carriers),
}

impl Delivery {
    /// Whether this packet may carry it: not twice, and not so often that an earlier carrier is forgotten.
    pub fn may_go_in(&self, packet: &Packet<'_>) -> bool {
        let Delivery::InFlight(carriers) = *self else { return true };
        carriers.has_room_for(packet)
    }

    pub fn sent(&mut self, packet: &mut Packet<'_>) {
        let mut carriers = match *self {
            Delivery::InFlight(carriers) => carriers,
            Delivery::Acked | Delivery::Pending => Carriers::default(),
        };
        carriers.add(packet);
        *self = Delivery::InFlight(carriers);
    }

    pub fn on_acks(&mut self, acks: &AckReport) {
        match *self {
            Delivery::InFlight(carriers) if carriers.arrived(acks) => *self = Delivery::Acked,
            Delivery::InFlight(carriers) if carriers.was_lost(acks) => *self = Delivery::Pending,
            _ => {}
        }
    }
}

/// The last packet that carried some piece of a peer's state, so that a delayed older one is ignored.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LatestPacket(u32);

impl LatestPacket {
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
