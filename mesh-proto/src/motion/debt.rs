//! What each viewer is owed, and which debts are paid first when a packet cannot hold them all.

use crate::link::Fates;

const PAID: u16 = 0x8000;

/// One viewer's need for one entity's latest sample.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Debt {
    /// The weighted error that has built up since the last update; zero if nothing is owed.
    error: u16,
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
        self.error > 0
    }

    pub fn add(&mut self, error: f32) {
        self.error = self.error.saturating_add((error as u16).max(1));
    }

    pub fn forgive(&mut self) {
        *self = Debt::default();
    }

    /// Whether the packet that last paid this debt has just been given up.
    pub fn was_lost(self, fates: &Fates) -> bool {
        let ago = fates.newest.wrapping_sub(self.paid_in) & !PAID;
        !self.is_owed() && self.paid_in & PAID != 0 && fates.was_lost(fates.newest.wrapping_sub(ago))
    }

    /// Debts within a factor of about 1.4 are in one class.
    fn class(self) -> usize {
        let top = (self.error | 1).ilog2();
        (2 * top + u32::from(self.error >> top.saturating_sub(1) & 1 != 0 && top > 0)) as usize
    }
}

/// Pays the largest debts through `write`, which says whether there was room; true if all are paid.
///
/// About `room` of them fit. Debts are ranked by counting them into classes, which takes three
/// passes and no memory. One that is passed over grows, so nothing starves.
pub(crate) fn pay(
    debts: &mut [Debt],
    packet: u64,
    room: usize,
    mut write: impl FnMut(usize) -> bool,
) -> bool {
    let mut counts = [0u16; 32];
    for debt in debts.iter().filter(|debt| debt.is_owed()) {
        counts[debt.class()] += 1;
    }
    let mut full = false;
    let mut ceiling = counts.len();
    // Each round takes as many whole classes as should fit, or else the single highest.
    while !full && let Some(highest) = counts[..ceiling].iter().rposition(|&count| count > 0) {
        let (mut floor, mut taken) = (highest, usize::from(counts[highest]));
        while floor > 0 && ceiling == counts.len() && taken + usize::from(counts[floor - 1]) <= room {
            floor -= 1;
            taken += usize::from(counts[floor]);
        }
        for (at, debt) in debts.iter_mut().enumerate() {
            if debt.is_owed() && (floor..ceiling).contains(&debt.class()) {
                full = !write(at);
                if full {
                    break;
                }
                *debt = Debt { error: 0, paid_in: packet as u16 | PAID };
            }
        }
        ceiling = floor;
    }
    if full {
        age(debts);
    }
    !full
}

fn age(debts: &mut [Debt]) {
    // Debts that sit together at the top would be paid in table order for ever, so all are halved.
    let crowded = debts.iter().any(|debt| debt.error > u16::MAX / 2);
    for debt in debts.iter_mut().filter(|debt| debt.is_owed()) {
        let error = if crowded { debt.error / 2 } else { debt.error };
        debt.error = error.saturating_add(error / 16 + 1);
    }
}
