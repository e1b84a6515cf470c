//! What each viewer is owed, and which debts are paid first when a packet cannot hold them all.

use crate::link::Fates;

/// The usual length of an update, for judging how many fit a packet.
pub(crate) const UPDATE_BYTES: usize = 24;
const PAID: u16 = 0x8000;

/// An error from 1 to 2³², as the 5 bits of exponent and 11 of fraction that such an `f32` needs.
/// Errors that were clamped to 16 plain bits would tie, and then be paid in table order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Amount(u16);

impl Amount {
    const ONE: u32 = 1f32.to_bits();
    /// Amounts within a factor of about 1.4 are in one class.
    const CLASSES: usize = 64;

    fn value(self) -> f32 {
        f32::from_bits(Self::ONE + (u32::from(self.0) << 12))
    }

    /// The first amount above `value`, so that the least addition counts.
    fn above(value: f32) -> Amount {
        Amount(u16::try_from((value.to_bits().saturating_sub(Self::ONE) >> 12) + 1).unwrap_or(u16::MAX))
    }

    fn class(self) -> usize {
        usize::from(self.0 >> 10)
    }
}

/// One viewer's need for one entity's latest sample.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Debt {
    /// The weighted error that has built up since the last update; zero if nothing is owed.
    error: Amount,
    /// The packet that last paid it: its low 15 bits, and a top bit to say that there is one.
    paid_in: u16,
}

impl Debt {
    /// What a repair counts as: an error at the threshold, at the default priority.
    pub const REPAIR: f32 = 256.0;

    /// The weight of an entity's error for a viewer whose own entity is this far from it. Within
    /// ten units it is whole, and beyond it falls as the error's apparent size does.
    pub fn nearness(entity: [f32; 3], viewer: Option<[f32; 3]>) -> f32 {
        let Some(viewer) = viewer else { return 1.0 };
        let squared: f32 = entity.iter().zip(viewer).map(|(a, b)| (a - b) * (a - b)).sum();
        10.0 / libm::sqrtf(squared).max(10.0)
    }

    pub fn is_owed(self) -> bool {
        self.error != Amount::default()
    }

    pub fn add(&mut self, error: f32) {
        self.error = Amount::above(self.error.value() + error);
    }

    pub fn forgive(&mut self) {
        *self = Debt::default();
    }

    /// Whether the packet that last paid this debt has just been given up.
    pub fn was_lost(self, fates: &Fates) -> bool {
        let ago = fates.newest.wrapping_sub(self.paid_in) & !PAID;
        !self.is_owed() && self.paid_in & PAID != 0 && fates.was_lost(fates.newest.wrapping_sub(ago))
    }
}

/// Pays the largest debts that are `ready` through `write`, which says whether there was room; true if all are paid.
///
/// About `room` of them fit. Debts are ranked by counting them into classes, which takes three
/// passes and no memory. One that is passed over grows, so nothing starves.
pub(crate) fn pay(
    debts: &mut [Debt],
    packet: u64,
    room: usize,
    ready: impl Fn(usize) -> bool,
    mut write: impl FnMut(usize) -> bool,
) -> bool {
    let mut counts = [0u16; Amount::CLASSES];
    for (_, debt) in debts.iter().enumerate().filter(|&(at, debt)| debt.is_owed() && ready(at)) {
        counts[debt.error.class()] += 1;
    }
    let (mut full, mut paid) = (false, 0u16);
    let mut ceiling = counts.len();
    // Each round takes as many whole classes as should fit, or else the single highest.
    while !full && let Some(highest) = counts[..ceiling].iter().rposition(|&count| count > 0) {
        let (mut floor, mut taken) = (highest, usize::from(counts[highest]));
        while floor > 0 && ceiling == counts.len() && taken + usize::from(counts[floor - 1]) <= room {
            floor -= 1;
            taken += usize::from(counts[floor]);
        }
        for (at, debt) in debts.iter_mut().enumerate() {
            if debt.is_owed() && (floor..ceiling).contains(&debt.error.class()) && ready(at) {
                full = !write(at);
                if full {
                    break;
                }
                *debt = Debt { error: Amount::default(), paid_in: packet as u16 | PAID };
                paid += 1;
            }
        }
        ceiling = floor;
    }
    if full {
        // Each debt grows by half in the time that it would take to pay them all, so the least
        // overtakes any other in a bounded number of such rounds, however wide the link.
        let interest = 0.5 * f32::from(paid) / f32::from(counts.iter().sum::<u16>());
        for debt in debts.iter_mut().filter(|debt| debt.is_owed()) {
            debt.add(debt.error.value() * interest);
        }
    }
    !full
}
