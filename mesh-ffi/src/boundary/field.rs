//! Values of fixed size from C. Enums and bools are validated before Rust may hold them as such.

use core::mem::MaybeUninit;

use super::argument::{check, check_array};
use super::{Arg, MeshStatus, Result};

/// A type of fixed size that C may pass, alone or in a struct.
///
/// # Safety
/// `is_valid` must say no to every bit pattern that is not a value of the type.
pub(crate) unsafe trait Field {
    /// # Safety
    /// `place` is aligned and readable, and each enum and bool in it is initialised.
    unsafe fn is_valid(_place: *const Self) -> bool {
        true
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        // SAFETY: every bit pattern is a number.
        unsafe impl Field for $number {}
    )*};
}

numbers!(u8, u16, u32, u64, usize, f32, f64);

// SAFETY: every bit pattern is a raw pointer.
unsafe impl<T> Field for *const T {}

// SAFETY: every bit pattern is a raw pointer.
unsafe impl Field for *mut core::ffi::c_void {}

// SAFETY: a bool is a byte that holds 0 or 1.
unsafe impl Field for bool {
    unsafe fn is_valid(place: *const Self) -> bool {
        // SAFETY: the caller vouches for the byte, and it is not read as a bool.
        unsafe { place.cast::<u8>().read() <= 1 }
    }
}

// SAFETY: an array is valid if each of its items is.
unsafe impl<T: Field, const N: usize> Field for [T; N] {
    unsafe fn is_valid(place: *const Self) -> bool {
        // SAFETY: each item lies within the array that the caller vouches for.
        (0..N).all(|at| unsafe { T::is_valid(place.cast::<T>().add(at)) })
    }
}

/// An enum argument. The header shows `MaybeUninit<T>` as `T`, and it is passed in the same way.
pub(crate) fn enum_value<T: Field + Copy>(value: Arg<MaybeUninit<T>>) -> Result<T> {
    item(&value, value.raw().as_ptr()).copied()
}

/// The struct that an argument points to.
pub(crate) fn borrow<T: Field>(place: &Arg<*const T>) -> Result<&T> {
    check(*place.raw())?;
    item(place, *place.raw())
}

/// The structs of an array, each checked as it is reached.
pub(crate) fn borrow_each<T: Field>(
    array: &Arg<(*const T, usize)>,
) -> Result<impl ExactSizeIterator<Item = Result<&T>>> {
    let &(first, len) = array.raw();
    check_array(first, len)?;
    Ok((0..len).map(move |at| item(array, first.wrapping_add(at))))
}

/// The same, as copies through which `field!` can follow the pointers in them.
pub(crate) fn copy_each<T: Field + Copy>(
    array: &Arg<(*const T, usize)>,
) -> Result<impl Iterator<Item = Result<Arg<T>>>> {
    let &(first, len) = array.raw();
    check_array(first, len)?;
    // SAFETY: each item lies within the array, whose invariant covers what they point to. The copy becomes a `T` only
    // once it is validated.
    Ok((0..len).map(move |at| unsafe {
        let copy = first.add(at).cast::<MaybeUninit<T>>().read_unaligned();
        T::is_valid(copy.as_ptr()).then(|| Arg::new(copy.assume_init())).ok_or(MeshStatus::BadEnum)
    }))
}

/// `place` must be aligned, and lie within `_owner` or what that points to.
fn item<A, T: Field>(_owner: &Arg<A>, place: *const T) -> Result<&T> {
    const { assert!(align_of::<T>() <= size_of::<usize>(), "`check` does not ensure this alignment") };
    // SAFETY: by `Arg`'s invariant the memory is initialised, and stays unchanged while the owner is
    // borrowed. The reference is made only once its bits are known to be a `T`.
    unsafe { if T::is_valid(place) { Ok(&*place) } else { Err(MeshStatus::BadEnum) } }
}

/// Defines `is_valid` for a struct. It compiles only if every field is listed.
macro_rules! check_fields {
    ($($field:ident),*) => {
        unsafe fn is_valid(place: *const Self) -> bool {
            let _all_are_listed = |Self { $($field: _),* }| ();
            // SAFETY: each field lies within the struct that the caller vouches for.
            unsafe { $($crate::boundary::Field::is_valid(&raw const (*place).$field))&&* }
        }
    };
}

/// Lets C pass a struct that has no `size`, and so never grows.
macro_rules! plain_struct {
    ($name:ident { $($field:ident),* }) => {
        // SAFETY: a struct is valid if each of its fields is.
        unsafe impl $crate::boundary::Field for $name {
            check_fields!($($field),*);
        }
    };
}

/// Lists the values of an enum that C may pass. With `= Core`, it also converts to and from the
/// core's enum with the same variants; one that is not listed becomes the first.
macro_rules! c_enum {
    ($name:ident { $($variant:ident),* }) => {
        const _: () = assert!(size_of::<$name>() == 4 && align_of::<$name>() == align_of::<u32>());

        // SAFETY: only the numbers of the variants are taken.
        unsafe impl $crate::boundary::Field for $name {
            unsafe fn is_valid(place: *const Self) -> bool {
                let _all_are_listed = |value: Self| match value { $(Self::$variant => ()),* };
                // SAFETY: the caller vouches for the enum, which is laid out as a `u32`.
                let number = unsafe { place.cast::<u32>().read() };
                [$(Self::$variant as u32),*].contains(&number)
            }
        }
    };
    ($name:ident = $core:ident { $first:ident, $($variant:ident),* }) => {
        c_enum!($name { $first, $($variant),* });
        from_core!($name = $core { $($variant),* } else $first);

        impl From<$name> for $core {
            fn from(value: $name) -> Self {
                match value {
                    $name::$first => Self::$first,
                    $($name::$variant => Self::$variant),*
                }
            }
        }
    };
}

/// Converts from the core's enum by the names of the variants, and drops their fields.
macro_rules! from_core {
    ($name:ident = $core:ident { $($variant:ident),* $(,)? } else $otherwise:ident) => {
        impl From<$core> for $name {
            fn from(value: $core) -> Self {
                match value {
                    $($core::$variant { .. } => Self::$variant,)*
                    _ => Self::$otherwise,
                }
            }
        }
    };
}

/// Gives each value of an enum its words, and lets C pass the enum to ask for them.
macro_rules! texts {
    ($name:ident { $($variant:ident => $text:literal,)* }) => {
        c_enum!($name { $($variant),* });

        impl $name {
            fn text(self) -> &'static core::ffi::CStr {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}
