//! Pointers that may be null or misaligned.

use core::slice;

use super::Result;
use crate::MeshStatus;

pub(crate) fn check<T>(pointer: *const T) -> Result {
    match pointer {
        _ if pointer.is_null() => Err(MeshStatus::NullPointer),
        _ if !pointer.is_aligned() => Err(MeshStatus::Misaligned),
        _ => Ok(()),
    }
}

/// Checks the start and the length of an array. An empty one may be anywhere, or nowhere.
pub(crate) fn check_array<T>(first: *const T, len: usize) -> Result {
    match len {
        0 => Ok(()),
        _ if len > isize::MAX as usize / size_of::<T>() => Err(MeshStatus::OutOfRange),
        _ => check(first),
    }
}

/// Bytes for the core to fill. They may be uninitialised, which is harmless because the core reads
/// only what it has written; clearing them would cost more than most calls do.
pub(crate) unsafe fn buffer<'a>(first: *mut u8, len: usize) -> Result<&'a mut [u8]> {
    check_array(first, len)?;
    Ok(if len == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(first, len) } })
}

/// A place for a result. It is checked before the call acts, so that a refusal changes nothing.
pub(crate) struct Out<T>(*mut T);

impl<T> Out<T> {
    pub unsafe fn new(place: *mut T) -> Result<Self> {
        check(place).map(|()| Out(place))
    }

    /// A place that the caller may leave null, to do without the result.
    pub unsafe fn optional(place: *mut T) -> Result<Self> {
        if place.is_null() { Ok(Out(place)) } else { unsafe { Self::new(place) } }
    }

    pub fn put(self, value: T) -> Result {
        if !self.0.is_null() {
            // SAFETY: the constructors have checked it, and their caller vouches for the rest.
            unsafe { self.0.write(value) };
        }
        Ok(())
    }
}

/// An array for results. It takes those that fit, and counts them all.
pub(crate) struct Items<T> {
    first: *mut T,
    capacity: usize,
    count: usize,
}

impl<T> Items<T> {
    pub unsafe fn new(first: *mut T, capacity: usize) -> Result<Self> {
        check_array(first, capacity).map(|()| Items { first, capacity, count: 0 })
    }

    pub fn push(&mut self, item: T) {
        if self.count < self.capacity {
            // SAFETY: as in `Out::put`.
            unsafe { self.first.add(self.count).write(item) };
        }
        self.count += 1;
    }

    pub fn count(&self) -> usize {
        self.count
    }
}
