//! Names for peers, devices and seats.

use core::fmt;

use serde::{Deserialize, Serialize};

/// FNV-1a: names things and detects change. It protects nothing.
pub(crate) const fn fingerprint(bytes: &[u8]) -> [u8; 8] {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    let mut at = 0;
    while at < bytes.len() {
        hash = (hash ^ bytes[at] as u64).wrapping_mul(0x100_0000_01b3);
        at += 1;
    }
    hash.to_le_bytes()
}

/// A peer's random name. It lasts one run, and prints as 16 hexadecimal digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct PeerId([u8; 8]);

impl PeerId {
    /// The id with these bytes.
    pub const fn from_bytes(bytes: [u8; 8]) -> Self {
        PeerId(bytes)
    }

    /// The id's bytes.
    pub const fn to_bytes(self) -> [u8; 8] {
        self.0
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_be_bytes(self.0))
    }
}

impl fmt::Debug for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A device's lasting name, with which it takes back its seat after a reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct DeviceId([u8; 8]);

impl DeviceId {
    /// Derives an id from whatever sets the device apart: a serial number, a MAC, an account.
    pub const fn new(unique: &[u8]) -> Self {
        DeviceId(fingerprint(unique))
    }
}

/// A member's seat: a number below [`Limits::members`](crate::Limits::members).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Slot(pub(crate) u8);

impl Slot {
    /// The seat's number, for indexing the game's own tables.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A set of seats. It iterates in slot order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub(crate) struct SlotSet(pub u64);

impl SlotSet {
    pub const EMPTY: SlotSet = SlotSet(0);

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn only(slot: Slot) -> SlotSet {
        SlotSet(1u64.checked_shl(slot.0.into()).unwrap_or(0))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn has(self, slot: Slot) -> bool {
        u32::from(slot.0) < u64::BITS && self.0 >> slot.0 & 1 != 0
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn set(&mut self, slot: Slot, present: bool) {
        *self = if present { self.or(Self::only(slot)) } else { self.without(slot) };
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn without(self, slot: Slot) -> SlotSet {
        self.minus(Self::only(slot))
    }

    pub fn or(self, other: SlotSet) -> SlotSet {
        SlotSet(self.0 | other.0)
    }

    pub fn and(self, other: SlotSet) -> SlotSet {
        SlotSet(self.0 & other.0)
    }

    pub fn minus(self, other: SlotSet) -> SlotSet {
        SlotSet(self.0 & !other.0)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn is_majority_of(self, all: SlotSet) -> bool {
        2 * self.and(all).len() > all.len()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn first(self) -> Option<Slot> {
        (!self.is_empty()).then(|| Slot(self.0.trailing_zeros() as u8))
    }

    /// The first seat after `slot`, going round.
    pub fn after(self, slot: Slot) -> Option<Slot> {
        let later = u64::MAX.checked_shl(u32::from(slot.0) + 1).unwrap_or(0);
        SlotSet(self.0 & later).first().or(self.first())
    }
}

impl FromIterator<Slot> for SlotSet {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> SlotSet {
        slots.into_iter().fold(SlotSet::EMPTY, |set, slot| set.or(SlotSet::only(slot)))
    }
}

impl Iterator for SlotSet {
    type Item = Slot;

    #[cfg_attr(target_os = "none", inline(never))]
    fn next(&mut self) -> Option<Slot> {
        let slot = self.first()?;
        self.0 &= self.0 - 1;
        Some(slot)
    }
}
