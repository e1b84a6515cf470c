//! Structs that start with their size, so that the engine and the library may be of different versions.

use core::mem::MaybeUninit;
use core::ptr;

use super::argument::check;
use super::{Arg, MeshStatus, Result};

/// No struct will grow this large, so such a `size` was never set.
const LARGEST: usize = 4096;

/// # Safety
/// The type is `repr(C)`, starts with `size: u32`, and is valid when all zero.
pub(crate) unsafe trait Record: Copy {
    /// Its size when it was first published. Override this when it grows.
    const FIRST_SIZE: usize = size_of::<Self>();

    fn blank() -> Self {
        let mut blank = MaybeUninit::<Self>::zeroed();
        // SAFETY: the trait requires that the type starts with a `u32`, and that zeros are valid.
        unsafe {
            blank.as_mut_ptr().cast::<u32>().write(size_of::<Self>() as u32);
            blank.assume_init()
        }
    }
}

/// A record that C may pass in.
///
/// # Safety
/// `is_valid` must check every field.
pub(crate) unsafe trait Readable: Record {
    /// # Safety
    /// `place` is aligned and readable, and each enum and bool in it is initialised.
    unsafe fn is_valid(place: *const Self) -> bool;
}

/// Declares a record. One that C may pass in lists its fields, and the compiler sees that all are there.
/// One that has grown gives the size that it was first published with.
macro_rules! record {
    ($name:ident $((first_size = $first:expr))? $({ $($field:ident),* $(,)? })?) => {
        // SAFETY: every record is `repr(C)` and holds only numbers, bools, pointers and enums that have a
        // value for zero, as "Growing the ABI" requires. The next line checks where `size` is.
        unsafe impl $crate::boundary::Record for $name {
            $(const FIRST_SIZE: usize = $first;)?
        }
        const _: () = assert!(core::mem::offset_of!($name, size) == 0);

        /// All zero but for `size`.
        impl Default for $name {
            fn default() -> Self {
                $crate::boundary::Record::blank()
            }
        }

        $(
            // SAFETY: every field is checked.
            unsafe impl $crate::boundary::Readable for $name {
                check_fields!(size, $($field),*);
            }
        )?
    };
}

/// The `size` of a record. `place` must come from an `Arg`.
fn size_at<T: Record>(place: *const T) -> Result<usize> {
    check(place)?;
    // SAFETY: the pointer is checked, and the engine sets `size` in every record, even one that we fill.
    let size = unsafe { place.cast::<u32>().read() } as usize;
    let is_possible = (T::FIRST_SIZE..=LARGEST).contains(&size) && size.is_multiple_of(align_of::<u32>());
    if is_possible { Ok(size) } else { Err(MeshStatus::BadSize) }
}

/// Copies a record in, so that `field!` can follow the pointers in it. Fields that the engine does not know
/// of are zero.
pub(crate) fn read_with_pointers<T: Readable>(place: Arg<*const T>) -> Result<Arg<T>> {
    let (size, bytes) = (size_at(*place.raw())?, place.raw().cast::<u8>());
    let mut copy = MaybeUninit::<T>::zeroed();
    // SAFETY: by `Arg`'s invariant the record has `size` initialised bytes, and we read no further. The copy
    // becomes a `T` only once it is validated. Its pointers are the engine's or null, so the invariant holds.
    unsafe {
        if (size_of::<T>()..size).any(|at| bytes.add(at).read() != 0) {
            return Err(MeshStatus::Unsupported);
        }
        ptr::copy_nonoverlapping(bytes, copy.as_mut_ptr().cast(), size.min(size_of::<T>()));
        if T::is_valid(copy.as_ptr()) { Ok(Arg::new(copy.assume_init())) } else { Err(MeshStatus::BadEnum) }
    }
}

/// Copies a record in. Fields that the engine does not know of are zero.
pub(crate) fn read<T: Readable>(place: Arg<*const T>) -> Result<T> {
    read_with_pointers(place).map(Arg::into_raw)
}

/// As [`read`], but `None` for null.
pub(crate) fn read_optional<T: Readable>(place: Arg<*const T>) -> Result<Option<T>> {
    (!place.raw().is_null()).then(|| read(place)).transpose()
}

/// A record for the library to fill. It is checked before the call acts.
pub(crate) struct OutRecord<T> {
    place: *mut T,
    size: usize,
}

impl<T: Record> OutRecord<T> {
    pub fn new(place: Arg<*mut T>) -> Result<Self> {
        Ok(OutRecord { place: *place.raw(), size: size_at(*place.raw())? })
    }

    /// Fills all that follows `size`. Fields that this library does not know of become zero.
    pub fn put(self, value: T) -> Result {
        let (known, start) = (self.size.min(size_of::<T>()), size_of::<u32>());
        let (from, to) = ((&raw const value).cast::<u8>(), self.place.cast::<u8>());
        // SAFETY: by `Arg`'s invariant the engine's struct has `size` bytes that only we use. Ours has at
        // least `known`, and both sizes include the `size` field.
        unsafe {
            ptr::copy_nonoverlapping(from.add(start), to.add(start), known - start);
            to.add(known).write_bytes(0, self.size - known);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A struct that was first published without `added`.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Grown {
        size: u32,
        original: u32,
        added: u32,
    }

    // SAFETY: it is `repr(C)`, starts with `size`, and holds only numbers.
    unsafe impl Record for Grown {
        const FIRST_SIZE: usize = 8;
    }

    // SAFETY: every bit pattern is valid.
    unsafe impl Readable for Grown {
        unsafe fn is_valid(_: *const Self) -> bool {
            true
        }
    }

    #[test]
    fn an_older_engine_is_neither_read_nor_written_past_its_size() {
        let mut older = Grown { size: 8, original: 1, added: 0xdead };
        // SAFETY: it points to a live struct, which nothing changes while it is read.
        let input = unsafe { Arg::new(&raw const older) };
        assert_eq!(read(input), Ok(Grown { added: 0, ..older }));
        // SAFETY: it points to a live struct, which nothing else uses while it is written.
        let output = unsafe { Arg::new(&raw mut older) };
        OutRecord::new(output).unwrap().put(Grown { size: 12, original: 2, added: 3 }).unwrap();
        assert_eq!(older, Grown { size: 8, original: 2, added: 0xdead });
    }
}
