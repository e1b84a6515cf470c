//! Enums and bools, whose bits must be looked at before Rust may hold them as such.

use core::mem::MaybeUninit;

use super::Result;
use crate::MeshStatus;

/// Something that C may pass, alone or in a struct.
///
/// # Safety
/// `is_valid` must say no to every bit pattern that is not a value of the type.
pub(crate) unsafe trait Field {
    unsafe fn is_valid(_place: *const Self) -> bool {
        true
    }
}

unsafe impl Field for u8 {}
unsafe impl Field for u16 {}
unsafe impl Field for u32 {}
unsafe impl Field for u64 {}
unsafe impl Field for f32 {}
unsafe impl Field for f64 {}
unsafe impl<T> Field for *const T {}

unsafe impl Field for bool {
    unsafe fn is_valid(place: *const Self) -> bool {
        unsafe { place.cast::<u8>().read() <= 1 }
    }
}

unsafe impl<T: Field, const N: usize> Field for [T; N] {
    unsafe fn is_valid(place: *const Self) -> bool {
        (0..N).all(|at| unsafe { T::is_valid(place.cast::<T>().add(at)) })
    }
}

/// An enum argument. The header shows `MaybeUninit<T>` as `T`, and it is passed in the same way.
pub(crate) unsafe fn chosen<T: Field>(raw: MaybeUninit<T>) -> Result<T> {
    unsafe { if T::is_valid(raw.as_ptr()) { Ok(raw.assume_init()) } else { Err(MeshStatus::BadEnum) } }
}

/// Lists the values of an enum that C may pass. With `= Core`, it also converts to and from the
/// core's enum with the same variants; one that is not listed becomes the first.
macro_rules! choice {
    ($name:ident { $($variant:ident),* }) => {
        unsafe impl $crate::boundary::Field for $name {
            unsafe fn is_valid(place: *const Self) -> bool {
                let _all_are_listed = |value: Self| match value { $(Self::$variant => ()),* };
                [$(Self::$variant as u32),*].contains(&unsafe { place.cast::<u32>().read() })
            }
        }
    };
    ($name:ident = $core:ident { $first:ident, $($variant:ident),* }) => {
        choice!($name { $first, $($variant),* });
        mirror!($name = $core { $($variant),* } else $first);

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

/// Converts from the core's enum by the names of the variants, and leaves their fields behind.
macro_rules! mirror {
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
        choice!($name { $($variant),* });

        impl $name {
            fn text(self) -> &'static core::ffi::CStr {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}
