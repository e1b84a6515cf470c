//! Choosing updates: a priority accumulator for each viewer and entity, of which the highest go first
//! when a packet cannot hold them all.

use crate::base::SHORT_CUTS;
use crate::link::AckReport;
use crate::motion::Batch;

const SENT: u16 = 0x8000;

/// An error from 1 to 2³², as the 5 bits of exponent and 11 of fraction that such an `f32` needs.
/// Errors that were clamped to 16 plain bits would tie, and then be sent in table order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Level(u16);

impl Level {
    const ONE: u32 = 1f32.to_bits();
    /// Levels within a factor of about 1.4 are in one class.
    const CLASSES: usize = 64;

    fn value(self) -> f32 {
        f32::from_bits(Self::ONE + (u32::from(self.0) << 12))
    }

    /// The first level above `value`, so that the least addition counts.
    fn above(value: f32) -> Level {
        Level(u16::try_from((value.to_bits().saturating_sub(Self::ONE) >> 12) + 1).unwrap_or(u16::MAX))
    }

    fn class(self) -> usize {
        usize::from(self.0 >> 10)
    }
}

/// One viewer's need for one entity's latest sample.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SendPriority {
    /// The weighted error that has built up since the last update; zero if the viewer is up to date.
    error: Level,
    /// The packet that last carried an update: its low 15 bits, and a top bit to say that there is one.
    sent_in: u16,
}

impl SendPriority {
    /// What a repair counts as: an error at the threshold, at the default priority.
    pub const REPAIR: f32 = 256.0;

    /// The weight of an entity's error for a viewer whose own entity is this far from it. Within
    /// ten units it is whole, and beyond it falls as the error's apparent size does.
    pub fn nearness(entity: [f32; 3], viewer: Option<[f32; 3]>) -> f32 {
        let Some(viewer) = viewer else { return 1.0 };
        let squared: f32 = entity.iter().zip(viewer).map(|(a, b)| (a - b) * (a - b)).sum();
        10.0 / libm::sqrtf(squared).max(10.0)
    }

    pub fn is_pending(self) -> bool {
        self.error != Level::default()
    }

    pub fn raise(&mut self, error: f32) {
        self.error = Level::above(self.error.value() + error);
    }

    pub fn clear(&mut self) {
        *self = SendPriority::default();
    }

    /// Whether the last update went in `packet` or soon after.
    pub fn was_sent_since(self, packet: u32) -> bool {
        self.sent_in & SENT != 0 && self.sent_in.wrapping_sub(packet as u16) & !SENT < SENT / 2
    }

    /// Whether the packet that carried the last update has just been given up.
    pub fn was_lost(self, acks: &AckReport) -> bool {
        let ago = acks.newest.wrapping_sub(self.sent_in) & !SENT;
        let is_reported = self.sent_in & SENT != 0 && ago < SENT / 2;
        !self.is_pending() && is_reported && acks.was_lost(acks.newest.wrapping_sub(ago))
    }
}

/// Passes the highest priorities that are `ready` to `write`, which says whether there was room; true if
/// none is left.
///
/// They have `bytes` to fill. They are ranked by counting them into classes, which takes three
/// passes and no memory. One that is passed over grows, so nothing starves.
pub(crate) fn choose_updates(
    priorities: &mut [SendPriority],
    packet: u64,
    bytes: usize,
    ready: impl Fn(usize) -> bool,
    mut write: impl FnMut(usize) -> bool,
) -> bool {
    let done = SendPriority { error: Level::default(), sent_in: packet as u16 | SENT };
    // Those of one round go in the table's order, so they must surely fit: else the last would be passed over every time.
    let room = bytes / Batch::LONGEST_UPDATE;
    if SHORT_CUTS
        && priorities.len() <= u64::BITS as usize
        && let pending = pending_places(priorities)
        && pending.len() <= room
    {
        // All fit, so one round takes them all.
        return pending.filter(|&at| ready(at)).all(|at| write(at).then(|| priorities[at] = done).is_some());
    }
    // Bit `n` of `left` is set while class `n` has any that are yet to be offered.
    let (mut counts, mut left) = ([0u16; Level::CLASSES], 0u64);
    for (_, priority) in
        priorities.iter().enumerate().filter(|&(at, priority)| priority.is_pending() && ready(at))
    {
        counts[priority.error.class()] += 1;
        left |= 1 << priority.error.class();
    }
    let (mut full, mut sent) = (false, 0u16);
    let mut ceiling = counts.len();
    // Each round takes as many whole classes as surely fit, or else the single highest.
    while !full && left != 0 {
        let (mut floor, mut taken) = (ceiling, 0);
        while let Some(next) = left.checked_ilog2().map(|class| class as usize)
            && (taken == 0 || (ceiling == counts.len() && taken + usize::from(counts[next]) <= room))
        {
            (floor, taken, left) = (next, taken + usize::from(counts[next]), left ^ 1 << next);
        }
        for (at, priority) in priorities.iter_mut().enumerate() {
            if priority.is_pending() && (floor..ceiling).contains(&priority.error.class()) && ready(at) {
                full = !write(at);
                if full {
                    break;
                }
                *priority = done;
                sent += 1;
            }
        }
        ceiling = floor;
    }
    if full {
        // Each priority grows by half in the time that it would take to send them all, so the least
        // overtakes any other in a bounded number of such rounds, however wide the link.
        let growth = 0.5 * f32::from(sent) / f32::from(counts.iter().sum::<u16>());
        for priority in priorities.iter_mut().filter(|priority| priority.is_pending()) {
            priority.raise(priority.error.value() * growth);
        }
    }
    !full
}

/// The places of the pending among up to 64 priorities. They are found with no branch, since none could be predicted.
pub(crate) fn pending_places(priorities: &[SendPriority]) -> impl ExactSizeIterator<Item = usize> + use<> {
    let mut bits = priorities.iter().rfold(0u64, |bits, it| bits << 1 | u64::from(it.is_pending()));
    (0..bits.count_ones()).map(move |_| {
        let place = bits.trailing_zeros();
        bits &= bits - 1;
        place as usize
    })
}
