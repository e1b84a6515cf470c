//! A machine at the start of the engine's memory, with its tables behind it.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::slice;

use zeroize::Zeroize;

use super::argument::{check, check_array};
use super::{Arg, MeshStatus, Result};
use crate::MESH_ALIGNMENT;

/// Flipped in a tag while the machine is in a call that runs the engine's callbacks.
pub(super) const BUSY: usize = 0x0b05_1e00;
/// Flipped in the kind of a handle whose machine is lent.
pub(super) const LENT: usize = 0x10a4_ed00;

#[repr(C)]
pub(super) struct Instance<M> {
    /// Derived from the kind and the address, so that a moved or copied machine is refused. It would repeat
    /// its nonces, and point into the original's tables.
    pub(super) tag: usize,
    pub(super) len: usize,
    pub(super) machine: M,
}

/// The memory for a machine of this kind whose tables take so many bytes.
pub(crate) const fn memory_for<H: Handle>(tables: usize) -> usize {
    (size_of::<Instance<H::Machine>>() + tables).next_multiple_of(MESH_ALIGNMENT)
}

/// The opaque type by which C knows a kind of machine.
pub(crate) trait Handle: Sized {
    type Machine: 'static;

    /// Odd, so that zeroed memory never has a valid tag.
    const KIND: usize;

    /// Builds a machine in `memory`. `build` may keep the tables only in the machine that it returns.
    fn build(
        memory: Arg<(*mut c_void, usize)>,
        tables: usize,
        build: impl FnOnce(&'static mut [MaybeUninit<u8>]) -> Result<Self::Machine>,
    ) -> Result<*mut Self> {
        const { assert!(align_of::<Instance<Self::Machine>>() <= MESH_ALIGNMENT) };
        let (memory, given) = memory.into_raw();
        check(memory)?;
        check_array(memory.cast::<u8>(), given)?;
        if !memory.addr().is_multiple_of(MESH_ALIGNMENT) {
            return Err(MeshStatus::Misaligned);
        }
        let (instance, len) = (memory.cast::<Instance<Self::Machine>>(), memory_for::<Self>(tables));
        if given < len {
            return Err(MeshStatus::MemoryTooSmall);
        }
        // SAFETY: the memory is aligned, and holds the instance and then the tables, which may be
        // uninitialised. The header makes it ours until the machine is dropped, and the tables' only
        // reference lives in that machine.
        unsafe {
            let machine = build(slice::from_raw_parts_mut(instance.add(1).cast(), tables))?;
            instance.write(Instance { tag: Self::KIND ^ memory.addr(), len, machine });
        }
        Ok(memory.cast())
    }

    /// Wipes all of the memory, because keys lie in tables whose items are never dropped.
    fn destroy(handle: Arg<*mut Self>) -> Result {
        let instance = instance(*handle.raw())?;
        // SAFETY: the tag shows that `build` made an instance of `len` bytes here, and by `Arg`'s invariant
        // only we use it. The wipe clears the tag, so the machine is never used or dropped again.
        unsafe {
            let len = (*instance).len;
            instance.drop_in_place();
            slice::from_raw_parts_mut(instance.cast::<MaybeUninit<u8>>(), len).zeroize();
        }
        Ok(())
    }
}

/// Whether a handle, which must come from an `Arg`, is tagged as this `kind`.
pub(super) fn has_tag<H>(handle: *const H, kind: usize) -> Result<bool> {
    check(handle.cast::<usize>())?;
    // SAFETY: the pointer is checked, and by `Arg`'s invariant the tag, which comes first, is readable.
    match unsafe { handle.cast::<usize>().read() } ^ kind ^ handle.addr() {
        BUSY => Err(MeshStatus::Busy),
        difference => Ok(difference == 0),
    }
}

/// The live instance behind a handle, which must come from an `Arg`. A machine that is only lent has none.
pub(super) fn instance<H: Handle>(handle: *const H) -> Result<*mut Instance<H::Machine>> {
    if cfg!(feature = "udp") && has_tag(handle, H::KIND ^ LENT)? {
        return Err(MeshStatus::Lent);
    }
    has_tag(handle, H::KIND)?.then(|| handle.cast_mut().cast()).ok_or(MeshStatus::BadHandle)
}
