//! Values from C, together with the engine's promise about them.

use super::{MeshStatus, Result};

/// A value that the engine passed to the call in progress, directly or inside a struct.
///
/// # Invariant
/// Until the call returns, for the value and for whatever it points to:
///
/// - A pointer that is aligned and not null points to as much memory as its type, its `size` or its length
///   says. A handle points at least to its tag, even if the machine has been dropped.
/// - An enum and the memory behind a `*const` are initialised, though they may hold any bits.
/// - The memory behind a `*mut` is writable, and nothing else uses it. Nothing writes to the rest.
///
/// An `Arg` is not `Copy`, so a `*mut` is used once. It must not be kept beyond the call.
pub(crate) struct Arg<T>(T);

impl<T> Arg<T> {
    /// # Safety
    /// `raw` must meet the type's invariant.
    pub unsafe fn new(raw: T) -> Self {
        Arg(raw)
    }

    /// The bare value, which carries no promise.
    pub fn raw(&self) -> &T {
        &self.0
    }

    pub fn into_raw(self) -> T {
        self.0
    }
}

impl Arg<(*mut core::ffi::c_char, usize)> {
    pub fn into_bytes(self) -> Arg<(*mut u8, usize)> {
        Arg((self.0.0.cast(), self.0.1))
    }
}

/// Replaces the named parameters of an exported function with [`Arg`]s. An array is written
/// `first[len]`, and becomes one `Arg` of both.
///
/// The invariant of `Arg` is the safety contract of every exported function, so this only passes the
/// caller's duty on. It has no `unsafe` block on purpose: it compiles only inside an `unsafe fn`.
macro_rules! arguments {
    ($($name:ident $([$len:expr])?),*) => {$(
        #[allow(unsafe_op_in_unsafe_fn)]
        let $name = $crate::boundary::Arg::new(arguments!(@value $name $($len)?));
    )*};
    (@value $name:ident) => { $name };
    (@value $name:ident $len:expr) => { ($name, $len) };
}

/// One field of an [`Arg`] of a struct, as an `Arg` of its own. The field must not be a `*mut`.
macro_rules! field {
    ($parent:ident.$field:ident) => {{
        let raw = $crate::boundary::Arg::raw(&$parent).$field;
        // SAFETY: the parent's invariant covers its fields, and read-only pointers may be copied.
        unsafe { $crate::boundary::Arg::new(raw) }
    }};
}

/// Takes a pointer that is aligned to a word, even if its type asks for more: 32-bit MSVC gives `double` and `uint64_t` an
/// alignment of 8, and yet puts them on the stack at 4. So such a type must be copied, and never borrowed in place.
pub(super) fn check<T>(pointer: *const T) -> Result {
    match pointer {
        _ if pointer.is_null() => Err(MeshStatus::NullPointer),
        _ if !pointer.addr().is_multiple_of(align_of::<T>().min(size_of::<usize>())) => {
            Err(MeshStatus::Misaligned)
        }
        _ => Ok(()),
    }
}

/// Checks the start and the length of an array. The start of an empty one is not looked at.
pub(super) fn check_array<T>(first: *const T, len: usize) -> Result {
    match len {
        0 => Ok(()),
        _ if len > isize::MAX as usize / size_of::<T>() => Err(MeshStatus::OutOfRange),
        _ => check(first),
    }
}
