//! Structs that start with their size, so that the engine and the library may be of different ages.

use core::mem::MaybeUninit;
use core::ptr;

use super::{Result, check};
use crate::MeshStatus;

/// No struct will grow this large, so such a `size` was never set.
const LARGEST: usize = 4096;

/// # Safety
/// The type is `repr(C)`, starts with `size: u32`, and is valid when all zero.
pub(crate) unsafe trait Record: Copy {
    /// Its size when it was first published. Override this when it grows.
    const FIRST_SIZE: usize = size_of::<Self>();

    fn blank() -> Self {
        let mut blank = MaybeUninit::<Self>::zeroed();
        // SAFETY: the trait's own conditions.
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
    unsafe fn is_valid(place: *const Self) -> bool;
}

/// Declares a record. One that C may pass in lists its fields, and the compiler sees that all are there.
macro_rules! record {
    ($name:ident $({ $($field:ident),* $(,)? })?) => {
        unsafe impl $crate::boundary::Record for $name {}
        const _: () = assert!(core::mem::offset_of!($name, size) == 0);

        /// All zero but for `size`.
        impl Default for $name {
            fn default() -> Self {
                $crate::boundary::Record::blank()
            }
        }

        $(unsafe impl $crate::boundary::Readable for $name {
            unsafe fn is_valid(place: *const Self) -> bool {
                let _all_are_listed = |Self { size: _, $($field: _),* }| ();
                unsafe { $($crate::boundary::Field::is_valid(&raw const (*place).$field))&&* }
            }
        })?
    };
}

unsafe fn size_at<T: Record>(place: *const T) -> Result<usize> {
    check(place)?;
    let size = unsafe { place.cast::<u32>().read() } as usize;
    if (T::FIRST_SIZE..=LARGEST).contains(&size) { Ok(size) } else { Err(MeshStatus::BadSize) }
}

/// Copies a record in. Fields that the engine does not know of are zero.
pub(crate) unsafe fn read<T: Readable>(place: *const T) -> Result<T> {
    unsafe {
        let (size, bytes) = (size_at(place)?, place.cast::<u8>());
        if (size_of::<T>()..size).any(|at| bytes.add(at).read() != 0) {
            return Err(MeshStatus::Unsupported);
        }
        let mut copy = MaybeUninit::<T>::zeroed();
        ptr::copy_nonoverlapping(bytes, copy.as_mut_ptr().cast(), size.min(size_of::<T>()));
        if T::is_valid(copy.as_ptr()) { Ok(copy.assume_init()) } else { Err(MeshStatus::BadEnum) }
    }
}

pub(crate) unsafe fn read_optional<T: Readable>(place: *const T) -> Result<Option<T>> {
    (!place.is_null()).then(|| unsafe { read(place) }).transpose()
}

/// A record for the library to fill. It is checked before the call acts.
pub(crate) struct Form<T> {
    place: *mut T,
    size: usize,
}

impl<T: Record> Form<T> {
    pub unsafe fn new(place: *mut T) -> Result<Self> {
        Ok(Form { place, size: unsafe { size_at(place) }? })
    }

    /// Fills all that follows `size`. Fields that this library does not know of become zero.
    pub fn put(self, value: T) -> Result {
        let (known, start) = (self.size.min(size_of::<T>()), size_of::<u32>());
        let (from, to) = ((&raw const value).cast::<u8>(), self.place.cast::<u8>());
        // SAFETY: the engine's struct has `size` bytes, and ours has at least `known`.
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

    unsafe impl Record for Grown {
        const FIRST_SIZE: usize = 8;
    }

    unsafe impl Readable for Grown {
        unsafe fn is_valid(_: *const Self) -> bool {
            true
        }
    }

    #[test]
    fn an_older_engine_is_neither_read_nor_written_past_its_size() {
        let mut older = Grown { size: 8, original: 1, added: 0xdead };
        assert_eq!(unsafe { read(&older) }, Ok(Grown { added: 0, ..older }));
        unsafe { Form::new(&mut older) }.unwrap().put(Grown { size: 12, original: 2, added: 3 }).unwrap();
        assert_eq!(older, Grown { size: 8, original: 2, added: 0xdead });
    }
}
