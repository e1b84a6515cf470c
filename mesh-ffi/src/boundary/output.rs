//! Places for results. Each is checked before the call acts, so that a refusal changes nothing.
//!
//! The engine need not initialise any of them, so no reference to one is made before it is written.

use core::{fmt, slice};

use super::argument::{check, check_array};
use super::{Arg, Result};

/// An array for results. It takes those that fit, and counts them all.
pub(crate) struct OutArray<T> {
    first: *mut T,
    capacity: usize,
    count: usize,
}

impl<T> OutArray<T> {
    pub fn new(array: Arg<(*mut T, usize)>) -> Result<Self> {
        let &(first, capacity) = array.raw();
        check_array(first, capacity).map(|()| OutArray { first, capacity, count: 0 })
    }

    pub fn push(&mut self, item: T) {
        if self.count < self.capacity {
            // SAFETY: each constructor in this file takes `first` from an `Arg` with room for `capacity`
            // items, and checks it unless that is zero.
            unsafe { self.first.add(self.count).write_unaligned(item) };
        }
        self.count += 1;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn has_overflowed(&self) -> bool {
        self.count > self.capacity
    }
}

impl fmt::Write for OutArray<u8> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.push(byte));
        Ok(())
    }
}

/// A place for one result.
pub(crate) struct Out<T>(OutArray<T>);

impl<T> Out<T> {
    pub fn new(place: Arg<*mut T>) -> Result<Self> {
        let first = *place.raw();
        check(first).map(|()| Out(OutArray { first, capacity: 1, count: 0 }))
    }

    /// A place that the caller may leave null, to do without the result.
    pub fn optional(place: Arg<*mut T>) -> Result<Self> {
        let first = *place.raw();
        if first.is_null() { Ok(Out(OutArray { first, capacity: 0, count: 0 })) } else { Self::new(place) }
    }

    pub fn put(mut self, value: T) -> Result {
        self.0.push(value);
        Ok(())
    }
}

/// Bytes for the core to fill.
pub(crate) struct OutBuffer(OutArray<u8>);

impl OutBuffer {
    pub fn new(buffer: Arg<(*mut u8, usize)>) -> Result<Self> {
        OutArray::new(buffer).map(OutBuffer)
    }

    /// Zeroes the first `len` bytes and lends them, or gives `None` if the buffer is shorter. The core takes
    /// `&mut [u8]`, which must not cover uninitialised memory.
    pub fn zeroed(&mut self, len: usize) -> Option<&mut [u8]> {
        let OutArray { first, capacity, .. } = self.0;
        if len == 0 {
            return Some(&mut []);
        }
        // SAFETY: the array is not empty, so `first` is checked and has room for `capacity` bytes that only
        // we use. The bytes are written before the slice is made, and the slice borrows `self`.
        (len <= capacity).then(|| unsafe {
            first.write_bytes(0, len);
            slice::from_raw_parts_mut(first, len)
        })
    }
}
